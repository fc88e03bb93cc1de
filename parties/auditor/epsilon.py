"""Lower bounds on ε from a test's errors, after Nasr et al., "Tight Auditing of Differentially
Private Machine Learning" (2023)."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from parties.binomial import clopper_pearson
from parties.crypto.noise import gaussian_delta

Scores = NDArray[np.float64]
Bound = Callable[[float, float, float], float]
"""From upper bounds on the two rates of error, and δ."""

_TAIL = 0.025
"""For each of the two rates, so that both hold at 95%."""


def from_definition(false_positive: float, false_negative: float, delta: float) -> float:
    """What (ε, δ)-differential privacy itself demands of any test. It assumes nothing."""
    rates = (false_positive, false_negative), (false_negative, false_positive)
    return math.log(max(1, *((1 - delta - one) / other for one, other in rates)))


def through_gaussian_dp(false_positive: float, false_negative: float, delta: float) -> float:
    """If the mechanism is Gaussian, one point of its trade-off gives μ, and μ gives ε at any δ."""
    mu = -float(ndtri(false_positive) + ndtri(false_negative))
    if not mu > 0 or gaussian_delta(0, 1 / mu) <= delta:
        return 0.0
    low, high = 0.0, mu * (mu + 2 * math.sqrt(-2 * math.log(delta)))
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if gaussian_delta(middle, 1 / mu) > delta else (low, middle)
    return low


def choose_threshold(
    bound: Bound, absent: Scores, present: Scores, trials: int, delta: float
) -> float:
    """The one that promises most on so many more trials of each kind, if scores are normal."""
    spread = math.sqrt((absent.var() + present.var()) / 2)
    middle = float(absent.mean() + present.mean()) / 2
    if spread == 0:
        return middle

    def promise(threshold: float) -> float:
        distances = absent.mean() - threshold, threshold - present.mean()
        rates = (_at_most(round(trials * ndtr(each / spread)), trials) for each in distances)
        return bound(next(rates), next(rates), delta)

    # The middle comes first, and so wins where nothing promises anything.
    return max((middle + tenths / 10 * spread for tenths in range(31)), key=promise)


def lower_bound(
    bound: Bound, absent: Scores, present: Scores, threshold: float, delta: float
) -> float:
    """At 95% confidence, if the threshold was chosen without these scores."""
    false_positive = _at_most(int(np.sum(absent > threshold)), len(absent))
    false_negative = _at_most(int(np.sum(present <= threshold)), len(present))
    return bound(false_positive, false_negative, delta)


def _at_most(errors: int, trials: int) -> float:
    return clopper_pearson(errors, trials, _TAIL)[1]
