"""A cohort's rows that leave later than its clock says. A link must get them in order of time."""

import heapq
from collections.abc import Iterator

import numpy as np

from engine.core.columns import grouped, repeats_before
from engine.core.requests import Send, SendRows


class Departures:
    def __init__(self) -> None:
        self._waiting: list[tuple[int, int, SendRows]] = []
        """A heap by the first row's time, and then in the order of adding."""
        self._added = 0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, rows: SendRows) -> None:
        self._added += 1
        self._push(rows.take(rows.times_ns.argsort(kind="stable")), self._added)

    def in_columns(self, until_ns: int) -> Iterator[SendRows]:
        """Takes out those that leave by then. Each device's come in order of time."""
        if len(due := self._take_due(until_ns)) < 2:
            yield from due
            return
        times_ns = np.concatenate([rows.times_ns for rows in due])
        order = times_ns.argsort(kind="stable")
        lengths = [len(rows.devices) for rows in due]
        parts = np.repeat(np.arange(len(due)), lengths)[order]
        places = np.concatenate([np.arange(length) for length in lengths])[order]
        # Each device's first row, then each one's second, and so on.
        turns = repeats_before(np.concatenate([rows.devices for rows in due])[order])
        groups = grouped(turns * len(due) + parts)
        firsts_ns = times_ns[order[[group[0] for group in groups]]]
        earliest_left_ns = np.minimum.accumulate(firsts_ns[::-1])[::-1].tolist()
        for group, now_ns in zip(groups, earliest_left_ns, strict=True):
            rows = due[parts[group[0]]].take(places[group])
            rows.now_ns = now_ns
            yield rows

    def one_by_one(self, until_ns: int) -> Iterator[Send]:
        """Takes out those that leave by then. They all come in order of time."""
        parts = (rows.sends() for rows in self._take_due(until_ns))
        return heapq.merge(*parts, key=lambda send: send.now_ns)

    def _take_due(self, until_ns: int) -> list[SendRows]:
        """In the order of adding."""
        due = {}
        while self._waiting and self._waiting[0][0] <= until_ns:
            _, serial, rows = heapq.heappop(self._waiting)
            if int(rows.times_ns[-1]) > until_ns:
                count = rows.times_ns.searchsorted(until_ns, "right")
                self._push(rows.take(slice(count, None)), serial)
                rows = rows.take(slice(count))
            due[serial] = rows
        return [due[serial] for serial in sorted(due)]

    def _push(self, rows: SendRows, serial: int) -> None:
        rows.now_ns = int(rows.times_ns[0])
        heapq.heappush(self._waiting, (rows.now_ns, serial, rows))
