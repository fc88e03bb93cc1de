"""Several field elements as one numba type, each in a lane of the processor's vectors.

A kernel `load`s elements from consecutive rows, works on them with `+`, `-` and `*`, and `store`s
them. `*` is the Montgomery product xy/R, so a plain product is `x * factor(y)`.

A value is a vector for each signed limb of 28 bits. It is any integer in its class modulo p whose
limbs are at most a little over their width, and only `store` reduces it fully. Limbs multiply as 32
bits by 32, which vector units do in one instruction, so this is generic LLVM IR. It has no branch
on an element's value.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parties.crypto import radix
from parties.crypto.field import Elements
from parties.crypto.modular import MODULI
from parties.crypto.radix import VECTOR, WORD, Limbs, each, low, rows_from

LANES = radix.LANES
_WIDTH = 28
MOST_TERMS = 24
"""Of a sum of products. Each adds up to five products of limbs to a column of 63 bits."""


class _Arithmetic:
    """Emits the IR for the field whose modulus has this many bits."""

    def __init__(self, builder: ir.IRBuilder, bits: int) -> None:
        self._builder, self._bits = builder, bits
        self._count = _limb_count(bits)
        self._top_width = bits - _WIDTH * (self._count - 1)
        self._modulus = self._digits(MODULI[bits])

    def add(self, x: Limbs, y: Limbs) -> Limbs:
        return self._fit(list(map(self._builder.add, x, y)))

    def sub(self, x: Limbs, y: Limbs) -> Limbs:
        return self._fit(list(map(self._builder.sub, x, y)))

    def mul(self, x: Limbs, y: Limbs) -> Limbs:
        """A function of its own. Inlined in a loop, it gets multiplications of 64 bits by 64."""
        builder, slot = self._builder, ir.ArrayType(VECTOR, self._count)
        kind = ir.FunctionType(ir.VoidType(), [slot.as_pointer()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, f"lanes_mul{self._bits}")
        if function.is_declaration:
            function.linkage = "internal"
            function.attributes.add("noinline")
            inner = ir.IRBuilder(function.append_basic_block())
            field = _Arithmetic(inner, self._bits)
            operands = (cgutils.unpack_tuple(inner, inner.load(arg)) for arg in function.args)
            product = field.reduce(field.add_product(field.no_products(), *operands))
            inner.store(cgutils.pack_array(inner, product), function.args[0])
            inner.ret_void()
        slots = [cgutils.alloca_once_value(builder, cgutils.pack_array(builder, v)) for v in (x, y)]
        builder.call(function, slots)
        return list(cgutils.unpack_tuple(builder, builder.load(slots[0])))

    def factor(self, x: Limbs) -> Limbs:
        r_squared = pow(2, 2 * _WIDTH * self._count, MODULI[self._bits])
        return self.mul(x, list(map(each, self._digits(r_squared))))

    def no_products(self) -> Limbs:
        return [each(0)] * (2 * self._count - 1)

    def add_product(self, columns: Limbs, x: Limbs, y: Limbs) -> Limbs:
        builder, columns = self._builder, list(columns)
        x, y = (list(map(self._narrow, limbs)) for limbs in (x, y))
        for i in range(self._count):
            for j in range(self._count):
                columns[i + j] = builder.add(columns[i + j], builder.mul(x[i], y[j]))
        return columns

    def reduce(self, columns: Limbs) -> Limbs:
        """Divide by R. p is 1 modulo a limb, so subtracting limb·p clears the lowest limb."""
        builder = self._builder
        for _ in range(self._count):
            lowest, columns = columns[0], [*columns[1:], each(0)]
            columns = self._subtract(columns, low(builder, lowest, _WIDTH), self._modulus[1:])
            columns[0] = builder.add(columns[0], builder.ashr(lowest, each(_WIDTH)))
        return self._carry(columns[: self._count])

    def from_words(self, words: Limbs) -> Limbs:
        x = [each(0)] * self._count
        for limb, word, start in self._overlaps():
            part = low(self._builder, self._shift_left(words[word], -start), _WIDTH)
            x[limb] = self._builder.or_(x[limb], part)
        return x

    def to_words(self, x: Limbs) -> Limbs:
        """From 0 to below p."""
        builder, x = self._builder, self._carry(self._centre(x))
        minus_one_if_negative = builder.ashr(x[-1], each(63))
        x = self._carry(self._subtract(x, minus_one_if_negative, self._modulus))
        words = [each(0)] * (self._bits // 64)
        for limb, word, start in self._overlaps():
            words[word] = builder.or_(words[word], self._shift_left(x[limb], start))
        return words

    def _fit(self, x: Limbs) -> Limbs:
        """All limbs are carried at once, which leaves each a little over its width."""
        builder, x = self._builder, self._centre(x)
        rests = [*(low(builder, limb, _WIDTH) for limb in x[:-1]), x[-1]]
        overs = [each(0), *(builder.ashr(limb, each(_WIDTH)) for limb in x[:-1])]
        return list(map(builder.add, rests, overs))

    def _carry(self, x: Limbs) -> Limbs:
        """Each limb into its width. The top one keeps the sign."""
        builder, x = self._builder, list(x)
        for i in range(self._count - 1):
            x[i + 1] = builder.add(x[i + 1], builder.ashr(x[i], each(_WIDTH)))
            x[i] = low(builder, x[i], _WIDTH)
        return x

    def _centre(self, x: Limbs) -> Limbs:
        """Subtract about the nearest multiple of p, which leaves little more than ±p/2."""
        rounded = self._builder.add(x[-1], each(2 ** (self._top_width - 1)))
        return self._subtract(x, self._builder.ashr(rounded, each(self._top_width)), self._modulus)

    def _subtract(self, x: Limbs, multiple: ir.Value, digits: list[int]) -> Limbs:
        builder, x = self._builder, list(x)
        for i, digit in enumerate(digits):
            is_shift = abs(digit).bit_count() <= 1
            term = builder.mul(multiple if is_shift else self._narrow(multiple), each(abs(digit)))
            x[i] = (builder.sub if digit > 0 else builder.add)(x[i], term)
        return x

    def _narrow(self, x: ir.Value) -> ir.Value:
        """This changes nothing. It tells LLVM that the narrow multiplication will do."""
        return self._builder.ashr(self._builder.shl(x, each(32)), each(32))

    def _shift_left(self, x: ir.Value, by: int) -> ir.Value:
        return self._builder.shl(x, each(by)) if by >= 0 else self._builder.lshr(x, each(-by))

    def _digits(self, number: int) -> list[int]:
        """Signed, so that most of those of p are zero."""
        digits, half = [], 2 ** (_WIDTH - 1)
        for _ in range(self._count):
            number, rest = divmod(number + half, 2 * half)
            digits.append(rest - half)
        return digits

    def _overlaps(self) -> list[tuple[int, int, int]]:
        """Each limb, each word that holds some of it, and where in that word the limb starts."""
        return [
            (limb, word, start)
            for limb in range(self._count)
            for word in range(self._bits // 64)
            if -_WIDTH < (start := _WIDTH * limb - 64 * word) < 64
        ]


class _Vectors(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int, count: int) -> None:
        super().__init__(f"{type(self).__name__}{bits}")
        self.bits, self.count = bits, count


class Several(_Vectors):
    """An element in each lane."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits, _limb_count(bits))


