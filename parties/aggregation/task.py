"""What everyone agrees on beforehand. It comes from the scenario, never from the collector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar, Literal

import numpy as np

from parties.aggregation.envelope import Envelope
from parties.crypto.field import Bytes, Field, Integers
from parties.crypto.noise import SMOOTH_VARIANCE, calibrate_variance, calibrate_zcdp_variance
from parties.crypto.prio3 import Prio3

HOUR_S = 3600
MESSAGE_TIMEOUT_S = HOUR_S
"""How long anyone waits for a message that is due."""
RELEASE_TIMEOUT_S = 1000 * HOUR_S
"""How long anyone waits for a sum. It is long, so that the party nearest to a failure times out
first, and the run's reason names the real cause."""
_LOT_BYTES, _LOT_REPORTS = 2**22, 1000
_STRIPE = 1000


@dataclass(frozen=True)
class HelperNoise:
    """The discrete distribution from which each helper draws. A Gaussian's scale is σ."""

    kind: Literal["gaussian", "laplace"]
    scale: float

    @property
    def bound(self) -> int:
        """A draw is farther from 0 with a probability below 10⁻¹⁷."""
        return math.floor({"gaussian": 9, "laplace": 40}[self.kind] * self.scale)


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """The parameters of a private sum, which every party knows.

    A subclass says what is summed, in `make_vdaf`, and how far one device can move the sum, in
    `sensitivity`. The noise follows from those, ε and δ. All of that is hashed into `id`, so
    a report made under other parameters does not open.
    """

    helper_keys: tuple[bytes, ...]
    epsilon: float
    delta: float
    min_batch: int
    batches: int = 1
    shards: int = 1
    min_batch_name: str = "min_batch"
    """What an abort calls `min_batch`. A scenario may give the name of its option."""
    collector: ClassVar[str] = "analyst"
    """The party that relays the reports, and gets the sums."""
    recurs: ClassVar[bool] = False
    """Whether a device reports in every batch, and not in one only. ε then covers them all."""

    @abstractmethod
    def make_vdaf(self) -> Prio3[Any]: ...

    @property
    @abstractmethod
    def sensitivity(self) -> float:
        """In the L2 norm, between any two reports that an honest device could send."""

    def share_to_release(self, share: list[int], helper: int, accepted: int) -> list[int]:
        """A helper's share of the sum, before its noise. A task may apply a linear map here."""
        return share

    def closes_s(self, batch: int) -> float:
        """When the collector stops taking reports for that batch."""
        return (4 * batch + 2) * HOUR_S

    def due_s(self, batch: int) -> float:
        """When to report: the batch before has been released, and this one is open."""
        return self.closes_s(batch) - MESSAGE_TIMEOUT_S

    def phase_name(self, step: str, batch: int) -> str:
        """Batches share their phases, unless they are rounds in which the same devices recur."""
        return f"round {batch + 1}: {step}" if self.recurs else step

    def needed_variance(self) -> Fraction:
        """The variance of noise that each batch's sum needs, for ε and δ to hold."""
        if self.recurs:
            return calibrate_zcdp_variance(self.epsilon, self.delta, self.sensitivity, self.batches)
        return calibrate_variance(self.epsilon, self.delta, self.sensitivity)

    @cached_property
    def id(self) -> bytes:
        """Every seal and proof is bound to this: the fields, and what a subclass makes of them."""
        decided = self.vdaf.parameters, self.sensitivity, self.collector, self.recurs
        return sha256(f"partysim task {asdict(self)} {decided}".encode()).digest()

    def as_payload(self) -> dict[str, Any]:
        """What an outside program is told: the fields, and what it could not work out of them."""
        return asdict(self) | {
            "id": self.id,
            "prio3": self.vdaf.parameters,
            "collector": self.collector,
            "recurs": self.recurs,
            "helper_noise": self.helper_noise,
        }

    @cached_property
    def vdaf(self) -> Prio3[Any]:
        return self.make_vdaf()

    @property
    def field(self) -> Field:
        return self.vdaf.field

    @property
    def helpers(self) -> int:
        return len(self.helper_keys)

    @property
    def helper_names(self) -> list[str]:
        return [f"helper-{number}" for number in range(self.helpers)]

    @cached_property
    def helper_variance(self) -> Fraction:
        """The variance of each helper's noise. All but one must suffice, as one may collude."""
        needed = self.needed_variance()
        if self.helpers == 2 or needed == 0:
            return needed
        # A sum of discrete Gaussians acts as a single one only if each is wide enough.
        return max(needed / (self.helpers - 1), Fraction(2 * SMOOTH_VARIANCE))

    @property
    def helper_noise(self) -> HelperNoise:
        return HelperNoise("gaussian", math.sqrt(self.helper_variance))

    @property
    def sigma(self) -> float:
        """The noise that is left when one helper's part is known."""
        return math.sqrt((self.helpers - 1) * self.helper_variance)

    @property
    def total_sigma(self) -> float:
        """All helpers' noise together, as it is in a release."""
        return math.sqrt(self.helpers * self.helper_variance)

    @cached_property
    def envelope(self) -> Envelope:
        return self._make_envelope()

    def envelope_for(self, batch: int) -> Envelope:
        """A recurring report opens in its own batch only.

        Otherwise the collector could save up a device's reports, and have them all added at once.
        """
        if not self.recurs:
            return self.envelope
        return replace(self.envelope, task_id=b"%b, batch %d" % (self.id, batch))

    def _make_envelope(self) -> Envelope:
        sizes = tuple(map(self.vdaf.input_share_size, range(self.helpers)))
        return Envelope(self.id, self.helper_keys, self.vdaf.public_share_size, sizes)

    def add_shares(self, shares: Sequence[Sequence[int]]) -> list[int]:
        """The signed sum that the helpers' shares stand for."""
        modulus, half = self.field.modulus, self.field.modulus // 2
        return [(sum(column) + half) % modulus - half for column in zip(*shares, strict=True)]

    def is_subtotal(self, share: bytes) -> bool:
        """Whether these bytes can be what a shard added up."""
        return self.is_share(share)

    def is_share(self, share: bytes) -> bool:
        """Whether these bytes can be a share of the sum."""
        try:
            self.field.decode_vec(share)
        except ValueError:
            return False
        return len(share) == self.vdaf.agg_share_size

    def collector_shards(self, devices: Integers) -> Integers:
        """The collector's shard that each of these devices reports to.

        Shards take stripes of consecutive devices in turn, so that a cohort talks to few of them.
        The first stripe is dealt out one device at a time, so that a small run uses them all.
        """
        return np.where(devices < _STRIPE, devices, devices // _STRIPE) % self.shards

    def helper_shards(self, ids: Bytes) -> Integers:
        """The helpers' shard that each of these reports belongs to."""
        prefixes: Integers = np.ascontiguousarray(ids[:, :8]).view(">u8")[:, 0]
        return prefixes % self.shards

    def shard_of(self, report_id: bytes) -> int:
        return int.from_bytes(report_id[:8]) % self.shards

    def worker(self, party: str, shard: int) -> str:
        """The name of that shard of a party, or of the party itself if there are no shards."""
        return party if self.shards == 1 else f"{party}-shard-{shard}"


def lot_size(report_bytes: int) -> int:
    """Enough reports to work on as arrays, and few enough to hold in memory."""
    return max(1, min(_LOT_REPORTS, _LOT_BYTES // report_bytes))
