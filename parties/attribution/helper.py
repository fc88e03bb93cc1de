"""A helper, who serves one conversion site after another."""

from collections.abc import Sequence
from functools import partial

from engine import Party
from parties.aggregation.batch import Batch, BatchLog
from parties.aggregation.helper import BatchTooSmall, noise_share, release_batch
from parties.aggregation.ids import IdTable
from parties.aggregation.verification import verify_and_add
from parties.attribution.task import Task
from parties.crypto import hpke
from parties.crypto.field import Bytes
from parties.crypto.noise import discrete_laplace


async def helper(
    me: Party, tasks: Sequence[Task], keys: hpke.KeyPair, verify_key: bytes
) -> list[BatchLog]:
    logs, add_up = [], partial(verify_and_add, keys=keys, verify_key=verify_key)
    for task in tasks:
        # A report opens under its own site's task alone, so each has its own memory of IDs.
        batch, is_enough = Batch(me, task, task.number, IdTable()), True
        try:
            await release_batch(batch, add_up, _add_laplace_noise)
        except BatchTooSmall:
            is_enough = False
        with batch.phase("release"):
            await me.send(task.collector, f"batch {task.number} is enough", is_enough)
        logs.append(batch.log)
    return logs


async def _add_laplace_noise(batch: Batch, subtotals: Sequence[bytes], accepted: int) -> Bytes:
    """All that is needed, since the other helper may tell the site its own."""
    task, (share,) = batch.task, subtotals
    assert isinstance(task, Task)
    scale = task.noise_scale * noise_share(batch.me)
    noise = batch.log.noise = discrete_laplace(scale, task.buckets, batch.me.noise_bytes)
    return task.field.encode_vec(map(sum, zip(task.field.decode_vec(share), noise, strict=True)))
