"""Holds the messages whose arrival is not known yet, and shares each downlink among them.

A message arrives once its last byte has crossed the link and the downlink is done with it. The
sender's host tells the first, at once or, behind an uplink, in a later `Timing`. The second
depends on all senders, who run ahead of each other in virtual time. So a downlink moves only as
far as the scheduler allows.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

from engine.core.agenda import Agenda
from engine.core.clock import NEVER
from engine.core.flows import Flows
from engine.core.packets import Timing
from engine.core.requests import Channel, Letter
from engine.core.sharing import SharedRate
from engine.core.spool import Spooled
from engine.core.trace import Downloaded, Event
from engine.core.world import World


@dataclass(slots=True)
class _Download:
    channel: Channel
    number: int
    data: bytes | Spooled
    size: int
    last_byte_ns: int | None
    downloaded_ns: int | None
    """When the downlink was done with it. None until then, and 0 if there is no downlink."""


class _Downlink(SharedRate[_Download]):
    __slots__ = ("coming",)

    def __init__(self, bits_per_s: int) -> None:
        super().__init__(bits_per_s)
        self.coming: list[tuple[int, int, _Download]] = []
        """A heap by first byte, and then by a serial number that keeps each link in order."""

    def next_ns(self) -> int:
        return min(self.coming[0][0], self.next_end_ns) if self.coming else self.next_end_ns


class Downlinks:
    """Those of one host's parties. `put` takes each message once its arrival is known."""

    def __init__(
        self, world: World, put: Callable[[Channel, Letter], None], trace: list[Event] | None
    ) -> None:
        self.arrivals = Flows()
        """Only for the last arrival of each flow, which the sender's host cannot know."""
        self._network = world.network
        self._host_of = world.cast.host_of
        self._put = put
        self._trace = trace
        self._untimed: dict[tuple[int, int], list[_Download]] = {}
        """By sender and number, the copies of a message that is still on its uplink."""
        self._busy: dict[int, _Downlink] = {}
        self._agenda = Agenda(NEVER)
        self._serial = 0

    def add(
        self,
        channel: Channel,
        number: int,
        data: bytes | Spooled,
        first_byte_ns: int | None,
        last_byte_ns: int | None,
    ) -> None:
        downloaded_ns = None if self._network.has_downlink_queue(channel[0]) else 0
        download = _Download(channel, number, data, len(data), last_byte_ns, downloaded_ns)
        if first_byte_ns is None:
            self._untimed.setdefault((channel[1], number), []).append(download)
        else:
            self._expect(download, first_byte_ns)

    def note(self, timing: Timing) -> None:
        time_ns, sender, number, is_last_byte = timing
        if not is_last_byte:
            for download in self._untimed[sender, number]:
                self._expect(download, time_ns)
            return
        for download in self._untimed.pop((sender, number)):
            download.last_byte_ns = time_ns
            self._hand_over(download)

    def earliest(self, is_closed: bytearray) -> tuple[int, int]:
        """When a downlink next has something to do, and whose it is."""
        time_ns, receiver = self._agenda.earliest()
        while time_ns < NEVER and is_closed[receiver]:
            self._agenda.cancel(receiver)  # It can wake nobody, and is put off until the end.
            time_ns, receiver = self._agenda.earliest()
        return time_ns, receiver

    def settle(self, receiver: int, before_ns: int) -> None:
        """Run one downlink up to that moment. All first bytes before it must be known."""
        downlink = self._busy[receiver]
        while (now_ns := downlink.next_ns()) < before_ns:
            if now_ns == downlink.next_end_ns:
                download, _ = downlink.take_next()
                download.downloaded_ns = now_ns
                self._hand_over(download)
            else:
                _, _, download = heapq.heappop(downlink.coming)
                downlink.add(now_ns, download.channel[1], download)
        if now_ns < NEVER:
            self._agenda.book(receiver, now_ns)
        else:
            self._agenda.cancel(receiver)
            del self._busy[receiver]

    def finish(self) -> list[tuple[Channel, Letter]]:
        """Download the rest. Returns what was still on an uplink when the play ended."""
        for receiver in list(self._busy):
            self.settle(receiver, NEVER)
        left = (each for copies in self._untimed.values() for each in copies)
        return [(each.channel, (NEVER, each.number, each.data)) for each in left]

    def _expect(self, download: _Download, first_byte_ns: int) -> None:
        receiver = download.channel[0]
        if (downlink := self._busy.get(receiver)) is None:
            downlink = self._busy[receiver] = _Downlink(self._network.downlinks[receiver])
        if first_byte_ns < downlink.next_ns():
            self._agenda.book(receiver, first_byte_ns)
        self._serial += 1
        heapq.heappush(downlink.coming, (first_byte_ns, self._serial, download))

    def _hand_over(self, download: _Download) -> None:
        """Deliver it, once both its times are known. A link's messages get there in their order."""
        if download.last_byte_ns is None or download.downloaded_ns is None:
            return
        arrival_ns = max(download.last_byte_ns, download.downloaded_ns)
        if download.downloaded_ns:
            _, sender, topic = download.channel
            self.arrivals.find(self._host_of[sender], topic).note_arrival(arrival_ns)
            if self._trace is not None:
                self._trace.append(Downloaded(sender, download.number, arrival_ns))
        self._put(download.channel, (arrival_ns, download.number, download.data))
