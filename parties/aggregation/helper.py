"""A helper, and its shards. Together the helpers add reports up, and none can read one.

For each batch a helper gets its share of the sum, by an `AddUp` function or from its shards. It
then checks that all helpers accepted the same reports, and enough of them. Only after that does it
add noise and release its share, once, since a second release with fresh noise would let the
collector average the noise away.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from hashlib import sha256

from engine import Abort, Party
from parties.aggregation.batch import Batch, BatchLog, is_count
from parties.aggregation.ids import IdTable
from parties.aggregation.task import RELEASE_TIMEOUT_S, Task
from parties.crypto.field import Bytes
from parties.crypto.noise import discrete_gaussian
from parties.payloads import Form, receive

HELPER_CHEATS = ("half-noise",)
_BENT_BY = 1000

AddUp = Callable[[Batch], Awaitable[Bytes]]
"""Works through a batch's lots. Returns a share of the sum over the accepted reports."""
AddNoise = Callable[[Batch, Sequence[bytes], int], Awaitable[Bytes]]
"""From a share of each subtotal, and the count of reports, to a share of the release."""


class BatchTooSmall(Abort):
    """Fewer reports were accepted than the minimum batch."""


@dataclass(frozen=True)
class _Subtotal:
    share: bytes
    accepted: int
    checksum: bytes
    rejected: dict[str, int]


async def add_own_noise(batch: Batch, subtotals: Sequence[bytes], accepted: int) -> Bytes:
    """To an additive share, a helper can add its noise by itself."""
    task = batch.task
    total = [sum(column) for column in zip(*map(task.field.decode_vec, subtotals), strict=True)]
    share = task.share_to_release(total, batch.helper, accepted)
    if batch.cheats_once("bend-sum"):
        share[0] += _BENT_BY
    batch.log.noise = draw_noise(batch.me, task, len(share))
    return task.field.encode_vec(map(sum, zip(share, batch.log.noise, strict=True)))


async def helper(
    me: Party, task: Task, add_up: AddUp, add_noise: AddNoise = add_own_noise
) -> list[BatchLog]:
    """Release a noisy share of the sum over each batch's valid, new reports."""
    counted, logs = IdTable(), []
    for number in range(task.batches):
        batch = Batch(me, task, number, counted)
        await release_batch(batch, add_up, add_noise)
        logs.append(batch.log)
    return logs


async def release_batch(batch: Batch, add_up: AddUp, add_noise: AddNoise) -> None:
    me, task = batch.me, batch.task
    batch.log.noise_share = float(noise_share(me))
    if task.shards == 1:
        parts = [await _subtotal(batch, add_up)]
    else:
        shards = (task.worker(me.name, shard) for shard in range(task.shards))
        parts = [await _receive_subtotal(batch, shard) for shard in shards]

    with batch.phase("release"):
        accepted = await _agree_on_batch(batch, parts)
        noisy = await add_noise(batch, [part.share for part in parts], accepted)
        batch.log.shares = [task.field.decode_vec(noisy)]
        await me.send(task.collector, f"batch {batch.number} sum", [accepted, noisy.tobytes()])


async def helper_shard(me: Party, task: Task, add_up: AddUp, helper: int) -> list[BatchLog]:
    """Add up the reports whose IDs are this shard's. Only its own helper sees the subtotal."""
    counted, logs = IdTable(), []
    for number in range(task.batches):
        batch = Batch(me, task, number, counted, helper)
        subtotal = await _subtotal(batch, add_up)
        with batch.phase("send subtotal"):
            await me.send(f"helper-{helper}", f"batch {number} subtotal", subtotal)
        logs.append(batch.log)
    return logs


def noise_share(me: Party) -> Fraction:
    return Fraction(1, 2 if me.cheats("half-noise") else 1)


def draw_noise(me: Party, task: Task, size: int) -> list[int]:
    return discrete_gaussian(task.helper_variance * noise_share(me) ** 2, size, me.noise_bytes)


async def _subtotal(batch: Batch, add_up: AddUp) -> _Subtotal:
    share, log = (await add_up(batch)).tobytes(), batch.log
    checksum = sha256(log.accepted_ids).digest()
    return _Subtotal(share, log.accepted, checksum, dict(log.rejected))


async def _receive_subtotal(batch: Batch, shard: str) -> _Subtotal:
    def is_sound(part: _Subtotal) -> bool:
        counts = [part.accepted, *part.rejected.values()]
        return batch.task.is_subtotal(part.share) and all(map(is_count, counts))

    form = Form(_Subtotal, "a share of a subtotal, with its counts", is_sound)
    timeout_s = batch.task.closes_s(batch.number) + RELEASE_TIMEOUT_S
    return await receive(batch.me, shard, f"batch {batch.number} subtotal", form, timeout_s)


async def _agree_on_batch(batch: Batch, parts: list[_Subtotal]) -> int:
    """How many reports all helpers accepted. With too few, it refuses to go on."""
    task, accepted = batch.task, sum(part.accepted for part in parts)
    summary = [accepted, sha256(b"".join(part.checksum for part in parts)).digest()]
    summaries = await batch.exchange("accepted", summary)
    if any(other != summary for other in summaries):
        counted = " and ".join(f"{count:,}" for count, _ in summaries)
        raise Abort(f"the helpers accepted different reports, {counted} of them")
    if accepted < task.min_batch:
        counts = sum((Counter(part.rejected) for part in parts), Counter[str]())
        rejected = ", ".join(f"{count} {why}" for why, count in counts.items())
        raise BatchTooSmall(
            f"{accepted} reports were accepted, and the minimum batch ({task.min_batch_name}) is "
            f"{task.min_batch} (of those that reached the helpers, rejected: "
            f"{rejected or 'none'}). Reports had to reach the {task.collector} by "
            f"{task.closes_s(batch.number):,.0f} s, when the batch closed"
        )
    return accepted
