"""Gives one spelling to the IDs of a column that several tables have."""

from collections.abc import Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

import numpy as np

from parties.tables.centuries import DAY_S
from parties.tables.dates import MOMENT, readings_by_order
from parties.tables.identifiers import fold_id
from parties.tables.table import Table

_SAMPLE = 100


class IdColumn(NamedTuple):
    table: Table
    name: str
    cells: list[str]
    """As `read_ids` gives them."""


def fold_alike(columns: Sequence[IdColumn]) -> list[list[str]]:
    """By `fold_id`. Dates, such as those of birth, become YYYYMMDD if more of them then match.

    Fewer can, where only one table shows its order of day and month.
    """
    folded = [[*map(fold_id, own.cells)] for own in columns]
    days = [_days(own) for own in columns]
    if not any(days):
        return folded
    dated = [
        [by_cell.get(cell, other) for cell, other in zip(own.cells, others, strict=True)]
        for own, by_cell, others in zip(columns, days, folded, strict=True)
    ]
    return max(folded, dated, key=lambda cells: len(set(cells[0]).intersection(*cells[1:])))


def _days(own: IdColumn) -> dict[str, str]:
    """By cell, in the order of day, month and year that reads most: keys may have typing errors."""
    sample = islice(filter(None, own.cells), _SAMPLE)
    if not any(MOMENT.fullmatch(cell.lower()) and not cell.isdecimal() for cell in sample):
        return {}
    column = own.table.distinct(own.name)
    readings = readings_by_order(column)
    counts = np.isfinite(readings).sum(axis=1)
    days = readings[counts == counts.max()] / DAY_S
    is_certain = (np.ptp(days, axis=0) == 0) & (days[0] % 1 == 0)
    return {
        column.values[code]: f"{date.fromordinal(int(days[0, code])):%Y%m%d}"
        for code in np.flatnonzero(is_certain & (days[0] >= 1))
    }
