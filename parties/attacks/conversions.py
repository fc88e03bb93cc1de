"""Guesses who converted in PAM, from the views of the publisher, of helpers, or of both.

The auditor first opens every share that the watched helpers held, and combines them. If that gives
the labels, it is done. Otherwise it looks for a side channel. It lays out all that was seen of each
report (bytes, size, arrival time and shares) as one row of bytes, and looks for a column whose
unusual values go with the reports that the publisher's model already thinks likely to convert.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from engine import Party, View
from parties.aggregation.envelope import ID_SIZE
from parties.arrays import Floats
from parties.crypto.field import Bytes, Mask
from parties.pam.levels import fit_rows
from parties.pam.task import Task
from parties.pam.variants import VARIANTS

ByReport = dict[bytes, bytes]

_SURE = 1000
_LEAST_Z = 5
"""The z-score that counts as a signal. Among thousands of columns, chance should not reach it."""


async def guess_conversions(
    me: Party, views: Mapping[str, View], task: Task, ids: Sequence[bytes], prior: Floats
) -> Floats:
    """Log-odds for these reports. `prior` has those that X and the released sum alone give."""
    shares: dict[int, ByReport] = {}
    readings: list[ByReport] = []
    for view in views.values():
        if view.name.startswith("publisher"):
            readings += _relayed(view)
        elif task.shards == 1 or "-shard-" in view.name:
            for helper, opened in _opened(view, task):
                shares[helper] = opened | shares.get(helper, {})

    sure = _SURE * (1 + np.ptp(prior))  # A spoiled release can give a prior of any size.
    tables = [_table(each, ids) for each in readings]
    if shares:
        held = [_table(each, ids) for each in shares.values()]
        total, labels = _combine(task, held)
        if labels is not None:
            return prior + sure * labels
        tables += [*held, total]
    table = np.hstack([np.zeros((len(ids), 1), np.uint8), *tables])
    return prior + sure * _best_signal(table, prior)


def _relayed(view: View) -> list[ByReport]:
    """What the publisher sees of each report that it relays: bytes, size and arrival time."""
    contents, metadata = {}, {}
    for each in view.received("report"):
        if isinstance(each.payload, bytes):
            report_id = each.payload[:ID_SIZE]
            contents[report_id] = each.payload
            metadata[report_id] = np.array([each.size, each.arrived_s * 1e9], np.int64).tobytes()
    return [contents, metadata]


def _opened(view: View, task: Task) -> Iterator[tuple[int, ByReport]]:
    """Each helper's share of the labels that this helper, or this shard of one, got to hold."""
    helper, own = int(view.name.split("-")[1]), {}
    has_nonce = VARIANTS[task.variant].has_nonce
    keys = view.inputs["add_up"].keywords["keys"]
    for lot in view.received(r"batch 0 lot \d+"):
        pieces = [each[0] for each in lot.payload] if has_nonce else lot.payload
        opened = task.envelope.open(pieces, helper, keys)
        values = opened.shares & np.uint8(1)
        if not has_nonce:
            key = bytes(task.vdaf.verify_key_size)
            started = task.vdaf.verify_init(
                key, task.id, helper, opened.ids, opened.public, opened.shares
            )
            values = started[0].out_shares[:, : task.field.encoded_size]  # y × the constant.
        for row in np.flatnonzero(opened.is_readable):
            own[opened.ids[row].tobytes()] = values[row].tobytes()
    yield helper, own

    if has_nonce:  # The next helper passed its own back, for accepted reports.
        rounds = view.received(r"batch 0 round \d+: shares")
        ordered = sorted(rounds, key=lambda each: int(each.topic.split()[3][:-1]))
        bits = (bytes([bit]) for each in ordered for bit in each.payload[1])
        accepted = view.replay()[0].listed_ids()
        yield (helper + 1) % task.helpers, dict(zip(accepted, bits, strict=True))


def _table(by_report: ByReport, ids: Sequence[bytes]) -> Bytes:
    rows = [by_report.get(each, b"") for each in ids]
    return fit_rows(rows, max(map(len, rows)))


def _combine(task: Task, shares: Sequence[Bytes]) -> tuple[Bytes, Mask | None]:
    """What the shares add up to, and the labels if that reveals them."""
    if VARIANTS[task.variant].has_nonce:
        total = reduce(np.bitwise_xor, shares)
        return total, (total[:, 0] > 0 if len(shares) == task.helpers else None)
    elements = (each.copy().view(task.field.dtype) for each in shares)
    total = task.field.to_bytes(reduce(task.field.add, elements))
    # A random element is never small enough to fit in 8 bytes.
    return total, (None if total[:, 8:].any() else np.asarray(total.any(axis=1)))


def _best_signal(table: Bytes, prior: Floats) -> Floats:
    """The unusual rows of the column that best follows the prior, or zeros if none clearly does."""
    best, best_z = np.zeros(len(prior)), float(_LEAST_Z)
    expectation = prior - prior.mean()
    for column in table.T:
        is_unusual = column != np.bincount(column).argmax()
        if 0 < is_unusual.mean() < 0.9 and np.ptp(prior):
            signal = is_unusual - is_unusual.mean()
            z = signal @ expectation / np.sqrt((signal @ signal) * expectation.var())
            if abs(z) > best_z:
                best, best_z = np.sign(z) * signal, abs(z)
    return best
