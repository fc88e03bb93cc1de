"""A host's use of a lead: it goes through its own events in order, without asking the scheduler.

Those are the waits that end by time, and the messages that leave an uplink or a downlink. That is
safe only up to the moment at which something from another host could arrive. The scheduler gives
one such limit. Each message that this host sends sets another, since its receiver may answer.
"""

from engine.core.clock import NEVER
from engine.core.due import LAST, NETWORK, NOTHING, TOGETHER, Due
from engine.core.receiving import Receiving
from engine.core.run_queue import RunQueue
from engine.core.uplinks import Uplinks
from engine.core.world import World


class Lookahead:
    """How far each host may go beyond the next thing that can happen on another."""

    def __init__(self, world: World) -> None:
        self._latency_ns = world.network.least_latency_ns
        self._with_services = {world.cast.host_of[party] for party in world.services}

    def limit(self, host: int, elsewhere: Due) -> Due:
        """The last event that `host` may take, if nothing happens on others before `elsewhere`."""
        if self._latency_ns and host in self._with_services:
            return elsewhere[0], LAST  # The last party may end then, and the services with it.
        return self.reach(elsewhere)

    def reach(self, due: Due) -> Due:
        """The last event that nothing sent from then on can affect."""
        return (due[0] + self._latency_ns - 1, LAST) if self._latency_ns else due


class Leading:
    def __init__(
        self,
        world: World,
        host: int,
        uplinks: Uplinks,
        receiving: Receiving,
        queue: RunQueue,
    ) -> None:
        self.limit: Due | None = None
        """The last event that it may take. None while it has no lead."""
        self.earliest_arrival_ns = NEVER
        """Of what was sent to other hosts, until the host takes note of it."""
        self._host = host
        self._lookahead = Lookahead(world)
        self._uplinks = uplinks
        self._receiving = receiving
        self._queue = queue

    def note_message(self, time_ns: int) -> None:
        """Something was sent to another host, and can have an effect there from then on."""
        if time_ns < self.earliest_arrival_ns:
            self.earliest_arrival_ns = time_ns
        if self.limit is not None:
            self.limit = min(self.limit, self._lookahead.limit(self._host, (time_ns, TOGETHER)))

    def next_due(self) -> Due:
        network_ns = min(self._uplinks.agenda.earliest()[0], self._receiving.next_download()[0])
        wait, _ = self._receiving.waits.earliest()
        return wait if wait[0] < network_ns or network_ns == NOTHING[0] else (network_ns, NETWORK)

    def advance(self) -> bool:
        """Take the next event, now that none of its parties can move. False ends the lead."""
        if self.limit is None:
            return False
        due = self.next_due()
        # A sender that waits for room may yet send at an earlier moment.
        if due > self.limit or due[0] >= self._queue.held_from_ns():
            self.limit = None
            return False
        now_ns, rank = due
        upload_ns, sender = self._uplinks.agenda.earliest()
        if rank != NETWORK:
            self._receiving.end_waits(due)
        elif upload_ns == now_ns:
            self._uplinks.settle(sender, now_ns + 1)
        else:
            _, receiver = self._receiving.next_download()
            self._receiving.downlinks.settle(receiver, now_ns + 1)
        return True
