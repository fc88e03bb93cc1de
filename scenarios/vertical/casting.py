"""What training and prediction have in common: the parties' links, and the linkage's check."""

from collections.abc import Collection
from typing import Any

from engine import Script
from parties.psi.casting import declare_linkage
from parties.psi.linkage import Linkage
from parties.warm_up import load_libraries, load_optimiser
from scenarios.common.keys import count_blanks
from scenarios.common.true_links import TrueLinks, match_rates, shared_by_key
from scenarios.vertical.data import Data
from scenarios.vertical.options import OwnerOptions


def connect(script: Script, owners: OwnerOptions, links: TrueLinks) -> Linkage:
    owners.require_room(script, [len(own[0]) for own in links.keys.values()])
    linkage = owners.agree({name: own[0] for name, own in links.keys.items()})
    script.servers("owner", "scientist")
    script.secure("owner", "owner")
    script.secure("owner", "scientist")
    script.warm_up(load_libraries, "owner", "scientist")
    declare_linkage(script, linkage, "owner", "scientist")
    if owners.segment:
        script.warm_up(load_optimiser, "owner")
    return linkage


def check_linkage(
    script: Script, shared: list[str], adversaries: Collection[str], links: TrueLinks
) -> bool:
    """`shared` is the scientist's account. An adversary's can fail the check, but not pass it."""
    is_true = shared == sorted(links.shared)
    if "scientist" in adversaries:
        script.warn(
            "The scientist is an adversary. The shared IDs and the accuracy are its own account, "
            "and nothing confirms them."
        )
    if "scientist" not in adversaries or not is_true:
        script.check("the shared IDs are the true intersection", is_true)
    return is_true


def linkage_result(data: Data, shared: list[str], links: TrueLinks) -> dict[str, Any]:
    members = {name: own for name, own in data.keys.items() if name in links.keys}
    return {
        "shared_by_key": shared_by_key(shared, links.pass_count),
        "match_rate": match_rates(shared, members),
        **count_blanks(data.tables),
    }
