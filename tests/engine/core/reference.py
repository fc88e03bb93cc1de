"""A plain discrete-event simulator of the rules in docs/scenarios.md.

It has one clock for the world: whatever is due next, anywhere, happens next. Each party is a
generator that yields a function, which says when it can go on. So is each device of a cohort.
"""

import math
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

from engine import wire_size
from engine.core.codec import decode, encode
from engine.core.corruption import corrupt
from engine.core.fault_syntax import parse_faults
from engine.core.randomness import generator, root_key
from tests.engine.core.protocols import payload
from tests.engine.core.reference_network import Message, Network

MS = 10**6
LINKS = {"ideal": (0, math.inf), "wan": (40, 1e8), "mobile": (80, 5e6)}
# Within one instant, and after the uplinks and downlinks have finished their messages.
ACTING, CHOOSING = range(2)


class Failed(Exception):
    """Its argument is the kind: abort, timeout or exception."""


class Crashed(Exception):
    pass


class Failure(NamedTuple):
    at_ns: int
    name: str
    kind: str


class Simulator:
    def __init__(self, protocol, seed):
        self.protocol = protocol
        self.names = list(protocol.steps)
        self.faults = parse_faults(protocol.faults, root_key(seed))
        self.until = (protocol.until_ms or math.inf) * MS
        self.network = Network(protocol.machines, self.deliver)
        self.channels = defaultdict(list)
        self.messages_sent, self.bytes_sent, self.counted = Counter(), Counter(), Counter()
        self.down, self.spent = {}, set()
        self.traces = {name: [] for name in self.names}
        self.crashed = set()
        self.failure = None

    @property
    def now(self):
        """After a run that is ok or has failed, this is its end."""
        return self.network.now

    def run(self):
        """Returns the status."""
        programs = {n: self.device(n) if n[0] == "d" else self.program(n) for n in self.names}
        waits = dict.fromkeys(programs, lambda: (0, ACTING))
        failures = []
        while True:
            due = [(*when(), self.names.index(name), name) for name, when in waits.items()]
            moment, _, _, name = min(due, default=(math.inf, 0, 0, None))
            if moment == self.now:
                try:
                    waits[name] = next(programs[name])
                except Failed as failed:
                    failures.append(Failure(self.now, name, *failed.args))
                    del waits[name]
                except StopIteration:
                    del waits[name]
            elif failures:
                self.failure = min(
                    failures, key=lambda f: (f.kind != "exception", self.names.index(f.name))
                )
                return "error" if self.failure.kind == "exception" else "aborted"
            elif waits.keys() <= set(self.protocol.services):
                return "ok"
            else:
                moment = min(moment, self.network.next_change())
                if moment == math.inf or moment > self.until:
                    return "stalled"
                self.network.advance(moment)

    def program(self, name):
        self.crash_at_start(name)
        while True:
            try:
                self.check_crash(name)
                return (yield from self.steps(name))
            except Crashed:
                pauses = [fault.restart_ns for fault in self.down.pop(name)]
                if None in pauses:
                    self.crashed.add(name)
                    return None
            yield from self.sleep(max(pauses))
            for (_, receiver, _), queue in self.channels.items():
                queue[:] = [each for each in queue if receiver != name or each[0] >= self.now]

    def steps(self, name):
        for kind, *details in self.protocol.steps[name]:
            heard = []
            yield from self.compute(name)
            if kind in ("abort", "exception"):
                raise Failed(kind)
            if kind == "sleep":
                yield from self.sleep(details[0] * MS)
            elif kind == "send":
                who, topic, size = details
                for receiver in self.peers(name, who):
                    self.send(name, receiver, topic, payload(name, len(self.traces[name]), size))
            else:
                heard = yield from self.wait(name, kind.removesuffix(" or fail"), *details)
                if kind.endswith(" or fail") and not heard:
                    raise Failed("timeout")
            yield from self.compute(name)
            self.traces[name].append((self.now, heard))
        yield from self.compute(name)

    def device(self, name):
        """One of a cohort. A crash only silences it, and it lives until its last row has left."""
        rows, trace = [], self.traces[name]
        self.crash_at_start(name)
        for kind, *details in self.protocol.steps[name]:
            heard, end = [], self.now
            if kind in ("abort", "exception"):
                if name in details[0]:
                    raise Failed(kind)
                continue
            if kind == "sleep":
                end += details[0] * MS
            elif kind == "rows":
                receiver, topic, everyones = details
                for sender, size, at_ms in everyones:
                    if sender == name:
                        leaves = max(self.now, (at_ms or 0) * MS)
                        rows.append((leaves, receiver, topic, payload(name, len(trace), size)))
            elif name in details[2]:
                queue = self.channels[details[0], name, details[1]]
                while queue and queue[0][0] < self.now:
                    arrival, _, content = queue.pop(0)
                    heard.append((arrival, content))
            yield from self.send_rows(name, rows, end)
            yield from self.sleep(end - self.now)
            trace.append((self.now, heard))
        yield from self.send_rows(name, rows, math.inf)

    def send_rows(self, name, rows, end):
        rows.sort(key=lambda row: row[0])
        try:
            self.check_crash(name)
            while rows and rows[0][0] <= end:
                leaves, *row = rows.pop(0)
                yield from self.sleep(leaves - self.now)
                self.send(name, *row)
        except Crashed:
            self.crashed.add(name)

    def sleep(self, duration):
        end = self.now + duration
        yield lambda: (end, ACTING)

    def compute(self, name):
        yield from self.sleep(self.protocol.charge_ms * MS * self.machine(name)[2])

    def wait(self, name, kind, who, topics, timeout_ms, until_ms, first):
        deadline = min(
            math.inf if timeout_ms is None else self.now + timeout_ms * MS,
            math.inf if until_ms is None else until_ms * MS,
        )
        senders = self.peers(name, who)
        queues = [self.channels[sender, name, topic] for sender in senders for topic in topics]
        heard = []
        if kind == "inbox":
            for queue in queues:
                while queue and queue[0][0] < self.now:
                    heard.append(queue.pop(0)[-1])
        elif kind == "next" or first is not None:

            def heads():
                return [queue[0] for queue in queues if queue and queue[0][0] < deadline]

            while len(heard) < (1 if first is None else first):
                yield lambda: (max(min(heads(), default=[deadline])[0], self.now), CHOOSING)
                if not heads():
                    break
                (queue,) = [each for each in queues if each and each[0] == min(heads())]
                heard.append(queue.pop(0))
                queues[:] = [each for each in queues if each is not queue]
            heard.sort(key=lambda each: senders.index(self.names[each[1][0]]))
            heard = [each[-1] for each in heard]
        else:
            for queue in queues:
                yield lambda q=queue: (
                    max(min(q[0][0] if q else math.inf, deadline), self.now),
                    ACTING,
                )
                if queue and queue[0][0] < deadline:
                    heard.append(queue.pop(0)[-1])
        return heard

    def send(self, name, receiver, topic, payload):
        crashes = self.faults_on(name, receiver, topic, "crash")
        self.crash(name, [fault for fault in crashes if not fault.value])
        self.check_crash(name)
        self.transmit(name, receiver, topic, payload)
        self.counted.update((name, fault) for fault in crashes)
        self.crash(name, [fault for fault in crashes if self.counted[name, fault] == fault.value])
        self.check_crash(name)

    def transmit(self, name, receiver, topic, payload):
        number, size = self.messages_sent[name], wire_size(payload)
        self.messages_sent[name] += 1
        self.bytes_sent[name] += size
        latency_ms, rate = self.link(name, receiver)
        late, copies, is_lost = latency_ms * MS, 1, False
        is_secure = self.protocol.is_secure and (name[0], receiver) == ("c", "a")
        for fault in self.faults_on(name, receiver, topic):
            key = fault.draw(name, number)
            match key and fault.kind.name:
                case "delay":
                    late += round(fault.value * 10**9)
                case "jitter":
                    late += round(fault.value * 10**9) * int.from_bytes(key[:8]) // 2**64
                case "duplicate":
                    copies += not is_secure
                case "corrupt" if is_secure:
                    is_lost = True
                case "drop" | "partition":
                    is_lost = True
                case "corrupt" | "tamper":
                    payload = decode(corrupt(encode(payload), generator(key)))
        message = Message(
            name,
            receiver,
            topic,
            number,
            content=payload[:2],
            bits_sent=8 * size,
            bits_received=8 * wire_size(payload),
            link_rate=rate,
            late_ns=late,
            copies=0 if is_lost else copies,
        )
        self.network.send(message)

    def deliver(self, message, arrival):
        order = self.names.index(message.sender), message.number
        self.channels[*message.link, message.topic].append((arrival, order, message.content))

    def link(self, sender, receiver):
        low, high = sorted([sender, receiver])
        if self.protocol.links_to_a and (low, high[0]) == ("a", "c"):
            return self.protocol.links_to_a[int(high[2:])]
        return LINKS[self.protocol.network]

    def machine(self, name):
        return self.protocol.machines.get(name, (math.inf, math.inf, 1))

    def peers(self, name, who):
        found = []
        for one in [who] if isinstance(who, str) else who:
            found += [one] if one in self.names else [n for n in self.members(one) if n != name]
        return found

    def members(self, who):
        return [name for name in self.names if who in (name, name[0])]

    def victims(self, fault):
        members = self.members(fault.who)
        return members if fault.share is None else fault.choose(members, fault.share)

    def faults_of(self, name, kind):
        return [f for f in self.faults if f.kind.name == kind and name in self.victims(f)]

    def faults_on(self, sender, receiver, topic, kind=None):
        def covers(fault, one, other):
            return one in self.victims(fault) and other in (self.members(fault.to) or self.names)

        return [
            fault
            for fault in self.faults
            if (fault.kind.name == "crash") == (kind == "crash")
            and fault.from_ns <= self.now < fault.until_ns
            and fnmatchcase(topic, fault.topic or "*")
            and (
                covers(fault, sender, receiver)
                or (fault.kind.name == "partition" and covers(fault, receiver, sender))
            )
        ]

    def crash_at_start(self, name):
        crashes = self.faults_of(name, "crash")
        self.crash(name, [fault for fault in crashes if not fault.value and not fault.is_aimed])

    def crash(self, name, faults):
        for fault in faults:
            if (name, fault) not in self.spent:
                self.spent.add((name, fault))
                self.down.setdefault(name, []).append(fault)

    def check_crash(self, name):
        if name in self.down:
            raise Crashed
