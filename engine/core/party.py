"""What a program sees of the world: its name, its clock, its randomness and its mail."""

import math
import operator
from collections.abc import AsyncIterator, Collection, Container, Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from engine.core import randomness, reading
from engine.core.clock import NS_PER_S, signed_ns, to_ns
from engine.core.clocked import Clocked, Context, check_topic
from engine.core.codec import decode, encode_message
from engine.core.columns import (
    FEWEST_ROWS,
    LATEST_NS,
    Bundle,
    as_column,
    by_cohort,
    chosen_places,
    in_parts,
)
from engine.core.disk import Disk
from engine.core.members import Others, Unheard, in_order
from engine.core.requests import Letter, Offer, Pause, Receive, Select, Selector, Send, SendRows
from engine.core.rows import Rows
from engine.core.state import PartyState, Progress
from engine.util.errors import Timeout

_MOST_SELECTORS = 8
_MOST_COPIED_BYTES = 256
"""Columns hold a copy of a payload for each receiver. Plain messages share a larger one."""
_MOST_KEPT_BYTES = 1024
T = TypeVar("T")
Who = str | Iterable[str]
"""A party, a role, or a list of them."""


class Received(NamedTuple):
    """One message, with `size` in bytes as on the wire."""

    sender: str
    topic: str
    arrived_s: float
    size: int
    payload: Any


