"""Checks that no device is in two batches, unless the task's noise is made for that.

Helpers cannot tell who sent a report, so only the scenario can see it. It may check just one of its
batches, or number devices anew in each. So this looks at all batches, and at what the devices
themselves returned. A report that never reached the helpers counts too, since a collector who
cheats would have passed it on.
"""

import math
from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

import numpy as np

from engine import Script
from parties.aggregation.adversaries import Outcome, adversaries_among, honest_cohorts
from parties.aggregation.casting import merged_log, reporter_counts
from parties.aggregation.device import Sent, join_sent
from parties.aggregation.ids import ABSENT, IdTable
from parties.aggregation.task import Task
from parties.crypto.field import Integers
from parties.crypto.noise import zcdp_epsilon

_ONE_BATCH_EACH = (
    "no device is in two batches (if one is, set `recurs = True` in the task's class, "
    "so that ε covers all batches)"
)
_UNKNOWN = -1
_checked: WeakKeyDictionary[Script, set[bytes]] = WeakKeyDictionary()
"""The IDs of each script's tasks that are done. Once is enough, however many batches there are."""


def check_one_batch_each(script: Script, outcome: Outcome, task: Task) -> None:
    checked = _checked.setdefault(script, set())
    if task.recurs or task.batches == 1 or task.epsilon == math.inf or task.id in checked:
        return
    checked.add(task.id)

    sent = list(_each_sent(honest_cohorts(outcome) if "device" in outcome else [], set()))
    ids = IdTable(bytearray(join_sent(task, sent).ids.tobytes()))
    senders, batches = _senders_and_batches(ids, sent)
    accepted = unknown = 0
    for batch in range(task.batches):
        rows = ids.rows_of(merged_log(outcome, task, batch).ids)
        accepted += len(rows)
        unknown += int(np.sum(rows == ABSENT))
        batches[rows[rows != ABSENT]] = batch
    most = _most_batches(senders[batches != _UNKNOWN], batches[batches != _UNKNOWN])

    # An adversary's reports are nobody's. Otherwise a device's program threw away a `Sent`.
    if unknown and not any(adversaries_among(outcome, who) for who in ("device", task.collector)):
        most = max(most, math.ceil(accepted / reporter_counts.get(script, accepted)))
        if most == 1:
            script.warn(
                "Whether a device is in two batches is not known, and if one is, ε does not hold. "
                "Have the devices' program return the `Sent` of every batch.",
                public=True,
            )
            return
    script.check(_ONE_BATCH_EACH, most == 1)
    if most > 1:
        spent = zcdp_epsilon(most * (task.sensitivity / task.sigma) ** 2 / 2, task.delta)
        advice = "Set `recurs = True` in the task's class, or have each device report in one batch."
        script.warn(
            f"A device is in {most} batches, and each has the noise for one. That costs it "
            f"ε = {spent:.1f}, not {task.epsilon:g}, and more if the {task.collector} cheats. "
            f"{advice}",
            public=f"A device is in several batches, so ε does not hold. {advice}",
        )


def _senders_and_batches(ids: IdTable, sent: list[Sent]) -> tuple[Integers, Integers]:
    """By the row of its ID, the device that sent each report, and to which batch, if known."""
    senders, batches = np.full((2, len(ids)), _UNKNOWN)
    for each in sent:
        rows = ids.rows_of(each.ids)
        senders[rows] = each.devices if each.senders is None else each.senders
        if each.batch is not None:
            batches[rows] = each.batch
    return senders, batches


def _most_batches(senders: Integers, batches: Integers) -> int:
    """The most different batches that one sender has, and at least 1."""
    span = batches.max(initial=0) + 1
    in_a_batch = np.unique(senders * span + batches) // span
    return int(np.unique(in_a_batch, return_counts=True)[1].max(initial=1))


def _each_sent(value: object, seen: set[int]) -> Iterator[Sent]:
    """Every `Sent` in what a program returned, in whatever it was put."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Sent):
        yield value
        return
    if isinstance(value, Mapping):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        parts = [getattr(value, name, None) for name in names]
    for part in parts:
        yield from _each_sent(part, seen)
