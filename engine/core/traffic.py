"""Counts what one host's parties send, and can take back what they sent after a failure."""

from collections import Counter
from collections.abc import Mapping

from engine.core.cast import Cast
from engine.core.flows import Flow, Flows
from engine.core.journal import Journal
from engine.core.phases import Account
from engine.core.requests import Channel, Send

_Entry = tuple[int, Channel, int, int, list[str], list[str]]
"""A message's time, channel, bytes sent and delivered, faults, and phases."""


class Traffic:
    def __init__(self, cast: Cast) -> None:
        self.messages_sent = 0
        self.bytes_sent = 0
        self.bytes_delivered = [0] * len(cast.group_on)
        """By the receiver's host."""
        self.flows = Flows()
        self._host_of = cast.host_of
        self._journal: Journal[_Entry] = Journal()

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

    def take_back(self, after_ns: int, struck: Counter[str], phases: Mapping[str, Account]) -> None:
        """Out of its own counts, and out of those of faults and phases."""
        for now_ns, channel, size, delivered_bytes, struck_by, phase_names in self._journal:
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
        for now_ns, channel, _, delivered_bytes, _, _ in self._journal:
            if now_ns > time_ns:
                continue
            if delivered_bytes:
                lost_ns.pop(channel, None)
            else:
                lost_ns[channel] = now_ns
        return lost_ns
