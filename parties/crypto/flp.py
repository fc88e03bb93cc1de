"""The fully linear proof of draft-irtf-cfrg-vdaf-20, section 7.3, with a row for each report.

It serves circuits that have one gadget, of degree two, whose calls do not feed each other. Such a
circuit is an affine map into the gadget and another out of it, so all calls are made at once.
"""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from parties.crypto.field import Elements, Field, Integers, Mask
from parties.crypto.polynomial import (
    is_root_of_unity,
    lagrange_weights,
    poly_eval_batched,
    shift_evaluations,
)

AggResult = TypeVar("AggResult")


class Gadget(Protocol):
    """A polynomial of degree two in `arity` inputs."""

    @property
    def arity(self) -> int: ...

    def eval(self, field: Field, inputs: Elements) -> Elements:
        """One output for each set of inputs, which lie along the last axis."""


class Valid(ABC, Generic[AggResult]):
    """A validity circuit, and the encoding of the measurements that it accepts."""

    field: Field
    gadget: Gadget
    gadget_calls: int
    meas_len: int
    joint_rand_len: int
    eval_output_len: int
    output_len: int
    max_measurement = 1
    """The most that one report can add to an entry, before any products."""

    @abstractmethod
    def check(self, measurements: ArrayLike) -> Integers:
        """The measurements as an array, or a ValueError if any is not valid."""

    @abstractmethod
    def encode(self, measurements: Integers) -> Integers:
        """Checked measurements as (rows, meas_len) integers."""

    @abstractmethod
    def wire(self, meas: Elements, joint_rand: Elements, num_shares: int, inputs: Elements) -> None:
        """Fill in the gadget's inputs, which are (rows, gadget_calls, arity)."""

    def weigh_inputs(
        self, meas: Elements, joint_rand: Elements, num_shares: int, weights: Elements
    ) -> Elements:
        """Each input's sum over the calls, with (rows, gadget_calls) weights: (rows, arity)."""
        inputs = self.field.empty(len(meas), self.gadget_calls, self.gadget.arity)
        self.wire(meas, joint_rand, num_shares, inputs)
        return self.field.dot(inputs.swapaxes(1, 2), weights[:, np.newaxis])

    @abstractmethod
    def eval(self, meas: Elements, gadget_outputs: Elements, num_shares: int) -> Elements:
        """The circuit's (rows, eval_output_len) outputs: all zero for a valid measurement."""

    @abstractmethod
    def truncate(self, meas: Elements) -> Elements:
        """The (rows, output_len) elements that are aggregated."""

    @abstractmethod
    def decode(self, output: list[int], num_measurements: int) -> AggResult:
        """The result, from the sum of the truncated measurements."""


def wire_poly_len(gadget_calls: int) -> int:
    """The least power of two with room for the wire's seed and all the calls."""
    return 1 << gadget_calls.bit_length()


def proof_len(arity: int, gadget_calls: int) -> int:
    """A seed for each wire, then the values of the gadget polynomial."""
    return arity + 2 * wire_poly_len(gadget_calls) - 1


class Flp(Generic[AggResult]):
    """Proves that measurements satisfy a circuit, to verifiers who hold only shares."""

    def __init__(self, valid: Valid[AggResult]) -> None:
        self.valid = valid
        self.field = valid.field
        self.arity = valid.gadget.arity
        self.wire_poly_len = wire_poly_len(valid.gadget_calls)
        self.prove_rand_len = self.arity
        self.query_rand_len = 1 + (valid.eval_output_len if valid.eval_output_len > 1 else 0)
        self.proof_len = proof_len(self.arity, valid.gadget_calls)
        self.verifier_len = 1 + self.arity + 1

    def prove(self, meas: Elements, prove_rand: Elements, joint_rand: Elements) -> Elements:
        field, gadget = self.field, self.valid.gadget
        proof = field.empty(len(meas), self.proof_len)
        wire_seeds, gadget_poly = proof[:, : self.arity], proof[:, self.arity :]
        wire_seeds[:] = prove_rand

        # The gadget polynomial has twice the wires' degree, so it needs the points between theirs
        # too, all but the last.
        wires = self._wires(meas, wire_seeds, joint_rand)
        gadget_poly[:, 0::2] = gadget.eval(field, wires)
        shift_evaluations(field, wires)
        gadget_poly[:, 1::2] = gadget.eval(field, wires[:, :-1])
        return proof

    def query(
        self,
        meas: Elements,
        proof: Elements,
        query_rand: Elements,
        joint_rand: Elements,
        num_shares: int,
    ) -> tuple[Elements, Mask]:
        """Shares of the verifiers, and which of them are safe to reveal.

        At a root of unity the wire polynomials give away the measurement itself.
        """
        field, valid = self.field, self.valid
        wire_seeds, gadget_poly = proof[:, : self.arity], proof[:, self.arity :]
        coefficients, t = query_rand[:, :-1], query_rand[:, -1]

        gadget_outputs = gadget_poly[:, 2::2][:, : valid.gadget_calls]
        out = valid.eval(meas, gadget_outputs, num_shares)
        # A wire polynomial's values are its seed, each call's input, and zeros.
        weights = lagrange_weights(field, self.wire_poly_len, t)
        of_seed, of_calls = weights[:, :1], weights[:, 1 : 1 + valid.gadget_calls]
        inputs = valid.weigh_inputs(meas, joint_rand, num_shares, of_calls)

        verifier = field.empty(len(meas), self.verifier_len)
        verifier[:, 0] = field.dot(out, coefficients) if valid.eval_output_len > 1 else out[:, 0]
        verifier[:, 1:-1] = field.add(field.mul(wire_seeds, of_seed), inputs)
        verifier[:, -1:] = poly_eval_batched(field, gadget_poly[:, :, np.newaxis], t)
        return verifier, ~is_root_of_unity(field, self.wire_poly_len, t)

    def decide(self, verifier: Elements) -> Mask:
        v, wire_checks, gadget_check = verifier[:, 0], verifier[:, 1:-1], verifier[:, -1]
        circuit_accepts: Mask = v == self.field.zeros(1)
        gadget_agrees: Mask = self.valid.gadget.eval(self.field, wire_checks) == gadget_check
        return circuit_accepts & gadget_agrees

    def _wires(self, meas: Elements, wire_seeds: Elements, joint_rand: Elements) -> Elements:
        """The wire polynomials as (rows, values, arity): the seed, each call's input, zeros."""
        end = 1 + self.valid.gadget_calls
        wires = self.field.empty(len(meas), self.wire_poly_len, self.arity)
        wires[:, 0] = wire_seeds
        self.valid.wire(meas, joint_rand, 1, wires[:, 1:end])
        wires[:, end:] = self.field.zeros(1)
        return wires
