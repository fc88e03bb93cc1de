import numpy as np
import pytest

from parties.crypto.field import FIELD64, FIELD128
from parties.crypto.polynomial import is_root_of_unity, poly_eval_batched, shift_evaluations
from tests.parties.crypto.plain import edges, elements, interpolate, ints, random_ints

pytestmark = pytest.mark.parametrize("field", [FIELD64, FIELD128], ids=["Field64", "Field128"])


@pytest.mark.parametrize(("n", "count"), [(2, 2), (4, 3), (4, 4), (16, 15), (16, 16)])
def test_evaluation_agrees_with_interpolation(field, n, count):
    rng = np.random.default_rng(count)
    roots = field.nth_root_powers(n)
    points = [0, roots[1], roots[-1], *random_ints(field, rng, 2)]
    polys = random_ints(field, rng, len(points), count, 3)
    expected = [
        [interpolate(field, roots[:count], values, t) for values in row.T]
        for row, t in zip(polys, points, strict=True)
    ]
    result = poly_eval_batched(field, elements(field, polys), field.vec(points))
    assert ints(field, result).tolist() == expected


@pytest.mark.parametrize("n", [1, 2, 4, 8, 64])
def test_shift_gives_the_values_between(field, n):
    coefficients = random_ints(field, np.random.default_rng(n), 2, n, 3)
    points = field.nth_root_powers(2 * n)
    powers = np.array([[pow(x, i, field.modulus) for i in range(n)] for x in points], object)
    values = powers @ coefficients % field.modulus
    polys = elements(field, values[:, 0::2])
    shift_evaluations(field, polys)
    assert np.array_equal(ints(field, polys), values[:, 1::2])


@pytest.mark.parametrize("lanes_axis", [0, 2])
def test_a_constant_stays_itself_through_a_long_shift(field, lanes_axis):
    """Its sums double at every stage, and end on the values that are hardest to reduce."""
    constants = np.repeat(field.vec(edges(field)).reshape(-1, 1, 1), 1024, axis=1)
    polys = constants.copy()
    shift_evaluations(field, polys.swapaxes(0, lanes_axis))
    assert np.array_equal(polys, constants)


def test_roots_of_unity_are_recognised(field):
    points = [0, 2, *field.nth_root_powers(16)]
    expected = [pow(t, 8, field.modulus) == 1 for t in points]
    assert is_root_of_unity(field, 8, field.vec(points)).tolist() == expected


def test_other_lengths_are_refused(field):
    with pytest.raises(ValueError, match="power of two"):
        shift_evaluations(field, field.zeros(1, 6, 1))
