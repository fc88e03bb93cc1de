"""When something is next due for each party, and for whom first."""

import heapq
from typing import Generic, TypeVar

T = TypeVar("T", int, tuple[int, int])


class Agenda(Generic[T]):
    def __init__(self, never: T) -> None:
        self._never: tuple[T, int] = never, -1
        self._times: dict[int, T] = {}
        self._heap: list[tuple[T, int]] = []
        """Entries that have been moved or cancelled are cleared lazily."""

    def book(self, party: int, time: T) -> None:
        if self._times.get(party) == time:
            return
        self._times[party] = time
        heapq.heappush(self._heap, (time, party))
        if len(self._heap) > 2 * len(self._times) + 100:  # Most of it is outdated.
            self._heap = sorted(zip(self._times.values(), self._times, strict=True))

    def cancel(self, party: int) -> None:
        self._times.pop(party, None)

    def time_of(self, party: int) -> T:
        return self._times.get(party, self._never[0])

    def earliest(self) -> tuple[T, int]:
        """The time and the party. If nothing is booked, the time is `never`."""
        heap = self._heap
        while heap:
            time, party = first = heap[0]
            if self._times.get(party) == time:
                return first
            heapq.heappop(heap)
        return self._never
