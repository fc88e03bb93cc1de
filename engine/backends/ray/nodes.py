"""The nodes of a cluster that was joined: whether they fit, where actors go, and which died."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from engine.core.scheduler import HostLost
from engine.util.cautions import print_warning
from engine.util.errors import BadInput
from engine.util.source_files import OUR_PACKAGES

Item = TypeVar("Item")

SILENCE_S = 30
"""A node that does not answer for so long is lost. Ray's own verdict can take over a minute."""
_START_S = 30
_ROLL_CALL_S = 10
_LAST_WORDS_S = 2
"""A node's processes do not all die at the same moment."""


def _agent_class() -> Any:
    """Defined in here so that it travels by value, to nodes that may lack partysim."""
    packages = OUR_PACKAGES

    class NodeAgent:
        """One on each node. It runs no party, so it can always answer at once."""

        @staticmethod
        def installation() -> tuple[str, str] | None:
            import hashlib
            from importlib import metadata, util
            from pathlib import Path

            digest = hashlib.sha256()
            for name in packages:
                spec = util.find_spec(name)
                if spec is None or spec.origin is None:
                    return None
                for file in sorted(Path(spec.origin).parent.rglob("*.py")):
                    digest.update(file.read_bytes())
            try:
                return metadata.version("partysim"), digest.hexdigest()
            except metadata.PackageNotFoundError:
                return None

        def open(self) -> tuple[tuple[str, str] | None, str]:
            import os
            import tempfile

            self._feeds: dict[str, Any] = {}
            self._folder = tempfile.TemporaryDirectory(prefix="partysim-")
            return self.installation(), os.path.realpath(self._folder.name)

        def heartbeat(self) -> None:
            pass

        def begin_feed(self, key: str, function: Any, *arguments: object) -> None:
            self._feeds[key] = iter(function(*arguments))

        def advance_feed(self, key: str) -> object:
            return next(self._feeds[key], None)

        def end_feed(self, key: str) -> None:
            self._feeds.pop(key, None)

        def call(self, function: Any) -> object:
            return function()

        def close(self) -> None:
            self._folder.cleanup()

    return NodeAgent


@dataclass(eq=False)
class Node:
    id: str
    address: str
    cpus: int
    agent: Any
    folder: str = ""
    """For shipped files. Only the user who runs Ray there can enter it."""
    heartbeat: Any = None
    silent_s: int = 0
    is_lost: bool = False

    def __str__(self) -> str:
        return f"node {self.id[:8]} at {self.address}"


class NodeLost(Exception):
    """`Nodes.lost` says which."""


def placed_on(node_id: str) -> dict[str, Any]:
    """An actor's options. No CPU is reserved, so that it starts however busy the node is."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "enable_task_events": False, "scheduling_strategy": strategy}


class Nodes:
    def __init__(self, members: Sequence[Node]) -> None:
        self.members = list(members)
        self._next_look_s = 0.0

    @property
    def living(self) -> list[Node]:
        return [node for node in self.members if not node.is_lost]

    @property
    def slots(self) -> list[Node]:
        """A living node for each CPU. Every node comes once before any comes twice."""
        shares = [(cpu / node.cpus, node) for node in self.living for cpu in range(node.cpus)]
        return [node for _, node in sorted(shares, key=lambda share: share[0])]

    def place(self, sizes: Sequence[int]) -> list[Node]:
        """A living node for each actor of groups of these sizes."""
        self._roll_call()
        slots, count = self.slots, len(self.living)
        if not slots:
            raise HostLost("Every node of the Ray cluster that offered a CPU was lost.")
        places: list[Node] = []
        turn = 0
        for size in sizes:
            # A large group covers all nodes, and the small ones take turns.
            if size >= count:
                first = 0
            else:
                first, turn = turn, turn + size
            places += [slots[(first + each) % len(slots)] for each in range(size)]
        return places

    def require(self, needed: Collection[Node]) -> None:
        """To be called again and again while waiting. Raises if one of those fell silent."""
        if time.monotonic() > self._next_look_s:
            # Silence is counted in these checks, one a second, and not read from the clock. Or a
            # driver that was suspended would take all nodes for lost when it wakes.
            self._next_look_s = time.monotonic() + 1
            for node in self.living:
                _check_heartbeat(node)
        if any(node.is_lost for node in needed):
            raise NodeLost

    def answer(self, node: Node, call: Any) -> Any:
        """What that node's agent returns. Raises what it raises, or `NodeLost`."""
        import ray
        from ray.exceptions import GetTimeoutError, RayError, RayTaskError

        while True:
            self.require([node])
            try:
                return ray.get(call, timeout=1)
            except GetTimeoutError:
                pass
            except RayTaskError as error:
                raise error.cause from None
            except RayError:
                node.is_lost = True

    def lost(self) -> list[Node]:
        """The nodes that do not answer. It takes seconds, so ask only once something has failed."""
        time.sleep(_LAST_WORDS_S)
        self._roll_call()
        return [node for node in self.members if node.is_lost]

    def _roll_call(self) -> None:
        import ray

        asked = {node: node.agent.heartbeat.remote() for node in self.living}
        if asked:
            ray.wait(list(asked.values()), num_returns=len(asked), timeout=_ROLL_CALL_S)
        for node, call in asked.items():
            node.is_lost = not _has_succeeded(call)


