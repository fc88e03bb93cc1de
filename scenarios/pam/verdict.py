"""Says how useful a PAM run's model is, and what its ε does not cover."""

import math
from collections.abc import Mapping
from typing import Any

from engine import Script
from parties.pam.task import Task
from scenarios.common.audit_scores import auc_error
from scenarios.common.private_sums import STANDARD_ERRORS, conclude_private_sum
from scenarios.pam.data import Dataset

_NOT_COVERED = (
    "ε covers only who converted: not the features, which the publisher knows, who reported, what "
    "the model predicts about anyone, the scores, which use true labels, or helpers who all "
    "collude."
)
_ADVICE = "Noise weighs less with more devices, fewer features and a larger --epsilon."


def conclude(
    script: Script, task: Task, is_centred: bool, dataset: Dataset, result: Mapping[str, Any]
) -> None:
    auc, test, useful, advice = result["auc"], dataset.test, None, None
    if auc is not None:
        useful = (
            f"The model has an AUC of {auc:.2f} on held-out rows, where guessing has 0.50 and a "
            f"model that saw the labels has {result['auc_nonprivate']:.2f}."
        )
        if task.epsilon < math.inf:
            useful += (
                " Randomized response, which needs no helpers, has "
                f"{result['auc_randomized_response']:.2f} at the same ε."
            )
        if sampled := result.get("sampled"):
            useful += (
                f" The comparison is fitted to {sampled['baseline_rows']:,} of "
                f"{dataset.due_count:,} rows, and scored on {sampled['scored_rows']:,} of "
                f"{dataset.test_count:,}."
            )
        if auc <= 0.5 + STANDARD_ERRORS * auc_error(int(test.y.sum()), int((~test.y).sum())):
            advice = _ADVICE if is_centred else f"{_ADVICE} Leave out --no-centre."
    conclude_private_sum(script, task.epsilon, useful, _NOT_COVERED, advice)
