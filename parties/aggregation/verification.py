"""Helpers check each report's Prio3 proof together, and add up those that hold."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from parties.aggregation.batch import Batch
from parties.aggregation.envelope import Opened
from parties.crypto import hpke
from parties.crypto.field import Bytes, Mask


async def verify_and_add(batch: Batch, keys: hpke.KeyPair, verify_key: bytes) -> Bytes:
    """This helper's share of the sum over the batch's valid reports."""
    task, vdaf = batch.task, batch.task.vdaf
    total = vdaf.agg_init()
    async for pieces in batch.lots():
        with batch.phase("verify and add"):
            lot = task.envelope_for(batch.number).open(pieces, batch.helper, keys)
            out_shares, passes = await verify(batch, verify_key, lot)
            total = vdaf.agg_update(total, out_shares[batch.admit(lot.ids, passes)])
    return total


@dataclass
class SmallBatches:
    """As `verify_and_add`, but the reports of several batches in a row are verified as one lot.

    A lot of one report costs as much as a lot of dozens, and a report's proof does not depend on
    its batch. Each batch still admits, adds up and releases its own. The collector must hand over
    that many batches before it waits for a sum, and they must not recur.
    """

    keys: hpke.KeyPair
    verify_key: bytes
    together: int
    _verified: deque[tuple[Bytes, Bytes, dict[str, Mask]]] = field(default_factory=deque)
    """For each batch to come: its IDs, its output shares, and which reports pass each test."""

    async def __call__(self, batch: Batch) -> Bytes:
        if not self._verified:
            await self._verify_from(batch)
        ids, out_shares, passes = self._verified.popleft()
        with batch.phase("verify and add"):
            return batch.task.vdaf.merge(out_shares[batch.admit(ids, passes)])

    async def _verify_from(self, batch: Batch) -> None:
        pieces, spans = list[object](), []
        for ahead in range(min(self.together, batch.task.batches - batch.number)):
            start = len(pieces)
            async for lot_pieces in batch.lots(ahead):
                pieces += lot_pieces
            spans.append(slice(start, len(pieces)))
        with batch.phase("verify and add"):
            lot = batch.task.envelope.open(pieces, batch.helper, self.keys)
            out_shares, passes = await verify(batch, self.verify_key, lot)
        for rows in spans:
            own_passes = {test: passed[rows] for test, passed in passes.items()}
            self._verified.append((lot.ids[rows], out_shares[rows], own_passes))


async def verify(batch: Batch, verify_key: bytes, lot: Opened) -> tuple[Bytes, dict[str, Mask]]:
    """This helper's output shares, and which reports pass each test at every helper."""
    ctx, vdaf = batch.task.id, batch.task.vdaf
    state, own = vdaf.verify_init(verify_key, ctx, batch.helper, lot.ids, lot.public, lot.shares)
    replies = await batch.exchange("verifiers", [lot.is_readable, own], lot.checksum)
    readable, verifiers = zip(*replies, strict=True)
    messages, proof_holds = vdaf.verifier_shares_to_message(ctx, list(verifiers))
    out_shares, is_consistent = vdaf.verify_next(ctx, state, messages)
    # A second round, because a client can craft a report that fails at one helper only.
    verdicts = await batch.exchange("verdicts", proof_holds & is_consistent)
    is_readable = np.all(readable, 0)
    batch.log.bad_proofs_passed += int(np.sum(is_readable & ~proof_holds & np.any(verdicts, 0)))
    return out_shares, {"unreadable": is_readable, "bad-proof": np.all(verdicts, 0)}
