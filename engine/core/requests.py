"""All that a program can ask of its host. A party awaits these, and holds no other way out."""

from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine.core.columns import Bundle, Column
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
class SendRows:
    """The same as a `Send` for each row. Those of one device are in order of time."""

    bundle: Bundle
    devices: Column
    times_ns: NDArray[Any]
    messages: NDArray[np.object_]
    phases: Sequence[Tally]
    now_ns: int
    """Neither these nor any later rows of the sender leave before then."""

    def __await__(self) -> Generator[Self, None, None]:
        yield self

    def __len__(self) -> int:
        return len(self.devices)

    def take(self, rows: slice | NDArray[Any]) -> "SendRows":
        devices, times_ns, messages = self.devices[rows], self.times_ns[rows], self.messages[rows]
        return replace(self, devices=devices, times_ns=times_ns, messages=messages)

    def sends(self) -> Iterator[Send]:
        columns = self.devices.tolist(), self.times_ns.tolist(), self.messages.tolist()
        for device, time_ns, data in zip(*columns, strict=True):
            yield Send(self.bundle.channel(device), time_ns, data, self.phases)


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


@dataclass(slots=True)
class Offer:
    """Messages in the order in which a program would get them. Only those that it reads count."""

    devices: list[int]
    arrivals_ns: list[int]
    messages: list[bytes]
    settled: int
    """For so many of the devices asked, from the first on, there is nothing more to wait for."""
    end_ns: int
    """The program's clock after all those waits."""
    read: int = 0
    is_open: bool = True
    """Once it is not, the unread ones are back with the host."""

    @property
    def is_read(self) -> bool:
        return self.read == len(self.messages)

    def read_all(self) -> None:
        self.read = len(self.messages)


@dataclass(slots=True)
class ReceiveRows(Receive):
    """It waits as the `Receive` for the first of these devices does. The answer is an `Offer` for
    as many of them as can be served at once, or None if the program is to ask one by one."""

    _: KW_ONLY
    bundle: Bundle
    devices: Column
    """In ascending order, each once."""

    def __await__(self) -> Generator[Self, Offer | None, Offer | None]:  # type: ignore[override]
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


Request = Send | SendRows | Pause | Receive | Select | Survey
