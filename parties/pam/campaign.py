"""The impressions that the publisher shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from engine import Party
from parties.crypto.field import Bytes, Integers
from parties.pam.task import IMPRESSION_GAP_S, Task


@dataclass(frozen=True, eq=False)
class Campaign:
    """A row for each impression, by device and then in order."""

    x: Integers
    devices: Integers
    slots: Integers
    """Each row's place among its device's impressions."""

    def rows_by_device(self) -> Iterator[tuple[int, range]]:
        starts = np.flatnonzero(self.slots == 0)
        stops = np.r_[starts[1:], len(self.slots)]
        for device, start, stop in zip(self.devices[starts], starts, stops, strict=False):
            yield int(device), range(start, stop)

    def rows_of_shard(self, shard: int, task: Task) -> Integers:
        return np.flatnonzero(task.collector_shards(self.devices) == shard)

    def select(self, rows: Integers) -> "Campaign":
        return Campaign(self.x[rows], self.devices[rows], self.slots[rows])


async def show(me: Party, campaign: Campaign, features: Bytes | None) -> None:
    """Send each impression to its device at its time, with its row of `features`, if any."""
    in_order = np.argsort(campaign.slots, kind="stable")
    for slot, rows in groupby(in_order, key=lambda row: int(campaign.slots[row])):
        await me.sleep(max(slot * IMPRESSION_GAP_S - me.now_s, 0))
        with me.phase("show impressions"):
            for row in rows:
                impression = [slot, b"" if features is None else features[row].tobytes()]
                await me.send(f"device-{campaign.devices[row]}", "impression", impression)
