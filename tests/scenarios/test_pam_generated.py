"""Generated traffic, which is made where it is used."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from parties.pam import baseline, levels
from parties.pam.population import Population
from parties.pam.task import Task
from scenarios.pam import data
from scenarios.pam.options import default_shards
from scenarios.pam.traffic import Generated

POPULATION = Population.draw(bytes(range(16)), 3, 5, 8, np.random.default_rng(0))
TASK = Task(
    variant="no-nonce",
    features=5,
    bits=8,
    max_impressions=2,
    campaign_s=1,
    helper_keys=(),
    epsilon=1,
    delta=1e-6,
    min_batch=1,
    shards=3,
)


def on_its_host(deferred):
    return pickle.loads(pickle.dumps(deferred))


def test_labels_follow_the_stated_model():
    x, y = POPULATION.rows(np.arange(40_000))
    values = x[:, 1:] / 255
    assert values.mean(axis=0) == pytest.approx(POPULATION.means, abs=0.01)
    peer = LogisticRegression(C=1e6).fit(values - POPULATION.means, y)
    assert [*peer.intercept_, *peer.coef_[0]] == pytest.approx([-1.5, *POPULATION.weights], abs=0.2)


def test_each_party_gets_its_own_rows_and_never_the_key():
    traffic, (x, y) = Generated(POPULATION, 3500), POPULATION.rows(np.arange(10_500))
    campaigns = [on_its_host(traffic.campaign(TASK, shard)) for shard in range(3)]
    rows = np.hstack([3 * each.devices + each.slots for each in campaigns])
    assert sorted(rows) == [*range(10_500)]
    assert np.array_equal(np.vstack([each.x for each in campaigns]), x[rows])

    cohort = on_its_host(traffic.converts_after(TASK)[70:90])
    expected = [tuple(np.flatnonzero(own)) for own in y.reshape(-1, 3)[70:90]]
    assert list(cohort) == [cohort[place] for place in range(20)] == expected
    assert cohort.subtotal.padded_sum.min() > 2**32
    assert POPULATION.key not in pickle.dumps([campaigns, cohort])


@given(st.lists(st.integers(0, 59)), st.sets(st.integers(0, 3)))
def test_subtotals_give_the_sum_over_any_rows(rows, cohorts):
    traffic, (x, y) = Generated(POPULATION, 20), POPULATION.rows(np.array(rows, int))
    subtotals = [POPULATION.conversions(TASK, range(5 * n, 5 * n + 5)).subtotal for n in cohorts]
    total = traffic.true_sum(TASK, np.array(rows, int), subtotals)
    assert total.tolist() == x[y].sum(axis=0).tolist()


def test_the_check_fails_if_a_device_is_shown_other_features(run, monkeypatch):
    as_bytes = levels.as_bytes
    monkeypatch.setattr(levels, "as_bytes", lambda x, bits: as_bytes(x[::-1], bits))
    record = run("pam", devices=200, features=3, shards=2, audit=False)
    assert not record["checks"]["less the noise, the release is the true sum"]


def test_a_row_outside_the_samples_is_made_only_for_its_shard_and_its_cohort(run, monkeypatch):
    made, rows = Counter(), Population.rows

    def counted(self, numbers):
        made.update(numbers.tolist())
        return rows(self, numbers)

    monkeypatch.setattr(Population, "rows", counted)
    for name, count in (("_SAMPLE_ROWS", 100), ("_SAMPLE_ROWS_A_FEATURE", 1), ("_SCORED_ROWS", 60)):
        monkeypatch.setattr(data, name, count)
    record = run("pam", devices=500, features=3, shards=2, audit=False)
    assert record["status"] == "ok"
    assert record["result"]["sampled"] == {"baseline_rows": 100, "scored_rows": 60}
    assert [made[row] for row in range(500)] == [3] * 100 + [2] * 300 + [1] * 60 + [0] * 40


def test_randomized_response_on_a_sample_has_the_noise_of_all_rows():
    x, y = POPULATION.rows(np.arange(16_000))

    def error(rows):
        share, rng = rows / len(y), np.random.default_rng(0)
        exact, *noisy = (
            baseline.fit_randomized(x[:rows], y[:rows], epsilon, 255, rng, share)
            for epsilon in [math.inf] + [1] * 20
        )
        return np.linalg.norm(np.subtract(noisy, exact))

    assert error(1000) == pytest.approx(error(16_000), rel=0.4)


def test_shards_follow_from_the_devices():
    devices = 1, 10**5, 10**5 + 1, 10**6, 10**7, 10**8
    assert [default_shards(each) for each in devices] == [1, 1, 2, 2, 8, 32]
