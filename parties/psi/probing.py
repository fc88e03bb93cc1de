"""The leader's cheat `probe`: it learns the others' PRF keys, and still finds the right IDs.

It flips one bit in the code word of each ID, for one other party. The PRF at that ID then depends
on one bit of that party's secret. If the ID is shared, one of the two guesses unmasks the hint.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from engine import Party
from parties.crypto import okvs, ot_extension
from parties.crypto.blocks import Words
from parties.crypto.ot_extension import hash_rows
from parties.psi.items import are_zero
from parties.psi.linkage import Linkage


@dataclass(eq=False)
class Victim:
    """All that the leader has of one other party."""

    receiver: ot_extension.Receiver
    errors: Words
    table: Words
    """P, with the errors in it."""
    random_table: Words
    hint: tuple[bytes, Words] | None = None
    secret: Words | None = None
    """Its bits that are known to be 1."""
    known_bits: int = 0

    def share(self, items: Words, secret: Words | None) -> Words:
        """Its share of zero where it holds the item, if that is its secret."""
        assert self.hint
        assert secret is not None
        keys, (seed, hint) = okvs.Keys(self.receiver.seed, items), self.hint
        differences = keys.decode(self.table) ^ self.receiver.code_words(items)
        rows = keys.decode(self.random_table[: len(self.table)]) ^ (differences & secret)
        return okvs.Keys(seed, items).decode(hint) ^ hash_rows(items, rows, hint.shape[1])


async def probe(
    me: Party, items: Words, shares: Words, linkage: Linkage, protocol: ModuleType
) -> tuple[list[Words], list[Victim]]:
    """Each other party's shares, as an honest leader would find them, and the victims."""
    seed, others, victims = me.random_bytes(16), linkage.members[1:], []
    for number, other in enumerate(others):
        receiver = protocol.Receiver(seed, items, linkage.max_ids[me.name])
        errors = np.zeros_like(receiver.code_words(items))
        rows = np.arange(number, len(items), len(others))
        word, bit = np.divmod(np.arange(len(rows), dtype=np.uint64) % (64 * errors.shape[1]), 64)
        errors[rows, word] = 1 << bit
        table = receiver.flip(errors)
        victims.append(
            Victim(receiver, errors, table, await protocol.ask(me, other, receiver, linkage))
        )
    for other, victim in zip(others, victims, strict=True):
        victim.hint = await protocol.receive_hint(me, other, victim.receiver, linkage)

    zeros = np.zeros(victims[0].errors.shape[1], np.uint64)
    shares_if_0 = [victim.share(items, zeros) for victim in victims]
    shares_if_1 = [victim.share(items, ~zeros) for victim in victims]
    if_0, if_1 = are_held(shares_if_0, shares, linkage), are_held(shares_if_1, shares, linkage)
    for victim, is_0, is_1 in zip(victims, if_0, if_1, strict=True):
        victim.secret = np.bitwise_or.reduce(victim.errors[is_1])
        known = np.bitwise_or.reduce(victim.errors[is_0 | is_1])
        victim.known_bits = int(np.unpackbits(known.view(np.uint8)).sum())
    return list(np.where(if_1[..., None], shares_if_1, shares_if_0)), victims


def are_held(theirs: list[Words], own: Words, linkage: Linkage) -> NDArray[np.bool_]:
    """By other party and item. With shares of zero, it shows only whether all of them hold it."""
    if linkage.kind == "multiparty":
        theirs = [np.bitwise_xor.reduce([own, *theirs])] * len(theirs)
    return are_zero(np.asarray(theirs))