class Feed(Generic[Item]):
    """An iterator that runs in a node's agent, which answers however busy the parties are."""

    def __init__(
        self, nodes: Nodes, node: Node, function: Callable[..., Iterator[Item]], *arguments: object
    ) -> None:
        self._nodes, self._node, self._key = nodes, node, secrets.token_hex(8)
        self._call: Any = None
        node.agent.begin_feed.remote(self._key, function, *arguments)
        self.ask()

    def ask(self) -> None:
        """Have the next item made, without waiting for it."""
        if self._call is None and not self._node.is_lost:
            self._call = self._node.agent.advance_feed.remote(self._key)

    def poll(self) -> Item | None:
        """The next item, if it is there."""
        item = None
        if self._call and not self._node.is_lost and _has_succeeded(self._call):
            with suppress(NodeLost):
                item = next(self)
        self.ask()
        return item

    def __iter__(self) -> "Feed[Item]":
        return self

    def __next__(self) -> Item:
        self.ask()
        item: Item | None = self._nodes.answer(self._node, self._call)
        self._call = None
        if item is None:
            raise StopIteration
        return item

    def close(self) -> None:
        self._node.agent.end_feed.remote(self._key)


def _has_succeeded(call: Any) -> bool | None:
    """None while there is no answer."""
    import ray
    from ray.exceptions import GetTimeoutError, RayError

    try:
        ray.get(call, timeout=0)
    except GetTimeoutError:
        return None
    except RayError:
        return False
    return True


def _check_heartbeat(node: Node) -> None:
    answer = True if node.heartbeat is None else _has_succeeded(node.heartbeat)
    if answer:
        node.heartbeat, node.silent_s = node.agent.heartbeat.remote(), 0
    else:
        node.silent_s += 1
        node.is_lost = answer is False or node.silent_s >= SILENCE_S


_in_use: list[Nodes] = []


@contextmanager
def working_nodes() -> Iterator[Nodes]:
    """Those that offer CPUs, once they are found to have our partysim. Inner uses share them."""
    if _in_use:
        yield _in_use[0]
        return
    members = _start_agents(known=())
    try:
        if misfits := _open(members):
            raise BadInput(next(iter(misfits.values())))
        _dismiss([node for node in members if node.is_lost])
        if not (members := [node for node in members if not node.is_lost]):
            raise BadInput("No node of the Ray cluster offers a CPU and answers.")
        _in_use.append(Nodes(members))
        yield _in_use[0]
    finally:
        _dismiss(_in_use.pop().members if _in_use else members)


def admit_new_nodes() -> None:
    """Between plays, add to the working nodes, if there are any, those that have joined since."""
    for nodes in _in_use:
        new = _start_agents(known={node.id for node in nodes.members})
        fit: list[Node] = []
        try:
            misfits = _open(new)
            for why in misfits.values():  # A refusal would cost a run that the others can finish.
                print_warning(f"{why} The run goes on without that node.")
            fit = [node for node in new if not node.is_lost and node not in misfits]
            nodes.members += fit
        finally:
            _dismiss([node for node in new if node not in fit])


def _start_agents(known: Collection[str]) -> list[Node]:
    """On each node that offers a CPU, but for those with these IDs."""
    import ray

    actor = ray.remote(_agent_class())
    members = []
    for about in sorted(ray.nodes(), key=lambda about: about["NodeID"]):  # type: ignore[no-untyped-call]
        is_new = about["Alive"] and about["NodeID"] not in known
        if is_new and (cpus := int(about["Resources"].get("CPU", 0))):
            address = about["NodeManagerAddress"]
            # Reserve a little of the node, or an autoscaler would take it for idle and remove it.
            claim = {name: 0.001 for name in about["Resources"] if name == f"node:{address}"}
            handle = actor.options(**placed_on(about["NodeID"]), resources=claim).remote()
            members.append(Node(about["NodeID"], address, cpus, handle))
    return members


def _open(members: Sequence[Node]) -> dict[Node, str]:
    """Marks those that do not answer as lost. Returns those that lack our partysim, with why."""
    import ray

    ours = _agent_class().installation()
    calls = [node.agent.open.remote() for node in members]
    if calls:
        ray.wait(calls, num_returns=len(calls), timeout=_START_S)
    misfits = {}
    for node, call in zip(members, calls, strict=True):
        # Ray lists a node for a while after its death. The run has no need of it.
        node.is_lost = not _has_succeeded(call)
        if node.is_lost:
            continue
        theirs, node.folder = ray.get(call)
        if theirs is None:
            problem = "has no partysim"
        elif ours and theirs[0] != ours[0]:
            problem = f"has partysim {theirs[0]}, and this machine has {ours[0]}"
        elif ours and theirs != ours:
            problem = f"has partysim {theirs[0]} too, but with other source files than this machine"
        else:
            continue
        misfits[node] = (
            f"The cluster's {node} {problem}. Install the same version on every node, "
            "in the Python that runs Ray there."
        )
    return misfits


def _dismiss(members: Sequence[Node]) -> None:
    import ray

    if closing := [node.agent.close.remote() for node in members if not node.is_lost]:
        ray.wait(closing, num_returns=len(closing), timeout=_ROLL_CALL_S)
    for node in members:
        with suppress(Exception):
            ray.kill(node.agent)
