"""The engine's pace, and the stress tester's."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.command import PARTYSIM, Measured, measure
from benchmarks.table import ROOT, Table, judged

TOTAL, ROUND_TRIP = ROOT / "examples" / "total.py", ROOT / "benchmarks" / "round_trip.py"
COHORTS = ROOT / "benchmarks" / "cohort_uploads.py"
_LOSS = "drop:device:0.1"
SIZES = FEW, MANY = 10**5, 10**6


def engine_tables() -> Iterator[Table]:
    yield [
        _pace("`examples/total.py`", FEW, 0.35, TOTAL, devices=FEW),
        _pace("In cohorts, to `gather`", MANY, 0.08, COHORTS, size=MANY),
        _pace("In cohorts, to `gather_rows`", MANY, None, COHORTS, "--as-rows", size=MANY),
        _pace("In cohorts, with a tenth lost", MANY, None, COHORTS, size=MANY, fault=_LOSS),
    ]
    totals = {size: measure(TOTAL, devices=size, weigh=True) for size in SIZES}
    round_trips = {size: measure(ROUND_TRIP, devices=size, weigh=True) for size in SIZES}
    yield [
        {"Each device": what} | _whole_run(size, run, most_s, most_gb)
        for what, runs, most_s, most_gb in (
            ("Sends one message", totals, 45, 1.5),
            ("Also waits for a reply", round_trips, 120, 4),
        )
        for size, run in runs.items()
    ]
    small, large = _stress_pace(100, 4000), _stress_pace(1000, 400)
    yield [
        {"Devices": devices, "Runs a second": cell, "Target": target}
        for devices, cell, target in (
            ("100", judged(f"{small:.0f}", small >= 200), "≥ 200"),
            ("1,000", f"{large:.0f}", ""),
        )
    ]


def _pace(
    what: str, count: int, most_units: float | None, scenario: Path, *flags: str, **options: Any
) -> dict[str, str]:
    runs = [measure(scenario, *flags, seed=seed, **options) for seed in range(3)]
    play_s = statistics.median(run.record["play_wall_s"] for run in runs)
    units = statistics.median(run.record["play_wall_s"] / run.unit_s for run in runs) / count
    return {
        "Each sends one message": what,
        "Devices": f"{count:,}",
        "Devices a second": f"{count / play_s:,.0f}",
        "Units a device": judged(f"{units:.3f}", most_units is None or units <= most_units),
        "Target": "" if most_units is None else f"≤ {most_units}",
    }


def _whole_run(size: int, run: Measured, most_s: int, most_gb: float) -> dict[str, str]:
    has_target = size == MANY
    return {
        "Devices": f"{size:,}",
        "Time": judged(f"{run.wall_s:.0f} s", not has_target or run.wall_s <= most_s),
        "Memory": judged(f"{run.peak_gb:.2f} GB", not has_target or run.peak_gb <= most_gb),
        "Target": f"≤ {most_s} s and ≤ {most_gb} GB" if has_target else "",
    }


def _stress_pace(devices: int, runs: int) -> float:
    flags = [f"--devices={devices}", f"--runs={runs}", "--seed=1", "--json"]
    found = subprocess.check_output([PARTYSIM, "stress", str(TOTAL), *flags])
    return float(json.loads(found)["runs_per_s"])
