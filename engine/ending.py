"""How a play ended, put together from the hosts' reports."""

import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from engine import flows
from engine.cast import Cast
from engine.clock import NS_PER_S
from engine.errors import Abort
from engine.host import STUCK_SHOWN
from engine.reports import Report
from engine.requests import Mail


class Outcome(dict[str, Any]):
    """What each party returned, by name. Asking for a crashed party's result aborts the run."""

    def __init__(self, crashed: Sequence[str]) -> None:
        self._crashed = crashed

    def __missing__(self, name: str) -> Any:
        if name in self._crashed:
            raise Abort(f"{name} crashed, and its result is needed")
        if f"{name}-0" in self:
            raise KeyError(f"{name} is a role. Its members' results are under {name}-0 and so on.")
        raise KeyError(name)


@dataclass
class Ending:
    status: str = "ok"
    reason: str | None = None
    crashed: list[str] = field(default_factory=list)
    digest: str | None = None
    virtual_time_s: float = 0.0
    play_wall_s: float = 0.0
    parties: dict[str, dict[str, Any]] = field(default_factory=dict)
    flows: list[dict[str, Any]] = field(default_factory=list)
    struck: Counter[str] = field(default_factory=Counter)
    mail: dict[int, Mail] = field(default_factory=dict)


def conclude(
    cast: Cast, reports: Sequence[Report], actors: Sequence[str], nodes: Sequence[str] = ()
) -> Ending:
    ending = Ending(
        crashed=[cast.name(party) for party in sorted(p for r in reports for p in r.crashed)],
        digest=_digest(cast, reports),
        virtual_time_s=max((report.latest_ns for report in reports), default=0) / NS_PER_S,
        flows=flows.merge(cast, (report.flows for report in reports)),
        struck=sum((report.struck for report in reports), Counter()),
        mail={party: own for report in reports for party, own in report.mail.items()},
    )
    for group in cast.groups:
        own = reports[group.hosts.start : group.hosts.stop]
        ending.parties[group.label] = {
            "count": len(group.ids),
            "cpu_s": sum(report.cpu_s for report in own),
            "messages_sent": sum(report.messages_sent for report in own),
            "bytes_sent": sum(report.bytes_sent for report in own),
            "bytes_received": sum(r.bytes_delivered[host] for r in reports for host in group.hosts),
            "touched": sum(report.touched for report in own),
            "actors": list(actors[group.hosts.start : group.hosts.stop]),
            "nodes": list(nodes[group.hosts.start : group.hosts.stop]),
        }
    if failure := min((report.failure for report in reports if report.failure), default=None):
        ending.status, ending.reason = "aborted" if failure.is_abort else "error", failure.reason
    elif any(report.stuck for report in reports):
        ending.status, ending.reason = "stalled", _describe_stall(cast, reports)
    elif excuses := [report.results for report in reports if isinstance(report.results, str)]:
        ending.status, ending.reason = "error", excuses[0]
    return ending


def collect(cast: Cast, reports: Sequence[Report], crashed: Sequence[str]) -> Outcome:
    results: dict[int, object] = {}
    for report in reports:
        assert isinstance(report.results, bytes)
        results |= pickle.loads(report.results)
    outcome = Outcome(crashed)
    for group in cast.groups:
        if group.cohort_size:
            outcome[group.role] = [results[leader] for leader in group.ids[:: group.cohort_size]]
        else:
            outcome.update((group.name(i), results[i]) for i in group.ids if i in results)
    return outcome


def _digest(cast: Cast, reports: Sequence[Report]) -> str:
    names = [(group.label, len(group.ids)) for group in cast.groups]
    return sha256(f"{names} {sum(report.digest for report in reports)}".encode()).hexdigest()


def _describe_stall(cast: Cast, reports: Sequence[Report]) -> str:
    crashed = {party for report in reports for party in report.crashed}
    # A crowd must not push the one party that explains the stall out of view.
    stuck = sorted(wait for report in reports for wait in report.stuck)
    lines = []
    for group in cast.groups:
        for wait in [wait for wait in stuck if wait.party in group.ids][:STUCK_SHOWN]:
            sender = cast.name(wait.sender) + (" (crashed)" if wait.sender in crashed else "")
            others = f" and {wait.other_senders:,} more" if wait.other_senders else ""
            lines.append(f'{cast.name(wait.party)} waits for {sender}{others} on "{wait.topic}"')
    if hidden := sum(report.stuck_count for report in reports) - len(lines):
        lines.append(f"and {hidden:,} more wait too")
    return "Nobody can move: " + "; ".join(lines) + "."
