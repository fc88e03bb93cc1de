"""The one point that every message passes, to be counted, queued, faulted and hashed.

Faults strike a message, and it is put on its link, or first on its sender's uplink. All that needs
only the sender's own doings, so it comes out the same however parties are spread over hosts. The
receiver's downlink needs everyone's, and is in `downlinks`.

The run's digest is built here too, from a line of text for each message and each wait.
"""

from hashlib import sha256
from typing import NamedTuple

from engine.core.clock import NEVER
from engine.core.faults import InTransit
from engine.core.links import Links
from engine.core.network import Link, LinkForEach
from engine.core.packets import Message
from engine.core.requests import Channel, Letter, Send
from engine.core.striking import Striking
from engine.core.trace import Event, Sent
from engine.core.traffic import Traffic
from engine.core.uplinks import Uplinks, Upload
from engine.core.world import World

_MOST_ROUTES = 10_000
_ANY_MEMBER = -1


class _Route(NamedTuple):
    link: Link | LinkForEach
    is_secure: bool


class Wire:
    """One host's end of the wire, for the parties that it runs."""

    def __init__(self, world: World, striking: Striking, trace: list[Event] | None) -> None:
        self.traffic = Traffic(world.cast)
        self.uplinks = Uplinks(world.network, trace)
        self.digest = 0
        """The sum of every event's hash. A sum is the same in any order, and on any hosts."""
        self._striking = striking
        self._world = world
        self._network = world.network
        self._trace = trace
        self._senders: dict[int, Links] = {}
        self._routes: dict[tuple[int, int, int], _Route] = {}

    def forget(self, party: int) -> None:
        """It sends no more, so nothing can hold up what is on its uplink."""
        if self._senders.pop(party, None) and self._network.uplinks:
            self.uplinks.settle(party, NEVER)

    def carry(self, send: Send, host: int) -> list[Message]:
        """What reaches the receiver's host: nothing, the message, a damaged one, or repeats."""
        receiver, sender, topic = send.channel
        if (links := self._senders.get(sender)) is None:
            links = self._senders[sender] = Links()
        number, size, now_ns = links.messages, len(send.data), send.now_ns
        links.messages += 1
        link, is_secure = self._route(sender, receiver, host)
        if isinstance(link, LinkForEach):
            link = link.between(sender, receiver)

        data, copies, delay_ns, struck_by = send.data, 1, 0, []
        if self._striking.on_messages:
            message = InTransit(data, is_secure)
            struck_by = self._striking.strike(send, number, message)
            data, delay_ns = message.data, message.delay_ns
            copies = 0 if message.is_lost else message.copies
        flow = self.traffic.count(send, host, number, copies * len(data), struck_by)

        first_byte_ns = last_byte_ns = None
        if self._network.uplinks and self._network.uplinks[sender]:
            sent = Sent(sender, number, receiver, topic, size, now_ns, None, struck_by)
            self.uplinks.add(Upload(sent, size, links, link, delay_ns, not copies, flow))
        else:
            first_byte_ns, last_byte_ns = links.carry(receiver, link, size, now_ns)
            if copies and self._striking.on_messages:
                first_byte_ns = links.delay(receiver, "first", first_byte_ns, delay_ns)
                last_byte_ns = links.delay(receiver, "last", last_byte_ns, delay_ns)
            flow.note_arrival(last_byte_ns)
            if self._trace is not None:
                fate = last_byte_ns if copies else None
                self._trace.append(
                    Sent(sender, number, receiver, topic, size, now_ns, fate, struck_by)
                )

        # An arrival that is not known yet is hashed with the wait that takes the message.
        time_ns = now_ns + delay_ns if last_byte_ns is None else last_byte_ns
        event = f"sent {sender} {number} {receiver} {time_ns} {copies} {size} {len(topic)} {topic}"
        content = sha256(event.encode())
        content.update(send.data)
        if data is not send.data:  # A fault has altered it.
            content.update(data)
        self.digest += int.from_bytes(content.digest())
        return [(first_byte_ns, sender, number, receiver, topic, last_byte_ns, data)] * copies

    def record_wait(self, channel: Channel, deadline_ns: int | None, letter: Letter | None) -> None:
        receiver, sender, topic = channel
        outcome = "timeout" if letter is None else letter[0]
        event = f"received {receiver} {sender} {deadline_ns} {outcome} {topic}"
        self.digest += int.from_bytes(sha256(event.encode()).digest())

    def _route(self, sender: int, receiver: int, host: int) -> _Route:
        """Looked up once for all the members of a crowd that nothing tells apart."""
        world = self._world
        key = (
            sender if sender in world.singled_out else _ANY_MEMBER,
            receiver if receiver in world.singled_out else _ANY_MEMBER,
            host,
        )
        if (route := self._routes.get(key)) is None:
            if len(self._routes) > _MOST_ROUTES:
                self._routes.clear()
            roles = world.cast.group(sender).role, world.cast.group_on[host].role
            link, is_secure = self._network.between(sender, roles[0], receiver, roles[1])
            route = self._routes[key] = _Route(link, is_secure)
        return route
