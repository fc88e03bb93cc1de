"""Notices whole numbers that look like codes, such as the IDs of apps or postcodes.

Read as a quantity, such a column teaches a model almost nothing. Nothing here changes how it is
read: a guess is good only for a warning.
"""

import numpy as np

from parties.arrays import Floats
from parties.tables.columns import words_of

_CODE_WORDS = """
    id ids code cd key zip zipcode postcode postal sku type category class group segment app channel
    os device site publisher advertiser region country state city store branch ip
"""
_SAMPLE_ROWS = 100_000


def looks_like_codes(name: str, numbers: Floats) -> bool:
    numbers = numbers[:: len(numbers) // _SAMPLE_ROWS + 1]
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    # With two values, a quantity and categories are the same to a model.
    if len(values) < 3 or values[0] < -1 or (values != np.round(values)).any():
        return False
    words = words_of(name)
    if words and words[-1] in _CODE_WORDS.split():
        return True
    if values[counts.argmax()] == 0 and counts.max() > counts.sum() / 2:
        return False  # An amount that most people have none of.
    return _is_jagged(values, counts) or _is_scattered(values, counts)


def _is_jagged(values: Floats, counts: np.ndarray) -> bool:
    """A quantity's neighbouring values are about as common as each other. Codes' are not."""
    # Amounts are jagged too where people favour multiples of 5, so those are left out.
    is_round = values % 5 == 0
    if counts[is_round].sum() > 0.6 * counts.sum() or (~is_round).sum() < 8:
        return False
    roots = np.sqrt(counts[~is_round])  # Chance alone moves a count's root by about 1/2.
    steps = np.diff(roots)
    # A turn is a count that lies above both its neighbours, or below both.
    turns = np.minimum(abs(steps[1:]), abs(steps[:-1])) * (steps[1:] * steps[:-1] < 0)
    is_turn = turns > np.maximum(3, roots[1:-1] / 2)
    # With a long tail of rare codes, the few peaks have most of the rows.
    has_peaks = (roots[1:-1][is_turn] ** 2).sum() > (roots**2).sum() / 2
    return bool(is_turn.sum() >= (3 if has_peaks else max(3, len(roots) / 10)))


def _is_scattered(values: Floats, counts: np.ndarray) -> bool:
    """Much repeated values that lie far apart, and are no multiples of a common step."""
    gaps = np.diff(values)
    if len(values) < 8 or np.median(counts) < 10 or values[-1] >= 2**53:
        return False
    step = np.gcd.reduce(gaps.astype(np.int64))
    return bool(np.median(gaps) >= 3 * step and (values % 5 == 0).mean() < 0.5)
