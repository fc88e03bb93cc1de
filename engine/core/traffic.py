"""Counts what one host's parties send, and can take back what they sent after a failure."""

from collections import Counter
from collections.abc import Iterator, Mapping

from engine.core.cast import Cast
from engine.core.columns import Bundle, Column
from engine.core.flows import Flow, Flows
from engine.core.journal import Journal
from engine.core.phases import Account
from engine.core.requests import Channel, Send, SendRows

_Entry = tuple[int, Channel, int, int, list[str], list[str]]
"""A message's time, channel, bytes sent and delivered, faults, and phases."""
_Rows = tuple[Bundle, Column, Column, Column, list[str]]
"""The devices, times, sizes and phases of messages that no fault struck."""


class Traffic:
    def __init__(self, cast: Cast) -> None:
        self.messages_sent = 0
        self.bytes_sent = 0
        self.bytes_delivered = [0] * len(cast.group_on)
        """By the receiver's host."""
        self.flows = Flows()
        self._host_of = cast.host_of
        self._journal: Journal[_Entry | _Rows] = Journal()

    def count(
        self, send: Send, host: int, number: int, delivered_bytes: int, struck_by: list[str]
    ) -> Flow:
        (_, sender, topic), now_ns, size = send.channel, send.now_ns, len(send.data)
        self.messages_sent += 1
        self.bytes_sent += size
        self.bytes_delivered[host] += delivered_bytes
        flow = self.flows.find(host, topic)
        flow.add((now_ns, number), size)
        phases = []
        for tally in send.phases:
            tally.messages += 1
            tally.bytes_by_sender[sender] += size
            tally.end_ns = max(tally.end_ns, now_ns)
            phases.append(tally.name)
        if now_ns or struck_by:  # What is sent at 0 is never taken back, but may be lost.
            self._journal.add((now_ns, send.channel, size, delivered_bytes, struck_by, phases))
        return flow

    def count_rows(self, rows: SendRows, host: int, numbers: Column, sizes: Column) -> Flow:
        """As `count` for each. No fault has struck them."""
        bundle, times_ns, size = rows.bundle, rows.times_ns, int(sizes.sum())
        self.messages_sent += len(rows)
        self.bytes_sent += size
        self.bytes_delivered[host] += size
        first_ns, last_ns = int(times_ns.min()), int(times_ns.max())
        flow = self.flows.find(host, bundle.topic)
        flow.add((first_ns, int(numbers[times_ns == first_ns].min())), size, len(rows))
        for tally in rows.phases:
            tally.messages += len(rows)
            tally.end_ns = max(tally.end_ns, last_ns)
            if bundle.is_upward:
                for sender, own in zip(rows.devices.tolist(), sizes.tolist(), strict=True):
                    tally.bytes_by_sender[sender] += own
            else:
                tally.bytes_by_sender[bundle.party] += size
        if last_ns:
            phases = [tally.name for tally in rows.phases]
            self._journal.add((bundle, rows.devices, times_ns, sizes, phases), len(rows))
        return flow

    def take_back(self, after_ns: int, struck: Counter[str], phases: Mapping[str, Account]) -> None:
        """Out of its own counts, and out of those of faults and phases."""
        for now_ns, channel, size, delivered_bytes, struck_by, phase_names in self._entries():
            if now_ns <= after_ns:
                continue
            receiver, _, topic = channel
            host = self._host_of[receiver]
            self.messages_sent -= 1
            self.bytes_sent -= size
            self.bytes_delivered[host] -= delivered_bytes
            flow = self.flows.find(host, topic)
            flow.messages -= 1
            flow.size -= size
            struck.subtract(struck_by)
            for name in phase_names:
                phases[name].messages -= 1
                phases[name].size -= size

    def lost_by(self, time_ns: int) -> dict[Channel, int]:
        """The channels whose last message up to then was lost, and when that was sent."""
        lost_ns: dict[Channel, int] = {}
        for now_ns, channel, _, delivered_bytes, _, _ in self._entries():
            if now_ns > time_ns:
                continue
            if delivered_bytes:
                lost_ns.pop(channel, None)
            else:
                lost_ns[channel] = now_ns
        return lost_ns

    def _entries(self) -> Iterator[_Entry]:
        for entry in self._journal:
            if len(entry) == 6:
                yield entry
                continue
            bundle, *columns, phases = entry
            for device, now_ns, size in zip(*(each.tolist() for each in columns), strict=True):
                if now_ns:
                    yield now_ns, bundle.channel(device), size, size, [], phases
