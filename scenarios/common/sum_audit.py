"""The audit of a private sum: what one helper can read of a report, and what the release tells.

A scenario calls `watch` before the play. Afterwards, if it `can_audit`, it gives `audit_sum` the
truth to score the attacks by.

The helpers' views keep the first lots of one batch, while the release is always attacked whole.
The reader of reports is tried on up to 512 values and their total, and is scored on whether the one
that it chose is above its mean. If no column does better than luck would, it scores 0.5.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine import Finding, Script
from parties.aggregation import Sent, Task
from parties.aggregation.adversaries import Outcome
from parties.aggregation.casting import accepted_places, merged_log
from parties.aggregation.device import join_sent
from parties.aggregation.task import lot_size
from parties.arrays import Floats
from parties.attacks.report_shares import ALL_HELPERS, Guess, Lots, Reading, read_reports
from parties.attacks.singling_out import Noise
from parties.crypto.field import Bytes, Integers
from scenarios.common.audit_scores import Estimate, Score, auc_estimate, jointly
from scenarios.common.auditing import check_claim, leaks_among, will_audit
from scenarios.common.release_scores import Release, ReleaseAudit

READ = "guess a device's value from its report"
_LEAST_REPORTS, _MOST_REPORTS, _MOST_VIEW_BYTES = 100, 2000, 2**25
_MOST_VALUES = 512


class Counted(NamedTuple):
    """The reports that the helpers accepted in one batch, in their order."""

    ids: Bytes
    devices: Integers


class Truth(NamedTuple):
    """What only the scenario knows. `counted` is by batch."""

    counted: Sequence[Counted]
    values_of: Callable[[Integers], Floats | Integers]
    """A row of secrets for each of those `devices`, as they are in the watched batches."""
    releases: Sequence[Release]


def watch(
    script: Script, audit: bool | None, batches: Sequence[tuple[Task, int, int]]
) -> list[Lots]:
    """Record the helpers' first lots of the fullest (task, batch, reports). Empty for no audit."""
    size = batches[0][0].envelope.size
    affordable = min(_MOST_VIEW_BYTES // size, _MOST_REPORTS)
    if not will_audit(script, audit, affordable >= _LEAST_REPORTS):
        return []
    watched, wanted = [], max(affordable, _LEAST_REPORTS)
    for task, batch, reports in sorted(batches, key=lambda each: -each[2]):
        if wanted > 0:
            watched.append(Lots(task, batch, math.ceil(min(wanted, reports) / lot_size(size))))
            wanted -= reports
    topics = (topic for lots in watched for pair in lots.topics() for topic in pair)
    script.watch("helper", topics="|".join(topics))
    return watched


def can_audit(script: Script, outcome: Outcome, watched: Sequence[Lots]) -> bool:
    """What an adversary put into a sum would pass for noise, and so for privacy."""
    if watched and getattr(outcome, "adversaries", ()):
        unknown = "what an adversary or an outside program put in"
        script.conclude(leaked=f"There is no audit: it cannot know {unknown}.")
        return False
    return bool(watched)


def counted(outcome: Outcome, task: Task, sent: Sequence[Sent], batch: int = 0) -> Counted:
    reports = join_sent(task, sent)
    places = accepted_places(merged_log(outcome, task, batch), reports.ids)
    return Counted(reports.ids[places], reports.devices[places])


def audit_sum(
    script: Script,
    outcome: Outcome,
    watched: Sequence[Lots],
    truth: Truth,
    noise: Noise,
    scale: float,
    epsilon: float,
    collector: str = "analyst",
) -> list[Finding]:
    """Attack, check the claims, and say what a leak means. The rest is for `ReleaseAudit`."""
    reads = _read_reports(script, watched, truth)
    release = ReleaseAudit(outcome, watched[0].task, noise, scale, epsilon, collector)
    findings = jointly([*reads, *release.scores(truth.releases)])
    of_reports, claimed = findings[: len(reads)], release.claimed(findings)

    check_claim(script, "no attack reads a report at one helper", of_reports)
    check_claim(script, "no attack on the release passes what ε allows", claimed)
    if leaks_among([*of_reports, *claimed]):
        script.conclude(leaked="The protocol does not keep its promise. Do not deploy it.")
    else:
        script.conclude(leaked=release.meaning(findings, "what one device sent"))
    return release.judged(findings)


def _read_reports(script: Script, watched: Sequence[Lots], truth: Truth) -> list[Score]:
    """The auditor is told the values of every second report, and is scored on the rest."""
    ids, devices = list[bytes](), list[int]()
    for task, batch, lot_count in watched:
        first = slice(lot_count * lot_size(task.envelope.size))
        ids += [each.tobytes() for each in truth.counted[batch].ids[first]]
        devices += truth.counted[batch].devices[first].tolist()
    if not ids:
        return [Score(READ, name, "AUC", None, 0.5) for name in task.helper_names]
    values = truth.values_of(np.array(devices))
    # In a long histogram hardly any two reports share a bucket, but their totals can be compared.
    some = values[:, :: math.ceil(values.shape[1] / _MOST_VALUES)]
    values = np.column_stack([some, values.sum(axis=1)]).astype(float)
    known = dict(zip(ids[::2], values[::2], strict=True))
    given = {"watched": watched, "known": known, "hidden": ids[1::2]}
    reading: Reading = script.audit("auditor", read_reports, ["helper"], **given)
    hidden = values[1::2][reading.is_seen]

    def scored(guess: Guess | None) -> Estimate | None:
        if guess is None:
            return None
        return auc_estimate(hidden[:, guess.column] > guess.cut, guess.scores)

    return [
        Score(READ, party, "AUC", scored(guess), 0.5, is_expected=party == ALL_HELPERS)
        for party, guess in reading.guesses.items()
    ]
