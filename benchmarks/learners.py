"""`linreg` and `fedavg`: accuracy, and a report's CPU and bytes beside PAM's."""

import statistics
from collections.abc import Iterator

from benchmarks.command import Measured, measure
from benchmarks.table import Row, judged


def rows() -> Iterator[Row]:
    small, large = (measure("linreg", devices=n, features=8) for n in (10**4, 10**5))
    usual, tenfold = (f"{run.result['r2']:.3f}" for run in (small, large))
    plain = large.result["r2_nonprivate"]
    yield Row(
        "`linreg`, R² at ε = 1, 8 features, 10,000 devices",
        "Tenfold: within 0.01",
        usual,
        judged(tenfold, plain - large.result["r2"] <= 0.01),
        f"Non-private: {plain:.3f}",
    )
    baseline = "`pam`, k = 9: " + _cost(measure("pam", devices=10**4, features=9))
    yield Row("A report in that", "", _cost(small), _cost(large), baseline)

    runs = [measure("fedavg", seed=seed) for seed in (1, 2, 3)]
    private, plain = (
        statistics.fmean(run.result[key] for run in runs)
        for key in ("accuracy", "accuracy_nonprivate")
    )
    large = measure("fedavg", devices=10 * runs[0].record["parties"]["device"]["count"])
    yield Row(
        "`fedavg`, digits, a device for each example, ε = 8",
        "≥ 80%",
        judged(f"{private:.1%}", private >= 0.8),
        f"{large.result['accuracy']:.1%}",
        f"Without noise: {plain:.1%}",
    )
    yield Row("A report in that", "", _cost(runs[0]), _cost(large))


def _cost(run: Measured) -> str:
    reports = run.record["parties"]["device"]["messages_sent"]
    return f"{run.units / reports:.1f} units, {run.result['report_bytes']:,} bytes"
