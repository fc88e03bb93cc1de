"""Polynomials in the Lagrange basis: each is its values at the first n-th roots of unity."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from parties.crypto.field import Elements, Field, Mask
from parties.crypto.kernel import kernel

if TYPE_CHECKING:
    from parties.crypto import lanes


def is_root_of_unity(field: Field, n: int, t: Elements) -> Mask:
    """For each t, whether tⁿ = 1."""
    found: Mask = np.any(t[:, np.newaxis] == _roots(field, n), axis=1)
    return found


def poly_eval_batched(field: Field, polys: Elements, t: Elements) -> Elements:
    """Each row's polynomials at that row's t: (rows, values, polynomials) to (rows, polynomials).

    The number of values is a power of two, or one less.
    """
    weights = lagrange_weights(field, polys.shape[1], t)
    return field.dot(polys.swapaxes(1, 2), weights[:, np.newaxis])


def lagrange_weights(field: Field, count: int, t: Elements) -> Elements:
    """For each t, the weight of each of a polynomial's `count` values in its value at t."""
    nodes, scales = _basis(field, count)
    weights = field.empty(len(t), count)
    _lagrange_weights(nodes, scales, field.vec([1]), t, field.scratch(3 * count), weights)
    return weights


def shift_evaluations(field: Field, polys: Elements) -> None:
    """Replace the values at the n-th roots of unity by those at the 2n-th roots between them.

    `polys` is (rows, n, polynomials). The new values are the odd ones of `double_evaluations`.
    """
    n = polys.shape[1]
    roots, twists = _roots(field, n), _twists(field, n)
    # Lanes run along the first axis, so that had better be the longer one.
    polys = polys if len(polys) > polys.shape[2] else polys.swapaxes(0, 2)
    _shift(polys, roots[np.newaxis], twists[np.newaxis], field.scratch(3 * n))


@cache
def _roots(field: Field, n: int) -> Elements:
    if n.bit_count() != 1:
        raise ValueError(f"{n} is not a power of two")
    return field.vec(field.nth_root_powers(n))


@cache
def _basis(field: Field, count: int) -> tuple[Elements, Elements]:
    """The nodes xᵢ, and for each 1 / ∏(xᵢ − xⱼ) over the other nodes.

    Over all n roots that is xᵢ/n. Leaving out the last root takes its factor out again, which
    spares us the draft's `extend_values_to_power_of_2`.
    """
    n = count if count.bit_count() == 1 else count + 1
    nodes = _roots(field, n)[:count]
    roots, inverse_n = field.nth_root_powers(n), field.inv(n)
    scales = [x * inverse_n * (x - roots[-1] if count < n else 1) for x in roots[:count]]
    return nodes[np.newaxis], field.vec(scales)[np.newaxis]


@cache
def _twists(field: Field, n: int) -> Elements:
    """sⁱ/n for the principal 2n-th root s, in bit-reversed order of i."""
    powers, inverse_n = field.nth_root_powers(2 * n), field.inv(n)
    order = [0]
    while len(order) < n:
        order = [2 * i for i in order] + [2 * i + 1 for i in order]
    return field.vec(powers[i] * inverse_n for i in order)


@kernel
def _lagrange_weights(
    nodes: Elements, scales: Elements, one: Elements, t: Elements, work: Elements, out: Elements
) -> None:
    """scalesᵢ · ∏(t − xⱼ) over j ≠ i, from the products before and after i: no inversion."""
    count = out.shape[1]
    node_factors, gaps, scaled = work[:count], work[count : 2 * count], work[2 * count :]
    for i in range(count):
        node_factors[i] = lanes.factor(lanes.load(nodes, (0, i)))
    for row in range(0, len(t), lanes.LANES):
        point = lanes.factor(lanes.load(t, (row,)))
        before = after = lanes.factor(lanes.load(one, (0,)))
        for i in range(count):
            gaps[i] = point - node_factors[i]
            scaled[i] = lanes.load(scales, (0, i)) * before
            before = before * gaps[i]
        for i in range(count - 1, -1, -1):
            lanes.store(out, (row, i), scaled[i] * after)
            after = after * gaps[i]


@kernel
def _shift(polys: Elements, roots: Elements, twists: Elements, work: Elements) -> None:
    """An inverse NTT, the substitution of sx for x, and an NTT.

    The first leaves the coefficients in bit-reversed order and the second takes them so.
    """
    rows, n, width = polys.shape
    values, root_factors, twist_factors = work[:n], work[n : 2 * n], work[2 * n :]
    for i in range(n):
        root_factors[i] = lanes.factor(lanes.load(roots, (0, i)))
        twist_factors[i] = lanes.factor(lanes.load(twists, (0, i)))
    for row in range(0, rows, lanes.LANES):
        for column in range(width):
            for i in range(n):
                values[i] = lanes.load(polys, (row, i, column))

            half, step = n // 2, 1
            while half:
                for pair in range(n // 2):
                    k = pair & (half - 1)
                    low, high = 2 * pair - k, 2 * pair - k + half
                    x, y = values[low], values[high]
                    values[low] = x + y
                    values[high] = (x - y) * root_factors[n - k * step] if k else x - y
                half, step = half // 2, 2 * step

            for i in range(n):
                values[i] = values[i] * twist_factors[i]

            half, step = 1, n // 2
            while step:
                for pair in range(n // 2):
                    k = pair & (half - 1)
                    low, high = 2 * pair - k, 2 * pair - k + half
                    x, y = values[low], values[high] * root_factors[k * step] if k else values[high]
                    values[low], values[high] = x + y, x - y
                half, step = 2 * half, step // 2

            for i in range(n):
                lanes.store(polys, (row, i, column), values[i])
