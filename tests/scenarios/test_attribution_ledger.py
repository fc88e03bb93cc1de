"""The ledger against one that reads all of a device's earlier events at each conversion."""

import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from parties.attribution.events import ANY, CONVERSION, EVENT, Events
from parties.attribution.options import DAY_S
from scenarios.attribution.ledger import NO_EPOCH, work_out

BUCKETS, MAX_VALUE, DEVICES = 4, 10, 3


def random_case(rng, count=300):
    """Times tie, and fall on the ends of epochs and of the lookback. Some sites ask again."""
    rows = np.zeros(count, EVENT)
    rows["time_s"] = rng.integers(80, size=count) * DAY_S / 2
    rows["bucket"] = np.maximum(rng.integers(-2, BUCKETS, size=count), CONVERSION)
    rows["site"] = rng.integers(np.where(rows["bucket"] == CONVERSION, 2, 6))
    rows["advertiser"] = rng.choice([ANY, 0, 1], count)
    events = Events.of(rng.integers(DEVICES, size=count), rows, DEVICES, tuple("abcdef"), 2)
    sales = np.flatnonzero(events.rows["bucket"] == CONVERSION)
    sales = np.repeat(sales, rng.choice([1, 1, 1, 2], len(sales)))
    setup = SimpleNamespace(
        tasks=[SimpleNamespace(max_value=MAX_VALUE, epsilon=rng.choice([0.1, 0.5]))] * 2,
        budget=rng.choice([1, 3]) * 10**6,
        global_budget=rng.choice([1, 5]) * 10**6,
        quota=rng.choice([1, 4]) * 10**6,
        lookback_days=rng.choice([1, 3, 10, 30]),
        credit=(4, 2, 1)[: rng.integers(1, 4)],
    )
    reported = SimpleNamespace(
        rows=sales,
        histograms=np.zeros((len(sales), BUCKETS)),
        epoch_starts_s=rng.integers(7, size=DEVICES) * float(DAY_S),
    )
    return setup, events, reported, rng.integers(1, MAX_VALUE + 1, len(sales)).tolist()


def by_brute_force(setup, events, reported, values):
    listed, spent, lookback_s = events.rows.tolist(), Counter(), setup.lookback_days * DAY_S

    def epoch_of(device, time_s):
        return (time_s - reported.epoch_starts_s[device]) // (7 * DAY_S)

    def cost(sensitivity):
        return math.ceil(sensitivity / (2 * MAX_VALUE / setup.tasks[0].epsilon) * 10**6)

    def by_bucket(touches, weights):
        buckets = [bucket for *_, bucket in touches[: len(weights)]]
        return np.bincount(np.array(buckets, int), weights[: len(buckets)], BUCKETS)

    def shares(touches):
        return by_bucket(touches, setup.credit) / (sum(setup.credit[: len(touches)]) or 1)

    for row, value in zip(reported.rows, values, strict=True):
        (now_s, site, *_), device = listed[row], events.device_of(row)
        earlier = sorted(listed[events.starts[device] : row], key=lambda event: -event[0])
        touches = [
            (epoch_of(device, time_s), publisher, bucket)
            for time_s, publisher, bucket, _, advertiser in earlier
            if bucket != CONVERSION and advertiser in (ANY, site) and now_s - time_s <= lookback_s
        ]
        is_single = epoch_of(device, now_s - lookback_s) == epoch_of(device, now_s)
        full, payers = cost(2 * value), set()
        for epoch in {touch[0] for touch in touches}:
            charges = {("quota", by): (full, setup.quota) for at, by, _ in touches if at == epoch}
            charges["site", site] = cost(value) if is_single else full, setup.budget
            charges["global"] = full, setup.global_budget
            if all(spent[device, epoch, key] + due <= most for key, (due, most) in charges.items()):
                spent.update({(device, epoch, key): due for key, (due, _) in charges.items()})
                payers.add(epoch)
        paid = [touch for touch in touches if touch[0] in payers]
        counts = by_bucket(paid, [1] * len(setup.credit))
        yield shares(touches), shares(paid), counts, max(payers, default=NO_EPOCH)


@pytest.mark.parametrize("seed", range(20))
def test_the_ledger_agrees_with_brute_force(seed):
    case = random_case(np.random.default_rng(seed))
    expected = zip(*by_brute_force(*case), strict=True)
    for found, own in zip(work_out(*case), expected, strict=True):
        np.testing.assert_allclose(found, own, rtol=1e-12)
