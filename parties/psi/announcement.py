"""The leader tells the others which IDs all hold. With active security, it proves that by `tags`.

A member must not look an unproved ID up in its set: whether it then aborts would tell the leader
whether it holds that ID.
"""

from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from engine import Abort, Party
from parties.crypto.blocks import Words
from parties.payloads import receive
from parties.psi import forms
from parties.psi.items import are_among
from parties.psi.linkage import LEADER_TIMEOUT_S, MEMBER_TIMEOUT_S, Linkage
from parties.psi.tags import expected_proof, make_proof


async def announce(me: Party, shared: Words, tags: Words, linkage: Linkage) -> None:
    """The leader's side. Only active security has tags."""
    others = linkage.members[1:]
    # Sorted, since the order of the leader's file is its own business.
    order = np.argsort(shared[:, 0])
    announced = shared[order]
    for other in others:
        await me.send(other, linkage.topic("result"), announced)
    if linkage.security == "active":
        commitments = [
            await receive(me, other, linkage.topic("commitment"), forms.HASH, MEMBER_TIMEOUT_S)
            for other in others
        ]
        proof = make_proof(commitments, tags[order])
        for other in others:
            await me.send(other, linkage.topic("proof"), proof)


async def hear_announcement(
    me: Party, items: Words, tag_key: bytes | None, linkage: Linkage
) -> NDArray[np.bool_]:
    """Which of this member's items were announced. Only active security has a tag key."""
    leader = linkage.members[0]
    announced = await receive(me, leader, linkage.topic("result"), forms.RESULT, LEADER_TIMEOUT_S)
    if len(announced) > linkage.max_shared:
        raise Abort(
            f"{leader} announced more IDs than the {linkage.max_shared:,} agreed for the "
            "smallest set"
        )
    if tag_key is not None:
        await _check_proof(me, announced, tag_key, linkage)
    is_shared = are_among(items, announced)
    if is_shared.sum() != len(announced):
        raise Abort(f"{leader} announced an ID twice, or one that {me.name} does not hold")
    return is_shared


async def _check_proof(me: Party, announced: Words, tag_key: bytes, linkage: Linkage) -> None:
    """The members compare what they heard, and pool their tag keys.

    A key leaves only once the list and its proof have come. So if all heard the same, the leader
    had fixed both before any ally could tell it a key.
    """
    leader, *others = linkage.members
    proof = await receive(me, leader, linkage.topic("proof"), forms.HASH, LEADER_TIMEOUT_S)
    digest = sha256(proof + announced.tobytes()).digest()
    peers = [other for other in others if other != me.name]
    for peer in peers:
        await me.send(peer, linkage.topic("echo"), [digest, tag_key])

    keys = {me.name: tag_key}
    for peer in peers:
        their_digest, keys[peer] = await receive(
            me, peer, linkage.topic("echo"), forms.ECHO, MEMBER_TIMEOUT_S
        )
        if their_digest != digest:
            raise Abort(f"{peer} says that {leader} gave it another announcement than {me.name}")
    if proof != expected_proof({other: keys[other] for other in others}, announced):
        doubt = ": it lied, or another member did about its tags" if peers else ""
        raise Abort(f"{leader} could not prove that all hold the IDs that it announced{doubt}")
