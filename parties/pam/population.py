"""Generated impressions and conversions, made by row number on the host that uses them.

The recipe never reaches a party: `Deferred` leaves it only the rows that are its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from parties.arrays import Floats
from parties.crypto.field import Integers, Mask
from parties.pam.campaign import Campaign
from parties.pam.learning import sigmoid
from parties.pam.levels import quantise
from parties.pam.task import Task

_BLOCK_CELLS = 2**16
_FEATURES, _LABELS, _PADS = range(3)


class Subtotal(NamedTuple):
    """What a cohort's due reports should add up to, for the scenario's check."""

    devices: range
    padded_sum: NDArray[np.uint64]
    """Only the recipe can take the pad off, since with a nonce a device must not learn X."""


@dataclass(frozen=True, eq=False)
class Conversions(Sequence[tuple[int, ...]]):
    """For each device of a cohort, the slots after which its user converts."""

    labels: Mask
    """By device and slot."""
    subtotal: Subtotal

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(self)[place]
        return tuple(np.flatnonzero(self.labels[place]).tolist())

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        slots = range(self.labels.shape[1])
        return (tuple(compress(slots, own)) for own in self.labels.tolist())


class Deferred:
    """An input that becomes `make(*arguments)` on the party's host, before its program starts."""

    def __init__(self, make: Callable[..., object], *arguments: object) -> None:
        self._call = make, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


@dataclass(frozen=True, eq=False)
class Population:
    """Conversions follow a logistic model whose log-odds have mean −1.5 and deviation 1.5.

    Half of the features are indicators, such as an ad's placement, and half are uniform. Row r is
    impression r mod `impressions` of device r div `impressions`.
    """

    key: bytes
    impressions: int
    bits: int
    means: Floats
    weights: Floats
    """Both leave out the constant feature."""

    @classmethod
    def draw(
        cls, key: bytes, impressions: int, features: int, bits: int, rng: np.random.Generator
    ) -> "Population":
        is_indicator = np.arange(features - 1) % 2 == 0
        means = np.where(is_indicator, rng.uniform(0.1, 0.5, features - 1), 0.5)
        variances = np.where(is_indicator, means * (1 - means), 1 / 12)
        weights = rng.normal(size=features - 1)
        weights *= 1.5 / (np.sqrt(variances @ weights**2) or 1)
        return cls(key, impressions, bits, means, weights)

    @property
    def features(self) -> int:
        return 1 + len(self.means)

    def rows(self, numbers: Integers) -> tuple[Integers, Mask]:
        """X, in b bits with the constant first, and y."""
        highest = quantise(np.ones(1), self.bits)
        x = np.full((len(numbers), self.features), highest)
        y = np.zeros(len(numbers), bool)
        step = _BLOCK_CELLS // self.features
        for block in (slice(start, start + step) for start in range(0, len(numbers), step)):
            values = self._words(_FEATURES, numbers[block], len(self.means)) / 2**32
            values[:, ::2] = values[:, ::2] < self.means[::2]
            x[block, 1:] = quantise(values, self.bits)
            chances = sigmoid(values @ self.weights - self.means @ self.weights - 1.5)
            y[block] = self._words(_LABELS, numbers[block], 1)[:, 0] / 2**32 < chances
        return x, y

    def campaign(self, task: Task, device_count: int, shard: int) -> Campaign:
        starts = range(0, device_count, _BLOCK_CELLS)
        blocks = (np.arange(start, min(start + _BLOCK_CELLS, device_count)) for start in starts)
        own = np.hstack([each[task.collector_shards(each) == shard] for each in blocks])
        devices = np.repeat(own, self.impressions)
        slots = np.tile(np.arange(self.impressions, dtype=np.int32), len(own))
        x, _ = self.rows(devices * self.impressions + slots)
        return Campaign(x, devices.astype(np.int32), slots)

    def conversions(self, task: Task, devices: range) -> Conversions:
        numbers = np.arange(devices.start * self.impressions, devices.stop * self.impressions)
        x, y = self.rows(numbers)
        is_due = numbers % self.impressions < task.max_impressions
        total = task.summands(x[y & is_due]).sum(axis=0, dtype=np.int64)
        subtotal = Subtotal(devices, total.view(np.uint64) + self._pads([devices.start])[0])
        return Conversions(y.reshape(-1, self.impressions), subtotal)

    def add_up(self, subtotals: Sequence[Subtotal]) -> Integers:
        pads = self._pads([each.devices.start for each in subtotals])
        padded = np.array([each.padded_sum for each in subtotals], np.uint64).reshape(pads.shape)
        return np.asarray((padded - pads).sum(axis=0).view(np.int64))

    def _pads(self, firsts: Sequence[int]) -> NDArray[np.uint64]:
        return self._words(_PADS, np.array(firsts, int), 2 * self.features).copy().view("<u8")

    def _words(self, stream: int, numbers: Integers, count: int) -> NDArray[np.uint32]:
        """AES of a counter, so that any row can be made alone, and none tells of another."""
        blocks = -(-count // 4)
        counters = np.empty((len(numbers), blocks, 2), "<u8")
        counters[:, :, 0] = numbers[:, np.newaxis]
        counters[:, :, 1] = np.arange(blocks) + (stream << 32)
        words = Cipher(algorithms.AES(self.key), modes.ECB()).encryptor().update(counters.tobytes())
        return np.frombuffer(words, "<u4").reshape(len(numbers), 4 * blocks)[:, :count]
