"""Two ways to split integers modulo 2²⁵⁵ − 19 into limbs, and the LLVM IR of their arithmetic.

A value is a vector for each limb, with a lane for each integer. `Narrow` has ten limbs, of 26 and
25 bits in turn. Any two then multiply as 32 bits by 32, which every vector unit does in one
instruction, so it is generic IR. `Wide` has five of 51 bits, and needs AVX-512 IFMA.
"""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any, ClassVar

from llvmlite import binding, ir
from numba.core import cgutils, config

PRIME = 2**255 - 19
WORD = ir.IntType(64)

Limbs = list[ir.Value]


def _has(feature: str) -> bool:
    """Of the processor that numba compiles for, which its settings can make another than this."""
    if config.CPU_FEATURES is not None:
        return f"+{feature}" in config.CPU_FEATURES.split(",")
    return bool(config.ENABLE_AVX and binding.get_host_cpu_features().get(feature))


LANES = 8 if _has("avx512f") else 4
VECTOR = ir.VectorType(WORD, LANES)


def each(number: int) -> ir.Value:
    return VECTOR([number] * LANES)


def low(builder: ir.IRBuilder, x: ir.Value, bits: int) -> ir.Value:
    return builder.and_(x, each(2**bits - 1))


def rows_from(builder: ir.IRBuilder, first: ir.Value, array: Any) -> list[ir.Value]:
    """A row of numba's array for each lane, from the first on. Spare lanes repeat the last."""
    last = builder.sub(builder.extract_value(array.shape, 0), WORD(1))
    rows = (builder.add(first, WORD(lane)) for lane in range(LANES))
    return [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]


class Radix(ABC):
    """A product is carried: no limb is more than a thousandth over its width."""

    starts: ClassVar[list[int]]
    """The first bit of each limb, and then 255."""

    def __init__(self) -> None:
        self.widths = [stop - start for start, stop in pairwise(self.starts)]
        self.count = len(self.widths)

    @abstractmethod
    def mul(self, builder: ir.IRBuilder, x: Limbs, y: Limbs | None = None) -> Limbs:
        """xy by the schoolbook, or x² with each cross term once."""

    @abstractmethod
    def scale(self, builder: ir.IRBuilder, x: Limbs, factor: int) -> Limbs:
        """By a constant below 2³²."""

    def add(self, builder: ir.IRBuilder, x: Limbs, y: Limbs) -> Limbs:
        return self._fit(builder, list(map(builder.add, x, y)))

    def sub(self, builder: ir.IRBuilder, x: Limbs, y: Limbs) -> Limbs:
        """x + 2p − y, so that no limb is negative."""
        places = zip(self.starts[:-1], self.widths, strict=True)
        twice_p = [each(2 * (PRIME >> start & 2**width - 1)) for start, width in places]
        return self._fit(builder, list(map(builder.sub, map(builder.add, x, twice_p), y)))

    def canonical(self, builder: ir.IRBuilder, x: Limbs) -> Limbs:
        """Below p, and with each limb within its width."""
        x = self._carry(builder, x, list(range(self.count)))
        is_over = each(19)  # x is at least p just if x + 19 reaches 2²⁵⁵.
        for limb, width in zip(x, self.widths, strict=True):
            is_over = builder.lshr(builder.add(limb, is_over), each(width))
        x[0] = builder.add(x[0], builder.mul(is_over, each(19)))
        x = self._carry(builder, x, list(range(self.count - 1)))
        return [*x[:-1], low(builder, x[-1], self.widths[-1])]

    def _fit(self, builder: ir.IRBuilder, x: Limbs) -> Limbs:
        """Make a sum or a difference fit to be multiplied."""
        return x

    def _carry(self, builder: ir.IRBuilder, x: Limbs, order: list[int]) -> Limbs:
        x = list(x)
        for i in order:
            over = builder.lshr(x[i], each(self.widths[i]))
            x[i] = low(builder, x[i], self.widths[i])
            if i == self.count - 1:  # 2²⁵⁵ is 19.
                over = builder.mul(over, each(19))
            x[(i + 1) % self.count] = builder.add(x[(i + 1) % self.count], over)
        return x


