"""Mail that nobody read, and the sign of a mistyped topic in it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from engine.core.cast import Cast
from engine.core.process import Process
from engine.core.requests import Channel, Letter, Selector
from engine.util.text import without_numbers

_MOST_TOPICS = 500
"""For one party or crowd."""
_MOST_AWAITED = 10_000
_TOPICS_NAMED = 4


class UnreadRow(TypedDict):
    to: str
    topic: str
    messages: int


class Unread:
    """Counts by topic. With the round in the topic there is no end to those, so only the first in
    the alphabet are kept apart. They are the same in whatever order the mail comes."""

    def __init__(self) -> None:
        self.by_topic: Counter[str] = Counter()
        self.others = 0

    def add(self, topic: str, messages: int = 1) -> None:
        self.by_topic[topic] += messages
        if len(self.by_topic) > 2 * _MOST_TOPICS:
            self.trim()

    def trim(self) -> None:
        for topic in sorted(self.by_topic)[_MOST_TOPICS:]:
            self.others += self.by_topic.pop(topic)


class AwaitedTopics:
    """Once there are many, topics that differ only in a number count as one."""

    def __init__(self) -> None:
        self._topics: set[str] = set()

    def add(self, topic: str) -> None:
        if topic not in self._topics:
            self._topics.add(topic if len(self._topics) < _MOST_AWAITED else without_numbers(topic))

    def __contains__(self, topic: str) -> bool:
        return topic in self._topics or without_numbers(topic) in self._topics


class Overlooked(NamedTuple):
    """A wait timed out, while mail from that sender lay unread on another topic."""

    party: int
    sender: int
    topic: str
    awaited: tuple[str, ...]

    def in_words(self, cast: Cast) -> str:
        awaited = " or ".join(f'"{topic}"' for topic in self.awaited)
        return (
            f"{cast.name(self.party)} timed out waiting for {cast.name(self.sender)} on {awaited}, "
            f'and never read what it had sent on "{self.topic}". Is a topic mistyped?'
        )


def note_timeout(
    process: Process, sender: int | None, selector: Selector, deadline_ns: int
) -> None:
    """So that mail which it never reads can later be told to be on a mistyped topic."""
    if process.timeouts is None:
        process.timeouts = {}
    if sender in process.timeouts:
        earlier, last_ns = process.timeouts[sender]
        selector = selector._replace(topics=tuple(dict.fromkeys(earlier.topics + selector.topics)))
        deadline_ns = max(deadline_ns, last_ns)
    if len(selector.topics) > _TOPICS_NAMED:
        selector = selector._replace(topics=selector.topics[:_TOPICS_NAMED])
    process.timeouts[sender] = selector, deadline_ns


def overlooked(process: Process, channel: Channel, letter: Letter) -> Overlooked | None:
    receiver, sender, topic = channel
    for key in (sender, None):  # The waits for that sender, and those in `next`.
        if process.timeouts and key in process.timeouts:
            awaited, deadline_ns = process.timeouts[key]
            if (
                sender in awaited.senders
                and topic not in awaited.topics
                and letter[0] < deadline_ns
            ):
                return Overlooked(receiver, sender, topic, awaited.topics)
    return None


def merge_unread(to: str, by_host: Iterable[Unread]) -> list[UnreadRow]:
    total = Unread()
    for unread in by_host:
        total.by_topic += unread.by_topic
        total.others += unread.others
    total.trim()
    counts = sorted(total.by_topic.items())
    if total.others:
        counts.append(("(other topics)", total.others))
    return [UnreadRow(to=to, topic=topic, messages=count) for topic, count in counts]
