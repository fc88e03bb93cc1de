"""A cohort of devices that never see X, and send the same few bytes at any k."""

from collections.abc import Container, Sequence

import numpy as np

from engine import Cohort, wire_size
from parties.aggregation.device import Sent, send_reports, upload
from parties.aggregation.envelope import ID_SIZE
from parties.crypto.replicated import split_bits
from parties.pam.attribution import watch_campaign
from parties.pam.device import Reported, reported
from parties.pam.nonce.registration import answer
from parties.pam.nonce.task import Task
from parties.pam.task import REPORT_DELAY_S

DEVICE_CHEATS = ("out-of-range", "replay")


async def devices(
    me: Cohort, task: Task, converts_after: Sequence[Container[int]]
) -> Reported | None:
    """Answer each impression with a random nonce, and later report its label under that nonce."""
    seen = await watch_campaign(me, task, converts_after)
    if not len(reporters := seen.devices):
        return None
    slots = seen.slots.tolist()
    with me.phase("register nonce"):
        nonces = me.random_bytes(ID_SIZE, reporters)
        answers = [answer(slot, nonce.tobytes()) for slot, nonce in zip(slots, nonces, strict=True)]
        await upload(me, task, "nonce", answers, reporters)

    with me.phase("report"):
        y = np.array(seen.labels, np.uint8)[:, np.newaxis]
        y[me.cheats("out-of-range")[reporters]] += 200
        shares = split_bits(y, me.random_bytes(2, reporters))
        parameters = np.tile(np.frombuffer(task.privacy_parameters, np.uint8), (len(y), 1))
        ephemerals = me.random_bytes(task.envelope.rand_size, reporters)
        reports = task.envelope.seal(nonces, parameters, shares, ephemerals)
    await me.sleep(REPORT_DELAY_S)
    await send_reports(me, task, reports, reporters)

    size = wire_size(answers[0]) + wire_size(reports[0])
    sent = Sent(nonces, me.index + reporters, np.zeros(len(y), bool), size)
    return reported(seen, sent, converts_after)