class Narrow(Radix):
    """Sums are not carried. Even so, 19 times a limb fits in 32 bits, and a column in 63."""

    starts: ClassVar = [(51 * i + 1) // 2 for i in range(11)]
    _TWO_CHAINS: ClassVar = [0, 4, 1, 5, 2, 6, 3, 7, 4, 8, 9, 0]
    """An order of carries in which each need not wait for the one before."""

    def mul(self, builder: ir.IRBuilder, x: Limbs, y: Limbs | None = None) -> Limbs:
        is_square, y = y is None, y or x
        columns = [each(0)] * 10
        for i in range(10):
            for j in range(i if is_square else 0, 10):
                # Two odd limbs each start half a bit late.
                doublings = (i & j & 1) + (is_square and i != j)
                left = builder.shl(x[i], each(doublings))
                right = self._times_19(builder, y[j]) if i + j >= 10 else y[j]
                k = (i + j) % 10
                columns[k] = builder.add(columns[k], self._product(builder, left, right))
        return self._carry(builder, columns, self._TWO_CHAINS)

    def scale(self, builder: ir.IRBuilder, x: Limbs, factor: int) -> Limbs:
        scaled = [self._product(builder, limb, each(factor)) for limb in x]
        return self._carry(builder, scaled, self._TWO_CHAINS)

    @staticmethod
    def _product(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        """The masks change nothing. They tell LLVM that the narrow multiplication will do."""
        return builder.mul(low(builder, x, 32), low(builder, y, 32))

    @staticmethod
    def _times_19(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        """In halves of a word, since LLVM would widen a `_product` by a constant."""
        halves = ir.VectorType(ir.IntType(32), 2 * LANES)
        product = builder.mul(builder.bitcast(x, halves), halves([19] * 2 * LANES))
        return builder.bitcast(product, x.type)


class Wide(Radix):
    """IFMA reads only 52 bits of a limb, so sums are carried too. No column reaches 2⁶¹."""

    starts: ClassVar = [51 * i for i in range(6)]

    def mul(self, builder: ir.IRBuilder, x: Limbs, y: Limbs | None = None) -> Limbs:
        if y is not None:
            terms = [(i + j, x[i], y[j]) for i in range(5) for j in range(5)]
            return self._reduce(builder, self._columns(builder, terms))
        cross = self._columns(builder, [(i + j, x[i], x[j]) for i in range(5) for j in range(i)])
        own = self._columns(builder, [(2 * i, x[i], x[i]) for i in range(5)])
        return self._reduce(builder, list(map(builder.add, own, map(builder.add, cross, cross))))

    def scale(self, builder: ir.IRBuilder, x: Limbs, factor: int) -> Limbs:
        terms = [(i, limb, each(factor)) for i, limb in enumerate(x)]
        return self._reduce(builder, self._columns(builder, terms))

    def _fit(self, builder: ir.IRBuilder, x: Limbs) -> Limbs:
        """All limbs are carried at once, which leaves each a little over its width."""
        overs, rests = (
            [builder.lshr(limb, each(51)) for limb in x],
            [low(builder, v, 51) for v in x],
        )
        first = self._multiply_add(builder, "l", rests[0], overs[4], each(19))
        return [first, *map(builder.add, rests[1:], overs)]

    def _columns(self, builder: ir.IRBuilder, terms: list[tuple[int, ir.Value, ir.Value]]) -> Limbs:
        """Adds each product at its place. The high half starts one bit into the next limb."""
        lows, highs = [each(0)] * 10, [each(0)] * 10
        for place, a, b in terms:
            lows[place] = self._multiply_add(builder, "l", lows[place], a, b)
            highs[place + 1] = self._multiply_add(builder, "h", highs[place + 1], a, b)
        return list(map(builder.add, lows, map(builder.add, highs, highs)))

    def _reduce(self, builder: ir.IRBuilder, columns: Limbs) -> Limbs:
        folded = (builder.mul(column, each(19)) for column in columns[5:])
        return self._fit(builder, list(map(builder.add, columns[:5], folded)))

    @staticmethod
    def _multiply_add(builder: ir.IRBuilder, half: str, *operands: ir.Value) -> ir.Value:
        kind, name = ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.x86.avx512.vpmadd52{half}.uq.512"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


RADIX = Wide() if _has("avx512ifma") and LANES == 8 else Narrow()
