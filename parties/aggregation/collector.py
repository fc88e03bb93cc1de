"""The collector carries reports that it cannot read, and learns one noisy sum for each batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np

from engine import Abort, Party
from parties.aggregation.batch import is_count
from parties.aggregation.device import report_topic
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import RELEASE_TIMEOUT_S, Task, lot_size
from parties.crypto.field import Integers, Mask

PiecesByHelper = Sequence[Sequence[object]]
Quotas = Iterable[tuple[int, int]] | Integers


async def relay(me: Party, task: Task, quotas: Quotas, batch: int = 0) -> int:
    """Wait for the batch to close, and pass the devices' reports on to the helpers.

    Each quota is (N, the most reports to pass on from `device-N`). An array with a row for each is
    quickest. Returns how many were dropped for being over their quota.
    """
    await me.sleep(max(task.closes_s(batch) - me.now_s, 0))
    lots, too_many = Lots(me, task, batch), 0
    with me.phase(task.phase_name("relay", batch)):
        for devices, most in _in_chunks(quotas, lot_size(task.envelope.size)):
            senders, payloads = await _inbox(me, report_topic(batch), devices)
            reports = [each if isinstance(each, bytes) else b"" for each in payloads]
            ids = [report[:ID_SIZE] for report in reports]
            # Helpers cannot tell who reports, so only here can a device's weight be bounded.
            order = np.argsort(devices, kind="stable")
            allowed = most[order[np.searchsorted(devices, senders, sorter=order)]]
            passes = _within_quota(senders, ids, allowed).tolist()
            too_many += passes.count(False)
            await lots.extend(compress(ids, passes), compress(reports, passes))
        await lots.close()
    return too_many


def _in_chunks(quotas: Quotas, size: int) -> Iterator[tuple[Integers, Integers]]:
    """So many devices at a time, and their quotas."""
    if isinstance(quotas, np.ndarray):
        chunks = (quotas[start : start + size] for start in range(0, len(quotas), size))
    else:
        pairs = iter(quotas)
        chunks = (np.array(each) for each in iter(lambda: list(islice(pairs, size)), []))
    return ((chunk[:, 0].astype(int), chunk[:, 1]) for chunk in chunks)


async def _inbox(me: Party, topic: str, devices: Integers) -> tuple[Integers, list[Any]]:
    """Each message's sender and payload, in the order of `devices`."""
    try:
        rows = await me.inbox_rows("device", topic, devices)
    except (ValueError, IndexError):  # Some were cast one by one, and only a crowd has rows.
        numbers = {f"device-{device}": device for device in devices.tolist()}
        mail = [each async for each in me.inbox([*numbers], topic)]
        return np.array([numbers[name] for name, _ in mail], int), [each for _, each in mail]
    return rows.members, rows.payloads


def _within_quota(senders: Integers, ids: Sequence[bytes], allowed: Integers) -> Mask:
    """Which reports have one of the first IDs that their sender used, as many as it is allowed.

    A sender's rows are adjacent. A copy takes no more of the quota, as it may mend a damaged one.
    """
    passes = np.ones(len(senders), bool)
    starts = np.flatnonzero(np.diff(senders, prepend=-1))
    stops = np.append(starts, len(senders))[1:]
    sent_more = stops - starts > allowed[starts]
    for start, stop in zip(starts[sent_more].tolist(), stops[sent_more].tolist(), strict=True):
        used: set[bytes] = set()
        for row in range(start, stop):
            if len(used) < allowed[start]:
                used.add(ids[row])
            passes[row] = ids[row] in used
    return passes


class Lots:
    """Hands the helpers one batch, a lot at a time, and each report to the shard of its ID."""

    def __init__(
        self,
        me: Party,
        task: Task,
        batch: int = 0,
        split: Callable[[list[Any]], PiecesByHelper] | None = None,
        added_bytes: int = 0,
    ) -> None:
        """Items are reports, unless `split` makes each helper's pieces of something else."""
        self._me = me
        self._task = task
        self._batch = batch
        self._split = split or task.envelope.split
        self._full = lot_size(task.envelope.size + added_bytes)
        self._waiting: list[list[Any]] = [[] for _ in range(task.shards)]
        self._handed = [0] * task.shards

    async def add(self, report_id: bytes, item: object) -> None:
        await self.extend([report_id], [item])

    async def extend(self, report_ids: Iterable[bytes], items: Iterable[object]) -> None:
        for report_id, item in zip(report_ids, items, strict=True):
            shard = self._task.shard_of(report_id)
            self._waiting[shard].append(item)
            if len(self._waiting[shard]) == self._full:
                await self._flush(shard)

    async def hand_over(self, pieces_by_helper: PiecesByHelper, shard: int = 0) -> None:
        """Send one lot. An empty one tells the helpers that no more will come."""
        topic = f"batch {self._batch} lot {self._handed[shard]}"
        for helper, pieces in enumerate(pieces_by_helper):
            await self._me.send(self._task.worker(f"helper-{helper}", shard), topic, pieces)
        self._handed[shard] += 1

    async def close(self) -> None:
        for shard in range(self._task.shards):
            await self._flush(shard)
            await self.hand_over([[]] * self._task.helpers, shard)

    async def _flush(self, shard: int) -> None:
        if items := self._waiting[shard]:
            self._waiting[shard] = []
            await self.hand_over(self._split(items), shard)


async def collect(me: Party, task: Task, batch: int = 0) -> tuple[int, list[int]]:
    """How many reports were accepted, and their noisy sum, which may be negative."""
    field, counts, shares = task.field, set(), []
    with me.phase(task.phase_name("collect", batch)):
        for helper in task.helper_names:
            match await me.recv(helper, f"batch {batch} sum", RELEASE_TIMEOUT_S):
                case [count, bytes(share)] if (
                    is_count(count) and count > 0 and task.is_share(share)
                ):
                    counts.add(count)
                    shares.append(field.decode_vec(share))
                case _:
                    raise Abort(f"{helper} released something that is not a share of the sum")
    if len(counts) > 1:
        raise Abort("the helpers released sums over different numbers of reports")
    return counts.pop(), task.add_shares(shares)
