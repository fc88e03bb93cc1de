"""Tests guessed IDs against a set intersection, as a leader who played `probe` can afterwards."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import Party, View
from parties.psi.intersection import PROTOCOLS, share_zero
from parties.psi.items import hash_ids
from parties.psi.linkage import Linkage
from parties.psi.passes import Keys, reach_last_pass
from parties.psi.probing import are_held, probe


class Tested(NamedTuple):
    is_held: NDArray[np.bool_]
    """By all the other parties, or with pairwise linkage by the first of them."""
    known_bits: int
    key_bits: int


async def try_guesses(
    me: Party,
    views: Mapping[str, View],
    keys: Keys,
    linkage: Linkage,
    guesses: Sequence[Sequence[str]],
) -> dict[int, Tested]:
    """By each pass in which the leader, whose view and keys these are, cheated so."""
    (view,) = views.values()
    by_pass = (
        view.replay(_probe_again, keys=keys[:count], linkage=linkage, guesses=own)
        for count, own in enumerate(guesses, 1)
    )
    return {number: tested for number, tested in enumerate(by_pass) if tested}


async def _probe_again(
    me: Party, keys: Keys, linkage: Linkage, guesses: Sequence[str]
) -> Tested | None:
    if not me.cheats("probe"):
        return None
    ids, agreed = await reach_last_pass(me, keys, linkage)
    if agreed is None:
        return None
    items = hash_ids([*ids, *guesses])
    own, guessed = slice(len(ids)), slice(len(ids), None)
    shares = await share_zero(me, items, agreed)
    _, victims = await probe(me, items[own], shares[own], agreed, PROTOCOLS[agreed.security])
    theirs = [victim.share(items[guessed], victim.secret) for victim in victims]
    return Tested(
        are_held(theirs, shares[guessed], agreed)[0],
        sum(victim.known_bits for victim in victims),
        sum(64 * victim.errors.shape[1] for victim in victims),
    )
