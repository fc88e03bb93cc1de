"""A rate that is shared equally among the links that have bytes left: processor sharing.

All busy links are served alike, so one count is enough: what a link would have got that was busy
all along. A message ends when that count has grown by its size, and a heap tells which is next.
"""

import heapq
from collections import deque
from typing import Generic, Protocol, TypeVar

from engine.core.clock import NEVER, NS_PER_S

_FINENESS = 2**40
"""Service is counted in whole numbers, so finely that rounding does not show in nanoseconds."""
_PER_BYTE = 8 * NS_PER_S * _FINENESS


class HasSize(Protocol):
    size: int


T = TypeVar("T", bound=HasSize)


class SharedRate(Generic[T]):
    """One uplink or downlink. Each link is first in, first out, and is known by its other end."""

    __slots__ = ("_behind", "_ends", "_now_ns", "_per_ns", "_served", "next_end_ns")

    def __init__(self, bits_per_s: int) -> None:
        self.next_end_ns = NEVER
        """When the next message ends, unless another link becomes busy before."""
        self._per_ns = bits_per_s * _FINENESS
        self._now_ns = self._served = 0
        self._ends: list[tuple[int, int, T]] = []
        """For each busy link: the count at which its first message ends, the link, the message."""
        self._behind: dict[int, deque[T] | None] = {}
        """By busy link, its other messages. Most have none, and a deque is large."""

    def add(self, now_ns: int, link: int, message: T) -> bool:
        """All that ends by then must have been taken. Returns whether the message starts now."""
        if link in self._behind:
            behind = self._behind[link] = self._behind[link] or deque()
            behind.append(message)
            return False
        self._serve_until(now_ns)
        self._behind[link] = None
        heapq.heappush(self._ends, (self._served + message.size * _PER_BYTE, link, message))
        self._find_next_end()
        return True

    def take_next(self) -> tuple[T, T | None]:
        """The message that ends at `next_end_ns`, and the one that then starts on its link."""
        self._serve_until(self.next_end_ns)
        _, link, message = heapq.heappop(self._ends)
        following = None
        if behind := self._behind[link]:
            following = behind.popleft()
            heapq.heappush(self._ends, (self._served + following.size * _PER_BYTE, link, following))
        else:
            del self._behind[link]
        self._find_next_end()
        return message, following

    def _serve_until(self, now_ns: int) -> None:
        if self._ends:
            # Rounded up, so that a message that ends on a whole nanosecond is not one late.
            self._served += -((self._now_ns - now_ns) * self._per_ns // len(self._ends))
        self._now_ns = now_ns

    def _find_next_end(self) -> None:
        if not self._ends:
            self.next_end_ns = NEVER
        elif (left := self._ends[0][0] - self._served) > 0:
            self.next_end_ns = self._now_ns - (-left * len(self._ends) // self._per_ns)
        else:
            self.next_end_ns = self._now_ns
