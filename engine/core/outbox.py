"""What a host has to tell the others. It waits here, and leaves in packets when a turn ends."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from engine.core.columns import Block, Message
from engine.core.flow_control import WINDOW_BYTES
from engine.core.packets import Packet, Timing

_FULL_BYTES = 2 * WINDOW_BYTES
"""Windows may grow far larger than this, so they alone would not keep packets small."""


class Outbox:
    def __init__(self, host: int, host_count: int) -> None:
        self.is_full = False
        """Whether the turn should end early."""
        self._own_host = host
        self._host_count = host_count
        self._messages: defaultdict[int, list[Message | Block]] = defaultdict(list)
        self._timings: defaultdict[int, list[Timing]] = defaultdict(list)
        self._bytes = 0
        self._ended: list[int] = []
        self._failure_ns: int | None = None

    def add(self, host: int, message: Message | Block, size: int) -> None:
        self._messages[host].append(message)
        self._bytes += size
        self.is_full = self._bytes > _FULL_BYTES

    def add_timing(self, host: int, timing: Timing) -> None:
        self._timings[host].append(timing)

    def announce_end(self, leader: int) -> None:
        self._ended.append(leader)

    def announce_failure(self, time_ns: int) -> None:
        self._failure_ns = time_ns

    def flush(self, refunds: Mapping[int, int]) -> list[tuple[int, Packet]]:
        """Packets, and the host for each. Every host hears of an end and of a failure."""
        hosts: Iterable[int] = {*self._messages, *self._timings, *refunds}
        if self._ended or self._failure_ns is not None:
            hosts = range(self._host_count)
        packets = [
            (host, self._packet(host, refunds.get(host, 0)))
            for host in hosts
            if host != self._own_host
        ]
        self._ended, self._failure_ns, self._bytes, self.is_full = [], None, 0, False
        return packets

    def _packet(self, host: int, refund_bytes: int) -> Packet:
        messages, timings = self._messages.pop(host, []), self._timings.pop(host, [])
        return Packet(
            self._own_host, messages, timings, refund_bytes, self._ended, self._failure_ns
        )
