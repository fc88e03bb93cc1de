"""A whole `partysim run` in a process of its own, with the memory of all that it starts."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.unit import unit_samples


class Measured(NamedTuple):
    record: dict[str, Any]
    wall_s: float
    peak_bytes: int
    """Proportional set sizes, summed, so that a shared page counts once."""
    unit_s: float

    @property
    def cpu_s(self) -> float:
        return float(sum(party["cpu_s"] for party in self.record["parties"].values()))


def measure(*arguments: object) -> Measured:
    with tempfile.TemporaryDirectory() as out, unit_samples() as samples:
        partysim = str(Path(sys.executable).with_name("partysim"))
        command = [partysim, "run", *map(str, arguments), "--seed", "1", "--out", out]
        started_s, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while True:
            try:
                process.wait(0.2 if time.perf_counter() - started_s < 20 else 1)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _memory_bytes(process))
        wall_s = time.perf_counter() - started_s
        record = json.loads(Path(out, "run.json").read_text())
    if record["status"] != "ok":
        raise AssertionError(record["reason"])
    return Measured(record, wall_s, peak, samples.mean_s())


def _memory_bytes(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total
