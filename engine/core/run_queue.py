"""The living processes of one host, and which of them runs next.

Members of a crowd start only when there is nothing else to do, or when mail comes for them. So a
million devices that speak once and leave are never all in memory.
"""

from collections import deque
from collections.abc import Iterable

from engine.core.assignment import Assignment, Launcher
from engine.core.clock import NEVER
from engine.core.flow_control import FlowControl
from engine.core.process import Process
from engine.core.requests import Send, SendRows
from engine.core.state import CohortState, PartyState, Progress
from engine.core.striking import Striking
from engine.core.world import World

_GROWTH = 16
"""How many times as many may wait for room, each time that an awaited member was held back."""


class RunQueue:
    def __init__(
        self,
        world: World,
        assignment: Assignment,
        launcher: Launcher,
        striking: Striking,
        flow_control: FlowControl,
    ) -> None:
        self.processes: dict[int, Process] = {}
        """By leader: those that have started and not ended."""
        self.ready: deque[Process] = deque()
        self.paused: Process | None = None
        """The one that was running when the host's last turn ended."""
        self.is_closed = bytearray(len(world.cast.host_of))
        """By party: whether it is one of this host's, and has ended."""
        self._group = assignment.group
        self._launcher = launcher
        self._striking = striking
        self._flow_control = flow_control
        self._unstarted = iter(launcher.leaders)
        self._unstarted_count = len(launcher.leaders)
        self._most_parked = 1
        """While this many wait for room, the others are held back."""
        self._named_party: PartyState | None = None
        """Kept after its end, so that the progress bar sees its last step."""

    def take_next(self) -> Process | None:
        """None if nobody can move."""
        if process := self.paused:  # First, or it would lose its place among those who take turns.
            self.paused = None
            return process
        if self._flow_control.parked:
            if process := self._flow_control.unpark():
                return process
            if self._holds_back():
                return None
        if self.ready:
            return self.ready.popleft()
        for leader in self._unstarted:
            if leader not in self.processes and not self.is_closed[leader]:
                return self._start(leader)
        return None

    def process_of(self, party: int) -> Process:
        """That of a party that has not ended. It is started, if need be."""
        leader = self._group.process_ids(party).start if self._group.cohort_size else party
        if (process := self.processes.get(leader)) is None:
            process = self._start(leader)
            self.ready.append(process)
        return process

    def remove(self, process: Process) -> None:
        del self.processes[process.leader]
        if self._group.cohort_size:
            self.is_closed[process.leader : process.ids.stop] = b"\1" * len(process.ids)
        else:
            self.is_closed[process.leader] = True

    def make_way(self, awaited: Iterable[int]) -> bool:
        """Free those of these parties whom flow control keeps from running. False if none is."""
        leaders = {self._group.process_ids(party).start for party in awaited}
        ready = {process.leader for process in self.ready}
        parked = {each.leader for queue in self._flow_control.parked.values() for each in queue}
        has_unstarted = any(
            leader not in self.processes and not self.is_closed[leader] for leader in leaders
        )
        if has_unstarted or leaders & ready:
            # Let more members run, so that the awaited one gets its turn. A larger window would
            # help only those already running.
            self._most_parked *= _GROWTH
        elif leaders & parked:
            self._flow_control.widen()
        else:
            return False
        return True

    def held_from_ns(self) -> int:
        """Nobody whom flow control keeps from running will act before then."""
        parked = self._flow_control.parked.values()
        if not parked:
            return NEVER
        if self.ready or self._unstarted_count or sum(map(len, parked)) > 1:
            return 0  # Finding the earliest of a crowd would take too long for each poll.
        process = next(iter(parked))[0]
        assert isinstance(process.request, Send | SendRows)
        # A cohort's row may leave before or after the time on its clock.
        return min(process.state.now_ns, process.request.now_ns)

    def progress(self) -> Progress | None:
        return self._named_party.progress if self._named_party else None

    def _holds_back(self) -> bool:
        """Whether to run nobody while senders wait for room, lest even more mail pile up."""
        parked = self._flow_control.parked
        # If the full windows all lead to this same crowd, its members make room by reading.
        if self.ready and all(host in self._group.hosts for host in parked):
            return False
        return sum(map(len, parked.values())) >= self._most_parked

    def _start(self, leader: int) -> Process:
        process = self._launcher.make_process(self._group.process_ids(leader))
        self.processes[leader] = process
        self._unstarted_count -= 1
        if self._striking.crashes:
            for party in process.ids:
                self._striking.start(party)
            if isinstance(process.state, CohortState):
                process.state.note_crashes_at_start(self._striking.is_down)
        if not self._group.is_crowd and isinstance(process.state, PartyState):
            self._named_party = process.state
        return process
