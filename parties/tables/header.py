"""Judges a table's first rows: whether the header could be data, and whether it has more rows."""

import re
from collections import Counter
from itertools import pairwise, zip_longest

from parties.tables.columns import MISSING

NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[-\d.,/: ]*(?:[eE][-+]?\d+)?")
_USUAL_NAME = re.compile(
    r"(.*[ _])?(id|key|name|label|device|user|customer|country|region|city|product|item)", re.I
)
_NO_ANSWER = re.compile(r"unknown|missing|refused|pending|other|tbd|error|not? .*|#.*|-?inf", re.I)
_BRACKETED = re.compile(r"\(\D+\)|\[\D+\]")
_YEAR = re.compile(r"(19|20)\d\d")
_LONG_SERIES = 8
_MOST_HEADER_ROWS = 3


def could_be_data(names: list[str], rows: list[list[str]]) -> bool:
    """Whether some name is like the values under it, and none is plainly a name."""
    if _is_series(names) and sum(map(str.isdecimal, names)) >= _LONG_SERIES:
        return any(map(_is_series, rows))
    has_years = names_years(names)
    is_alike = False
    for place, (name, *cells) in enumerate(zip(names, *rows, strict=True)):
        values = {cell for cell in cells if cell.lower() not in MISSING}
        if place == 0 and not name and len(values) == len(cells):
            return False  # The corner above an index.
        if name.lower() in MISSING or not values:
            continue
        is_number = bool(NUMBER_OR_DATE.fullmatch(name))
        if not all(map(NUMBER_OR_DATE.fullmatch, values)):
            if is_number and _is_series(names) and not any(map(_has_digit, values)):
                return False
            if name in values or all("@" in each for each in (name, *values)):
                is_alike = True
            elif _USUAL_NAME.fullmatch(name) or (
                not _has_digit(name) and all(map(_has_digit, values))
            ):
                return False
        elif not is_number:
            return False
        elif name.isdecimal() and _is_series(names) and not any(map(_is_whole, values)):
            return False  # Such as pandas' 0, 1, 2 above fractions.
        elif not (has_years and _YEAR.fullmatch(name)) or any(map(_YEAR.fullmatch, values)):
            is_alike = True
    return is_alike


def names_years(names: list[str]) -> bool:
    """Such as Country, 2021, 2022."""
    has_word = any(any(map(str.isalpha, name)) for name in names)
    return has_word and sum(1 for name in names if _YEAR.fullmatch(name)) > 1


def is_plainly_header(names: list[str], rows: list[list[str]]) -> bool:
    """Whether all are words, and one stands over values that are not: numbers, codes or e-mails."""
    if not all(map(_is_word, filter(None, names))):
        return False
    for name, *cells in zip(names, *rows, strict=False):
        values = [cell for cell in cells if cell.lower() not in MISSING]
        if name and values and all(_has_digit(value) or "@" in value for value in values):
            return True
    return False


def join_group_headings(upper: list[str], rows: list[list[str]]) -> list[str] | None:
    """The names, if `upper` has headings that span columns, and the next row names those columns.

    So "id, Sales, (blank)" over "(blank), units, price" gives id, units and price. A name that
    repeats gets its heading in front.
    """
    lower = rows[0]
    pairs = [*zip_longest(upper, lower, fillvalue="")]
    spanned = {place for place, (above, below) in enumerate(pairs) if below and not above}
    has_value = any(NUMBER_OR_DATE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in lower)
    if has_value or not any(upper[1:]):
        return None
    headed = [
        place for place, (above, below) in enumerate(pairs) if above and below not in ("", above)
    ]
    do_all_span = all(place + 1 in spanned for place in headed)
    if not (headed and spanned and (do_all_span or is_plainly_header(lower, rows[1:]))):
        return None
    names, heading, counts = [], "", Counter(lower)
    for above, below in pairs:
        heading = above or heading
        is_repeated = below and counts[below] > 1
        names.append(f"{heading} {below}".strip() if is_repeated else below or above)
    return names


def count_subheaders(names: list[str], rows: list[list[str]]) -> int:
    """How many of the rows under a header belong to it, as a survey's questions or units do."""
    for count in range(_MOST_HEADER_ROWS - 1, 0, -1):
        if len(rows) > count + 1 and all(
            _is_header(row, rows[count:]) or _are_units(row, names, rows[count:])
            for row in rows[:count]
        ):
            return count
    return 0


def _are_units(row: list[str], names: list[str], rows: list[list[str]]) -> bool:
    """Words above columns of numbers and nowhere else: in brackets, or beside a blank."""
    units = {place: cell for place, cell in enumerate(row) if cell not in ("", names[place])}
    if not units or not all(map(_is_word, units.values())):
        return False
    for place in units:
        values = [each[place] for each in rows if each[place].lower() not in MISSING]
        if not values or not all(map(NUMBER_OR_DATE.fullmatch, values)):
            return False
    return all(map(_BRACKETED.fullmatch, units.values())) or len(units) < len(row)


def _is_header(names: list[str], rows: list[list[str]]) -> bool:
    """Words that all differ and do not recur, two or more of them above columns of numbers."""
    filled = [name for name in names if name]
    if len(set(filled)) < len(filled) or any(map(NUMBER_OR_DATE.fullmatch, filled)):
        return False
    above_numbers = 0
    for name, *cells in zip(names, *rows, strict=True):
        values = {cell for cell in cells if cell.lower() not in MISSING}
        if name in values:
            return False
        if values and all(map(NUMBER_OR_DATE.fullmatch, values)):
            above_numbers += _is_word(name)
    return above_numbers > 1


def _is_series(cells: list[str]) -> bool:
    """Such as 0, 1, 2 or 2021, 2022."""
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 8]
    return len(whole) > 1 and all(b == a + 1 for a, b in pairwise(whole))


def _is_word(text: str) -> bool:
    """And not one that stands for a missing value."""
    is_blank = (bare := text.strip("()[]").lower()) in MISSING or _NO_ANSWER.fullmatch(bare)
    return not (is_blank or _has_digit(text) or "@" in text)


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _is_whole(text: str) -> bool:
    return text.lstrip("+-").isdecimal()
