"""Compiles the kernels, or loads them from their cache."""

import numpy as np

from parties.aggregation.ids import IdTable
from parties.crypto.prio3 import Prio3SumVec


def load_kernels() -> None:
    """By taking one report through Prio3."""
    vdaf = Prio3SumVec(shares=2, length=2, max_measurement=3)
    nonces, rands = (np.zeros((1, size), np.uint8) for size in (vdaf.nonce_size, vdaf.rand_size))
    public_shares, input_shares = vdaf.shard(b"", np.zeros((1, 2), int), nonces, rands)
    key = bytes(vdaf.verify_key_size)
    started = [
        vdaf.verify_init(key, b"", agg_id, nonces, public_shares, shares)
        for agg_id, shares in enumerate(input_shares)
    ]
    vdaf.verifier_shares_to_message(b"", [verifiers for _, verifiers in started])
    vdaf.field.mul(vdaf.field.zeros(1), vdaf.field.zeros(1))
    vdaf.agg_update(vdaf.agg_init(), started[0][0].out_shares)
    IdTable()


def load_hpke_kernels() -> None:
    from parties.crypto import hpke_batch  # It imports numba.

    hpke_batch.load_kernels()
