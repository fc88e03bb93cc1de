"""An auditor of a set intersection. It attacks each view on its own: no two are pooled."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine import Party, View
from parties.attacks.membership import Dictionary, open_hints, search_mail
from parties.psi.linkage import Linkage
from parties.psi.passes import Keys


class Learnt(NamedTuple):
    named: dict[str, dict[str, np.ndarray]]
    """By view and other party, the places in the dictionary of the IDs that it is found to hold."""
    is_complete: bool
    """False if the leader's hints could not be attacked."""


async def attack_linkage(
    me: Party,
    views: Mapping[str, View],
    linkage: Linkage,
    leader_keys: Keys,
    shared: Sequence[Sequence[str]],
    dictionary: Sequence[str],
    topics: str,
) -> Learnt:
    """Every party tries the `dictionary`. `shared` has some of the IDs that each pass found."""
    tried, named, is_complete = Dictionary(dictionary), {}, True
    for name, view in views.items():
        holders = search_mail(view, tried, linkage, topics, len(shared))
        if name == linkage.members[0]:
            for count, controls in enumerate(shared, 1):
                opened = open_hints(view, leader_keys[:count], controls, tried.items, linkage)
                is_complete &= opened is not None
                for other, found in (opened or {}).items():
                    holders[other] |= found
        named[name] = {other: np.flatnonzero(found) for other, found in holders.items()}
    return Learnt(named, is_complete)