class Products(_Vectors):
    """A sum of at most `MOST_TERMS` products in each lane."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits, 2 * _limb_count(bits) - 1)


def _limb_count(bits: int) -> int:
    return bits // _WIDTH + 1


def size_in_bytes(bits: int) -> int:
    """Of a `Several` in an array."""
    return _limb_count(bits) * LANES * 8


def scratch(bits: int, count: int) -> Elements:
    """An array that a kernel sees as `Several`s. It starts at a cache line, as vectors like."""
    size = size_in_bytes(bits)
    room = np.empty(count * size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][: count * size].view(f"V{size}")


def _lowering(emit: Callable[..., Limbs]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        operands = (list(cgutils.unpack_tuple(builder, arg)) for arg in args)
        result = emit(_Arithmetic(builder, signature.return_type.bits), *operands)
        return cgutils.pack_array(builder, result)

    return lower


def _define(operation: Callable[..., Any], emit: Callable[..., Limbs]) -> None:
    def result_type(x: Any, y: Any) -> Any:
        return x if isinstance(x, Several) and x == y else None

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, Several, Several)(_lowering(emit))


def _model(manager: Any, kind: _Vectors) -> Any:
    return models.PrimitiveModel(manager, kind, ir.ArrayType(VECTOR, kind.count))


register_model(Several)(_model)
register_model(Products)(_model)
_define(operator.add, _Arithmetic.add)
_define(operator.sub, _Arithmetic.sub)
_define(operator.mul, _Arithmetic.mul)


@intrinsic  # type: ignore[untyped-decorator]
def factor(typing_context: Any, x: Several) -> Any:
    """xR. Sums, differences and products of factors are factors."""
    return x(x), _lowering(_Arithmetic.factor)


@intrinsic  # type: ignore[untyped-decorator]
def no_products(typing_context: Any, like: Several) -> Any:
    """Start a sum of products."""
    return Products(like.bits)(like), _lowering(lambda field, _: field.no_products())


@intrinsic  # type: ignore[untyped-decorator]
def add_product(typing_context: Any, total: Products, x: Several, y: Several) -> Any:
    """total + xy, over the integers."""
    return total(total, x, y), _lowering(_Arithmetic.add_product)


@intrinsic  # type: ignore[untyped-decorator]
def reduce(typing_context: Any, total: Products) -> Any:
    """End a sum of products. As with `*`, it is divided by R."""
    return Several(total.bits)(total), _lowering(_Arithmetic.reduce)


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """`array[index]`, and what follows it along the first axis. Spare lanes repeat the last."""
    bits = array.dtype.bits

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        cells = _cells(context, builder, signature, args)
        joined = [builder.load(cell, align=1) for cell in cells]
        while len(joined) > 1:
            size = 2 * joined[0].type.count
            pairs = zip(joined[::2], joined[1::2], strict=True)
            joined = [_pick(builder, first, second, range(size)) for first, second in pairs]
        step, whole = bits // 64, joined[0]
        words = [_pick(builder, whole, whole, range(i, LANES * step, step)) for i in range(step)]
        return cgutils.pack_array(builder, _Arithmetic(builder, bits).from_words(words))

    return Several(bits)(array, index), lower


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, index: Any, x: Several) -> Any:
    """To where `load` reads. Spare lanes go to the last row too, so they must equal its lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        words = _Arithmetic(builder, x.bits).to_words(list(cgutils.unpack_tuple(builder, args[2])))
        for lane, cell in enumerate(_cells(context, builder, signature, args)):
            element = _pick(builder, words[0], words[-1], range(lane, LANES * len(words), LANES))
            builder.store(element, cell, align=1)

    return types.void(array, index, x), lower


def _pick(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, places: range) -> ir.Value:
    """A vector of the words at these places in the two, joined."""
    mask = ir.VectorType(ir.IntType(32), len(places))(list(places))
    return builder.shuffle_vector(first, second, mask)


def _cells(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> list[ir.Value]:
    """The address of each lane's element, as a vector of its words."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    first, *rest = cgutils.unpack_tuple(builder, args[1])
    words = ir.VectorType(WORD, kind.dtype.bits // 64).as_pointer()
    cells = []
    for row in rows_from(builder, first, array):
        cell = cgutils.get_item_pointer(context, builder, kind, array, [row, *rest])
        cells.append(builder.bitcast(cell, words))
    return cells
