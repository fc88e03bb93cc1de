"""Cheats in a set intersection. The IDs that they ask about are `GUESS`, and `id-0` and so on."""

import numpy as np

from benchmarks.psi import fitting_guesses
from engine import DROP
from parties.crypto import active_oprf, okvs
from parties.psi import active, tags
from parties.psi.announcement import announce
from parties.psi.intersection import share_zero, unmask_hints
from parties.psi.items import TAG, are_zero, hash_ids

GUESS = "guess"


async def brings_too_many(me, honest):
    honest.inputs["ids"] = [f"id-{n}" for n in range(5000)]
    return await honest()


async def uses_the_spare_rows(me, honest):
    """140 IDs take no more rows than 112."""
    honest.inputs["ids"] = [f"id-{n}" for n in range(140)]
    return await honest()


async def announces_113_ids(me, honest):
    many = np.arange(2 * 113, dtype=np.uint64).reshape(-1, 2)
    me.on_send(lambda to, topic, own: many if topic == "psi result" else own)
    return await honest()


async def fills_every_row(me, honest):
    """A leader of two, who ends by saying how many of its guesses were right."""
    linkage, seed = honest.inputs["linkage"], bytes(16)
    other, rows = linkage.members[1], linkage.max_rows(me.name)
    guesses = fitting_guesses(seed, hash_ids([f"id-{n}" for n in range(5000)]), rows)
    shares = await share_zero(me, guesses, linkage)
    receiver = active_oprf.Receiver(seed, guesses[:0], linkage.max_ids[me.name])
    receiver.items, receiver.keys = guesses, okvs.Keys(seed, guesses)
    receiver._columns = active_oprf.transpose(receiver._make_table())
    shares ^= receiver.values(await active.ask(me, other, receiver, linkage))
    hint_seed, hint = await active.receive_hint(me, other, receiver, linkage)
    shares ^= okvs.Keys(hint_seed, guesses).decode(hint)
    found = np.flatnonzero(are_zero(shares))[: linkage.max_ids[me.name]]
    await announce(me, guesses[found], shares[found, TAG], linkage)
    await me.send(other, "learnt", int(are_zero(shares).sum()))


async def _unmask(me, linkage, ids):
    items = hash_ids(ids)
    own = await share_zero(me, items, linkage)
    return items, own, [each async for each in unmask_hints(me, items, linkage)]


async def announces_a_guess_from_its_table(me, honest):
    """With the best proof that it can make."""
    linkage = honest.inputs["linkage"]
    items, own, theirs = await _unmask(me, linkage, [GUESS])
    await announce(me, items, np.bitwise_xor.reduce([own, *theirs])[:, TAG], linkage)


async def announces_a_guess_from_outside_its_table(me, honest):
    me.on_send(lambda to, topic, own: hash_ids([GUESS]) if topic == "psi result" else own)
    return await honest()


async def announces_a_guess_to_one(me, honest):
    asked = ("owner-1", "psi result")
    me.on_send(lambda to, topic, own: hash_ids([GUESS]) if (to, topic) == asked else own)
    return await honest()


async def _announce_to_each(me, linkage, ids, lists):
    """Each list is of places in `ids`, and comes with its own true proof."""
    items, own, theirs = await _unmask(me, linkage, ids)
    total = np.bitwise_xor.reduce([own, *theirs])
    others = linkage.members[1:]
    commitments = [await me.recv(other, "psi commitment") for other in others]
    for other, places in zip(others, lists, strict=True):
        await me.send(other, "psi result", items[places])
        await me.send(other, "psi proof", tags.make_proof(commitments, total[places, TAG]))


async def leaves_ids_out(me, honest):
    await _announce_to_each(me, honest.inputs["linkage"], ["id-0", "id-1"], [[0], [0]])


async def tells_each_another_truth(me, honest):
    await _announce_to_each(me, honest.inputs["linkage"], ["id-0", "id-1"], [[0], [1]])


async def announces_an_id_twice(me, honest):
    await _announce_to_each(me, honest.inputs["linkage"], ["id-0"], [[0, 0], [0, 0]])


async def waits_for_a_key(me, honest):
    """With `passes_a_key_on` as owner-3, it proves to owner-2 an ID that owner-1 lacks."""
    linkage = honest.inputs["linkage"]
    items, _, (_, second, _) = await _unmask(me, linkage, [GUESS])
    commitments = [await me.recv(other, "psi commitment") for other in linkage.members[1:]]
    await me.send("owner-1", "psi result", items)
    await me.send("owner-1", "psi proof", bytes(32))
    first_key, ally_key = await me.recv("owner-3", "keys")
    tag = tags.tag_part("owner-1", first_key, items) ^ tags.tag_part("owner-3", ally_key, items)
    proof = tags.make_proof([*commitments[:2], tags.commitment_to(ally_key)], tag ^ second[:, TAG])
    await me.send("owner-2", "psi result", items)
    await me.send("owner-2", "psi proof", proof)
    await me.send("owner-3", "digest", tags.sha256(proof + items.tobytes()).digest())


async def passes_a_key_on(me, honest):
    linkage, key = honest.inputs["linkage"], bytes(16)
    await me.send("owner-0", "psi commitment", tags.commitment_to(key))
    await active.answer(me, hash_ids([]), np.zeros((0, 4), np.uint64), linkage)
    _, first_key = await me.recv("owner-1", "psi echo")
    await me.send("owner-0", "keys", [first_key, key])
    await me.send("owner-2", "psi echo", [await me.recv("owner-0", "digest"), key])


async def changes_its_key(me, honest):
    me.on_send(lambda to, topic, own: [own[0], bytes(16)] if topic == "psi echo" else own)
    return await honest()


def _holding_back(held):
    async def adversary(me, honest):
        me.on_send(lambda to, topic, own: DROP if topic == held else own)
        return await honest()

    return adversary


holds_back_corrections = _holding_back("psi corrections")
holds_back_response = _holding_back("psi response")
holds_back_result = _holding_back("psi result")
holds_back_proof = _holding_back("psi proof")
