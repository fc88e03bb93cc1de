"""Field elements as a numba type, so that a kernel can write `a * b + c`.

An element lies in memory just as it does on the wire. Only a `Factor` is in Montgomery form: it is
xR mod p, with R = 2^bits, so one Montgomery product of a factor and an element gives a plain
element. A product of two elements takes two, so a kernel prepares what it multiplies by often.

What is emitted is generic LLVM IR on wide integers, with no branch on an element's value.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parties.crypto.field import FIELD64, FIELD128

MODULI = {64: FIELD64.modulus, 128: FIELD128.modulus}


class _Number(types.Type):  # type: ignore[misc]
    """Belongs to the field whose modulus has this many bits."""

    def __init__(self, bits: int) -> None:
        super().__init__(f"{type(self).__name__}{bits}")
        self.bits = self.width = bits


class Element(_Number):
    """An integer below the modulus."""


class Factor(_Number):
    """An element made ready to multiply by."""


class Unreduced(_Number):
    """A sum of fewer than 2⁶⁴ products of elements."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self.width = 2 * bits + 64


def _resize(builder: ir.IRBuilder, x: ir.Value, width: int) -> ir.Value:
    return (builder.zext if width > x.type.width else builder.trunc)(x, ir.IntType(width))


def _digit(builder: ir.IRBuilder, x: ir.Value, index: int, bits: int) -> ir.Value:
    """A digit of x in base 2^bits."""
    return _resize(builder, builder.lshr(x, x.type(index * bits)), bits)


def _product(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    width = 2 * x.type.width
    return builder.mul(_resize(builder, x, width), _resize(builder, y, width))


def _p(x: ir.Value) -> ir.Value:
    return x.type(MODULI[x.type.width])


def _sub(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    """x − y, plus p if that is negative."""
    result = builder.usub_with_overflow(x, y)
    difference, borrow = builder.extract_value(result, 0), builder.extract_value(result, 1)
    correction = builder.select(borrow, _p(x), x.type(0))
    # Without this, LLVM may turn the choice into a branch, which is slow and leaks.
    correction.set_metadata("unpredictable", builder.module.add_metadata([]))
    return builder.add(difference, correction)


def _add(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    # x − (p − y) has one case to correct. x + y has two: a carry, or a sum from p up.
    return _sub(builder, x, builder.sub(_p(y), y))


def _montgomery(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    """xy/R mod p, for any x < R and y < p.

    m is chosen, a word at a time, so that mp and xy have the same low digit. Then (xy − mp)/R is
    the difference of their high digits, both of which are below p.
    """
    bits = x.type.width
    xy = _product(builder, x, y)
    word, wide, p = ir.IntType(64), ir.IntType(bits + 64), MODULI[bits]
    mp = wide(0)  # without the low words, which already agree
    for i in range(bits // 64):
        missing = builder.sub(_digit(builder, xy, i, 64), builder.trunc(mp, word))
        m = builder.mul(missing, word(pow(p, -1, 2**64)))
        mp = builder.lshr(builder.add(mp, builder.mul(builder.zext(m, wide), wide(p))), wide(64))
    return _sub(builder, _digit(builder, xy, 1, bits), builder.trunc(mp, x.type))


def _times_r(builder: ir.IRBuilder, x: ir.Value, power: int = 1) -> ir.Value:
    bits = x.type.width
    return _montgomery(builder, x, x.type(pow(2**bits, power + 1, MODULI[bits])))


def _mul(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return _montgomery(builder, x, _times_r(builder, y))


def _define(
    operation: Callable[..., Any], left: type, right: type, emit: Callable[..., ir.Value]
) -> None:
    """Teach numba an operator whose result has the type of its left operand."""

    def result_type(x: Any, y: Any) -> Any:
        return x if (type(x), type(y)) == (left, right) and x.bits == y.bits else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return emit(builder, *args)

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, left, right)(lower)


def _model(manager: Any, number: _Number) -> Any:
    return models.PrimitiveModel(manager, number, ir.IntType(number.width))


register_model(Element)(_model)
register_model(Factor)(_model)
register_model(Unreduced)(_model)
_define(operator.add, Element, Element, _add)
_define(operator.sub, Element, Element, _sub)
_define(operator.mul, Element, Element, _mul)
_define(operator.mul, Element, Factor, _montgomery)
_define(operator.mul, Factor, Factor, _montgomery)


@intrinsic  # type: ignore[untyped-decorator]
def factor(typing_context: Any, x: Element) -> Any:
    """x, to stand on the right of `*` at half the cost."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _times_r(builder, args[0])

    return Factor(x.bits)(Element(x.bits)), lower


@intrinsic  # type: ignore[untyped-decorator]
def is_reduced(typing_context: Any, x: Element) -> Any:
    """Whether bytes that came from outside really are an element."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.icmp_unsigned("<", args[0], _p(args[0]))

    return types.boolean(Element(x.bits)), lower


@intrinsic  # type: ignore[untyped-decorator]
def widen(typing_context: Any, x: Element) -> Any:
    """Start a sum of products at x."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _resize(builder, args[0], signature.return_type.width)

    return Unreduced(x.bits)(Element(x.bits)), lower


@intrinsic  # type: ignore[untyped-decorator]
def add_product(typing_context: Any, total: Unreduced, x: Element, y: Element) -> Any:
    """total + xy, over the integers."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.add(args[0], _resize(builder, _product(builder, *args[1:]), total.width))

    element = Element(total.bits)
    return total(Unreduced(total.bits), element, element), lower


@intrinsic  # type: ignore[untyped-decorator]
def reduce(typing_context: Any, total: Unreduced) -> Any:
    """End a sum of products."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        low, middle, high = (_digit(builder, args[0], i, total.bits) for i in range(3))
        upper = _add(builder, _times_r(builder, middle), _times_r(builder, high, power=2))
        return _add(builder, _sub(builder, low, _p(low)), upper)  # low < R < 2p

    return Element(total.bits)(Unreduced(total.bits)), lower
