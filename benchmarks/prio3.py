"""What a Prio3SumVec report costs: sharding, and verification at both of two aggregators."""

import statistics
import time

import numpy as np

from benchmarks.unit import exchange_s
from parties.crypto.prio3 import Prio3SumVec

_ROUNDS = 5


def report_s(length: int, reports: int) -> float:
    """CPU seconds for each report of one batch of `length` bytes a report."""
    vdaf = Prio3SumVec(shares=2, length=length, max_measurement=255)
    rng = np.random.default_rng(0)
    ctx, verify_key = b"benchmark", rng.bytes(vdaf.verify_key_size)
    measurements, nonces, rands = (
        rng.integers(256, size=(reports, width), dtype=np.uint8)
        for width in (length, vdaf.nonce_size, vdaf.rand_size)
    )

    start = time.process_time()
    public_shares, input_shares = vdaf.shard(ctx, measurements, nonces, rands)
    started = [
        vdaf.verify_init(verify_key, ctx, agg_id, nonces, public_shares, shares)
        for agg_id, shares in enumerate(input_shares)
    ]
    messages, ok = vdaf.verifier_shares_to_message(ctx, [shares for _, shares in started])
    for state, _ in started:
        ok &= vdaf.verify_next(ctx, state, messages)[1]
    elapsed_s = time.process_time() - start

    if not ok.all():
        raise AssertionError("an honest report was rejected")
    return elapsed_s / reports


def units_per_report(length: int, reports: int) -> float:
    """The median over rounds, each set against the unit as timed just before and after it."""
    report_s(length, reports=1)  # compile, or load the cache
    ratios = []
    for _ in range(_ROUNDS):
        before_s, cost_s, after_s = exchange_s(500), report_s(length, reports), exchange_s(500)
        ratios.append(2 * cost_s / (before_s + after_s))
    return statistics.median(ratios)
