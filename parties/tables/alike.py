"""Reads the same column of several files as one type, so that equal values compare equal.

Each file is first read alone, and asks the others only about what is ambiguous in it, such as the
decimal mark. If all hold numbers, or all dates, the result is floats. Otherwise each value is read
on its own, so that 35 in a column of numbers still equals 35 in a column of text.
"""

import copy
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from engine import BadInput, warn
from parties.arrays import Floats
from parties.tables.centuries import last_year_beside
from parties.tables.columns import MISSING, Column, Stray, quote
from parties.tables.dates import date_order, plain_dates, read_dates, spelt_dates
from parties.tables.kinds import Kind, Notation, read_quantities, unit_of, units_clash
from parties.tables.mixed import (
    as_objects,
    blank_markers,
    has_twin_codes,
    keep_codes_apart,
    truth_words,
)
from parties.tables.numbers import decimal_mark
from parties.tables.precision import without_rounding
from parties.tables.table import Table
from parties.tables.terms import Terms

_LAST_SHORT_YEAR = 2034
"""Where no file has a year in full, any century leaves equal dates equal."""
_FEW = 100

_Read = TypeVar("_Read")


class Comparable(NamedTuple):
    """One file's column, as values that equal those of the other files where they should."""

    kind: Kind
    values: np.ndarray


class _Reading(NamedTuple):
    kind: Kind
    quantities: Floats
    """For each distinct value. NaN for text, a blank or a stray."""
    has_strays: bool = False


def read_alike(tables: Sequence[Table], name: str) -> list[Comparable]:
    """For each table, floats if all hold numbers or all dates, and else objects."""
    columns = [table.distinct(name) for table in tables]
    last_year = _last_year(columns) or _LAST_SHORT_YEAR
    readings = _unrounded(
        [
            _read_around_strays(table, column, columns, last_year)
            for table, column in zip(tables, columns, strict=True)
        ]
    )
    kinds = {each.kind for each in readings}
    is_declared = any(table.declared_kind(name) for table in tables)
    are_codes = kinds == {"number"} and not is_declared and any(map(has_twin_codes, columns))
    are_plain = not are_codes and not any(
        each.has_strays or (abs(each.quantities) >= 2**53).any() for each in readings
    )
    if kinds in ({"number"}, {"date"}) and are_plain:
        _refuse_other_units(columns)
        return _by_row(columns, readings)

    # Among quantities, every way to write a missing value is one.
    blanks = blank_markers(columns) if kinds == {"category"} else MISSING
    truths = truth_words(columns)
    values = []
    for column, (kind, quantities, _) in zip(columns, readings, strict=True):
        if "date" in kinds and kind != "date":
            dates = plain_dates(column, last_year)
            if kind == "number" and np.isnan(dates).all():
                _refuse_numbers_for_dates(column, columns)
            quantities = np.where(np.isnan(dates), quantities, dates)
        values.append(as_objects(column, quantities, blanks, truths))
    is_categorical = any(table.declared_kind(name) == "category" for table in tables)
    if is_categorical or "date" not in kinds:
        keep_codes_apart(columns, values, is_categorical)
    return [
        Comparable(
            "category" if are_codes or own.has_strays else own.kind,
            np.array(each, object)[column.codes],
        )
        for column, own, each in zip(columns, readings, values, strict=True)
    ]


def require_quantities_alike(tables: Sequence[Table], name: str, why: str) -> list[Comparable]:
    """Numbers in every table, or dates as seconds in every one. Only the first must have any."""
    columns = [table.distinct(name) for table in tables]
    last_year = _last_year(columns)
    found: list[_Reading] = []
    for table, column in zip(tables, columns, strict=True):
        reading = _read(table, column, columns, last_year)
        if found and not column.present.any():
            reading = reading._replace(kind=found[0].kind)
        if reading.kind == "category" or (found and reading.kind != found[0].kind):
            wanted = f"{found[0].kind} as in {tables[0].path}" if found else "number or a date"
            raise column.refusal(np.argmax(column.present), f"is not a {wanted}, {why}.")
        found.append(reading)
    _refuse_other_units(columns)
    return _by_row(columns, _unrounded(found))


