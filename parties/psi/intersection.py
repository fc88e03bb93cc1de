"""The role of a member of a set intersection: the leader's part, and that of every other."""

from collections.abc import AsyncIterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from engine import Abort, Party
from parties.crypto import okvs
from parties.crypto.blocks import Words
from parties.payloads import receive
from parties.psi import active, forms, passive
from parties.psi.announcement import announce, hear_announcement
from parties.psi.items import TAG, are_zero, hash_ids, zero_shares
from parties.psi.linkage import MEMBER_TIMEOUT_S, Linkage
from parties.psi.probing import probe
from parties.psi.tags import commitment_to, tag_part

PROTOCOLS = {"passive": passive, "active": active}


async def find_shared_ids(me: Party, ids: Sequence[str], linkage: Linkage) -> list[str]:
    """Those of these distinct IDs that every member holds, sorted."""
    with me.phase("hash IDs"):
        items = hash_ids(ids)
    with me.phase("share zero"):
        shares = await share_zero(me, items, linkage)
    take_part = _lead if me.name == linkage.members[0] else _follow
    is_shared = await take_part(me, items, shares, linkage)
    return sorted(compress(ids, is_shared.tolist()))


async def share_zero(me: Party, items: Words, linkage: Linkage) -> Words:
    """This party's share of zero for each item, as wide as the protocol's hints.

    Each pair of members agrees on a key, and both XOR that key's PRF of the item into their
    shares. So the shares of all members cancel.
    """
    words = PROTOCOLS[linkage.security].Receiver.value_words
    return zero_shares(await agree_keys(me, linkage), items, words)


async def agree_keys(me: Party, linkage: Linkage) -> list[bytes]:
    """A key with each later member, and then each earlier one. Pairwise linkage has none."""
    keys: list[bytes] = []
    if linkage.kind == "multiparty":
        place = linkage.members.index(me.name)
        for later in linkage.members[place + 1 :]:
            keys.append(me.random_bytes(16))
            await me.send(later, linkage.topic("key"), keys[-1])
        for earlier in linkage.members[:place]:
            keys.append(
                await receive(me, earlier, linkage.topic("key"), forms.KEY, MEMBER_TIMEOUT_S)
            )
    return keys


async def _lead(me: Party, items: Words, shares: Words, linkage: Linkage) -> NDArray[np.bool_]:
    with me.phase("intersect"):
        is_shared, total = np.ones(len(items), bool), shares.copy()
        async for theirs in _collect_shares(me, items, shares, linkage):
            total ^= theirs
            if linkage.kind == "pairwise":
                is_shared &= are_zero(theirs)
        is_shared &= are_zero(total)
        # A hint has spare rows, and allies can pool theirs, so its size alone does not bound this.
        if is_shared.sum() > linkage.max_shared:
            raise Abort(
                f"more IDs matched than the {linkage.max_shared:,} agreed for the smallest set, "
                "so a member brought more than it may"
            )
    with me.phase("announce"):
        await announce(me, items[is_shared], total[is_shared, TAG], linkage)
    return is_shared


async def _follow(me: Party, items: Words, shares: Words, linkage: Linkage) -> NDArray[np.bool_]:
    with me.phase("intersect"):
        tag_key = None
        if linkage.security == "active":
            tag_key = me.random_bytes(16)
            await me.send(linkage.members[0], linkage.topic("commitment"), commitment_to(tag_key))
            shares[:, TAG] ^= tag_part(me.name, tag_key, items)
        await PROTOCOLS[linkage.security].answer(me, items, shares, linkage)
    with me.phase("announce"):
        return await hear_announcement(me, items, tag_key, linkage)


async def _collect_shares(
    me: Party, items: Words, shares: Words, linkage: Linkage
) -> AsyncIterator[Words]:
    if me.cheats("probe"):
        found, _ = await probe(me, items, shares, linkage, PROTOCOLS[linkage.security])
        for theirs in found:
            yield theirs
    else:
        async for theirs in unmask_hints(me, items, linkage):
            yield theirs


async def unmask_hints(me: Party, items: Words, linkage: Linkage) -> AsyncIterator[Words]:
    """From each other party: its share where it holds the item, and else random bits."""
    protocol, others = PROTOCOLS[linkage.security], linkage.members[1:]
    receiver = protocol.Receiver(me.random_bytes(16), items, linkage.max_ids[me.name])
    masks = [receiver.values(await protocol.ask(me, other, receiver, linkage)) for other in others]
    for other, mask in zip(others, masks, strict=True):
        seed, hint = await protocol.receive_hint(me, other, receiver, linkage)
        keys = receiver.keys if seed == receiver.seed else okvs.Keys(seed, items)
        yield keys.decode(hint) ^ mask
