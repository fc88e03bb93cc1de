"""Can a helper read a report, or a site single a browser's week out of its histogram?"""

import math
from collections.abc import Sequence

import numpy as np

from engine import Finding, Script
from parties.aggregation.adversaries import Outcome
from parties.attacks.report_shares import Lots
from parties.attacks.singling_out import Laplace
from parties.attribution.device import Reported
from parties.attribution.task import Setup
from parties.crypto.field import Integers
from scenarios.attribution.accounts import Accounts
from scenarios.common.release_scores import Release
from scenarios.common.sum_audit import Truth, audit_sum, counted


def audit_reports(
    script: Script,
    outcome: Outcome,
    watched: Sequence[Lots],
    setup: Setup,
    cohorts: Sequence[Reported],
    accounts: Accounts,
    is_confidential: bool,
) -> list[Finding]:
    """Here a "device" of `Sent` is a report's place among those of all cohorts."""
    empty = np.zeros((0, setup.tasks[0].buckets), np.uint8)
    histograms = np.vstack([empty, *(each.histograms for each in cohorts)])
    payers = np.vstack([np.zeros((0, 2), int), *accounts.payers])
    starts = np.cumsum([0, *(len(each.rows) for each in cohorts)])
    # Any browser might have had one such report. So a shared page does not show whether one did.
    first, budget = setup.tasks[0], min(setup.budget, setup.global_budget, setup.quota) / 1e6
    payable = math.floor(first.max_value * min(budget / first.epsilon, 1))
    accepted, releases = [], []
    for site, task in enumerate(setup.tasks):
        sent = [
            cohort.sent[site]._replace(devices=start + cohort.sent[site].devices)
            for cohort, start in zip(cohorts, starts, strict=False)
            if site in cohort.sent
        ]
        accepted.append(counted(outcome, task, sent, site))
        if site not in accounts.withheld:
            own, (_, released) = accepted[site].devices, outcome[task.collector]
            true_sum = histograms[own].sum(axis=0, dtype=np.int64).tolist()
            gap = max(_most_credit(histograms[own], payers[own]), payable)
            if is_confidential and gap > payable:
                gap = _rounded_up(gap, first.max_value * setup.epsilon_per_site / first.epsilon)
            releases.append(Release(site, released, true_sum, gap))
    truth = Truth(accepted, histograms.__getitem__, releases)
    scale, epsilon = float(first.noise_scale), setup.epsilon_per_site
    return audit_sum(script, outcome, watched, truth, Laplace(), scale, epsilon, "site")


def _rounded_up(gap: float, most: float) -> float:
    """To `most`, its half, its quarter and so on, lest the attack's score tell a buyer's value."""
    return max(gap, most / 2.0 ** max(math.floor(math.log2(most / gap)), 0))


def _most_credit(histograms: Integers, payers: Integers) -> float:
    """The most that one browser's epoch put into one bucket. Without it, there would be none."""
    reports, buckets = np.nonzero(histograms)
    _, groups = np.unique(np.column_stack([payers[reports], buckets]), axis=0, return_inverse=True)
    return float(np.bincount(groups, histograms[reports, buckets]).max(initial=0))
