"""The reports whose labels the audit's attacks guess, and what came of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parties.aggregation import Sent
from parties.aggregation.envelope import ID_SIZE
from parties.arrays import Floats
from parties.crypto.field import Integers, Mask
from parties.pam.publisher import Trained
from parties.pam.task import Task
from scenarios.common.audit_scores import Score
from scenarios.common.sum_audit import counted
from scenarios.pam.traffic import Traffic

_HIDDEN_OF_EACH_LABEL = 4


@dataclass(frozen=True, eq=False)
class Targets:
    """A row for each accepted report whose label the scenario knows."""

    ids: list[bytes]
    x: Integers
    y: Mask
    devices: Integers
    prior: Floats
    """The log-odds that the publisher's model gives."""

    @property
    def hidden(self) -> Integers:
        """The rows whose labels an attacker is not told, who knows all the others."""
        firsts = [np.flatnonzero(self.y == label)[:_HIDDEN_OF_EACH_LABEL] for label in (0, 1)]
        return np.sort(np.hstack(firsts))

    def select(self, rows: Integers) -> "Targets":
        ids = [self.ids[row] for row in rows]
        return Targets(ids, self.x[rows], self.y[rows], self.devices[rows], self.prior[rows])


class Scored(NamedTuple):
    scores: list[Score]
    exposed_count: int = 0
    """How many labels the attacks learned for certain."""


def find_targets(
    outcome: Mapping[str, Any], task: Task, traffic: Traffic, trained: Trained, sent: Sequence[Sent]
) -> Targets:
    reports = counted(outcome, task, sent)
    is_known = reports.devices >= 0
    ids = reports.ids[is_known].view(f"V{ID_SIZE}").ravel().tolist()
    rows = traffic.take(reports.devices[is_known])
    prior = rows.x @ trained.coefficients / task.max_level
    return Targets(ids, rows.x, rows.y, rows.devices, prior)
