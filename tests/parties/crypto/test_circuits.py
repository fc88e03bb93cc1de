import numpy as np
import pytest

from parties.crypto.circuits import Histogram, RangeCheckedInt, choose_chunk_length
from parties.crypto.field import FIELD128
from parties.crypto.flp import Valid, proof_len
from tests.parties.crypto.plain import edges, elements, ints, random_ints


@pytest.mark.parametrize("num_shares", [1, 3])
@pytest.mark.parametrize("chunk_length", [1, 3, 7, 9])
def test_the_inputs_of_the_bit_checks(num_shares, chunk_length):
    field, p, rng = FIELD128, FIELD128.modulus, np.random.default_rng(0)
    valid = Histogram(field, 7, chunk_length)
    meas, joint_rand = random_ints(field, rng, 2, 7), random_ints(field, rng, 2, valid.gadget_calls)
    inputs = field.empty(2, valid.gadget_calls, 2 * chunk_length)
    valid.wire(elements(field, meas), elements(field, joint_rand), num_shares, inputs)

    for row, call, j in np.ndindex(2, valid.gadget_calls, chunk_length):
        x = [*meas[row], *[0] * chunk_length][call * chunk_length + j]
        expected = [joint_rand[row, call] ** (j + 1) * x % p, (x - pow(num_shares, -1, p)) % p]
        assert ints(field, inputs[row, call, 2 * j : 2 * j + 2]).tolist() == expected


@pytest.mark.parametrize("most", [1, 2, 5, 255, 256, 1337, 2**63 - 1, 2**63, 2**64, 2**127 + 1])
def test_bits_reach_every_value_up_to_the_most_and_no_further(most):
    field, coding = FIELD128, RangeCheckedInt(FIELD128, most)
    half = 2 ** (most.bit_length() - 1)
    values = sorted({0, half - 1, half, most - 1, most, *range(min(most, 300))})
    bits = coding.encode(np.array(values, object))
    assert set(bits.flat) == {0, 1}
    assert ints(field, coding.decode(field.from_naturals(bits))).tolist() == values
    assert ints(field, coding.decode(field.vec([1] * coding.bits))) == most


def test_the_chosen_chunk_length_gives_nearly_the_shortest_proof():
    for meas_len in [*range(1, 300), 2048, 10_000]:
        lengths = {c: proof_len(2 * c, -(-meas_len // c)) for c in range(1, meas_len + 1)}
        assert lengths[choose_chunk_length(meas_len)] <= 1.1 * min(lengths.values())


def test_the_chosen_chunk_length_is_stable():
    # It is part of the wire format for everyone who relies on the default.
    assert [choose_chunk_length(n) for n in (1, 10, 256, 2048)] == [1, 4, 18, 67]


@pytest.mark.parametrize(("rows", "length", "chunk"), [(4, 1, 1), (9, 17, 5), (19, 103, 2)])
def test_weighing_bit_checks_agrees_with_writing_them_down(rows, length, chunk):
    valid, rng = Histogram(FIELD128, length, chunk), np.random.default_rng(rows)
    pool = FIELD128.vec([*edges(FIELD128), *random_ints(FIELD128, rng, 100)])
    meas = rng.choice(pool, (rows, length))
    joint_rand, weights = rng.choice(pool, (2, rows, valid.gadget_calls))
    arguments = meas, joint_rand, 3, weights
    assert np.array_equal(valid.weigh_inputs(*arguments), Valid.weigh_inputs(valid, *arguments))
