"""Drives the coroutines of one party, or of a share of one crowd. Both backends are made of these.

Parties receive by sender and topic, in order, so they form a Kahn process network: the outcome
does not depend on who runs when. A host may therefore pause anyone at any request.
"""

import contextlib
import itertools
import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from engine import pickling
from engine.cast import Cast
from engine.part import Part, Stage
from engine.party import Party
from engine.reports import Failure, Message, Packet, Report, Status, Stuck, describe, is_refusal
from engine.requests import Channel, Letter, Mail, Pause, Receive, Send
from engine.seat import Seat, TimedWaits
from engine.windows import WINDOW_BYTES, Windows
from engine.wire import Conditions, Wire

STUCK_SHOWN = 3


@dataclass(frozen=True)
class World:
    """What all hosts know alike."""

    cast: Cast
    conditions: Conditions
    parties_key: bytes
    window_bytes: int = WINDOW_BYTES


class Host:
    def __init__(self, world: World, part: Part) -> None:
        self._id = part.host
        self._group = part.group
        self._seat_size = part.group.cohort_size or 1
        self._host_of = world.cast.host_of
        self._stage = Stage(part, world.cast, world.parties_key)
        self._wire = Wire(world.cast, world.conditions)
        for party in itertools.chain(*part.cheaters.values()):
            self._wire.is_touched[party] = True
        self._windows = Windows(part.host, len(world.cast.group_on), world.window_bytes)
        self._timed = TimedWaits()

        self._unstarted = iter(self._stage.leaders)
        self._seats: dict[int, Seat] = {}
        self._ready: deque[Seat] = deque()
        self._paused: Seat | None = None
        self._closed: set[int] = set()
        self._has_ended = bytearray(len(self._host_of))
        self._most_parked = 1
        """While this many wait for room, the others are held back."""
        self._horizon_ns = 0
        """No message that is still to be sent can arrive before this."""

        self._outbox: defaultdict[int, list[Message]] = defaultdict(list)
        self._newly_ended: list[int] = []
        self._packets_sent = self._packets_received = 0

        self._named: Party | None = None  # Outlives its seat, so that its last step is seen.
        self._results: dict[int, object] = {}
        self._watched = part.watched
        self._mail: dict[int, Mail] = {party: {} for party in part.watched}
        self._crashed_ns: dict[int, int] = {}
        self._failure: Failure | None = None
        self._first_failure_ns: int | None = None
        self._parties_done = self._latest_ns = 0
        self._cpu_s = 0.0
        self.is_busy = True

    def run(self, budget_s: float) -> list[tuple[int, Packet]]:
        """Work until nobody can move or the time is up. Returns packets, and the host for each."""
        started_s, stop_s = time.thread_time(), time.perf_counter() + budget_s
        while seat := self._next_seat():
            self._drive(seat, stop_s)
            if time.perf_counter() > stop_s:
                break
        self.is_busy = seat is not None
        packets = self._flush()
        self._cpu_s += time.thread_time() - started_s
        return packets

    def accept(self, packet: Packet) -> None:
        started_s = time.thread_time()
        self._packets_received += 1
        self.is_busy = True
        for receiver, sender, topic, arrival_ns, data in packet.messages:
            self._deliver((receiver, sender, topic), (arrival_ns, data))
        self._windows.room[packet.source] += packet.refund_bytes
        self._note_ends(packet.ended)
        self._cpu_s += time.thread_time() - started_s

    def awaited(self) -> set[int]:
        waiting = (seat.request for seat in self._seats.values() if seat.is_waiting)
        return {request.channel[1] for request in waiting if isinstance(request, Receive)}

    def make_way(self, awaited: Iterable[int]) -> bool:
        """Everyone is blocked: free the senders here whom others wait for, if there are any."""
        own = {self._leader(party) for party in awaited if self._host_of[party] == self._id}
        ready = {seat.ids.start for seat in self._ready}
        parked = {seat.ids.start for seats in self._windows.parked.values() for seat in seats}
        if any(i in ready or (i not in self._seats and i not in self._closed) for i in own):
            # More room would only let the members ahead of them run further ahead.
            self._most_parked *= 16
        elif own & parked:
            self._windows.widen()
        else:
            return False
        self.is_busy = True
        return True

    def widen(self) -> None:
        """Everyone is blocked, and nobody waits for those who want room. They get it anyway."""
        self._windows.widen()
        self.is_busy = True

    def fire(self, deadline_ns: int) -> None:
        """Everyone is blocked, and this is the earliest deadline anywhere."""
        self._horizon_ns = deadline_ns
        for seat in self._timed.due_at(deadline_ns):
            self._wake(seat)
        self.is_busy = True

    def status(self) -> Status:
        return Status(
            self.is_busy,
            self._packets_sent,
            self._packets_received,
            bool(self._windows.parked),
            self._timed.earliest_ns(),
            self._first_failure_ns,
            self._parties_done,
            self._wire.messages_sent,
            self._named._progress if self._named else None,
        )

    def report(self) -> Report:
        """End whoever is left, and account for the run."""
        blocked = [self._seats[leader] for leader in sorted(self._seats)]
        stuck = [self._stuck(seat) for seat in blocked[:STUCK_SHOWN]]
        for seat in blocked:
            self._close(seat)
        try:
            results: bytes | str = pickling.dumps(self._results)
        except Exception as error:
            results = f"What {self._group.label} returned cannot be pickled: {error}"
        wire = self._wire
        return Report(
            results,
            list(self._crashed_ns),
            self._failure,
            stuck,
            len(blocked),
            self._latest_ns,
            self._cpu_s,
            wire.messages_sent,
            wire.bytes_sent,
            wire.bytes_delivered,
            wire.digest,
            wire.flows.folded,
            wire.struck,
            wire.is_touched.count(True),
            {party: self._mail_in_life(party) for party in self._mail},
        )

    def _mail_in_life(self, party: int) -> Mail:
        last_ns = self._crashed_ns.get(party, math.inf)
        return {
            channel: [letter for letter in letters if letter[0] <= last_ns]
            for channel, letters in self._mail[party].items()
        }

    def _next_seat(self) -> Seat | None:
        if seat := self._paused:  # First, or it would lose its place among those who take turns.
            self._paused = None
            return seat
        if parked := self._windows.parked:
            if seat := self._windows.unpark():
                return seat
            # Others would only pile up more to send, unless they are the awaited readers.
            may_read = self._ready and all(host in self._group.hosts for host in parked)
            if not may_read and sum(map(len, parked.values())) >= self._most_parked:
                return None
        if self._ready:
            return self._ready.popleft()
        for leader in self._unstarted:
            if leader not in self._seats and leader not in self._closed:
                return self._add_seat(leader)
        return None

    def _leader(self, party: int) -> int:
        return party - (party - self._group.ids.start) % self._seat_size

    def _add_seat(self, leader: int) -> Seat:
        ids = range(leader, min(leader + self._seat_size, self._group.ids.stop))
        seat = self._seats[leader] = Seat(ids, self._stage.make_me(ids))
        if not self._group.is_crowd and isinstance(seat.me, Party):
            self._named = seat.me
        return seat

    def _drive(self, seat: Seat, stop_s: float) -> None:
        """Serve one seat's requests until it blocks or ends, or the time is up."""
        # A cohort outlives its crashed devices, which only fall silent.
        can_crash = self._wire.has_crashes and self._group.cohort_size is None
        while True:
            request, reply = seat.request, None
            if isinstance(request, Receive):
                is_settled, reply = self._receive(seat, request)
                if not is_settled:
                    return
            elif isinstance(request, Send) and not self._send(seat, request):
                return
            if can_crash and self._wire.has_crashed(seat.ids.start):
                self._end(seat)
                return
            try:
                if seat.coroutine is None:
                    seat.coroutine = self._stage.begin(seat.ids.start, seat.me)
                seat.request = seat.coroutine.send(reply)
                while not isinstance(seat.request, (Send, Receive, Pause)):
                    mistake = TypeError("A program can await only what `me` offers, not asyncio.")
                    seat.request = seat.coroutine.throw(mistake)
            except StopIteration as returned:
                self._results[seat.ids.start] = returned.value
                seat.coroutine = None
                self._end(seat)
                return
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                self._fail(seat, error)
                return
            if time.perf_counter() > stop_s:
                self._paused = seat
                return

    def _send(self, seat: Seat, request: Send) -> bool:
        """False if the seat must wait for room."""
        receiver, sender, topic = request.channel
        if self._wire.has_crashes and self._wire.has_crashed(sender):
            return True
        host = self._host_of[receiver]
        if self._windows.must_wait(host):
            self._windows.park(host, seat)
            return False
        for letter in self._wire.carry(request, host):
            self._windows.charge(host, letter[1])
            if host == self._id:
                self._deliver(request.channel, letter)
            else:
                self._outbox[host].append((receiver, sender, topic, *letter))
        return True

    def _receive(self, seat: Seat, request: Receive) -> tuple[bool, Letter | None]:
        """Whether the wait is over, and the message if it did not time out."""
        channel, deadline_ns = request.channel, request.deadline_ns
        sender, letter = channel[1], seat.next_letters.get(channel)
        if letter is None:
            if deadline_ns is None:
                seat.is_waiting = True
                return False, None
            if deadline_ns > self._horizon_ns and not self._has_ended[sender]:
                seat.is_waiting = True
                self._timed.add(seat, sender, deadline_ns)
                return False, None
        elif deadline_ns is None or letter[0] < deadline_ns:
            seat.pop(channel)
            self._windows.note_read(self._host_of[sender], letter[1])
        else:
            letter = None
        self._wire.record_wait(channel, deadline_ns, letter)
        return True, letter

    def _deliver(self, channel: Channel, letter: Letter) -> None:
        receiver, sender, topic = channel
        if receiver in self._watched and self._watched[receiver].fullmatch(topic):
            self._mail[receiver].setdefault(channel, []).append(letter)
        leader = self._leader(receiver)
        if leader in self._closed:
            self._windows.note_read(self._host_of[sender], letter[1])
            return
        seat = self._seats.get(leader)
        if seat is None:
            seat = self._add_seat(leader)
            self._ready.append(seat)
        seat.put(channel, letter)
        request = seat.request
        if seat.is_waiting and isinstance(request, Receive) and request.channel == channel:
            self._wake(seat)

    def _wake(self, seat: Seat) -> None:
        request = seat.request
        if isinstance(request, Receive) and request.deadline_ns is not None:
            self._timed.remove(seat, request.channel[1], request.deadline_ns)
        seat.is_waiting = False
        self._ready.append(seat)

    def _note_ends(self, parties: Iterable[int]) -> None:
        for party in parties:
            self._has_ended[party] = True
            if party in self._timed.by_sender:
                for seat in list(self._timed.by_sender[party]):
                    self._wake(seat)

    def _end(self, seat: Seat) -> None:
        self._close(seat)
        self._newly_ended += seat.ids
        self._note_ends(seat.ids)

    def _fail(self, seat: Seat, error: BaseException) -> None:
        """No end is announced, so that nobody takes a bug for a dropout."""
        now_ns = seat.me._now_ns
        rank = (is_refusal(error), now_ns, seat.ids.start)
        if self._failure is None or rank < self._failure[:3]:
            self._failure = Failure(*rank, describe(seat.me.name, error))
        if self._first_failure_ns is None or now_ns < self._first_failure_ns:
            self._first_failure_ns = now_ns
        self._close(seat)

    def _close(self, seat: Seat) -> None:
        del self._seats[seat.ids.start]
        self._closed.add(seat.ids.start)
        self._parties_done += len(seat.ids)
        self._latest_ns = max(self._latest_ns, seat.me._now_ns)
        if self._wire.has_crashes:
            crashed = filter(self._wire.note_end, seat.ids)
            self._crashed_ns |= dict.fromkeys(crashed, seat.me._now_ns)
        if seat.next_letters:
            for (_, sender, _), letter in seat.unread():
                self._windows.note_read(self._host_of[sender], letter[1])
        if seat.coroutine is not None:
            # A stopped program has no say any more, even from a `finally` block.
            with contextlib.suppress(Exception):
                seat.coroutine.close()

    def _flush(self) -> list[tuple[int, Packet]]:
        refunds, ended = self._windows.take_refunds(), self._newly_ended
        hosts = range(len(self._windows.room)) if ended else {*self._outbox, *refunds}
        packets = [
            (host, Packet(self._id, self._outbox.pop(host, []), refunds.get(host, 0), ended))
            for host in hosts
            if host != self._id
        ]
        self._newly_ended = []
        self._packets_sent += len(packets)
        return packets

    def _stuck(self, seat: Seat) -> Stuck:
        request = seat.request
        assert isinstance(request, Receive), "a run ends only when nobody waits for room"
        receiver, sender, topic = request.channel
        later = request.among[request.among.index(sender) + 1 :] if request.among else ()
        silent = sum((receiver, other, topic) not in seat.next_letters for other in later)
        return Stuck(receiver, topic, sender, silent)
