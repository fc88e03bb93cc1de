"""All hosts in the caller's process and thread, where a debugger can see them."""

import time
from collections.abc import Mapping, Sequence

from engine.core.assignment import Assignment
from engine.core.due import Due
from engine.core.host import Host
from engine.core.packets import HostResult, PlayEnd, Status
from engine.core.scheduler import Watcher
from engine.core.world import World

_TURN_S = 0.05


class LocalBackend:
    actors: Sequence[str] = ()
    nodes: Sequence[str] = ()

    def __init__(self, world: World, assignments: Sequence[Assignment]) -> None:
        self._hosts = [Host(world, assignment) for assignment in assignments]
        self._statuses = [host.poll() for host in self._hosts]
        self._next_look_s = time.monotonic() + _TURN_S

    def settle(self, watch: Watcher, leads: Mapping[int, Due]) -> list[Status]:
        hosts = self._hosts
        for number, limit in leads.items():
            hosts[number].lead(limit)
        # A dict, as an ordered set.
        busy = {number: None for number, host in enumerate(hosts) if host.is_busy}
        moved = set()
        while busy:
            number = next(iter(busy))
            del busy[number]
            moved.add(number)
            for receiver, packet in hosts[number].run(_TURN_S):
                hosts[receiver].accept(packet)
                busy[receiver] = None
            if hosts[number].is_busy:
                busy[number] = None
            if time.monotonic() > self._next_look_s:
                watch(self._poll(moved))
                self._next_look_s = time.monotonic() + _TURN_S
        return self._poll(moved)

    def widen(self) -> None:
        awaited = {party for host in self._hosts for party in host.awaited()}
        freed = [host.make_way(awaited) for host in self._hosts]
        if not any(freed):
            for host in self._hosts:
                host.widen()

    def finish(self, end: PlayEnd) -> list[HostResult]:
        return [host.finish(end) for host in self._hosts]

    def _poll(self, moved: set[int]) -> list[Status]:
        for number in moved:
            self._statuses[number] = self._hosts[number].poll()
        return self._statuses
