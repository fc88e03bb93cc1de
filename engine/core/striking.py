"""Decides which messages and parties the faults strike, and keeps count."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.cast import Cast
from engine.core.columns import Column
from engine.core.faults import Fault, InTransit, OnParty, Value
from engine.core.journal import Journal
from engine.core.requests import Send, SendRows

_MOST_TOPICS = 10_000


class Target(NamedTuple):
    """A fault, with its names looked up."""

    fault: Fault
    parties: Container[int]
    """Those of WHO that its share has chosen."""
    others: Container[int] | None
    """Whom `to` names, or the other side of a partition."""
    owners: Mapping[int, int] | None = None
    """For each shard that the fault covers only through its party's name, that party."""

    def victim(self, send: Send) -> int | None:
        """If the fault applies to that message, its end that is one of `parties`."""
        fault, (receiver, sender, topic) = self.fault, send.channel
        if not (fault.from_ns <= send.now_ns < fault.until_ns and fault.matches_topic(topic)):
            return None
        owners = self.owners
        is_internal = owners and owners.get(sender, sender) == owners.get(receiver, receiver)
        if is_internal and fault.topic is None:
            return None  # Without shards, there would be no such message.
        if sender in self.parties and (self.others is None or receiver in self.others):
            return sender
        # A partition cuts the way back too.
        is_reverse = fault.kind.value is Value.OTHER and sender in (self.others or ())
        return receiver if is_reverse and receiver in self.parties else None

    def applies_to(self, rows: SendRows) -> NDArray[np.bool_]:
        """For each row, whether it may have a `victim`."""
        fault, (receivers, senders) = self.fault, rows.bundle.ends(rows.devices)
        if not fault.matches_topic(rows.bundle.topic):
            return np.zeros(len(rows), bool)
        is_between = _are_in(senders, self.parties)
        if self.others is not None:
            is_between = is_between & _are_in(receivers, self.others)
            if fault.kind.value is Value.OTHER:
                is_between |= _are_in(senders, self.others) & _are_in(receivers, self.parties)
        return is_between & (fault.from_ns <= rows.times_ns) & (rows.times_ns < fault.until_ns)


def _are_in(parties: int | Column, chosen: Container[int]) -> NDArray[np.bool_]:
    column = np.atleast_1d(parties)
    if isinstance(chosen, range):
        return (chosen.start <= column) & (column < chosen.stop)
    return np.array([party in chosen for party in column.tolist()], bool)


