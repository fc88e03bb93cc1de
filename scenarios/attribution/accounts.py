"""Follows each site's histogram from the log to its release, and checks every step."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from engine import FEW, Script
from parties.aggregation import check_release
from parties.aggregation.adversaries import own_programs
from parties.aggregation.casting import accepted_places, merged_log
from parties.aggregation.device import join_sent
from parties.arrays import Floats
from parties.attribution.device import Reported
from parties.attribution.events import CONVERSION, Events
from parties.attribution.task import Setup, Task
from parties.crypto.field import Integers, Mask
from scenarios.attribution import ledger

_STAGES = "unclamped", "unbudgeted", "allowed", "sent", "true", "releasable", "released"
_CAUSES = "clamping", "budgets", "rounding", "lost_reports", "too_few_reports", "noise"
"""Of the step from each stage to the next."""
_SLACK = 1e-6


@dataclass
class Accounts:
    stages: dict[str, Floats]
    """By stage, then site and bucket."""
    weights: Floats
    """By device, how much its reports count on a page that is shared."""
    weighted: dict[str, Floats]
    """The stages again, with those weights."""
    counts: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    affected: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By cause of error, devices that it has a part in: all of them, or at least `FEW`."""
    withheld: list[int] = field(default_factory=list)
    """The sites that got no release."""
    withheld_reports: int = 0
    matched_times_s: list[Floats] = field(default_factory=list)
    zeroed_times_s: list[Floats] = field(default_factory=list)
    payers: list[Integers] = field(default_factory=list)
    """By cohort and report: its device, and the last epoch that paid for it."""

    def affect(self, cause: str, devices: Integers) -> None:
        self.affected[cause].update(np.unique(devices)[:FEW].tolist())

    def add(self, stage: str, site: int, histograms: Floats | Integers, devices: Integers) -> None:
        self.stages[stage][site] += histograms.sum(axis=0, dtype=float)
        self.weighted[stage][site] += np.einsum("r,rb->b", self.weights[devices], histograms)

    def largest_error(self) -> str | None:
        errors = {cause: share for cause, share in self.errors().items() if share}
        return max(errors, key=errors.__getitem__, default=None)

    def widespread_errors(self) -> dict[str, float | None]:
        """For a page that is shared. None for a cause that rests on a few devices, or on none."""
        errors = _errors(self.weighted).items()
        return {cause: own if len(self.affected[cause]) >= FEW else None for cause, own in errors}

    def errors(self) -> dict[str, float | None]:
        return _errors(self.stages)


def _errors(stages: Mapping[str, Floats]) -> dict[str, float | None]:
    """For each cause, the sum of its absolute changes to buckets, as a share of all value."""
    if not (total := stages["unclamped"].sum()):
        return dict.fromkeys(_CAUSES)
    steps = (np.abs(stages[a] - stages[b]).sum() for a, b in pairwise(_STAGES))
    return {
        cause: round(float(step / total), 9) for cause, step in zip(_CAUSES, steps, strict=True)
    }


def _weights(events: Events) -> Floats:
    """A share of all value would give away a buyer who outspends the rest. So the few who spend
    most count only as much as the next."""
    rows = np.flatnonzero(events.rows["bucket"] == CONVERSION)
    spent = np.bincount(events.device_of(rows), events.rows["value"][rows])
    return np.asarray(np.minimum(np.sort(spent)[-FEW:][0] / spent, 1))


def settle(
    script: Script,
    outcome: Mapping[str, Any],
    setup: Setup,
    events: Events,
    cohorts: Sequence[Reported],
    is_confidential: bool,
) -> Accounts:
    shape = len(setup.tasks), setup.tasks[0].buckets
    stages, weighted = ({stage: np.zeros(shape) for stage in _STAGES} for _ in range(2))
    weights = _weights(events) if is_confidential else np.ones(len(events))
    accounts = Accounts(stages, weights, weighted)
    for cohort in cohorts:
        first = cohort.first_device
        _add_cohort(
            script, accounts, setup, events[first : first + len(cohort.epoch_starts_s)], cohort
        )
    for task in setup.tasks:
        _add_release(script, accounts, outcome, task, cohorts)
    return accounts


