"""`results.csv`: each run of a sweep as one flat row."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from engine.backends.settings import RUN_OPTIONS
from engine.commands.sweeping.plan import PlannedRun
from engine.records.sweep_manifest import RESULTS
from engine.util.json_values import plain
from engine.util.saving import write_whole
from engine.util.spreadsheet import for_excel, to_csv

Row = dict[str, Any]
_MOST_RECORDS = 20
_TOTALS = ("virtual_time_s", "wall_s", "digest")
_COSTS = ("cpu_s", "messages_sent", "bytes_sent", "bytes_received")
_PHASE_COSTS = (
    *("start_s", "end_s", "cpu_s", "messages_sent", "bytes_sent"),
    *("most_cpu_s", "most_bytes_sent", "median_s", "p95_s", "worst_s"),
)
_RESERVED = [each.name for each in RUN_OPTIONS.values() if each.can_vary and each.is_reserved]
_YIELDING = [each.name for each in RUN_OPTIONS.values() if each.can_vary and not each.is_reserved]


def row_of(run: PlannedRun, record: Mapping[str, Any]) -> Row:
    """The record of a run that was refused has only `status` and `reason`."""
    row = {
        "run": run.name,
        "repeat": run.repeat,
        "seed": run.settings.seed,
        "status": record["status"],
        "verdict": record.get("verdict"),
        "reason": (record["reason"] or "").partition("\n")[0],
    }
    # The record has the backend that was used, which may not be that of a sweep that goes on.
    run_options = {name: record.get(name, getattr(run.settings, name)) for name in RUN_OPTIONS}
    run_options = {
        name: " ".join(value) if RUN_OPTIONS[name].is_repeatable else value
        for name, value in run_options.items()
    }
    row |= {name: run_options[name] for name in _RESERVED}
    costs: Row = {key: record.get(key) for key in _TOTALS}
    for party, cost in record.get("parties", {}).items():
        costs |= {f"{party}.{key}": cost[key] for key in _COSTS}
    for name, value in run.options.items():
        row[f"option.{name}" if name in row or name in costs else name] = as_cell(value)
    if record.get("result") is not None:
        for name, value in _scalars(record["result"], ""):
            row[f"result.{name}" if name in row or name in costs else name] = value
    for name in _YIELDING:
        row[f"run.{name}" if name in row else name] = run_options[name]
    row |= costs
    for phase in record.get("phases", []):
        for key in _PHASE_COSTS:
            name = f"{phase['party']}.{phase['phase']}.{key}"
            row[f"phase.{name}" if name in row else name] = phase.get(key)
    return row


def as_cell(option: object) -> Any:
    value = plain(option, is_option=True)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _scalars(value: object, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _scalars(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list):
        if len(value) <= _MOST_RECORDS and all(isinstance(item, dict) for item in value):
            yield from _scalars(dict(enumerate(value)), path)
    else:
        yield path or "result", value


def as_table(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    # A failed run has no result to take such a name, but must use the same column as the others.
    for name in _YIELDING:
        moved = f"run.{name}"
        if any(moved in row for row in rows):
            rows = [row if moved in row else row | {name: None, moved: row[name]} for row in rows]
    # The fullest row first, so that a failed run does not decide the order of the columns.
    names = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    last = {*_TOTALS, *_COSTS, *_PHASE_COSTS}
    columns = sorted(names, key=lambda name: name.rpartition(".")[2] in last)
    return columns, [[*map(row.get, columns)] for row in rows]


def write_results(rows: Sequence[Row], out: Path) -> None:
    if rows:
        write_whole(out / RESULTS, for_excel(to_csv(*as_table(rows))), is_private=True)
