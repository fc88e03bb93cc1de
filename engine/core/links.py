"""The links from one sender. Each carries one message at a time, in the order sent."""

from typing import Literal

from engine.core.network import Link, transfer_ns


class Links:
    __slots__ = ("_delayed_ns", "_free_ns", "messages")

    def __init__(self) -> None:
        self.messages = 0
        """How many the sender has sent. Each is known by its number in that order."""
        self._free_ns: dict[int, int] = {}
        """By receiver."""
        self._delayed_ns: dict[tuple[int, str], int] = {}

    def carry(self, receiver: int, link: Link, size: int, start_ns: int) -> tuple[int, int]:
        """When the first and the last byte get to the other end, of a message that comes now."""
        if on_link_ns := transfer_ns(size, link.bits_per_s):
            start_ns = max(start_ns, self._free_ns.get(receiver, 0))
            self._free_ns[receiver] = start_ns + on_link_ns
        first_byte_ns = start_ns + link.latency_ns
        return first_byte_ns, first_byte_ns + on_link_ns

    def delay(
        self, receiver: int, byte: Literal["first", "last"], time_ns: int, delay_ns: int
    ) -> int:
        """When that byte really gets there. A delayed message holds up those behind it."""
        key = receiver, byte
        if delay_ns or key in self._delayed_ns:
            time_ns = self._delayed_ns[key] = max(time_ns + delay_ns, self._delayed_ns.get(key, 0))
        return time_ns
