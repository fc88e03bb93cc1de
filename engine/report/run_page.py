"""The report of one run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.authoring.finding import Finding
from engine.authoring.verdict import Audit
from engine.records.report_notes import Notes
from engine.records.run_record import (
    RECORDED_OPTIONS,
    Record,
    folded_phases,
    is_older_than_verdicts,
)
from engine.report import findings
from engine.report.banner import row_label, run_banner, without_leak
from engine.report.conclusion import conclusion
from engine.report.diagram import lay_out
from engine.report.links import links_in_force
from engine.report.omissions import time_omissions
from engine.report.page import render
from engine.report.precision import precision_for
from engine.report.redaction import Redaction, Shown
from engine.report.sequence import Lane, fold_lanes, fold_steps, with_first_rounds
from engine.util.errors import BadInput
from engine.util.text import brief, clipped, flag, repeated

_MOST_FLOWS, _MOST_COST_ROWS, _LONGEST_REASON = 300, 24, 20_000
_MOST_PHASES, _MOST_UNREAD, _MOST_WARNINGS = 100, 30, 50
_COSTS = ("count", "cpu_s", "messages_sent", "bytes_sent", "bytes_received")


def run_page(record: Record, notes: Notes) -> str:
    if any({flow["from"], flow["to"]} - record["parties"].keys() for flow in record["flows"] or ()):
        raise BadInput("The record is damaged: a flow names a party that was not cast.")
    if any(row["party"] not in record["parties"] for row in folded_phases(record)):
        raise BadInput("The record is damaged: a phase names a party that was not cast.")
    redaction = Redaction(notes)
    run = redaction.apply(record)
    lanes, precision = fold_lanes(run), precision_for(notes)
    reason, _, trace = clipped(run["reason"] or "", _LONGEST_REASON).partition("\n")
    values, tables = findings.details(run["result"])
    warnings, shown_rows = _warnings(run), Audit.of(run["result"]).findings
    # Judged before the rounding, which could move a row across a line.
    audit = Audit.of(record["result"])
    is_judged = len(shown_rows) == len(audit.findings) and not is_older_than_verdicts(record)
    is_quoted = is_judged or not audit.findings
    flows, phases = run["flows"] or [], folded_phases(run)
    if not notes.shows_times:  # The order of a topic's flows would tell who acted first.
        flows = with_first_rounds(flows)
    return render(
        "run.html",
        notes,
        notes.pictures or [],
        run=run,
        left_out=redaction.left_out(),
        reason=reason,
        trace=trace,
        headline=findings.headline(run["result"], notes.headline),
        banner=run_banner(run, warnings),
        conclusion=conclusion(run, notes.headline, audit if is_quoted else None, precision),
        precision=precision,
        warnings=warnings,
        links=links_in_force(run),
        omissions=time_omissions(run, precision),
        audit=_labelled(shown_rows, audit) if is_judged else [("", row) for row in shown_rows],
        values=values,
        tables=tables,
        diagram=lay_out(lanes, fold_steps(run, lanes), precision)
        if lanes and run["flows"] is not None
        else None,
        flows=flows[:_MOST_FLOWS],
        flow_count=len(flows),
        costs=list(_costs(run["parties"], lanes)),
        phases=phases[:_MOST_PHASES],
        phase_count=len(phases),
        member_times=[
            precision.member_times(row, run["parties"][row["party"]]["count"])
            for row in phases[:_MOST_PHASES]
        ],
        unread=sorted(run["unread"], key=lambda row: -row["messages"])[:_MOST_UNREAD],
        faults=[
            (text, findings.fault_effect(text, run["struck"].get(text), precision))
            for text in run["faults"]
        ],
        options=given_options(run["options"]),
        run_options=run_options(run),
    )


def given_options(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(flag(name), brief(value)) for name, value in options.items() if value is not None]


def run_options(run: Shown) -> list[tuple[str, str]]:
    """Each by its flag. The checks show those of --require."""
    return [
        (flag(option.flag_name), brief(value) if option.is_repeatable else str(value))
        for option in RECORDED_OPTIONS
        if (value := run[option.name]) not in (None, []) and option.name != "require"
    ]


def _labelled(shown_rows: Sequence[Finding], audit: Audit) -> list[tuple[str, Finding]]:
    """The most telling first."""
    as_shown = dict(zip(audit.findings, shown_rows, strict=True))
    return [(row_label(each), as_shown[each]) for each in audit.ranked]


def _warnings(run: Shown) -> list[str]:
    """Those of the record and those of the result, each once."""
    counts = Counter(without_leak(run["warnings"]))
    own = [text for text in findings.warnings(run["result"]) if text not in map(brief, counts)]
    lines = [repeated(brief(text), count) for text, count in counts.items()]
    if len(lines) > _MOST_WARNINGS:
        lines[_MOST_WARNINGS:] = [f"{len(lines) - _MOST_WARNINGS:,} more are in run.json."]
    return lines + own


def _costs(parties: Mapping[str, Any], lanes: Sequence[Lane]) -> Iterator[dict[str, Any]]:
    rows = {name: [name] for name in parties}
    if len(rows) > _MOST_COST_ROWS:
        folded = {name: lane.label for lane in lanes for name in lane.members}
        rows = {}
        for name in parties:
            rows.setdefault(folded.get(name, "those without messages"), []).append(name)
    for label, names in rows.items():
        touched = sum(parties[name].get("touched", 0) for name in names)
        totals = {key: sum(parties[name][key] for name in names) for key in _COSTS}
        yield {"name": label, "touched": touched, **totals}
