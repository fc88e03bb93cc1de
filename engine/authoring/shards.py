"""Crowds that do a party's work for it, so that an option which names the party covers them."""

from collections.abc import Container
from typing import NamedTuple

from engine.core.cast import Cast
from engine.util.errors import BadInput


class Sharded(NamedTuple):
    role: str
    """Of its shards."""
    advice: str | None
    """What to tell a user who did not ask for them. None if the user did."""


class Shards:
    """Names are looked up only for the play, so they may be declared before they are cast."""

    def __init__(self, cast: Cast) -> None:
        self.declared: dict[str, Sharded] = {}
        """By the party's name."""
        self._cast = cast

    def among(self, parties: Container[int]) -> dict[int, Sharded]:
        """Those of them that have shards."""
        known = ((self._cast.party(name), each) for name, each in self.declared.items())
        return {party: each for party, each in known if party in parties}

    def owners(self, parties: Container[int]) -> dict[int, int]:
        """For each shard of these parties, whose it is."""
        sharded = self.among(parties).items()
        return {shard: party for party, each in sharded for shard in self._cast.crowd(each.role)}

    def refuse_unasked(self, parties: Container[int], option: str, why: str) -> None:
        """For an option that cannot cover their shards, of which its user may know nothing."""
        for party, (role, advice) in self.among(parties).items():
            if advice is not None:
                raise BadInput(
                    f"{option}: in this run the {len(self._cast.crowd(role)):,} members of "
                    f'"{role}" do the work of {self._cast.name(party)}, and {why}. {advice}'
                )
