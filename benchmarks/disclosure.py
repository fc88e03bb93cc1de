"""Disclosure protection: beside SDMetrics on Adult, and alone on millions of rows.

SDMetrics holds pandas back, so both sides are timed in its environment, and this file imports
little.
"""

import importlib
import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import disclosure_attacks, peers
from benchmarks.table import DATA, ROOT, Table, at_least, judged
from parties.disclosure import DisclosureProtection, fidelity

ADULT = DATA / "adult"
_SYNTHESISERS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "CTGAN": lambda _: pd.read_csv(ADULT / "adult_ctgan_10k.csv"),
    "Fresh rows": lambda adult: adult[10_000:20_000],
    "Shuffled columns": lambda adult: adult[:10_000].apply(np.random.default_rng(1).permutation),
    "One row": lambda adult: adult.iloc[[10_000] * 10_000].reset_index(drop=True),
}


def tables() -> Iterator[Table]:
    if not peers.are_installed("sdmetrics", "anonymeter"):
        return
    yield [
        _beside_sdmetrics(method, size, has_target)
        for method in ("cap", "zero_cap", "generalized_cap")
        for size, has_target in ((1000, False), (10_000, True))
    ]
    yield [
        _at_scale(method, shape, power)
        for method, shape, largest in (
            ("cap", "census", 7),
            ("cap", "sparse", 7),
            ("generalized_cap", "census", 6),
            ("generalized_cap", "sparse", 6),
            ("generalized_cap", "scattered", 6),
        )
        for power in (largest - 1, largest)
    ]
    yield [_fidelity(name) for name in _SYNTHESISERS]
    yield from disclosure_attacks.tables()
    yield from importlib.import_module("benchmarks.disclosure_cases").tables()


def _beside_sdmetrics(method: str, size: int, has_target: bool) -> dict[str, str]:
    found = _apart(peers.python("sdmetrics"), "adult", method, size)
    speed_up, error = found["peer_s"] / found["own_s"], found["error"]
    difference = f"{error:.0e}"
    if has_target:
        difference = judged(f"{difference} (≤ 1e-9)", error <= 1e-9)
    return {
        "Method, rows": f"`{method}`, {size:,}",
        "partysim, ms": f"{1e3 * found['own_s']:.1f}",
        "SDMetrics, s": f"{found['peer_s']:.1f}",
        "Speed-up": at_least(f"{speed_up:,.0f}", speed_up, 1000 if has_target else None),
        "Largest difference": difference,
    }


def _at_scale(method: str, shape: str, power: int) -> dict[str, str]:
    found = _apart(sys.executable, "large", method, 10**power, shape)
    own_s, peak_gb = found["own_s"], found["peak_gb"]
    return {
        "Method, data, rows": f"`{method}`, {shape}, 10{'⁰¹²³⁴⁵⁶⁷⁸⁹'[power]}",
        "Time (≤ 10 s)": judged(f"{own_s:.1f}", own_s <= 10),
        "Memory (≤ 3 GB)": judged(f"{peak_gb:.2f}", peak_gb <= 3),
        "pandas, s": f"{found['grouping_s']:.1f}",
    }


def _fidelity(name: str) -> dict[str, str]:
    found = _apart(peers.python("sdmetrics"), "quality", name)
    speed_up, error = found["peer_s"] / found["own_s"], found["error"]
    return {
        "Table": name,
        "Difference (≤ 0.01)": judged(f"{error:.0e}", error <= 0.01),
        "partysim, ms": f"{1e3 * found['own_s']:.0f}",
        "SDMetrics, ms": f"{1e3 * found['peer_s']:.0f}",
        "Speed-up (≥ 10)": judged(f"{speed_up:.0f}", speed_up >= 10),
    }


def quality(name: str) -> dict[str, float]:
    """The error is the largest over the score and its two parts."""
    whole = pd.read_csv(ADULT / "adult.csv")
    real, synthetic = whole[:10_000], _SYNTHESISERS[name](whole)
    kinds = {n: "numerical" if real[n].dtype.kind == "i" else "categorical" for n in real}
    metadata = {"columns": {column: {"sdtype": kind} for column, kind in kinds.items()}}
    report = importlib.import_module("sdmetrics.reports.single_table").QualityReport()

    def cpu_s(function: Callable[[], Any]) -> float:
        return statistics.median(timeit.repeat(function, timer=time.process_time, number=1))

    peer_s = cpu_s(partial(report.generate, real, synthetic, metadata, verbose=False))
    own_s, own = cpu_s(partial(fidelity, real, synthetic)), fidelity(real, synthetic)
    expected = [report.get_score(), *report.get_properties()["Score"]]
    gaps = np.subtract([own.score, own.column_shapes, own.pair_trends], expected)
    return {"peer_s": peer_s, "own_s": own_s, "error": np.abs(gaps).max()}


def adult(method: str, size: int) -> dict[str, float]:
    peer = importlib.import_module("sdmetrics.single_table").DisclosureProtection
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


def _apart(python: Path | str, *call: object) -> Any:
    """In a new process, whose peak memory is that of this measurement alone."""
    command = [str(python), "-m", "benchmarks.disclosure", json.dumps(call)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    measurements: dict[str, Callable[..., object]] = {
        "adult": adult,
        "large": large,
        "quality": quality,
    }
    print(json.dumps(measurements[name](*arguments)))
