"""On the device: which impressions it reports, and which of them get a conversion."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from engine import Cohort
from parties.arrays import Floats
from parties.crypto.field import Integers, Mask
from parties.pam.task import IMPRESSION_LIFETIME_S, Task

CONVERSION_LAG_S = 600
"""How long after an ad a simulated person converts, if they do."""


class Seen(NamedTuple):
    """A row for each impression that a cohort will report, by device and then in order of time."""

    devices: Integers
    """Places in the cohort."""
    slots: Integers
    """The publisher's numbers for them, among each device's impressions."""
    features: list[bytes]
    labels: Mask


def attribute(devices: Integers, seen_s: Floats, buyers: Integers, bought_s: Floats) -> Mask:
    """A conversion goes to its device's last impression before it, if that is still alive.

    The impressions are by device, and then in order of time.
    """
    # numpy orders complex numbers by their real part, and then by the imaginary one.
    last = np.searchsorted(devices + 1j * seen_s, buyers + 1j * bought_s, side="right") - 1
    last, buyers, bought_s = (each[last >= 0] for each in (last, buyers, bought_s))
    is_alive = (devices[last] == buyers) & (bought_s - seen_s[last] < IMPRESSION_LIFETIME_S)
    labels = np.zeros(len(devices), bool)
    labels[last[is_alive]] = True
    return labels


async def watch_campaign(me: Cohort, task: Task, converts_after: Sequence[Container[int]]) -> Seen:
    """Wait out the campaign, and return each device's first impressions with their labels.

    `converts_after` simulates each device's user: the slots after which that person converts.
    """
    await me.sleep(task.campaign_s)
    with me.phase("attribute"):
        devices, seen_s, payloads = await _impressions(me, task)
        order = np.lexsort((seen_s, devices))
        devices, seen_s = devices[order], seen_s[order]
        shown = [_read(payloads[row]) for row in order.tolist()]
        slots, users = [slot for slot, _ in shown], list(converts_after)
        pairs = zip(devices.tolist(), slots, strict=True)
        converts = np.array([slot in users[device] for device, slot in pairs], bool)
        labels = attribute(devices, seen_s, devices[converts], seen_s[converts] + CONVERSION_LAG_S)
        ranks = np.arange(len(devices)) - np.searchsorted(devices, devices)
        due = np.flatnonzero(ranks < task.max_impressions)
        features = [shown[row][1] for row in due.tolist()]
        return Seen(devices[due], np.array(slots, np.int32)[due], features, labels[due])


async def _impressions(me: Cohort, task: Task) -> tuple[Integers, Floats, list[object]]:
    """Each device listens only to its own shard of the publisher."""
    shards = task.collector_shards(me.index + np.arange(me.size))
    mail = [
        await me.inbox_rows(
            task.worker("publisher", shard), "impression", np.flatnonzero(shards == shard)
        )
        for shard in np.unique(shards).tolist()
    ]
    return (
        np.hstack([rows.members for rows in mail]),
        np.hstack([rows.arrived_s for rows in mail]),
        [payload for rows in mail for payload in rows.payloads],
    )


def _read(payload: object) -> tuple[int, bytes]:
    match payload:
        case [int(slot), bytes(features)] if 0 <= slot < 2**31:
            return slot, features
    return -1, b""
