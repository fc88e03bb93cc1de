"""A host among the others: it exchanges parcels with them, and takes its turn with the baton."""

from collections.abc import Iterable
from itertools import islice
from time import perf_counter
from typing import NamedTuple

from engine.core.assignment import Assignment
from engine.core.baton import Baton
from engine.core.clock import NEVER
from engine.core.due import Due
from engine.core.host import Host
from engine.core.leading import Lookahead
from engine.core.packets import Packet
from engine.core.world import World


class Parcel(NamedTuple):
    """All that goes from one host to another at a time. Between two hosts, they keep order."""

    source: int
    packet: Packet | None = None
    lead: Due | None = None
    baton: Baton | None = None


class Station:
    def __init__(self, world: World, assignment: Assignment) -> None:
        self.host = Host(world, assignment)
        self.has_settled = False
        """Whether it has found that no host can move, and that nothing is in flight."""
        self.work_s = 0.0
        """The real time of all its host's turns."""
        self._id = assignment.host
        self._host_count = len(world.cast.group_on)
        self._lookahead = Lookahead(world)
        self._baton: Baton | None = None
        self._sent = [0] * self._host_count
        self._received = [0] * self._host_count
        self._unnoted: dict[int, int] = {}
        """The receivers of parcels that the baton does not know of, with the earliest arrival."""

    @property
    def is_busy(self) -> bool:
        return self.host.is_busy or self._can_use_baton()

    @property
    def parcels_sent(self) -> int:
        return sum(self._sent)

    def begin(self) -> None:
        """At the start, and after all have settled. Every station must be told before any runs."""
        self.has_settled = False
        if self._id == 0:
            self._baton = Baton.new(self._host_count)

    def accept(self, parcel: Parcel) -> None:
        source, packet, lead, baton = parcel
        self._received[source] += 1
        if packet is not None:
            self.host.accept(packet)
        if lead is not None:
            self.host.lead(lead)
        if baton is not None:
            self._baton = baton

    def run(self, budget_s: float) -> dict[int, Parcel]:
        """Work until there is something to send or the time is up. Returns parcels by receiver."""
        host, stop_s, parcels = self.host, perf_counter() + budget_s, dict[int, Parcel]()
        while True:
            earlier = set(self._unnoted)
            if host.is_busy:
                started_s = perf_counter()
                for receiver, packet in host.run(stop_s - started_s):
                    parcels[receiver] = Parcel(self._id, packet)
                self.work_s += perf_counter() - started_s
                if parcels:
                    self._count(parcels, host.take_earliest_arrival_ns())
            if host.is_busy or not self._can_use_baton():
                return parcels
            self._use_baton(parcels, earlier)
            if parcels or not host.is_busy or perf_counter() > stop_s:
                return parcels

    def _can_use_baton(self) -> bool:
        if self._baton is None:
            return False
        expected = self._baton.unseen.get(self._id)
        return not expected or all(self._received[host] >= expected[host] for host in expected)

    def _use_baton(self, parcels: dict[int, Parcel], earlier: set[int]) -> None:
        """Give out leads, pass the baton on, or find that all have settled.

        `parcels` have yet to leave. The hosts in `earlier` were sent others before.
        """
        baton = self._baton
        assert baton
        baton.enter(self._id, self.host.outlook())
        fresh = {host for host in self._unnoted.keys() - earlier if host not in baton.unseen}
        for receiver, earliest_ns in self._unnoted.items():
            baton.note_parcels(self._id, receiver, self._sent[receiver], earliest_ns)
        self._unnoted.clear()

        # Those who may be able to go on are seen first, so that all get their leads together.
        unseen = dict(islice(baton.limits(self._lookahead, only_unseen=True), 1))
        limits = dict(islice(baton.limits(self._lookahead), 2 if unseen else None))
        if self._id in limits and not unseen:
            self.host.lead(limits.pop(self._id))
            for host, limit in limits.items():
                parcels[host] = Parcel(self._id, lead=limit)
            self._count(limits, NEVER)
            return
        self._baton = None
        if (holder := next(iter(unseen or limits or baton.unseen), None)) is None:
            self.has_settled = True
            return
        # If only the next holder can go on, its lead comes along, which saves it a look. Not so if
        # it has had mail before: it may have sent something, and a lead must allow for the answer.
        is_quiet = holder in fresh or holder not in baton.unseen
        lead = limits.get(holder) if len(limits) == 1 and is_quiet else None
        packet = parcels[holder].packet if holder in parcels else None
        if packet is None:
            self._sent[holder] += 1
        parcels[holder] = Parcel(self._id, packet, lead, baton)

    def _count(self, receivers: Iterable[int], earliest_ns: int) -> None:
        for receiver in receivers:
            self._sent[receiver] += 1
            self._unnoted[receiver] = min(earliest_ns, self._unnoted.get(receiver, NEVER))
