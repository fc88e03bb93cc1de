"""The plain simulator's network: uplinks, links and downlinks, by the rules in docs/time.md.

It keeps what is left of each message as an exact fraction, and looks at all of them at every step.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction


@dataclass
class Message:
    sender: str
    receiver: str
    topic: str
    number: int
    content: list
    bits_sent: int
    bits_received: int
    """These differ if a fault has altered it."""
    link_rate: float
    late_ns: int
    """The latency, and any delay."""
    copies: int
    """How many have yet to arrive: 0 if it is lost."""
    downloaded: int = 0
    """How many of those the downlink is done with."""
    off_link_ns: int | None = None
    last_byte_ns: int | None = None

    @property
    def link(self):
        return self.sender, self.receiver


@dataclass
class Transfer:
    message: Message
    first_byte_ns: int
    bits_left: Fraction


class SharedRate:
    """An uplink or a downlink."""

    def __init__(self, bits_per_s):
        self.bits_per_ns = Fraction(bits_per_s) / 10**9
        self.queues = defaultdict(list)
        """By link."""

    def heads(self):
        return [queue[0] for queue in self.queues.values() if queue]

    def served(self, now):
        return [each for each in self.heads() if each.first_byte_ns <= now]

    def changes(self, now):
        """When each link would join or finish a message, if nothing else changed first."""
        served = self.served(now)
        ends = [now + math.ceil(each.bits_left * len(served) / self.bits_per_ns) for each in served]
        return ends + [each.first_byte_ns for each in self.heads() if each.first_byte_ns > now]

    def serve(self, now, later):
        """Returns the messages that are done. Nothing may change between those two moments."""
        served = self.served(now)
        for each in served:
            each.bits_left -= self.bits_per_ns * (later - now) / len(served)
        done = [each.message for each in served if each.bits_left <= 0]
        for message in done:
            self.queues[message.link].pop(0)
        return done


class Network:
    def __init__(self, machines, deliver):
        """`deliver(message, arrival_ns)` is called for each copy, once its arrival is known."""
        self.now = 0
        self.deliver = deliver
        self.uplinks = {n: SharedRate(up) for n, (up, _, _) in machines.items() if up < math.inf}
        self.downlinks = {
            n: SharedRate(down) for n, (_, down, _) in machines.items() if down < math.inf
        }
        # By link, and of the last message on it.
        self.off_link_ns, self.first_byte_ns, self.last_byte_ns = Counter(), Counter(), Counter()

    def send(self, message):
        if message.sender not in self.uplinks:
            self.start(message)
            self.uploaded(message)
            return
        queue = self.uplinks[message.sender].queues[message.link]
        queue.append(Transfer(message, self.now, Fraction(message.bits_sent)))
        if len(queue) == 1:
            self.start(message)

    def next_change(self):
        rates = [*self.uplinks.values(), *self.downlinks.values()]
        return min((each for rate in rates for each in rate.changes(self.now)), default=math.inf)

    def advance(self, later):
        """Move the clock, to no later than the next change."""
        uploaded = [m for each in self.uplinks.values() for m in each.serve(self.now, later)]
        downloaded = [m for each in self.downlinks.values() for m in each.serve(self.now, later)]
        self.now = later
        for message in uploaded:
            self.uploaded(message)
            if queue := self.uplinks[message.sender].queues[message.link]:
                self.start(queue[0].message)
        for message in downloaded:
            message.downloaded += 1
            self.hand_over(message)

    def start(self, message):
        """It starts on the uplink, so its first byte gets to the link."""
        link, rate = message.link, message.link_rate
        start = max(self.now, self.off_link_ns[link])
        takes = 0 if rate == math.inf else math.ceil(message.bits_sent * 10**9 / Fraction(rate))
        message.off_link_ns = self.off_link_ns[link] = start + takes
        if not message.copies:
            return
        self.first_byte_ns[link] = max(start + message.late_ns, self.first_byte_ns[link])
        if message.receiver not in self.downlinks:
            message.downloaded = message.copies
            return
        for _ in range(message.copies):
            transfer = Transfer(message, self.first_byte_ns[link], Fraction(message.bits_received))
            self.downlinks[message.receiver].queues[link].append(transfer)

    def uploaded(self, message):
        if not message.copies:
            return
        own_ns = max(self.now, message.off_link_ns) + message.late_ns
        message.last_byte_ns = max(own_ns, self.last_byte_ns[message.link])
        self.last_byte_ns[message.link] = message.last_byte_ns
        self.hand_over(message)

    def hand_over(self, message):
        while message.downloaded and message.last_byte_ns is not None:
            message.downloaded -= 1
            message.copies -= 1
            self.deliver(message, max(self.now, message.last_byte_ns))
