"""TurboSHAKE128 (RFC 9861) of many messages of one length.

Several sponges run side by side, one in each lane of a vector. LLVM maps the vectors to whatever
the processor has.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from parties.crypto import radix
from parties.crypto.field import Bytes
from parties.crypto.kernel import kernel
from parties.crypto.rows import join_rows

RATE = 168
_RATE_WORDS = RATE // 8
_ROUNDS = 12
_SPONGES = radix.LANES

_Words = NDArray[np.uint64]


def turboshake128(parts: Sequence[Bytes], domain: int, length: int) -> Bytes:
    """`length` bytes for each message, a message being one row of all the parts, joined.

    A part with one axis is the same in every message.
    """
    size = sum(part.shape[-1] for part in parts)
    padding = bytes([domain]).ljust(RATE - size % RATE, b"\0")
    padded = join_rows([*parts, np.frombuffer(padding, np.uint8)])
    padded[:, -1] |= 0x80

    out = np.empty((len(padded), -(-length // RATE) * RATE), np.uint8)
    _sponge(padded.view("<u8"), out.view("<u8"))
    return out[:, :length]


@kernel
def _sponge(padded: _Words, out: _Words) -> None:
    state = np.empty((25, _SPONGES), np.uint64)
    for row in range(0, len(padded), _SPONGES):
        for word in range(25):
            for sponge in range(_SPONGES):
                state[word, sponge] = 0
        for start in range(0, padded.shape[1], _RATE_WORDS):
            if start:
                _permute(state)
            _absorb(state, padded, row, start)
        for start in range(0, out.shape[1], _RATE_WORDS):
            _permute(state)
            _squeeze(state, out, row, start)


@intrinsic  # type: ignore[untyped-decorator]
def _absorb(typing_context: Any, state: Any, words: Any, row: Any, start: Any) -> Any:
    """XOR a block of each row, from that one on, into its sponge."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        for own, cells in _block(context, builder, signature, args):
            block = radix.each(0)
            for sponge, cell in enumerate(cells):
                block = builder.insert_element(block, builder.load(cell), radix.WORD(sponge))
            builder.store(builder.xor(builder.load(own, align=8), block), own, align=8)

    return types.void(state, words, row, start), lower


@intrinsic  # type: ignore[untyped-decorator]
def _squeeze(typing_context: Any, state: Any, words: Any, row: Any, start: Any) -> Any:
    """Copy each sponge's block to its row, from that one on."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        for own, cells in _block(context, builder, signature, args):
            block = builder.load(own, align=8)
            for sponge, cell in enumerate(cells):
                builder.store(builder.extract_element(block, radix.WORD(sponge)), cell)

    return types.void(state, words, row, start), lower


def _block(
    context: Any, builder: ir.IRBuilder, signature: Any, args: Any
) -> Iterator[tuple[ir.Value, list[ir.Value]]]:
    """For each word of a block, its address in the state, and in each sponge's dense row.

    Sponges that are left over at the end repeat the last row.
    """
    kind, (first_row, start) = signature.args[1], args[2:]
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    state = builder.bitcast(data, radix.VECTOR.as_pointer())
    words = context.make_array(kind)(context, builder, args[1])
    starts = [
        cgutils.get_item_pointer(context, builder, kind, words, [row, start])
        for row in radix.rows_from(builder, first_row, words)
    ]
    for word in map(radix.WORD, range(_RATE_WORDS)):
        yield builder.gep(state, [word]), [builder.gep(each, [word]) for each in starts]


@intrinsic  # type: ignore[untyped-decorator]
def _permute(typing_context: Any, state: Any) -> Any:
    """Keccak-p[1600, 12], in place, on each column of a dense array of 25 rows."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        word = ir.IntType(64)
        vector = ir.VectorType(word, _SPONGES)
        data = context.make_array(state)(context, builder, args[0]).data
        lanes = builder.bitcast(data, vector.as_pointer())
        cells = {(x, y): builder.gep(lanes, [word(x + 5 * y)]) for y in range(5) for x in range(5)}
        constants = [vector([c] * _SPONGES) for c in _round_constants()][-_ROUNDS:]
        table = cgutils.global_constant(
            builder, "round_constants", ir.ArrayType(vector, _ROUNDS)(constants)
        )
        # Between rounds the state is in variables, which LLVM keeps in registers if it can.
        variables = {
            at: cgutils.alloca_once_value(builder, builder.load(cell, align=8))
            for at, cell in cells.items()
        }
        with cgutils.for_range(builder, word(_ROUNDS)) as loop:
            a = {at: builder.load(variable) for at, variable in variables.items()}
            constant = builder.load(builder.gep(table, [word(0), loop.index]), align=8)
            for at, lane in _round(builder, a, constant):
                builder.store(lane, variables[at])
        for at, variable in variables.items():
            builder.store(builder.load(variable), cells[at], align=8)

    return types.void(state), lower


def _round(
    builder: ir.IRBuilder, a: dict[tuple[int, int], ir.Value], constant: ir.Value
) -> Iterator[tuple[tuple[int, int], ir.Value]]:
    """Emit one round (FIPS 202, section 3.2), a plane at a time to keep few values alive."""

    def xor(first: ir.Value, *rest: ir.Value) -> ir.Value:
        return builder.xor(first, xor(*rest)) if rest else first

    def rotate(lane: ir.Value, by: int) -> ir.Value:
        if by == 0:
            return lane
        left, right = lane.type([by] * _SPONGES), lane.type([64 - by] * _SPONGES)
        return builder.or_(builder.shl(lane, left), builder.lshr(lane, right))

    rho = _rho_offsets()
    parity = [xor(*(a[x, y] for y in range(5))) for x in range(5)]
    theta = [xor(parity[x - 1], rotate(parity[(x + 1) % 5], 1)) for x in range(5)]
    for y in range(5):
        pi = [((x + 3 * y) % 5, x) for x in range(5)]
        b = [rotate(xor(a[at], theta[at[0]]), rho[at]) for at in pi]
        for x in range(5):
            chi = xor(b[x], builder.and_(builder.not_(b[(x + 1) % 5]), b[(x + 2) % 5]))
            yield (x, y), xor(chi, constant) if x == y == 0 else chi


def _rho_offsets() -> dict[tuple[int, int], int]:
    offsets, x, y = {(0, 0): 0}, 1, 0
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def _round_constants() -> Iterator[int]:
    """All 24 of Keccak-f, from the shift register x⁸ + x⁶ + x⁵ + x⁴ + 1."""
    register = 1
    for _ in range(24):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = (register << 1) ^ (0x171 * (register >> 7))
        yield constant