class Party(Clocked):
    """The `me` of a program: one party's name, clock, randomness and mail."""

    __slots__ = ("_cheats", "_id", "_key_draws", "_noise_draws", "_selectors")
    _state: PartyState

    def __init__(
        self, context: Context, state: PartyState, name: str, index: int, cheats: Container[str]
    ) -> None:
        Clocked.__init__(self, context, state, name, index)  # Quicker than `super()`.
        self._id = state.ids.start
        self._cheats = cheats
        self._key_draws = self._noise_draws = 0
        self._selectors: dict[object, Selector] | None = None

    @property
    def rng(self) -> np.random.Generator:
        """This party's own generator, for data. It is not cryptographic."""
        if self._state.rng is None:
            self._state.rng = randomness.generator(self._state.key)
        return self._state.rng

    @property
    def disk(self) -> dict[Any, Any]:
        """A dict that outlives a restart. Values are copied when they are stored."""
        if self._state.disk is None:
            self._state.disk = Disk()
        return self._state.disk

    def random_bytes(self, n: int) -> bytes:
        """From this party's own cryptographic stream for keys and masks."""
        self._key_draws += 1
        return randomness.stream_bytes(self._state.key, b"keys", self._key_draws, n)

    def noise_bytes(self, n: int) -> bytes:
        """From a cryptographic stream kept for noise, which drawing more keys does not shift."""
        self._noise_draws += 1
        return randomness.stream_bytes(self._state.key, b"noise", self._noise_draws, n)

    def cheats(self, name: str) -> bool:
        """Whether a `cheat` fault tells this party to misbehave so."""
        return name in self._cheats

    def progress(self, done: int, total: int, label: str | None = None) -> None:
        """Have the bar show these steps, and not how many parties have ended. Not for crowds.

        A bar with a label shows however short the run is, and stays on the screen.
        """
        self._state.progress = Progress(done, total, label)

    async def sleep(self, seconds: float) -> None:
        """Move the virtual clock. This takes no real time, and lets the bar catch up."""
        self._state.charge()
        self._state.now_ns += to_ns(seconds)
        if self._state.progress or self._state.is_limited:
            await Pause(self._state.now_ns)

    async def send(self, to: Who, topic: str, payload: object) -> None:
        """Send to a party, or to each other member of a role, or to each of a list of those."""
        check_topic(topic)
        state = self._state
        is_rewritten = state.rewrite is not None
        data = None if is_rewritten else encode_message(payload)
        if state.charges is not None:
            state.charge()
        receivers = self._cast.resolve_all(to, self._id)
        if len(receivers) >= FEWEST_ROWS and data is not None and len(data) <= _MOST_COPIED_BYTES:
            await self._send_each(receivers, topic, repeat(data))
            return
        for receiver in receivers:
            if is_rewritten:
                data = self._rewritten(receiver, topic, payload)
            if data is None:
                continue
            send = Send((receiver, self._id, topic), state.now_ns, data, state.open_phases)
            if state.may_keep and len(data) <= _MOST_KEPT_BYTES and not state.open_phases:
                state.kept, state.may_keep = send, False
            else:
                await send

    async def scatter(
        self, role: str, topic: str, rows: Collection[object], members: Iterable[int] | None = None
    ) -> None:
        """Send each row to its own member of a crowd. `members` are indices (default: all)."""
        check_topic(topic)
        receivers = self._members(role, members)
        if len(rows) != len(receivers):
            raise ValueError(f"There are {len(rows):,} rows for {len(receivers):,} members.")
        await self._send_each(receivers, topic, self._encoded_rows(receivers, topic, rows))

    @overload
    async def recv(
        self, sender: str, topic: str, timeout_s: float | None = None, until_s: float | None = None
    ) -> Any: ...
    @overload
    async def recv(
        self,
        sender: str,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        *,
        type: type[T],
    ) -> T: ...
    async def recv(
        self,
        sender: str,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        *,
        type: Any = None,
    ) -> Any:
        """That party's next message on the topic, as a `type` if one is named."""
        check_topic(topic)
        deadline_ns = self._begin_wait(timeout_s, until_s)
        letter = await Receive((self._id, self._cast.party(sender), topic), deadline_ns)
        self._end_wait(letter, deadline_ns)
        if letter is None:
            raise Timeout(f'nothing came from {sender} on "{topic}" {_in_time(timeout_s, until_s)}')
        return decode(bytes(letter[2]), type)

    async def next(
        self,
        who: Who,
        topics: str | Iterable[str],
        timeout_s: float | None = None,
        until_s: float | None = None,
        *,
        type: Any = None,
    ) -> Received:
        """The first message to arrive from any of those parties, on any of those topics."""
        selector = self._selector(who, topics)
        deadline_ns = self._begin_wait(timeout_s, until_s)
        choice = await Select(selector, deadline_ns)
        self._end_wait(choice[1] if choice else None, deadline_ns)
        if choice is None:
            senders = who if isinstance(who, str) else f"any of {len(selector.senders):,} parties"
            on = " or ".join(f'"{topic}"' for topic in selector.topics)
            raise Timeout(f"nothing came from {senders} on {on} {_in_time(timeout_s, until_s)}")
        (_, sender, topic), (arrival_ns, _, data) = choice
        payload = decode(bytes(data), type)
        return Received(self._cast.name(sender), topic, arrival_ns / NS_PER_S, len(data), payload)

    @overload
    async def gather(
        self,
        who: Who,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        first: int | None = None,
    ) -> dict[str, Any]: ...
    @overload
    async def gather(
        self,
        who: Who,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        first: int | None = None,
        *,
        type: type[T],
    ) -> dict[str, T]: ...
    async def gather(
        self,
        who: Who,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        first: int | None = None,
        *,
        type: Any = None,
    ) -> dict[str, Any]:
        """One message from each of those parties, by name, less those that miss the deadline.

        With `first`, only from so many, who are the first to arrive.
        """
        check_topic(topic)
        senders = self._cast.gathered(who, without=self._id)
        deadline_ns = self._begin_wait(timeout_s, until_s)
        if first is not None:
            return await self._gather_first(
                senders, topic, deadline_ns, operator.index(first), type
            )
        heard = reading.ByName(self._cast, type)
        await reading.gather(self._state, self._cast, senders, topic, deadline_ns, heard)
        return heard.payloads

    async def gather_rows(
        self,
        role: str,
        topic: str,
        timeout_s: float | None = None,
        until_s: float | None = None,
        members: Iterable[int] | None = None,
    ) -> Rows:
        """As `gather`, in arrays, from those members of a crowd (default: all others)."""
        check_topic(topic)
        senders, heard = self._senders(role, members), reading.AsRows()
        deadline_ns = self._begin_wait(timeout_s, until_s)
        await reading.gather(self._state, self._cast, senders, topic, deadline_ns, heard)
        return heard.rows(self._cast.crowd(role).start)

    async def inbox(self, who: Who, topic: str) -> AsyncIterator[tuple[str, Any]]:
        """Each sender and payload that arrived strictly before now, in the order of the senders.

        Unlike `gather` it yields repeats too, and holds only one message at a time.
        """
        check_topic(topic)
        self._state.charge()
        senders, name = self._cast.resolve_all(who, without=self._id), self._cast.name
        now_ns = self._state.now_ns
        async for found in reading.poll(self._cast, self._id, senders, topic, now_ns, True):
            if not isinstance(found, Offer):
                yield name(found[0]), decode(bytes(found[1][2]))
                continue
            for sender, data in zip(self._cast.names(found.devices), found.messages, strict=True):
                if not found.is_open:
                    break
                found.read += 1
                yield sender, decode(data)

    async def inbox_rows(self, role: str, topic: str, members: Iterable[int] | None = None) -> Rows:
        """As `inbox`, in arrays, from those members of a crowd (default: all others)."""
        check_topic(topic)
        self._state.charge()
        senders, now_ns = self._senders(role, members), self._state.now_ns
        found = reading.poll(self._cast, self._id, senders, topic, now_ns, is_upward=True)
        return await reading.poll_rows(found, self._cast.crowd(role).start)

    def _members(self, role: str, members: Iterable[int] | None) -> Sequence[int]:
        crowd = self._cast.crowd(role)
        if members is None:
            return crowd
        indices = chosen_places(members, len(crowd), f'`members` holds indices in "{role}"')
        return [*(crowd.start + indices).tolist()]

    def _senders(self, role: str, members: Iterable[int] | None) -> Sequence[int]:
        if members is not None:
            return [*dict.fromkeys(self._members(role, members))]
        crowd = self._cast.crowd(role)
        return Others(crowd, self._id) if self._id in crowd else crowd

    async def _send_each(
        self, receivers: Sequence[int], topic: str, messages: Iterator[bytes | None]
    ) -> None:
        now_ns, phases = self._state.now_ns, self._state.open_phases
        for stretch, leader in by_cohort(self._cast, receivers):
            if leader is None or now_ns >= LATEST_NS:
                for receiver, data in zip(stretch, messages, strict=False):
                    if data is not None:
                        await Send((receiver, self._id, topic), now_ns, data, phases)
                continue
            bundle, devices = Bundle(self._id, leader, topic, is_upward=False), as_column(stretch)
            for places, part in in_parts(islice(messages, len(stretch)), len(stretch)):
                times_ns = np.full(len(part), now_ns)
                await SendRows(bundle, devices[places], times_ns, part, phases, now_ns)

    async def _gather_first(
        self, senders: Sequence[int], topic: str, deadline_ns: int | None, count: int, as_type: Any
    ) -> dict[str, Any]:
        if count < 0 or (count > len(senders) and deadline_ns is None):
            raise ValueError(
                f"Of {len(senders):,} senders, the first {count:,} can never be heard."
            )
        heard: dict[int, Any] = {}
        selector = Selector(Unheard(senders, heard), (topic,))
        while len(heard) < count:
            choice = await Select(selector, deadline_ns)
            self._end_wait(choice[1] if choice else None, deadline_ns)
            if choice is None:
                break
            (_, sender, _), letter = choice
            heard[sender] = decode(bytes(letter[2]), as_type)
        return {self._cast.name(sender): heard[sender] for sender in in_order(senders, heard)}

    def _selector(self, who: Who, topics: str | Iterable[str]) -> Selector:
        """The last few are kept, since a server asks for the same again and again."""
        names = who if isinstance(who, str) else tuple(who)
        wanted = (topics,) if isinstance(topics, str) else tuple(topics)
        if self._selectors is None or len(self._selectors) > _MOST_SELECTORS:
            self._selectors = {}
        if (selector := self._selectors.get((names, wanted))) is None:
            if not wanted:
                raise ValueError("next needs at least one topic.")
            for topic in wanted:
                check_topic(topic)
            if isinstance(names, str) and isinstance(crowd := self._cast.resolve(names), range):
                selector = Selector(crowd, wanted, self._id)  # However large, it is not copied.
            else:
                selector = Selector(frozenset(self._cast.resolve_all(names, self._id)), wanted)
            self._selectors[names, wanted] = selector
        return selector

    def _begin_wait(self, timeout_s: float | None, until_s: float | None) -> int | None:
        """Returns the wait's deadline, which is the earlier of the two limits."""
        self._state.charge()
        deadline_ns = None
        if timeout_s is not None and timeout_s != math.inf:
            deadline_ns = self._state.now_ns + signed_ns(timeout_s)
        if until_s is not None and until_s != math.inf:
            until_ns = signed_ns(until_s)
            deadline_ns = until_ns if deadline_ns is None else min(deadline_ns, until_ns)
        return deadline_ns

    def _end_wait(self, letter: Letter | None, deadline_ns: int | None) -> None:
        """Move the clock on to the letter's arrival or, if none came, to the deadline."""
        end_ns = letter[0] if letter else deadline_ns
        if end_ns is not None and end_ns > self._state.now_ns:
            self._state.now_ns = end_ns


def _in_time(timeout_s: float | None, until_s: float | None) -> str:
    limits = []
    if timeout_s is not None:
        limits.append(f"within {timeout_s:,.12g} s")
    if until_s is not None:
        limits.append(f"before {until_s:,.12g} s")
    return " and ".join(limits)
