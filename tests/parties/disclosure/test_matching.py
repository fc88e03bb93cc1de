from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parties.disclosure import matching
from parties.disclosure.risk import assess, column_effects
from parties.disclosure.rows import Rows, combine


def rows(table):
    return Rows(list(table[:, 1:].T), table[:, 0])


def plain_hit_rates(real, synthetic, method):
    for row in real:
        distances = (synthetic[:, 1:] != row[1:]).sum(axis=1)
        if distances.min() and method != "generalized_cap":
            yield np.nan if method == "cap" else 0
        else:
            yield (synthetic[distances == distances.min(), 0] == row[0]).mean()


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.lists(st.sampled_from([1, 2, 3, 9, 2**31]), min_size=1, max_size=5),
    method=st.sampled_from(["cap", "zero_cap", "generalized_cap", "generalized_cap"]),
    join_cost=st.sampled_from([0, 200, 10**9]),  # Only joins, some of each, only comparison.
)
def test_hit_rates_are_those_of_a_plain_search(seed, sizes, method, join_cost):
    rng = np.random.default_rng(seed)
    real, synthetic = (
        rng.integers([3, *sizes], size=(n, len(sizes) + 1)) for n in rng.integers(1, 40, 2)
    )
    with mock.patch.multiple(matching, _JOIN_COST=join_cost, _JOIN_COST_PER_ROW=0, _BLOCK_CELLS=99):
        found = assess(rows(real), rows(synthetic), method).hit_rates
    np.testing.assert_allclose(found, list(plain_hit_rates(real, synthetic, method)))


@pytest.mark.parametrize("width", [30, 300])
def test_many_known_columns_are_not_tried_subset_by_subset(width):
    real, synthetic = np.random.default_rng(0).integers(3, size=(2, 200, width + 1))
    synthetic[:50, :-2] = real[:50, :-2]
    found = assess(rows(real), rows(synthetic), "generalized_cap").hit_rates
    np.testing.assert_allclose(found, list(plain_hit_rates(real, synthetic, "generalized_cap")))


def test_keys_that_would_collide_in_64_bits_stay_apart():
    codes, bound = combine([np.array([0, 1, 1, 0]), *[np.array([0, 0, 2**16 - 1, 0])] * 8])
    assert codes[0] == codes[3]
    assert len(set(codes)) == 3
    assert codes.max() < bound


def test_a_column_that_another_repeats_adds_nothing_but_tells_alone():
    table = rows(np.array([[s, s, s, noise] for s in range(4) for noise in range(2)]))
    effects = column_effects(table, table, "cap", assess(table, table, "cap"))
    assert effects == [(0, 0.75), (0, 0.75), (0, 0)]
    table = table.knowing([0, 2])
    assert column_effects(table, table, "cap", assess(table, table, "cap")) == [
        (0.75, 0.75),
        (0, 0),
    ]
