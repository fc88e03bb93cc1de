"""The receiving side of a host: puts messages into mailboxes, and decides when a wait is over.

A wait for one sender with no deadline is over when the message is there. Any other wait asks
whether something has *not* been sent: nothing in time, or nothing earlier. The host can tell by
itself if the channel's next message is late, or if the sender has ended. Otherwise the process
waits until the scheduler has moved the *horizon* there, the moment before which all is known.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from engine.core.agenda import Agenda
from engine.core.assignment import Assignment
from engine.core.blocks import Blocks
from engine.core.cast import NOBODY
from engine.core.clock import NEVER
from engine.core.columns import LATEST_NS, Block, Bundle, Message
from engine.core.digest import Digest
from engine.core.downlinks import Downlinks
from engine.core.due import NOTHING, TOGETHER, Due
from engine.core.flow_control import FlowControl
from engine.core.packets import Observed
from engine.core.process import Process
from engine.core.requests import Channel, Choice, Letter, Receive, ReceiveRows, Select, Selector
from engine.core.run_queue import RunQueue
from engine.core.spool import IN_MEMORY_BYTES, Spool
from engine.core.stuck import WaitHistory
from engine.core.trace import Event
from engine.core.unread import AwaitedTopics, Overlooked, Unread, note_timeout, overlooked
from engine.core.world import World

Answer = tuple[int, Choice | None]
"""When a wait ends, and with what."""


class Receiving:
    def __init__(
        self,
        world: World,
        assignment: Assignment,
        queue: RunQueue,
        flow_control: FlowControl,
        digest: Digest,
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
        self.history = WaitHistory()
        self._spool = Spool(IN_MEMORY_BYTES)
        self.blocks = Blocks(
            world, self._spool, flow_control, digest, self.history, self.awaited_topics
        )
        self._digest = digest
        self._group = assignment.group
        self._cast = world.cast
        self._leader = world.cast.leader
        self._watched = assignment.watched
        self._has_downlink = world.network.has_downlink_queue
        self._has_downlinks = bool(world.network.downlinks)
        # Without latency, what one party does on waking can reach another in the same instant.
        self._is_instant = world.network.least_latency_ns == 0
        self._host_of = world.cast.host_of
        self._has_ended = bytearray(len(self._host_of))
        """By leader."""
        self._awaiting: dict[int, dict[Process, None]] = {}
        """By leader: who has a deadline that its end would decide. Dicts are ordered sets."""
        self._queue = queue
        self._flow_control = flow_control

    def deliver(self, message: Message) -> None:
        first_byte_ns, sender, number, receiver, topic, last_byte_ns, data = message
        channel, kept = (receiver, sender, topic), self._spool.keep(data)
        if last_byte_ns is None or (self._has_downlinks and self._has_downlink(receiver)):
            self.downlinks.add(channel, number, kept, first_byte_ns, last_byte_ns)
        else:
            self._put(channel, (last_byte_ns, number, kept))

    def deliver_block(self, block: Block) -> None:
        bundle = block.bundle
        is_watched = any(topics.fullmatch(bundle.topic) for topics in self._watched.values())
        if is_watched or self._is_behind_downlink(bundle) or self._predates_restart(block):
            for message in block.messages():
                self.deliver(message)
        elif self._queue.is_closed[bundle.target]:
            self._discard_block(block)
        else:
            process = self._queue.process_of(bundle.target)
            self.blocks.put(process, block)
            if process.is_waiting and self._may_await(process, bundle):
                self._wake(process)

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

    def note_ends(self, leaders: Iterable[int]) -> None:
        for leader in leaders:
            self._has_ended[leader] = True
            if leader in self._awaiting:
                for process in list(self._awaiting[leader]):
                    self._wake(process)

    def answer_receive(self, process: Process, request: Receive) -> Answer | None:
        """None if it has to wait."""
        channel, deadline_ns = request.channel, request.deadline_ns
        if process.blocks and type(request) is not ReceiveRows:
            self.blocks.unpack(process, channel[2], self._source(channel[1]))
        letter = process.mailbox.heads.get(channel)
        if letter is not None and (deadline_ns is None or letter[0] < deadline_ns):
            return letter[0], (channel, letter)
        if deadline_ns is None:
            process.is_waiting = True
            return None
        end_ns, sender = max(deadline_ns, process.state.now_ns), self._leader(channel[1])
        # Behind a downlink, the last message of a sender who has ended may still be on its way.
        is_direct = not (self._has_downlinks and self._has_downlink(channel[0]))
        if letter or end_ns <= self.horizon_ns or (is_direct and self._has_ended[sender]):
            return end_ns, None
        self._awaiting.setdefault(sender, {})[process] = None
        self.wait_until(process, end_ns)
        return None

    def can_offer(self, process: Process, request: ReceiveRows) -> bool:
        return (
            max(process.state.now_ns, abs(request.deadline_ns or 0)) < LATEST_NS
            and not self._is_behind_downlink(request.bundle)
            and self.blocks.can_offer(process, request)
        )

    def all_has_come(self, process: Process, request: ReceiveRows) -> NDArray[np.bool_]:
        """For each of its channels, whether nothing more can arrive before the deadline."""
        bundle, count = request.bundle, len(request.devices)
        if request.deadline_ns is None:
            return np.zeros(count, bool)
        if max(request.deadline_ns, process.state.now_ns) <= self.horizon_ns:
            return np.ones(count, bool)
        if bundle.is_upward and not self._cast.group(bundle.source).cohort_size:
            return np.frombuffer(self._has_ended, bool)[request.devices]
        return np.full(count, bool(self._has_ended[self._leader(bundle.source)]))

    def answer_select(self, process: Process, request: Select) -> Answer | None:
        for topic in request.selector.topics if process.blocks else ():
            self.blocks.unpack(process, topic)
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
            self._digest.add_wait(channel, request.deadline_ns, letter[0])
            if self.observed and isinstance(request, Select) and channel[0] in self.observed:
                self.observed[channel[0]].choices.append(channel)
        elif isinstance(request, Select) or not request.is_poll:
            self._note_timeout(process, request)

    def restart(self, process: Process, time_ns: int) -> None:
        process.started_ns = time_ns
        self.blocks.unpack_all(process)
        for channel, letter in process.mailbox.remove_before(time_ns):
            self._discard(channel, letter)

    def close(self, process: Process) -> None:
        """It has ended, and reads no more."""
        if process.is_waiting:
            self._stop_waiting(process)
        if process.offer or process.blocks:
            self.blocks.settle(process)
            if process.timeouts:  # Each row may then be a sign of a mistyped topic.
                self.blocks.unpack_all(process)
            for block in self.blocks.remove_all(process):
                self._discard_block(block)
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
        if process.blocks or process.offer:
            self.blocks.unpack(process, channel[2], self._source(channel[1]))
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
        if self._awaiting and isinstance(request, Receive):
            sender = self._leader(request.channel[1])
            if others := self._awaiting.get(sender):
                others.pop(process, None)
                if not others:
                    del self._awaiting[sender]

    def _source(self, sender: int) -> int:
        """That of the bundles in which it can send to this host."""
        return sender if self._group.cohort_size else self._cast.column_ids(sender).start

    def _may_await(self, process: Process, bundle: Bundle) -> bool:
        request = process.request
        if isinstance(request, Receive):
            _, sender, topic = request.channel
            return topic == bundle.topic and self._source(sender) == bundle.source
        return isinstance(request, Select) and bundle.topic in request.selector.topics

    def _predates_restart(self, block: Block) -> bool:
        """Whether some of its rows came while their receiver was down."""
        process = self._queue.processes.get(block.bundle.target)
        return process is not None and process.started_ns > int(block.arrival_ns.min())

    def _is_behind_downlink(self, bundle: Bundle) -> bool:
        if not self._has_downlinks:
            return False
        return any(map(self._has_downlink, self._group.process_ids(bundle.target)))

    def _note_timeout(self, process: Process, request: Receive | Select) -> None:
        if isinstance(request, Select):
            sender, selector, channel = None, request.selector, (process.leader, NOBODY, "")
        else:
            _, sender, topic = channel = request.channel
            selector = Selector((sender,), (topic,))
        self._digest.add_wait(channel, request.deadline_ns, None)
        for topic in selector.topics:
            self.awaited_topics.add(topic)
        note_timeout(process, sender, selector, request.deadline_ns or 0)

    def _discard_block(self, block: Block) -> None:
        self.unread.add(block.bundle.topic, len(block))
        self.blocks.refund(block)

    def _discard(self, channel: Channel, letter: Letter) -> None:
        self.unread.add(channel[2])
        self._release(channel, letter)

    def _release(self, channel: Channel, letter: Letter) -> None:
        self._spool.release(letter[2])
        self._flow_control.note_read(self._host_of[channel[1]], len(letter[2]))
