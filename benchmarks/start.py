"""What a new user waits for: each default scenario, from the command to its report."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.command import PARTYSIM, measure
from benchmarks.table import Row, judged
from benchmarks.unit import exchange_s

_LIMITS_S = {"local": 2, "ray": 10}


def rows() -> Iterator[Row]:
    help_s, bare_s = _wall_s(PARTYSIM, "--help"), _wall_s(sys.executable, "-c", "import numpy")
    baseline = f"Importing numpy: {bare_s:.2f} s. The unit: {1e6 * exchange_s():.0f} µs"
    yield Row("`--help`", "≤ 0.5 s", judged(f"{help_s:.2f} s", help_s <= 0.5), "", baseline)
    for name in ("pam", "linreg", "psi", "vertical", "canary", "disclosure"):
        cells = []
        for backend, limit_s in _LIMITS_S.items():
            wall_s = statistics.median(measure(name, backend=backend).wall_s for _ in range(3))
            cells.append(judged(f"{wall_s:.1f} s", wall_s <= limit_s))
        yield Row(f"`{name}`, local; on Ray", "≤ 2 s; 10 s", "; ".join(cells))


def _wall_s(*command: str) -> float:
    times_s = []
    for _ in range(5):
        started_s = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)
