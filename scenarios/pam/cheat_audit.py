"""Scores what a helper who played `read-labels` got out of the release, with the publisher."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from parties.aggregation.adversaries import own_programs
from parties.attacks.bent_release import Reading, read_bent_release
from parties.attacks.panel import Attack
from parties.pam.nonce.task import Task as NonceTask
from parties.pam.task import Task
from scenarios.common.audit_scores import Score, auc, auc_estimate, exact_estimate
from scenarios.pam.targets import Scored, Targets

_LABELS = "read labels from offsets in the release"
_SUM = "read the noiseless sum from offsets in the release"
_LABELS_FROM_SUM = "read labels from that sum, knowing the others"


def find_cheat(outcome: Mapping[str, Any], task: Task) -> str | None:
    """The first helper, or shard of one, that put offsets into the release."""
    logs, workers = own_programs(outcome), (task.worker(name, 0) for name in task.helper_names)
    return next((name for name in workers if any(log.kept for log in logs.get(name, ()))), None)


def attacks(task: Task, cheat: str) -> dict[str, Attack]:
    assert isinstance(task, NonceTask)
    return {_LABELS: Attack(partial(read_bent_release, task=task), ["publisher", cheat])}


def score(found: Mapping[str, Any], task: Task, cheat: str, targets: Targets) -> Scored:
    reading: Reading = found[_LABELS]
    row_of = {report_id: row for row, report_id in enumerate(targets.ids)}
    worked_on = targets.select(np.array([row_of[each] for each in reading.ids], int))
    party, y = f"publisher + {cheat}", worked_on.y
    if reading.labels is not None:
        # Only on the reports that the release had room for, however many others there are.
        y = y[: len(reading.labels)]
        read = Score(_LABELS, party, "AUC", auc_estimate(y, reading.labels), 0.5)
        return Scored([read], exposed_count=int(np.sum(y == reading.labels)))

    summands = task.summands(worked_on.x).astype(np.int64)
    noiseless, hidden = np.array(reading.noiseless_sum, object), worked_on.hidden
    guesses = np.array([*product((0, 1), repeat=len(hidden))])
    sums = y @ summands + (guesses - y[hidden]) @ summands[hidden]
    fitting = guesses[np.all(sums == noiseless, axis=1)]
    scores = fitting.mean(axis=0) if len(fitting) else np.full(len(hidden), 0.5)
    exact = float(np.mean(noiseless == y @ summands))
    return Scored(
        [
            Score(_SUM, party, "accuracy", exact_estimate(exact), 0.0),
            Score(_LABELS_FROM_SUM, party, "AUC", exact_estimate(auc(y[hidden], scores)), 0.5),
        ]
    )
