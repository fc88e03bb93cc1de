"""The number formats by which a spreadsheet shows a number as a code: 004217, or 078-05-1120.

Such a cell is read as it is shown. Any other format only rounds or decorates a quantity, whose
stored value is the better one.
"""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=?|>=?|=)(\d+)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}


class _Section(NamedTuple):
    """A format has one or more, between semicolons."""

    condition: tuple[str, int] | None
    digits: str
    """A `0` for each digit that is always shown, and a `#` for the others. Empty for a quantity."""
    literals: list[str]
    """What stands before, between and after the digits."""


def is_code_format(number_format: str) -> bool:
    return any(section.digits for section in _sections(number_format))


def as_code(number: int, number_format: str) -> str | None:
    """None if the format shows this number as a quantity."""
    for condition, digits, literals in _sections(number_format):
        if condition and not _COMPARE[condition[0]](number, condition[1]):
            continue
        if not digits or number < 0:
            break
        shown = str(number).zfill(len(digits.lstrip("#")))
        # The first place takes all the digits that have none of their own.
        extra = max(len(shown) - len(digits), 0)
        places = [""] * (len(digits) - len(shown)) + [shown[: extra + 1], *shown[extra + 1 :]]
        return literals[0] + "".join(map(operator.add, places, literals[1:]))
    return None


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[_Section]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return [*map(_section, groups)]


def _section(tokens: list[str]) -> _Section:
    condition, digits, literals, is_quantity = None, "", [""], False
    for token in tokens:
        if token in ("0", "#"):
            digits += token
            literals.append("")
        elif stated := _CONDITION.fullmatch(token):
            condition = stated[1], int(stated[2])
        elif token[0] in '"\\':
            literals[-1] += token[1:].removesuffix(token[0] if token[0] == '"' else "")
        elif token in ".,%/?@" or token.lower() in "ymdhseg":  # Also dates, exponents and General.
            is_quantity = True
        elif token[0] not in "[_*":  # Those are colours and padding.
            literals[-1] += token
    if literals[-1].startswith(" "):  # A unit, as in 05 kg.
        literals[-1] = ""
    is_code = digits.count("0") > 1 or "-" in "".join(literals[1:-1])
    return _Section(condition, digits if is_code and not is_quantity else "", literals)
