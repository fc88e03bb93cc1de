"""Respells a column's cells by the rules of its field, so that the usual readers can go on.

A number loses its `groupChar`, and with `"bareNumber": false` the text around it. A listed value
gets the list's own spelling, so `0.50` is the `enum`'s 0.5. What does not fit stays as it is, for
the reader to refuse or count. No cell has a say in how another is cast.
"""

import math
from collections.abc import Hashable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation

from parties.tables.columns import fold
from parties.tables.schema import Field, Value, spelled


def cast(texts: list[str], field: Field) -> list[str]:
    if field.listed:
        return _as_listed(texts, field)
    if field.kind == "date" and len(field.date_patterns) > 1:
        return [_as_first_pattern(text, field) for text in texts]
    has_own_marks = field.group_char or field.decimal_char not in (None, ".", ",")
    if field.kind in ("number", None) and (has_own_marks or not field.bare_number):
        return [*map(field.plain_number, texts)]
    return texts


def logical_value(value: Value, field: Field) -> Hashable | None:
    """The same for all spellings of one value. None if the field's rules cannot read it."""
    if field.type == "boolean":
        return _truth(spelled(value), field)
    if field.value_kind == "category" or not math.isfinite(quantity := field.quantity(value)):
        return None
    if field.value_kind != "date" and abs(quantity) >= 2**53:  # A float would merge long codes.
        with suppress(InvalidOperation):
            return Decimal(field.plain_number(spelled(value)))
    return quantity


def _as_listed(texts: list[str], field: Field) -> list[str]:
    # Without a type, only a JSON number is a number: "007" is text, and not "7".
    typed = [each for each in field.listed if field.value_kind or not isinstance(each, str | bool)]
    spellings = {logical_value(each, field): spelled(each) for each in typed}
    spellings.pop(None, None)
    if not spellings:
        return texts
    kept = {each for each in field.listed if isinstance(each, str)}
    return [
        text if text in kept else spellings.get(logical_value(text, field), text) for text in texts
    ]


def _truth(text: str, field: Field) -> bool | None:
    key = fold(text)
    for truth, own in ((True, field.true_values), (False, field.false_values)):
        if key in map(fold, own):
            return truth
    return {"true": True, "1": True, "false": False, "0": False}.get(key)


def _as_first_pattern(text: str, field: Field) -> str:
    for pattern in field.date_patterns:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).strftime(field.date_pattern)
    return text
