"""The options of the set intersection that `psi` and `vertical` both run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from engine import BadInput, Options, Script
from parties.psi.linkage import Linkage, LinkageKind, Security, rounded_up
from parties.tables.identifiers import MAX_IDS
from scenarios.common.options import require_range

MAX_IDS_IN_ALL = 10**8


@dataclass(frozen=True)
class LinkageOptions(Options):
    """What the parties agree on before they intersect their IDs.

    Args:
        linkage: The pairwise way shows the leader its overlap with each party. It is there for
            comparison.
        security: With passive, the intersection is a little cheaper, and a party who cheats in it
            can read another's IDs.
        max_ids: The most IDs that a party may bring for each key. Every set is padded to this size.
            Default: each party's own size, rounded up by at most a quarter.
    """

    linkage: LinkageKind = "multiparty"
    security: Security = "active"
    max_ids: Annotated[int, Meta(ge=1, le=MAX_IDS)] | None = None

    def require_room(self, script: Script, sizes: Sequence[int]) -> None:
        """For members with so many IDs each. Padding takes about as much memory as an ID."""
        require_range("--max-ids", self.max_ids, 1, MAX_IDS_IN_ALL // len(sizes))
        padded = sum(self.max_ids or size for size in sizes)
        advice = "Lower --max-ids." if self.max_ids else "Use fewer IDs, or fewer owners."
        script.require_memory(300 * padded, advice, driver_bytes=70 * sum(sizes))

    def agree(self, ids: Mapping[str, Collection[str]]) -> Linkage:
        """`ids` has an ID for each row that a member brings, with the leader's first."""
        max_ids = {name: self.max_ids or rounded_up(len(own)) for name, own in ids.items()}
        largest = max(ids, key=lambda name: len(ids[name]))
        if len(ids[largest]) > max_ids[largest]:
            raise BadInput(
                f"{largest} has {len(ids[largest]):,} IDs, which is more than --max-ids "
                f"{self.max_ids}. Raise --max-ids, or leave it out."
            )
        return Linkage(list(ids), max_ids, self.linkage, self.security)
