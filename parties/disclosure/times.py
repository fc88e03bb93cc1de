"""Hands dates that are held as text or as objects, as `pd.read_csv` leaves them, to the reader."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

_FEW = 10


def with_times(columns: Sequence["pd.Series[Any]"]) -> Sequence["pd.Series[Any]"]:
    """The same column of several tables, as seconds if it holds only dates, and else unchanged."""
    if all(column.dtype.kind == "M" for column in columns):
        return columns
    if not all(map(_may_hold_dates, columns)):
        return columns
    # These load the engine, which a table without such a column does not need.
    from parties.tables.alike import dates_alike
    from parties.tables.dates import are_dates

    if not all(are_dates(_first_few(column)).all() for column in columns):
        return columns
    try:
        places, distinct = zip(*map(pd.factorize, columns), strict=True)
    except TypeError:  # A list or a record further down.
        return columns
    seconds = dates_alike([_texts(each) for each in distinct], str(columns[0].name))
    if seconds is None:
        return columns
    return [pd.Series(np.append(own, np.nan)[at]) for own, at in zip(seconds, places, strict=True)]


def _may_hold_dates(column: "pd.Series[Any]") -> bool:
    """A quick look. Categories were declared as such, and stay so."""
    if column.dtype.kind not in "OUM" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return all(sum(map(str.isdecimal, text)) >= 3 for text in _first_few(column))


def _first_few(column: "pd.Series[Any]") -> list[str]:
    present = column.iloc[:_FEW].dropna()
    return _texts(present if len(present) else column.dropna().iloc[:_FEW])


def _texts(values: Iterable[object]) -> list[str]:
    return [str(each).strip() for each in values]
