"""The links from one party, or from each device of a cohort. Each carries one message at a time,
in the order sent."""

from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from engine.core.cast import Cast
from engine.core.columns import LATEST_NS, Bundle, Column, as_times, grouped, repeats_before
from engine.core.network import Link, transfer_ns

_NONE_YET: Any = MappingProxyType({})
"""In place of an empty dict, which most of a million devices would never use."""


class Links:
    __slots__ = ("_cast", "_delayed_ns", "_free_ns", "_ids", "_is_cohort", "_sent", "_with_cohort")

    def __init__(self, cast: Cast, ids: range, is_cohort: bool) -> None:
        self._cast = cast
        self._ids = ids
        self._is_cohort = is_cohort
        self._sent: Any = np.zeros(len(ids), np.int64) if is_cohort else 0
        """How many each sender has sent. A message is known by its number in that order."""
        self._free_ns: dict[int | tuple[int, int], int] = {}
        """When each link is free again: by receiver or, in a cohort, by sender and receiver."""
        self._with_cohort: dict[int, NDArray[Any]] = _NONE_YET
        """The same as a column for a cohort's devices, once rows have gone over those links."""
        self._delayed_ns: dict[tuple[int, int, str], int] = _NONE_YET

    def number(self, sender: int) -> int:
        """That of its next message."""
        if not self._is_cohort:
            self._sent += 1
            return int(self._sent - 1)
        self._sent[sender - self._ids.start] += 1
        return int(self._sent[sender - self._ids.start] - 1)

    def number_rows(self, devices: Column) -> Column:
        """As `number`, for a message from or to each of these."""
        if not self._is_cohort:
            self._sent += len(devices)
            return np.arange(self._sent - len(devices), self._sent)
        places = devices - self._ids.start
        numbers: Column = self._sent[places] + repeats_before(places)
        np.add.at(self._sent, places, 1)
        return numbers

    def carry(
        self, sender: int, receiver: int, link: Link, size: int, start_ns: int
    ) -> tuple[int, int]:
        """When the first and the last byte get to the other end, of a message that comes now."""
        if on_link_ns := transfer_ns(size, link.bits_per_s):
            if self._with_cohort and self._column_of(receiver)[0] in self._with_cohort:
                start_ns = self._queue_in_column(sender, receiver, start_ns, on_link_ns)
            else:
                key = (sender, receiver) if self._is_cohort else receiver
                start_ns = max(start_ns, self._free_ns.get(key, 0))
                self._free_ns[key] = start_ns + on_link_ns
        first_byte_ns = start_ns + link.latency_ns
        return first_byte_ns, first_byte_ns + on_link_ns

    def carry_rows(
        self, bundle: Bundle, devices: Column, links: list[Link], sizes: Column, times_ns: Column
    ) -> tuple[Column, Column] | None:
        """As `carry` for each row, with one link for all or one for each.

        None, with nothing changed, if a time might not fit a column.
        """
        if len(links) == 1:
            distinct, which = np.unique(sizes, return_inverse=True)
            rate = links[0].bits_per_s
            on_link_ns = as_times([transfer_ns(size, rate) for size in distinct.tolist()])[which]
        else:
            rates = [link.bits_per_s for link in links]
            on_link_ns = as_times([*map(transfer_ns, sizes.tolist(), rates)])
        latencies_ns = as_times([link.latency_ns for link in links])
        key, ids = self._column_of(bundle.target)
        if key not in self._with_cohort:
            self._with_cohort = self._with_cohort or {}
            self._with_cohort[key] = self._new_column(bundle.target, ids)
        free_ns, places = self._with_cohort[key], devices - ids.start
        latest_ns = max(int(times_ns.max()), int(free_ns[places].max()))
        if latest_ns + len(sizes) * int(on_link_ns.max()) + int(latencies_ns.max()) >= LATEST_NS:
            return None
        starts_ns = times_ns.copy()
        if on_link_ns.any():
            # Each device's first row, then each one's second, and so on.
            for rows in grouped(repeats_before(places)):
                starts_ns[rows] = np.maximum(times_ns[rows], free_ns[places[rows]])
                free_ns[places[rows]] = starts_ns[rows] + on_link_ns[rows]
        return starts_ns + latencies_ns, starts_ns + latencies_ns + on_link_ns

    def delay(
        self,
        sender: int,
        receiver: int,
        byte: Literal["first", "last"],
        time_ns: int,
        delay_ns: int,
    ) -> int:
        """When that byte really gets there. A delayed message holds up those behind it."""
        key = receiver, sender, byte
        if delay_ns or key in self._delayed_ns:
            self._delayed_ns = self._delayed_ns or {}
            time_ns = self._delayed_ns[key] = max(time_ns + delay_ns, self._delayed_ns.get(key, 0))
        return time_ns

    def were_delayed(self, bundle: Bundle, devices: Column) -> NDArray[np.bool_]:
        """For each device, whether a message on its link ever was."""
        if not self._delayed_ns:
            return np.zeros(len(devices), bool)
        keys = ((*bundle.ends(device), "last") for device in devices.tolist())
        return np.array([key in self._delayed_ns for key in keys], bool)

    def _queue_in_column(self, sender: int, receiver: int, start_ns: int, on_link_ns: int) -> int:
        key, ids = self._column_of(receiver)
        free_ns = self._with_cohort[key]
        place = (sender if self._is_cohort else receiver) - ids.start
        start_ns = max(start_ns, int(free_ns[place]))
        if start_ns + on_link_ns >= LATEST_NS:
            free_ns = self._with_cohort[key] = free_ns.astype(object, copy=False)
        free_ns[place] = start_ns + on_link_ns
        return start_ns

    def _column_of(self, receiver: int) -> tuple[int, range]:
        """The key in `_with_cohort` for a link to that receiver, and the column's devices."""
        if self._is_cohort:
            return receiver, self._ids
        ids = self._cast.group(receiver).process_ids(receiver)
        return ids.start, ids

    def _new_column(self, receiver: int, devices: range) -> NDArray[Any]:
        """It takes over the links that have carried plain messages so far."""
        if not self._free_ns:
            return np.zeros(len(devices), np.int64)
        keys = ((device, receiver) if self._is_cohort else device for device in devices)
        return as_times([self._free_ns.pop(key, 0) for key in keys])
