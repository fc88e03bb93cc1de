"""How a play ended, put together from the hosts' results."""

import pickle
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NotRequired, TypedDict

from engine.core.adversary import AdversaryResult
from engine.core.cast import NOBODY, Cast
from engine.core.clock import NEVER, NS_PER_S
from engine.core.failure import Stop, Wait, stall
from engine.core.faults import Fault
from engine.core.flows import FlowRow, merge_flows
from engine.core.packets import HostResult, Observed, PartyFailure
from engine.core.party_warnings import merge_warnings
from engine.core.phases import PhaseRow, merge_phases
from engine.core.stuck import STUCK_SHOWN, stuck_first
from engine.core.transcript import Transcript
from engine.core.unread import UnreadRow, merge_unread
from engine.core.world import World
from engine.util.cautions import Caution
from engine.util.errors import Abort
from engine.util.text import in_seconds, listed


class Outcome(dict[str, Any]):
    """What each party returned, by name. Asking for a crashed party's result aborts the run."""

    def __init__(
        self, crashed: Sequence[str], adversaries: Collection[str], externals: Collection[str] = ()
    ) -> None:
        self._crashed = crashed
        self.adversaries = adversaries
        """The names of the parties that `--adversary` or `--external` took over."""
        self.externals = externals
        """Those among them that `--external` did. They mean to follow the protocol."""
        self.cohort_names: dict[str, list[str]] = {}
        """For a role in cohorts, the name of each one's first member, in the order of results."""
        self.honest = self
        """The same outcome, but an adversary's entry is what its `honest()` returned, if any."""

    def __missing__(self, name: str) -> Any:
        if name in self._crashed:
            raise Abort(f"{name} crashed, and its result is needed")
        if name in self.externals:
            raise Abort(
                f"the result of {name} is needed, and what the outside program returned does not "
                "have the type that the party's own program returns"
            )
        if name in self.adversaries:
            raise Abort(f"the adversary {name} did not finish its part, and its result is needed")
        if f"{name}-0" in self:
            raise KeyError(f"{name} is a role. Its members' results are under {name}-0 and so on.")
        raise KeyError(name)


class Cost(TypedDict):
    """What one party, or all of a crowd, spent."""

    count: int
    cpu_s: float
    uncounted_s: NotRequired[float]
    messages_sent: int
    bytes_sent: int
    bytes_received: int
    touched: NotRequired[int]
    actors: list[str]
    nodes: NotRequired[list[str]]
    actors_cpu_s: NotRequired[list[float]]
    """All of each actor's CPU time, with its start, the engine and Ray."""


class Talk(TypedDict):
    """What it took to play in several Ray actors."""

    calls: int
    """How often one actor passed something to another."""
    work_s: float
    """The real time in which they ran parties, added up. One process would need about as long."""


@dataclass
class Ending:
    """All that is known of a play once it is over."""

    stop: Stop | None = None
    crashed: list[str] = field(default_factory=list)
    digest: str | None = None
    end_ns: int = 0
    has_failed: bool = False
    """Whether a party did. The play then ends at that instant."""
    play_wall_s: float = 0.0
    talk: Talk | None = None
    parties: dict[str, Cost] = field(default_factory=dict)
    flows: list[FlowRow] = field(default_factory=list)
    struck: Counter[str] = field(default_factory=Counter)
    struck_topics: set[tuple[str, str]] = field(default_factory=set)
    phases: list[PhaseRow] = field(default_factory=list)
    folded_phases: list[PhaseRow] = field(default_factory=list)
    unread: list[UnreadRow] = field(default_factory=list)
    warnings: list[Caution] = field(default_factory=list)
    charges: dict[int, bytes] = field(default_factory=dict)
    transcripts: dict[str, list[Transcript]] = field(default_factory=dict)
    observed: dict[int, Observed] = field(default_factory=dict)


def first_failure(results: Sequence[HostResult]) -> PartyFailure | None:
    """The one that is the run's reason."""
    return min((result.failure for result in results if result.failure), default=None)


