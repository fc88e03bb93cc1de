"""Checks a release against the truth, which only the scenario knows.

No check takes an adversary's word in silence. It turns to an honest party who knows the same, or
else warns of what it could not check.

If the collector is an adversary, the release is taken from the helpers. The check of the sum can
still fail if it changed what devices were told. If a helper is one, an honest helper says which
reports were accepted, and the sum is checked with the noise that the adversary's `honest()` drew.
That cannot be done if it never finished, or if the collector is an adversary too. An outside
helper tells nobody its noise, so the release need only be as near the truth as that noise allows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from engine import Abort, Script
from parties.aggregation.adversaries import (
    adversaries_among,
    claims_of_devices,
    outside_helpers,
    outside_programs,
    own_programs,
)
from parties.aggregation.batch import BatchLog
from parties.aggregation.casting import merged_log
from parties.aggregation.device import Sent, report_bytes
from parties.aggregation.ids import ABSENT, IdTable
from parties.aggregation.recurrence import check_one_batch_each
from parties.aggregation.task import Task
from parties.crypto.field import Integers

_TRUE_SUM = "less the noise, the release is the true sum"


def check_release(
    script: Script,
    outcome: Mapping[str, Any],
    task: Task,
    sent: Sequence[Sent],
    released: tuple[int, Sequence[int]],
    sum_over: Callable[[Integers], Iterable[int]],
    batch: int = 0,
    *,
    unit: str = "device",
    checks_sum: bool = True,
) -> dict[str, Any]:
    """Records the checks of one batch, and returns what a result says about its reports.

    `sent` is what `submit` returned to each cohort, and `released` what `collect` returned.
    `sum_over(devices)` is what those devices' measurements add up to. If a device reports on
    several things, let `Sent.devices` number those, and name them in `unit`. What an adversary
    put into `sent` or `released` is ignored. Unless the task `recurs`, it also checks that no
    device is in two of its batches. Turn `checks_sum` off where nothing is promised of the sum.
    """
    check_one_batch_each(script, outcome, task)
    log = merged_log(outcome, task, batch)
    if adversaries_among(outcome, task.collector):
        accepted, released_sum = log.accepted, task.add_shares(log.shares)
    else:
        accepted, released_sum = released[0], list(released[1])
    sent = _honest_reports(outcome, sent)
    devices, has_forged = _counted(log, sent)
    unaccounted = log.accepted - len(devices)
    if len(devices):
        true_sum = [int(total) for total in sum_over(devices)]
    else:
        true_sum = task.field.decode_vec(task.vdaf.agg_init())  # All zeros.

    if unaccounted:
        _report_unaccounted(script, outcome, task, batch, unaccounted, log)
    elif checks_sum and _only_outside_noise_is_unknown(outcome, task):
        _check_within_noise(script, task, released_sum, true_sum, batch)
    elif checks_sum and _can_check_sum(script, outcome, task, log):
        noisy_sum = [total + noise for total, noise in zip(true_sum, log.noise, strict=True)]
        script.check(_TRUE_SUM, released_sum == noisy_sum)
    if _are_all_outside(outcome, "helper") and len(outside_helpers(outcome, task)) < task.helpers:
        # The other helper's own verdict keeps such a report out, and so would hide the flaw.
        script.check("no outside helper calls a bad proof valid", not log.bad_proofs_passed)
    if len(devices):
        ascending = np.sort(devices)
        distinct = 1 + int(np.count_nonzero(ascending[1:] != ascending[:-1])) + unaccounted
        script.check(f"no {unit} is counted twice", distinct == accepted)
        script.check("no forged report is counted", not has_forged)
    return {
        "accepted": accepted,
        **({"unaccounted": unaccounted} if unaccounted else {}),
        "rejected": dict(log.rejected),
        "report_bytes": report_bytes(task, sent),
        "released_sum": released_sum,
        "true_sum": true_sum,
    }


def collector_result(
    script: Script, outcome: Mapping[str, Any], task: Task, sent: Sequence[Sent]
) -> Any:
    """What the collector's own program returned. `sent` is honest, and covers all batches."""
    name, results = task.collector, own_programs(outcome)
    if not adversaries_among(outcome, name):
        return results[name]
    if name not in results and not adversaries_among(outcome, "device"):
        _abort_if_invented(outcome, task, sent)
    result = results[name]  # This aborts if its own program did not finish.
    script.warn(
        f"The {name}, or a shard of it, is an adversary. The model, its scores and the {name}'s "
        "counts of reports are its own account. The checks use what the helpers released."
    )
    return result


