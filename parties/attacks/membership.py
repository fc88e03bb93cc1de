"""Finds out which IDs each other party holds, from one party's view of a set intersection.

The attacker has a dictionary of IDs to try, and looks for three kinds of leak: an ID or its hash
sent in the open, corrections without their masks, and hints that the leader can open for an ID that
not all hold. Each test is a match of 64 bits or more, so an ID that it names is certain. It only
reads the run, and does not measure what a party could gain by deviating.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from engine import Party, View
from parties.crypto import okvs
from parties.crypto.blocks import Words, transpose
from parties.crypto.ot_extension import hash_rows
from parties.psi.intersection import PROTOCOLS, agree_keys
from parties.psi.items import are_zero, hash_ids, zero_shares
from parties.psi.linkage import Linkage
from parties.psi.passes import Keys, reach_last_pass

Named = dict[str, NDArray[np.bool_]]
"""For each other party, which IDs of the dictionary it is found to hold."""

_SIEVE_BITS = 24


class Dictionary:
    """The IDs to try, as items."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.items = hash_ids(ids)
        # A view has millions of words. Their top bits rule out nearly all, without a sort.
        self._sieve = np.zeros(2**_SIEVE_BITS, bool)
        self._sieve[self._top_bits(self.items[:, 0])] = True

    def among(self, words: Words) -> NDArray[np.bool_]:
        """Which of the IDs have their hash's first word among these."""
        return np.isin(self.items[:, 0], words[self._sieve[self._top_bits(words)]])

    @staticmethod
    def _top_bits(words: Words) -> NDArray[np.int64]:
        return (words >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def search_mail(
    view: View, dictionary: Dictionary, linkage: Linkage, topics: str, pass_count: int
) -> Named:
    """What the mail on those topics gives away, without the party's own secrets."""
    leader, items = linkage.members[0], dictionary.items
    named = {each: np.zeros(len(items), bool) for each in linkage.members if each != view.name}
    for message in view.received(topics):
        if message.sender in named and (parts := list(_words(message.payload))):
            named[message.sender] |= dictionary.among(np.concatenate(parts))
    if view.name != leader:
        for number in range(pass_count):
            named[leader] |= _read_corrections(view, items, replace(linkage, pass_number=number))
    return named


def open_hints(
    view: View, keys: Keys, shared: Sequence[str], items: Words, linkage: Linkage
) -> Named | None:
    """What the leader finds in the hints, which it can open at the IDs that it knows are `shared`.

    Those are the hints of the last pass that `keys` has.
    None if it fails even there. It then has other secrets than the replay drew, as after a restart.
    """
    tried = np.vstack([items, hash_ids(shared)])
    named: Named = view.replay(_open_last_hints, own=keys, items=tried, linkage=linkage)
    if shared and not any(found[len(items) :].any() for found in named.values()):
        return None
    return {other: found[: len(items)] for other, found in named.items()}


def _words(payload: object) -> Iterator[Words]:
    """All in a payload that could be the first word of an ID's hash. A text may be the ID."""
    if isinstance(payload, np.ndarray):
        yield from _words(payload.tobytes())
    elif isinstance(payload, bytes):
        yield np.frombuffer(payload, np.uint64, len(payload) // 8)
    elif isinstance(payload, str):
        yield hash_ids([payload])[:, 0]
    elif isinstance(payload, Mapping):
        yield from _words([*payload, *payload.values()])
    elif isinstance(payload, list | tuple):
        for part in payload:
            yield from _words(part)


def _read_corrections(view: View, items: Words, linkage: Linkage) -> NDArray[np.bool_]:
    """Unless they are masked, the corrections are the leader's table of code words."""
    leader, protocol = linkage.members[0], PROTOCOLS[linkage.security]
    found = np.zeros(len(items), bool)
    from_leader = (
        each for each in view.received(linkage.topic("corrections")) if each.sender == leader
    )
    for message in islice(from_leader, 1):  # The party never read any more, nor checked them.
        seed, _, corrections = protocol.read_corrections(leader, message.payload)
        code, table = protocol.Receiver(seed, items[:0]), transpose(corrections)
        read = okvs.Keys(seed, items).decode(table[: len(table) - code.extra_rows])
        found |= (read == code.code_words(items)).all(axis=1)
    return found


async def _open_last_hints(me: Party, own: Keys, items: Words, linkage: Linkage) -> Named:
    """The earlier passes are played as they were, since they draw on the same randomness."""
    ids, agreed = await reach_last_pass(me, own, linkage)
    return await _open_hints(me, hash_ids(ids), items, agreed) if agreed else {}


async def _open_hints(me: Party, own: Words, items: Words, linkage: Linkage) -> Named:
    """The leader's part, but it tries each hint alone, at every item, with and without a mask."""
    protocol, others = PROTOCOLS[linkage.security], linkage.members[1:]
    words, pair_keys = protocol.Receiver.value_words, await agree_keys(me, linkage)
    receiver = protocol.Receiver(me.random_bytes(16), own, linkage.max_ids[me.name])
    keys, named = okvs.Keys(receiver.seed, items), {}
    totals = np.zeros((2, len(items), words), np.uint64)
    for place, other in enumerate(others):
        table = await protocol.ask(me, other, receiver, linkage)
        mask = hash_rows(items, keys.decode(table[: linkage.max_rows(me.name)]), words)
        seed, hint = await protocol.receive_hint(me, other, receiver, linkage)
        bare = okvs.Keys(seed, items).decode(hint)
        shares = np.array([bare, bare ^ mask])
        # The leader knows the part of a share that comes from its own key. The rest must hide it.
        rest = shares ^ zero_shares(pair_keys[place : place + 1], items, words)
        named[other] = (are_zero(shares) | are_zero(rest)).any(axis=0)
        totals ^= rest
    is_held_by_all = np.asarray(are_zero(totals).any(axis=0))
    return {other: found | is_held_by_all for other, found in named.items()}
