"""Guesses who converted in PAM, from the views of the publisher, of helpers, or of both."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from engine import Party, View
from parties.aggregation.envelope import ID_SIZE
from parties.crypto.field import Bytes
from parties.pam.levels import fit_rows
from parties.pam.task import Task

Scores = NDArray[np.float64]
ByReport = dict[bytes, bytes]

_SURE = 1000
_LEAST_Z = 5
"""Among thousands of columns, chance alone should not reach it."""


async def guess_conversions(
    me: Party, views: Mapping[str, View], task: Task, ids: Sequence[bytes], prior: Scores
) -> Scores:
    """Log-odds for these reports. `prior` has those that X and the released sum alone give.

    If the shares at hand add up to labels, it reads them. Otherwise it looks for a tell: a size, a
    time or a byte that has a usual value, and departs from it where the prior expects conversions.
    """
    shares: dict[int, ByReport] = {}
    readings: list[ByReport] = []
    for view in views.values():
        if view.name.startswith("publisher"):
            readings += _overheard(view)
        elif task.shards == 1 or "-shard-" in view.name:
            for helper, opened in _opened(view, task):
                shares[helper] = opened | shares.get(helper, {})

    tables = [_table(each, ids) for each in readings]
    if shares:
        held = [_table(each, ids) for each in shares.values()]
        total = _combine(task, held)
        if (labels := _as_labels(task, total, is_whole=len(held) == task.helpers)) is not None:
            return prior + _SURE * labels
        tables += [*held, total]
    return prior + _SURE * _best_tell(
        np.hstack([np.zeros((len(ids), 1), np.uint8), *tables]), prior
    )


def _overheard(view: View) -> list[ByReport]:
    """What a carrier sees of each report: its bytes, its size and when it came."""
    contents, looks = {}, {}
    for each in view.received("report"):
        if isinstance(each.payload, bytes):
            report_id = each.payload[:ID_SIZE]
            contents[report_id] = each.payload
            looks[report_id] = np.array([each.size, each.arrived_s * 1e9], np.int64).tobytes()
    return [contents, looks]


def _opened(view: View, task: Task) -> Iterator[tuple[int, ByReport]]:
    """Each helper's share of the labels that this helper, or this shard of one, got to hold."""
    helper, own = int(view.name.split("-")[1]), {}
    keys = view.inputs["add_up"].keywords["keys"]
    for lot in view.received(r"batch 0 lot \d+"):
        pieces = lot.payload if task.variant == "no-nonce" else [each[0] for each in lot.payload]
        opened = task.envelope.open(pieces, helper, keys)
        values = opened.shares & np.uint8(1)
        if task.variant == "no-nonce":
            key = bytes(task.vdaf.verify_key_size)
            started = task.vdaf.verify_init(
                key, task.id, helper, opened.ids, opened.public, opened.shares
            )
            values = started[0].out_shares[:, : task.field.encoded_size]  # y × the constant.
        for row in np.flatnonzero(opened.is_readable):
            own[opened.ids[row].tobytes()] = values[row].tobytes()
    yield helper, own

    if task.variant != "no-nonce":  # The next helper passed its own back, for accepted reports.
        rounds = view.received(r"batch 0 round \d+: shares")
        ordered = sorted(rounds, key=lambda each: int(each.topic.split()[3][:-1]))
        bits = (bytes([bit]) for each in ordered for bit in each.payload[1])
        accepted = np.frombuffer(view.replay()[0].accepted_ids, f"V{ID_SIZE}").tolist()
        yield (helper + 1) % task.helpers, dict(zip(accepted, bits, strict=True))


def _table(by_report: ByReport, ids: Sequence[bytes]) -> Bytes:
    rows = [by_report.get(each, b"") for each in ids]
    return fit_rows(rows, max(map(len, rows)))


def _combine(task: Task, shares: Sequence[Bytes]) -> Bytes:
    if task.variant != "no-nonce":
        return reduce(np.bitwise_xor, shares)
    elements = (each.copy().view(task.field.dtype) for each in shares)
    return task.field.to_bytes(reduce(task.field.add, elements))


def _as_labels(task: Task, total: Bytes, is_whole: bool) -> NDArray[np.bool_] | None:
    if task.variant != "no-nonce":
        return total[:, 0] > 0 if is_whole else None
    # A random element is never this small.
    return None if total[:, 8:].any() else np.asarray(total.any(axis=1))


def _best_tell(table: Bytes, prior: Scores) -> Scores:
    best, best_z = np.zeros(len(prior)), float(_LEAST_Z)
    expectation = prior - prior.mean()
    for column in table.T:
        is_unusual = column != np.bincount(column).argmax()
        if 0 < is_unusual.mean() < 0.9 and expectation.any():
            tell = is_unusual - is_unusual.mean()
            z = tell @ expectation / np.sqrt((tell @ tell) * expectation.var())
            if abs(z) > best_z:
                best, best_z = np.sign(z) * tell, abs(z)
    return best