def _honest_reports(outcome: Mapping[str, Any], sent: Sequence[Sent]) -> Sequence[Sent]:
    """A scenario may pass on all that the devices returned, even an adversary's junk."""
    if adversaries_among(outcome, "device"):
        claims = claims_of_devices(outcome)
        sent = [each for each in sent if isinstance(each, Sent)]
        sent = [each for each in sent if not any(each is claim for claim in claims)]
    return sent


def _counted(log: BatchLog, sent: Sequence[Sent]) -> tuple[Integers, bool]:
    """The device behind each accepted report that one sent, and whether any of those is forged."""
    accepted = IdTable(log.accepted_ids)
    devices, is_sent = np.zeros(log.accepted, int), np.zeros(log.accepted, bool)
    has_forged = False
    for each in sent:
        rows = accepted.rows_of(each.ids)
        counts = rows != ABSENT
        devices[rows[counts]] = np.asarray(each.devices)[counts]
        is_sent[rows[counts]] = True
        has_forged |= bool(np.any(counts & each.is_forged))
    # An ID that the helpers accepted twice must show as its device twice.
    first_rows = accepted.rows_of(log.ids)
    return devices[first_rows[is_sent[first_rows]]], has_forged


def _abort_if_invented(outcome: Mapping[str, Any], task: Task, sent: Sequence[Sent]) -> None:
    """The run must end anyway, and this is the more telling reason."""
    logs = [merged_log(outcome, task, batch) for batch in range(task.batches)]
    accepted = sum(log.accepted for log in logs)
    invented = accepted - sum(len(_counted(log, sent)[0]) for log in logs)
    if invented:
        raise Abort(
            f"the {task.collector} did not finish its part, and no device sent {invented:,} of the "
            f"{accepted:,} accepted reports"
        )


def _report_unaccounted(
    script: Script, outcome: Mapping[str, Any], task: Task, batch: int, count: int, log: BatchLog
) -> None:
    """Such reports may be an adversary device's own. If there is none, they were invented."""
    where = f" in batch {batch}" if task.batches > 1 else ""
    some = f"{count:,} of the {log.accepted:,} accepted reports{where}"
    if not adversaries_among(outcome, "device"):
        script.check("every accepted report is a device's", False)
    script.warn(
        f"No honest device sent {some}. What those hold is unknown, so true_sum and the checks "
        f'leave them out, and "{_TRUE_SUM}" is not checked.',
        public=f'No honest device sent some accepted reports, so "{_TRUE_SUM}" is not checked.',
    )


def _are_all_outside(outcome: Mapping[str, Any], *parties: str) -> bool:
    """Whether there are adversaries among these, and each is an outside program."""
    names = {name for party in parties for name in adversaries_among(outcome, party)}
    return bool(names) and names <= outside_programs(outcome)


def _only_outside_noise_is_unknown(outcome: Mapping[str, Any], task: Task) -> bool:
    if adversaries_among(outcome, task.collector):
        return False
    return bool(outside_helpers(outcome, task)) and _are_all_outside(outcome, "helper")


def _check_within_noise(
    script: Script, task: Task, released_sum: Sequence[int], true_sum: Sequence[int], batch: int
) -> None:
    bound = task.helpers * task.helper_noise.bound
    errors = [released - true for released, true in zip(released_sum, true_sum, strict=True)]
    worst = max(errors, key=abs)
    script.check("the release is the true sum, to within any noise", abs(worst) <= bound)
    if abs(worst) > bound:
        script.warn(f"Sum {errors.index(worst)} of batch {batch} is off by {worst:,}.")
    elif bound:
        script.warn(
            "An outside helper's noise is unknown. Nothing checks that it adds enough, and an "
            f"error in a sum shows only above {bound:,}. Try the greatest ε too, which is inf "
            "where the scenario allows that: the check is then exact.",
            public=True,
        )


def _can_check_sum(script: Script, outcome: Mapping[str, Any], task: Task, log: BatchLog) -> bool:
    """The check needs every helper's noise, and a release that an honest party saw."""
    adversaries = ", ".join(adversaries_among(outcome, "helper"))
    if not adversaries:
        return True
    if not log.noise or adversaries_among(outcome, task.collector):
        script.warn(f'"{_TRUE_SUM}" is not checked: what {adversaries} added to it is unknown.')
        return False
    script.warn(f'"{_TRUE_SUM}" rests on an adversary\'s own account of its part: {adversaries}.')
    return True
