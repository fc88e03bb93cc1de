"""What the attacks find on MNIST, and how tightly `dp-audit` bounds ε."""

from collections.abc import Iterator

from benchmarks.command import Measured, measure
from benchmarks.table import DATA, Row


def rows() -> Iterator[Row]:
    leaks = measure("vertical", "--audit", "--no-alone", mnist=DATA / "mnist").result["audit"]
    for metric, what, expected, baseline in (
        ("accuracy", "Labels that each owner infers", "About 0.97", "Without gradients"),
        ("R²", "R² of the halves that the scientist rebuilds", "Well above 0", "The mean image"),
    ):
        values, chances = (
            " and ".join(f"{leak[key]:.3f}" for leak in leaks if leak["metric"] == metric)
            for key in ("value", "chance")
        )
        yield Row(f"{what}, on MNIST", expected, values, baseline=f"{baseline}: {chances}")
    for variant in ("no-nonce", "nonce-zkp", "nonce-xor"):
        runs = (measure("dp-audit", variant=variant, trials=n) for n in (1000, 10_000))
        what = f"`dp-audit`, `{variant}`, ε = 1, 1,000 trials"
        yield Row(what, "Tenfold: about 0.55 (0.2)", *map(_bounds, runs))
    cheated = measure("dp-audit", fault="cheat:helper:1:half-noise", status="check-failed")
    yield Row("The first, with `half-noise`", "Tenfold: above 1", "", _bounds(cheated))


def _bounds(run: Measured) -> str:
    tight, plain = run.result["epsilon_lower_bound"], run.result["epsilon_clopper_pearson"]
    return f"{tight:.2f} ({plain:.2f}), in {run.wall_s:.0f} s"
