"""Casts the parties of any variant."""

from collections.abc import Container, Sequence
from functools import partial

from engine import Script
from parties.aggregation.casting import cast_adding, cast_helpers
from parties.aggregation.task import lot_size
from parties.crypto import hpke
from parties.pam import device, publisher
from parties.pam.campaign import Campaign
from parties.pam.nonce import device as nonce_device
from parties.pam.nonce import publisher as nonce_publisher
from parties.pam.nonce.helper import add_xor_products, add_zkp_products
from parties.pam.task import Task


def cast_devices(
    script: Script, task: Task, converts_after: Sequence[Container[int]], cohort: int | None = None
) -> None:
    role = device if task.variant == "no-nonce" else nonce_device
    cohort = cohort or lot_size(task.envelope.size * task.max_impressions)
    each = {"converts_after": converts_after}
    script.cohorts("device", role.devices, len(converts_after), each, cohort, task=task)
    script.cheats("device", *role.DEVICE_CHEATS)
    script.secure("publisher", "device", one_way=True)


def cast_publisher(script: Script, task: Task, campaign: Campaign) -> None:
    role = publisher if task.variant == "no-nonce" else nonce_publisher
    script.party("publisher", role.publisher, task=task, campaign=campaign)
    if role is nonce_publisher:
        script.cheats("publisher", *nonce_publisher.PUBLISHER_CHEATS)
    if task.shards > 1:
        rows = (campaign.rows_of_shard(shard, task.shards) for shard in range(task.shards))
        each = {"campaign": [campaign.select(own) for own in rows]}
        script.crowd("publisher-shard", role.publisher_shard, task.shards, each, task=task)
        script.secure("publisher", "publisher-shard")


def cast_pam_helpers(script: Script, task: Task, keys: Sequence[hpke.KeyPair]) -> None:
    if task.variant == "no-nonce":
        cast_helpers(script, task, keys)
    else:
        add_up = add_zkp_products if task.variant == "nonce-zkp" else add_xor_products
        prover = "publisher" if task.shards == 1 else "publisher-shard"
        cast_adding(script, task, [partial(add_up, task=task, keys=own) for own in keys], prover)
