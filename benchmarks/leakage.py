"""Draws docs/leakage.svg: what noise in split training costs and buys, on MNIST's halves."""

import matplotlib
from matplotlib.figure import Figure

from benchmarks.command import measure
from benchmarks.table import DATA, ROOT

PANELS = {
    "gradient-noise": ("Labels that an owner infers", "accuracy", (0, 0.1, 0.3, 1, 10)),
    "activation-noise": ("R² of the features that the scientist rebuilds", "R²", (0, 0.5, 1, 2, 4)),
}

if __name__ == "__main__":
    figure = Figure((8, 3.2), layout="constrained")
    for axes, (option, panel) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        title, metric, strengths = panel
        points = []
        for strength in strengths:
            flags = f"--{option} {strength} --epochs 3 --no-alone --audit".split()
            result = measure("vertical", *flags, mnist=DATA / "mnist", backend="local").result
            leak = max(each["value"] for each in result["audit"] if each["metric"] == metric)
            print(f"{option} {strength}: accuracy {result['accuracy']:.3f}, leak {leak:.3f}")
            points.append((leak, result["accuracy"]))
            axes.annotate(str(strength), points[-1], xytext=(4, -12), textcoords="offset points")
        axes.plot(*zip(*points, strict=True), marker="o")
        axes.set(title=f"--{option}", xlabel=title, ylabel="Accuracy")
        axes.margins(0.12)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "partysim"}):
        figure.savefig(ROOT / "docs" / "leakage.svg", metadata={"Date": None, "Creator": None})
