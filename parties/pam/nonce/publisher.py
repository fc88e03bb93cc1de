"""The publisher. It keeps X under each impression's nonce, and joins the two."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from engine import Party
from parties.aggregation.collector import Lots
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import PATIENCE_S
from parties.crypto.field import Bytes, Integers, Mask
from parties.crypto.replicated import split_bits
from parties.pam import levels
from parties.pam.campaign import Campaign, show
from parties.pam.nonce.registration import register
from parties.pam.publisher import Trained, shard_names, shard_wait_s, train
from parties.pam.task import Task

PUBLISHER_CHEATS = ("out-of-range", "replay", "weaker-privacy")
_CHEATS_ON_ONE_IN = 10
"""A cheat on every report would only end the run below the minimum batch."""


@dataclass
class Join:
    """What the publisher, or one of its shards, matched."""

    is_reported: np.ndarray
    """By row of its campaign."""
    registered: int = 0
    without_features: int = 0
    forged_nonces: list[bytes] = field(default_factory=list)


async def publisher(me: Party, task: Task, campaign: Campaign) -> tuple[Trained, list[Join]]:
    """Register impressions, hand the helpers each report with shares of its X, and fit."""
    await show(me, campaign, np.zeros((len(campaign.x), 0), np.uint8))
    cheats = [name for name in PUBLISHER_CHEATS if me.cheats(name)]
    if task.shards == 1:
        joins = [await _join(me, task, campaign, cheats)]
    else:
        await me.send("publisher-shard", "orders", cheats)
        wait_s = shard_wait_s(task)
        joins = [await me.recv(shard, "joined", wait_s, type=Join) for shard in shard_names(task)]

    # The nonces say which impressions were reported, so the rest are left out of the fit.
    is_reported = np.zeros(len(campaign.x), bool)
    for shard, join in enumerate(joins):
        is_reported[campaign.rows_of_shard(shard, task.shards)] = join.is_reported
    rejected = {"no-features": sum(join.without_features for join in joins)}
    return await train(me, task, campaign.x[is_reported], rejected), joins


async def publisher_shard(me: Party, task: Task, campaign: Campaign) -> None:
    """Join the reports of some of the devices."""
    cheats = await me.recv("publisher", "orders", task.campaign_s + PATIENCE_S)
    await me.send("publisher", "joined", await _join(me, task, campaign, cheats))


async def _join(me: Party, task: Task, campaign: Campaign, cheats: Container[str]) -> Join:
    join = Join(np.zeros(len(campaign.x), bool))
    split = partial(with_features, me, task, campaign, cheats, join.forged_nonces)
    lots = Lots(me, task, 0, split, _feature_shares_size(task))
    await me.sleep(task.closes_s(0) - me.now_s)
    for device, own_rows in campaign.rows_by_device():
        answers = [answer async for _, answer in me.inbox(f"device-{device}", "nonce")]
        rows = register(answers, own_rows, task.max_impressions)
        join.registered += len(rows)
        async for _, report in me.inbox(f"device-{device}", "report"):
            if isinstance(report, bytes) and (nonce := report[:ID_SIZE]) in rows:
                join.is_reported[rows[nonce]] = True
                await lots.add(nonce, (report, rows[nonce]))
            else:
                join.without_features += 1
    await lots.close()
    return join


def with_features(
    me: Party,
    task: Task,
    campaign: Campaign,
    cheats: Container[str],
    forged_nonces: list[bytes],
    lot: Sequence[tuple[bytes, int]],
) -> list[list[tuple[bytes, bytes]]]:
    """For each helper, its piece of each report beside its share of that impression's X."""
    reports, rows = map(list, zip(*lot, strict=True))
    nonces, x = [report[:ID_SIZE] for report in reports], campaign.x[rows]
    is_target = np.array([int.from_bytes(nonce) % _CHEATS_ON_ONE_IN == 0 for nonce in nonces])
    inflated = is_target & ("out-of-range" in cheats)
    if task.variant == "nonce-zkp":
        shares = _prove(me, task, x, levels.fit_rows(nonces, ID_SIZE), inflated)
        forged_nonces += (nonces[row] for row in np.flatnonzero(inflated))
    else:
        shares = _split_bits(me, task, x, inflated)
    if "weaker-privacy" in cheats:
        reports = [
            _weaken(task, r) if hit else r for r, hit in zip(reports, is_target, strict=True)
        ]
    order = np.repeat(np.arange(len(x)), 1 + (is_target & ("replay" in cheats)))
    return [
        [(own[row], features[row].tobytes()) for row in order]
        for own, features in zip(task.envelope.split(reports), shares, strict=True)
    ]


def _prove(me: Party, task: Task, x: Integers, nonces: Bytes, inflated: Mask) -> list[Bytes]:
    meas = task.vdaf.encode(x)
    meas[inflated, 0] = 1000 * task.max_level
    rands = _random_rows(me, len(x), task.vdaf.rand_size)
    public_shares, input_shares = task.vdaf.shard_encoded(task.id, meas, nonces, rands)
    return [np.hstack([public_shares, shares]) for shares in input_shares]


def _split_bits(me: Party, task: Task, x: Integers, inflated: Mask) -> list[Bytes]:
    # All that a cheat can try is a bit above the highest, which the helpers never read.
    bits = task.bits + int(inflated.any())
    packed = levels.pack(x + (inflated[:, np.newaxis] << task.bits) if inflated.any() else x, bits)
    return split_bits(packed, _random_rows(me, len(x), 2 * packed.shape[1]))


def _weaken(task: Task, report: bytes) -> bytes:
    weaker = replace(task, epsilon=100 * task.epsilon, min_batch=0).privacy_parameters
    return report[:ID_SIZE] + weaker + report[ID_SIZE + len(weaker) :]


def _feature_shares_size(task: Task) -> int:
    if task.variant == "nonce-zkp":
        return task.vdaf.input_share_size(0)
    return 3 * levels.packed_size(task.features, task.bits)


def _random_rows(me: Party, rows: int, width: int) -> Bytes:
    return np.frombuffer(me.random_bytes(rows * width), np.uint8).reshape(rows, width)
