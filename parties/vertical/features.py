"""An owner's data: its columns, with an ID for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parties.tables.encodings import fit_standardised
from parties.tables.features import Encoder
from parties.tables.values import Values
from parties.vertical.plan import Rows


@dataclass(frozen=True, eq=False)
class Features:
    ids: list[str]
    columns: list[Values]

    def rows_for(self, ids: Sequence[str]) -> list[Values]:
        return self.take(places_of(ids, self.ids))

    def take(self, rows: Rows) -> list[Values]:
        return [column.take(rows) for column in self.columns]


def places_of(wanted: Sequence[str], ids: Sequence[str]) -> Rows:
    places = {each: place for place, each in enumerate(ids)}
    return np.array([places[each] for each in wanted], np.intp)


def encoder_for(columns: Sequence[Values], training: Rows) -> Encoder:
    """What turns these columns into a segment's inputs, as fitted to the training rows alone."""
    return Encoder.fit([column.take(training) for column in columns], fit_standardised)
