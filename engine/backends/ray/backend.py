"""The driver's side of a play on Ray: it starts the actors, and waits until they have settled."""

import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from engine.backends.ray import memory, printing
from engine.backends.ray.actors import ActorGroup, actor_group
from engine.backends.ray.cluster import cluster, import_ray, is_spread, socket_folder
from engine.backends.ray.host_actors import (
    DRIVER,
    STOP,
    ClusterActor,
    DriverContext,
    Report,
    SocketActor,
)
from engine.backends.ray.lines import Lines
from engine.backends.ray.nodes import NodeLost, Nodes, working_nodes
from engine.backends.ray.outputs import fetch_outputs
from engine.backends.ray.shipment import Shipment
from engine.core.assignment import Assignment
from engine.core.cast import Cast
from engine.core.ending import Talk
from engine.core.packets import HostResult, PlayEnd, Status
from engine.core.scheduler import Backend, BackendError, Watcher
from engine.core.world import World
from engine.util import pickling

_CHECK_S = 0.25
"""Between two looks at the reports, and at whether the actors live."""
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.002, 3
_PAUSE_SHARE = 0.1
"""Of the time waited so far. A poll costs a call to each actor, so a long play has few of them."""
_NAMES_SHOWN = 20
_STOP_S = 1
"""How long the parties of a play that was cut short have to close their files."""


class _RayBackend:
    def __init__(self, hosts: ActorGroup, nodes: Sequence[str], relay: printing.Relay) -> None:
        self.actors: Sequence[str] = [handle._actor_id.hex() for handle in hosts.handles]
        self.nodes = nodes
        self.talk: Talk | None = None
        self._hosts = hosts
        self._relay = relay

    def widen(self) -> None:
        hosts = self._hosts
        awaited = set().union(*hosts.get(hosts.call("awaited")))
        if not any(hosts.get(hosts.call("make_way", awaited))):
            hosts.call("widen")

    def finish(self, end: PlayEnd) -> list[HostResult]:
        return self._hosts.get(self._hosts.call("finish", end))

    def _reports(self, calls: dict[int, Any]) -> list[Report]:
        reports = self._hosts.get(calls)
        if None in reports:
            raise KeyboardInterrupt
        return reports

    def _conclude(self, reports: Sequence[Report]) -> list[Status]:
        """These were made after all had settled."""
        calls = sum(each.parcels_sent for each in reports)
        self.talk = Talk(calls=calls, work_s=sum(each.work_s for each in reports))
        return [each.status for each in reports]


class SocketBackend(_RayBackend):
    """On one machine. The hosts report by themselves, so the driver only listens."""

    def __init__(
        self, hosts: ActorGroup, nodes: Sequence[str], relay: printing.Relay, lines: Lines
    ) -> None:
        super().__init__(hosts, nodes, relay)
        self._lines = lines
        self._statuses: dict[int, Status] = {}

    def settle(self, watch: Watcher) -> list[Status]:
        import ray

        if not (calls := self._hosts.call("talk")):
            return []
        try:
            check_s = time.monotonic() + _CHECK_S
            while not self._listen(watch, self._relay.pause_s):
                if time.monotonic() > check_s:
                    check_s = time.monotonic() + _CHECK_S
                    watch(list(self._statuses.values()))
                    # Only trouble ends one of these calls early, and its answer raises.
                    if ended := ray.wait(list(calls.values()), timeout=0)[0]:
                        self._reports({host: call for host, call in calls.items() if call in ended})
        finally:
            for host in calls:
                self._lines.to(host).send(STOP)
        self._hosts.while_waiting = partial(self._listen, watch, 0)
        reports = self._reports(calls)
        self._listen(watch, 0)
        self._hosts.while_waiting = self._relay.look
        return self._conclude(reports)

    def _listen(self, watch: Watcher, timeout_s: float) -> bool:
        """Take the reports that have come. Returns whether one says that all have settled."""
        has_settled = False
        for report in map(pickle.loads, self._lines.receive(timeout_s)):
            self._statuses[report.host] = report.status
            has_settled |= report.has_settled
            if report.status.trace:
                watch(list(self._statuses.values()))
        self._relay.look()
        return has_settled


