"""Reads each cell of a split table by itself, under rules in which no protected row had a say.

The rules are the schema's, and where that leaves them open, those that the held-out rows show. A
protected cell that does not fit them is missing, and never a reason to read the others otherwise.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from parties.arrays import Floats
from parties.tables.amounts import split_amount
from parties.tables.columns import MISSING, Column
from parties.tables.dates import patterned_seconds, read_patterned, readings_by_order
from parties.tables.kinds import declared_last_year, refuse_dropped_units, units_clash
from parties.tables.numbers import GRAMMARS, readings_by_mark, unit_of, within
from parties.tables.schema import Field, Kind
from parties.tables.split import Mask, Split
from parties.tables.table import Table
from parties.tables.values import Values, as_categories, has_fraction, read_values
from parties.text_file import UNDECODED

_PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf)", re.I | re.A)
"""As Table Schema spells one, unless a field says otherwise."""


@dataclass(frozen=True, eq=False)
class SplitValues:
    """One column of a split table."""

    held_out: Values
    """Of the held-out rows alone: all that an encoding may be fitted to."""
    every: Values
    """Of all rows. It must decide nothing."""
    is_unread: Mask
    """For each row, whether its cell is filled, and yet could not be read."""
    cure: str
    """What to tell a user about such a cell."""


def is_settled(split: Split, name: str) -> bool:
    """Whether the schema alone decides how a column is read and encoded."""
    field, kind = split.table.field(name), split.table.declared_kind(name)
    if field is None or kind is None or _is_any_date(field):
        return False
    return Values(name, kind, np.zeros(0), field=field).is_declared


def read_split_values(split: Split, name: str) -> SplitValues:
    """Needs some held-out rows, unless the column `is_settled`."""
    table, column = split.table, split.table.distinct(name)
    field, kind = table.field(name), table.declared_kind(name)
    if field and kind in ("number", "date") and not _is_any_date(field):
        if len(split.held_out):
            _refuse_doubtful_held_out(split.held_out, field, name)
        if kind == "number":
            read = _declared_numbers(column, field)[column.codes]
        else:
            last_year = declared_last_year(field)
            read = patterned_seconds(column, field.date_pattern, last_year)[column.codes]
        # A protected infinity is clamped later, with all else beyond the bounds, and counted.
        read = np.where(split.is_held_out, within(read, field.bounds), read)
        every = Values(column.name, kind, read, field=field)
        held_out = every.take(split.is_held_out)
    elif not len(split.held_out):
        every = replace(as_categories(column), field=field, is_kind_declared=True)
        held_out = every.take(split.is_held_out)
    else:
        held_out = read_values(split.held_out, name)
        if held_out.kind == "category":
            every = replace(as_categories(column), field=field)
        else:
            by_value = _spelt_as_held_out(split, column, held_out)
            every = Values(column.name, held_out.kind, by_value[column.codes], field=field)

    if every.kind == "category":
        is_unread = np.array([UNDECODED in value for value in column.values])[column.codes]
        # The same mark may be left over from some earlier conversion of an undeclared column.
        is_refused = is_unread & (field is not None)
    else:
        is_filled = np.array([value.lower() not in MISSING for value in column.values])
        is_unread = (is_filled & column.present)[column.codes] & np.isnan(every.values)
        is_refused = is_unread | np.isinf(every.values)
    cure = _cure(column, every.kind, field)
    if (is_refused := is_refused & split.is_held_out).any():
        raise column.refusal(column.codes[np.argmax(is_refused)], cure)
    return SplitValues(held_out, every, is_unread, cure)


def _is_any_date(field: Field) -> bool:
    return field.kind == "date" and field.format == "any" and not field.date_pattern


def _declared_numbers(column: Column, field: Field) -> Floats:
    texts = column.values
    if field.decimal_mark or field.group_char:
        numbers = readings_by_mark(texts)[field.decimal_mark or "."]
    else:
        numbers = np.array([float(t) if _PLAIN_NUMBER.fullmatch(t) else np.nan for t in texts])
    return np.where(column.present & ~has_fraction(field, numbers), numbers, np.nan)


def _refuse_doubtful_held_out(held_out: Table, field: Field, name: str) -> None:
    """What a declared field leaves in doubt: a century, a unit or a decimal mark."""
    column = held_out.distinct(name)
    if field.kind == "number":
        refuse_dropped_units(held_out, column)
        if not field.decimal_mark:
            _refuse_likely_thousands(held_out, column)
    elif "%y" in field.date_pattern:
        read_patterned(column, field.date_pattern, declared_last_year(field))


def _refuse_likely_thousands(held_out: Table, column: Column) -> None:
    """Where other columns have a decimal comma, 1.234 is more likely a thousand than it is one."""
    by_mark = readings_by_mark(column.values)
    is_disputed = column.present & (np.abs(by_mark[","]) > np.abs(by_mark["."]))
    is_disputed &= np.array(["." in value for value in column.values])
    if is_disputed.any() and held_out.decimal_marks == {","}:
        raise column.refusal(
            np.argmax(is_disputed),
            "is ambiguous, since the file has decimal commas. Give the field its decimalChar in "
            f"{column.terms.schema}.",
        )


def _spelt_as_held_out(split: Split, column: Column, held_out: Values) -> Floats:
    """Each distinct value, under every decimal mark or order of dates that the held-out rows allow.

    It is NaN where those disagree.
    """
    if held_out.kind == "date":
        readings = readings_by_order(column, declared_last_year(held_out.field))
    else:
        unit = unit_of(split.held_out.distinct(column.name))
        amounts = map(split_amount, column.values)
        texts = ["" if units_clash(unit, each.unit) else each.number for each in amounts]
        by_mark = readings_by_mark(texts)
        readings = np.array([by_mark[mark] for mark in GRAMMARS])
    readings = np.where(column.present, readings, np.nan)
    shown = readings[:, column.codes[split.is_held_out]]
    fits = np.array([np.array_equal(each, held_out.values, equal_nan=True) for each in shown])
    if held_out.kind == "number" and fits.all():
        declared = held_out.field.decimal_mark if held_out.field else ""
        marks = set(declared) or split.held_out.decimal_marks or set(GRAMMARS)
        fits = np.array([mark in marks for mark in GRAMMARS])
    least, most = np.fmin.reduce(readings[fits]), np.fmax.reduce(readings[fits])
    return np.where(least == most, least, np.nan)


def _cure(column: Column, kind: Kind, field: Field | None) -> str:
    schema = column.terms.schema
    if kind == "category":
        return (
            "has a byte that is not of the text's encoding, or is a workbook's cell with no value. "
            "Correct it, or name the file's real encoding, such as cp1252, in "
            f"{column.terms.encoding}."
        )
    if field is None or field.kind is None:
        return (
            f"is not a {kind} as the held-out rows spell them. Correct it, list it under "
            f"missingValues in {schema}, or name the column in {column.terms.categorical}."
        )
    spelling = 'a format such as "%d/%m/%Y"'
    if "%y" in field.date_pattern and not declared_last_year(field):
        spelling = 'a maximum such as "2020-12-31", which gives its years their century'
    if kind == "number":
        spelling = 'its decimalChar or groupChar, or "bareNumber": false for a currency or %'
    if field.is_whole:
        spelling = f'the type "number" for fractions, {spelling}'
    return (
        f"is not a finite {kind} as {schema} declares. Correct it, list it under missingValues, "
        f"or give the field {spelling}."
    )
