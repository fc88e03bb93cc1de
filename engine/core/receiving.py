"""The receiving side of a host: puts messages into mailboxes, and decides when a wait is over.

A wait for one sender with no deadline is over when the message is there. Any other wait asks
whether something has *not* been sent: nothing in time, or nothing earlier. The host can tell by
itself if the channel's next message is late, or if the sender has ended. Otherwise the process
waits until the scheduler has moved the *horizon* there, the moment before which all is known.
"""

from collections.abc import Iterable

from engine.core.agenda import Agenda
from engine.core.assignment import Assignment
from engine.core.clock import NEVER
from engine.core.downlinks import Downlinks
from engine.core.due import NOTHING, TOGETHER, Due
from engine.core.flow_control import FlowControl
from engine.core.packets import Message, Observed
from engine.core.process import Process
from engine.core.requests import Channel, Choice, Letter, Receive, Select, Selector
from engine.core.run_queue import RunQueue
from engine.core.spool import IN_MEMORY_BYTES, Spool
from engine.core.trace import Event
from engine.core.unread import AwaitedTopics, Overlooked, Unread, overlooked
from engine.core.world import World

_TOPICS_NAMED = 4
Answer = tuple[int, Choice | None]
"""When a wait ends, and with what."""


class Receiving:
    def __init__(
        self,
        world: World,
        assignment: Assignment,
        queue: RunQueue,
        flow_control: FlowControl,
        trace: list[Event] | None,
    ) -> None:
        self.horizon_ns = 0
        self.waits = Agenda(NOTHING)
        """By leader, those that only the scheduler can end."""
        self.downlinks = Downlinks(world, self._put, trace)
        self.unread = Unread()
        self.overlooked: dict[str, Overlooked] = {}
        self.awaited_topics = AwaitedTopics()
        self.observed = {party: Observed({}, [], []) for party in assignment.watched}
        self._watched = assignment.watched
        self._has_downlink = world.network.has_downlink_queue
        self._has_downlinks = bool(world.network.downlinks)
        # Without latency, what one party does on waking can reach another in the same instant.
        self._is_instant = world.network.least_latency_ns == 0
        self._host_of = world.cast.host_of
        self._has_ended = bytearray(len(self._host_of))
        self._awaiting: dict[int, dict[Process, None]] = {}
        """By sender: who has a deadline that its end would decide. Dicts are ordered sets."""
        self._queue = queue
        self._flow_control = flow_control
        self._spool = Spool(IN_MEMORY_BYTES)

    def deliver(self, message: Message) -> None:
        first_byte_ns, sender, number, receiver, topic, last_byte_ns, data = message
        channel, kept = (receiver, sender, topic), self._spool.keep(data)
        if last_byte_ns is None or (self._has_downlinks and self._has_downlink(receiver)):
            self.downlinks.add(channel, number, kept, first_byte_ns, last_byte_ns)
        else:
            self._put(channel, (last_byte_ns, number, kept))

    def next_download(self) -> tuple[int, int]:
        """Its time, and the party whose downlink it is."""
        return self.downlinks.earliest(self._queue.is_closed)

    def end_waits(self, due: Due) -> None:
        """The earliest ones."""
        self.horizon_ns = max(self.horizon_ns, due[0])
        while (earliest := self.waits.earliest())[0] == due:
            process = self._queue.processes[earliest[1]]
            process.is_due = True
            self._wake(process)

    def note_ends(self, parties: Iterable[int]) -> None:
        for party in parties:
            self._has_ended[party] = True
            if party in self._awaiting:
                for process in list(self._awaiting[party]):
                    self._wake(process)

    def answer_receive(self, process: Process, request: Receive) -> Answer | None:
        """None if it has to wait."""
        channel, deadline_ns = request.channel, request.deadline_ns
        letter = process.mailbox.heads.get(channel)
        if letter is not None and (deadline_ns is None or letter[0] < deadline_ns):
            return letter[0], (channel, letter)
        if deadline_ns is None:
            process.is_waiting = True
            return None
        end_ns, sender = max(deadline_ns, process.state.now_ns), channel[1]
        # Behind a downlink, the last message of a sender who has ended may still be on its way.
        is_direct = not (self._has_downlinks and self._has_downlink(channel[0]))
        if letter or end_ns <= self.horizon_ns or (is_direct and self._has_ended[sender]):
            return end_ns, None
        self._awaiting.setdefault(sender, {})[process] = None
        self.wait_until(process, end_ns)
        return None

    def answer_select(self, process: Process, request: Select) -> Answer | None:
        choice = process.mailbox.earliest(process.leader, request.selector)
        end_ns = NEVER if request.deadline_ns is None else request.deadline_ns
        if choice and choice[1][0] < end_ns:
            end_ns = choice[1][0]
        else:
            choice = None
        end_ns = max(end_ns, process.state.now_ns)
        # Without latency, more may still arrive at the horizon itself.
        is_known = end_ns < self.horizon_ns if self._is_instant else end_ns <= self.horizon_ns
        if process.is_due or is_known:
            return end_ns, choice
        process.is_waiting = True
        if end_ns < NEVER:
            rank = process.leader if self._is_instant else TOGETHER
            self.waits.book(process.leader, (end_ns, rank))
        return None

    def wait_until(self, process: Process, time_ns: int) -> None:
        process.is_waiting = True
        self.waits.book(process.leader, (time_ns, TOGETHER))

    def take(self, process: Process, request: Receive | Select, choice: Choice | None) -> None:
        """Carry out an answer."""
        if choice:
            channel, letter = choice
            process.mailbox.pop(channel)
            self.awaited_topics.add(channel[2])
            self._release(channel, letter)
            if self.observed and isinstance(request, Select) and channel[0] in self.observed:
                self.observed[channel[0]].choices.append(channel)
        elif isinstance(request, Select) or not request.is_poll:
            self._note_timeout(process, request)

    def restart(self, process: Process, time_ns: int) -> None:
        process.started_ns = time_ns
        for channel, letter in process.mailbox.remove_before(time_ns):
            self._discard(channel, letter)

    def close(self, process: Process) -> None:
        """It has ended, and reads no more."""
        if process.is_waiting:
            self._stop_waiting(process)
        if process.mailbox.heads:
            for channel, letter in process.mailbox.unread():
                self._discard(channel, letter)
                if process.timeouts and (found := overlooked(process, channel, letter)):
                    self.overlooked[found.topic] = min(
                        found, self.overlooked.get(found.topic, found)
                    )

    def finish(self) -> None:
        """Once all processes are closed, count what is still on its way as unread."""
        for channel, letter in self.downlinks.finish():
            self._discard(channel, letter)

    def _put(self, channel: Channel, letter: Letter) -> None:
        receiver = channel[0]
        if receiver in self._watched and self._watched[receiver].fullmatch(channel[2]):
            kept = letter[0], letter[1], bytes(letter[2])
            self.observed[receiver].mail.setdefault(channel, []).append(kept)
        if self._queue.is_closed[receiver]:
            self._discard(channel, letter)
            return
        process = self._queue.process_of(receiver)
        if letter[0] < process.started_ns:
            self._discard(channel, letter)
            return
        process.mailbox.put(channel, letter)
        if process.is_waiting:
            request = process.request
            if isinstance(request, Receive):
                if request.channel == channel:
                    self._wake(process)
            elif (
                isinstance(request, Select)
                and letter[0] < self.waits.time_of(process.leader)[0]
                and request.selector.matches(channel)
            ):
                self._wake(process)

    def _wake(self, process: Process) -> None:
        self._stop_waiting(process)
        self._queue.ready.append(process)

    def _stop_waiting(self, process: Process) -> None:
        self.waits.cancel(process.leader)
        process.is_waiting = False
        request = process.request
        if isinstance(request, Receive) and (others := self._awaiting.get(request.channel[1])):
            others.pop(process, None)
            if not others:
                del self._awaiting[request.channel[1]]

    def _note_timeout(self, process: Process, request: Receive | Select) -> None:
        """So that mail which it never reads can later be told to be on a mistyped topic."""
        if process.timeouts is None:
            process.timeouts = {}
        timeouts = process.timeouts
        if isinstance(request, Select):
            key, selector = None, request.selector
        else:
            _, key, topic = request.channel
            selector = Selector((key,), (topic,))
        for topic in selector.topics:
            self.awaited_topics.add(topic)
        earlier, last_ns = timeouts.get(key, (selector, 0))
        topics = tuple(dict.fromkeys(earlier.topics + selector.topics))[:_TOPICS_NAMED]
        timeouts[key] = selector._replace(topics=topics), max(last_ns, request.deadline_ns or 0)

    def _discard(self, channel: Channel, letter: Letter) -> None:
        self.unread.add(channel[2])
        self._release(channel, letter)

    def _release(self, channel: Channel, letter: Letter) -> None:
        self._spool.release(letter[2])
        self._flow_control.note_read(self._host_of[channel[1]], letter[2])
