"""The publisher fits its model to the release. With shards, the rows stay with them.

For each step the publisher sends its shards the weights, and adds up the terms that they return.
"""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from engine import Abort, Party
from parties.aggregation.batch import is_count
from parties.aggregation.task import MESSAGE_TIMEOUT_S, RELEASE_TIMEOUT_S
from parties.arrays import Floats
from parties.crypto.field import Integers
from parties.pam import learning
from parties.pam.learning import Terms
from parties.pam.task import Task
from parties.payloads import Form, has_shape, receive

TermsAt = Callable[[Floats], Awaitable[Terms]]
"""The terms of all the rows that are trained on, at these weights."""


def own_terms(task: Task, x: Integers) -> TermsAt:
    """For the holder of these rows."""
    blocks: list[Integers] = []

    async def terms_at(weights: Floats) -> Terms:
        if not blocks:
            compact = np.min_scalar_type(-task.max_level - 1)
            blocks.extend(task.summands(rows).astype(compact) for rows in learning.in_blocks(x))
        units = _units(task)
        summands = (block / units for block in blocks)
        if not task.clipping:
            return Terms.of(summands, weights)
        whole = (rows / task.max_level - task.origin for rows in learning.in_blocks(x))
        return Terms.of_clipped(zip(whole, summands, strict=True), weights)

    return terms_at


def shards_terms(me: Party, task: Task) -> TermsAt:
    k = task.features

    def is_sound(terms: Terms) -> bool:
        numbers = terms.loss, terms.gradient, terms.hessian
        return (
            is_count(terms.rows)
            and has_shape(terms.gradient, float, k)
            and has_shape(terms.hessian, float, k, k)
            and all(np.isfinite(each).all() for each in numbers)
        )

    form = Form(Terms, "a count, and a finite loss with its gradient and Hessian", is_sound)

    async def terms_at(weights: Floats) -> Terms:
        await me.send("publisher-shard", "weights", weights)
        total = Terms.of([], weights)
        for shard in range(task.shards):
            sender = task.worker("publisher", shard)
            total += await receive(me, sender, "terms", form, RELEASE_TIMEOUT_S)
        return total

    return terms_at


async def serve_terms(me: Party, task: Task, x: Integers) -> None:
    """A shard's part of the fit. Empty weights end it."""

    def is_sound(weights: Floats) -> bool:
        return has_shape(weights, float, 0) or has_shape(weights, float, task.features)

    form = Form(np.ndarray, f"an array of {task.features:,} float64, or of none", is_sound)
    # Longer than the publisher can wait for anyone else, so that an abort names the real cause.
    timeout_s = (task.helpers + 2) * RELEASE_TIMEOUT_S + MESSAGE_TIMEOUT_S
    terms_at = own_terms(task, x)
    while len(weights := await receive(me, "publisher", "weights", form, timeout_s)):
        with me.phase("fit"):
            await me.send("publisher", "terms", await terms_at(weights))


async def fit_release(
    me: Party, task: Task, terms_at: TermsAt, accepted: int, released_sum: Sequence[int]
) -> Floats:
    """The coefficients, for features on their own scale from 0 to 1.

    The accepted reports are taken for a fair sample of the rows.
    """
    at_zero = await terms_at(np.zeros(task.features))
    if not at_zero.rows:
        raise Abort(f"the helpers accepted {accepted:,} reports, but no impression was reported")
    scale = at_zero.rows / accepted
    variance = task.helpers * float(task.helper_variance) * (scale / task.unit) ** 2
    variance += learning.sampling_variance(at_zero, accepted)
    penalty = learning.penalty_for_noise(at_zero.rows, task.features, variance)
    label_sum = np.array(released_sum, float) * scale / _units(task)
    try:
        search = learning.Search(at_zero, label_sum, penalty, is_clipped=bool(task.clipping))
        while not search.is_done:
            search.advance(await terms_at(search.weights))
    except np.linalg.LinAlgError:
        raise Abort("no model fits the release: the rows' Hessian is singular") from None
    if task.shards > 1:
        await me.send("publisher-shard", "weights", np.zeros(0))
    coefficients = search.weights
    coefficients[0] -= coefficients @ task.origin
    return coefficients


def _units(task: Task) -> Floats:
    """What 1 is in each column. Clipping may give the constant feature a level of its own."""
    constant = task.summands(np.full((1, task.features), task.max_level))[0, 0]
    return np.array([constant, *[task.unit] * (task.features - 1)], float)
