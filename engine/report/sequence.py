"""Folds a record's flows into lanes, steps and loops. Where they are drawn is decided elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from engine.report.redaction import Shown
from engine.util.text import without_numbers

_MOST_ALIKE, _ROOMY_LANES, _MOST_LANES = 5, 9, 14
_NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class Lane:
    label: str
    members: list[str]
    """Keys of the record's parties."""
    count: int
    crashed: int


@dataclass
class Step:
    """One topic between parties of the same two roles, at about the same time."""

    topic: str
    start_s: float
    end_s: float = 0.0
    messages: int = 0
    size: int = 0
    arrows: set[tuple[int, int]] = field(default_factory=set)
    rounds: set[float] = field(default_factory=set)
    """For each of its flows."""


@dataclass
class Block:
    """Steps that repeat together, or a single one that does not."""

    rounds: int
    steps: list[Step]

    @property
    def is_exact(self) -> bool:
        return all(step.rounds == {self.rounds} for step in self.steps)


def fold_lanes(record: Shown) -> list[Lane]:
    parties = record["parties"]
    if record["flows"] and _has_ended(record):  # Who never spoke or heard can explain nothing.
        busy = {flow[end] for flow in record["flows"] for end in ("from", "to")}
        busy |= {_group(name, parties) for name in record["crashed"]}
        parties = {name: cost for name, cost in parties.items() if name in busy}
    topics, families = defaultdict(set), defaultdict(list)
    for flow in record["flows"] or ():
        topics[flow["from"]].add(flow["topic"])
    for name in parties:
        families[without_numbers(name)].append(name)

    groups = {name: [name] for name in parties}
    for family in sorted(families.values(), key=len, reverse=True):
        if len(family) > _MOST_ALIKE or (len(family) > 2 and len(groups) > _ROOMY_LANES):
            # The first often leads, and the diagram would say little with it folded in.
            leads = not any(topics[family[0]] == topics[other] for other in family[1:])
            first, *rest = family[1:] if leads else family
            groups[first] += [groups.pop(name)[0] for name in rest]
    members = list(groups.values())
    if len(members) > _MOST_LANES:
        members[_MOST_LANES - 1 :] = [[n for each in members[_MOST_LANES - 1 :] for n in each]]

    crashed: dict[str, int] = defaultdict(int)
    for name in record["crashed"]:
        crashed[_group(name, parties)] += 1
    return [
        Lane(
            _label(names),
            names,
            sum(parties[name]["count"] for name in names),
            sum(crashed[name] for name in names),
        )
        for names in members
    ]


def fold_steps(record: Shown, lanes: Sequence[Lane]) -> list[Block]:
    lane_of = {name: place for place, lane in enumerate(lanes) for name in lane.members}
    steps: list[Step] = []
    latest: dict[tuple[object, ...], Step] = {}
    for flow in with_first_rounds(record["flows"] or ()):
        sender, receiver, start_s = flow["from"], flow["to"], flow["first_sent_s"]
        arrow = lane_of[sender], lane_of[receiver]
        key = flow["topic"], without_numbers(sender), without_numbers(receiver)
        step = latest.get(key)
        # What began only once the rest had arrived may be an answer to it, and gets its own row.
        if step is None or (step.start_s < start_s >= step.end_s and arrow not in step.arrows):
            step = latest[key] = Step(flow["topic"], start_s)
            steps.append(step)
        step.end_s = max(step.end_s, flow["last_arrival_s"])
        step.messages += flow["messages"]
        step.size += flow["bytes"]
        step.arrows.add(arrow)
        step.rounds.add(_rounds(flow, record["parties"]))

    blocks: list[Block] = []
    # Among those that begin together, the loops come last, next to their answers.
    for step in sorted(steps, key=lambda step: (step.start_s, round(max(step.rounds)) > 1)):
        rounds, last = round(max(step.rounds)), blocks[-1] if blocks else None
        # A run that is cut short leaves its last round unfinished.
        slack = 1 if step.rounds != {rounds} or not _has_ended(record) else 0
        if (
            last
            and min(rounds, last.rounds) > 1
            and abs(rounds - last.rounds) <= slack
            and step.start_s <= max(each.end_s for each in last.steps)
        ):
            last.rounds = max(rounds, last.rounds)
            last.steps.append(step)
        else:
            blocks.append(Block(rounds, [step]))
    return blocks


def with_first_rounds(flows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A topic joins the same with numbers, as "report" does "report #"."""
    joined: dict[tuple[str, str, str], dict[str, Any]] = {}
    for flow in flows:
        key = flow["from"], flow["to"], flow["topic"].removesuffix(" #")
        # Redaction can give two topics the same name.
        if first := joined.get(key):
            first["topic"] = max(first["topic"], flow["topic"], key=len)
            first["messages"] += flow["messages"]
            first["bytes"] += flow["bytes"]
            first["last_arrival_s"] = max(first["last_arrival_s"], flow["last_arrival_s"])
        else:
            joined[key] = dict(flow)
    return list(joined.values())


def _rounds(flow: Mapping[str, Any], parties: Mapping[str, Any]) -> float:
    """Messages for each member of the larger side, unless that only counts its peers."""
    senders, receivers = (parties[flow[end]]["count"] for end in ("from", "to"))
    is_within_role = flow["from"] == flow["to"]
    to_all = senders * (receivers - 1 if is_within_role else receivers)
    is_to_all = to_all and flow["messages"] % to_all == 0
    if "#" not in flow["topic"] or (is_to_all and is_within_role):
        return float(max(flow["messages"] // max(to_all, 1), 1))
    return float(max(flow["messages"] / max(senders, receivers, 1), 1))


def _has_ended(record: Shown) -> bool:
    return record["status"] in ("ok", "check-failed")


def _group(party: str, parties: Mapping[str, Any]) -> str:
    return party if party in parties else party.rpartition("-")[0]


def _label(names: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    if len({without_numbers(name) for name in names}) > 1:
        return "all others"
    last = _NUMBER.findall(names[-1])[-1]
    return (
        _NUMBER.sub(lambda n: f"{n[0]}…{last}", names[0])
        if without_numbers(names[0]).count("#") == 1
        else without_numbers(names[0])
    )
