"""Reads labels from the helpers' separate shares of a release, in PAM's variants with a nonce.

The publisher gets each helper's share, and not only their sum. Without its mask, a share is a
function of the labels and of random field elements that helper-0 holds. So the two together can
work out what each other helper would release under a guess at the labels. A wrong guess misses by
about the size of the field, and the right one only by the noise, which then hides nothing.

Trying every guess takes an attacker who knows all labels but a few. Differential privacy promises
to withstand one who knows all but one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import Party, View
from parties import aggregation
from parties.aggregation.batch import Batch
from parties.aggregation.helper import AddUp
from parties.aggregation.ids import IdTable
from parties.arrays import Floats
from parties.crypto.field import Bytes, Integers, Mask
from parties.crypto.replicated import OWN, Masks, triples
from parties.pam.nonce.mpc import FIELD
from parties.pam.nonce.task import Task

Exact = NDArray[Any]
"""An array of Python's integers, which do not overflow."""
Shares = dict[int, Exact]
"""By helper."""

_FEATURES = 8
"""How many are read. That is enough to tell guesses apart, and keeps the work small."""
_NEAR = 2**64
"""Far above any noise, and far below the field's size."""


@dataclass(frozen=True, eq=False)
class _Transcript:
    """What helper-0, or one of its shards, exchanged with the other helpers in one batch."""

    accepted_ids: list[bytes]
    sent: dict[str, Any]
    received: Mapping[str, Any]

    def topics(self, subject: str) -> list[str]:
        return [topic for topic in self.sent if topic.endswith(f": {subject}")]

    def pairs(self, subject: str) -> list[tuple[Any, Any]]:
        """For each such round, helper-0's value and helper-1's."""
        return [(self.sent[topic], self.received[topic]) for topic in self.topics(subject)]


async def read_hidden_labels(
    me: Party,
    views: Mapping[str, View],
    task: Task,
    ids: Sequence[bytes],
    x: Integers,
    known: Mask,
    hidden: Integers,
) -> Floats:
    """For each hidden row, the chance that it converted. `known` has the other rows' labels."""
    guesses = np.array([*product((0, 1), repeat=len(hidden))]).T
    labels = np.repeat(known[:, np.newaxis], guesses.shape[1], axis=1)
    labels[hidden] = guesses
    row_of = {report_id: row for row, report_id in enumerate(ids)}
    parts = []
    for name, view in views.items():
        if name.startswith("helper-0") and (task.shards == 1 or "-shard-" in name):
            (transcript,) = _transcripts(view, task, 1)
            if rows := [row_of[each] for each in transcript.accepted_ids]:
                parts.append(_predict(transcript, task, x[rows], labels[rows]))
    fits = _fits(parts, released_shares(views["publisher"], task)[0])
    return np.asarray(guesses[:, fits].mean(axis=1)) if fits.any() else np.full(len(hidden), 0.5)


async def read_isolated_labels(
    me: Party, views: Mapping[str, View], task: Task, batches: int
) -> Floats:
    """The label in each of the first batches, or 0.5. Each has one report, with the worst X."""
    # Where the worst X has a constant of 0, the helpers put the highest level in its place.
    x, guesses = np.full((1, task.features), task.max_level), np.array([[False, True]])
    released, labels = released_shares(views["publisher"], task, batches), []
    for batch, transcript in enumerate(_transcripts(views["helper-0"], task, batches)):
        no, yes = _fits([_predict(transcript, task, x, guesses)], released[batch])
        labels.append(0.5 if no == yes else float(yes))
    return np.array(labels)


def released_shares(publisher: View, task: aggregation.Task, batches: int = 1) -> list[Shares]:
    """What each helper released, for each of the first batches."""
    released: list[Shares] = [{} for _ in range(batches)]
    for each in publisher.received(r"batch \d+ sum"):
        if each.sender.startswith("helper") and (batch := int(each.topic.split()[1])) < batches:
            share = np.array(task.field.decode_vec(each.payload[1]), object)
            released[batch].setdefault(int(each.sender.split("-")[1]), share)
    return released


def _fits(parts: Sequence[Shares], released: Shares) -> Mask:
    """The guesses under which either of the other helpers' shares is as predicted."""
    fits = []
    for helper in (1, 2):
        predicted: Any = sum(part[helper] for part in parts)
        misses = (released[helper][: predicted.shape[1]] - predicted) % FIELD.modulus
        fits.append(np.all(np.minimum(misses, FIELD.modulus - misses) < _NEAR, axis=1))
    return np.asarray(np.any(fits, axis=0))


def _transcripts(view: View, task: Task, batches: int) -> Iterator[_Transcript]:
    received = {
        each.topic: each.payload
        for each in view.received(r"batch \d+ round \d+: (keys|shares|reshare)")
        if each.sender.startswith("helper-1")
    }
    add_up = view.inputs["add_up"]
    for ids, sent in view.replay(_keep_what_is_sent, task=task, add_up=add_up, batches=batches):
        yield _Transcript(ids, sent, received)


async def _keep_what_is_sent(
    me: Party, task: Task, add_up: AddUp, batches: int
) -> list[tuple[list[bytes], dict[str, Any]]]:
    sent: dict[int, dict[str, Any]] = defaultdict(dict)

    def keep(to: str, topic: str, payload: object) -> object:
        if not topic.endswith(": and"):
            sent[int(topic.split()[1])][topic] = payload
        return payload

    me.on_send(keep)
    counted, kept = IdTable(), []
    for number in range(batches):
        batch = Batch(me, task, number, counted, None if task.shards == 1 else 0)
        await add_up(batch)
        kept.append((batch.log.listed_ids(), sent[number]))
    return kept


