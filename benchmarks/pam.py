"""PAM's CPU and bytes for a report, and its accuracy on the bank data."""

import statistics
from collections.abc import Iterator

from benchmarks import prio3
from benchmarks.command import measure
from benchmarks.table import DATA, Row, judged

_BANK = DATA / "bank" / "bank-full.csv"
_SIZES = 10_000, 100_000
_CASES = ("no-nonce", 32, 15), ("no-nonce", 256, 36), ("nonce-xor", 256, 25), ("nonce-zkp", 256, 55)


def rows() -> Iterator[Row]:
    for k, most, peer in ((32, 4, 6.9), (256, 22, 42)):
        costs = [prio3.units_per_report(k, reports) for reports in (1000, 10_000)]
        what, baseline = f"Prio3SumVec, k = {k}, 1,000 reports", f"libprio-rs, stated: {peer}"
        yield _units(what, costs, most)._replace(baseline=baseline)
    for variant, k, most in _CASES:
        runs = {
            n: measure("pam", variant=variant, features=k, test_fraction=0, devices=n)
            for n in _SIZES
        }
        what = f"All CPU, `{variant}`, k = {k}, 10,000 reports"
        row = _units(what, [run.units / n for n, run in runs.items()], most)
        yield row._replace(baseline="HPKE alone, stated: about 9.6" * (variant == "no-nonce"))
        if variant != "no-nonce":
            sizes = [run.record["parties"]["device"]["bytes_sent"] / n for n, run in runs.items()]
            cells = (judged(f"{size:.0f}", size <= 600) for size in sizes)
            yield Row("A device's upload in that", "≤ 600 bytes", *cells)
    for variant in ("no-nonce", "nonce-xor", "nonce-zkp"):
        results = [
            measure("pam", data=_BANK, label="y", ignore="duration", variant=variant, seed=seed)
            for seed in (1, 2, 3)
        ]
        private, plain = (
            statistics.fmean(run.result[key] for run in results)
            for key in ("auc", "auc_nonprivate")
        )
        usual = judged(f"{private:.3f}", plain - private <= 0.02)
        what = f"AUC on the bank data at ε = 1, `{variant}`"
        yield Row(what, "Within 0.02", usual, baseline=f"Non-private: {plain:.3f}")


def _units(what: str, costs: list[float], most: int) -> Row:
    cells = (judged(f"{cost:.1f}", cost <= most) for cost in costs)
    return Row(what, f"≤ {most} units a report", *cells)
