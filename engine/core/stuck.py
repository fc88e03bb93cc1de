"""Who waits for whom when a play is over, which explains a stall or a timeout."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from engine.core.cast import NOBODY
from engine.core.journal import Journal
from engine.core.process import Process
from engine.core.requests import Channel, Receive, Select

STUCK_SHOWN = 3
"""For each party or crowd."""


class Stuck(NamedTuple):
    party: int
    topic: str
    sender: int
    other_senders: int
    """How many more it has yet to hear from."""

    @classmethod
    def of(cls, process: Process) -> "Stuck":
        request = process.request
        if isinstance(request, Select):
            senders, topics, without = request.selector
            others = sorted(sender for sender in senders if sender != without) or [NOBODY]
            return cls(process.leader, '" or "'.join(topics), others[0], len(others) - 1)
        assert isinstance(request, Receive), "a run ends only when nobody waits for room"
        receiver, sender, topic = request.channel
        later = request.among[request.among.index(sender) + 1 :] if request.among else ()
        silent = sum((receiver, other, topic) not in process.mailbox.heads for other in later)
        return cls(receiver, topic, sender, silent)


class OpenWait(NamedTuple):
    party: int
    sender: int
    """`NOBODY` if it would take any of several."""
    topic: str
    since_ns: int
    gave_up_ns: int
    """When an earlier wait on the same channel last timed out, or 0."""

    def is_for_lost(self, lost_ns: Mapping[Channel, int]) -> bool:
        """Whether its message was lost. One lost before the party last gave up was another."""
        return lost_ns.get(self[:3], -1) >= self.gave_up_ns


class WaitHistory:
    """The waits of one host's parties, from which to tell who waited at the time of a failure."""

    def __init__(self) -> None:
        self._ended: Journal[tuple[tuple[int, int, str, int], int, bool]] = Journal()

    def add(self, process: Process, end_ns: int, is_timeout: bool) -> None:
        """The process's present wait is known to end then."""
        if wait := _present_wait(process):
            self._ended.add((wait, end_ns, is_timeout))

    def add_on(self, channel: Channel, since_ns: int, end_ns: int, is_timeout: bool) -> None:
        self._ended.add(((*channel, since_ns), end_ns, is_timeout))

    def open_at(self, time_ns: int, waiting: Iterable[Process]) -> dict[int, OpenWait]:
        """By party. One that times out at that instant counts."""
        found = {}
        gave_up_ns: dict[Channel, int] = {}
        for wait, end_ns, is_timeout in self._ended:
            if wait[3] > time_ns:
                continue
            if end_ns > time_ns or (is_timeout and end_ns == time_ns):
                found[wait[0]] = OpenWait(*wait, gave_up_ns.get(wait[:3], 0))
            elif is_timeout:
                gave_up_ns[wait[:3]] = end_ns
        for process in waiting:
            if process.state.now_ns <= time_ns and (present := _present_wait(process)):
                found[process.leader] = OpenWait(*present, gave_up_ns.get(present[:3], 0))
        return found

    def last_timeout(self, party: int) -> OpenWait | None:
        """A party may fail some time after it, say when a `finally` block has slept."""
        found = None
        gave_up_ns: dict[Channel, int] = {}
        for wait, end_ns, is_timeout in self._ended:
            if is_timeout and wait[0] == party:
                found = OpenWait(*wait, gave_up_ns.get(wait[:3], 0))
                gave_up_ns[wait[:3]] = end_ns
        return found


def _present_wait(process: Process) -> tuple[int, int, str, int] | None:
    """The first fields of an `OpenWait`, as a plain tuple, which is much quicker to keep."""
    request, since_ns = process.request, process.state.now_ns
    if isinstance(request, Receive) and not request.is_poll:
        return *request.channel, since_ns
    if isinstance(request, Select):
        senders, topics, _ = request.selector
        sender = next(iter(senders)) if len(senders) == 1 else NOBODY
        return process.leader, sender, '" or "'.join(topics), since_ns
    return None


def stuck_first(
    party: int,
    waits: Mapping[int, OpenWait],
    lost_ns: Mapping[Channel, int],
    crashed: Container[int],
) -> OpenWait | None:
    """Follows who waits for whom, from a party that timed out, to where the trouble began."""
    chain: dict[int, OpenWait] = {}
    while party in waits and party not in chain:
        wait = chain[party] = waits[party]
        if wait.is_for_lost(lost_ns) or wait.sender in crashed:
            return wait
        party = wait.sender
    # Of waits that began together, the one that the others depend on.
    return min(reversed(chain.values()), key=lambda wait: wait.since_ns, default=None)