def _predict(transcript: _Transcript, task: Task, x: Integers, labels: Mask) -> Shares:
    """Unmasked shares by guess and feature. `labels` is by report and guess."""
    if not transcript.topics("reshare"):
        sums = _predict_conversion(transcript, task, x[:, :_FEATURES], labels)
    elif task.is_centred:
        first = _predict_label_sums(transcript, labels)
        sums = {helper: task.max_level * each for helper, each in first.items()}
        if task.features > 1:
            second = _predict_products(transcript, x, labels, feature=1)
            sums = {helper: np.hstack([each, second[helper]]) for helper, each in sums.items()}
    else:
        sums = _predict_products(transcript, x, labels, feature=0)
    return {
        helper: np.array([task.share_to_release([*row], helper, len(x)) for row in each], object)
        for helper, each in sums.items()
    }


def _label_shares(transcript: _Transcript) -> list[Exact]:
    return [_exact(np.hstack([lot[i] for lot in transcript.pairs("reshare")])) for i in (0, 1)]


def _predict_label_sums(transcript: _Transcript, labels: Mask) -> Shares:
    y0, y1 = (each.sum() for each in _label_shares(transcript))
    counts = labels.sum(axis=0).astype(object)[:, np.newaxis]
    return {1: np.full_like(counts, y1), 2: counts - y0 - y1}


def _predict_products(transcript: _Transcript, x: Integers, labels: Mask, feature: int) -> Shares:
    """Where the helpers multiply in the field. One feature tells all guesses apart.

    Helper i releases Σ xᵢ·(yᵢ + yᵢ₊₁) + xᵢ₊₁·yᵢ. Helper-0 holds shares 0 and 1 of x and of y, so
    share 2 follows from X and a guess.
    """
    size, lots = FIELD.encoded_size, transcript.pairs("shares")
    column = slice(feature * size, (feature + 1) * size)
    x0, x1 = (_exact(np.vstack([lot[i][0][:, column] for lot in lots])) for i in (0, 1))
    y0, y1 = _label_shares(transcript)
    x2 = x[:, feature].astype(object) - x0 - x1
    varies = labels.any(axis=1) & ~labels.all(axis=1)

    def total(offsets: Exact, slopes: Exact) -> Exact:
        fixed = offsets.sum() + slopes[labels.all(axis=1)].sum()
        return np.asarray(fixed + slopes[varies] @ labels[varies].astype(object))[:, np.newaxis]

    return {1: total(x2 * y1 - x1 * y0, x1), 2: total(-x2 * y1 - x0 * (y0 + y1), x2 + x0)}


def _predict_conversion(transcript: _Transcript, task: Task, x: Integers, labels: Mask) -> Shares:
    """Where they add in binary, and convert each bit t ⊕ s of the result to the field.

    Helper-0 splits t into r + c, for helpers 1 and 2, who release Σ 2^weight·(r·(1 − 2s) + s) and
    Σ 2^weight·c·(1 − 2s). A guess gives the bits, and so s.
    """
    lots = [len(own[1]) for own, _ in transcript.pairs("shares")]
    bits, weights = _add_in_the_clear(x, labels, task.bits, lots)
    (topic,) = transcript.topics("convert")
    r = _exact(transcript.sent[topic])
    c = Masks(*transcript.pairs("keys")[0]).common(OWN, topic, FIELD, len(r))
    r, c = (
        each.reshape(len(weights), 1, -1)[..., : x.shape[1]]
        for each in (r, _exact(FIELD.to_bytes(c)))
    )
    s = bits.astype(object) ^ (r + c) % FIELD.modulus
    powers = 2 ** weights.astype(object)[:, np.newaxis, np.newaxis]
    return {
        1: (powers * (r * (1 - 2 * s) + s)).sum(axis=0),
        2: (powers * c * (1 - 2 * s)).sum(axis=0),
    }


def _add_in_the_clear(
    x: Integers, labels: Mask, bits: int, lots: Sequence[int]
) -> tuple[Bytes, Integers]:
    """The bits that `CarrySaveSum` ends with, by row, guess and feature, and each row's weight."""
    guesses, places = np.packbits(labels, axis=1), np.arange(bits, dtype=np.uint8)
    rows, weights = np.zeros((0, guesses.shape[1], x.shape[1]), np.uint8), places[:0]

    def shrink() -> bool:
        nonlocal rows, weights
        chosen, rest = triples(weights)
        if len(chosen):
            (a, b, c), own = rows[chosen.T], weights[chosen[:, 0]]
            rows = np.vstack([rows[rest], a ^ b ^ c, (a ^ c) & (b ^ c) ^ c])
            weights = np.hstack([weights[rest], own, own + 1])
        return len(chosen) > 0

    for lot in np.split(np.arange(len(x)), np.cumsum(lots)[:-1]):
        planes = (x[lot, np.newaxis] >> places[:, np.newaxis] & 1).astype(np.uint8)
        products = np.einsum("rbf,rg->rbgf", planes, guesses[lot])
        rows = np.vstack([rows, products.reshape(-1, *rows.shape[1:])])
        weights = np.hstack([weights, np.tile(places, len(lot))])
        shrink()
    while shrink():
        pass
    return np.unpackbits(rows, axis=1, count=labels.shape[1]), weights


def _exact(encoded: Bytes) -> Exact:
    return np.array(FIELD.decode_vec(encoded.tobytes()), object)