class ClusterBackend(_RayBackend):
    def settle(self, watch: Watcher) -> list[Status]:
        hosts, started_s = self._hosts, time.monotonic()
        hosts.get(hosts.call("begin"))
        hosts.call("turn")
        while reports := self._reports(hosts.call("report")):
            watch([each.status for each in reports])
            if any(each.has_settled for each in reports):
                break
            pause_s = _PAUSE_SHARE * (time.monotonic() - started_s)
            self._pause(min(max(pause_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))
        # Some of those reports may be older than the one that ended the wait.
        return self._conclude(self._reports(hosts.call("report")))

    def _pause(self, seconds: float) -> None:
        stop_s = time.monotonic() + seconds
        while (left_s := stop_s - time.monotonic()) > 0:
            time.sleep(min(left_s, self._relay.pause_s))
            self._hosts.look()


def _paths_of(assignment: Assignment) -> set[str]:
    paths = set(assignment.paths)
    # Functions can close over paths too, and pickling them adds those to the set.
    pickling.dumps((assignment.program, assignment.warm_ups, assignment.adversaries), paths)
    return paths


def _name_parties(cast: Cast, hosts: Sequence[int]) -> str:
    """Everyone on those hosts. Of a large crowd, the first few and their number."""
    names = []
    for group in cast.groups:
        if on := set(hosts).intersection(group.hosts):
            members = [party for party in group.ids if cast.host_of[party] in on]
            names += [group.name(party) for party in members[:_NAMES_SHOWN]]
            if len(members) > _NAMES_SHOWN:
                names[-1] += f' and {len(members) - _NAMES_SHOWN:,} more of "{group.role}"'
    return ", ".join(names)


@contextmanager
def ray_backend(
    world: World,
    assignments: Sequence[Assignment],
    address: str | None,
    out_dir: Path | None = None,
) -> Iterator[Backend]:
    with ExitStack() as stack:
        if not is_spread(address):
            import_ray()
            memory.require_room(len(assignments), memory.measure(), "this machine")
        stack.enter_context(cluster(address))
        nodes = stack.enter_context(working_nodes()) if is_spread(address) else None
        shipment = (
            Shipment([_paths_of(assignment) for assignment in assignments]) if nodes else None
        )
        sizes = [len(group.hosts) for group in world.cast.groups]
        kind = ClusterActor if nodes else SocketActor
        hosts = stack.enter_context(
            actor_group(kind, sizes, partial(_name_parties, world.cast), nodes)
        )
        if shipment:
            hosts.ship(shipment)
        relay = stack.enter_context(printing.relay(len(assignments), nodes, hosts.places))
        hosts.while_waiting = relay.look
        context = None if shipment else DriverContext.of_driver()
        calls = {
            assignment.host: handle.prepare.remote(
                context, pickling.dumps((world, assignment)), pipes
            )
            for handle, assignment, pipes in zip(
                hosts.handles, assignments, relay.stems, strict=True
            )
        }
        try:
            node_ids = hosts.get(calls)
            if nodes:
                hosts.get(hosts.call("connect", hosts.handles))
                yield ClusterBackend(hosts, node_ids, relay)
            else:
                folder = Path(stack.enter_context(socket_folder()))
                lines = stack.enter_context(closing(Lines(folder, DRIVER)))
                hosts.get(hosts.call("connect", folder))
                yield SocketBackend(hosts, node_ids, relay, lines)
            relay.drain()
            problems = fetch_outputs(hosts, nodes, out_dir) if nodes and out_dir else []
        except BaseException:
            _salvage(hosts, relay, nodes, out_dir)
            raise
        for problem in problems:
            if isinstance(problem, NodeLost):
                raise hosts.explain(problem, {})
            raise BackendError(f"What the parties wrote cannot be brought back. {problem}")


def _salvage(
    hosts: ActorGroup, relay: printing.Relay, nodes: Nodes | None, out_dir: Path | None
) -> None:
    """Keep what was printed and written in a play that was cut short. Ctrl-C gives that up."""
    import ray

    if calls := list(hosts.call("stop").values()):
        ray.wait(calls, num_returns=len(calls), timeout=_STOP_S)
    with suppress(OSError):  # A closed standard output may be what cut it short.
        relay.drain()
    hosts.kill()
    if nodes and out_dir:
        fetch_outputs(hosts, nodes, out_dir)
