"""The engine's pace, the stress tester's, and PAM up to a million devices."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from benchmarks.command import PARTYSIM, Measured, measure
from benchmarks.table import ROOT, Row, judged

TOTAL, ROUND_TRIP = ROOT / "examples" / "total.py", ROOT / "benchmarks" / "round_trip.py"
SIZES = 10**5, 10**6


def engine_rows() -> Iterator[Row]:
    plays = [measure(TOTAL, devices=SIZES[0], seed=seed) for seed in range(3)]
    pace = SIZES[0] / statistics.median(run.record["play_wall_s"] for run in plays)
    small, large = (measure(TOTAL, devices=size, weigh=True) for size in SIZES)
    yield Row(
        "`examples/total.py`, 100,000 devices, in play",
        "≥ 30,000 a second",
        judged(f"{pace:,.0f}", pace >= 30_000),
        f"{SIZES[1] / large.record['play_wall_s']:,.0f}",
        "Flower's simulation, stated: about 100",
    )
    yield _whole_run("The same, with Ray's start and stop", small, large, 45, 1.5)
    small, large = (measure(ROUND_TRIP, devices=size, weigh=True) for size in SIZES)
    yield _whole_run("100,000 that all wait for a reply", small, large, 120, 4)
    few, many = _stress_pace(100, 4000), _stress_pace(1000, 400)
    what, usual = "`stress` of that example, 100 devices", judged(f"{few:.0f}", few >= 200)
    yield Row(what, "≥ 200 runs a second", usual, f"{many:.0f}")


def million_rows() -> Iterator[Row]:
    runs = [measure("pam", devices=n, features=32, test_fraction=0, weigh=True) for n in SIZES]
    row = _whole_run("`pam`, 100,000 devices, k = 32", runs[0], runs[1], 360, 3)
    yield row._replace(baseline="Olympia, stated: shown with 10,000 clients")
    small, large = (2 * run.wall_s / run.unit_s / n for run, n in zip(runs, SIZES, strict=True))
    tenfold = judged(f"{large:.1f}, at {1e6 * runs[1].unit_s:.0f} µs", large <= 18.5)
    yield Row("Both cores' time for a device", "Tenfold: ≤ 18.5 units", f"{small:.1f}", tenfold)
    small, large = (run.units / n for run, n in zip(runs, SIZES, strict=True))
    tenfold = judged(f"{large:.1f}", large <= 1.5 * small)
    yield Row("All parties' CPU for a device", "Tenfold: ≤ 1.5 ×", f"{small:.1f} units", tenfold)
    for role in ("device", "publisher", "helper-0"):
        costs = [run.record["parties"][role] for run in runs]
        cells = [
            f"{1e6 * cost['cpu_s'] / n:.0f} µs, {cost['bytes_sent'] / n:,.0f} bytes"
            for cost, n in zip(costs, SIZES, strict=True)
        ]
        yield Row(f"Of that, `{role}`, and what it sends", "", *cells)
    sharded = measure("pam", devices=SIZES[0], features=32, test_fraction=0, shards=2)
    own_us = 1e6 * sharded.record["parties"]["publisher"]["cpu_s"] / SIZES[0]
    cell = f"{sharded.units / SIZES[0]:.1f} units; {own_us:.0f} µs"
    yield Row("With `--shards 2`, all parties' CPU; the publisher's own", "", cell)


def _whole_run(what: str, small: Measured, large: Measured, most_s: int, most_gb: float) -> Row:
    usual, tenfold = (f"{run.wall_s:.0f} s, {run.peak_gb:.2f} GB" for run in (small, large))
    is_met = large.wall_s <= most_s and large.peak_gb <= most_gb
    return Row(what, f"Tenfold: ≤ {most_s} s, {most_gb} GB", usual, judged(tenfold, is_met))


def _stress_pace(devices: int, runs: int) -> float:
    flags = [f"--devices={devices}", f"--runs={runs}", "--seed=1", "--json"]
    found = subprocess.check_output([PARTYSIM, "stress", str(TOTAL), *flags])
    return float(json.loads(found)["runs_per_s"])
