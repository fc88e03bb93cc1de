"""A run in a few lines, for a person at a terminal."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from engine.authoring.verdict import Audit
from engine.cli.columns import aligned, rest
from engine.core.phases import PhaseRow
from engine.records.folder import REPORT_NAME
from engine.records.run_record import Record, folded_phases, has_ended
from engine.report.banner import row_label, run_banner, without_leak
from engine.report.conclusion import conclusion
from engine.report.findings import fault_effect
from engine.report.links import links_in_force
from engine.report.omissions import time_omissions
from engine.report.precision import EXACT
from engine.util.text import clipped, counted, duration, in_seconds, printable, repeated, size

_ITEMS_SHOWN = 6
_LINES_SHOWN = 40
_ROWS_SHOWN = 20
_ATTACKS_SHOWN = 12
_LONGEST_NAME = 60
_WIDTH = 100
_LEAST_CALLS, _LEAST_LOST_S = 1000, 2
"""With fewer calls a play was slow for another reason, and a smaller loss is not worth a word."""


def summarise(record: Record, headline: Mapping[str, str]) -> str:
    warnings, audit = without_leak(record["warnings"]), Audit.of(record["result"])
    distinct = list(dict.fromkeys(warnings))
    heading = [run_banner(record, distinct).heading] if has_ended(record) else []
    heading.append(f"{record['scenario']}: {record['status']} (seed {record['seed']})")
    if distinct:
        heading[-1] += f", with {counted(len(distinct), 'warning')}"
    if record["reason"]:
        heading.append(record["reason"])
    if record["crashed"]:
        heading.append(f"Crashed: {_brief(record['crashed'])}")
    checks = [
        f"  {'ok' if holds else 'FAILED':6}  {name}" for name, holds in record["checks"].items()
    ]
    faults = [f"  {text}: {fault_effect(text, count)}" for text, count in record["struck"].items()]
    closing = [
        f"{in_seconds(record['virtual_time_s'])} s simulated, in {record['wall_s']:.1f} s",
        *(f"  {sentence}" for sentence in links_in_force(record)),
        *(f"  {sentence}" for sentence in time_omissions(record, EXACT)),
        *_slow_talk(record),
        *(_whereabouts(Path(record["folder"])) if record["folder"] else []),
        *filter(None, [record["notice"]]),
    ]
    result = _without_warnings(record["result"], record["warnings"])
    if isinstance(result, dict) and audit.findings and not audit.problems:
        result = {key: value for key, value in result.items() if key != "audit"} or None
    sections = [
        heading,
        *([textwrap.fill(each, _WIDTH)] for each in conclusion(record, headline, audit)),
        list(_warnings(warnings)) if warnings else [],
        list(_audit(audit)) if audit.findings else [],
        [] if result is None else ["Result", *_result(result)],
        ["Faults", *faults] if faults else [],
        ["Checks", *checks] if checks else [],
        list(_costs(record)) if record["parties"] else [],
        list(_phases(record)) if record["phases"] else [],
        list(_durations(record)),
        list(_unread(record)) if record["unread"] else [],
        closing,
    ]
    return printable("\n\n".join("\n".join(lines) for lines in sections if lines))


def _slow_talk(record: Record) -> list[str]:
    """Nothing, unless calls between actors took two thirds of the play."""
    if not (talk := record.get("talk")) or talk["calls"] < _LEAST_CALLS:
        return []
    play_s, work_s = record["play_wall_s"], talk["work_s"]
    # On a busy machine, actors that wait for a core can lose as much time as they work.
    if play_s - work_s < max(2 * work_s, _LEAST_LOST_S):
        return []
    has_split_crowd = any(len(cost["actors"]) > 1 for cost in record["parties"].values())
    text = (
        f"Most of the play's {play_s:.1f} s went into {talk['calls']:,} calls between Ray actors: "
        f"the parties ran for {work_s:.1f} s. --backend local gives the same outcome without calls"
        + (", and --workers 1 with fewer." if has_split_crowd else ".")
    )
    return textwrap.wrap(text, _WIDTH, break_on_hyphens=False)


def _whereabouts(folder: Path) -> list[str]:
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    again = f"partysim replay {shlex.quote(str(shown))}"
    return [f"Saved in {shown}. To run it again: {again}", *report_line(shown)]


def report_line(folder: Path) -> list[str]:
    page = folder / REPORT_NAME
    return [f"Report: {page}"] if page.is_file() else []


def _audit(audit: Audit) -> Iterator[str]:
    findings = audit.ranked
    rows = [("Attacks", "view of", "attack", "found", "interval", "chance")]
    for each in findings[:_ATTACKS_SHOWN]:
        has_interval = each.interval and each.value is not None
        rows.append(
            (
                f"  {row_label(each)}",
                clipped(each.party, _LONGEST_NAME),
                clipped(f"{each.attack}, {each.metric}", 2 * _LONGEST_NAME),
                _score(each.value),
                " to ".join(map(_score, each.interval or ())) if has_interval else "",
                _score(each.chance),
            )
        )
    yield from aligned(rows, left=(0, 1, 2))
    yield from rest(len(findings), _ATTACKS_SHOWN)


def _score(share: float | None) -> str:
    return "–" if share is None else f"{share:.2f}"


def _result(result: object) -> Iterator[str]:
    if not isinstance(result, dict):
        yield f"  {_brief(result)}"
        return
    keys = list(result)[:_LINES_SHOWN]
    width = max(map(len, keys), default=0)
    for key in keys:
        for number, line in enumerate(_lines(result[key])):
            yield f"  {'' if number else key:{width}}  {line}"
    yield from rest(len(result), _LINES_SHOWN)


def _lines(value: object) -> list[str]:
    """A list of records has a line for each, with its plain values. So have named records."""
    if isinstance(value, dict) and value and all(isinstance(row, dict) for row in value.values()):
        lines = [f"{name}: {_brief(value[name])}" for name in list(value)[:_ROWS_SHOWN]]
        return lines + rest(len(value), _ROWS_SHOWN, indent="")
    if not (isinstance(value, list) and value and all(isinstance(row, dict) for row in value)):
        return [_brief(value)]
    lines = [
        _brief({key: item for key, item in row.items() if not isinstance(item, list | dict)} or row)
        for row in value[:_ROWS_SHOWN]
    ]
    return lines + rest(len(value), _ROWS_SHOWN, indent="")


def _brief(value: object, is_nested: bool = False) -> str:
    if isinstance(value, list | dict):
        shown = list(value)[:_ITEMS_SHOWN]
        items = [
            f"{item}: {_brief(value[item], True)}"
            if isinstance(value, dict)
            else _brief(item, True)
            for item in shown
        ]
        if len(value) > len(shown):
            items.append(f"… ({len(value):,} in all)")
        return f"[{', '.join(items)}]" if is_nested or not items else ", ".join(items)
    if isinstance(value, float):
        return f"{value:.5g}"
    text = "null" if value is None else str(value)
    return text if len(text) <= 200 else text[:200] + "…"


def _costs(record: Record) -> Iterator[str]:
    rows = [("Party", "count", "messages", "sent", "received", "CPU")]
    rows += [
        (
            f"  {name}",
            f"{cost['count']:,}",
            f"{cost['messages_sent']:,}",
            size(cost["bytes_sent"]),
            size(cost["bytes_received"]),
            f"{cost['cpu_s']:.2f} s",
        )
        for name, cost in record["parties"].items()
    ]
    yield from _table(rows)
    if any(cost["count"] > 1 for cost in record["parties"].values()):
        yield "  Members that compute in batches, as in a cohort, cost less CPU than lone devices."


def _phases(record: Record) -> Iterator[str]:
    phases = folded_phases(record)
    rows = [("Phase", "from, s", "to, s", "messages", "sent", "CPU")]
    for row in phases[:_LINES_SHOWN]:
        rows.append(
            (
                _phase_label(row),
                in_seconds(row["start_s"]),
                in_seconds(row["end_s"]),
                f"{row['messages_sent']:,}",
                size(row["bytes_sent"]),
                duration(row["cpu_s"]),
            )
        )
        if record["parties"][row["party"]]["count"] > 1:
            most = size(row["most_bytes_sent"]), duration(row["most_cpu_s"])
            rows.append(("    most for one member", "", "", "", *most))
    yield from _table(rows)
    yield from rest(len(phases), _LINES_SHOWN)
    yield "  Sending does not wait, so the time of a transfer shows in its receiver's phase."
    if any("folded" in row for row in phases[:_LINES_SHOWN]):
        yield "  A row marked × adds up so many phases. One member's figures are for one of them."


def _durations(record: Record) -> Iterator[str]:
    """For crowds, and for the rounds of one party."""
    phases = [
        row
        for row in folded_phases(record)[:_LINES_SHOWN]
        if record["parties"][row["party"]]["count"] > 1 or "folded" in row
    ]
    if not any(row.get("worst_s") or row.get("unfinished") for row in phases):
        return
    rows = [("Time that one member took", "median", "95th pct.", "worst", "unfinished")]
    for row in phases:
        figures = row.get("median_s"), row.get("p95_s"), row.get("worst_s")
        median, p95, worst = ("–" if each is None else duration(each) for each in figures)
        rows.append((_phase_label(row), median, p95, worst, f"{row.get('unfinished', 0):,}"))
    if any(row.get("unfinished") for row in phases):
        yield from _table(rows)
        yield "  Unfinished members crashed or were stopped in the phase. The times leave them out."
    else:
        yield from _table([row[:-1] for row in rows])


def _phase_label(row: PhaseRow) -> str:
    label = f"  {row['party']}: {clipped(row['phase'], _LONGEST_NAME)}"
    return f"{label} ×{row['folded']:,}" if "folded" in row else label


def _unread(record: Record) -> Iterator[str]:
    yield "Never read, or arrived too late"
    for row in sorted(record["unread"], key=lambda row: -row["messages"])[:_ITEMS_SHOWN]:
        topic = clipped(row["topic"], _LONGEST_NAME)
        yield f'  {counted(row["messages"], "message")} to {row["to"]} on "{topic}"'
    yield from rest(len(record["unread"]), _ITEMS_SHOWN)


def _warnings(warnings: Sequence[str]) -> Iterator[str]:
    counts = Counter(warnings)
    yield "Warnings (each was also printed when it arose)"
    for text, count in list(counts.items())[:_ROWS_SHOWN]:
        yield f"  {repeated(text, count)}"
    yield from rest(len(counts), _ROWS_SHOWN)


def _without_warnings(result: object, warnings: Sequence[str]) -> object:
    """A result may list the run's warnings, which have a section of their own."""
    if not (isinstance(result, dict) and isinstance(own := result.get("warnings"), list)):
        return result
    if not own or any(each not in warnings for each in own):
        return result
    return {key: value for key, value in result.items() if key != "warnings"} or None


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        padded = (cell.rjust(max(10, width)) for cell, width in zip(cells, widths, strict=True))
        yield " ".join([name.ljust(first), *padded])