def dates_alike(texts: Sequence[Sequence[str]], name: str) -> list[Floats] | None:
    """The seconds of each table's texts, or None if those are better compared as they stand.

    Raises `ValueError` if they are ambiguous, and the tables spell them in different ways.
    """
    columns = [
        Column(
            Path(), name, np.array([*each, ""], object), np.arange(len(each) + 1), MISSING, Terms()
        )
        for each in texts
    ]
    last_year = _last_year(columns) or _LAST_SHORT_YEAR
    found = []
    for column in columns:
        try:
            seconds = _with_help(partial(_read_dates, column, last_year), column, columns)
        except Stray:
            return None
        except BadInput:
            if are_spelt_alike(texts):
                return None
            raise ValueError(
                f"The dates in column {name!r} do not show the order of day, month and year. "
                "Convert them with pd.to_datetime and a format."
            ) from None
        if seconds is None and column.present.any():
            return None
        found.append(np.full(len(column.codes), np.nan)[:-1] if seconds is None else seconds[:-1])
    return found


def are_spelt_alike(texts: Sequence[Sequence[str]]) -> bool:
    """Whether some pattern of digits and signs is in every table, so that text can be compared."""
    filled = [[text for text in each if text.lower() not in MISSING] for each in texts]
    shapes = [{re.sub(r"\d", "0", text) for text in each} for each in filled if each]
    return not shapes or bool(set.intersection(*shapes))


def _read_dates(column: Column, last_year: int, usual: Notation) -> Floats | None:
    return read_dates(column, usual.date_order, last_year)


def _with_help(
    read: Callable[[Notation], _Read], column: Column, columns: Sequence[Column]
) -> _Read:
    """What is ambiguous in one file, the others may settle."""
    try:
        return read(Notation())
    except Stray:
        raise
    except BadInput:
        others = [each for each in columns if each.codes is not column.codes]
        marks = set(filter(None, map(decimal_mark, others)))
        orders = set(filter(None, map(date_order, others)))
        mark, order = (each.pop() if len(each) == 1 else "" for each in (marks, orders))
        return read(Notation(mark, date_order=order))


def _read(table: Table, column: Column, columns: Sequence[Column], last_year: int) -> _Reading:
    read = partial(read_quantities, table, column, last_year=last_year)
    kind, by_row = _with_help(read, column, columns)
    quantities = np.full(len(column.values), np.nan)
    if by_row is not None:
        quantities[column.codes] = by_row
    return _Reading(kind, quantities)


def _read_around_strays(
    table: Table, column: Column, columns: Sequence[Column], last_year: int
) -> _Reading:
    """A slip, or a code with letters, changes how no other value is read."""
    try:
        return _read(table, column, columns, last_year)
    except Stray as stray:
        warn(f"{stray} For now it is compared as text.")
        rest = copy.copy(column)
        rest.present = column.present & ~stray.is_stray
        rest.counts = np.where(stray.is_stray, 0, column.counts)
    return _read_around_strays(table, rest, columns, last_year)._replace(has_strays=True)


def _last_year(columns: Sequence[Column]) -> int:
    """That which the years written in full suggest for those of two digits. Without both, 0."""
    if not any(spelt_dates(column.values[:_FEW])[1].any() for column in columns):
        return 0
    readings, is_short = spelt_dates([text for column in columns for text in column.values])
    seconds = np.fmin.reduce(readings)
    short, full = (seconds[np.isfinite(seconds) & each] for each in (is_short, ~is_short))
    return last_year_beside(short, full) if len(full) else 0


def _unrounded(readings: Sequence[_Reading]) -> list[_Reading]:
    if any(each.kind != "number" for each in readings):
        return list(readings)
    numbers = without_rounding([each.quantities for each in readings])
    return [each._replace(quantities=own) for each, own in zip(readings, numbers, strict=True)]


def _by_row(columns: Sequence[Column], readings: Sequence[_Reading]) -> list[Comparable]:
    pairs = zip(columns, readings, strict=True)
    return [Comparable(each.kind, each.quantities[column.codes]) for column, each in pairs]


def _refuse_numbers_for_dates(column: Column, columns: Sequence[Column]) -> None:
    """A spreadsheet's count of days, or a Unix time, would equal no date."""
    if not are_spelt_alike([each.values for each in columns]):
        raise column.refusal(
            np.argmax(column.present),
            "is a number, where another file has dates. Save it as dates, or leave it out with "
            f"{column.terms.ignore}.",
        )


def _refuse_other_units(columns: Sequence[Column]) -> None:
    first, *others = (column for column in columns if column.present.any())
    for column in others:
        if units_clash(unit_of(first), unit_of(column)):
            example = quote(first.values[np.argmax(first.present)])
            raise column.refusal(
                np.argmax(column.present),
                f"is not in the unit of {example} in {first.path}. Use one unit in both.",
            )
