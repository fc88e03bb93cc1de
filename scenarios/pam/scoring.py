"""How well a model predicts held-out conversions, beside one that saw the labels."""

from typing import Any

import numpy as np

from engine import Script
from parties.arrays import Floats
from parties.pam.baseline import fit_nonprivate, fit_randomized, log_loss
from parties.pam.task import Task
from scenarios.common.audit_scores import auc
from scenarios.common.holdout import hold_out
from scenarios.pam.data import Dataset
from scenarios.pam.pictures import add_roc


def score(script: Script, task: Task, coefficients: Floats, dataset: Dataset) -> dict[str, Any]:
    """A score is None where the held-out rows cannot give it."""
    keys = ("auc", "auc_nonprivate", "auc_randomized_response", "log_loss")
    scores: dict[str, Any] = dict.fromkeys(keys)
    max_level, train, test = task.max_level, dataset.due, dataset.test
    if len(test.y):
        scores["log_loss"] = log_loss(coefficients, test.x, test.y, max_level)
    if len(np.unique(test.y)) == 1:
        script.warn("The held-out labels are all alike, so there is no AUC.")
    elif len(test.y):
        is_validation = hold_out(train.device_count, 0.2, script.rng, "device")[train.devices]
        nonprivate = fit_nonprivate(train.x, train.y, is_validation, max_level)
        # ε is for all of a device's labels together.
        epsilon = task.epsilon / task.max_impressions
        share = len(train.y) / dataset.due_count
        randomized = fit_randomized(train.x, train.y, epsilon, max_level, script.rng, share)
        guesses = {
            "private": test.x @ coefficients,
            "not private": test.x @ nonprivate,
            "randomized response": test.x @ randomized,
        }
        scores["auc"] = auc(test.y, guesses["private"])
        scores["auc_nonprivate"] = auc(test.y, guesses["not private"])
        scores["auc_randomized_response"] = auc(test.y, guesses["randomized response"])
        add_roc(script, test.y, guesses)
        if share < 1 or len(test.y) < dataset.test_count:
            scores["sampled"] = {"baseline_rows": len(train.y), "scored_rows": len(test.y)}
    return scores
