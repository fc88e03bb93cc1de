"""The attacks on a synthetic table: beside SDMetrics and Anonymeter on Adult, and alone at scale.

Each peer runs in its own environment, so this file imports partysim only where it is measured.
"""

import importlib
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.table import DATA, Table, judged

SHARES, ROWS, DISTANCE_ROWS, TARGETS = (0, 0.1, 1), 10_000, 2000, 2000
FIRST = ["fnlwgt", "workclass", "race", "sex", "capital_loss", "native_country", "income"]
SECRET = "occupation"

Found = dict[str, Any]


def tables() -> Iterator[Table]:
    theirs: dict[str, Found] = {}
    for peer in ("sdmetrics", "anonymeter"):
        theirs |= peers.run(peer, "benchmarks.disclosure_attacks", peer)
    ours = partysim()
    yield [_risks(case, ours[case], theirs[case]) for case in ours if "Distances" not in case]
    yield [_distances(case, ours[case], theirs[case]) for case in ours if "Distances" in case]
    yield [_at_scale(rows) for rows in (10_000, 100_000)]


def _risks(case: str, own: Found, peer: Found) -> dict[str, str]:
    def shown(found: Found) -> str:
        return "{:.3f} ({:.3f}–{:.3f})".format(*found["value"])

    (_, own_low, own_high), (_, low, high) = own["value"], peer["value"]
    attack, share = case.split(":")
    return {
        "Attack, copies": f"{attack}, {share}",
        "partysim": judged(shown(own), own_low <= high and low <= own_high),
        "Peer": shown(peer),
        "CPU, s": judged(f"{own['s']:.2f}", own["s"] <= peer["s"]),
        "Peer's CPU": f"{peer['s']:.2f}",
    }


def _distances(case: str, own: Found, peer: Found) -> dict[str, str]:
    speed_up = peer["s"] / own["s"]
    return {
        "Copies": case.split(":")[1],
        "partysim, ms": f"{1e3 * own['s']:.0f}",
        "SDMetrics, ms": f"{1e3 * peer['s']:,.0f}",
        "Speed-up (≥ 10)": judged(f"{speed_up:.0f}", speed_up >= 10),
        "Difference": f"{np.abs(np.subtract(own['value'], peer['value'])).max():.0e}",
    }


