"""Reads a column, once, into all that an encoding is fitted to and applied to."""

import copy
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parties.arrays import Floats
from parties.tables.casting import cast
from parties.tables.centuries import is_far_off
from parties.tables.codes import looks_like_codes
from parties.tables.columns import MISSING_AMONG_WORDS, Column, fold
from parties.tables.kinds import UNKNOWN, Notation, notation_of, read_quantities, require_quantities
from parties.tables.labels import label_key, listed_values
from parties.tables.schema import Field, Kind
from parties.tables.table import Table


class Doubts(NamedTuple):
    """What a user should hear about how a column was read."""

    looks_like_codes: bool = False
    share_outside: float = 0
    """Of the rows, those with a value beyond the declared bounds, or not among the listed ones."""


_NO_DOUBTS = Doubts()


@dataclass(frozen=True, eq=False)
class Values:
    """One column, read and not yet encoded."""

    name: str
    kind: Kind
    values: NDArray[Any]
    """For each row, a number, or a date as seconds, or NaN. For categories, a place in `texts`."""
    texts: Sequence[str] = ()
    missing: frozenset[str] = frozenset()
    """Those of `texts` that are a way to write a missing value."""
    field: Field | None = None
    is_kind_declared: bool = False
    notation: Notation = UNKNOWN
    doubts: Doubts = _NO_DOUBTS

    @property
    def is_declared(self) -> bool:
        """Whether a schema gives both its bounds, or lists its categories."""
        if self.kind == "category":
            return listed_values(self.field) is not None
        return self.field is not None and None not in self.field.bounds

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Values":
        return replace(self, values=self.values[rows])

    def keys(self, are_codes: bool, merges_missing: bool) -> list[str]:
        """For each of `texts`, what it has in common with other spellings of its category."""
        key = label_key if are_codes else fold
        blanks = self.missing if merges_missing else frozenset()
        return ["" if text in blanks else key(text) for text in self.texts]

    def comparable(self) -> NDArray[Any]:
        """For each row, a value that is the same however it is spelt."""
        if self.kind != "category":
            return self.values
        keys = self.keys(self.is_kind_declared, merges_missing=True)
        return np.array(keys, object).take(self.values)


def read_values(table: Table, name: str, keeps_notation: bool = False) -> Values:
    """As its declared kind, or else as the kind that its values show.

    With `keeps_notation`, an encoding that is fitted to it can read new rows that do not show their
    decimal mark or order of dates. That may take a look at every other column.
    """
    column, field = table.distinct(name), table.field(name)
    is_kind_declared = table.declared_kind(name) is not None
    kind, quantities = read_quantities(table, column)
    if quantities is not None and (is_broken := has_fraction(field, quantities)).any():
        raise column.refusal(
            column.codes[np.argmax(is_broken)],
            f"is not a whole number, as {table.terms.schema} declares. Correct it, or give the "
            'field its groupChar or the type "number".',
        )
    if kind == "date" and quantities is not None:
        _refuse_far_dates(column, field, quantities)
    read = as_categories(column) if quantities is None else Values(column.name, kind, quantities)
    doubts = Doubts(
        kind == "number" and not is_kind_declared and looks_like_codes(column.name, read.values),
        _share_outside(column, field, quantities) if field else 0,
    )
    if keeps_notation and kind != "category":
        read = replace(read, notation=notation_of(table, column, kind))
    return replace(read, field=field, is_kind_declared=is_kind_declared, doubts=doubts)


def read_values_as(
    table: Table, name: str, kind: Kind, usual: Notation, known: Container[str] = ()
) -> Values:
    """New rows of a column, as the kind that it was in training. They keep the name given.

    What the model knows comes before what a schema lists: its kind, and the keys of its categories.
    """
    field = table.field(name)
    if field and field.listed and (schema := table.schema):
        table = copy.copy(table)
        table.schema = schema.without_list(field)
    column = table.distinct(name)
    if kind != "category":
        return Values(name, kind, require_quantities(table, column, kind, usual))
    if field and field.listed:
        pairs = zip(column.values, cast(column.values, field), strict=True)
        column.respell([own if label_key(own) in known else listed for own, listed in pairs])
    return replace(as_categories(column), name=name)


def has_fraction(field: Field | None, numbers: Floats) -> NDArray[np.bool_]:
    """Where a field of whole numbers has any other."""
    if field is None or not field.is_whole:
        return np.zeros(len(numbers), np.bool_)
    return np.asarray(np.floor(numbers) < numbers)


def as_categories(column: Column) -> Values:
    absent = (column.values[code] for code in np.flatnonzero(~column.present))
    missing = frozenset(text for text in absent if text.lower() in MISSING_AMONG_WORDS)
    return Values(column.name, "category", column.codes, column.values, missing)


def _refuse_far_dates(column: Column, field: Field | None, seconds: Floats) -> None:
    """One slip in a year would squeeze all other dates into a sliver of their feature's range."""
    if field and None not in field.bounds:
        return
    if (is_far := is_far_off(seconds)).any():
        raise column.refusal(
            column.codes[np.argmax(is_far)],
            "is far from the other dates. Correct it, list it under missingValues in "
            f"{column.terms.schema}, or give the field a minimum and a maximum there.",
        )


def _share_outside(column: Column, field: Field, quantities: Floats | None) -> float:
    if listed := listed_values(field):
        is_unlisted = np.array([label_key(each) not in listed[1] for each in column.values])
        return float((is_unlisted & column.present)[column.codes].mean())
    if quantities is None:
        return 0
    low, high = field.bounds
    is_low = quantities < (-np.inf if low is None else low)
    is_high = quantities > (np.inf if high is None else high)
    return float(np.mean(is_low | is_high))
