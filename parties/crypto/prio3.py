"""Prio3 (draft-irtf-cfrg-vdaf-20, section 7) with one proof, on batches of reports.

Clients split measurements among aggregators, who check that each is valid and add them up. As long
as one aggregator is honest, the others learn only the sum.

Everything but `ctx` and `verify_key` has a row for each report. Shares and messages are uint8
arrays in the draft's encoding, of width 0 where that is empty. A wrong shape is a ValueError; a bad
report only clears its entry of `ok`. Aggregate a report only if both `verifier_shares_to_message`
and every aggregator's `verify_next` found it ok, and only once: nothing here remembers nonces.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Generic

import numpy as np
from numpy.typing import ArrayLike

from parties.crypto.arguments import byte_array, byte_string, integer, naturals
from parties.crypto.circuits import Count, Histogram, L1BoundSum, Sum, SumVec
from parties.crypto.derivation import Derivation
from parties.crypto.field import FIELD64, FIELD128, Bytes, Elements, Integers, Mask
from parties.crypto.flp import AggResult, Flp, Valid
from parties.crypto.xof import SEED_SIZE

__all__ = ["Prio3Count", "Prio3Histogram", "Prio3L1BoundSum", "Prio3Sum", "Prio3SumVec"]

_BLOCK_BYTES = 2**21


@dataclasses.dataclass(frozen=True, eq=False)
class VerifyState:
    """What an aggregator keeps between its two steps. `ok` is False where it refused a report."""

    ok: Mask
    out_shares: Bytes = dataclasses.field(repr=False)
    joint_rand_seeds: Bytes = dataclasses.field(repr=False)


class Prio3(Generic[AggResult]):
    """Prio3 over any validity circuit. Each subclass picks a circuit."""

    algorithm_id: ClassVar[int]
    nonce_size = 16
    verify_key_size = SEED_SIZE
    chunk_length: int | None = None

    def __init__(self, shares: int, valid: Valid[AggResult]) -> None:
        self.shares = integer("shares", shares, 2, 255)
        self.field = valid.field
        self.meas_len = valid.meas_len
        self._valid = valid
        self._flp = Flp(valid)
        self._joint_size = SEED_SIZE if valid.joint_rand_len else 0  # of a blind, part or seed
        self._verifier_size = self._flp.verifier_len * self.field.encoded_size
        self.rand_size = self.shares * (SEED_SIZE + self._joint_size)
        self.public_share_size = self.shares * self._joint_size
        self.verifier_share_size = self._verifier_size + self._joint_size
        self.agg_share_size = valid.output_len * self.field.encoded_size

    @property
    def parameters(self) -> tuple[int, ...]:
        """Two instances can read each other's reports only if these are the same."""
        valid = self._valid
        circuit = valid.output_len, valid.max_measurement, valid.gadget.arity
        return self.algorithm_id, self.shares, *circuit

    def input_share_size(self, agg_id: int) -> int:
        """The leader, aggregator 0, gets field elements. The helpers get seeds."""
        if integer("agg_id", agg_id, 0, self.shares - 1) > 0:
            return SEED_SIZE + self._joint_size
        return (self.meas_len + self._flp.proof_len) * self.field.encoded_size + self._joint_size

    def encode(self, measurements: ArrayLike) -> Integers:
        """The `meas_len` integers that stand for each measurement in the circuit."""
        return self._valid.encode(self._valid.check(measurements))

    def shard(
        self, ctx: bytes, measurements: ArrayLike, nonces: Bytes, rands: Bytes
    ) -> tuple[Bytes, list[Bytes]]:
        """The public shares, and each aggregator's input shares. `rands` is secret and fresh."""
        return self._shard(ctx, self._valid.check(measurements), self._valid.encode, nonces, rands)

    def shard_encoded(
        self, ctx: bytes, meas: ArrayLike, nonces: Bytes, rands: Bytes
    ) -> tuple[Bytes, list[Bytes]]:
        """`shard` for encoded measurements, valid or not: what a cheating client would run."""
        meas = naturals("meas", meas, row=(self.meas_len,), most=None)
        return self._shard(ctx, meas, np.asarray, nonces, rands)

    def verify_init(
        self,
        verify_key: Bytes | bytes,
        ctx: bytes,
        agg_id: int,
        nonces: Bytes,
        public_shares: Bytes,
        input_shares: Bytes,
    ) -> tuple[VerifyState, Bytes]:
        """One aggregator's state, to keep, and its verifier shares, to send.

        For a report that it refuses the share is all 0xFF, which says nothing and does not decode.
        """
        verify_key = byte_string("verify_key", verify_key, SEED_SIZE, SEED_SIZE)
        derive = Derivation(self.algorithm_id, self._flp, ctx)
        byte_array("nonces", nonces, None, self.nonce_size)
        reports = len(nonces)
        byte_array("public_shares", public_shares, reports, self.public_share_size)
        byte_array("input_shares", input_shares, reports, self.input_share_size(agg_id))

        field, flp = self.field, self._flp
        inner_size = input_shares.shape[1] - self._joint_size
        ok = np.empty(reports, np.bool_)
        out_shares = np.empty((reports, self.agg_share_size), np.uint8)
        seeds = np.empty((reports, self._joint_size), np.uint8)
        verifier_shares = np.empty((reports, self.verifier_share_size), np.uint8)
        verifiers, own_parts = _split(verifier_shares, self._verifier_size)
        for rows in self._blocks(reports):
            inner, blind = _split(input_shares[rows], inner_size)
            meas, proof, decodes = self._expand_input_share(derive, agg_id, inner)
            out_shares[rows] = field.to_bytes(self._valid.truncate(meas))

            # The client's word is taken for the others' parts until `verify_next`.
            parts = self._by_aggregator(public_shares[rows])
            parts[agg_id] = derive.joint_rand_part(agg_id, blind, meas, nonces[rows])
            own_parts[rows] = parts[agg_id]
            seeds[rows] = derive.joint_rand_seed(parts)

            query_rand = derive.query_rands(verify_key, nonces[rows])
            joint_rand = derive.joint_rands(seeds[rows])
            verifier, safe = flp.query(meas, proof, query_rand, joint_rand, self.shares)
            verifiers[rows] = field.to_bytes(verifier)
            ok[rows] = decodes & safe
        verifier_shares[~ok] = 0xFF
        return VerifyState(ok, out_shares, seeds), verifier_shares

    def verifier_shares_to_message(
        self, ctx: bytes, verifier_shares: Sequence[Bytes]
    ) -> tuple[Bytes, Mask]:
        """The verifier messages and which proofs hold, from all aggregators' shares in order.

        The message of a failed proof is zeros. Count and Sum have empty messages, so for them `ok`
        is the only sign of it.
        """
        derive = Derivation(self.algorithm_id, self._flp, ctx)
        self._one_from_each("verifier_shares", verifier_shares)
        byte_array("verifier_shares[0]", verifier_shares[0], None, self.verifier_share_size)
        reports = len(verifier_shares[0])

        ok = np.ones(reports, np.bool_)
        verifier = self.field.zeros(reports, self._flp.verifier_len)
        parts = []
        for agg_id, shares in enumerate(verifier_shares):
            byte_array(f"verifier_shares[{agg_id}]", shares, reports, self.verifier_share_size)
            encoded, part = _split(shares, self._verifier_size)
            share, decodes = self.field.from_bytes(encoded)
            verifier = self.field.add(verifier, share)
            parts.append(part)
            ok &= decodes
        ok &= self._flp.decide(verifier)
        return _zero_unless(ok, derive.joint_rand_seed(parts)), ok

    def verify_next(
        self, ctx: bytes, state: VerifyState, verifier_messages: Bytes
    ) -> tuple[Bytes, Mask]:
        """The output shares, and which reports pass this aggregator. The others' are zeros."""
        byte_array("verifier_messages", verifier_messages, len(state.ok), self._joint_size)
        ok = state.ok & np.all(verifier_messages == state.joint_rand_seeds, axis=1)
        return _zero_unless(ok, state.out_shares), ok

    def agg_init(self) -> Bytes:
        """The aggregate share of no reports."""
        return np.zeros(self.agg_share_size, np.uint8)

    def agg_update(self, agg_share: Bytes, out_shares: Bytes) -> Bytes:
        """A new aggregate share, with every row of `out_shares` added."""
        byte_array("out_shares", out_shares, None, self.agg_share_size)
        return self.merge([agg_share, self._add_rows("out_shares", out_shares)])

    def merge(self, agg_shares: Iterable[Bytes]) -> Bytes:
        """The sum of any number of aggregate shares."""
        agg_shares = list(agg_shares)
        for agg_share in agg_shares:
            byte_array("an aggregate share", agg_share, self.agg_share_size)
        rows = np.array(agg_shares, np.uint8).reshape(-1, self.agg_share_size)
        return self._add_rows("agg_shares", rows)

    def unshard(self, agg_shares: Sequence[Bytes], num_measurements: int) -> AggResult:
        """The result, modulo `field.modulus`, from one aggregate share of each aggregator.

        Raises `ValueError` if so many measurements could have passed the modulus.
        """
        self._one_from_each("agg_shares", agg_shares)
        return self._valid.decode(self.field.decode_vec(self.merge(agg_shares)), num_measurements)

    def _shard(
        self,
        ctx: bytes,
        values: Integers,
        encode: Callable[[Integers], Integers],
        nonces: Bytes,
        rands: Bytes,
    ) -> tuple[Bytes, list[Bytes]]:
        derive = Derivation(self.algorithm_id, self._flp, ctx)
        reports, field = len(values), self.field
        byte_array("nonces", nonces, reports, self.nonce_size)
        byte_array("rands", rands, reports, self.rand_size)

        # Each helper's input share, its seed and blind, is a piece of `rands` as it stands.
        *helper_shares, own_rands = self._by_aggregator(rands)
        leader_blinds, prove_seeds = _split(own_rands, self._joint_size)
        public_shares = np.empty((reports, self.public_share_size), np.uint8)
        leader_shares = np.empty((reports, self.input_share_size(0)), np.uint8)
        for rows in self._blocks(reports):
            meas = meas_share = field.from_naturals(encode(values[rows]))
            helpers_proof = field.zeros(1)
            parts = []
            for agg_id, shares in enumerate(helper_shares, start=1):
                seed, blind = _split(shares[rows], SEED_SIZE)
                helper_meas, helper_proof, _ = self._expand_input_share(derive, agg_id, seed)
                meas_share = field.sub(meas_share, helper_meas)
                helpers_proof = field.add(helpers_proof, helper_proof)
                parts.append(derive.joint_rand_part(agg_id, blind, helper_meas, nonces[rows]))
            blind = leader_blinds[rows]
            parts.insert(0, derive.joint_rand_part(0, blind, meas_share, nonces[rows]))

            joint_rand = derive.joint_rands(derive.joint_rand_seed(parts))
            proof = self._flp.prove(meas, derive.prove_rands(prove_seeds[rows]), joint_rand)
            proof_share = field.sub(proof, helpers_proof)
            leader = [field.to_bytes(meas_share), field.to_bytes(proof_share), blind]
            np.concatenate(leader, axis=1, out=leader_shares[rows])
            np.concatenate(parts, axis=1, out=public_shares[rows])
        # Copies, since a view would carry all of `rands` along to a helper.
        return public_shares, [leader_shares, *(shares.copy() for shares in helper_shares)]

    def _expand_input_share(
        self, derive: Derivation, agg_id: int, inner: Bytes
    ) -> tuple[Elements, Elements, Mask]:
        """The shares of the measurement and of the proof, and whether they decode."""
        if agg_id == 0:
            elements, ok = self.field.from_bytes(inner)
            return elements[:, : self.meas_len], elements[:, self.meas_len :], ok
        meas = derive.helper_meas_share(agg_id, inner)
        proof = derive.helper_proofs_share(agg_id, inner)
        return meas, proof, np.ones(len(inner), np.bool_)

    def _blocks(self, reports: int) -> Iterator[slice]:
        """Rows whose wires fit the processor's cache, in eights, as vectors take them."""
        wire_bytes = self._flp.wire_poly_len * self._flp.arity * self.field.encoded_size
        size = 8 * max(1, _BLOCK_BYTES // (8 * wire_bytes))
        return (slice(start, start + size) for start in range(0, reports, size))

    def _by_aggregator(self, rows: Bytes) -> list[Bytes]:
        width = rows.shape[1] // self.shares
        return [rows[:, i * width : (i + 1) * width] for i in range(self.shares)]

    def _add_rows(self, name: str, rows: Bytes) -> Bytes:
        elements, ok = self.field.from_bytes(rows)
        if not ok.all():
            raise ValueError(f"{name}[{ok.argmin()}] has an element that is not below the modulus")
        return self.field.to_bytes(self.field.sum(elements.T))

    def _one_from_each(self, name: str, shares: Sequence[Bytes]) -> None:
        if len(shares) != self.shares:
            raise ValueError(
                f"{name} must have an entry from each of the {self.shares} aggregators, "
                f"not {len(shares)}"
            )


class Prio3Count(Prio3[int]):
    """Counts the measurements that are 1 among those that are 0 or 1."""

    algorithm_id = 1

    def __init__(self, shares: int) -> None:
        super().__init__(shares, Count(FIELD64))


class Prio3Sum(Prio3[int]):
    """Adds up integers from 0 to `max_measurement`."""

    algorithm_id = 2

    def __init__(self, shares: int, max_measurement: int) -> None:
        super().__init__(shares, Sum(FIELD64, max_measurement))


class Prio3SumVec(Prio3[list[int]]):
    """Adds up vectors of `length` integers from 0 to `max_measurement`.

    All parties must agree on `chunk_length`. The default makes proofs short and cheap.
    """

    algorithm_id = 3
    chunk_length: int

    def __init__(
        self, shares: int, length: int, max_measurement: int, chunk_length: int | None = None
    ) -> None:
        valid = SumVec(FIELD128, length, max_measurement, chunk_length)
        super().__init__(shares, valid)
        self.chunk_length = valid.chunk_length


class Prio3L1BoundSum(Prio3[list[int]]):
    """Adds up vectors of `length` natural numbers, each of which adds up to at most `max_value`.

    It follows draft-ietf-ppm-l1-bound-sum. All parties must agree on `chunk_length`.
    """

    algorithm_id = 7
    chunk_length: int

    def __init__(
        self, shares: int, length: int, max_value: int, chunk_length: int | None = None
    ) -> None:
        valid = L1BoundSum(FIELD128, length, max_value, chunk_length)
        super().__init__(shares, valid)
        self.chunk_length = valid.chunk_length


class Prio3Histogram(Prio3[list[int]]):
    """Counts how often each bucket from 0 to `length` − 1 is the measurement.

    All parties must agree on `chunk_length`. The default makes proofs short and cheap.
    """

    algorithm_id = 4
    chunk_length: int

    def __init__(self, shares: int, length: int, chunk_length: int | None = None) -> None:
        valid = Histogram(FIELD128, length, chunk_length)
        super().__init__(shares, valid)
        self.chunk_length = valid.chunk_length


def _split(rows: Bytes, width: int) -> tuple[Bytes, Bytes]:
    return rows[:, :width], rows[:, width:]


def _zero_unless(ok: Mask, rows: Bytes) -> Bytes:
    kept = rows.copy()
    kept[~ok] = 0
    return kept
