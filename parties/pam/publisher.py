"""The publisher. It knows every X, carries the reports, and learns one noisy sum."""

from dataclasses import dataclass

import numpy as np

from engine import Party
from parties.aggregation import collect, relay
from parties.aggregation.batch import COUNT
from parties.aggregation.task import RELEASE_TIMEOUT_S
from parties.arrays import Floats
from parties.crypto.field import Integers
from parties.pam.campaign import Campaign, show
from parties.pam.fitting import TermsAt, fit_release, own_terms, serve_terms, shards_terms
from parties.pam.task import Task
from parties.payloads import receive


@dataclass(frozen=True, eq=False)
class Trained:
    """The publisher's result: the sum that was released, and the model fitted to it."""

    accepted: int
    rejected: dict[str, int]
    """By the publisher itself, before any helper saw them."""
    released_sum: list[int]
    coefficients: Floats
    forged_ids: bytes = b""
    """Of the reports to which a cheating publisher joined an X out of range, end to end."""
    features_without_report: int | None = None
    """Registered nonces for which no report came. None in a variant without nonces."""


async def publisher(me: Party, task: Task, campaign: Campaign) -> Trained:
    """Send each X down to its device, pass the reports on, and fit a model to their noisy sum."""
    if task.shards == 1:
        too_many = await _show_and_relay(me, task, campaign)
        return await train(me, task, own_terms(task, _due(task, campaign)), {"too-many": too_many})
    too_many = 0
    for shard in range(task.shards):
        sender = task.worker("publisher", shard)
        too_many += await receive(me, sender, "relayed", COUNT, shard_timeout_s(task))
    return await train(me, task, shards_terms(me, task), {"too-many": too_many})


async def publisher_shard(me: Party, task: Task, campaign: Campaign) -> None:
    """All that the publisher does for each row, for some of the devices."""
    too_many = await _show_and_relay(me, task, campaign)
    with me.phase("relay"):
        await me.send("publisher", "relayed", too_many)
    await serve_terms(me, task, _due(task, campaign))


def shard_timeout_s(task: Task) -> float:
    return task.closes_s(0) + RELEASE_TIMEOUT_S


async def train(me: Party, task: Task, terms_at: TermsAt, rejected: dict[str, int]) -> Trained:
    accepted, released_sum = await collect(me, task)
    with me.phase("fit"):
        coefficients = await fit_release(me, task, terms_at, accepted, released_sum)
    return Trained(accepted, rejected, released_sum, coefficients)


async def _show_and_relay(me: Party, task: Task, campaign: Campaign) -> int:
    await show(me, campaign, task.bits)
    return await relay(me, task, _quotas(task, campaign))


def _quotas(task: Task, campaign: Campaign) -> Integers:
    """A row for each device: its number, and how many of its impressions are due."""
    due = campaign.devices[campaign.slots < task.max_impressions]
    return np.column_stack(np.unique(due, return_counts=True)).astype(np.int32)


def _due(task: Task, campaign: Campaign) -> Integers:
    """Reports do not say which impression they are for, so all that were due are trained on."""
    is_due = campaign.slots < task.max_impressions
    return campaign.x if np.all(is_due) else campaign.x[is_due]
