import itertools
import operator

import numpy as np
import pytest

from parties.crypto.field import FIELD64, FIELD128
from tests.parties.crypto.plain import edges, elements, ints, random_ints

pytestmark = pytest.mark.parametrize("field", [FIELD64, FIELD128], ids=["Field64", "Field128"])


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_arithmetic_agrees_with_python(field, name):
    values = np.array([*edges(field), *random_ints(field, np.random.default_rng(0), 50)], object)
    x, y = values[:, np.newaxis], values
    result = getattr(field, name)(elements(field, x), elements(field, y))
    assert np.array_equal(ints(field, result), getattr(operator, name)(x, y) % field.modulus)


def test_dot_of_edge_values(field):
    x = np.array(list(itertools.product(edges(field), repeat=2)), object)
    for y in (x[::-1], x * 0 + 1, x * 0 + field.modulus - 1):
        result = field.dot(elements(field, x), elements(field, y))
        assert np.array_equal(ints(field, result), (x * y).sum(axis=1) % field.modulus)


@pytest.mark.parametrize("length", [0, 1, 2, 70_000])
def test_dot_of_the_largest_products(field, length):
    minus_one = np.broadcast_to(field.vec([-1]), (1, length))
    assert ints(field, field.dot(minus_one, minus_one)).tolist() == [length]


@pytest.mark.parametrize("length", [0, 23, 24, 25, 100])
def test_dots_of_one_edge_value_overflow_no_lane(field, length):
    x = np.broadcast_to(field.vec(edges(field))[:, np.newaxis], (len(edges(field)), length))
    expected = [length * value**2 % field.modulus for value in edges(field)]
    assert ints(field, field.dot(x, x)).tolist() == expected


def test_operations_broadcast_and_follow_strides(field):
    rng = np.random.default_rng(1)
    x, y = random_ints(field, rng, 5, 3, 8), random_ints(field, rng, 3, 1, 4)
    view = elements(field, x).swapaxes(0, 1)[..., ::-2]
    products = x.swapaxes(0, 1)[..., ::-2] * y
    p = field.modulus
    assert np.array_equal(ints(field, field.mul(view, elements(field, y))), products % p)
    assert np.array_equal(ints(field, field.dot(view, elements(field, y))), products.sum(2) % p)
    assert np.array_equal(ints(field, field.sum(elements(field, x))), x.sum(2) % p)


def test_shapes_that_disagree_never_reach_a_kernel(field):
    with pytest.raises(ValueError, match="broadcast"):
        field.add(field.zeros(2, 3), field.zeros(2, 4))
    with pytest.raises(ValueError, match="three axes"):
        field.dot(field.zeros(1, 1, 1, 2), field.zeros(2))


def test_encode_vec_reduces_integers_of_any_sign(field):
    p = field.modulus
    encoded = field.encode_vec([-1, p, 3 * p + 258, np.int8(-2)])
    assert field.decode_vec(encoded) == field.decode_vec(bytes(encoded)) == [p - 1, 0, 258, p - 2]
    assert encoded[2 * field.encoded_size :][:3].tolist() == [2, 1, 0]
    with pytest.raises(TypeError):
        field.encode_vec([0.5])


def test_from_naturals_reduces(field):
    for values in (np.array([0, 2**64 - 1], np.uint64), np.array([1, 2**200], object)):
        expected = [int(x) % field.modulus for x in values]
        assert ints(field, field.from_naturals(values)).tolist() == expected


def test_only_values_below_the_modulus_decode(field):
    p, size = field.modulus, field.encoded_size
    rows = [bytes(size) + x.to_bytes(size, "little") for x in (p - 1, p, 256**size - 1)]
    _, ok = field.from_bytes(np.array([list(row) for row in rows], np.uint8))
    assert ok.tolist() == [True, False, False]
    with pytest.raises(ValueError, match="modulus"):
        field.decode_vec(rows[1])
    with pytest.raises(ValueError, match="whole number"):
        field.decode_vec(rows[0][1:])


def test_the_generator_has_its_order(field):
    assert pow(field.gen, field.gen_order // 2, field.modulus) == field.modulus - 1
