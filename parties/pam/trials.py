"""A publisher who isolates each device, by giving its report a batch of its own."""

from functools import partial

import numpy as np

from engine import Party
from parties.aggregation.collector import Lots, collect
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import PATIENCE_S
from parties.pam import levels
from parties.pam.campaign import Campaign, show
from parties.pam.nonce.publisher import with_features
from parties.pam.task import Task

_AHEAD = 100
"""Batches that are handed over before their sums are awaited, to keep the helpers busy."""


async def isolating_publisher(me: Party, task: Task) -> None:
    """Show everyone an X of all ones, which lets y move the sum as far as it can."""
    devices = np.arange(task.batches)
    x = np.full((task.batches, task.features), task.max_level)
    campaign, has_nonce = Campaign(x, devices, 0 * devices), task.variant != "no-nonce"
    await show(me, campaign, levels.pack(x, task.bits)[:, : 0 if has_nonce else None])
    await me.sleep(task.closes_s(0) - me.now_s)

    split = partial(with_features, me, task, campaign, (), []) if has_nonce else None
    for batch in range(task.batches + _AHEAD):
        if batch < task.batches:
            report = await me.recv(f"device-{batch}", "report", PATIENCE_S)
            lots = Lots(me, task, batch, split)
            await lots.add(report[:ID_SIZE], (report, batch) if has_nonce else report)
            await lots.close()
        if batch >= _AHEAD:
            await collect(me, task, batch - _AHEAD)
            me.progress(batch - _AHEAD + 1, task.batches)
