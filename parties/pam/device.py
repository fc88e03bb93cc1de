"""A cohort of devices. Only they know who converted."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from engine import Cohort, wire_size
from parties.aggregation import Sent, seal_reports, send_reports
from parties.crypto.field import Integers
from parties.pam import levels
from parties.pam.attribution import Seen, watch_campaign
from parties.pam.population import Conversions, Subtotal
from parties.pam.task import REPORT_DELAY_S, Task

DEVICE_CHEATS = ("out-of-range", "bad-proof", "replay")


@dataclass(frozen=True, eq=False)
class Reported:
    """What a cohort reported, for the scenario to check against."""

    sent: Sent
    slots: Integers
    """Of each report's impression."""
    download_bytes: int
    subtotal: Subtotal | None
    """As it came with generated conversions."""


async def devices(
    me: Cohort, task: Task, converts_after: Sequence[Container[int]]
) -> Reported | None:
    """Report y·X for each impression, converted or not, so that no one else learns y."""
    seen = await watch_campaign(me, task, converts_after)
    if not len(reporters := seen.devices):
        return None
    with me.phase("report"):
        # X is clamped before y is looked at. Otherwise a bad X would spoil the proof only if y = 1.
        x = levels.clamp(seen.features, task.features, task.bits)
        y = seen.labels[:, np.newaxis]

        encoded = task.vdaf.encode(task.measurements(x, y))
        inflates = me.cheats("out-of-range")[reporters]
        encoded[inflates, 0] = 1000 * task.max_level
        ids, reports = seal_reports(me, task, encoded, reporters)
    await me.sleep(REPORT_DELAY_S)
    await send_reports(me, task, reports, reporters)

    is_forged = inflates | me.cheats("bad-proof")[reporters]
    sent = Sent(ids, me.index + reporters, is_forged, wire_size(reports[0]))
    return reported(seen, sent, converts_after)


def reported(seen: Seen, sent: Sent, converts_after: Sequence[Container[int]]) -> Reported:
    subtotal = converts_after.subtotal if isinstance(converts_after, Conversions) else None
    return Reported(sent, seen.slots, wire_size([int(seen.slots[0]), seen.features[0]]), subtotal)
