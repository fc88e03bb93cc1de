"""Disclosure protection: beside SDMetrics on Adult, and alone on millions of rows.

SDMetrics may hold pandas back, so it can live in an environment of its own, whose interpreter
SDMETRICS_PYTHON names. Both sides are then timed there. So this file imports little.
"""

import importlib
import json
import os
import resource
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

from parties.disclosure import DisclosureProtection

ROOT = Path(__file__).resolve().parents[1]
ADULT = ROOT.parent / "shared" / "data" / "adult"
NO_PEER = (
    "needs SDMetrics: `python -m venv peer && peer/bin/pip install sdmetrics==0.32.0`, "
    "then set `SDMETRICS_PYTHON=peer/bin/python`"
)


def rows() -> Iterator[tuple[str, str, str]]:
    peer = os.environ.get("SDMETRICS_PYTHON", sys.executable)
    for method in ("cap", "zero_cap", "generalized_cap") if ADULT.exists() else ():
        found = _apart(peer, "adult", method)
        yield (
            f"Adult, 10,000 rows a side, `{method}`",
            "within 1e-9 of SDMetrics, and ≥ 1,000 × as fast",
            f"within {found['error']:.0e}, {found['peer_s'] / found['own_s']:,.0f} × "
            f"({1e3 * found['own_s']:.1f} ms against {found['peer_s']:.1f} s)"
            if found
            else NO_PEER,
        )
    for method, size, shape, target in (
        ("cap", 10**7, "census", "≤ 10 s and 3 GB"),
        ("cap", 10**7, "sparse", "≤ 10 s and 3 GB"),
        ("generalized_cap", 10**6, "census", "≤ 10 s"),
        ("generalized_cap", 10**6, "sparse", "≤ 10 s"),
        ("generalized_cap", 10**6, "scattered", "≤ 10 s"),
        ("generalized_cap", 30_000, "wide", ""),
    ):
        found = _apart(sys.executable, "large", method, size, shape)
        yield (
            f"`{method}`, {size:,} rows a side, {shape}",
            target,
            f"{found['own_s']:.1f} s and {found['peak_bytes'] / 1e9:.2f} GB; "
            f"{found['own_s'] / found['grouping_s']:.1f} × pandas' grouping of the same keys",
        )


def adult(method: str) -> dict[str, float]:
    try:
        peer = importlib.import_module("sdmetrics.single_table").DisclosureProtection
    except ModuleNotFoundError:
        return {}
    tables = [
        pd.read_csv(ADULT / name, nrows=10_000) for name in ("adult.csv", "adult_ctgan_10k.csv")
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
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    grouping_s, _ = _timed(lambda: [table.groupby(known, sort=False).ngroup() for table in tables])
    return {"own_s": own_s, "peak_bytes": peak_bytes, "grouping_s": grouping_s}


def _table(rng: np.random.Generator, size: int, shape: str) -> pd.DataFrame:
    def text(values: int) -> Any:
        return pd.array([f"value {n}" for n in range(values)]).take(rng.integers(values, size=size))

    if shape == "census":
        known = {"age": rng.uniform(18, 90, size), "zip": rng.integers(30_000, size=size)}
        known |= {"sex": text(2), "education": text(16), "job": text(15)}
    else:
        # Hardly any row has an equal, so nearly all need their nearest.
        width, values = {"sparse": (5, 100), "scattered": (5, 10**6), "wide": (30, 4)}[shape]
        known = {f"known {n}": rng.integers(values, size=size) for n in range(width)}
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
