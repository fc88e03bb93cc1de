"""What it costs to keep virtual time: first arrivals, deadlines, own links and a busy downlink."""

import statistics
from collections.abc import Iterator

from benchmarks.command import measure
from benchmarks.table import ROOT, Table, judged

HERE = ROOT / "benchmarks"
SEEDS = range(3)
UPLOADS = 100_000
LINKS = {
    "shared": "One `script.link` for the whole role",
    "sequence": "One `script.link` with sequences",
    "calls": "100,000 calls of `script.link`",
}


def tables() -> Iterator[Table]:
    yield [_first_come("local", 15_000), _first_come("ray", 2_000)]

    runs = [measure(HERE / "deadlines.py", network="mobile", seed=seed) for seed in SEEDS]
    play_s = statistics.median(run.record["play_wall_s"] for run in runs)
    yield [
        {
            "Distinct deadlines": f"{runs[0].result['deadlines']:,}",
            "Play on Ray": judged(f"{play_s:.2f} s", play_s <= 3),
            "Target": "≤ 3 s",
        }
    ]

    # The ways take turns, since machines change speed.
    tries = [{links: _process_cpu_s(links, seed) for links in LINKS} for seed in SEEDS]
    cpu_s = {links: statistics.median(each[links] for each in tries) for links in LINKS}
    yield [_links(links, cpu_s[links], cpu_s["shared"]) for links in LINKS]

    yield _busy_downlink(UPLOADS)


def _first_come(backend: str, target: int) -> dict[str, str]:
    runs = [measure(HERE / "first_come.py", backend=backend, seed=seed) for seed in SEEDS]
    pace = statistics.median(run.result["answered"] / run.record["play_wall_s"] for run in runs)
    return {
        "Backend": f"`{backend}`",
        "Requests taken a second": judged(f"{pace:,.0f}", pace >= target),
        "Target": f"≥ {target:,}",
    }


def _links(links: str, cpu_s: float, shared_cpu_s: float) -> dict[str, str]:
    ratio, has_target = cpu_s / shared_cpu_s, links != "shared"
    return {
        "Declared by": LINKS[links],
        "The process's CPU": f"{cpu_s:.1f} s",
        "Against the first row": judged(f"{ratio:.2f} ×", ratio <= 1.5) if has_target else "",
        "Target": "≤ 1.5 ×" if has_target else "",
    }


def _process_cpu_s(links: str, seed: int) -> float:
    run = measure(HERE / "own_links.py", backend="local", devices=100_000, links=links, seed=seed)
    return run.process_s


def _busy_downlink(uploads: int) -> Table:
    ways = [(uploads, "--no-downlink"), (uploads, "--downlink"), (10 * uploads, "--downlink")]
    tries = []
    for seed in SEEDS:
        # Starting Python and writing the report would flatter both ratios, so they are taken off.
        start_s = _uploads_cpu_s(1, "--no-downlink", seed)
        tries.append([_uploads_cpu_s(*way, seed) - start_s for way in ways])
    free_s, busy_s, tenfold_s = map(statistics.median, zip(*tries, strict=True))

    def row(
        count: int, into: str, cpu_s: float, ratio: str = "", target: str = ""
    ) -> dict[str, str]:
        return {
            "Uploads": f"{count:,}",
            "Into": into,
            "CPU, less the start": f"{cpu_s:.1f} s",
            "Against the row above": ratio,
            "Target": target,
        }

    cost, growth = busy_s / free_s, tenfold_s / busy_s
    return [
        row(uploads, "No downlink", free_s),
        row(uploads, "One downlink", busy_s, judged(f"{cost:.2f} ×", cost <= 2), "≤ 2 ×"),
        row(
            10 * uploads,
            "One downlink",
            tenfold_s,
            judged(f"{growth:.1f} ×", growth <= 12),
            "Linear: ≤ 12 ×",
        ),
    ]


def _uploads_cpu_s(devices: int, flag: str, seed: int) -> float:
    return measure(HERE / "uploads.py", flag, backend="local", devices=devices, seed=seed).process_s
