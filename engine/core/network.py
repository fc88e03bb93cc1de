"""Links between parties, and each party's own machine: what they are, not who is using them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.core.clock import NS_PER_S

UNLIMITED = 0
"""As a rate in bits a second."""

End = int | str
"""A party, or a role."""


class Link(NamedTuple):
    latency_ns: int
    bits_per_s: int


class LinkForEach(NamedTuple):
    """Values that differ among the members of a role."""

    members: Sequence[int]
    latencies_ns: Sequence[int]
    bits_per_s: Sequence[int]
    is_by_sender: bool
    """Whether `members` are the senders, or else the receivers."""

    def between(self, sender: int, receiver: int) -> Link:
        place = self.members.index(sender if self.is_by_sender else receiver)
        return Link(self.latencies_ns[place], self.bits_per_s[place])


NETWORKS = {
    "ideal": Link(0, UNLIMITED),
    "lan": Link(500_000, 10_000_000_000),
    "wan": Link(40_000_000, 100_000_000),
    "mobile": Link(80_000_000, 5_000_000),
}


def transfer_ns(size: int, bits_per_s: int) -> int:
    """Rounded up to a whole nanosecond."""
    if bits_per_s == UNLIMITED:
        return 0
    return (8 * size * NS_PER_S + bits_per_s - 1) // bits_per_s


@dataclass
class Network:
    default: Link
    least_latency_ns: int = 0
    """Of all links. Nothing that a party does can reach another sooner."""
    links: dict[tuple[End, End], int] = field(default_factory=dict)
    """From a sender to a receiver: the place in `declared`, in which the last one wins."""
    declared: list[Link | LinkForEach] = field(default_factory=list)
    secure: set[tuple[End, End]] = field(default_factory=set)
    servers: set[End] = field(default_factory=set)
    among_servers: Link = NETWORKS["wan"]
    """In place of `default`, if both ends are servers."""
    # By party, or empty if nobody has a machine.
    uplinks: "array[int]" = field(default_factory=lambda: array("q"))
    downlinks: "array[int]" = field(default_factory=lambda: array("q"))
    slowdowns: "array[float]" = field(default_factory=lambda: array("d"))

    def between(
        self, sender: int, sender_role: str, receiver: int, receiver_role: str
    ) -> tuple[Link | LinkForEach, bool]:
        """The link, and whether it is secure."""
        ways = (
            (sender, receiver),
            (sender, receiver_role),
            (sender_role, receiver),
            (sender_role, receiver_role),
        )
        place = max([self.links.get(way, -1) for way in ways])
        is_secure = not self.secure.isdisjoint(ways)
        if place >= 0:
            return self.declared[place], is_secure
        are_servers = self.servers and any(self.servers.issuperset(way) for way in ways)
        return self.among_servers if are_servers else self.default, is_secure

    def has_downlink_queue(self, party: int) -> bool:
        return bool(self.downlinks) and self.downlinks[party] != UNLIMITED
