"""The sending side of a host: takes a message past flow control and crashes, and over the wire.

One for a party on this host is then delivered at once. One for another host goes to the outbox.
"""

from engine.core.assignment import Assignment
from engine.core.flow_control import FlowControl
from engine.core.leading import Leading
from engine.core.outbox import Outbox
from engine.core.process import Process
from engine.core.receiving import Receiving
from engine.core.requests import Send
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
        receiver, sender, topic = request.channel
        host, striking = self._host_of[receiver], self._striking
        if striking.crashes and striking.is_down(sender):
            return True
        if self._flow_control.must_wait(host):
            self._flow_control.park(host, process)
            return False
        process.sends += 1
        if striking.unmatched:
            striking.note_topic(sender, topic)
        if striking.crashes and not striking.lets_through(request):
            return True
        if self._runs_cohorts and sender not in self._services:
            self.last_row_ns = max(self.last_row_ns, request.now_ns)
        for message in self._wire.carry(request, host):
            first_byte_ns, data = message[0], message[-1]
            self._flow_control.charge(host, data)
            if host == self._own_host:
                self._receiving.deliver(message)
            else:
                self._outbox.add(host, message, len(data))
                if first_byte_ns is not None:
                    self._leading.note_message(first_byte_ns)
        return True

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
