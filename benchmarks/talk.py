"""What it costs that parties are Ray actors, in protocols that talk much and compute little."""

from collections.abc import Iterator
from typing import Any

from benchmarks.command import measure
from benchmarks.table import ROOT, Table, judged
from engine.util.environment import usable_cores

HERE = ROOT / "benchmarks"
REQUESTS = 2000
GOSSIP = [
    ("next", 0.0, "ideal"),
    ("next", 0.5, "lan"),
    ("listen", 0.5, "ideal"),
    ("pull", 0.5, "wan"),
    ("inbox", 0.5, "lan"),
]
"""How members read, their jitter in seconds, and the network."""


def tables() -> Iterator[Table]:
    yield [_requests(), _dp_audit(), _driver()]
    yield [_gossip(*shape) for shape in GOSSIP]


def _requests() -> dict[str, str]:
    run = measure(HERE / "request_reply.py", devices=REQUESTS)
    units = run.record["play_wall_s"] / REQUESTS / run.unit_s
    calls = run.record["talk"]["calls"] / REQUESTS
    return {
        "What": "`benchmarks/request_reply.py`: real time of the play, for each request",
        "Measured": judged(f"{units:.0f} units, with {calls:.1f} calls", units <= 100),
        "Target": "≤ 100 units",
    }


def _dp_audit() -> dict[str, str]:
    wall_s = measure("dp-audit").wall_s
    return {
        "What": "`partysim run dp-audit`, the whole command",
        "Measured": judged(f"{wall_s:.0f} s", wall_s <= 30),
        "Target": "≤ 30 s",
    }


def _driver() -> dict[str, str]:
    share = measure(HERE / "busy.py", actors=11).result / usable_cores()
    return {
        "What": "`benchmarks/busy.py`: the driver's share of all cores, while 11 actors compute",
        "Measured": judged(f"{share:.1%}", share <= 0.01),
        "Target": "≤ 1%",
    }


def _gossip(reading: str, jitter_s: float, network: str) -> dict[str, str]:
    shape: dict[str, Any] = {"reading": reading, "jitter_s": jitter_s, "network": network}
    one, two = (measure(HERE / "gossip.py", **shape, workers=n).record for n in (1, 2))
    if one["digest"] != two["digest"]:
        raise AssertionError(f"{shape}: the digest depends on the workers.")
    ratio = two["play_wall_s"] / one["play_wall_s"]
    return {
        "`--reading`": f"`{reading}`",
        "Jitter": f"{jitter_s:g} s",
        "Network": f"`{network}`",
        "One worker": f"{one['play_wall_s']:.1f} s",
        "Two workers": f"{two['play_wall_s']:.1f} s",
        "Calls": f"{two['talk']['calls']:,}",
        "Two against one": judged(f"{ratio:.2f} ×", ratio <= 1.5),
        "Target": "≤ 1.5 ×",
    }
