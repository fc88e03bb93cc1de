"""A host among the others: it exchanges parcels with them, and takes its turn with the baton."""

from collections import Counter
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
        self._sent = Counter[int]()
        self._received = Counter[int]()
        self._unnoted: dict[int, int] = {}
        """The receivers of parcels that the baton does not know of, with the earliest arrival."""

    @property
    def is_busy(self) -> bool:
        return self.host.is_busy or self._can_use_baton()

    @property
    def parcels_sent(self) -> int:
        return self._sent.total()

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
        stop_s, parcels = perf_counter() + budget_s, dict[int, Parcel]()
        while True:
            if self.host.is_busy:
                started_s = perf_counter()
                for receiver, packet in self.host.run(stop_s - started_s):
                    parcels[receiver] = Parcel(self._id, packet)
                self.work_s += perf_counter() - started_s
                earliest_ns = self.host.take_earliest_arrival_ns()
                for receiver in parcels:
                    self._count(receiver, earliest_ns)
            if self.host.is_busy or not self._can_use_baton():
                return parcels
            self._use_baton(parcels)
            if parcels or not self.host.is_busy or perf_counter() > stop_s:
                return parcels

    def _can_use_baton(self) -> bool:
        if self._baton is None:
            return False
        expected = self._baton.unseen.get(self._id, {})
        return all(self._received[sender] >= count for sender, count in expected.items())

    def _use_baton(self, parcels: dict[int, Parcel]) -> None:
        """Give out leads, pass the baton on, or find that all have settled."""
        baton = self._baton
        assert baton
        baton.enter(self._id, self.host.outlook())
        for receiver, earliest_ns in self._unnoted.items():
            baton.note_parcels(self._id, receiver, self._sent[receiver], earliest_ns)
        self._unnoted.clear()

        leads, next_holder = baton.move(self._id, self._lookahead)
        for host, limit in leads.items():
            if host == self._id:
                self.host.lead(limit)
            else:  # It was sent nothing else just now, or it would be unseen.
                parcels[host] = Parcel(self._id, lead=limit)
                self._count(host, NEVER)
        if leads:
            return
        self._baton = None
        if next_holder is None:
            self.has_settled = True
        elif next_holder in parcels:
            parcels[next_holder] = Parcel(self._id, parcels[next_holder].packet, None, baton)
        else:
            parcels[next_holder] = Parcel(self._id, baton=baton)
            self._sent[next_holder] += 1

    def _count(self, receiver: int, earliest_ns: int) -> None:
        self._sent[receiver] += 1
        self._unnoted[receiver] = min(earliest_ns, self._unnoted.get(receiver, NEVER))
