"""Decides what happens when the parties are blocked.

Hosts run freely as long as they can. Some waits, though, ask whether something was *not* sent, and
end only once nothing earlier can happen anywhere. The end of such a wait is an *event*, as is a
step of an uplink or a downlink. Hosts settle the order of events among themselves, by passing a
`baton` round with their packets. Its holder gives out *leads*: a host goes through its own events
in order, up to the moment at which the earliest event on any other host could reach it. All that
lies within one latency thus goes on at once, and a server that is alone in waiting goes on for as
long as it has mail. After a failure, this lasts until all up to that instant has been played.

What is left to the driver is the case in which no host can move or take an event. A sender that
flow control holds back then gets more room. Room any sooner would let it run ahead for ever. With
no such sender the play is over, and has stalled if anyone still waits.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from engine.core.clock import NEVER
from engine.core.ending import Talk
from engine.core.failure import FailureKind
from engine.core.packets import HostResult, PlayEnd, Status

Watcher = Callable[[Sequence[Status]], None]


class Backend(Protocol):
    """A set of stations that pass parcels among themselves."""

    actors: Sequence[str]
    """The ID of each host's Ray actor, if they are Ray actors."""
    nodes: Sequence[str]
    """The ID of each actor's Ray node."""
    talk: Talk | None
    """Once they have settled, if they are Ray actors."""

    def settle(self, watch: Watcher) -> list[Status]:
        """Let all hosts run until none can move or take an event, and nothing is in flight."""

    def widen(self) -> None:
        """Make room for the senders whom someone waits for or, if there are none, for all."""

    def finish(self, end: PlayEnd) -> list[HostResult]: ...


class BackendError(Exception):
    """The hosts cannot go on, through no fault of a party."""

    kind: FailureKind = "engine"


class HostLost(BackendError):
    """A process or a machine died for real. The same run may well succeed another time."""

    kind = "lost-worker"


def schedule(backend: Backend, watch: Watcher) -> list[HostResult]:
    while True:
        statuses = backend.settle(watch)
        watch(statuses)
        if all(status.outlook.held_from_ns == NEVER for status in statuses):
            break
        backend.widen()
    failure_ns = min((status.outlook.failure_ns for status in statuses), default=NEVER)
    latest_ns = max((status.outlook.latest_ns for status in statuses), default=0)
    has_failed = failure_ns < NEVER
    return backend.finish(PlayEnd(failure_ns if has_failed else latest_ns, has_failed))
