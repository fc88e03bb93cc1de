"""Reads numbers with a decimal point or comma, thousands separators and a currency.

There is a grammar for each decimal mark, and a column is numeric if one of them fits all its
values. If both fit and disagree, as on 1,234, the file's delimiter and other columns must decide.
"""

import re
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parties.arrays import Floats
from parties.tables.amounts import sample_of, split_amount, strip_to_number, unread_amount
from parties.tables.columns import Column, Stray, quote

_LOOSE_DASH = re.compile(r"-(?![0-9.,])")
_WITH_DECIMAL_POINT = {"$", "£", "¥", "₹", "us$", "usd", "$ usd", "gbp", "inr", "rs", "jpy", "円"}
"""Currencies in which 1,234 is a thousand and more, and 1.234 is not."""


def _grammar(mark: str, separator: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{separator}\s'’]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d+|{thousands}{lakhs})"
    size = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+−]?(?:{size}|(?ai:inf|infinity))|\({size}\)")


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class _Amounts(NamedTuple):
    """A column's distinct values, each as its number and its unit."""

    numbers: list[str]
    units: list[str]
    """Empty if none has one."""


def read_numbers(
    column: Column,
    delimiter: str,
    marks_in_table: Callable[[], set[str]],
    declared_mark: str = "",
    usual_mark: str = "",
    bounds: tuple[float | None, float | None] = (None, None),
) -> Floats | None:
    """A number or NaN for each row, or None if the column is not numeric.

    `usual_mark` holds if nothing in the file shows one. An infinity becomes one of the `bounds`.
    """
    values, units = _amounts(column)
    allowed = {declared_mark} if declared_mark else set(GRAMMARS)
    if not (marks := _possible_marks(column, values) & allowed):
        _refuse_unread_amounts(column, values)
        matches = (map(GRAMMARS[mark].fullmatch, values) for mark in sorted(allowed, reverse=True))
        column.refuse_strays((np.fromiter(map(bool, each), bool) for each in matches), "number")
        return None
    readings = {mark: np.full(len(values), np.nan) for mark in marks}
    for mark, reading in readings.items():
        reading[column.present] = [
            _parse(text, mark) for text in compress(values, column.present.tolist())
        ]
    if len(marks) > 1 and (disputed := column.present & (readings["."] != readings[","])).any():
        code = int(np.argmax(disputed))
        marks = {_settle_mark(column, code, delimiter, marks_in_table, usual_mark)}
    numbers = within(readings[marks.pop()], bounds)

    if (infinite := np.isinf(numbers)).any():
        raise column.refusal(
            np.argmax(infinite),
            "is infinite or too large. Correct it, list it under missingValues, or give its field "
            f"bounds in {column.terms.schema}. If these are codes, "
            f"name the column in {column.terms.categorical}.",
        )
    _refuse_mixed_units(column, units, numbers)
    return numbers[column.codes]


def within(numbers: Floats, bounds: tuple[float | None, float | None]) -> Floats:
    """With each infinity as the bound on its side, if there is one."""
    for infinity, bound in zip((-np.inf, np.inf), bounds, strict=True):
        if bound is not None:
            numbers = np.where(numbers == infinity, bound, numbers)
    return numbers


def decimal_mark(column: Column) -> str | None:
    """The decimal mark, if the column is numeric with one of the two and not with the other."""
    marks = _possible_marks(column, _amounts(column).numbers)
    return marks.pop() if len(marks) == 1 else None


def unit_of(column: Column) -> str:
    """Of its first value that is not a bare zero."""
    amounts = map(split_amount, compress(column.values, column.present))
    return next((each.unit for each in amounts if each.unit or each.number.strip("0.,")), "")


def readings_by_mark(texts: list[str]) -> dict[str, Floats]:
    """By decimal mark, each text's number, or NaN if it is none with that mark."""
    return {
        mark: np.array(
            [_parse(text, mark) if grammar.fullmatch(text) else np.nan for text in texts]
        )
        for mark, grammar in GRAMMARS.items()
    }


