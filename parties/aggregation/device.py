"""How a cohort of devices turns measurements into reports, and sends them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine import Cohort, wire_size
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import Task
from parties.arrays import Floats
from parties.crypto.field import Bytes, Integers, Mask

DEVICE_CHEATS = ("bad-proof", "replay")


class Reports(NamedTuple):
    """Sealed reports that are ready to send, and their IDs."""

    ids: Bytes
    sealed: list[bytes]


class Sent(NamedTuple):
    """What a cohort submitted, a row for each report, for `check_release`. It is never sent."""

    ids: Bytes
    devices: Integers
    is_forged: Mask
    report_bytes: int
    senders: Integers | None = None
    """The devices' own numbers, which stay if a scenario has `devices` number something else."""
    batch: int | None = None
    """The batch that they were sent to, whether or not they got there."""


def join_sent(task: Task, parts: Sequence[Sent]) -> Sent:
    """All their reports as one. There may be none."""
    return Sent(
        np.vstack([np.zeros((0, ID_SIZE), np.uint8), *(each.ids for each in parts)]),
        np.hstack([np.zeros(0, int), *(each.devices for each in parts)]),
        np.hstack([np.zeros(0, bool), *(each.is_forged for each in parts)]),
        report_bytes(task, parts),
    )


def report_bytes(task: Task, parts: Sequence[Sent]) -> int:
    return parts[0].report_bytes if parts else wire_size(bytes(task.envelope.size))


async def submit(
    me: Cohort,
    task: Task,
    encoded: Integers,
    is_forged: Mask | bool = False,
    devices: Integers | None = None,
    batch: int = 0,
    at_s: ArrayLike | None = None,
) -> Sent:
    """Seal and send a row of `task.vdaf.encode(…)` from each of `devices` (default: all).

    `is_forged` marks the rows that a cheat has made invalid, which must never count. With `at_s`,
    each row leaves at its own time.
    """
    devices = np.arange(me.size) if devices is None else devices
    ids, sealed = seal_reports(me, task, encoded, devices, batch)
    await send_reports(me, task, sealed, devices, batch, at_s)
    is_forged = is_forged | me.cheats("bad-proof")[devices]
    senders, size = me.index + devices, wire_size(bytes(task.envelope.size))
    return Sent(ids, senders.copy(), is_forged, size, senders, batch)


def seal_reports(
    me: Cohort, task: Task, encoded: Integers, devices: Integers, batch: int = 0
) -> Reports:
    """A report for each row of `task.vdaf.encode(…)`, made by that place in the cohort.

    A device that cheats with `bad-proof` damages its proof.
    """
    vdaf, envelope = task.vdaf, task.envelope_for(batch)
    with me.phase(task.phase_name("report", batch)):
        ids = me.random_bytes(ID_SIZE, devices)
        rands = me.random_bytes(vdaf.rand_size, devices)
        public_shares, input_shares = vdaf.shard_encoded(task.id, encoded, ids, rands)
        proof_start = vdaf.meas_len * vdaf.field.encoded_size
        input_shares[0][me.cheats("bad-proof")[devices], proof_start] ^= 1
        ephemerals = me.random_bytes(envelope.rand_size, devices)
        return Reports(ids, envelope.seal(ids, public_shares, input_shares, ephemerals))


async def send_reports(
    me: Cohort,
    task: Task,
    sealed: Sequence[bytes],
    devices: Integers,
    batch: int = 0,
    at_s: ArrayLike | None = None,
) -> None:
    """A device that cheats with `replay` sends its report twice."""
    rows = twice_where(me.cheats("replay")[devices])
    copies = [sealed[row] for row in rows.tolist()]
    if at_s is not None and np.shape(at_s) != (len(sealed),):
        raise ValueError(f"at_s needs one time for each of the {len(sealed):,} reports.")
    times_s = None if at_s is None else np.asarray(at_s, float)[rows]
    with me.phase(task.phase_name("report", batch)):
        await upload(me, task, report_topic(batch), copies, devices[rows], times_s)


def twice_where(is_replayed: Mask) -> Integers:
    """The number of each row, in order, and twice if it is replayed."""
    return np.repeat(np.arange(len(is_replayed)), np.where(is_replayed, 2, 1))


async def upload(
    me: Cohort,
    task: Task,
    topic: str,
    rows: Sequence[bytes],
    devices: Integers,
    at_s: Floats | None = None,
) -> None:
    """Each device always reaches the same shard of the collector, which can cap its reports."""
    shards = task.collector_shards(me.index + devices)
    for shard in np.unique(shards).tolist():
        own = np.flatnonzero(shards == shard)
        receiver = task.worker(task.collector, shard)
        times_s = None if at_s is None else at_s[own]
        await me.send(receiver, topic, [rows[row] for row in own.tolist()], devices[own], times_s)


def report_topic(batch: int) -> str:
    return f"report {batch}" if batch else "report"
