"""The impressions that the publisher shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import Party
from parties.crypto.field import Integers
from parties.pam import levels
from parties.pam.learning import in_blocks
from parties.pam.task import IMPRESSION_GAP_S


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


async def show(me: Party, campaign: Campaign, bits: int | None) -> None:
    """Send each impression to its device at its time, with its X in so many bits, if any."""
    in_order = np.argsort(campaign.slots, kind="stable")
    slots, starts = np.unique(campaign.slots[in_order], return_index=True)
    for slot, rows in zip(slots.tolist(), np.split(in_order, starts)[1:], strict=True):
        await me.sleep(max(slot * IMPRESSION_GAP_S - me.now_s, 0))
        with me.phase("show impressions"):
            for block in in_blocks(rows):
                features = levels.as_bytes(campaign.x[block], bits) if bits else [b""] * len(block)
                impressions = [[slot, each] for each in features]
                await me.scatter("device", "impression", impressions, campaign.devices[block])
