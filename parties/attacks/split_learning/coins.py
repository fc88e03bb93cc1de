"""A test of label privacy that no feature can pass for the attacker.

ε does not bound how well true labels can be guessed, since the features may predict them. It does
bound that for labels that are coin flips. So the scientist's own program plays its first epoch
again, on the activations that it got, with coins for labels, and the attacker reads what it sends.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from engine import Party, View
from parties.attacks.split_learning.clustering import unit
from parties.attacks.split_learning.features import invert_linearly
from parties.vertical.labels import Labels
from parties.vertical.network import Matrix
from parties.vertical.plan import Rows
from parties.vertical.scientist import training_scientist

FIRST_EPOCH = r"psi .*|width|activations 0\.\d+|held out 0 from \d+"
"""The topics that the scientist's view must have."""


async def gradients_under(
    me: Party, views: Mapping[str, View], labels: Labels, owners: Sequence[str], rows: Rows
) -> Matrix:
    """What those owners would get for these shared rows, side by side, under other labels."""
    (view,) = views.values()
    sent: dict[tuple[str, str], Any] = {}

    async def overheard(scientist: Party) -> Any:
        own: Any = view.inputs["labels"]  # It must link its rows as it did.
        inputs: dict[str, Any] = view.inputs | {"labels": replace(labels, ids=own.ids), "epochs": 1}
        return await training_scientist(cast(Party, _Tapped(scientist, me, sent)), **inputs)

    plan = view.replay(overheard).plan
    steps = list(plan.steps(0))
    order = np.argsort(np.hstack([step.rows for step in steps]))
    chosen = order[np.searchsorted(plan.training, rows)]
    return np.hstack(
        [np.vstack([sent[to, f"gradient {step.name}"] for step in steps])[chosen] for to in owners]
    )


def guess_coins(gradients: Matrix, known_rows: Rows, known_coins: Rows) -> Rows:
    """A gradient points one way for heads and the other for tails. The known rows show which."""
    sides = (2 * known_coins[:, np.newaxis] - 1).astype(np.float32)
    return (invert_linearly(unit(gradients), known_rows, sides)[:, 0] > 0).astype(np.intp)


class _Tapped:
    """A party whose messages are kept. Its noise is new, as the old has shaped the activations."""

    def __init__(self, party: Party, auditor: Party, sent: dict[tuple[str, str], Any]) -> None:
        self._party, self._sent = party, sent
        self.noise_bytes = auditor.noise_bytes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._party, name)

    async def send(self, to: str, topic: str, payload: object) -> None:
        if topic.startswith("gradient"):
            self._sent[to, topic] = payload
        await self._party.send(to, topic, payload)