def is_number(column: Column) -> NDArray[np.bool_]:
    """For each distinct value, whether it is a number with either decimal mark."""
    return np.array([*map(_is_number, _amounts(column).numbers)])


def _is_number(text: str) -> bool:
    return any(grammar.fullmatch(text) for grammar in GRAMMARS.values())


def _amounts(column: Column) -> _Amounts:
    """Splitting each value is slow, so plain numbers, text and a plain sign do without."""
    values, present = column.values, list(compress(column.values, column.present.tolist()))
    if _are_plain(text := "\n".join(present)):
        return _Amounts(values, [])
    sample = [*map(split_amount, sample_of(present))]
    if not any(_is_number(each.number) for each in sample):
        return _Amounts(values, [])
    sign = sample[0].unit
    if len(sign) == 1 and not sign.isalpha() and _are_plain(text.replace(sign, "")):
        numbers = [each.replace(sign, "", 1) for each in values]
        return _Amounts(numbers, [sign if sign in each else "" for each in values])
    amounts = [*map(split_amount, values)]
    return _Amounts([each.number for each in amounts], [each.unit for each in amounts])


def _are_plain(lines: str) -> bool:
    others = lines.encode(errors="replace").translate(None, b"0123456789.,eE+-\n")
    return not (others or _LOOSE_DASH.search(lines))


def _possible_marks(column: Column, values: list[str]) -> set[str]:
    if not (present := list(compress(values, column.present.tolist()))):
        return set()
    if all(map(str.isdecimal, present)):
        return set(GRAMMARS)
    return {mark for mark in GRAMMARS if all(map(GRAMMARS[mark].fullmatch, present))}


def _parse(value: str, mark: str) -> float:
    if mark == ",":
        value = value.replace(".", "").replace(",", ".")
    try:
        return float(value)
    except ValueError:  # grouped digits, a typeset minus, or an accountant's brackets
        return float(re.sub(r"[\s,'’)]", "", re.sub(r"[(−]", "-", value)))


def _settle_mark(
    column: Column,
    code: int,
    delimiter: str,
    marks_in_table: Callable[[], set[str]],
    usual_mark: str,
) -> str:
    """Whether 1.234 or 1,234 is about one or about a thousand, where its column does not say."""
    value, unit = split_amount(column.values[code])
    # A price seldom has three decimals, so Rp 15.000 is not 15, whatever the delimiter.
    is_price = "." in value and unit not in ("", "%", *_WITH_DECIMAL_POINT) and usual_mark != "."
    if "." in value and delimiter == "," and not is_price:
        return "."
    marks = marks_in_table() or set(usual_mark)
    if is_price:
        marks = marks & {","}
    elif not marks and delimiter != ";" and ("." in value or unit in _WITH_DECIMAL_POINT):
        return "."
    if len(marks) != 1:
        raise column.refusal(
            code,
            "is ambiguous: it has either decimals or a thousands separator. Save the column "
            f"without separators, or give its decimalChar in {column.terms.schema}.",
        )
    return min(marks)


def _refuse_unread_amounts(column: Column, values: list[str]) -> None:
    """As categories, they would silently give each price an indicator."""
    present = list(compress(values, column.present.tolist()))
    if not (example := unread_amount(present)):
        return
    cure = "Save the column as plain numbers"
    if strip_to_number(example) != example:
        cure += (
            f', or to drop that text give the field "bareNumber": false in {column.terms.schema}'
        )
    refusal = column.refusal(
        values.index(example),
        f"looks like an amount, but the text around the number is no known currency. {cure}. "
        f"If these are codes, name the column in {column.terms.categorical}.",
    )
    raise Stray(str(refusal))


def _refuse_mixed_units(column: Column, units: list[str], numbers: Floats) -> None:
    """Zero is the same in every unit, and is often written without one."""
    if not any(units):
        return
    first, *others = np.flatnonzero(column.present & (numbers != 0)).tolist() or [0]
    for code in others:
        if units[code] != units[first]:
            raise column.refusal(
                code,
                f"is not in the unit of {quote(column.values[first])}. Use one unit in all, "
                f"or name the column in {column.terms.categorical} or {column.terms.ignore}.",
            )
