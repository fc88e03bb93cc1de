"""Compares the values of several files one by one, where a column has text or no single type."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from parties.arrays import Floats
from parties.tables.columns import Column, fold
from parties.tables.labels import LABELS, label_key

PLAIN_NUMBER = re.compile(r"([-+]?\d{1,100})(?:\.0*)?|[-+]?\d*\.\d+")
PADDED = re.compile(r"0\d")
TRUTHS = {"true": 1, "false": 0}
_YES_OR_NO = TRUTHS | {"yes": 1, "no": 0}


def blank_markers(columns: Sequence[Column]) -> set[str]:
    """A word such as NA is a blank if another file never has it, and marks its gaps otherwise."""
    markers = [{text.lower() for text in compress(c.values, ~c.present)} for c in columns]
    blanks = {""}
    for own in markers:
        for other in markers:
            if "" in other or other - own:
                blanks |= own - other
    return blanks


def truth_words(columns: Sequence[Column]) -> Mapping[str, int]:
    """The words that are 1 and 0. `yes` and `no` are too, if no file has any other answer."""
    texts = (text for each in columns for text in compress(each.values, each.present))
    return _YES_OR_NO if all(label_key(text) in LABELS for text in texts) else TRUTHS


def has_twin_codes(column: Column) -> bool:
    """Whether it has only digits, and among them both 0389 and 389, as no quantity would."""
    texts = [*compress(column.values, column.present.tolist())]
    if not all(map(str.isdecimal, texts)):
        return False
    return len({text.lstrip("0") for text in texts}) < len(texts)


def as_objects(
    column: Column, quantities: Floats, blanks: set[str], truths: Mapping[str, int]
) -> list[object]:
    """For each distinct value: a number or date as a number, None if blank, else folded text."""
    values: list[object] = []
    for text, number, is_present in zip(
        column.values, quantities.tolist(), column.present, strict=True
    ):
        if not is_present and text.lower() in blanks:
            values.append(None)
        elif abs(number) < 2**53:
            values.append(number)
        elif plain := PLAIN_NUMBER.fullmatch(text):
            values.append(int(plain[1]) if plain[1] else float(text))  # A float would merge IDs.
        elif not np.isnan(number):
            values.append(number)
        else:
            values.append(truths.get(fold(text), fold(text)))
    return values


def keep_codes_apart(
    columns: Sequence[Column], values: Sequence[list[object]], is_declared: bool
) -> None:
    """Where one file has both 0389 and 389, the spelling is the code, and replaces the number.

    A file without padded codes may have lost their zeros. Then only the pairs are kept apart.
    """
    numbers = [
        {
            code: label_key(text)
            for code, text in enumerate(column.values)
            if PLAIN_NUMBER.fullmatch(text)
        }
        for column in columns
    ]
    paired = set()
    for keys, own in zip(numbers, values, strict=True):
        spellings = defaultdict(set)
        for code, key in keys.items():
            spellings[own[code]].add(key)
        for number, each in spellings.items():
            if len(each) > 1 and (is_declared or any(map(PADDED.match, each))):
                paired.add(number)
    if not paired:
        return
    all_keep_zeros = all(any(map(PADDED.match, keys.values())) for keys in numbers)
    for keys, own in zip(numbers, values, strict=True):
        for code, key in keys.items():
            if all_keep_zeros or own[code] in paired:
                own[code] = key
