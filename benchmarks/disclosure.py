"""Disclosure protection: beside SDMetrics on Adult, and alone on millions of rows.

SDMetrics may hold pandas back, so it can live in an environment of its own, whose interpreter
SDMETRICS_PYTHON names. Both sides are then timed there. So this file imports little.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.table import DATA, ROOT, Row, judged
from parties.disclosure import DisclosureProtection

ADULT = DATA / "adult"


def rows() -> Iterator[Row]:
    peer = os.environ.get("SDMETRICS_PYTHON", sys.executable)
    for method in ("cap", "zero_cap", "generalized_cap"):
        small, large = (_apart(peer, "adult", method, size) for size in (1000, 10_000))
        usual, tenfold = (
            f"{1e3 * each['own_s']:.1f} ms, {each['peer_s'] / each['own_s']:,.0f} ×, "
            f"within {each['error']:.0e}"
            for each in (small, large)
        )
        yield Row(
            f"Adult, 1,000 rows a side, `{method}`",
            "Tenfold: ≥ 1,000 × as fast, within 1e-9",
            usual,
            judged(tenfold, large["peer_s"] >= 1000 * large["own_s"] and large["error"] <= 1e-9),
            f"SDMetrics: {small['peer_s']:.1f} s, and {large['peer_s']:.0f} s",
        )
    for method, size, shape in (
        ("cap", 10**6, "census"),
        ("cap", 10**6, "sparse"),
        ("generalized_cap", 10**5, "census"),
        ("generalized_cap", 10**5, "sparse"),
        ("generalized_cap", 10**5, "scattered"),
    ):
        small, large = (
            _apart(sys.executable, "large", method, n, shape) for n in (size, 10 * size)
        )
        usual, tenfold = (f"{e['own_s']:.1f} s, {e['peak_gb']:.2f} GB" for e in (small, large))
        yield Row(
            f"`{method}`, {size:,} rows a side, {shape}",
            "Tenfold: ≤ 10 s, 3 GB",
            usual,
            judged(tenfold, large["own_s"] <= 10 and large["peak_gb"] <= 3),
            f"pandas' grouping: {small['grouping_s']:.1f} s, and {large['grouping_s']:.1f} s",
        )


def adult(method: str, size: int) -> dict[str, float]:
    try:
        peer = importlib.import_module("sdmetrics.single_table").DisclosureProtection
    except ModuleNotFoundError:
        sys.exit("Install sdmetrics, or name a Python that has it in SDMETRICS_PYTHON.")
    tables = [
        pd.read_csv(ADULT / name, nrows=size) for name in ("adult.csv", "adult_ctgan_10k.csv")
    ]
    known = ["age", "sex", "race", "education", "occupation"]
    arguments: tuple[Any, ...] = (*tables, known, ["income"], method, ["age"])
    peer_s, expected = _timed(partial(peer.compute_breakdown, *arguments))
    own = [_timed(partial(DisclosureProtection.compute_breakdown, *arguments)) for _ in range(9)]
    return {
        "peer_s": peer_s,
        "own_s": statistics.median(seconds for seconds, _ in own),
        "error": float(np.max([abs(own[0][1][key] - expected[key]) for key in expected])),
    }


def large(method: str, size: int, shape: str) -> dict[str, float]:
    rng = np.random.default_rng(0)
    tables = [_table(rng, size, shape) for _ in range(2)]
    known, binned = list(tables[0].columns.drop("secret")), ["age"] if shape == "census" else []
    own_s, _ = _timed(
        lambda: DisclosureProtection.compute(tables[0], tables[1], known, "secret", method, binned)
    )
    # `getrusage` would count the parent's peak too.
    peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    peak_gb = 1024 * int(peak_kb) / 1e9
    grouping_s, _ = _timed(lambda: [table.groupby(known, sort=False).ngroup() for table in tables])
    return {"own_s": own_s, "peak_gb": peak_gb, "grouping_s": grouping_s}


def _table(rng: np.random.Generator, size: int, shape: str) -> pd.DataFrame:
    def text(values: int) -> Any:
        return pd.array([f"value {n}" for n in range(values)]).take(rng.integers(values, size=size))

    if shape == "census":
        known = {"age": rng.uniform(18, 90, size), "zip": rng.integers(30_000, size=size)}
        known |= {"sex": text(2), "education": text(16), "job": text(15)}
    else:
        # Hardly any row has an equal, so nearly all need their nearest.
        values = 100 if shape == "sparse" else 10**6
        known = {f"known {n}": rng.integers(values, size=size) for n in range(5)}
    return pd.DataFrame(known | {"secret": text(5)}, copy=False)


def _timed(function: Callable[[], Any]) -> tuple[float, Any]:
    started_s = time.perf_counter()
    result = function()
    return time.perf_counter() - started_s, result


def _apart(python: str, *call: object) -> Any:
    """In a new process, whose peak memory is that of this measurement alone."""
    command = [str(Path(python).absolute()), "-m", "benchmarks.disclosure", json.dumps(call)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    measurements: dict[str, Callable[..., object]] = {"adult": adult, "large": large}
    print(json.dumps(measurements[name](*arguments)))
