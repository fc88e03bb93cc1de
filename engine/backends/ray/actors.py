"""A set of Ray actors: started, supplied with files, called, and named when they are lost."""

import itertools
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from engine.backends.ray import memory
from engine.backends.ray.mirror import Mirror, Piece
from engine.backends.ray.nodes import Node, NodeLost, Nodes, placed_on
from engine.backends.ray.printing import PAUSE_S
from engine.backends.ray.shipment import Shipment
from engine.core.scheduler import BackendError, HostLost
from engine.util.environment import ONE_THREAD

_LOOKS_PER_HEARTBEAT = 50


class Actor:
    """What every actor of ours can do."""

    _mirror: Mirror | None = None

    def __init__(self) -> None:
        os.environ.update(ONE_THREAD, NUMBA_NUM_THREADS="1")
        threadpool_limits(1)

    def set_mirror(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def receive(self, pieces: Sequence[Piece]) -> None:
        assert self._mirror
        self._mirror.receive(pieces)

    def heartbeat(self) -> None:
        pass


class ActorGroup:
    def __init__(
        self,
        handles: list[Any],
        name: Callable[[Sequence[int]], str],
        nodes: Nodes | None,
        places: Sequence[Node],
    ) -> None:
        self.handles = handles
        self.name = name
        self.places = places
        self.mirrors: list[Mirror] = []
        """Each actor's, as the driver knows it."""
        self.lost: set[int] = set()
        self.while_waiting: Callable[[], object] = lambda: None
        self._nodes = nodes

    def ship(self, shipment: Shipment) -> None:
        import ray

        mirrors = [
            Mirror(Path(node.folder, secrets.token_hex(4)), shipment.layout) for node in self.places
        ]
        self.get({n: self.handles[n].set_mirror.remote(mirror) for n, mirror in enumerate(mirrors)})
        for receivers, batch in shipment.deliveries():
            shared = ray.put(batch) if len(receivers) > 1 else batch
            self.get({number: self.handles[number].receive.remote(shared) for number in receivers})
            for number in receivers:
                mirrors[number].note(batch)
        self.mirrors = mirrors

    def call(self, method: str, *arguments: object) -> dict[int, Any]:
        return {
            number: getattr(handle, method).remote(*arguments)
            for number, handle in enumerate(self.handles)
            if number not in self.lost
        }

    def get(self, calls: dict[int, Any]) -> list[Any]:
        """The answers to these calls, which are given by actor. Raises `HostLost`."""
        import ray
        from ray.exceptions import GetTimeoutError, RayError

        needed = {self.places[number] for number in calls} if self._nodes else set()
        latest = dict(calls)
        try:
            for look in itertools.count(1):
                self.while_waiting()
                if self._nodes:
                    self._nodes.require(needed)
                with suppress(GetTimeoutError):
                    answers: list[Any] = ray.get(list(calls.values()), timeout=PAUSE_S)
                    break
                if look % _LOOKS_PER_HEARTBEAT == 0:
                    self._ask_again(latest)
        except (RayError, NodeLost) as error:
            raise self.explain(error, latest) from None
        return answers

    def look(self) -> None:
        """To be called again and again while the driver waits, and has no call under way."""
        self.while_waiting()
        if self._nodes:
            self._nodes.require(())  # Counts the silence. The next call says who was lost.

    def _ask_again(self, latest: dict[int, Any]) -> None:
        """An actor that has answered may die while we wait for one that computes for an hour."""
        import ray
        from ray.exceptions import GetTimeoutError

        for number, call in latest.items():
            with suppress(GetTimeoutError):
                ray.get(call, timeout=0)
                latest[number] = self.handles[number].heartbeat.remote()

    def explain(self, error: Exception, calls: dict[int, Any]) -> BackendError:
        """The error to raise in its place, which names whoever is newly lost."""
        from ray.exceptions import RayTaskError

        heartbeats = self.call("heartbeat") if self._nodes else {}
        gone = self._nodes.lost() if self._nodes else []
        stranded = {n for n, node in enumerate(self.places) if node in gone} - self.lost
        failures = _failures(heartbeats) | _failures(calls)
        lost = {number for number, own in failures.items() if not isinstance(own, RayTaskError)}
        lost = (lost | stranded) - self.lost
        if isinstance(error, RayTaskError) and not lost:
            who = self.name(sorted(failures)) or "the parties"
            return BackendError(f"The Ray actor of {who} failed.\n{error}")
        self.lost |= lost
        detail = str(error).partition("\n")[0]
        if dead := [node for node in gone if any(self.places[n] is node for n in stranded)]:
            detail = f"The cluster's {' and '.join(map(str, dead))} stopped answering."
        who = self.name(sorted(lost)) or "the parties"
        return HostLost(f"The Ray worker that ran {who} was lost. {detail}")

    def kill(self) -> None:
        import ray

        for handle in self.handles:
            with suppress(Exception):
                ray.kill(handle)


def _failures(calls: dict[int, Any]) -> dict[int, Exception]:
    import ray
    from ray.exceptions import GetTimeoutError, RayError

    failures: dict[int, Exception] = {}
    for number, call in calls.items():
        try:
            ray.get(call, timeout=0)
        except GetTimeoutError:
            pass
        except RayError as error:
            failures[number] = error
    return failures


@contextmanager
def actor_group(
    kind: type[Actor],
    sizes: Sequence[int],
    name: Callable[[Sequence[int]], str],
    nodes: Nodes | None,
) -> Iterator[ActorGroup]:
    """Groups of actors, spread over `nodes` if there are any. `name` says what some of them run."""
    import ray

    actor: Any = ray.remote(kind)
    places = nodes.place(sizes) if nodes else []
    if nodes:
        _require_room(nodes, places)
        handles = [actor.options(**placed_on(node.id)).remote() for node in places]
    else:
        # No CPU is reserved, so that ten parties start on two cores.
        anywhere = actor.options(num_cpus=0, enable_task_events=False)
        handles = [anywhere.remote() for _ in range(sum(sizes))]
    group = ActorGroup(handles, name, nodes, places)
    try:
        yield group
    finally:
        group.kill()


def _require_room(nodes: Nodes, places: Sequence[Node]) -> None:
    counts = Counter(places)
    calls = {node: node.agent.call.remote(memory.measure) for node in counts}
    for node, call in calls.items():
        with suppress(NodeLost):  # The first call to an actor there says who was lost.
            memory.require_room(counts[node], nodes.answer(node, call), f"the cluster's {node}")
