"""Chooses what is kept back for scoring."""

import numpy as np

from engine import BadInput
from parties.crypto.field import Integers, Mask


def hold_out(
    count: int,
    fraction: float,
    rng: np.random.Generator,
    unit: str,
    classes: Integers | None = None,
) -> Mask:
    """Marks `fraction` of `count` items at random. With `classes`, that share of each class."""
    held, ranks = held_count(count, fraction, unit), rng.permutation(count)
    if classes is None:
        return ranks < held
    # Sort by class, at random within each, and hold out rows at even steps along that order.
    is_held = np.zeros(count, bool)
    is_held[np.lexsort((ranks, classes))] = np.diff(np.arange(count + 1) * held // count)
    return is_held


def held_count(count: int, fraction: float, unit: str) -> int:
    if (held := round(fraction * count)) == count:
        raise BadInput(f"--test-fraction {fraction} leaves no {unit} to train on.")
    return held
