"""Decides whether a column holds numbers, dates or categories, and reads it as that."""

from dataclasses import dataclass

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.tables.amounts import units_around
from parties.tables.centuries import last_year_within
from parties.tables.columns import Column, quote
from parties.tables.dates import MOSTLY_DATES, are_dates, date_order, read_dates, read_patterned
from parties.tables.numbers import decimal_mark, is_number
from parties.tables.numbers import unit_of as unit_of
from parties.tables.schema import Field
from parties.tables.schema import Kind as Kind
from parties.tables.table import Table


@dataclass(frozen=True)
class Notation:
    """How a column is written. It is kept from training, as a few new rows may not show it."""

    decimal_mark: str = ""
    unit: str = ""
    date_order: str = ""


UNKNOWN = Notation()


def read_quantities(
    table: Table, column: Column, usual: Notation = UNKNOWN, last_year: int = 0
) -> tuple[Kind, Floats | None]:
    """Numbers, or dates as seconds, with NaN where one is missing. Categories give None.

    A declared kind holds whatever the values are: one that does not fit it is refused.
    `last_year` is as for `in_century`, unless the schema has bounds.
    """
    kind = table.declared_kind(column.name)
    if kind is None:
        return _infer(table, column, usual, last_year)
    if kind == "category":
        return kind, None
    return kind, _read_declared(table, column, kind, usual, last_year)


def declared_last_year(field: Field | None) -> int:
    """The `last_year` of `in_century` that a date's bounds give, or 0."""
    return last_year_within(*field.bounds) if field and field.kind == "date" else 0


def _read_as_dates(
    table: Table, column: Column, usual: Notation, last_year: int = 0, allows_iso: bool = False
) -> Floats | None:
    field = table.field(column.name)
    last_year = declared_last_year(field) or last_year
    if field and field.date_pattern:
        return read_patterned(column, field.date_pattern, last_year, allows_iso)
    return read_dates(column, usual.date_order, last_year)


def _read_declared(
    table: Table, column: Column, kind: Kind, usual: Notation, last_year: int
) -> Floats:
    if not column.present.any():
        return np.full(len(table), np.nan)
    if kind == "number":
        refuse_dropped_units(table, column)
        quantities = table.numbers_of(column, usual.decimal_mark)
    else:
        quantities = _read_as_dates(table, column, usual, last_year)
    if quantities is None:
        fits = is_number(column) if kind == "number" else are_dates(column.values)
        raise column.refusal(
            np.argmax(column.present & ~fits),
            f"is not a {kind}, as {table.terms.schema} declares. Correct it, or list it in "
            "missingValues.",
        )
    return quantities


def refuse_dropped_units(table: Table, column: Column) -> None:
    """`"bareNumber": false` drops the text around a number, but 900 g are not more than 2 kg."""
    if (field := table.field(column.name)) is None or field.bare_number:
        return
    first: dict[str, tuple[str, str]] = {}
    texts = table.text(column.name).tolist()
    for text in dict.fromkeys(texts):
        for sort, unit in units_around(text).items():
            first_unit, first_text = first.setdefault(sort, (unit, text))
            if unit != first_unit:
                raise BadInput(
                    f"{table.path}, line {table.lines[texts.index(text)]}: {quote(text)} in column "
                    f"{quote(column.name)} is not in the unit of {quote(first_text)}. Use one unit "
                    f"in all, or name the column in {table.terms.categorical}."
                )


def _infer(
    table: Table, column: Column, usual: Notation, last_year: int
) -> tuple[Kind, Floats | None]:
    numbers = table.numbers_of(column, usual.decimal_mark)
    if numbers is None or _may_be_dates(column, numbers):
        dates = read_dates(column, usual.date_order, last_year)
        if dates is not None:
            return "date", dates
    return "category" if numbers is None else "number", numbers


def _may_be_dates(column: Column, numbers: Floats) -> bool:
    """A date may be written as a number, such as 20240131. A few may be slips, or 99999999."""
    is_in_range = (numbers >= 1900_01_01) & (numbers <= 2099_12_31)
    distinct = np.count_nonzero(np.bincount(column.codes[is_in_range]))
    return bool(distinct >= MOSTLY_DATES * column.present.sum())


def notation_of(table: Table, column: Column, kind: Kind) -> Notation:
    if kind == "date":
        return Notation(date_order=date_order(column))
    marks = table.decimal_marks
    mark = decimal_mark(column) or (min(marks) if len(marks) == 1 else "")
    return Notation(mark, unit_of(column)) if kind == "number" else Notation()


def require_quantities(table: Table, column: Column, kind: Kind, usual: Notation) -> Floats:
    """New rows of a column that held numbers or dates in training, or else `BadInput`."""
    if not column.present.any():
        return np.full(len(table), np.nan)
    first = np.argmax(column.present)
    if kind == "date":
        # A format describes the table of training, and new rows may be in ISO.
        quantities = _read_as_dates(table, column, usual, allows_iso=True)
    else:
        quantities = table.numbers_of(column, usual.decimal_mark)
        if units_clash(usual.unit, unit_of(column)):
            raise column.refusal(first, f"is not in the unit of training: {usual.unit or 'none'}.")
    if quantities is None:
        raise column.refusal(first, f"is not a {kind}, as it was in training.")
    return quantities


def units_clash(one: str, other: str) -> bool:
    """A currency sign may be left out, but 50% is not 50."""
    return one != other and ("" not in (one, other) or "%" in (one, other))
