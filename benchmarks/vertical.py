"""Set intersection and split training: accuracy, speed beside one torch process, and scaling."""

import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.runs import run
from benchmarks.unit import unit_samples
from parties.vertical.plan import Plan
from scenarios.holdings import images


def mnist_accuracy(mnist: Path) -> tuple[float, float]:
    """Of the two halves together, and of the better one alone."""
    result = run("vertical", mnist=mnist, epochs=10, seed=1)["result"]
    return result["accuracy"], max(result["accuracy_alone"].values())


def epoch_s(mnist: Path) -> tuple[float, float]:
    """On Ray, and in one torch process on all cores. Medians of three rounds, taken in turn."""
    rounds = []
    for _ in range(3):
        short, long = (run("vertical", mnist=mnist, epochs=n, alone=False, seed=1) for n in (1, 7))
        on_ray_s = (long["play_wall_s"] - short["play_wall_s"]) / 6
        rounds.append((on_ray_s, _torch_epoch_s(mnist, long["result"]["shared_count"])))
    on_ray_s, in_torch_s = map(statistics.median, zip(*rounds, strict=True))
    return on_ray_s, in_torch_s


def _torch_epoch_s(mnist: Path, rows: int, epochs: int = 4) -> float:
    """The same network, batches and optimiser, and the same scoring after each epoch."""
    import torch
    from torch import nn

    pixels, digits, is_test = images.mnist(mnist)
    chosen = np.random.default_rng(0).permutation(len(digits))[:rows]
    halves = [
        torch.tensor(half.reshape(rows, -1) / 255).float() for half in np.dsplit(pixels[chosen], 2)
    ]
    truth, plan = torch.tensor(digits[chosen]).long(), Plan(is_test[chosen], epochs, seed=0)
    segments = [
        nn.Sequential(nn.Linear(392, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU()) for _ in halves
    ]
    head = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10))
    optimiser = torch.optim.Adam(nn.ModuleList([*segments, head]).parameters())

    def logits(batch: np.ndarray) -> torch.Tensor:
        return head(
            torch.cat([s(half[batch]) for s, half in zip(segments, halves, strict=True)], 1)
        )

    times_s = []
    for epoch in range(epochs):
        started_s = time.perf_counter()
        for step in plan.steps(epoch):
            optimiser.param_groups[0]["lr"] = step.learning_rate
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits(step.rows), truth[step.rows]).backward()
            optimiser.step()
        with torch.no_grad():
            logits(plan.held_out).argmax(1)
        times_s.append(time.perf_counter() - started_s)
    return statistics.fmean(times_s[1:])


def psi_units(owners: int, ids: int) -> float:
    """The CPU of all parties, on Ray."""
    with unit_samples() as samples:
        record = run("psi", owners=owners, ids=ids, seed=1)
    return float(sum(party["cpu_s"] for party in record["parties"].values())) / samples.mean_s()
