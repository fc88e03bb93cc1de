"""The data scientist. It holds the labels and the network's head, and directs the training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import Abort, Party
from parties.psi.linkage import Linkage
from parties.psi.passes import Keys, link_rows
from parties.vertical.labels import Labels
from parties.vertical.network import Head, Matrix, dense_head
from parties.vertical.noise import add_noise
from parties.vertical.objective import Objective, make_objective
from parties.vertical.plan import Plan, Rows, prediction_batches
from parties.vertical.receiving import receive_activations, receive_shared_ids, receive_widths
from parties.weights import Weights


@dataclass(frozen=True, eq=False)
class Trained:
    """What the scientist has after training. `widths` counts each owner's activations."""

    shared: list[str]
    plan: Plan
    widths: list[int]
    weights: Weights
    objective: Objective
    scores_by_epoch: list[float | None]
    held_out_labels: NDArray[Any]
    held_out_outputs: Matrix
    """The head's, after the last epoch."""


async def training_scientist(
    me: Party,
    labels: Labels,
    linkage: Linkage,
    epochs: int,
    test_fraction: float,
    noise: float = 0,
    epsilon: float | None = None,
    else_ids: Keys = (),
) -> Trained:
    """Join the owners' activations, run the head, and give each owner its part of the gradient."""
    owners = linkage.members[1:]
    linked = await link_rows(me, labels.ids, else_ids, linkage)
    shared, rows = list(linked), np.fromiter(linked.values(), np.intp)
    _require_some(shared)
    with me.phase("plan"):
        truth = labels.values[rows]
        if labels.is_test is None:
            is_held_out = me.rng.permutation(len(rows)) < round(test_fraction * len(rows))
        else:
            is_held_out = labels.is_test[rows]
        plan = Plan(is_held_out, epochs, seed=int(me.rng.integers(2**63)))
        objective = make_objective(labels, truth, plan, epsilon, me.noise_bytes)
        await me.send("owner", "plan", plan)
        widths = await receive_widths(me, owners)
        head = dense_head(sum(widths.values()), objective.output_count, me.rng)

    scores, borders = [], np.cumsum([*widths.values()][:-1], dtype=int)
    for epoch in range(epochs):
        with me.phase("train"):
            for step in plan.steps(epoch):
                topic = f"activations {step.name}"
                activations = await receive_activations(me, topic, len(step.rows), widths)
                targets = objective.targets[step.rows]
                gradient = head.learn(activations, targets, step.learning_rate, objective.loss)
                for owner, part in zip(owners, np.hsplit(gradient, borders), strict=True):
                    await me.send(owner, f"gradient {step.name}", add_noise(me, part, noise))
        me.progress(epoch + 1, epochs)
        with me.phase("evaluate"):
            outputs = await _predict(me, widths, f"held out {epoch}", head, plan.held_out)
            scores.append(objective.score(outputs, truth[plan.held_out]))
    weights, held_out = head.weights(), truth[plan.held_out]
    return Trained(shared, plan, [*widths.values()], weights, objective, scores, held_out, outputs)


async def predicting_scientist(
    me: Party, widths: Mapping[str, int], head: Head
) -> tuple[list[str], Matrix]:
    """The IDs that all owners share, and the head's outputs for each."""
    shared = await receive_shared_ids(me, list(widths))
    _require_some(shared)
    with me.phase("predict"):
        return shared, await _predict(me, widths, "new rows", head, np.arange(len(shared)))


async def _predict(
    me: Party, widths: Mapping[str, int], name: str, head: Head, rows: Rows
) -> Matrix:
    # Without any row, the result still has a column for each output.
    outputs = [head.forward(np.zeros((0, sum(widths.values())), np.float32), is_training=False)]
    for topic, batch in prediction_batches(name, rows):
        activations = await receive_activations(me, topic, len(batch), widths)
        outputs.append(head.forward(activations, is_training=False))
    return np.vstack(outputs)


def _require_some(shared: Sequence[str]) -> None:
    if not shared:
        raise Abort("the parties share no ID. Check that their files spell IDs in the same way")