def conclude(
    world: World, results: Sequence[HostResult], actors: Sequence[str], nodes: Sequence[str] = ()
) -> Ending:
    cast = world.cast
    failure = first_failure(results)
    latest_ns = max((result.latest_ns for result in results), default=0)
    last_ns = failure.time_ns if failure else NEVER
    ending = Ending(
        crashed=[cast.name(party) for party in sorted(p for r in results for p in r.crashed)],
        # How far each party had run past a failure differs from run to run.
        digest=None if failure else _digest(cast, results),
        end_ns=failure.time_ns if failure else latest_ns,
        has_failed=failure is not None,
        flows=merge_flows(
            cast,
            [each.flows for each in results],
            [each.arrivals for each in results],
            last_ns,
        ),
        struck=sum((result.struck for result in results), Counter()),
        struck_topics={pair for result in results for pair in result.struck_topics},
        charges={party: own for result in results for party, own in result.charges.items()},
        transcripts={cast.name(p): own for r in results for p, own in r.transcripts.items()},
        observed={party: own for result in results for party, own in result.observed.items()},
    )
    touched = set(world.adversaries).union(*(result.touched for result in results))
    for fault in dict.fromkeys(target.fault for target in world.faults if target.fault.topic):
        if all(fault.text in result.unmatched for result in results):
            ending.warnings.append(Caution(_unmatched(fault, ending.flows)))
    for group in cast.groups:
        own = results[group.hosts.start : group.hosts.stop]
        ending.parties[group.label] = {
            "count": len(group.ids),
            "cpu_s": sum(result.cpu_s for result in own),
            "uncounted_s": sum(result.uncounted_s for result in own),
            "messages_sent": sum(result.messages_sent for result in own),
            "bytes_sent": sum(result.bytes_sent for result in own),
            "bytes_received": sum(r.bytes_delivered[host] for r in results for host in group.hosts),
            "touched": sum(party in group.ids for party in touched),
            "actors": list(actors[group.hosts.start : group.hosts.stop]),
            "nodes": list(nodes[group.hosts.start : group.hosts.stop]),
            "actors_cpu_s": [result.process_cpu_s for result in own if actors],
        }
        phases, folded_phases = merge_phases(group.label, (each.phases for each in own), last_ns)
        ending.phases += phases
        ending.folded_phases += folded_phases
        ending.unread += merge_unread(group.label, (result.unread for result in own))
        ending.warnings += merge_warnings(group.label, (result.warnings for result in own))
        # Unread mail suggests a mistyped topic, unless some member did wait for that topic, or a
        # fault struck its sender or its receiver.
        suspects = (
            each
            for result in own
            for each in result.overlooked.values()
            if touched.isdisjoint((each.party, each.sender))
            and not any(each.topic in other.awaited_topics for other in own)
        )
        if found := min(suspects, default=None):
            ending.warnings.append(Caution(found.in_words(cast)))
    ending.warnings = list(dict.fromkeys(ending.warnings))
    stopped = sorted(party for result in results for party in result.stopped)
    is_stuck = any(result.stuck for result in results)
    if failure:
        ending.stop = _explained(failure, cast, results)
    elif stopped and (is_stuck or not world.services.issuperset(stopped)):
        # Whether a service outlives the others by enough to be stopped depends on the schedule.
        stopped = [party for party in stopped if party not in world.services] or stopped
        labels = list(dict.fromkeys(cast.group(party).label for party in stopped))
        names = listed(labels, 10)
        reason = f"--until {world.until_ns / NS_PER_S:,.12g} stopped {names}."
        ending.stop = Stop(reason, {"kind": "until"})
    elif is_stuck:
        ending.stop = _stall(cast, results)
    elif problems := [result.returned for result in results if isinstance(result.returned, str)]:
        ending.stop = Stop(problems[0], {"kind": "engine"})
    return ending


