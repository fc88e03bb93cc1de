"""How a program reads from many channels: in columns if its host offers, or else one by one."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, Protocol

import numpy as np

from engine.core.cast import Cast
from engine.core.clock import NS_PER_S
from engine.core.codec import decode
from engine.core.columns import FEWEST_ROWS, Bundle, as_column, by_cohort
from engine.core.members import in_order
from engine.core.requests import Letter, Offer, Receive, ReceiveRows, Survey
from engine.core.rows import Rows
from engine.core.state import State

_MOST_SILENT = 32
"""After so many requests in a row that find nothing, a party asks who has sent anything at all."""
_MOST_SMALL_OFFERS = 32
"""Each request goes through its whole stretch, so senders who trickle in are heard one by one."""


class Heard(Protocol):
    def add(self, party: int, letter: Letter) -> None: ...
    def add_all(self, offer: Offer) -> None: ...


class ByName:
    """Decodes each payload as it is taken."""

    def __init__(self, cast: Cast, as_type: Any) -> None:
        self.payloads: dict[str, Any] = {}
        self._cast = cast
        self._type = as_type

    def add(self, party: int, letter: Letter) -> None:
        self.payloads[self._cast.name(party)] = decode(bytes(letter[2]), self._type)

    def add_all(self, offer: Offer) -> None:
        payloads = [decode(data, self._type) for data in offer.messages]
        self.payloads.update(zip(self._cast.names(offer.devices), payloads, strict=True))


class AsRows:
    def __init__(self) -> None:
        self._parties: list[int] = []
        self._arrivals_ns: list[int] = []
        self._messages: list[bytes] = []

    def add(self, party: int, letter: Letter) -> None:
        self._parties.append(party)
        self._arrivals_ns.append(letter[0])
        self._messages.append(bytes(letter[2]))

    def add_all(self, offer: Offer) -> None:
        self._parties += offer.devices
        self._arrivals_ns += offer.arrivals_ns
        self._messages += offer.messages

    def rows(self, first: int) -> Rows:
        """Members are counted from the party `first`."""
        # Python divides exactly, where numpy would first round the nanoseconds to a float.
        arrived_s = np.array([arrival_ns / NS_PER_S for arrival_ns in self._arrivals_ns], float)
        return Rows(np.array(self._parties, np.int64) - first, arrived_s, self._messages)


async def gather(
    state: State,
    cast: Cast,
    senders: Sequence[int],
    topic: str,
    deadline_ns: int | None,
    heard: Heard,
) -> None:
    """Waits for one message from each sender in turn, and moves the party's clock."""
    receiver = state.ids.start
    for stretch, leader in by_cohort(cast, senders, with_crowds=True):
        small_offers = 0
        while leader is not None and stretch and small_offers < _MOST_SMALL_OFFERS:
            bundle = Bundle(receiver, leader, topic, is_upward=True)
            if not (offer := await _ask(bundle, stretch, deadline_ns, senders, is_poll=False)):
                break
            try:
                heard.add_all(offer)
            except ValueError:  # Go one by one, so that it is raised at that message's moment.
                break
            offer.read_all()
            small_offers += offer.settled < FEWEST_ROWS
            state.now_ns, stretch = offer.end_ns, stretch[offer.settled :]
        for sender in stretch:
            letter = await Receive((receiver, sender, topic), deadline_ns, senders)
            end_ns = letter[0] if letter else deadline_ns
            if end_ns is not None and end_ns > state.now_ns:
                state.now_ns = end_ns
            if letter:
                heard.add(sender, letter)


async def poll(
    cast: Cast, party: int, others: Sequence[int], topic: str, now_ns: int, is_upward: bool
) -> AsyncIterator[Offer | tuple[int, Letter]]:
    """All that arrived before now: at `party` from each of `others`, or the other way round.

    Going from one to the next lets it read while the rest still send, which bounds memory.
    """
    stretches, silent = by_cohort(cast, others), 0
    while (following := next(stretches, None)) is not None:
        stretch, leader = following
        while leader is not None and stretch:
            bundle = Bundle(party, leader, topic, is_upward)
            if not (offer := await _ask(bundle, stretch, now_ns, (), is_poll=True)):
                break
            silent = 0 if offer.messages else silent + 1
            yield offer
            if not offer.is_read:
                break
            stretch = stretch[offer.settled :]
        for other in stretch:
            if is_upward and silent >= _MOST_SILENT:
                break
            silent += 1
            channel = (party, other, topic) if is_upward else (other, party, topic)
            while letter := await Receive(channel, now_ns, is_poll=True):
                silent = 0
                yield other, letter
        if is_upward and silent >= _MOST_SILENT:
            stretches, silent = by_cohort(cast, in_order(others, await Survey(topic, now_ns))), 0


async def poll_rows(found: AsyncIterator[Offer | tuple[int, Letter]], first: int) -> Rows:
    heard = AsRows()
    async for each in found:
        if isinstance(each, Offer):
            heard.add_all(each)
            each.read_all()
        else:
            heard.add(*each)
    return heard.rows(first)


def _ask(
    bundle: Bundle,
    devices: Sequence[int],
    deadline_ns: int | None,
    among: Sequence[int],
    is_poll: bool,
) -> ReceiveRows:
    first, column = bundle.channel(devices[0]), as_column(devices)
    return ReceiveRows(first, deadline_ns, among, is_poll, bundle=bundle, devices=column)
