"""Lays out the sequence diagram. Its template turns these places into SVG."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.report.precision import Precision
from engine.report.sequence import Block, Lane, Step
from engine.util.text import clipped

_WIDTH, _GUTTER, _TOP, _LEAST_LANE, _LINE_GAP = 1000, 104, 62, 98, 10
_CHARACTER = 6.3
"""About how wide one is in a label. The reader's font decides."""
_MOST_STEPS = 80


class Head(NamedTuple):
    x: int
    width: int
    label: str
    lane: Lane


class Row(NamedTuple):
    y: int
    x: int
    start: str
    topic: str
    detail: str
    lines: str
    """This and `tips` are SVG paths."""
    tips: str
    dots: list[tuple[int, int]]


class Loop(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    label: str


@dataclass
class Diagram:
    width: int
    heads: list[Head]
    precision: Precision
    rows: list[Row] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    bottom: int = _TOP
    steps_not_shown: int = 0


def lay_out(lanes: Sequence[Lane], blocks: Sequence[Block], precision: Precision) -> Diagram:
    gap = max((_WIDTH - _GUTTER) // len(lanes), _LEAST_LANE)
    box = min(gap - 6, 170)
    diagram = Diagram(
        max(_GUTTER + gap * len(lanes), _WIDTH),
        [
            Head(_GUTTER + gap * place + gap // 2, box, clipped(lane.label, int(box / 6)), lane)
            for place, lane in enumerate(lanes)
        ],
        precision,
    )
    for block in blocks:
        steps = block.steps[: _MOST_STEPS - len(diagram.rows)]
        diagram.steps_not_shown += len(block.steps) - len(steps)
        if steps and block.rounds > 1:
            _add_loop(diagram, block, steps)
        elif steps:
            _add_row(diagram, steps[0])
    return diagram


def _add_loop(diagram: Diagram, block: Block, steps: Sequence[Step]) -> None:
    top = diagram.bottom + 2
    diagram.bottom += 22
    edges = [edge for step in steps for edge in _add_row(diagram, step)]
    left, right = min(edges) - 14, min(max(edges) + 14, diagram.width - 1)
    about = "about " if diagram.precision.is_exact and not block.is_exact else ""
    label = f"loop × {about}{diagram.precision.count(block.rounds)}"
    diagram.loops.append(Loop(left, top, right - left, diagram.bottom - top - 2, label))
    diagram.bottom += 6


def _add_row(diagram: Diagram, step: Step) -> tuple[int, int]:
    """Returns how far it reaches to the left and to the right."""
    strokes = _strokes(step)
    lines, tips, dots, reach = [], [], [], []
    y = diagram.bottom + 25
    for senders, receivers in strokes:
        sources = [diagram.heads[lane].x for lane in senders]
        targets = [diagram.heads[lane].x for lane in receivers]
        dots += [(x, y) for x in sources]
        reach += sources + targets
        if sources == targets:
            lines.append(f"M{sources[0]} {y}h26v10h-22")
            reach.append(sources[0] + 26)
            y += 10
        else:
            lines.append(f"M{min(sources + targets)} {y}H{max(sources + targets)}")
        for x in targets:
            for back in sorted({-9 if source < x else 9 for source in sources}):
                tips.append(f"M{x} {y}l{back} -4v8z")
        y += _LINE_GAP

    precision, topic = diagram.precision, clipped(step.topic, 48)
    messages = precision.counted(step.messages, "message")
    detail = f"{messages} · {precision.size(step.size)}"
    if precision.shows_times:
        detail += f" · {precision.duration(step.end_s - step.start_s)}"
    half = round((len(topic) + len(detail) + 2) * _CHARACTER / 2)
    x = min(max((min(reach) + max(reach)) // 2, _GUTTER + 16 + half), diagram.width - 16 - half)
    top, start = diagram.bottom + 17, precision.moment(step.start_s) if precision.is_exact else ""
    diagram.rows.append(Row(top, x, start, topic, detail, "".join(lines), "".join(tips), dots))
    diagram.bottom = y + 2
    return min(*reach, x - half), max(*reach, x + half)


def _strokes(step: Step) -> list[tuple[list[int], list[int]]]:
    """Senders share a line if they all send to the same lanes."""
    receivers, senders = defaultdict(list), defaultdict(list)
    for sender, receiver in sorted(step.arrows):
        if sender != receiver:
            receivers[sender].append(receiver)
    for sender, lanes in receivers.items():
        senders[tuple(lanes)].append(sender)
    within = [([a], [b]) for a, b in sorted(step.arrows) if a == b]
    return [(group, list(lanes)) for lanes, group in senders.items()] + within