class Striking:
    """For the parties of one host."""

    def __init__(self, cast: Cast, targets: Sequence[Target]) -> None:
        self.struck: Counter[str] = Counter()
        """By fault: the messages that it hit, or the parties that it crashed."""
        self.struck_topics: dict[tuple[str, str], int] = {}
        """By topic and kind of fault, when first. A crash strikes the message next to it."""
        self.touched: dict[int, int] = {}
        """By party, when a fault first struck it."""
        self.on_messages = [each for each in targets if callable(each.fault.kind.effect)]
        self.crashes = [each for each in targets if each.fault.kind.effect is OnParty.CRASH]
        self.unmatched = {each.fault.text: each for each in targets if each.fault.topic}
        """The faults whose topic no message has matched so far."""
        self._cast = cast
        self._counted: defaultdict[int, Counter[int]] = defaultdict(Counter)
        """By party, then by place in `crashes`: the messages that count towards it."""
        self._spent: set[tuple[int, int]] = set()
        """Pairs of a place in `crashes` and a party. A crash with a restart strikes only once."""
        self._down: dict[int, list[Fault]] = {}
        """By party, the faults that have crashed it."""
        self._down_ns: dict[int, int] = {}
        self._crash_times: Journal[tuple[int, str]] = Journal()

    def strike(self, send: Send, number: int, message: InTransit) -> list[str]:
        """Apply the faults to a message. Returns the text of each that struck it."""
        struck_by = []
        for target in self.on_messages:
            fault, victim = target.fault, target.victim(send)
            if victim is None or not callable(effect := fault.kind.effect):
                continue
            if key := fault.draw(self._cast.name(send.channel[1]), number):
                self._note(fault, victim, send.channel[2], send.now_ns)
                struck_by.append(fault.text)
                effect(message, fault.value, key)
        return struck_by

    def would_strike(self, rows: SendRows, numbers: Column) -> NDArray[np.bool_]:
        """For each row, whether `strike` might do anything to it."""
        bundle, is_struck = rows.bundle, np.zeros(len(rows), bool)
        for target in self.on_messages:
            exposed = np.flatnonzero(target.applies_to(rows) & ~is_struck)
            if bundle.is_upward:
                senders = self._cast.names(rows.devices[exposed].tolist())
            else:
                senders = [self._cast.name(bundle.party)] * len(exposed)
            keys = map(target.fault.draw, senders, numbers[exposed].tolist())
            is_struck[exposed] = [key is not None for key in keys]
        return is_struck

    def may_crash(self, parties: Sequence[int]) -> bool:
        return any(party in each.parties for each in self.crashes for party in parties)

    def note_topic(self, sender: int, topic: str) -> None:
        """Take out of `unmatched` the faults that this topic matches."""
        for text, (fault, parties, others, _) in list(self.unmatched.items()):
            is_its_own = sender in parties or (
                fault.kind.value is Value.OTHER and sender in (others or ())
            )
            # With a share, `parties` may happen to leave out all who send on the topic.
            if (is_its_own or fault.share is not None) and fault.matches_topic(topic):
                del self.unmatched[text]

    def start(self, party: int) -> None:
        """A plain `crash:WHO:0` strikes before the program starts."""
        for place, (fault, parties, *_) in enumerate(self.crashes):
            if fault.value == 0 and not fault.is_aimed and party in parties:
                self._crash(place, party, None, 0)

    def lets_through(self, send: Send) -> bool:
        """Whether the sender lives to send that message. It may crash right after it."""
        _, sender, topic = send.channel
        if sender in self._down:
            return False
        places = [place for place, each in enumerate(self.crashes) if each.victim(send) == sender]
        for place in places:
            if self.crashes[place].fault.value == 0:
                self._crash(place, sender, topic, send.now_ns)
        if sender in self._down:
            return False
        for place in places:
            self._counted[sender][place] += 1
            if self._counted[sender][place] == self.crashes[place].fault.value:
                self._crash(place, sender, topic, send.now_ns)
        return True

    def is_down(self, party: int) -> bool:
        return party in self._down

    def restart(self, party: int) -> int | None:
        """How long a party that is down stays so, or None if for good."""
        pauses_ns = [fault.restart_ns for fault in self._down[party]]
        if None in pauses_ns:
            return None
        del self._down[party]
        return max(pause_ns or 0 for pause_ns in pauses_ns)

    def end(self, party: int) -> int | None:
        """When it crashed, if it ended so."""
        self._counted.pop(party, None)
        down_ns = self._down_ns.pop(party, None)
        return down_ns if self._down.pop(party, None) else None

    def take_back(self, after_ns: int) -> None:
        """Forget what struck after a failure. `Traffic` takes the messages out of `struck`."""
        self.struck.subtract(text for time_ns, text in self._crash_times if time_ns > after_ns)
        self.touched = {party: ns for party, ns in self.touched.items() if ns <= after_ns}
        self.struck_topics = {pair: ns for pair, ns in self.struck_topics.items() if ns <= after_ns}

    def _crash(self, place: int, party: int, topic: str | None, now_ns: int) -> None:
        if (place, party) not in self._spent:
            fault = self.crashes[place].fault
            if fault.restart_ns is not None:
                self._spent.add((place, party))
            self._down.setdefault(party, []).append(fault)
            self._down_ns[party] = now_ns
            self._crash_times.add((now_ns, fault.text))
            self._note(fault, party, topic, now_ns)

    def _note(self, fault: Fault, party: int, topic: str | None, now_ns: int) -> None:
        self.struck[fault.text] += 1
        self.touched[party] = min(now_ns, self.touched.get(party, now_ns))
        if topic is not None and len(self.struck_topics) < _MOST_TOPICS:
            kind = fault.kind.name if fault.restart_ns is None else "restart"
            first_ns = self.struck_topics.get((topic, kind), now_ns)
            self.struck_topics[topic, kind] = min(now_ns, first_ns)
