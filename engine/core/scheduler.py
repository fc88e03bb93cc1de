"""Watches the hosts, and decides what happens whenever everyone is blocked.

Hosts run freely until none can move and no packet is in flight. Only then is it safe to conclude
anything from silence. The earliest event anywhere is then certain, since whatever is sent from now
on is sent at that time or later. An event is the end of a wait, or a step of an uplink or a
downlink. With none left, the play is over, and has stalled if anyone still waits.

A sender that flow control holds back may have a message that comes before an event. It gets more
room once no event is left that is safe from it. Room any sooner would let it run ahead for ever.

Finding that everyone is blocked takes a millisecond or more on Ray, which is too much for each
deadline. So hosts are given a *lead*: each goes through its own events in order, up to the moment
at which the earliest event on any other host could reach it. All that lies within one latency thus
ends in one round, and a server that is alone in waiting goes on for as long as it has mail.

After a failure, the rounds go on until all up to that instant has been played.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from engine.core.clock import NEVER
from engine.core.due import LAST, NOTHING, TOGETHER, Due
from engine.core.failure import FailureKind
from engine.core.leading import Lookahead
from engine.core.packets import HostResult, PlayEnd, Status
from engine.core.world import World

Watcher = Callable[[Sequence[Status]], None]


class Backend(Protocol):
    """A set of hosts that pass packets among themselves."""

    actors: Sequence[str]
    """The ID of each host's Ray actor, if they are Ray actors."""
    nodes: Sequence[str]
    """The ID of each actor's Ray node."""

    def settle(self, watch: Watcher, leads: Mapping[int, Due]) -> list[Status]:
        """Give these hosts a lead, and let all run until none can move and nothing is in flight."""

    def widen(self) -> None:
        """Make room for the senders whom someone waits for or, if there are none, for all."""

    def finish(self, end: PlayEnd) -> list[HostResult]: ...


class BackendError(Exception):
    """The hosts cannot go on, through no fault of a party."""

    kind: FailureKind = "engine"


class HostLost(BackendError):
    """A process or a machine died for real. The same run may well succeed another time."""

    kind = "lost-worker"


def schedule(backend: Backend, world: World, watch: Watcher) -> list[HostResult]:
    lookahead = Lookahead(world)
    leads: dict[int, Due] = {}
    while True:
        statuses, leads = backend.settle(watch, leads), {}
        if world.is_traced:
            watch(statuses)
        failure_ns = min((status.failure_ns for status in statuses), default=NEVER)
        latest_ns = max((status.latest_ns for status in statuses), default=0)
        # Services live only as long as some other party does.
        over_ns = NEVER - 1 if any(status.running for status in statuses) else latest_ns
        leads = _leads(statuses, (min(failure_ns, over_ns), LAST), lookahead)
        if leads:
            continue
        if any(status.held_from_ns < NEVER for status in statuses):
            backend.widen()
        else:
            watch(statuses)
            has_failed = failure_ns < NEVER
            return backend.finish(PlayEnd(failure_ns if has_failed else latest_ns, has_failed))


def _leads(statuses: Sequence[Status], last: Due, lookahead: Lookahead) -> dict[int, Due]:
    """A limit for each host that can take its next event. None goes beyond `last`."""
    # The next thing to happen on a host is its next event, or a send that waits for room.
    nexts = [min(status.due, (status.held_from_ns, TOGETHER)) for status in statuses]
    first, second, *_ = sorted([*nexts, NOTHING, NOTHING])
    leads = {}
    for host, status in enumerate(statuses):
        if status.due <= last and status.due[0] < status.held_from_ns:
            limit = min(last, lookahead.limit(host, second if status.due == first else first))
            if status.due <= limit:
                leads[host] = limit
    return leads
