"""Finds numbers that went through single precision, where 30.6 becomes 30.600000381469727.

Many synthesisers compute in it. A copied number is then written with 7 to 17 digits, and no longer
equals the real one.
"""

from collections.abc import Sequence

import numpy as np

from parties.arrays import Floats

_SAFE_DIGITS = 6
"""Single precision changes no number that has at most this many."""
_TELLING_DIGITS = 9
"""So many tell all numbers of single precision apart."""
_MOST_DIGITS = 14
"""With more, a number counts as written in full. R and spreadsheets write 15."""
_LEAST_WHOLE_NUMBERS = 5
"""Fewer long IDs could all be of single precision by luck."""


def without_rounding(files: Sequence[Floats]) -> list[Floats]:
    """Each number that a file has in single precision, as the first file that has it spells it."""
    files = list(files)
    with np.errstate(all="ignore"):  # Beyond the range of single precision, nothing matches.
        for place in range(len(files)):
            singles, digits = _singles(files[place])
            if len(singles):
                files = _merged(files, _as_written(singles, digits), digits)
    return files


def _singles(numbers: Floats) -> tuple[Floats, int]:
    """Those that show signs of single precision, and the digits that they were written with."""
    numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
    long = numbers[~_are_close(_rounded(numbers, _SAFE_DIGITS), numbers)]
    is_whole = long % 1 == 0
    if is_whole.all() and (len(long) < _LEAST_WHOLE_NUMBERS or abs(long).max() <= 2**24):
        return long[:0], 0
    if _digits_of_singles(long[:100]) and (digits := _digits_of_singles(long)):
        return numbers, min(digits, _TELLING_DIGITS)
    # Among other numbers, only one that is written in full is beyond doubt.
    exact = long[~is_whole & _are_close(_single(long), long)]
    return exact[~_are_close(_rounded(exact, _TELLING_DIGITS), exact)], _TELLING_DIGITS


def _digits_of_singles(numbers: Floats) -> int:
    """The most digits that any has, if each is a rounded number of single precision. Else 0."""
    for digits in range(_SAFE_DIGITS + 1, _MOST_DIGITS + 1):
        numbers = numbers[~_are_close(_rounded(_single(numbers), digits), numbers)]
        if not len(numbers):
            return digits
    return _MOST_DIGITS if _are_close(_single(numbers), numbers).all() else 0


def _merged(files: Sequence[Floats], written: Floats, digits: int) -> list[Floats]:
    numbers = np.concatenate(files)
    keys = _as_written(numbers, digits)
    rows = np.flatnonzero(np.isin(keys, written))
    _, firsts, groups = np.unique(keys[rows], return_index=True, return_inverse=True)
    numbers[rows] = numbers[rows[firsts]][groups]
    return np.split(numbers, np.cumsum([len(each) for each in files])[:-1])


def _as_written(numbers: Floats, digits: int) -> Floats:
    return _single(numbers) if digits == _TELLING_DIGITS else _rounded(_single(numbers), digits)


def _single(numbers: Floats) -> Floats:
    return numbers.astype(np.float32).astype(np.float64)


def _rounded(numbers: Floats, digits: int) -> Floats:
    """To so many significant digits. A negative power of ten is inexact, so none is used."""
    shift = digits - 1 - np.floor(np.log10(np.abs(numbers)))
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    return np.asarray(np.round(numbers * up / down) * down / up)


def _are_close(one: Floats, other: Floats) -> np.ndarray:
    return np.asarray(np.abs(one - other) <= 10.0**-_MOST_DIGITS * np.abs(other))
