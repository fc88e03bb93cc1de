"""Field64 and Field128 (draft-irtf-cfrg-vdaf-20, section 6.1), on whole arrays.

An array of elements has an opaque dtype as wide as one element, and holds the wire encoding. numpy
slices, reshapes and compares it, and refuses to do arithmetic on it: that is done here, on up to
three axes, which broadcast as usual.
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from parties.crypto.kernel import kernel

if TYPE_CHECKING:
    from parties.crypto import lanes, modular

Bytes = NDArray[np.uint8]
Elements = NDArray[np.void]
Integers = NDArray[Any]  # of an integer dtype, or of Python ints where those are too narrow
Mask = NDArray[np.bool_]

ROWS_WORTH_LANES = 4
"""Fewer rows than this are quicker one by one."""


@dataclass(frozen=True)
class Field:
    """A prime field in which `gen` has the order `gen_order`, a power of two."""

    modulus: int
    encoded_size: int
    gen: int
    gen_order: int

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype((np.void, self.encoded_size))

    def nth_root_powers(self, n: int) -> list[int]:
        """The n-th roots of unity, as powers of the principal one."""
        root = pow(self.gen, self.gen_order // n, self.modulus)
        return [pow(root, i, self.modulus) for i in range(n)]

    def inv(self, x: int) -> int:
        return pow(x, -1, self.modulus)

    def encode_vec(self, vec: Iterable[SupportsIndex]) -> Bytes:
        """The wire encoding of integers of any size and sign, reduced."""
        size = self.encoded_size
        parts = ((operator.index(x) % self.modulus).to_bytes(size, "little") for x in vec)
        return np.frombuffer(bytearray().join(parts), np.uint8)

    def decode_vec(self, encoded: Bytes | bytes) -> list[int]:
        """The integers in a wire encoding, each from 0 to below the modulus."""
        data, size = bytes(memoryview(encoded)), self.encoded_size  # type: ignore[arg-type]
        if len(data) % size:
            raise ValueError(f"{len(data)} bytes are not a whole number of {size}-byte elements")
        vec = [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]
        if any(x >= self.modulus for x in vec):
            raise ValueError("an encoded element is not below the modulus")
        return vec

    def empty(self, *shape: int) -> Elements:
        return np.empty(shape, self.dtype)

    def zeros(self, *shape: int) -> Elements:
        return np.zeros(shape, self.dtype)

    def scratch(self, count: int) -> Elements:
        """Room for a kernel to keep so many of `lanes.Several`."""
        from parties.crypto.lanes import scratch  # It imports numba.

        return scratch(8 * self.encoded_size, count)

    def vec(self, values: Iterable[SupportsIndex]) -> Elements:
        """Integers of any size and sign as a vector of elements."""
        return self.encode_vec(values).view(self.dtype)

    def from_naturals(self, values: Integers) -> Elements:
        """An array of integers, none negative, as elements."""
        if values.dtype == object:
            return self.vec(values.flat).reshape(values.shape)
        words = np.zeros((*values.shape, self.encoded_size // 8), "<u8")
        words[..., 0] = values
        if self.modulus < 2**64:
            words %= self.modulus
        return words.view(self.dtype)[..., 0]

    def from_bytes(self, rows: Bytes) -> tuple[Elements, Mask]:
        """Each row as elements, and whether it decodes. What does not is garbage to compute on."""
        elements = _dense_rows(rows).view(self.dtype)
        ok = np.empty(len(rows), np.bool_)
        _all_reduced(elements, ok)
        return elements, ok

    def to_bytes(self, elements: Elements) -> Bytes:
        """The wire encoding of each row, which may share its memory."""
        return _dense_rows(elements).view(np.uint8)

    def add(self, x: Elements, y: Elements) -> Elements:
        return self._elementwise(_add, x, y)

    def sub(self, x: Elements, y: Elements) -> Elements:
        return self._elementwise(_sub, x, y)

    def mul(self, x: Elements, y: Elements) -> Elements:
        return self._elementwise(_mul, x, y)

    def dot(self, x: Elements, y: Elements) -> Elements:
        """The sum of products along the last axis."""
        shape = np.broadcast(x, y).shape
        out = self.zeros(*shape[:-1], 1)
        cubes = [_cube(x, shape), _cube(y, shape), _cube(out, out.shape)]
        if cubes[0].shape[1] > cubes[0].shape[0]:  # Lanes run along the first axis.
            cubes = [cube.swapaxes(0, 1) for cube in cubes]
        # A product in Field64 is one instruction, which lanes cannot beat.
        in_lanes = self.encoded_size > 8 and len(cubes[0]) >= ROWS_WORTH_LANES
        (_dot_in_lanes if in_lanes else _dot)(*cubes)
        return out[..., 0]

    def sum(self, x: Elements) -> Elements:
        """The sum along the last axis."""
        return self.dot(x, self.vec([1]))

    def _elementwise(self, loop: Callable[..., None], x: Elements, y: Elements) -> Elements:
        shape = np.broadcast(x, y).shape
        out = self.empty(*shape)
        loop(_cube(x, shape), _cube(y, shape), _cube(out, shape))
        return out


def _field(modulus: int, gen_order: int) -> Field:
    gen = pow(7, (modulus - 1) // gen_order, modulus)
    return Field(modulus, modulus.bit_length() // 8, gen, gen_order)


FIELD64 = _field(2**64 - 2**32 + 1, gen_order=2**32)
FIELD128 = _field(2**128 - 28 * 2**64 + 1, gen_order=2**66)


def _dense_rows(array: NDArray[Any]) -> NDArray[Any]:
    """The array with no gaps along its last axis, as a change of dtype needs."""
    return array if array.strides[-1] == array.itemsize else np.ascontiguousarray(array)


def _cube(x: Elements, shape: tuple[int, ...]) -> Elements:
    """A view of x in this shape, with leading axes added to make three."""
    if len(shape) > 3:
        raise ValueError(f"field operations take up to three axes, not {len(shape)}")
    if x.shape != shape:
        x = np.broadcast_to(x, shape)
    return x[(np.newaxis,) * (3 - len(shape)) + (...,)]


@kernel
def _all_reduced(rows: Elements, out: Mask) -> None:
    for i in range(rows.shape[0]):
        ok = True
        for j in range(rows.shape[1]):
            ok &= modular.is_reduced(rows[i, j])
        out[i] = ok


@kernel
def _add(x: Elements, y: Elements, out: Elements) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            for k in range(x.shape[2]):
                out[i, j, k] = x[i, j, k] + y[i, j, k]


@kernel
def _sub(x: Elements, y: Elements, out: Elements) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            for k in range(x.shape[2]):
                out[i, j, k] = x[i, j, k] - y[i, j, k]


@kernel
def _mul(x: Elements, y: Elements, out: Elements) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            for k in range(x.shape[2]):
                out[i, j, k] = x[i, j, k] * y[i, j, k]


@kernel
def _dot(x: Elements, y: Elements, out: Elements) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            total = modular.widen(out[i, j, 0])
            for k in range(x.shape[2]):
                total = modular.add_product(total, x[i, j, k], y[i, j, k])
            out[i, j, 0] = modular.reduce(total)


@kernel
def _dot_in_lanes(x: Elements, y: Elements, out: Elements) -> None:
    length = x.shape[2]
    for i in range(0, x.shape[0], lanes.LANES):
        for j in range(x.shape[1]):
            total = lanes.load(out, (i, j, 0))  # Zero.
            for start in range(0, length, lanes.MOST_TERMS):
                products = lanes.no_products(total)
                for k in range(start, min(start + lanes.MOST_TERMS, length)):
                    at = i, j, k
                    products = lanes.add_product(products, lanes.load(x, at), lanes.load(y, at))
                total = total + lanes.reduce(products)
            lanes.store(out, (i, j, 0), lanes.factor(total))  # `reduce` divided by R.
