from itertools import combinations

import numpy as np
import pytest

from parties.crypto.field import FIELD128
from parties.crypto.moments import Moments, Prio3Moments
from tests.parties.crypto.plain import elements, ints, random_ints
from tests.parties.crypto.test_prio3 import shard, verify

P = FIELD128.modulus


def products(z):
    return [z[i] * z[j] for i in range(len(z) - 1) for j in range(i, len(z))]


def verdicts(vdaf, encoded):
    return verify(vdaf, shard(vdaf, np.array(encoded, object) % P, "shard_encoded"))[0]


@pytest.mark.parametrize(
    ("shares", "features", "most"), [(2, 1, 1), (2, 8, 255), (3, 3, 1000), (2, 2, 2**32 - 1)]
)
def test_it_adds_up_the_scaled_values_and_their_products(shares, features, most):
    rows = np.random.default_rng(0).integers(most + 1, size=(5, features + 1)).tolist()
    rows += [[0] * (features + 1), [most] * (features + 1)]
    vdaf = Prio3Moments(shares, features, most)
    each = [[most * value for value in z] + products(z) for z in rows]
    expected = [sum(column) for column in zip(*each, strict=True)]
    assert verify(vdaf, shard(vdaf, rows)) == ([True] * 7, expected)


@pytest.mark.parametrize("features", [1, 2, 5])
def test_the_circuit_is_the_plain_polynomial_on_any_field_elements(features):
    field, rng, valid = FIELD128, np.random.default_rng(0), Moments(FIELD128, features, 7)
    meas = random_ints(field, rng, 1, valid.meas_len)
    rand = random_ints(field, rng, 1, valid.joint_rand_len)
    inputs = field.empty(1, valid.gadget_calls, valid.gadget.arity)
    valid.wire(elements(field, meas), elements(field, rand), 1, inputs)
    outputs = valid.eval(elements(field, meas), valid.gadget.eval(field, inputs), 1)

    bits, claimed = np.split(meas[0], [3 * (features + 1)])
    r, u, v = np.split(rand[0], np.cumsum([valid.gadget_calls - 1, features]))
    chunk, z = valid.gadget.count, bits.reshape(-1, 3) @ [1, 2, 4]
    in_range = sum(r[n // chunk] ** (n % chunk + 1) * b * (b - 1) for n, b in enumerate(bits))
    pairs = [(i, j) for i in range(features) for j in range(i, features + 1)]
    claims = dict(zip(pairs, claimed, strict=True))
    agree = sum(
        u[i] * v[j] * (z[i] * z[j] - claims[min(i, j), max(i, j)])
        for i, j in np.ndindex(features, features + 1)
    )
    assert ints(field, outputs).tolist() == [[in_range % P, agree % P]]


@pytest.mark.parametrize("z", [[3, 200, 17, 255], [0, 0, 0, 0], [9, 9, 9, 9]])
def test_wrong_products_are_rejected_alone_and_in_pairs_that_cancel(z):
    vdaf = Prio3Moments(2, 3, 255)
    honest, steps = vdaf.encode([z]).astype(object), np.eye(vdaf.meas_len, dtype=object)[-9:]
    # The factors of 2 would cancel if off-diagonal products, which count twice, shared a weight.
    errors = [*steps, *-steps]
    for a, b in combinations(steps, 2):
        errors += [a - b, a - 2 * b, 2 * a - b]
    reports = np.vstack([honest, honest + np.array(errors)])
    assert verdicts(vdaf, reports) == [True] + [False] * len(errors)


@pytest.mark.parametrize("digit", [2, 1000, -1])
def test_a_value_out_of_range_is_rejected_though_its_products_are_right(digit):
    vdaf, rows = Prio3Moments(2, 2, 7), []
    for place in [None, *range(9)]:
        bits = [digit if n == place else 1 for n in range(9)]
        rows.append(bits + products((np.reshape(bits, (3, 3)) @ [1, 2, 4]).tolist()))
    assert verdicts(vdaf, rows) == [True] + [False] * 9


def test_refusals():
    for features, most in [(0, 255), (2, 0), (2, 2**32)]:
        with pytest.raises(ValueError, match=r"features|max_measurement"):
            Prio3Moments(2, features, most)
    for rows in ([[1, 2, 256]], [[1, 2]], [[1, -1, 0]]):
        with pytest.raises(ValueError, match="measurements"):
            Prio3Moments(2, 2, 255).encode(rows)