def _add_cohort(
    script: Script, accounts: Accounts, setup: Setup, events: Events, cohort: Reported
) -> None:
    conversions, max_value = events.rows[cohort.rows], setup.tasks[0].max_value
    values = np.rint(conversions["value"]).clip(1, max_value).astype(np.int64)
    due = ledger.work_out(setup, events, cohort, values.tolist())
    reporters = cohort.first_device + events.device_of(cohort.rows)
    accounts.payers.append(np.column_stack([reporters, due.epochs]))
    allowed = due.allowed * values[:, np.newaxis]
    leeway = np.where(due.touches.sum(axis=1, keepdims=True) > 1, due.touches, 0) + _SLACK
    script.check(
        "no device spent more than any budget", np.all(cohort.histograms <= allowed + leeway)
    )
    script.check(
        "each report has all the credit that is due", np.all(cohort.histograms >= allowed - leeway)
    )

    is_matched, is_paid = due.unbudgeted.any(axis=1), np.asarray(cohort.histograms.any(axis=1))
    # A site that asks again has made no new sale, so there is no more value to attribute.
    is_repeat = np.diff(cohort.rows, prepend=-1) == 0
    due.unbudgeted[is_repeat] = 0
    for stage, rows in (
        ("unclamped", due.unbudgeted * conversions["value"][:, np.newaxis]),
        ("unbudgeted", due.unbudgeted * values[:, np.newaxis]),
        ("allowed", allowed),
        ("sent", cohort.histograms),
    ):
        for site, sent in cohort.sent.items():
            accounts.add(stage, site, rows[sent.devices], reporters[sent.devices])
    is_sale = is_matched & ~is_repeat
    accounts.affect("clamping", reporters[is_sale & (conversions["value"] != values)])
    accounts.affect("budgets", reporters[_is_changed(due.unbudgeted, due.allowed)])
    accounts.affect("rounding", reporters[_is_changed(allowed, cohort.histograms)])
    accounts.matched_times_s.append(conversions["time_s"][is_sale])
    accounts.zeroed_times_s.append(conversions["time_s"][is_sale & ~is_paid])
    accounts.counts.update(
        reports=len(values),
        reports_unmatched=int(np.sum(~is_matched)),
        reports_zeroed_by_budget=int(np.sum(is_matched & ~is_paid)),
        values_clamped=int(np.sum((conversions["value"] > max_value) & ~is_repeat)),
        asked_again=int(is_repeat.sum()),
        answered_again=int(np.sum(is_repeat & is_paid)),
    )


def _is_changed(before: Floats, after: Floats | Integers) -> Mask:
    return np.asarray(np.abs(before - after).max(axis=1, initial=0) > _SLACK)


def _add_release(
    script: Script,
    accounts: Accounts,
    outcome: Mapping[str, Any],
    task: Task,
    cohorts: Sequence[Reported],
) -> None:
    site = task.number
    parts = [(each.sent[site], each.histograms) for each in cohorts if site in each.sent]
    empty = np.zeros((0, task.buckets), np.uint8)
    histograms = np.vstack([empty, *(rows[sent.devices] for sent, rows in parts)])
    reporters = np.hstack(
        [np.zeros(0, int)]
        + [
            payers[each.sent[site].devices, 0]
            for each, payers in zip(cohorts, accounts.payers, strict=True)
            if site in each.sent
        ]
    )
    sent = join_sent(task, [sent for sent, _ in parts])._replace(devices=np.arange(len(histograms)))

    def sum_over(reports: Integers) -> list[int]:
        return [*histograms[reports].sum(axis=0, dtype=np.int64)]

    log = merged_log(outcome, task, site)
    places, has_credit = accepted_places(log, sent.ids), np.asarray(histograms.any(axis=1))
    accounts.add("true", site, histograms[places], reporters[places])
    is_accepted = np.zeros(len(histograms), bool)
    is_accepted[places] = True
    credited = reporters[has_credit & is_accepted]
    accounts.affect("lost_reports", reporters[has_credit & ~is_accepted])
    accounts.counts.update(accepted=log.accepted)
    accounts.rejected.update(log.rejected)
    if (released := own_programs(outcome)[task.collector]) is None:
        accounts.withheld.append(site)
        accounts.withheld_reports += len(histograms)
        accounts.affect("too_few_reports", credited)
        return
    accounts.affect("noise", credited)
    found = check_release(
        script, outcome, task, [sent], released, sum_over, site, unit="conversion"
    )
    noise = np.array(found["released_sum"], float) - accounts.stages["true"][site]
    for stages in (accounts.stages, accounts.weighted):
        stages["releasable"][site] = stages["true"][site]
        stages["released"][site] = stages["true"][site] + noise
