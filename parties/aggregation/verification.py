"""Helpers check each report's Prio3 proof together, and add up those that hold."""

import numpy as np

from parties.aggregation.batch import Batch
from parties.crypto import hpke
from parties.crypto.field import Bytes, Mask
from parties.crypto.prio3 import VerifyState


async def verify_and_add(batch: Batch, keys: hpke.KeyPair, verify_key: bytes) -> Bytes:
    task, vdaf = batch.task, batch.task.vdaf
    total = vdaf.agg_init()
    async for pieces in batch.lots():
        lot = task.envelope_for(batch.number).open(pieces, batch.helper, keys)
        state, own = vdaf.verify_init(
            verify_key, task.id, batch.helper, lot.ids, lot.public, lot.shares
        )
        said = await batch.exchange("verifiers", [lot.is_readable, own], lot.checksum)
        readable, verifiers = zip(*said, strict=True)
        out_shares, is_proven = await decide(batch, state, list(verifiers))
        passes = {"unreadable": np.all(readable, axis=0), "bad-proof": is_proven}
        total = vdaf.agg_update(total, out_shares[batch.admit(lot.ids, passes)])
    return total


async def decide(batch: Batch, state: VerifyState, verifiers: list[Bytes]) -> tuple[Bytes, Mask]:
    """This helper's output shares, and which reports every helper accepts.

    That takes a round of its own: a client can craft a report that fails at one helper only.
    """
    ctx, vdaf = batch.task.id, batch.task.vdaf
    messages, proof_holds = vdaf.verifier_shares_to_message(ctx, verifiers)
    out_shares, is_consistent = vdaf.verify_next(ctx, state, messages)
    verdicts = await batch.exchange("verdicts", proof_holds & is_consistent)
    return out_shares, np.all(verdicts, axis=0)
