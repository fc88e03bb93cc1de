"""One host's part of the run's digest: the sum of a hash of each message and of each wait.

A sum is the same in any order, on any hosts, and for a message by itself or in columns. The digest
is there to notice that two runs differ, and not to stop a forger, so the hash is the quick XXH3.
"""

from collections.abc import Iterable
from functools import lru_cache
from struct import Struct

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from engine.core.columns import Bundle, Column, cut_evenly
from engine.core.requests import Channel

_SENT, _WAITED = Struct("<5q2Q"), Struct("<4qQ")
_NONE = -1
"""For a deadline or an arrival."""
_PRIME = 2**63 - 25
"""Times are taken modulo this, which changes none that a column can hold."""


class Digest:
    def __init__(self) -> None:
        self.total = 0

    def add_message(
        self, channel: Channel, number: int, time_ns: int, copies: int, sent: bytes, came: bytes
    ) -> None:
        """`came` is the payload as the faults have left it."""
        receiver, sender, topic = channel
        content = xxh3_64_intdigest(sent)
        if came is not sent:
            content = xxh3_64_intdigest(came, content)
        self.total += xxh3_128_intdigest(
            _SENT.pack(receiver, sender, number, time_ns % _PRIME, copies, _hash(topic), content)
        )

    def add_messages(
        self,
        bundle: Bundle,
        devices: Column,
        numbers: Column,
        times_ns: Column,
        payloads: Iterable[bytes],
    ) -> None:
        """As `add_message` for each row. No fault has struck them."""
        contents = np.fromiter(map(xxh3_64_intdigest, payloads), np.uint64, len(devices))
        topic = np.uint64(_hash(bundle.topic))
        self._add_rows(len(devices), *bundle.ends(devices), numbers, times_ns, 1, topic, contents)

    def add_wait(self, channel: Channel, deadline_ns: int | None, arrival_ns: int | None) -> None:
        """Without an arrival, it timed out."""
        receiver, sender, topic = channel
        self.total += xxh3_128_intdigest(
            _WAITED.pack(receiver, sender, _fit(deadline_ns), _fit(arrival_ns), _hash(topic))
        )

    def add_waits(
        self, bundle: Bundle, devices: Column, deadline_ns: int | None, arrivals_ns: Column | None
    ) -> None:
        """As `add_wait` for each of these devices."""
        outcomes = _NONE if arrivals_ns is None else arrivals_ns
        topic = np.uint64(_hash(bundle.topic))
        self._add_rows(len(devices), *bundle.ends(devices), _fit(deadline_ns), outcomes, topic)

    def _add_rows(self, count: int, *fields: object) -> None:
        table = np.empty((count, len(fields)), "<u8")
        for place, field in enumerate(fields):
            table[:, place] = np.asarray(field).astype(np.uint64)
        self.total += sum(map(xxh3_128_intdigest, cut_evenly(table.ravel(), 8 * len(fields))))


@lru_cache(maxsize=256)
def _hash(topic: str) -> int:
    return xxh3_64_intdigest(topic.encode())


def _fit(time_ns: int | None) -> int:
    return _NONE if time_ns is None else time_ns % _PRIME
