"""The gadgets and validity circuits of draft-irtf-cfrg-vdaf-20, section 7.4 and appendix A."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from parties.crypto.arguments import integer, naturals
from parties.crypto.field import ROWS_WORTH_LANES, Elements, Field, Integers
from parties.crypto.flp import Valid, proof_len
from parties.crypto.kernel import kernel

if TYPE_CHECKING:
    from parties.crypto import lanes, modular


@dataclass(frozen=True)
class ParallelSumMul:
    """ParallelSum(Mul, count): x₀x₁ + x₂x₃ + …. With a count of 1 it is Mul."""

    count: int

    @property
    def arity(self) -> int:
        return 2 * self.count

    def eval(self, field: Field, inputs: Elements) -> Elements:
        return field.dot(inputs[..., 0::2], inputs[..., 1::2])


class Range2:
    """PolyEval for x² − x, whose roots are 0 and 1."""

    arity = 1

    def eval(self, field: Field, inputs: Elements) -> Elements:
        x = inputs[..., 0]
        return field.sub(field.mul(x, x), x)


class RangeCheckedInt:
    """Integers as bits with the weights 1, 2, 4, …, the last cut so that they add up to the most.

    Whatever the bits are, their value is then in range.
    """

    def __init__(self, field: Field, max_measurement: int) -> None:
        self.field = field
        self.most = integer("max_measurement", max_measurement, 1, field.modulus - 1)
        self.bits = self.most.bit_length()
        self._rest_most = 2 ** (self.bits - 1) - 1
        self._last_weight = self.most - self._rest_most
        self._weights = field.vec([*(2**i for i in range(self.bits - 1)), self._last_weight])

    def encode(self, values: Integers) -> Integers:
        """The bits, along a new last axis."""
        values = values.astype(np.int64 if self.bits < 64 else object)
        last = (values > self._rest_most).astype(np.int64).astype(values.dtype)
        packed = values - last * self._last_weight + (last << (self.bits - 1))
        bits = packed[..., np.newaxis] >> np.arange(self.bits)
        bits &= 1
        return np.asarray(bits, np.int64)

    def decode(self, bits: Elements) -> Elements:
        return self.field.dot(bits, self._weights)


def require_no_wrap(field: Field, num_measurements: int, most: int) -> None:
    if int(num_measurements) * most >= field.modulus:
        raise ValueError(
            f"num_measurements is {num_measurements}, and so many values of up to {most} may add "
            "up to more than the field holds. Use smaller batches, or a smaller max_measurement."
        )


class Count(Valid[int]):
    """x·x − x = 0."""

    gadget_calls = meas_len = eval_output_len = output_len = 1
    joint_rand_len = 0

    def __init__(self, field: Field) -> None:
        self.field = field
        self.gadget = ParallelSumMul(1)

    def check(self, measurements: ArrayLike) -> Integers:
        return naturals("measurements", measurements, row=(), most=1)

    def encode(self, measurements: Integers) -> Integers:
        return measurements.astype(np.int64)[:, np.newaxis]

    def wire(self, meas: Elements, joint_rand: Elements, num_shares: int, inputs: Elements) -> None:
        inputs[:] = meas[:, :, np.newaxis]

    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        return self.field.sub(gadget_outputs, meas)

    def truncate(self, meas: Elements) -> Elements:
        return meas

    def decode(self, output: list[int], num_measurements: int) -> int:
        return output[0]


class Sum(Valid[int]):
    """x² − x = 0 for each bit x of an integer."""

    joint_rand_len = 0
    output_len = 1

    def __init__(self, field: Field, max_measurement: int) -> None:
        self.field = field
        self.range = RangeCheckedInt(field, max_measurement)
        self.max_measurement = self.range.most
        self.gadget = Range2()
        self.gadget_calls = self.meas_len = self.eval_output_len = self.range.bits

    def check(self, measurements: ArrayLike) -> Integers:
        return naturals("measurements", measurements, row=(), most=self.range.most)

    def encode(self, measurements: Integers) -> Integers:
        return self.range.encode(measurements)

    def wire(self, meas: Elements, joint_rand: Elements, num_shares: int, inputs: Elements) -> None:
        inputs[:] = meas[:, :, np.newaxis]

    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        return gadget_outputs

    def truncate(self, meas: Elements) -> Elements:
        return self.range.decode(meas)[:, np.newaxis]

    def decode(self, output: list[int], num_measurements: int) -> int:
        require_no_wrap(self.field, num_measurements, self.range.most)
        return output[0]


class BitVector(Valid[list[int]]):
    """What SumVec and Histogram share: a gadget call for each chunk x of the measurement.

    With a joint random r of its own it gives Σ rʲ⁺¹·xⱼ·(xⱼ − 1), which is zero if all are bits.
    """

    def __init__(self, field: Field, meas_len: int, chunk_length: int | None) -> None:
        if chunk_length is None:
            chunk_length = choose_chunk_length(meas_len)
        self.field = field
        self.meas_len = meas_len
        self.chunk_length = integer("chunk_length", chunk_length, 1)
        self.gadget = ParallelSumMul(self.chunk_length)
        self.gadget_calls = self.joint_rand_len = -(-meas_len // self.chunk_length)

    def wire(self, meas: Elements, joint_rand: Elements, num_shares: int, inputs: Elements) -> None:
        if len(meas) != len(inputs) or joint_rand.shape != inputs.shape[:2]:
            raise ValueError("each row needs a measurement, and joint randomness for every call")
        constants = self.field.vec([0, self.field.inv(num_shares)])
        _wire_bit_checks(meas, joint_rand, constants, inputs)

    def weigh_inputs(
        self, meas: Elements, joint_rand: Elements, num_shares: int, weights: Elements
    ) -> Elements:
        """The same without writing the inputs down, which is most of a verifier's work."""
        field, rows, calls = self.field, len(meas), self.gadget_calls
        if rows < ROWS_WORTH_LANES:
            return super().weigh_inputs(meas, joint_rand, num_shares, weights)
        if not joint_rand.shape == weights.shape == (rows, calls):
            raise ValueError("each row needs joint randomness and a weight for every call")
        constants = field.vec([0, field.inv(num_shares)])[np.newaxis]
        out = field.empty(rows, self.gadget.arity)
        _weigh_bit_checks(meas, joint_rand, weights, constants, field.scratch(3 * calls), out)
        return out

    def decode(self, output: list[int], num_measurements: int) -> list[int]:
        return output


