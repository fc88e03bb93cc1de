"""What is known of every host's next event. It travels, and its holder decides who may go on.

For each host the baton has a moment before which nothing happens there, unless another host brings
it about. A holder enters its own when none of its parties can move, and lowers that of each host
to which it has sent a message. Hosts work on meanwhile, so entries go out of date. But whatever a
host does was caused by something that an entry stands for, and comes no earlier than that. The
earliest entry is therefore certain, and so is everything within one latency of it.
"""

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
    held: set[int]
    """The hosts whose entry is a send that waits for room."""
    running: set[int]
    """The hosts with a party that has not ended, and is no service."""
    failure_ns: int = NEVER
    latest_ns: int = 0

    @classmethod
    def new(cls, host_count: int) -> "Baton":
        hosts = range(host_count)
        return cls([(0, TOGETHER)] * host_count, {host: {} for host in hosts}, set(), set(hosts))

    def enter(self, host: int, outlook: Outlook) -> None:
        """The holder's own, now that none of its parties can move."""
        due, held_from_ns, failure_ns, running, latest_ns = outlook
        self.unseen.pop(host, None)
        if held_from_ns < NEVER and held_from_ns <= due[0]:
            self.nexts[host] = min(due, (held_from_ns, TOGETHER))
            self.held.add(host)
        else:
            self.nexts[host] = due
            self.held.discard(host)
        if not running:
            self.running.discard(host)
        self.failure_ns = min(self.failure_ns, failure_ns)
        self.latest_ns = max(self.latest_ns, latest_ns)

    def note_parcels(self, sender: int, receiver: int, count: int, earliest_ns: int) -> None:
        """`count` is of all so far. The messages in the new ones arrive no earlier than then."""
        self.unseen.setdefault(receiver, {})[sender] = count
        self.nexts[receiver] = min(self.nexts[receiver], (earliest_ns, TOGETHER))

    def limits(self, lookahead: Lookahead) -> dict[int, Due]:
        """For each host whose entry is safe from the others, how far it may go. Earliest first.

        No lead is given while one of several is unseen, so the list ends there.
        """
        # Services live only as long as some other party does.
        last = min(self.failure_ns, NEVER - 1 if self.running else self.latest_ns), LAST
        nexts, limits = self.nexts, dict[int, Due]()
        order = sorted(range(len(nexts)), key=nexts.__getitem__)
        elsewhere = nexts[order[1]] if len(order) > 1 else NOTHING
        safe_ns, has_unseen = nexts[order[0]][0] + lookahead.latency_ns, False
        for host in order:
            if (due := nexts[host])[0] > safe_ns or (has_unseen and len(limits) > 1):
                break
            limit = min(last, lookahead.limit(host, elsewhere))
            if due <= limit and (host not in self.held or host in self.unseen):
                limits[host] = limit
                has_unseen |= host in self.unseen
            elsewhere = nexts[order[0]]
        return limits