def collect(world: World, results: Sequence[HostResult], crashed: Sequence[str]) -> Outcome:
    returned: dict[int, object] = {}
    for result in results:
        assert isinstance(result.returned, bytes)
        returned |= pickle.loads(result.returned)
    if not world.taken_over:
        return _by_name(world, returned, crashed)
    both = {party: each for party, each in returned.items() if isinstance(each, AdversaryResult)}
    outcome = _by_name(
        world, returned | {party: each.returned for party, each in both.items()}, crashed
    )
    honest = {party: each for party, each in returned.items() if party not in both}
    honest |= {party: each.honest[0] for party, each in both.items() if each.honest}
    outcome.honest = _by_name(world, honest, crashed)
    return outcome


def _by_name(world: World, returned: Mapping[int, object], crashed: Sequence[str]) -> Outcome:
    name = world.cast.name
    outcome = Outcome(
        crashed, frozenset(map(name, world.taken_over)), {*map(name, world.externals)}
    )
    for group in world.cast.groups:
        if not group.cohort_size:
            outcome.update((group.name(i), returned[i]) for i in group.ids if i in returned)
        elif not group.ids or group.ids.start not in world.services:
            leaders = sorted(leader for host in group.hosts for leader in group.leaders(host))
            outcome[group.role] = [returned.get(leader) for leader in leaders]
            outcome.cohort_names[group.role] = [group.name(leader) for leader in leaders]
    return outcome


def _digest(cast: Cast, results: Sequence[HostResult]) -> str:
    names = [(group.label, len(group.ids)) for group in cast.groups]
    return sha256(f"{names} {sum(result.digest for result in results)}".encode()).hexdigest()


def _explained(failure: PartyFailure, cast: Cast, results: Sequence[HostResult]) -> Stop:
    """Whoever times out first may only be waiting for someone who is stuck."""
    stop = failure.stop
    if stop.failure["kind"] != "timeout":
        return stop
    waits = {party: wait for result in results for party, wait in result.open_waits.items()}
    if last_timeout := results[cast.host_of[failure.party]].last_timeout:
        waits[failure.party] = last_timeout
    lost_ns = {channel: at_ns for result in results for channel, at_ns in result.lost_ns.items()}
    crashed = {party for result in results for party in result.crashed}
    wait = stuck_first(failure.party, waits, lost_ns, crashed)
    if wait is None:
        return stop
    sender = "any message" if wait.sender == NOBODY else cast.name(wait.sender)
    causes = ["The last such message was lost."] if wait.is_for_lost(lost_ns) else []
    if wait.sender in crashed:
        causes.append(f"{sender} had crashed.")
    if wait.party != failure.party:
        # Of two who began to wait together, either one's message may be the late one.
        is_first = causes or wait.since_ns < waits[failure.party].since_ns
        causes.insert(
            0,
            f"Stuck {'first' if is_first else 'as early'} was {cast.name(wait.party)}, waiting "
            f'for {sender} on "{wait.topic}" since {in_seconds(wait.since_ns / NS_PER_S)} s.',
        )
    if not causes:
        return stop
    return stop._replace(reason=" ".join([f"{stop.reason.rstrip('.')}.", *causes]))


def _stall(cast: Cast, results: Sequence[HostResult]) -> Stop:
    crashed = {party for result in results for party in result.crashed}
    stuck = sorted(wait for result in results for wait in result.stuck)
    waits = [
        Wait(
            party=cast.name(wait.party),
            sender="nobody" if wait.sender == NOBODY else cast.name(wait.sender),
            topic=wait.topic,
            sender_crashed=wait.sender in crashed,
            other_senders=wait.other_senders,
        )
        # A crowd must not push the one party that explains the stall out of view.
        for group in cast.groups
        for wait in [wait for wait in stuck if wait.party in group.ids][:STUCK_SHOWN]
    ]
    return stall(waits, sum(result.stuck_count for result in results) - len(waits))


def _unmatched(fault: Fault, flows: Sequence[FlowRow]) -> str:
    topics = list(dict.fromkeys(f'"{flow["topic"]}" by {flow["from"]}' for flow in flows))
    sent = listed(topics, 40)
    hint = " A # stands for a number." if any("#" in topic for topic in topics) else ""
    problem = f"{fault.who} sent on no such topic"
    return f"--fault {fault.text}: {problem}. Those sent: {sent or 'none'}.{hint}"
