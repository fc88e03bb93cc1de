"""Models to compare PAM's with, on the true labels and on randomized ones. No party fits them."""

import math

import numpy as np

from parties.arrays import Floats
from parties.crypto.field import Integers, Mask
from parties.pam.learning import fit, penalty_for_noise

_PENALTIES = (0.01, 0.1, 1, 10, 100)
_FOLDS = 5


def fit_nonprivate(x: Integers, y: Mask, is_validation: Mask, max_level: int) -> Floats:
    """Fit to all rows, with the penalty that does best on the validation rows, or else with 1."""

    values, penalty = x / max_level, 1.0
    if is_validation.any():
        others, checked = values[~is_validation], (x[is_validation], y[is_validation], max_level)
        label_sum = y[~is_validation] @ others
        penalty = min(_PENALTIES, key=lambda each: log_loss(fit(others, label_sum, each), *checked))
    return fit(values, y @ values, penalty)


def cross_fitted_scores(values: Floats, y: Mask, penalty: float) -> Floats:
    """Each row's log-odds, by a model of the true labels of other rows only."""
    scores = np.zeros(len(y))
    if min(y.sum(), (~y).sum()) < 2:
        return scores
    # Each fold gets its share of the conversions. Otherwise the others' rate would tell against it.
    folds = np.argsort(np.argsort(y, kind="stable")) % _FOLDS
    for fold in range(_FOLDS):
        others = values[folds != fold]
        coefficients = fit(others, y[folds != fold] @ others, penalty)
        scores[folds == fold] = values[folds == fold] @ coefficients
    return scores


def fit_randomized(
    x: Integers, y: Mask, epsilon: float, max_level: int, rng: np.random.Generator, share: float = 1
) -> Floats:
    """Each device flips its label with the chance that gives ε, and sends it to the publisher.

    The labels are debiased, and then fitted as a centred release is. If the rows are only a
    `share` of all, the flips' noise is scaled down to what it would weigh among all of them.
    """
    flip, kept = math.exp(-epsilon) / (1 + math.exp(-epsilon)), math.tanh(epsilon / 2)
    unbiased = ((y ^ (rng.random(len(y)) < flip)) - flip) / kept
    unbiased = y + math.sqrt(share) * (unbiased - y)
    values = x / max_level
    means = np.r_[0, values[:, 1:].mean(axis=0)]
    values -= means
    squares = (float(np.vdot(values, values)) - len(x)) / x.shape[1]
    variance = share * flip * (1 - flip) / kept**2 * max(squares, 0)
    penalty = penalty_for_noise(len(x), x.shape[1], variance)
    coefficients = fit(values, unbiased @ values, penalty)
    coefficients[0] -= coefficients @ means
    return coefficients


def log_loss(coefficients: Floats, x: Integers, y: Mask, max_level: int) -> float:
    z = x @ coefficients / max_level
    return float(np.mean(np.logaddexp(0, z) - y * z))
