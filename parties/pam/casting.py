"""Casts the parties of any variant."""

from collections.abc import Container, Sequence
from functools import partial
from typing import Any

import numpy as np

from engine import Script
from parties.aggregation import make_keys
from parties.aggregation.casting import helper_roles
from parties.crypto import hpke
from parties.crypto.field import Integers
from parties.pam.campaign import Campaign
from parties.pam.centring import clip_around_means
from parties.pam.population import Deferred
from parties.pam.task import Task
from parties.pam.variants import VARIANTS


def make_task(
    script: Script, variant: str, centre_for: Integers | None = None, **fields: Any
) -> tuple[Task, list[hpke.KeyPair]]:
    """That variant's task with these fields, and new keys for its helpers.

    It is centred if `centre_for` has the rows of X that it will be used on.
    """
    row = VARIANTS[variant]
    if centre_for is not None:
        if row.has_nonce:
            fields["is_centred"] = True
        else:
            fields["clipping"] = clip_around_means(centre_for, fields["bits"])
    keys = make_keys(script, row.helpers)
    public_keys = tuple(pair.public_key for pair in keys)
    return row.task_type(variant=variant, helper_keys=public_keys, **fields), keys


def cast_devices(
    script: Script, task: Task, converts_after: Sequence[Container[int]], cohort: int
) -> None:
    variant = VARIANTS[task.variant]
    each = {"converts_after": converts_after}
    script.cohorts("device", variant.devices, len(converts_after), each, cohort, task=task)
    script.cheats("device", *variant.device_cheats)
    script.secure("publisher", "device", one_way=True)


def cast_publisher(script: Script, task: Task, campaigns: Sequence[Campaign | Deferred]) -> None:
    """With a campaign for each shard. A publisher who has shards holds no impressions itself."""
    variant = VARIANTS[task.variant]
    nothing = Campaign(np.zeros((0, task.features), int), np.zeros(0, int), np.zeros(0, int))
    own = campaigns[0] if task.shards == 1 else nothing
    script.party("publisher", variant.publisher, task=task, campaign=own)
    script.servers("publisher")
    if variant.publisher_cheats:
        script.cheats("publisher", *variant.publisher_cheats)
    if task.shards > 1:
        each = {"campaign": campaigns}
        script.crowd("publisher-shard", variant.publisher_shard, task.shards, each, task=task)
        script.servers("publisher-shard")
        script.secure("publisher", "publisher-shard")
        script.secure("publisher-shard", "device", one_way=True)


def cast_pam_helpers(script: Script, task: Task, keys: Sequence[hpke.KeyPair]) -> None:
    VARIANTS[task.variant].cast_helpers(script, task, keys)


def declare_cheating_helpers(script: Script, task: Task) -> None:
    """`stress` tries these only in a variant that promises to withstand them."""
    variant = VARIANTS[task.variant]
    declare = partial(script.cheats, in_threat_model=variant.checks_helpers)
    helpers = helper_roles(task)
    declare("helper", "bend-sum")
    if variant.checks_helpers:
        script.distrusts(*helpers)
        for role in helpers:
            declare(role, "bend-sum", "read-labels")
    else:
        for helper in variant.label_readers:
            declare(task.worker(helper, 0), "read-labels")
