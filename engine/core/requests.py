"""All that a program can ask of its host. A party awaits these, and holds no other way out."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from engine.core.phases import Tally
from engine.core.spool import Spooled

Channel = tuple[int, int, str]
"""Receiver, sender and topic. Each channel is first in, first out."""

Letter = tuple[int, int, bytes | Spooled]
"""A message's arrival time, its number at its sender, and its encoded payload."""

Mail = dict[Channel, list[Letter]]
"""What one party received."""


@dataclass(slots=True)
class Send:
    channel: Channel
    now_ns: int
    data: bytes
    phases: Sequence[Tally]

    def __await__(self) -> Generator[Self, None, None]:
        yield self


@dataclass(slots=True)
class Pause:
    """Asks for nothing. The host can answer a poll, or stop a party whose clock is too far on."""

    now_ns: int

    def __await__(self) -> Generator[Self, None, None]:
        yield self


@dataclass(slots=True)
class Receive:
    """The channel's next message, or None if none arrives before the deadline."""

    channel: Channel
    deadline_ns: int | None
    among: Sequence[int] = ()
    """Everyone whom the party means to hear from, so that a stall can name them."""
    is_poll: bool = False
    """Finding nothing is then no timeout."""

    def __await__(self) -> Generator[Self, Letter | None, Letter | None]:
        return (yield self)


class Selector(NamedTuple):
    """Some of one party's channels."""

    senders: Collection[int]
    """It may shrink between requests, but never grow."""
    topics: tuple[str, ...]
    without: int | None = None

    def matches(self, channel: Channel) -> bool:
        _, sender, topic = channel
        return topic in self.topics and sender in self.senders and sender != self.without


Choice = tuple[Channel, Letter]


@dataclass(slots=True)
class Select:
    """The first message to arrive on any of those channels, or None at the deadline."""

    selector: Selector
    deadline_ns: int | None

    def __await__(self) -> Generator[Self, Choice | None, Choice | None]:
        return (yield self)


@dataclass(slots=True)
class Survey:
    """Who has sent something on that topic that arrived before the deadline, and is unread."""

    topic: str
    deadline_ns: int

    def __await__(self) -> Generator[Self, set[int], set[int]]:
        return (yield self)


Request = Send | Pause | Receive | Select | Survey
