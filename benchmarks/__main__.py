"""Every target beside what this machine reaches: python -m benchmarks [SECTION…]"""

import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import ngram, prio3, runs, vertical
from benchmarks.command import measure
from benchmarks.disclosure import rows as disclosure_rows
from benchmarks.scale import rows as scale_rows
from benchmarks.unit import exchange_s, unit_samples

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BANK, MNIST = DATA / "bank" / "bank-full.csv", DATA / "mnist"
SOTU = DATA / "text" / "sotu.txt"
Rows = Iterator[tuple[str, str, str]]


def engine() -> Rows:
    with unit_samples() as samples:
        playing, in_all = runs.devices_per_s()
    what = "`examples/total.py`, 100,000 devices"
    yield what, "≥ 30,000 a second", f"{playing:,.0f}, at a unit of {1e6 * samples.mean_s():.0f} µs"
    yield "The same, with Ray's start and stop", "", f"{in_all:,.0f}"


def scale() -> Rows:
    return scale_rows()


def pam() -> Rows:
    for k, target in ((32, 4), (256, 22)):
        yield f"Prio3SumVec, k = {k}", f"≤ {target} units", f"{prio3.units_per_report(k):.1f}"
    cases = (
        ("no-nonce", 32, 15),
        ("no-nonce", 256, 36),
        ("nonce-xor", 256, 25),
        ("nonce-zkp", 256, 55),
    )
    for variant, k, target in cases:
        units = runs.pam_units_per_report(k, variant=variant)
        yield f"All CPU for a report, `{variant}`, k = {k}", f"≤ {target} units", f"{units:.1f}"
    for variant in ("nonce-xor", "nonce-zkp"):
        sizes = " and ".join(str(runs.upload_bytes(variant, k)) for k in (32, 256))
        yield f"A device's upload, `{variant}`, k = 32 and 256", "≤ 600 bytes", sizes
    for variant in ("no-nonce", "nonce-xor", "nonce-zkp") if BANK.exists() else ():
        private, nonprivate = runs.bank_auc(BANK, variant=variant)
        measured = f"{private:.3f} against {nonprivate:.3f}"
        yield f"Bank data, ε = 1, `{variant}`", "AUC within 0.02 of non-private", measured


def psi() -> Rows:
    units = vertical.psi_units(2, 10**6)
    yield "Two parties, a million IDs each", "≤ 250,000 units", f"{units:,.0f}"
    for backend in ("ray", "local"):
        peak = measure("psi", "--owners", 2, "--ids", 10**6, "--backend", backend).peak_bytes
        yield f"Its peak memory, `--backend {backend}`", "≤ 2 GB", f"{peak / 1e9:.2f}"
    small = vertical.psi_units(2, 10**5)
    yield "From 100,000 IDs to a million", "≤ 12 × the CPU", f"{units / small:.1f}"
    ratio = vertical.psi_units(20, 10**5) / small
    yield "From 2 owners to 20, of 100,000 IDs", "≤ 12 × the CPU", f"{ratio:.1f}"


def training() -> Rows:
    if MNIST.exists():
        together, alone = vertical.mnist_accuracy(MNIST)
        yield (
            "MNIST halves, 10 epochs",
            "≥ 97.3%",
            f"{together:.1%}; the better half alone {alone:.1%}",
        )
    if MNIST.exists() and importlib.util.find_spec("torch"):
        ray_s, torch_s = vertical.epoch_s(MNIST)
        measured = f"{ray_s / torch_s:.1f} ({ray_s:.2f} s against {torch_s:.2f} s)"
        yield "An epoch on Ray", "≤ 2 × one torch process", measured


def canary() -> Rows:
    if not SOTU.exists():
        return
    text = SOTU.read_text("utf-8")
    ours = ngram.cpu_s(lambda: ngram.train(text))
    counter = ngram.cpu_s(lambda: ngram.count_slices(text), repeats=1)
    measured = f"{counter / ours:.0f} ({ours:.2f} s against {counter:.1f} s)"
    yield "Train the 4-gram model", "≥ 25 × a `Counter` over slices", measured
    yield "100,000 neighbours", "≤ 0.2 s", f"{ngram.probe_s(text, 'neighbours'):.2f}"
    yield "Exact rank among 10⁹", "≤ 3 s", f"{ngram.probe_s(text, 'rank'):.2f}"
    for digits, target in ((9, "≤ 3 s"), (12, "")):
        seconds = ngram.probe_s(text, "rank", digits, is_control=True)
        yield f"The same for a smoothed control of {digits} digits", target, f"{seconds:.2f}"
    longer = text * 10
    ratio = ngram.cpu_s(lambda: ngram.train(longer)) / ours
    yield "Training on ten times the corpus", "≤ 12 × the time", f"{ratio:.1f}"


def disclosure() -> Rows:
    return disclosure_rows()


SECTIONS = {
    section.__name__: section for section in (engine, scale, pam, psi, training, canary, disclosure)
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}.")
    print(f"One unit: {1e6 * exchange_s(10_000):.0f} µs\n")
    print("| What | Target | Measured |\n| --- | --- | --- |")
    for name in sys.argv[1:] or SECTIONS:
        for row in SECTIONS[name]():
            print(f"| {' | '.join(row)} |", flush=True)
