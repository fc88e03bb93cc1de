"""The leader and one other party, who both follow the protocol. `active` has the same names."""

from engine import Abort, Party
from parties.crypto import okvs, oprf
from parties.crypto.blocks import Words
from parties.payloads import check, receive
from parties.psi import forms
from parties.psi.items import make_hint
from parties.psi.linkage import LEADER_TIMEOUT_S, MEMBER_TIMEOUT_S, Linkage

Receiver = oprf.Receiver
_OFFERS = forms.offers(oprf.CODE_BITS)
_CORRECTIONS = forms.corrections(oprf.CODE_BITS, answer_size=32, extra_rows=0)
_HINT = forms.hint(Receiver.value_words)


async def ask(me: Party, other: str, receiver: Receiver, linkage: Linkage) -> Words:
    """The leader's side of the oblivious PRF. Returns the table from which its values come."""
    offers = await receive(me, other, linkage.topic("offers"), _OFFERS, 2 * MEMBER_TIMEOUT_S)
    try:
        answer, corrections, table = receiver.extend(offers, me.random_bytes)
    except ValueError:  # How X25519 refuses such a key.
        raise Abort(f'{other} sent a key of small order in "psi offers"') from None
    await me.send(other, linkage.topic("corrections"), [receiver.seed, answer, corrections])
    return table


async def receive_hint(
    me: Party, other: str, receiver: Receiver, linkage: Linkage
) -> tuple[bytes, Words]:
    """The seed of the hint's bands, and its table."""
    hint = await receive(me, other, linkage.topic("hint"), _HINT, MEMBER_TIMEOUT_S)
    linkage.check_size(other, "hint", len(hint))
    return receiver.seed, hint


async def answer(me: Party, items: Words, shares: Words, linkage: Linkage) -> None:
    """Send a hint that holds each item's share, under a mask that only its holders can compute."""
    leader = linkage.members[0]
    sender = oprf.Sender(me.random_bytes)
    await me.send(leader, linkage.topic("offers"), sender.offers)
    heard = await me.recv(leader, linkage.topic("corrections"), LEADER_TIMEOUT_S)
    seed, base_answer, corrections = read_corrections(leader, heard)
    linkage.check_size(leader, "table", 64 * corrections.shape[1])
    keys = okvs.Keys(seed, items)
    try:
        masks = sender.evaluate(seed, base_answer, corrections, items, keys)
    except ValueError:  # How X25519 refuses such a key.
        raise Abort(f'{leader} sent a key of small order in "psi corrections"') from None
    hint = make_hint(keys, shares ^ masks, linkage.max_ids[me.name], me.random_bytes(16))
    await me.send(leader, linkage.topic("hint"), hint)


def read_corrections(leader: str, payload: object) -> forms.Corrections:
    return check(leader, "psi corrections", payload, _CORRECTIONS)
