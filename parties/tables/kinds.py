"""Decides whether a column holds numbers, dates or categories, and reads it as that."""

from dataclasses import dataclass

import numpy as np

from parties.arrays import Floats
from parties.tables.columns import Column
from parties.tables.dates import date_order, is_date, read_dates, read_patterned
from parties.tables.numbers import decimal_mark, is_number
from parties.tables.numbers import unit_of as unit_of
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
    table: Table, column: Column, usual: Notation = UNKNOWN
) -> tuple[Kind, Floats | None]:
    """Numbers, or dates as seconds, with NaN where one is missing. Categories give None.

    A declared kind holds whatever the values are: one that does not fit it is refused.
    """
    kind = table.declared_kind(column.name)
    if kind is None:
        return _infer(table, column, usual)
    return kind, None if kind == "category" else _read_declared(table, column, kind, usual)


def _read_declared(table: Table, column: Column, kind: Kind, usual: Notation) -> Floats:
    field = table.field(column.name)
    if not column.present.any():
        return np.full(len(table), np.nan)
    if kind == "number":
        quantities = table.numbers_of(column, usual.decimal_mark)
    elif field and field.date_pattern:
        quantities = read_patterned(column, field.date_pattern)
    else:
        quantities = read_dates(column, usual.date_order)
    if quantities is None:
        fits = is_number(column) if kind == "number" else is_date(column)
        raise column.refusal(
            np.argmax(column.present & ~fits),
            f"is not a {kind}, as {table.terms.schema} declares. Correct it, or list it in "
            "missingValues.",
        )
    return quantities


def _infer(table: Table, column: Column, usual: Notation) -> tuple[Kind, Floats | None]:
    numbers = table.numbers_of(column, usual.decimal_mark)
    # A date may be written as a number, such as 20240131.
    if numbers is None or (np.nanmin(numbers) >= 1900_01_01 and np.nanmax(numbers) <= 2099_12_31):
        dates = read_dates(column, usual.date_order)
        if dates is not None:
            return "date", dates
    return "category" if numbers is None else "number", numbers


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
        field = table.field(column.name)
        pattern = field.date_pattern if field else ""
        if pattern:  # The format describes the table of training, and new rows may be in ISO.
            return read_patterned(column, pattern, allows_iso=True)
        quantities = read_dates(column, usual.date_order)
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
