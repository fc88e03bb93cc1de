"""Each host as a synchronous Ray actor. Actors call each other directly, in order."""

import gc
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from engine.backends.ray import memory, printing
from engine.backends.ray.actors import Actor, ActorGroup, actor_group
from engine.backends.ray.cluster import cluster, import_ray, is_spread
from engine.backends.ray.nodes import NodeLost, Nodes, working_nodes
from engine.backends.ray.outputs import fetch_outputs
from engine.backends.ray.shipment import Shipment
from engine.core.assignment import Assignment
from engine.core.cast import Cast
from engine.core.due import Due
from engine.core.failure import Stop
from engine.core.host import Host
from engine.core.packets import HostResult, Packet, PlayEnd, Status
from engine.core.scheduler import Backend, BackendError, Watcher
from engine.core.world import World
from engine.util import pickling, source_files

_SHORTEST_TURN_S, _LONGEST_TURN_S = 0.02, 0.2
"""How long a host works before it sends what it has and lets calls in. Each call costs a
millisecond, so the turns of a host that stays busy grow."""
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.1
_MOST_STEPS = 6
"""After a lead, hosts that are still talking after so many steps go back to direct calls."""
_NAMES_SHOWN = 20
_STOP_S = 1
"""How long the parties of a play that was cut short have to close their files."""


@dataclass(frozen=True)
class _DriverContext:
    """What lets a program behave as it would in the driver, in an actor on the same machine."""

    path: list[str]
    files: dict[str, Path]
    working_directory: Path
    home: str | None

    @classmethod
    def of_driver(cls) -> "_DriverContext":
        path = [str(Path(folder).resolve()) for folder in sys.path]
        return cls(path, source_files.FILES, Path.cwd(), os.environ.get("HOME"))

    def adopt(self) -> None:
        sys.path += [folder for folder in self.path if folder not in sys.path]
        source_files.register(self.files)
        if self.working_directory.is_dir():
            os.chdir(self.working_directory)
            if self.home is not None:
                os.environ["HOME"] = self.home


class HostActor(Actor):
    def prepare(
        self, context: _DriverContext | None, packed: bytes, actors: list[Any], pipes: Path
    ) -> str:
        """Returns the ID of its node."""
        import ray

        if self._mirror:
            self._mirror.enter()
            pickling.translate_paths(self._mirror.usable, self._mirror.there)
        elif context:
            context.adopt()
        printing.print_into(pipes)
        world, assignment = pickle.loads(packed)
        self._host = Host(world, assignment)
        self._actors, self._self = actors, actors[assignment.host]
        self._turn_s = _SHORTEST_TURN_S
        self._turn_is_booked = False
        self._breakdown: str | None = None
        self._unconfirmed: list[Any] = []
        self._is_interrupted = False
        gc.freeze()  # The garbage collector then skips all that was imported.
        gc.set_threshold(20_000)  # By default, every 700 queued messages would start it.
        return str(ray.get_runtime_context().get_node_id())

    def turn(self) -> None:
        self._turn_is_booked = False
        self._work()

    def accept(self, packet: bytes) -> None:
        self._work(lambda: self.take([packet]))

    def take(self, packets: Sequence[bytes]) -> None:
        for packet in packets:
            self._host.accept(Packet.decode(packet))

    def awaited(self) -> set[int]:
        return self._host.awaited()

    def make_way(self, awaited: set[int]) -> bool:
        freed = self._host.make_way(awaited)
        self._work()
        return freed

    def widen(self) -> None:
        self._work(self._host.widen)

    def step(
        self, limit: Due | None, packets: Sequence[bytes]
    ) -> tuple[Status | None, list[tuple[int, bytes]]]:
        """One short turn, whose packets go back to the driver, each with its receiver."""
        sent = []
        with self._guarded():
            self.take(packets)
            if limit:
                self._host.lead(limit)
            sent = self._run(_SHORTEST_TURN_S)
        return self.status(), sent

    def status(self) -> Status | None:
        """None if a party raised `KeyboardInterrupt`."""
        printing.flush()
        if self._is_interrupted:
            return None
        if self._breakdown:
            raise RuntimeError(self._breakdown)
        self._confirm_deliveries()
        return self._host.poll()

    def finish(self, end: PlayEnd) -> HostResult:
        result = self._host.finish(end)
        printing.flush()
        if self._mirror and result.failure:
            reason, failure = result.failure.stop
            stop = Stop(self._mirror.unmask(reason), failure)
            return replace(result, failure=result.failure._replace(stop=stop))
        return result

    def stop(self) -> None:
        """Drop the parties where they stand, which closes their files."""
        self._is_interrupted = True
        with suppress(AttributeError):  # `prepare` may not have got that far.
            del self._host
        gc.unfreeze()
        gc.collect()
        printing.flush()

    def _confirm_deliveries(self) -> None:
        """A packet that a real network lost would otherwise count as in flight for ever."""
        import ray

        if calls := self._unconfirmed:
            done, self._unconfirmed = ray.wait(calls, num_returns=len(calls), timeout=0)
            ray.get(done)

    def _work(self, first: Callable[[], None] | None = None) -> None:
        """Call `first`, and then give the host a turn, unless a call for one is on its way."""
        if self._is_interrupted:
            return
        with self._guarded():
            if first:
                first()
            if self._turn_is_booked:
                return
            for receiver, packet in self._run(self._turn_s):
                call = self._actors[receiver].accept.remote(packet)
                if self._mirror:
                    self._unconfirmed.append(call)
            if self._host.is_busy:
                self._turn_is_booked = True
                self._self.turn.remote()
                self._turn_s = min(2 * self._turn_s, _LONGEST_TURN_S)
            else:
                self._turn_s = _SHORTEST_TURN_S

    def _run(self, budget_s: float) -> list[tuple[int, bytes]]:
        return [(receiver, packet.encode()) for receiver, packet in self._host.run(budget_s)]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._is_interrupted = True
        except BaseException:
            # Nobody awaits most calls, so the next poll has to carry the news.
            self._breakdown = traceback.format_exc()


