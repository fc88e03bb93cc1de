"""Virtual time is whole nanoseconds inside the engine, and seconds outside it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.core.columns import as_times

NS_PER_S = 10**9
NEVER = 2**1100
"""Later than any moment that a float of seconds can name."""
_ROUNDING_S = 1e-6


def to_ns(seconds: float) -> int:
    """A duration. A difference of two times may be rounded to just below 0, and counts as 0."""
    if not -_ROUNDING_S <= seconds < math.inf:
        raise ValueError(f"A duration must be a finite number of seconds from 0 up, not {seconds}.")
    return signed_ns(seconds) if seconds > 0 else 0


def signed_ns(seconds: float) -> int:
    if not -math.inf < seconds < math.inf:
        raise ValueError(f"A time must be a finite number of seconds, not {seconds}.")
    whole, fraction = divmod(seconds, 1)
    return int(whole) * NS_PER_S + round(float(fraction) * NS_PER_S)


def times_ns(seconds: Iterable[float]) -> NDArray[Any]:
    """`signed_ns` of each."""
    array = np.asarray(seconds if isinstance(seconds, np.ndarray) else list(seconds))
    if array.ndim != 1 or array.dtype.kind not in "iuf" or not (abs(array) < 4e9).all():
        return as_times([*map(signed_ns, array.tolist())])
    whole, fraction = np.divmod(array.astype(float), 1)
    column: NDArray[np.int64] = whole.astype(np.int64) * NS_PER_S
    column += np.rint(fraction * NS_PER_S).astype(np.int64)
    return column
