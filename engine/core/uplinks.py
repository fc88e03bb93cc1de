"""The uplinks of one host's parties, each shared among the links that have bytes left on it.

When a message leaves depends on what its sender sends next. So it goes to the receiver's host
without its times, and each follows as a `Timing` once it is certain: when the sender sends at a
later moment, when it ends, or when the scheduler finds that it cannot wake before.
"""

from dataclasses import dataclass

from engine.core.agenda import Agenda
from engine.core.clock import NEVER
from engine.core.flows import Flow
from engine.core.links import Links
from engine.core.network import Link, Network
from engine.core.packets import Timing
from engine.core.sharing import SharedRate
from engine.core.trace import Event, Sent


@dataclass(slots=True)
class Upload:
    sent: Sent
    """Without its arrival."""
    size: int
    links: Links
    link: Link
    delay_ns: int
    is_lost: bool
    flow: Flow
    last_byte_ns: int = 0
    """As far as the link alone decides, once the message has started."""


class Uplinks:
    def __init__(self, network: Network, trace: list[Event] | None) -> None:
        self.timings: list[tuple[int, Timing]] = []
        """Those that have yet to be passed on, each with its receiver."""
        self.agenda = Agenda(NEVER)
        """When each party's next message leaves, if it sends no other before."""
        self._network = network
        self._trace = trace
        self._busy: dict[int, SharedRate[Upload]] = {}

    def add(self, upload: Upload) -> None:
        sender, now_ns = upload.sent.sender, upload.sent.sent_ns
        self.settle(sender, now_ns + 1)
        if sender not in self._busy:
            self._busy[sender] = SharedRate(self._network.uplinks[sender])
        uplink = self._busy[sender]
        if uplink.add(now_ns, upload.sent.receiver, upload):
            self._start(upload, now_ns)
        self.agenda.book(sender, uplink.next_end_ns)

    def settle(self, sender: int, before_ns: int) -> None:
        """Let the messages leave that do so before then. The sender must not add any earlier."""
        if (uplink := self._busy.get(sender)) is None:
            return
        while (now_ns := uplink.next_end_ns) < before_ns:
            upload, following = uplink.take_next()
            self._end(upload, now_ns)
            if following:
                self._start(following, now_ns)
        if now_ns < NEVER:
            self.agenda.book(sender, now_ns)
        else:
            self.agenda.cancel(sender)
            del self._busy[sender]

    def _start(self, upload: Upload, now_ns: int) -> None:
        sender, number, receiver = upload.sent[:3]
        links = upload.links
        first_byte_ns, upload.last_byte_ns = links.carry(
            sender, receiver, upload.link, upload.size, now_ns
        )
        if not upload.is_lost and self._network.has_downlink_queue(receiver):
            first_byte_ns = links.delay(sender, receiver, "first", first_byte_ns, upload.delay_ns)
            self.timings.append((receiver, (first_byte_ns, sender, number, False)))

    def _end(self, upload: Upload, now_ns: int) -> None:
        sender, number, receiver = upload.sent[:3]
        last_byte_ns = max(upload.last_byte_ns, now_ns + upload.link.latency_ns)
        if not upload.is_lost:
            last_byte_ns = upload.links.delay(
                sender, receiver, "last", last_byte_ns, upload.delay_ns
            )
            self.timings.append((receiver, (last_byte_ns, sender, number, True)))
        upload.flow.note_arrival(last_byte_ns)
        if self._trace is not None:
            arrival_ns = None if upload.is_lost else last_byte_ns
            self._trace.append(upload.sent._replace(arrival_ns=arrival_ns))
