"""The leader and one other party, of whom either may cheat. `passive` has the same names."""

import numpy as np

from engine import Abort, Party
from parties.crypto import active_oprf, active_ot, okvs
from parties.crypto.blocks import Words
from parties.crypto.linear_code import CODE_BITS
from parties.payloads import array_of, check, receive
from parties.psi import forms
from parties.psi.items import make_hint
from parties.psi.linkage import LEADER_TIMEOUT_S, MEMBER_TIMEOUT_S, Linkage

Receiver = active_oprf.Receiver
_CORRECTIONS = forms.corrections(CODE_BITS, active_ot.ANSWER_SIZE, extra_rows=active_oprf.CHECKS)
_RESPONSE = array_of(np.uint64, active_oprf.CHECKS, 2 + CODE_BITS // 64)
_HINT = forms.seeded_hint(Receiver.value_words)


async def ask(me: Party, other: str, receiver: Receiver, linkage: Linkage) -> Words:
    """The leader's side of the oblivious PRF. Returns the table from which its values come."""
    offers = await receive(
        me, other, linkage.topic("offers"), forms.offers(CODE_BITS), 2 * MEMBER_TIMEOUT_S
    )
    answer, corrections, table = receiver.extend(offers, me.random_bytes)
    await me.send(other, linkage.topic("corrections"), [receiver.seed, answer, corrections])
    del corrections  # The largest thing in the protocol.
    challenge = await receive(me, other, linkage.topic("challenge"), forms.KEY, MEMBER_TIMEOUT_S)
    await me.send(other, linkage.topic("response"), receiver.respond(challenge, table))
    return table


async def receive_hint(
    me: Party, other: str, receiver: Receiver, linkage: Linkage
) -> tuple[bytes, Words]:
    """The seed of the hint's bands, and its table."""
    seed, hint = await receive(me, other, linkage.topic("hint"), _HINT, MEMBER_TIMEOUT_S)
    linkage.check_size(other, "hint", len(hint))
    return seed, hint


async def answer(me: Party, items: Words, shares: Words, linkage: Linkage) -> None:
    """As in `passive`, but nothing that depends on the items leaves before the check has passed."""
    leader = linkage.members[0]
    sender = active_oprf.Sender(me.random_bytes)
    await me.send(leader, linkage.topic("offers"), sender.offers)
    heard = await me.recv(leader, linkage.topic("corrections"), LEADER_TIMEOUT_S)
    seed, base_answer, corrections = read_corrections(leader, heard)
    linkage.check_size(leader, "table", 64 * corrections.shape[1] - active_oprf.CHECKS)
    # Only now is the table fixed. A leader who knew the challenge could make its errors cancel.
    challenge = me.random_bytes(16)
    await me.send(leader, linkage.topic("challenge"), challenge)
    table = sender.extend(base_answer, corrections)
    del heard, corrections

    response = await receive(me, leader, linkage.topic("response"), _RESPONSE, LEADER_TIMEOUT_S)
    if not sender.is_consistent(table, challenge, response):
        raise Abort(f"{leader} failed the consistency check: its table is not made of code words")
    masks = sender.evaluate(seed, table, items)
    del table
    # Under the leader's seed, IDs that it guessed could make the encoding fail, and so show.
    own_seed = me.random_bytes(16)
    keys = okvs.Keys(own_seed, items)
    hint = make_hint(keys, shares ^ masks, linkage.max_ids[me.name], me.random_bytes(16))
    await me.send(leader, linkage.topic("hint"), [own_seed, hint])


def read_corrections(leader: str, payload: object) -> forms.Corrections:
    return check(leader, "psi corrections", payload, _CORRECTIONS)
