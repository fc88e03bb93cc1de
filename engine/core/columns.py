"""Mail in columns: many messages between one party and the devices of one cohort, as arrays.

Columns are only a quicker way to the same outcome. Each row stays its device's own message, with
its own number, times and fate, and can be turned into a plain message at any point on its way.
That is done wherever arrays would not help, so no rule of the simulator is about columns.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.cast import Cast
from engine.core.members import Others
from engine.core.spool import Spooled

Column = NDArray[np.int64]

FEWEST_ROWS = 8
"""Fewer go more quickly one by one."""
_MOST_ROWS = 2**14
"""Of one stretch, so that a request that is answered in many parts stays cheap to repeat."""
_PART_BYTES = 2**20
LATEST_NS = 2**62
"""About 146 years. Later times do not fit a column, with room left to add two."""

Message = tuple[int | None, int, int, int, str, int | None, bytes]
"""Its first byte's time, sender, number, receiver, topic, last byte's time, and payload.

The times are those at the far end of the link. Behind an uplink they are None, and follow later.
"""


class Bundle(NamedTuple):
    """The channels between a party and the devices of a cohort, on one topic, in one direction."""

    party: int
    leader: int
    """The cohort's, or the first member of a crowd of `one_shots`."""
    topic: str
    is_upward: bool
    """Whether the devices are the senders."""

    @property
    def source(self) -> int:
        """The leader of the process that sends."""
        return self.leader if self.is_upward else self.party

    @property
    def target(self) -> int:
        """The leader of the process that receives."""
        return self.party if self.is_upward else self.leader

    def ends(self, devices: Any) -> tuple[Any, Any]:
        """The receiver and the sender, for one device or for a column of them."""
        return (self.party, devices) if self.is_upward else (devices, self.party)

    def channel(self, device: int) -> tuple[int, int, str]:
        if self.is_upward:
            return self.party, device, self.topic
        return device, self.party, self.topic


@dataclass(slots=True)
class Block:
    """Messages that have crossed their links. Those of one device are in the order sent."""

    bundle: Bundle
    devices: Column
    numbers: Column
    first_byte_ns: Column
    arrival_ns: Column
    sizes: Column
    data: bytes | Spooled
    """The payloads, end to end."""

    @classmethod
    def of(cls, bundle: Bundle, messages: Sequence[Message]) -> "Block":
        """Their times must be known, and before `LATEST_NS`."""
        first_byte_ns, senders, numbers, receivers, _, arrival_ns, payloads = zip(
            *messages, strict=True
        )
        devices = senders if bundle.is_upward else receivers
        columns = devices, numbers, first_byte_ns, arrival_ns, [*map(len, payloads)]
        devices, numbers, first_byte_ns, arrival_ns, sizes = np.array(columns, np.int64)
        return cls(bundle, devices, numbers, first_byte_ns, arrival_ns, sizes, b"".join(payloads))

    def __len__(self) -> int:
        return len(self.devices)

    def payloads(self) -> NDArray[np.object_]:
        data = bytes(self.data)
        if self.sizes.min() == self.sizes.max():
            return as_objects(cut_evenly(data, int(self.sizes[0])))
        cuts = [0, *self.sizes.cumsum().tolist()]
        return as_objects([data[start:stop] for start, stop in pairwise(cuts)])

    def messages(self) -> Iterator[Message]:
        columns = self.devices, self.numbers, self.first_byte_ns, self.arrival_ns, self.payloads()
        for device, number, first_byte_ns, arrival_ns, data in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            receiver, sender, topic = self.bundle.channel(device)
            yield first_byte_ns, sender, number, receiver, topic, arrival_ns, data


def as_objects(payloads: Sequence[bytes]) -> NDArray[np.object_]:
    return np.fromiter(payloads, object, len(payloads))


def as_times(times_ns: Sequence[int]) -> NDArray[Any]:
    """A column or, if some do not fit one, an array of Python's integers."""
    fits = not times_ns or (min(times_ns) > -LATEST_NS and max(times_ns) < LATEST_NS)
    return np.array(times_ns, np.int64 if fits else object)


def cut_evenly(data: bytes | NDArray[Any], size: int) -> list[bytes]:
    """Several times quicker than slicing."""
    pieces: list[bytes] = np.frombuffer(data, f"V{size}").tolist()
    return pieces


def repeats_before(values: Column) -> Column:
    """For each value, how often it has occurred earlier."""
    counts = np.zeros(len(values), np.int64)
    if not (values[1:] > values[:-1]).all():
        order = values.argsort(kind="stable")
        in_order = values[order]
        counts[order] = np.arange(len(values)) - in_order.searchsorted(in_order)
    return counts


def grouped(labels: Column) -> list[Column]:
    """The places of each label, from the lowest label up, and each in their order."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def as_column(parties: Sequence[int]) -> Column:
    if isinstance(parties, range):
        return np.arange(parties.start, parties.stop)
    return np.array(parties, np.int64)


def by_cohort(
    cast: Cast, parties: Sequence[int], with_crowds: bool = False
) -> Iterator[tuple[Sequence[int], int | None]]:
    """Cuts a list of parties into stretches. One that can go in columns comes with its leader."""
    if len(parties) < FEWEST_ROWS or isinstance(parties, Others):
        yield parties, None
        return
    descents = [] if isinstance(parties, range) else np.flatnonzero(np.diff(parties) < 0).tolist()
    start = 0
    for last in [*descents, len(parties) - 1]:
        while start <= last:
            group, ids = cast.group(parties[start]), cast.column_ids(parties[start])
            stop = bisect_left(parties, ids.stop, start, last + 1)
            if group.cohort_size:
                is_worth_it = stop - start >= FEWEST_ROWS
            else:  # Its mail is less often in columns, so asking for that must cost less.
                is_worth_it = with_crowds and stop - start >= 8 * FEWEST_ROWS
            if is_worth_it:
                stop = min(stop, start + _MOST_ROWS)
            yield parties[start:stop], ids.start if is_worth_it else None
            start = stop


def chosen_places(places: Iterable[int] | None, size: int, complaint: str) -> Column:
    """Those that a program names, or all. `complaint` starts the error for a wrong one."""
    if places is None:
        return np.arange(size)
    column = np.asarray(places if isinstance(places, np.ndarray) else list(places))
    is_sound = column.ndim == 1 and column.dtype.kind in "iu"
    if column.size and not (is_sound and column.min() >= 0 and column.max() < size):
        raise IndexError(f"{complaint}, from 0 to {size - 1}.")
    return column.astype(np.int64).ravel()


def in_parts(
    messages: Iterable[bytes | None], count: int
) -> Iterator[tuple[Column, NDArray[np.object_]]]:
    """Each part's places and messages, less the Nones. Parts are small beside a window."""
    places: list[int] = []
    part: list[bytes] = []
    room, place = _PART_BYTES, -1
    for place, data in enumerate(messages):
        if place == count:
            raise ValueError(f"There are more rows than the {count:,} devices that they are for.")
        if data is not None:
            places.append(place)
            part.append(data)
            room -= len(data)
        if room <= 0 or len(part) == _MOST_ROWS:
            yield np.array(places), as_objects(part)
            places, part, room = [], [], _PART_BYTES
    if place + 1 < count:
        raise ValueError(f"There are {place + 1:,} rows for {count:,} devices.")
    if part:
        yield np.array(places), as_objects(part)
