"""Flow control: a host may leave only so many unread bytes with each other host.

That allowance is its window. Sending uses it up, and the receiver's host refunds it as messages
are read. A sender without room is parked, which costs real time but no virtual time. A protocol
may truly need more in flight than a window holds, so when nobody can move, windows are doubled.
"""

from collections import defaultdict, deque

from engine.core.process import Process

WINDOW_BYTES = 4 * 2**20
_BOOKKEEPING_BYTES = 256
"""About what a waiting message costs beyond its payload. Empty ones must fill a window too."""


class FlowControl:
    def __init__(self, host: int, host_count: int, size: int) -> None:
        self._room = [size] * host_count
        """By the receiver's host. A message may go while any is left, however large it is."""
        self.parked: dict[int, deque[Process]] = {}
        """The senders that wait for room, by the receiver's host."""
        self.full: set[int] = set()
        """The hosts for which there is no room."""
        self._own_host = host
        self._is_turn_given = False
        """Whether the next sender to ask has just been unparked, and so goes before the rest."""
        self._least_refund = size / 8
        self._sizes = [size] * host_count
        self._owed: defaultdict[int, int] = defaultdict(int)

    def must_wait(self, host: int) -> bool:
        """Senders that wait go first, a message each, so that none of them runs far ahead."""
        has_turn, self._is_turn_given = self._is_turn_given, False
        return host in self.full or (host in self.parked and not has_turn)

    def charge(self, host: int, size: int, messages: int = 1) -> None:
        self._room[host] -= size + messages * _BOOKKEEPING_BYTES
        if self._room[host] <= 0:
            self.full.add(host)

    def note_read(self, host: int, size: int, messages: int = 1) -> None:
        """So many messages from that host, of that size in all, were read or discarded here."""
        size += messages * _BOOKKEEPING_BYTES
        if host == self._own_host:
            self.refund(host, size)
        else:
            self._owed[host] += size

    def refund(self, host: int, size: int) -> None:
        """That host has read or discarded this much of what was sent from here."""
        self._room[host] += size
        if self.full and self._room[host] > 0:
            self.full.discard(host)

    def take_refunds(self) -> dict[int, int]:
        """By host. Small ones wait, or each message would cost a second packet to refund it."""
        due = [host for host, size in self._owed.items() if size >= self._least_refund]
        return {host: self._owed.pop(host) for host in due}

    def park(self, host: int, process: Process) -> None:
        self.parked.setdefault(host, deque()).append(process)

    def unpark(self) -> Process | None:
        """A sender for whom there is room by now."""
        for host, processes in self.parked.items():
            if host not in self.full:
                if len(processes) == 1:
                    del self.parked[host]
                self._is_turn_given = True
                return processes.popleft()
        return None

    def widen(self) -> None:
        for host in self.parked:
            while host in self.full:
                self.refund(host, self._sizes[host])
                self._sizes[host] *= 2