class RayBackend:
    def __init__(self, hosts: ActorGroup, nodes: Sequence[str]) -> None:
        self.actors: Sequence[str] = [handle._actor_id.hex() for handle in hosts.handles]
        self.nodes = nodes
        self._call, self._await = hosts.call, hosts.get
        self._handles = hosts.handles
        self._statuses: list[Status] = []

    def settle(self, watch: Watcher, leads: Mapping[int, Due]) -> list[Status]:
        if leads and self._settles_in_steps(watch, leads):
            return self._statuses
        if leads or not self._statuses:
            self._call("turn")
        previous, pause_s = None, _SHORTEST_PAUSE_S
        while True:
            statuses = self._poll()
            watch(statuses)
            in_flight = sum(status.packets_sent - status.packets_received for status in statuses)
            if in_flight or any(status.is_busy for status in statuses):
                time.sleep(pause_s)
                pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S)
            # Hosts answer at different moments, so one idle poll can mislead. Two alike cannot.
            elif statuses == previous:
                self._statuses = statuses
                return statuses
            previous = statuses

    def _settles_in_steps(self, watch: Watcher, leads: Mapping[int, Due]) -> bool:
        """Most leads bring about little. The driver then carries the packets itself, so that it
        calls only the hosts concerned, and knows without polls when all are blocked again."""
        mail: dict[int, list[bytes]] = {}
        for _ in range(_MOST_STEPS):
            calls = {
                host: self._handles[host].step.remote(leads.get(host), mail.get(host, ()))
                for host in {*leads, *mail}
            }
            leads, mail = {}, {}
            for host, (status, packets) in zip(calls, self._await(calls), strict=True):
                if status is None:
                    raise KeyboardInterrupt
                self._statuses[host] = status
                for receiver, packet in packets:
                    mail.setdefault(receiver, []).append(packet)
            watch(self._statuses)
            if any(status.is_busy for status in self._statuses):
                break
            if not mail:
                return True
        # These must be in before any host runs again, or its next packet could overtake them.
        self._await({host: self._handles[host].take.remote(own) for host, own in mail.items()})
        return False

    def widen(self) -> None:
        awaited = set().union(*self._await(self._call("awaited")))
        if not any(self._await(self._call("make_way", awaited))):
            self._call("widen")

    def finish(self, end: PlayEnd) -> list[HostResult]:
        return self._await(self._call("finish", end))

    def _poll(self) -> list[Status]:
        statuses = self._await(self._call("status"))
        if None in statuses:
            raise KeyboardInterrupt
        return statuses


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
        hosts = stack.enter_context(
            actor_group(HostActor, sizes, partial(_name_parties, world.cast), nodes)
        )
        if shipment:
            hosts.ship(shipment)
        relay = stack.enter_context(printing.relay(len(assignments), nodes, hosts.places))
        hosts.while_waiting = relay.look
        context = None if shipment else _DriverContext.of_driver()
        calls = {
            assignment.host: handle.prepare.remote(
                context, pickling.dumps((world, assignment)), hosts.handles, pipes
            )
            for handle, assignment, pipes in zip(
                hosts.handles, assignments, relay.stems, strict=True
            )
        }
        try:
            yield RayBackend(hosts, hosts.get(calls))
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
