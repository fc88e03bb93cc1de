"""Polynomials in the Lagrange basis: each is its values at the first n-th roots of unity."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from parties.crypto.field import Elements, Field, Mask
from parties.crypto.kernel import kernel

if TYPE_CHECKING:
    from parties.crypto import modular


def is_root_of_unity(field: Field, n: int, t: Elements) -> Mask:
    """For each t, whether tⁿ = 1."""
    found: Mask = np.any(t[:, np.newaxis] == _roots(field, n), axis=1)
    return found


def poly_eval_batched(field: Field, polys: Elements, t: Elements) -> Elements:
    """Each row's polynomials at that row's t: (rows, values, polynomials) to (rows, polynomials).

    The number of values is a power of two, or one less.
    """
    rows, count, _ = polys.shape
    nodes, scales = _basis(field, count)
    weights = field.empty(rows, count)
    _lagrange_weights(nodes, scales, field.vec([1]), np.broadcast_to(t, rows), weights)
    return field.dot(polys.swapaxes(1, 2), weights[:, np.newaxis])


def shift_evaluations(field: Field, polys: Elements) -> None:
    """Replace the values at the n-th roots of unity by those at the 2n-th roots between them.

    `polys` is (rows, n, polynomials). The new values are the odd ones of `double_evaluations`.
    """
    n = polys.shape[1]
    _shift(polys, _roots(field, n), _twists(field, n))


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
    return nodes, field.vec(scales)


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
    nodes: Elements, scales: Elements, one: Elements, t: Elements, out: Elements
) -> None:
    """scalesᵢ · ∏(t − xⱼ) over j ≠ i, from the products before and after i: no inversion."""
    count = len(nodes)
    for row in range(len(t)):
        before = after = one[0]
        for i in range(count):
            out[row, i] = scales[i] * before
            before = before * (t[row] - nodes[i])
        for i in range(count - 1, -1, -1):
            out[row, i] = out[row, i] * after
            after = after * (t[row] - nodes[i])


@kernel
def _shift(polys: Elements, roots: Elements, twists: Elements) -> None:
    """An inverse NTT, the substitution of sx for x, and an NTT.

    The first leaves the coefficients in bit-reversed order and the second takes them so.
    """
    rows, n, width = polys.shape
    for row in range(rows):
        half = n // 2
        while half:
            step = n // (2 * half)
            for pair in range(n // 2):
                k = pair & (half - 1)
                low, high = polys[row, 2 * pair - k], polys[row, 2 * pair - k + half]
                root = modular.factor(roots[-k * step])
                for j in range(width):
                    x, y = low[j], high[j]
                    low[j] = x + y
                    high[j] = (x - y) * root if k else x - y
            half //= 2

        for i in range(n):
            twist = modular.factor(twists[i])
            for j in range(width):
                polys[row, i, j] = polys[row, i, j] * twist

        half = 1
        while half < n:
            step = n // (2 * half)
            for pair in range(n // 2):
                k = pair & (half - 1)
                low, high = polys[row, 2 * pair - k], polys[row, 2 * pair - k + half]
                root = modular.factor(roots[k * step])
                for j in range(width):
                    x, y = low[j], high[j] * root if k else high[j]
                    low[j] = x + y
                    high[j] = x - y
            half *= 2
