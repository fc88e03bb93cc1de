"""The publisher. It keeps X under each impression's nonce, and joins the two."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from engine import Party
from parties.aggregation.batch import is_count
from parties.aggregation.collector import Lots
from parties.aggregation.device import twice_where
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.task import MESSAGE_TIMEOUT_S
from parties.crypto.field import Integers
from parties.pam import levels
from parties.pam.campaign import Campaign, show
from parties.pam.fitting import own_terms, serve_terms, shards_terms
from parties.pam.nonce.registration import register
from parties.pam.nonce.sharing import FeatureSharing
from parties.pam.nonce.task import Task
from parties.pam.publisher import Trained, shard_timeout_s, train
from parties.payloads import Form, receive

PUBLISHER_CHEATS = ("out-of-range", "replay", "weaker-privacy")
_ORDERS = Form(list[str], "a list of names")
_DEVICES_AT_ONCE = 1000
_CHEATS_ON_ONE_IN = 10
"""A cheat on every report would only end the run below the minimum batch."""


@dataclass
class Join:
    """How the publisher, or one of its shards, matched impressions with reports."""

    without_report: int
    without_features: int
    forged_nonces: list[bytes]


def _is_sound(join: Join) -> bool:
    counts = join.without_report, join.without_features
    return all(map(is_count, counts)) and all(len(each) == ID_SIZE for each in join.forged_nonces)


_JOIN = Form(Join, "two counts and a list of nonces", _is_sound)


async def publisher(me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing) -> Trained:
    """Register impressions, hand the helpers each report with shares of its X, and fit."""
    cheats = [name for name in PUBLISHER_CHEATS if me.cheats(name)]
    if task.shards == 1:
        await show(me, campaign, bits=None)
        join, x = await _join(me, task, campaign, sharing, cheats)
        joins, terms_at = [join], own_terms(task, x)
    else:
        with me.phase("instruct shards"):
            await me.send("publisher-shard", "orders", cheats)
        shards = (task.worker("publisher", shard) for shard in range(task.shards))
        joins = [await receive(me, each, "joined", _JOIN, shard_timeout_s(task)) for each in shards]
        terms_at = shards_terms(me, task)

    rejected = {"no-features": sum(join.without_features for join in joins)}
    trained = await train(me, task, terms_at, rejected)
    forged = b"".join(nonce for join in joins for nonce in join.forged_nonces)
    unreported = sum(join.without_report for join in joins)
    return replace(trained, forged_ids=forged, features_without_report=unreported)


async def publisher_shard(
    me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing
) -> None:
    """All that the publisher does for each row, for some of the devices."""
    await show(me, campaign, bits=None)
    cheats = await receive(me, "publisher", "orders", _ORDERS, MESSAGE_TIMEOUT_S)
    join, x = await _join(me, task, campaign, sharing, cheats)
    with me.phase("relay"):
        await me.send("publisher", "joined", join)
    await serve_terms(me, task, x)


async def _join(
    me: Party, task: Task, campaign: Campaign, sharing: FeatureSharing, cheats: Container[str]
) -> tuple[Join, Integers]:
    """Also returns X of the impressions that were reported. The rest are left out of the fit."""
    join, is_reported, registered = Join(0, 0, []), np.zeros(len(campaign.x), bool), 0
    split = partial(_with_features, me, task, campaign, sharing, cheats, join.forged_nonces)
    lots = Lots(me, task, 0, split, sharing.size(task))
    await me.sleep(max(task.closes_s(0) - me.now_s, 0))
    with me.phase("relay"):
        shown = campaign.rows_by_device()
        while some := dict(islice(shown, _DEVICES_AT_ONCE)):
            answers, reports = await _mail(me, "nonce", some), await _mail(me, "report", some)
            for device, own_rows in some.items():
                rows = register(answers[device], own_rows, task.max_impressions)
                registered += len(rows)
                for report in reports[device]:
                    if isinstance(report, bytes) and (nonce := report[:ID_SIZE]) in rows:
                        is_reported[rows[nonce]] = True
                        await lots.add(nonce, (report, rows[nonce]))
                    else:
                        join.without_features += 1
        await lots.close()
    join.without_report = registered - int(is_reported.sum())
    return join, campaign.x[is_reported]


async def _mail(me: Party, topic: str, devices: Iterable[int]) -> dict[int, list[object]]:
    """What each of these devices has sent."""
    mail: dict[int, list[object]] = {device: [] for device in devices}
    rows = await me.inbox_rows("device", topic, np.array([*mail]))
    for device, payload in zip(rows.members.tolist(), rows.payloads, strict=True):
        mail[device].append(payload)
    return mail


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
