"""Reads the impressions' numbers as the conversions' are spelt, and refuses a log's bad cells."""

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.crypto.field import Mask
from parties.tables import Table
from parties.tables.columns import quote
from parties.tables.numbers import is_number, read_numbers


def impression_numbers(ads: Table, sales: Table, name: str, what: str) -> Floats:
    """With the decimal mark of the schema, or else of the conversions, or else a point."""
    column, field = ads.distinct(name), ads.field(name)
    if all(each.isdecimal() and len(each) < 20 for each in column.values):  # Usual, and quick.
        return np.array([*map(float, column.values)])[column.codes]
    require(ads, name, ~(column.present & is_number(column))[column.codes], what)
    mark = "," if sales.decimal_marks == {","} else "."
    if field and field.decimal_mark:
        mark = field.decimal_mark
    if (numbers := read_numbers(column, "", set, mark)) is None:
        raise BadInput(
            f"{ads.path}: the impressions in column {quote(column.name)} do not have the decimal "
            f"mark {quote(mark)}. Give --schema a decimalChar."
        )
    return numbers


def require(table: Table, name: str, is_bad: Mask, what: str) -> None:
    if is_bad.any():
        row = is_bad.argmax()
        cell = quote(text) if (text := table.text(name)[row]) else "a blank"
        raise BadInput(
            f"{table.path}, line {table.lines[row]}: {cell} in column "
            f"{quote(table.column(name))} is not {what}."
        )
