"""The sending side of a host: takes a message past flow control and crashes, and over the wire.

One for a party on this host is then delivered at once. One for another host goes to the outbox.
"""

from collections.abc import Sequence

from engine.core.assignment import Assignment
from engine.core.columns import FEWEST_ROWS, LATEST_NS, Block, Message
from engine.core.flow_control import FlowControl
from engine.core.leading import Leading
from engine.core.links import Links
from engine.core.outbox import Outbox
from engine.core.process import Process
from engine.core.receiving import Receiving
from engine.core.requests import Send, SendRows
from engine.core.state import CohortState
from engine.core.striking import Striking
from engine.core.wire import Wire
from engine.core.world import World


class Sending:
    def __init__(
        self,
        world: World,
        assignment: Assignment,
        striking: Striking,
        flow_control: FlowControl,
        wire: Wire,
        receiving: Receiving,
        outbox: Outbox,
        leading: Leading,
    ) -> None:
        self.last_row_ns = 0
        """When the last row of a cohort left. With `at_s`, that may be after the cohort's end."""
        self._own_host = assignment.host
        self._runs_cohorts = assignment.group.cohort_size is not None
        self._cast = world.cast
        self._host_of = world.cast.host_of
        self._services = world.services
        self._striking = striking
        self._flow_control = flow_control
        self._wire = wire
        self._receiving = receiving
        self._outbox = outbox
        self._leading = leading

    def send(self, process: Process, request: Send) -> bool:
        """False if the process must wait for room. It then makes the same request again."""
        receiver, sender, _ = request.channel
        host, striking = self._host_of[receiver], self._striking
        if striking.crashes and striking.is_down(sender):
            return True
        if self._flow_control.must_wait(host):
            self._flow_control.park(host, process)
            return False
        process.sends += 1
        self.send_now(request, process.links or self.links_of(process))
        if striking.crashes:
            self._note_crashes(process, [request])
        return True

    def send_rows(self, process: Process, rows: SendRows) -> bool:
        """As `send`. They need room only once, and then all go."""
        host = self._host_of[rows.bundle.target]
        if self._flow_control.must_wait(host):
            self._flow_control.park(host, process)
            return False
        tried = self.send_rows_now(rows, self.links_of(process))
        process.sends += len(rows) if tried is None else len(tried)
        self._note_crashes(process, tried or [])
        return True

    def send_now(self, send: Send, links: Links) -> None:
        host = self._host_of[send.channel[0]]
        for message in self._carry(send, host, links):
            self._post(message, host)

    def send_rows_now(self, rows: SendRows, links: Links) -> list[Send] | None:
        """If they had to go one by one, returns those whose senders had not crashed before."""
        bundle, striking = rows.bundle, self._striking
        host = self._host_of[bundle.target]
        senders = rows.devices.tolist() if bundle.is_upward else [bundle.party]
        # A block has a cohort at one end only.
        is_for_blocks = len(rows) >= FEWEST_ROWS and not self._cast.group(bundle.party).cohort_size
        messages: list[Message] = []
        tried = None
        if is_for_blocks and self._wire.can_carry(rows) and not striking.may_crash(senders):
            for sender in senders if striking.unmatched else ():
                striking.note_topic(sender, bundle.topic)
            self._note_row(senders[0], int(rows.times_ns.max()))
            block, messages = self._wire.carry_rows(rows, host, links)
            if block:
                self._post_block(block, host)
        else:
            tried = []
            for send in rows.sends():
                if not striking.is_down(send.channel[1]):
                    tried.append(send)
                    messages += self._carry(send, host, links)
        if is_for_blocks and messages and all(map(_fits_a_block, messages)):
            self._post_block(Block.of(bundle, messages), host)
        else:
            for message in messages:
                self._post(message, host)
        return tried

    def links_of(self, process: Process) -> Links:
        if process.links is None:
            process.links = Links(self._cast, process.ids, self._runs_cohorts)
        return process.links

    def pass_timings_on(self) -> None:
        """Those that the uplinks have settled. This comes before anyone else moves."""
        timings = self._wire.uplinks.timings
        for receiver, timing in timings:
            host = self._host_of[receiver]
            if host == self._own_host:
                self._receiving.downlinks.note(timing)
            else:
                self._outbox.add_timing(host, timing)
                self._leading.note_message(timing[0])
        timings.clear()

    def _carry(self, send: Send, host: int, links: Links) -> Sequence[Message]:
        (_, sender, topic), striking = send.channel, self._striking
        if striking.unmatched:
            striking.note_topic(sender, topic)
        if striking.crashes and not striking.lets_through(send):
            return ()
        if self._runs_cohorts:
            self._note_row(sender, send.now_ns)
        return self._wire.carry(send, host, links, links.number(sender))

    def _note_crashes(self, process: Process, tried: list[Send]) -> None:
        """A device that is down crashed at the last row that it tried to send."""
        if self._striking.crashes and isinstance(process.state, CohortState):
            for sender, send in {send.channel[1]: send for send in tried}.items():
                if self._striking.is_down(sender):
                    process.state.note_crash(send)

    def _note_row(self, sender: int, time_ns: int) -> None:
        if self._runs_cohorts and sender not in self._services:
            self.last_row_ns = max(self.last_row_ns, time_ns)

    def _post(self, message: Message, host: int) -> None:
        first_byte_ns, size = message[0], len(message[-1])
        self._flow_control.charge(host, size)
        if host == self._own_host:
            self._receiving.deliver(message)
        else:
            self._outbox.add(host, message, size)
            if first_byte_ns is not None:
                self._leading.note_message(first_byte_ns)

    def _post_block(self, block: Block, host: int) -> None:
        """Its two ends are never on one host."""
        self._flow_control.charge(host, len(block.data), len(block))
        self._outbox.add(host, block, len(block.data))
        self._leading.note_message(int(block.first_byte_ns.min()))


def _fits_a_block(message: Message) -> bool:
    last_byte_ns = message[5]
    return last_byte_ns is not None and last_byte_ns < LATEST_NS
