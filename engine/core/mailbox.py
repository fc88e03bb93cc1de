"""A party's unread messages: a first-in, first-out queue for each sender and topic."""

import heapq
from collections import deque
from collections.abc import Iterator

from engine.core.requests import Channel, Choice, Letter, Selector

_MOST_INDEXES = 8
_FEW_CHANNELS = 16
"""So many are looked up one by one. An index would first go through all the mail."""
_Index = list[tuple[int, int, int, Channel]]
"""A heap of channels, by their first letter's arrival, sender and number. Some may be outdated."""


class Mailbox:
    __slots__ = ("_indexes", "_rest", "heads")

    def __init__(self) -> None:
        # Most channels hold one message, and a deque for each would outweigh it many times.
        self.heads: dict[Channel, Letter] = {}
        self._rest: dict[Channel, deque[Letter]] = {}
        self._indexes: tuple[tuple[Selector, _Index], ...] = ()
        """For the latest selectors, so that a server's `next` need not look at every channel."""

    def put(self, channel: Channel, letter: Letter) -> None:
        if channel in self.heads:
            self._rest.setdefault(channel, deque()).append(letter)
        else:
            self.heads[channel] = letter
            if self._indexes:
                self._index(channel, letter)

    def pop(self, channel: Channel) -> None:
        rest = self._rest.get(channel)
        if rest is None:
            del self.heads[channel]
            return
        letter = self.heads[channel] = rest.popleft()
        if not rest:
            del self._rest[channel]
        self._index(channel, letter)

    def earliest(self, receiver: int, selector: Selector) -> Choice | None:
        """Of letters that arrive together, that of the sender cast first, and then as sent."""
        if len(selector.senders) * len(selector.topics) <= _FEW_CHANNELS:
            return self._earliest_of_few(receiver, selector)
        index = self._index_for(selector)
        while index:
            arrival_ns, sender, number, channel = index[0]
            letter = self.heads.get(channel)
            if letter and letter[:2] == (arrival_ns, number) and sender in selector.senders:
                return channel, letter
            heapq.heappop(index)
        return None

    def senders(self, topic: str, before_ns: int) -> set[int]:
        """Those with a letter on the topic that arrives before then."""
        return {
            channel[1]
            for channel, letter in self.heads.items()
            if channel[2] == topic and letter[0] < before_ns
        }

    def remove_before(self, time_ns: int) -> list[Choice]:
        """Take out all that arrives before then."""
        letters = list(self.unread())
        self.heads, self._rest, self._indexes = {}, {}, ()
        for channel, letter in letters:
            if letter[0] >= time_ns:
                self.put(channel, letter)
        return [(channel, letter) for channel, letter in letters if letter[0] < time_ns]

    def unread(self) -> Iterator[Choice]:
        yield from self.heads.items()
        for channel, letters in self._rest.items():
            for letter in letters:
                yield channel, letter

    def _earliest_of_few(self, receiver: int, selector: Selector) -> Choice | None:
        found = [
            (letter[0], sender, letter[1], channel)
            for sender in selector.senders
            for topic in selector.topics
            if sender != selector.without
            and (letter := self.heads.get(channel := (receiver, sender, topic)))
        ]
        if not found:
            return None
        *_, channel = min(found)
        return channel, self.heads[channel]

    def _index_for(self, selector: Selector) -> _Index:
        for known, index in self._indexes:
            if known == selector:
                return index
        index = sorted(
            (arrival_ns, channel[1], number, channel)
            for channel, (arrival_ns, number, _) in self.heads.items()
            if selector.matches(channel)
        )
        self._indexes = ((selector, index), *self._indexes[: _MOST_INDEXES - 1])
        return index

    def _index(self, channel: Channel, letter: Letter) -> None:
        for selector, index in self._indexes:
            if selector.matches(channel):
                heapq.heappush(index, (letter[0], channel[1], letter[1], channel))
                if len(index) > 2 * len(self.heads) + 100:
                    # Most of it is outdated, so the party has stopped using that selector.
                    self._indexes = ()
