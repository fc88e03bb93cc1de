"""Set intersection, as the IDs and the owners grow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.command import Measured, measure
from benchmarks.table import Table, judged
from parties.crypto import okvs
from parties.crypto.blocks import Words
from parties.psi.items import hash_ids
from parties.psi.linkage import rounded_up

_SIZES = _FEW, _MANY = 10**5, 10**6


def _measure(**options: Any) -> Measured:
    return measure("psi", "--no-audit", **options)


def tables() -> Iterator[Table]:
    small, large = (_measure(owners=2, ids=ids) for ids in _SIZES)
    crowded = _measure(owners=20, ids=_FEW)
    yield [
        {
            "Owners": str(owners),
            "IDs of each": f"{ids:,}",
            "Time": f"{run.wall_s:.1f} s",
            "All CPU for each pair, units": f"{units:,.0f}",
            "Against the first row": judged(f"{growth:.2f} ×", growth <= most) if most else "",
            "Target": f"≤ {most} ×" if most else "",
        }
        for owners, ids, run, most in (
            (2, _FEW, small, None),
            (2, _MANY, large, 12),
            (20, _FEW, crowded, 1.1),
        )
        for units in [run.units / (owners - 1)]
        for growth in [units / small.units]
    ]
    passive = {ids: _median_run(ids, "passive") for ids in _SIZES}
    active = {ids: _median_run(ids, "active") for ids in _SIZES}
    yield [
        _whole_process(security, ids, runs[ids], most_units if ids == _MANY else None)
        for security, runs, most_units in (
            ("passive", passive, 150_000),
            ("active", active, 170_000),
        )
        for ids in _SIZES
    ]
    yield [_against(ids, passive[ids], active[ids]) for ids in _SIZES]
    yield [_memory(backend, ids) for backend in ("ray", "local") for ids in _SIZES]
    yield [_guesses(ids) for ids in (100, 1000, 10_000)]


def fitting_guesses(seed: bytes, candidates: Words, rows: int) -> Words:
    """As many as a table of that size can hold: those whose bands are linearly independent."""
    # In the identity matrix, a key's value is its band. A table is an even number of words wide.
    identity = np.packbits(np.eye(rows, rows + rows % 128, dtype=bool), axis=1, bitorder="little")
    values = okvs.Keys(seed, candidates).decode(identity.view(np.uint64))
    bands = [int.from_bytes(value.tobytes(), "little") for value in values]
    pivots: dict[int, int] = {}
    chosen = []
    # From the last row back, so that a band meets only pivots that lie within its own span.
    for number in sorted(range(len(bands)), key=lambda number: -bands[number].bit_length()):
        band = bands[number]
        while band.bit_length() in pivots:
            band ^= pivots[band.bit_length()]
        if band:
            pivots[band.bit_length()] = band
            chosen.append(number)
    return candidates[chosen]


def _guesses(ids: int) -> dict[str, str]:
    rows = okvs.table_size(rounded_up(ids))
    candidates = hash_ids([f"guess-{number}" for number in range(10 * rows)])
    return {
        "The leader's IDs": f"{ids:,}",
        "Agreed": f"{rounded_up(ids):,}",
        "Rows": f"{rows:,}",
        "Fit, of as many guesses": f"{len(fitting_guesses(bytes(16), candidates[:rows], rows)):,}",
        "Of ten times as many": f"{len(fitting_guesses(bytes(16), candidates, rows)):,}",
    }


def _median_run(ids: int, security: str) -> Measured:
    runs = [_measure(owners=2, ids=ids, security=security, backend="local") for _ in range(3)]
    return sorted(runs, key=lambda run: run.process_units)[1]


def _against(ids: int, passive: Measured, active: Measured) -> dict[str, str]:
    def sent(run: Measured) -> int:
        return sum(party["bytes_sent"] for party in run.record["parties"].values())

    def cell(ratio: float) -> str:
        return judged(f"{ratio:.2f} ×", ids != _MANY or ratio <= 1.75)

    return {
        "IDs of each": f"{ids:,}",
        "The process's CPU": cell(active.process_units / passive.process_units),
        "The parties' CPU": cell(active.units / passive.units),
        "Target": "≤ 1.75 ×" if ids == _MANY else "",
        "Bytes": f"{sent(active) / sent(passive):.2f} ×",
    }


def _whole_process(security: str, ids: int, run: Measured, most: int | None) -> dict[str, str]:
    units = run.process_units
    return {
        "Security": f"`{security}`",
        "IDs of each": f"{ids:,}",
        "The process, units": judged(f"{units:,.0f}", most is None or units <= most),
        "Of that, the parties": f"{run.units:,.0f}",
        "Target": "" if most is None else f"≤ {most:,}",
    }


def _memory(backend: str, ids: int) -> dict[str, str]:
    peak_gb = _measure(owners=2, ids=ids, backend=backend, weigh=True).peak_gb
    has_target = ids == _MANY
    return {
        "Backend": f"`{backend}`",
        "IDs of each": f"{ids:,}",
        "Memory": judged(f"{peak_gb:.2f} GB", not has_target or peak_gb <= 2),
        "Target": "≤ 2 GB" if has_target else "",
    }
