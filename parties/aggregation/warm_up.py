"""What a process does before its parties' clocks start. Kernels are compiled, or loaded."""

import numpy as np

from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.ids import IdTable
from parties.crypto.field import ROWS_WORTH_LANES
from parties.crypto.prio3 import Prio3SumVec


def load_kernels() -> None:
    for reports in 1, ROWS_WORTH_LANES:  # Few and many take different kernels.
        _run_prio3(reports)
    IdTable(bytearray(ID_SIZE))


def load_hpke_kernels() -> None:
    from parties.crypto import hpke_batch  # It imports numba.

    hpke_batch.load_kernels()


def keep_freed_memory() -> None:
    """So that one lot's memory serves the next, and is not faulted in anew, page by page.

    Once glibc has freed a block this large, it keeps up to twice as much. No page is touched here.
    """
    np.empty(2**24, np.uint8)


def _run_prio3(reports: int) -> None:
    vdaf = Prio3SumVec(shares=2, length=2, max_measurement=3)
    nonces = np.zeros((reports, vdaf.nonce_size), np.uint8)
    rands = np.zeros((reports, vdaf.rand_size), np.uint8)
    public_shares, input_shares = vdaf.shard(b"", np.zeros((reports, 2), int), nonces, rands)
    key = bytes(vdaf.verify_key_size)
    started = [
        vdaf.verify_init(key, b"", agg_id, nonces, public_shares, shares)
        for agg_id, shares in enumerate(input_shares)
    ]
    vdaf.verifier_shares_to_message(b"", [verifiers for _, verifiers in started])
    vdaf.agg_update(vdaf.agg_init(), started[0][0].out_shares)
