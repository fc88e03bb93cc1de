"""What a new user waits for: each default scenario, from the command to its report.

On Ray, most of what an audit adds is the start of each auditor's actor. Drawing the pictures,
which PARTYSIM_REPORT=0 skips, is about a third of a local run.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.command import PARTYSIM, measure
from benchmarks.table import Table, at_most, judged, listed

_AUDIT_S = 10
_SCENARIOS = (
    *("pam", "linreg", "psi", "vertical", "private-join"),
    *("canary", "disclosure", "secagg", "attribution"),
)


def tables() -> Iterator[Table]:
    yield [
        {"Scenario": f"`{name}`"}
        | _columns(name, "local", "Local", "The audit adds", most_s=2)
        | _columns(name, "ray", "Ray", "On Ray it adds", most_s=10)
        for name in _SCENARIOS
    ]
    help_s, bare_s = _wall_s(PARTYSIM, "--help"), _wall_s(sys.executable, "-c", "import numpy")
    yield listed(
        {
            "`partysim --help`": at_most(f"{help_s:.2f} s", help_s, 0.5),
            "Importing numpy": f"{bare_s:.2f} s",
        }
    )


def _columns(scenario: str, backend: str, title: str, adds: str, most_s: float) -> dict[str, str]:
    whole_s = _run_s(scenario, backend)
    has_audit = scenario != "canary"  # Its probes are its protocol.
    bare_s = _run_s(scenario, backend, "--no-audit") if has_audit else whole_s
    added_s = whole_s - bare_s
    added = judged(f"{added_s:+.1f}", added_s <= max(_AUDIT_S, bare_s / 2))
    return {
        f"{title}, `--no-audit` (≤ {most_s})": judged(f"{bare_s:.1f}", bare_s <= most_s),
        f"{adds} (≤ {_AUDIT_S})": added if has_audit else "",
    }


def _run_s(scenario: str, backend: str, *flags: str) -> float:
    return statistics.median(measure(scenario, *flags, backend=backend).wall_s for _ in range(3))


def _wall_s(*command: str) -> float:
    times_s = []
    for _ in range(5):
        started_s = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)
