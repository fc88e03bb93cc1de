"""Finds report IDs among millions, with no Python object for each."""

import secrets

import numpy as np
from numpy.typing import NDArray

from parties.aggregation.envelope import ID_SIZE
from parties.crypto.field import Bytes, Mask
from parties.crypto.kernel import kernel

_Rows = NDArray[np.int32]
_Words = NDArray[np.uint64]

ABSENT = -1
_SALT = np.array([secrets.randbits(64) | 1 for _ in range(3)], np.uint64)
"""Senders choose their IDs, and must not know which share a slot. No result depends on it."""


class IdTable:
    """IDs in the order of their coming, and a hash table of the row where each first stands.

    It takes 8 to 16 bytes an ID, beside the IDs themselves.
    """

    def __init__(self, ids: bytearray | None = None) -> None:
        """`ids` lie end to end, and are not copied."""
        self._ids = bytearray() if ids is None else ids
        self._make_slots()

    def __len__(self) -> int:
        return len(self._ids) // ID_SIZE

    def add(self, ids: Bytes) -> Mask:
        """Append these. Returns which are new: in no earlier call, and in no earlier row."""
        rows = np.arange(len(self), len(self) + len(ids), dtype=np.int32)
        self._ids += ids.tobytes()
        if 2 * len(self) > len(self._slots):
            self._make_slots()
        return np.asarray(self._look_up(_as_words(ids), rows.copy()) == rows)

    def rows_of(self, ids: Bytes) -> _Rows:
        """The first row of each, or `ABSENT`."""
        return self._look_up(_as_words(ids), np.full(len(ids), ABSENT, np.int32))

    def _make_slots(self) -> None:
        self._slots = np.full(2 << len(self).bit_length(), ABSENT, np.int32)
        self._look_up(self._words(), np.arange(len(self), dtype=np.int32))

    def _look_up(self, wanted: _Words, rows: _Rows) -> _Rows:
        if len(wanted):  # A helper whose shards do the work then needs no compiler.
            _probe(self._words(), self._slots, _SALT, wanted, rows)
        return rows

    def _words(self) -> _Words:
        return np.frombuffer(self._ids, np.uint64).reshape(-1, 2)


def _as_words(ids: Bytes) -> _Words:
    return np.ascontiguousarray(ids, np.uint8).reshape(len(ids), ID_SIZE).view(np.uint64)


@kernel
def _probe(ids: _Words, slots: _Rows, salt: _Words, wanted: _Words, rows: _Rows) -> None:
    """Linear probing. An ID that is there overwrites its entry of `rows`. Another gets that row."""
    last_slot, half = len(slots) - 1, np.uint64(32)
    for i in range(len(wanted)):
        low, high = wanted[i, 0], wanted[i, 1]
        mixed = low * salt[0]
        mixed = (mixed ^ mixed >> half ^ high) * salt[1]
        mixed = (mixed ^ mixed >> half) * salt[2]
        slot = np.int64(mixed >> half) & last_slot
        while slots[slot] != ABSENT and (ids[slots[slot], 0] != low or ids[slots[slot], 1] != high):
            slot = (slot + 1) & last_slot
        if slots[slot] == ABSENT:
            slots[slot] = rows[i]
        else:
            rows[i] = slots[slot]
