"""The publisher. It keeps X under each impression's nonce, and joins the two."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine import Party
from parties.aggregation.batch import is_count
from parties.aggregation.collector import Lots
from parties.aggregation.device import twice_where
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import MESSAGE_TIMEOUT_S
from parties.pam import levels
from parties.pam.campaign import Campaign, show
from parties.pam.nonce.registration import register
from parties.pam.nonce.sharing import FeatureSharing
from parties.pam.nonce.task import Task
from parties.pam.publisher import Trained, shard_timeout_s, train
from parties.payloads import Form, has_shape, receive

PUBLISHER_CHEATS = ("out-of-range", "replay", "weaker-privacy")
_ORDERS = Form(list[str], "a list of names")
_CHEATS_ON_ONE_IN = 10
"""A cheat on every report would only end the run below the minimum batch."""


@dataclass
class Join:
    """Which impressions the publisher, or one of its shards, matched with reports."""

    is_reported: np.ndarray
    """By row of its campaign."""
    registered: int
    without_features: int
    forged_nonces: list[bytes]


async def publisher(me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing) -> Trained:
    """Register impressions, hand the helpers each report with shares of its X, and fit."""
    await show(me, campaign, features=None)
    cheats = [name for name in PUBLISHER_CHEATS if me.cheats(name)]
    if task.shards == 1:
        joins = [await _join(me, task, campaign, sharing, cheats)]
    else:
        with me.phase("instruct shards"):
            await me.send("publisher-shard", "orders", cheats)
        joins = [await _receive_join(me, task, campaign, shard) for shard in range(task.shards)]

    # The nonces say which impressions were reported, so the rest are left out of the fit.
    is_reported = np.zeros(len(campaign.x), bool)
    for shard, join in enumerate(joins):
        is_reported[campaign.rows_of_shard(shard, task)] = join.is_reported
    rejected = {"no-features": sum(join.without_features for join in joins)}
    trained = await train(me, task, campaign.x[is_reported], rejected)
    forged = b"".join(nonce for join in joins for nonce in join.forged_nonces)
    unreported = sum(join.registered for join in joins) - int(is_reported.sum())
    return replace(trained, forged_ids=forged, features_without_report=unreported)


async def publisher_shard(
    me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing
) -> None:
    """Join the reports of some of the devices."""
    cheats = await receive(me, "publisher", "orders", _ORDERS, task.campaign_s + MESSAGE_TIMEOUT_S)
    join = await _join(me, task, campaign, sharing, cheats)
    with me.phase("relay"):
        await me.send("publisher", "joined", join)


async def _receive_join(me: Party, task: Task, campaign: Campaign, shard: int) -> Join:
    def is_sound(join: Join) -> bool:
        return (
            has_shape(join.is_reported, bool, len(campaign.rows_of_shard(shard, task)))
            and is_count(join.registered)
            and is_count(join.without_features)
            and all(len(nonce) == ID_SIZE for nonce in join.forged_nonces)
        )

    form = Form(Join, "a bit for each of its impressions, two counts and nonces", is_sound)
    return await receive(me, task.worker("publisher", shard), "joined", form, shard_timeout_s(task))


async def _join(
    me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing, cheats: Container[str]
) -> Join:
    join = Join(np.zeros(len(campaign.x), bool), 0, 0, [])
    split = partial(_with_features, me, task, campaign, sharing, cheats, join.forged_nonces)
    lots = Lots(me, task, 0, split, sharing.size(task))
    await me.sleep(max(task.closes_s(0) - me.now_s, 0))
    with me.phase("relay"):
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


def _with_features(
    me: Party,
    task: Task,
    campaign: Campaign,
    sharing: FeatureSharing,
    cheats: Container[str],
    forged_nonces: list[bytes],
    lot: Sequence[tuple[bytes, int]],
) -> list[list[tuple[bytes, bytes]]]:
    """For each helper, its piece of each report beside its share of that impression's X."""
    reports, rows = map(list, zip(*lot, strict=True))
    nonces, x = [report[:ID_SIZE] for report in reports], campaign.x[rows]
    is_target = np.array([int.from_bytes(nonce) % _CHEATS_ON_ONE_IN == 0 for nonce in nonces])
    inflated = is_target & ("out-of-range" in cheats)
    shares = sharing.split(me, task, x, levels.fit_rows(nonces, ID_SIZE), inflated)
    if sharing.can_be_forged:
        forged_nonces += (nonces[row] for row in np.flatnonzero(inflated))
    if "weaker-privacy" in cheats:
        reports = [
            _weaken(task, r) if hit else r for r, hit in zip(reports, is_target, strict=True)
        ]
    order = twice_where(is_target & ("replay" in cheats))
    return [
        [(own[row], features[row].tobytes()) for row in order]
        for own, features in zip(task.envelope.split(reports), shares, strict=True)
    ]


def _weaken(task: Task, report: bytes) -> bytes:
    weaker = replace(task, epsilon=100 * task.epsilon, min_batch=0).privacy_parameters
    return report[:ID_SIZE] + weaker + report[ID_SIZE + len(weaker) :]
