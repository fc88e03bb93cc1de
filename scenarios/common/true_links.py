"""What a linkage should find, worked out in the clear, and what a run's result says of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from parties.psi.passes import Keys, id_in_pass, offered


@dataclass(frozen=True, eq=False)
class TrueLinks:
    """For checks and audits. No party could know this."""

    keys: Mapping[str, Keys]
    """By member, with the leader's first."""

    @property
    def pass_count(self) -> int:
        return len(next(iter(self.keys.values())))

    @cached_property
    def by_pass(self) -> list[set[str]]:
        """The IDs that each pass finds."""
        if self.pass_count == 1:  # Spares the largest runs a dictionary for each member.
            first, *rest = (ids for (ids,) in self.keys.values())
            common = set(first).intersection(*rest)
            common.discard("")
            return [common]
        found = []
        linked_rows: list[list[int]] = [[] for _ in self.keys]
        for number in range(self.pass_count):
            offers = [
                offered(own[number], number, rows)
                for own, rows in zip(self.keys.values(), linked_rows, strict=True)
            ]
            found.append(set(offers[0]).intersection(*offers[1:]))
            for rows, offer in zip(linked_rows, offers, strict=True):
                rows += [offer[each] for each in found[-1]]
        return found

    @cached_property
    def shared(self) -> set[str]:
        return self.by_pass[0] if self.pass_count == 1 else set().union(*self.by_pass)

    def matches(self, found: Collection[str]) -> bool:
        return len(found) == len(self.shared) and not self.shared.difference(found)

    def held_by(self, member: str) -> list[str]:
        """Every ID that its rows have in any pass, whether or not it brings it there."""
        passes = enumerate(self.keys[member])
        return [id_in_pass(key, number) for number, keys in passes for key in keys if key]


def rows_named(keys: Keys, shared: Collection[str]) -> dict[str, int]:
    """A member's row for each of those IDs that it has. After a cheat, it may lack some."""
    found = set(shared)
    rows: dict[str, int] = {}
    for number, own in enumerate(keys):
        offer = offered(own, number, rows.values())
        rows |= {each: row for each, row in offer.items() if each in found}
    return rows


def row_names(keys: Keys, shared: Collection[str]) -> list[str]:
    """A distinct text for each row, which for a linked one is its shared ID."""
    names = {row: each for each, row in rows_named(keys, shared).items()}
    return [names.get(row, f" row {row}") for row in range(len(keys[0]))]


def match_rates(
    shared: Collection[str], keys: Mapping[str, Keys], all_hold_them: bool = False
) -> dict[str, float]:
    """By party, the share of its rows that are among those found. A cheat may name others."""
    if all_hold_them:
        return {name: len(shared) / len(own[0]) for name, own in keys.items()}
    found = set(shared)

    def count(own: Keys) -> int:
        return len(found.intersection(own[0]) if len(own) == 1 else rows_named(own, found))

    return {name: count(own) / len(own[0]) for name, own in keys.items()}


def shared_by_key(shared: Sequence[str], pass_count: int) -> list[int]:
    """How many rows each pass linked."""
    prefixes = (id_in_pass("", number) for number in range(1, pass_count))
    later = [sum(each.startswith(prefix) for each in shared) for prefix in prefixes]
    return [len(shared) - sum(later), *later]
