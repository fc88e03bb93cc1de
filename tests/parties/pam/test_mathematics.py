import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from parties.pam import learning, levels
from parties.pam.attribution import attribute
from parties.pam.task import IMPRESSION_LIFETIME_S

times = st.lists(st.integers(0, 10).map(lambda n: n * IMPRESSION_LIFETIME_S / 3), max_size=5)


@given(st.lists(st.tuples(times.map(sorted), times), max_size=3))
def test_a_conversion_goes_to_the_last_impression_within_its_lifetime(devices):
    expected, columns = [], []
    for seen_s, conversions_s in devices:
        winners = set()
        for at_s in conversions_s:
            alive = [i for i, t in enumerate(seen_s) if t <= at_s < t + IMPRESSION_LIFETIME_S]
            winners.update(alive[-1:])
        expected += [i in winners for i in range(len(seen_s))]
    for kind in (0, 1):
        columns.append(np.array([n for n, own in enumerate(devices) for _ in own[kind]], int))
        columns.append(np.array([t for own in devices for t in own[kind]], float))
    assert attribute(*columns).tolist() == expected


@given(st.integers(1, 20), st.integers(1, 32), st.integers(0, 2**32))
def test_levels_survive_packing(features, bits, seed):
    values = np.random.default_rng(seed).random((4, features))
    values[0], values[1] = 0, 1
    x = levels.quantise(values, bits)
    assert x.tolist() == [[round(v * (2**bits - 1)) for v in row] for row in values.tolist()]
    packed = levels.pack(x, bits)
    assert packed.shape[1] == levels.packed_size(features, bits)
    assert np.array_equal(levels.clamp(levels.as_bytes(x, bits), features, bits), x)


@given(st.lists(st.binary(), min_size=1), st.integers(1, 20), st.integers(1, 32))
def test_any_bytes_are_clamped_into_range(rows, features, bits):
    x = levels.clamp(rows, features, bits)
    assert x.shape == (len(rows), features)
    assert x.max() < 2**bits


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = np.c_[np.ones(500), rng.random((500, 3)), np.eye(2)[rng.integers(2, size=500)]]
    return x, rng.random(500) < x[:, 1]


@pytest.mark.parametrize("penalty", [0.1, 30])
def test_the_sum_alone_gives_scikit_learns_model(data, penalty):
    x, y = data
    peer = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000).fit(x[:, 1:], y)
    expected = np.r_[peer.intercept_, peer.coef_[0]]
    assert learning.fit(x, y @ x, penalty) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("scale", [-1e6, 0, 1e6])
def test_a_sum_that_no_labels_could_give_still_fits(data, scale):
    x, y = data
    penalty = learning.penalty_for_noise(*x.shape, scale**2)
    assert np.abs(learning.fit(x, scale * (y @ x), penalty)).max() < 20
