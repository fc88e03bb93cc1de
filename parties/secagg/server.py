"""The server. It carries the devices' messages, and learns the sum of their vectors."""

from typing import Any, NamedTuple

import numpy as np

from engine import Abort, Party
from parties.crypto import masks, shamir, x25519
from parties.payloads import Form, array_of, check, has_shape
from parties.secagg import graph
from parties.secagg.graph import Edges, Numbers, spans
from parties.secagg.lying import lie_about_dropouts
from parties.secagg.masking import pairwise_mask
from parties.secagg.task import KEY_SIZE, SEALED_SIZE, SEED_SIZE, Task


class Aggregate(NamedTuple):
    counted: Numbers
    sum: Numbers
    heard: dict[str, int]
    """How many devices answered in each round."""
    ready_s: float
    has_lied: bool


async def server(me: Party, task: Task) -> Aggregate:
    heard: dict[str, int] = {}

    async def gather(devices: Numbers, topic: str) -> tuple[Numbers, dict[str, Any]]:
        """Each round asks only those who answered in the one before."""
        answers = await me.gather(graph.names(devices), topic, task.waits_s[topic])
        _require_enough(task, topic, len(answers))
        heard[topic] = len(answers)
        return np.array([*map(graph.number_of, answers)], np.uint32), answers

    with me.phase("keys"):
        left, answers = await gather(np.arange(task.devices, dtype=np.uint32), "keys")
        keys = np.zeros((task.devices, 2, KEY_SIZE), np.uint8)
        form = array_of(np.uint8, 2, KEY_SIZE)
        keys[left] = [check(name, "keys", own, form) for name, own in answers.items()]
        edges = graph.harary(task.devices, task.neighbours, me.random_bytes(8 * task.devices))
        edges = graph.numbered(
            edges.select(np.isin(edges.owners, left) & np.isin(edges.holders, left))
        )
        for name, own in spans(edges.owners, left):
            await me.send(name, "neighbours", [edges.holders[own], keys[edges.holders[own]]])

    with me.phase("shares"):
        left, answers = await gather(left, "shares")
        sealed = np.empty((len(edges.owners), SEALED_SIZE), np.uint8)
        for name, own in spans(edges.owners, left):
            form = array_of(np.uint8, *sealed[own].shape)
            sealed[own] = check(name, "shares", answers.pop(name), form)
        rows = np.flatnonzero(np.isin(edges.owners, left) & np.isin(edges.holders, left))
        rows = rows[np.argsort(edges.holders[rows], kind="stable")]
        edges = edges.select(rows)
        for name, own in spans(edges.holders, left):
            await me.send(name, "sealed", [edges.owners[own], sealed[rows[own]]])
        del sealed

    with me.phase("masked"):
        left, answers = await gather(left, "masked")
        counted, has_dropped = left, ~np.isin(edges.owners, left)
        if me.cheats("ask-both"):
            counted, has_dropped = lie_about_dropouts(edges, counted, task.threshold)
        for name, own in spans(edges.holders, left):
            await me.send(name, "dropouts", has_dropped[own])
        total, form = np.zeros(task.dimension, np.uint32), array_of(np.uint32, task.dimension)
        for name in graph.names(counted):
            total += check(name, "masked", answers.pop(name), form)

    with me.phase("unmask"):
        left, answers = await gather(left, "unmask")
        seed_shares, key_shares = [], []
        for name, own in spans(edges.holders, left):
            shares = _shares_of(has_dropped[own])
            seeds, masking_keys = check(name, "unmask", answers.pop(name), shares)
            seed_shares.append(seeds)
            key_shares.append(masking_keys)
        is_answered = np.isin(edges.holders, left)

        seeds = _rebuild(counted, edges.select(is_answered & ~has_dropped), seed_shares, task)
        total -= masks.expand_and_sum(seeds, task.dimension)
        loose = edges.select(np.isin(edges.holders, counted) & ~np.isin(edges.owners, counted))
        dropouts, places = np.unique(loose.owners, return_inverse=True)
        masking_keys = _rebuild(dropouts, edges.select(is_answered & has_dropped), key_shares, task)
        agreed = x25519.exchange(masking_keys[places], keys[loose.holders, 0])
        total -= pairwise_mask(agreed, loose.holders < loose.owners, task.dimension)
    return Aggregate(counted, total, heard, me.now_s, me.cheats("ask-both"))


def _require_enough(task: Task, topic: str, left: int) -> None:
    if (dropouts := task.devices - left) > task.max_dropouts:
        raise Abort(
            f"too many devices dropped out: {dropouts:,} of {task.devices:,} were silent or late "
            f'on "{topic}" after {task.waits_s[topic]:,g} s, and {task.max_dropouts_name} allows '
            f"{task.max_dropouts:,}. That may leave too few masks to hide each vector, or too few "
            "shares to unmask the sum"
        )


def _shares_of(has_dropped: np.ndarray) -> Form[tuple[np.ndarray, np.ndarray]]:
    """What a device must answer, once it is told which of its neighbours dropped out."""
    dropped = int(np.count_nonzero(has_dropped))
    left = len(has_dropped) - dropped
    return Form(
        tuple[np.ndarray, np.ndarray],
        f"{left} shares of seeds and {dropped} of masking keys",
        lambda shares: (
            has_shape(shares[0], np.uint8, left, SEED_SIZE)
            and has_shape(shares[1], np.uint8, dropped, KEY_SIZE)
        ),
    )


def _rebuild(owners: Numbers, edges: Edges, shares: list[np.ndarray], task: Task) -> np.ndarray:
    """Those devices' secrets. Put end to end, the shares have a row for each edge."""
    order = np.argsort(edges.owners, kind="stable")
    starts, stops = (
        np.searchsorted(edges.owners[order], owners, side) for side in ("left", "right")
    )
    if len(short := np.flatnonzero(stops - starts < task.threshold)):
        raise Abort(
            f"too few shares came to unmask the sum: {(stops - starts)[short[0]]} for "
            f"device-{owners[short[0]]}, where the threshold is {task.threshold}"
        )
    rows = order[starts[:, np.newaxis] + np.arange(task.threshold)]
    return shamir.combine(edges.points[rows], np.vstack(shares)[rows])