class SumVec(BitVector):
    """The bits of `length` integers."""

    eval_output_len = 1

    def __init__(
        self, field: Field, length: int, max_measurement: int, chunk_length: int | None
    ) -> None:
        self.output_len = integer("length", length, 1)
        self.range = RangeCheckedInt(field, max_measurement)
        self.max_measurement = self.range.most
        super().__init__(field, self.output_len * self.range.bits, chunk_length)

    def check(self, measurements: ArrayLike) -> Integers:
        return naturals("measurements", measurements, row=(self.output_len,), most=self.range.most)

    def encode(self, measurements: Integers) -> Integers:
        return self.range.encode(measurements).reshape(-1, self.meas_len)

    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        return self.field.sum(gadget_outputs)[:, np.newaxis]

    def truncate(self, meas: Elements) -> Elements:
        return self.range.decode(meas.reshape(-1, self.output_len, self.range.bits))

    def decode(self, output: list[int], num_measurements: int) -> list[int]:
        require_no_wrap(self.field, num_measurements, self.range.most)
        return output


class L1BoundSum(SumVec):
    """The bits of `length` integers, and then of their sum (draft-ietf-ppm-l1-bound-sum)."""

    eval_output_len = 2

    def __init__(self, field: Field, length: int, max_value: int, chunk_length: int | None) -> None:
        length = integer("length", length, 1)
        # Otherwise a sum could wrap round, and pass for a small one.
        max_value = integer("max_value", max_value, 1, (field.modulus - 1) // length)
        super().__init__(field, length + 1, max_value, chunk_length)
        self.output_len = length

    def check(self, measurements: ArrayLike) -> Integers:
        checked = super().check(measurements)
        if len(too_large := np.flatnonzero(self._sums(checked) > self.range.most)):
            raise ValueError(f"measurements[{too_large[0]}] adds up to more than {self.range.most}")
        return checked

    def encode(self, measurements: Integers) -> Integers:
        sums = self._sums(measurements)
        return super().encode(np.column_stack([measurements.astype(sums.dtype), sums]))

    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        field, values = self.field, self._decode(meas)
        weight_check = field.sub(field.sum(values[:, :-1]), values[:, -1])
        return np.stack([field.sum(gadget_outputs), weight_check], axis=1)

    def truncate(self, meas: Elements) -> Elements:
        return np.ascontiguousarray(self._decode(meas)[:, :-1])

    def _decode(self, meas: Elements) -> Elements:
        return self.range.decode(meas.reshape(-1, self.output_len + 1, self.range.bits))

    def _sums(self, measurements: Integers) -> Integers:
        fits = self.output_len * self.range.most < 2**63
        return np.asarray(measurements.astype(np.int64 if fits else object).sum(axis=1))


class Histogram(BitVector):
    """`length` bits that add up to one."""

    eval_output_len = 2

    def __init__(self, field: Field, length: int, chunk_length: int | None) -> None:
        self.output_len = integer("length", length, 1)
        super().__init__(field, self.output_len, chunk_length)

    def check(self, measurements: ArrayLike) -> Integers:
        return naturals("measurements", measurements, row=(), most=self.output_len - 1)

    def encode(self, measurements: Integers) -> Integers:
        return np.asarray(measurements[:, np.newaxis] == np.arange(self.meas_len), np.int64)

    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        field = self.field
        range_check = field.sum(gadget_outputs)
        sum_check = field.sub(field.sum(meas), field.vec([field.inv(num_shares)]))
        return np.stack([range_check, sum_check], axis=1)

    def truncate(self, meas: Elements) -> Elements:
        return meas


def choose_chunk_length(meas_len: int) -> int:
    """The chunk length that is cheapest to prove, of those within a tenth of the shortest proof.

    Only chunks that just fill the wire polynomials are worth trying, and the shorter those
    polynomials are, the less the prover's transforms cost.
    """
    chunks = [-(-meas_len // ((1 << k) - 1)) for k in range(1, meas_len.bit_length() + 1)]
    lengths = {chunk: proof_len(2 * chunk, -(-meas_len // chunk)) for chunk in chunks}
    return max(chunk for chunk in chunks if 10 * lengths[chunk] <= 11 * min(lengths.values()))


@kernel
def _wire_bit_checks(
    meas: Elements, joint_rand: Elements, constants: Elements, inputs: Elements
) -> None:
    zero, share_of_one = constants[0], constants[1]
    rows, calls, arity = inputs.shape
    chunk_length = arity // 2
    for row in range(rows):
        for call in range(calls):
            r = r_power = modular.factor(joint_rand[row, call])
            for j in range(chunk_length):
                index = call * chunk_length + j
                x = meas[row, index] if index < meas.shape[1] else zero
                inputs[row, call, 2 * j] = x * r_power
                inputs[row, call, 2 * j + 1] = x - share_of_one
                r_power = r_power * r


@kernel
def _weigh_bit_checks(
    meas: Elements,
    joint_rand: Elements,
    weights: Elements,
    constants: Elements,
    work: Elements,
    out: Elements,
) -> None:
    """Σ w·rʲ⁺¹·xⱼ and Σ w·(xⱼ − 1) over the calls, for each j."""
    zero, share_of_one = lanes.load(constants, (0, 0)), lanes.load(constants, (0, 1))
    rows, calls = weights.shape
    chunk_length = out.shape[1] // 2
    r, w, w_times_power = work[:calls], work[calls : 2 * calls], work[2 * calls :]
    for row in range(0, rows, lanes.LANES):
        offset = zero
        for call in range(calls):
            r[call] = lanes.factor(lanes.load(joint_rand, (row, call)))
            w[call] = w_times_power[call] = lanes.factor(lanes.load(weights, (row, call)))
            offset = offset - share_of_one * w[call]
        for j in range(chunk_length):
            for call in range(calls):
                w_times_power[call] = w_times_power[call] * r[call]
            left, right = zero, offset
            for start in range(0, calls, lanes.MOST_TERMS):
                lefts = rights = lanes.no_products(zero)
                for call in range(start, min(start + lanes.MOST_TERMS, calls)):
                    index = call * chunk_length + j
                    if index < meas.shape[1]:
                        x = lanes.load(meas, (row, index))
                        lefts = lanes.add_product(lefts, x, w_times_power[call])
                        rights = lanes.add_product(rights, x, w[call])
                left, right = left + lanes.reduce(lefts), right + lanes.reduce(rights)
            lanes.store(out, (row, 2 * j), left)
            lanes.store(out, (row, 2 * j + 1), right)
