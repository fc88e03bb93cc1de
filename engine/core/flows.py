"""Who sent how much to whom, folded small enough for a record and a diagram."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict

from engine.core.cast import Cast
from engine.core.clock import NEVER, NS_PER_S
from engine.util.text import without_numbers

_MOST_FLOWS, _MOST_TOPICS = 500, 10_000
_OTHER = "(other topics)"

FlowRow = TypedDict(
    "FlowRow",
    {
        "from": str,
        "to": str,
        "topic": str,
        "messages": int,
        "bytes": int,
        "first_sent_s": float,
        "last_arrival_s": float,
    },
)


@dataclass(slots=True)
class Flow:
    first: tuple[int, int] = NEVER, 0
    """When its first message left, and that message's number at its sender."""
    last_arrival_ns: int = 0
    messages: int = 0
    size: int = 0

    def add(self, sent: tuple[int, int], size: int, messages: int = 1) -> None:
        self.messages += messages
        self.size += size
        if sent < self.first:
            self.first = sent

    def note_arrival(self, time_ns: int) -> None:
        if time_ns > self.last_arrival_ns:
            self.last_arrival_ns = time_ns


_Folded = dict[tuple[int, str], Flow]


class Flows:
    """What one host sent, by the receiver's host and the topic less its numbers."""

    def __init__(self) -> None:
        self.folded: dict[tuple[int, str], Flow] = {}
        self._by_topic: dict[tuple[int, str], Flow] = {}

    def find(self, host: int, topic: str) -> Flow:
        return self._by_topic.get((host, topic)) or self._fold(host, topic)

    def _fold(self, host: int, topic: str) -> Flow:
        if len(self._by_topic) > _MOST_TOPICS:
            self._by_topic.clear()
        key = host, without_numbers(topic)
        if key not in self.folded and len(self.folded) >= _MOST_FLOWS:
            key = host, _OTHER
        flow = self._by_topic[host, topic] = self.folded.setdefault(key, Flow())
        return flow


def merge_flows(
    cast: Cast, by_host: Iterable[_Folded], arrivals: Iterable[_Folded], last_ns: int
) -> list[FlowRow]:
    """By party or crowd, in the order in which they began. No arrival is later than `last_ns`."""
    merged: dict[tuple[str, str, str], Flow] = {}
    for sender, flows in zip(cast.group_on, by_host, strict=True):
        for (host, topic), flow in flows.items():
            key = sender.label, cast.group_on[host].label, topic
            total = merged.setdefault(key, Flow(flow.first))
            total.first = min(total.first, flow.first)
            total.last_arrival_ns = max(total.last_arrival_ns, flow.last_arrival_ns)
            total.messages += flow.messages
            total.size += flow.size
    for receiver, flows in zip(cast.group_on, arrivals, strict=True):
        for (host, topic), flow in flows.items():
            if known := merged.get((cast.group_on[host].label, receiver.label, topic)):
                known.last_arrival_ns = max(known.last_arrival_ns, flow.last_arrival_ns)
    return [
        {
            "from": sender,
            "to": receiver,
            "topic": topic,
            "messages": flow.messages,
            "bytes": flow.size,
            "first_sent_s": flow.first[0] / NS_PER_S,
            "last_arrival_s": min(flow.last_arrival_ns, last_ns) / NS_PER_S,
        }
        for (sender, receiver, topic), flow in sorted(
            merged.items(), key=lambda item: (item[1].first, item[0])
        )
        if flow.messages
    ]
