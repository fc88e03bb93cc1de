"""A million devices, and the stress tester's pace."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.command import measure
from benchmarks.runs import TOTAL

ROUND_TRIP = Path(__file__).with_name("round_trip.py")
MILLION = 10**6


def rows() -> Iterator[tuple[str, str, str]]:
    options = ["pam", "--features", 32, "--test-fraction", 0, "--devices"]
    small, large = (measure(*options, devices) for devices in (MILLION // 10, MILLION))
    units = large.wall_s / MILLION * 2 / large.unit_s
    measured = f"{large.wall_s:.0f} s, {units:.1f} units of both cores a device"
    yield "`pam`, a million devices, k = 32", "≤ 360 s, or 18.5 units", measured
    yield "Its peak memory", "≤ 3 GB", f"{large.peak_bytes / 1e9:.2f}"
    ratio = (large.cpu_s / large.unit_s) / (10 * small.cpu_s / small.unit_s)
    yield "Its CPU a device, against that at 100,000", "≤ 1.5 ×", f"{ratio:.2f}"
    for what, file, target in (
        ("`examples/total.py`, a million coroutines", TOTAL, "≤ 45 s, 1.5 GB"),
        ("A million that all wait for a reply", ROUND_TRIP, "≤ 120 s, 4 GB"),
    ):
        run = measure(file, "--devices", MILLION)
        yield what, target, f"{run.wall_s:.0f} s, {run.peak_bytes / 1e9:.2f} GB"

    flags = ["--devices", "100", "--runs", "4000", "--seed", "1", "--json"]
    command = [str(Path(sys.executable).with_name("partysim")), "stress", str(TOTAL), *flags]
    pace = json.loads(subprocess.check_output(command))["runs_per_s"]
    yield "`stress`, `examples/total.py` with 100 devices", "≥ 200 runs a second", f"{pace:.0f}"