def _at_scale(rows: int) -> dict[str, str]:
    """Adult is too short, so each column is drawn from it on its own."""
    adult, rng = pd.read_csv(DATA / "adult" / "adult.csv"), np.random.default_rng(1)
    real, synthetic, holdout = (
        pd.DataFrame({name: rng.choice(adult[name].to_numpy(), rows) for name in adult})
        for _ in range(3)
    )
    synthetic = pd.concat([real[: rows // 10], synthetic[rows // 10 :]])
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("partysim")), "run", "disclosure", "--json"]
        command += ["--backend=local", "--seed=1", f"--out={folder}/run", f"--sensitive={SECRET}"]
        command += [f"--known={','.join(adult.columns.drop(SECRET))}"]
        for name, table in (("real", real), ("synthetic", synthetic), ("holdout", holdout)):
            table.to_csv(f"{folder}/{name}.csv", index=False)
            command.append(f"--{name}={folder}/{name}.csv")
        run = _timed(partial(subprocess.run, command, capture_output=True))
    if run["value"].returncode != 4:
        raise AssertionError(f"{command} did not find the copies: {run['value'].stderr}")
    return {"Rows": f"{rows:,}", "CPU (≤ 60 s)": judged(f"{run['s']:.1f}", run["s"] <= 60)}


def partysim() -> dict[str, Found]:
    library = importlib.import_module("parties.disclosure")

    def risk(attack: Callable[..., Any], *arguments: Any, **options: Any) -> list[float]:
        found = attack(*arguments, seed=1, **options)
        return [found.risk, *found.interval]

    def calls(share: float) -> dict[str, Callable[[], Any]]:
        three, few = _adult(share, ROWS), _adult(share, DISTANCE_ROWS)
        known = list(three[0].columns.drop(SECRET))
        return {
            "Membership": partial(risk, library.membership, *few),
            "Singling out, 1 column": partial(risk, library.singling_out, *three, conditions=1),
            "Singling out, 3 columns": partial(risk, library.singling_out, *three),
            "Linkability": partial(risk, library.linkability, *three, FIRST, targets=TARGETS),
            "Inference": partial(risk, library.inference, *three, known, SECRET, targets=TARGETS),
            "Distances": lambda: library.closest_distances(*few[:2]).tolist(),
        }

    return _measure(calls)


def sdmetrics() -> dict[str, Found]:
    metric = importlib.import_module("sdmetrics.single_table").DCROverfittingProtection
    distances = importlib.import_module("sdmetrics.single_table.privacy.dcr_utils").calculate_dcr

    def calls(share: float) -> dict[str, Callable[[], Any]]:
        real, synthetic, holdout = _adult(share, DISTANCE_ROWS)
        kinds = {n: "numerical" if real[n].dtype.kind == "i" else "categorical" for n in real}
        columns = {"columns": {name: {"sdtype": kind} for name, kind in kinds.items()}}

        def risk() -> list[float]:
            found = metric.compute_breakdown(
                real, synthetic, holdout, {"tables": {"adult": columns}}, "adult"
            )
            closer = found["synthetic_data_percentages"]["closer_to_training"]
            margin = 1.96 * np.sqrt(closer * (1 - closer) / len(synthetic))
            return [float(np.clip(2 * (closer + m) - 1, 0, 1)) for m in (0, -margin, margin)]

        return {
            "Membership": risk,
            "Distances": lambda: distances(synthetic, real, columns).tolist(),
        }

    return _measure(calls)


def anonymeter() -> dict[str, Found]:
    peer = importlib.import_module("anonymeter.evaluators")
    np.random.seed(1)

    def risk(evaluator: Any, three: Any, how: dict[str, Any], **options: Any) -> list[float]:
        found = evaluator(*three[:2], control=three[2], **options).evaluate(**how).risk()
        return [found.value, *found.ci]

    def calls(share: float) -> dict[str, Callable[[], Any]]:
        three = _adult(share, ROWS)
        known, second = (list(three[0].columns.drop(each)) for each in (SECRET, FIRST))
        single = partial(risk, peer.SinglingOutEvaluator, three, seed=1)
        near = partial(risk, three=three, how={"n_jobs": 1}, n_attacks=TARGETS)
        return {
            "Singling out, 1 column": partial(single, {"mode": "univariate"}),
            "Singling out, 3 columns": partial(single, {"mode": "multivariate"}),
            "Linkability": partial(near, peer.LinkabilityEvaluator, aux_cols=(FIRST, second)),
            "Inference": partial(near, peer.InferenceEvaluator, aux_cols=known, secret=SECRET),
        }

    few = _adult(0, 20)  # So that compiling its kernel is not timed.
    risk(peer.InferenceEvaluator, few, {}, aux_cols=FIRST, secret=SECRET)
    return _measure(calls)


def _adult(share: float, rows: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Three parts of Adult. The second stands for a perfect synthesiser, but for its copies."""
    adult = pd.read_csv(DATA / "adult" / "adult.csv").sample(3 * rows, random_state=1)
    real, fresh, holdout = (adult[i * rows : (i + 1) * rows] for i in range(3))
    copied = round(share * rows)
    synthetic = pd.concat([real[:copied], fresh[copied:]]).sample(frac=1, random_state=2)
    real, synthetic, holdout = (t.reset_index(drop=True) for t in (real, synthetic, holdout))
    return real, synthetic, holdout


def _measure(calls: Callable[[float], dict[str, Callable[[], Any]]]) -> dict[str, Found]:
    by_share = {share: calls(share) for share in SHARES}
    return {f"{name}:{s:.0%}": _timed(by_share[s][name]) for name in by_share[0] for s in SHARES}


def _timed(function: Callable[[], Any]) -> Found:
    """`s` is CPU time, of all threads and of child processes."""

    def cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before_s = cpu_s()
    return {"value": function(), "s": cpu_s() - before_s}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"sdmetrics": sdmetrics, "anonymeter": anonymeter}[sys.argv[1]]()))
