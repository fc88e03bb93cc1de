"""What is known of every host's next event. It travels, and its holder decides who may go on.

For each host the baton has a moment before which nothing happens there, unless another host brings
it about. A holder enters its own when none of its parties can move, and lowers that of each host
to which it has sent a message. Hosts work on meanwhile, so entries go out of date. But whatever a
host does was caused by something that an entry stands for, and comes no earlier than that. The
earliest entry is therefore certain, and so is everything within one latency of it.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass

from engine.core.clock import NEVER
from engine.core.due import LAST, NOTHING, TOGETHER, Due
from engine.core.leading import Lookahead
from engine.core.packets import Outlook


@dataclass
class Baton:
    nexts: list[Due]
    """By host: its next event, its next send that waits for room, or the arrival of its mail."""
    unseen: dict[int, dict[int, int]]
    """The hosts that were sent something since they last held the baton. Before one enters its
    outlook, it must have had so many parcels from each of these senders."""
    order: list[tuple[Due, int]]
    """Each entry with its host, earliest first, so that a move need not go through all hosts."""
    unseen_order: list[tuple[Due, int]]
    held: set[int]
    """The hosts whose entry is a send that waits for room."""
    running: set[int]
    """The hosts with a party that has not ended, and is no service."""
    failure_ns: int = NEVER
    latest_ns: int = 0

    @classmethod
    def new(cls, host_count: int) -> "Baton":
        hosts = range(host_count)
        nexts: list[Due] = [(0, TOGETHER)] * host_count
        order = [(nexts[host], host) for host in hosts]
        return cls(nexts, {host: {} for host in hosts}, order, order.copy(), set(), set(hosts))

    def enter(self, host: int, outlook: Outlook) -> None:
        """The holder's own, now that none of its parties can move."""
        due, held_from_ns, failure_ns, running, latest_ns = outlook
        if held_from_ns < NEVER and held_from_ns <= due[0]:
            due = min(due, (held_from_ns, TOGETHER))
            self.held.add(host)
        else:
            self.held.discard(host)
        self._move(host, due)
        self.unseen.pop(host, None)
        if not running:
            self.running.discard(host)
        self.failure_ns = min(self.failure_ns, failure_ns)
        self.latest_ns = max(self.latest_ns, latest_ns)

    def note_parcels(self, sender: int, receiver: int, count: int, earliest_ns: int) -> None:
        """`count` is of all so far. The messages in the new ones arrive no earlier than then."""
        self._move(receiver, min(self.nexts[receiver], (earliest_ns, TOGETHER)))
        insort(self.unseen_order, (self.nexts[receiver], receiver))
        self.unseen.setdefault(receiver, {})[sender] = count

    def limits(self, lookahead: Lookahead, only_unseen: bool = False) -> Iterator[tuple[int, Due]]:
        """Each host whose entry is safe from the others, and how far it may go. Earliest first."""
        # Services live only as long as some other party does.
        last = min(self.failure_ns, NEVER - 1 if self.running else self.latest_ns), LAST
        earliest, first = self.order[0]
        second = self.order[1][0] if len(self.order) > 1 else NOTHING
        safe = min(last, lookahead.reach(earliest))
        for due, host in self.unseen_order if only_unseen else self.order:
            if due > safe:
                break
            limit = min(last, lookahead.limit(host, second if host == first else earliest))
            if due <= limit and (host not in self.held or host in self.unseen):
                yield host, limit

    def _move(self, host: int, due: Due) -> None:
        """Change its entry, and take it out of `unseen_order`."""
        old = self.nexts[host], host
        if host in self.unseen:
            del self.unseen_order[bisect_left(self.unseen_order, old)]
        if due != old[0]:
            del self.order[bisect_left(self.order, old)]
            insort(self.order, (due, host))
            self.nexts[host] = due
