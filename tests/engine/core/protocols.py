"""Random protocols, as lists of steps, and the programs that follow such a list."""

from collections import Counter
from dataclasses import dataclass, field

from engine import Abort, Timeout, scenario

ERRORS = {"abort": Abort, "exception": RuntimeError}


@dataclass
class Protocol:
    steps: dict
    """By party: `a`, `b`, the crowd `c-0`, `c-1`, …, and any devices in cohorts `d-0`, `d-1`, …

    They are cast in this order. All devices have the same steps, which name those who take part.
    """
    network: str
    faults: list
    is_secure: bool
    """Whether the link from c to a is."""
    machines: dict = field(default_factory=dict)
    """By party: up, down and slowdown."""
    links_to_a: list | None = None
    """For each of c: latency in ms, and rate."""
    services: list = field(default_factory=list)
    until_ms: int | None = None
    charge_ms: int = 0
    """For each call to the clock or the mail."""


def random_protocol(rng, has_cohorts=False):
    names = ["a", "b", *(f"c-{i}" for i in range(rng.randint(1, 4)))]
    crowd, steps = names[2:], random_steps(rng, names)
    if has_cohorts:
        steps = with_devices(rng, steps)
    add_failures(rng, steps, names)
    names = list(steps)
    protocol = Protocol(
        steps,
        rng.choice(["ideal", "ideal", "wan", "mobile"]),
        [random_fault(rng, names) for _ in range(rng.randint(0, 3))],
        is_secure=rng.random() < 0.5,
        services=rng.choice([[], [], [], ["a"], ["b", "c-0"]]),
        until_ms=rng.choice([None] * 6 + [120, 1000]),
        charge_ms=0 if has_cohorts else rng.choice([0, 0, 0, 10]),
    )
    rates = [float("inf"), 6e6, 6e6, 1e6]
    if rng.random() < 0.6:
        protocol.machines = {n: (*rng.choices(rates, k=2), rng.choice([1, 4])) for n in names}
    if rng.random() < 0.3:
        protocol.links_to_a = [(rng.choice([0, 10, 40, 40]), rng.choice(rates)) for _ in crowd]
    return protocol


def random_fault(rng, names):
    who = [*names, "c", "c", *["d", "d"] * ("d-0" in names)]
    values = {"drop": [0.3, 1], "duplicate": [0.5], "delay": [0.04, 0.5], "crash": [0, 1, 3]}
    values |= {"partition": who, "jitter": [0.05, 1], "tamper": [0.5], "corrupt": [0.5]}
    kind = rng.choice([*values, "crash"])
    keys = ["topic=x", "topic=[y]*", "from=0.04", "until=0.12", "share=0.5"]
    keys += [f"to={rng.choice(who)}"] * (kind != "partition")
    chosen = dict(key.split("=") for key in rng.sample(keys, rng.choice([0, 0, 1, 2])))
    victim, value = rng.choice(who), rng.choice(values[kind])
    if kind == "crash" and victim[0] == "d":
        # A device cannot restart. Nor is it to wait for a row's time, only to crash before it.
        chosen = chosen if value else {}
    elif kind == "crash" and rng.random() < 0.5:
        chosen["restart"] = rng.choice([0, 0.08, 1])
    return ":".join([kind, victim, str(value), *(f"{k}={v}" for k, v in chosen.items())])


def random_limits(rng):
    timeout_ms = rng.choice([-40, 0, 40, 40, 80, 100, 120, 500, 1000, 5000, None, None])
    return timeout_ms, rng.choice([None] * 6 + [80, 160, 1000])


def large_size(rng):
    return rng.choice([30_000, 30_000, rng.randint(1_000, 40_000)])


def random_steps(rng, names):
    """A wait is its kind, whom, topics, a timeout in ms, a deadline in ms, and how many."""
    steps = {name: [] for name in names}
    for _ in range(rng.randint(1, 25)):
        one, other, topic = rng.choice(names), rng.choice(names), rng.choice("xy")
        size, some = (
            rng.choice([0, 10, 30_000]),
            rng.choice(["c", "c", rng.sample(names, 2), ["b", "c"]]),
        )
        match rng.choice(
            ["talk"] * 5
            + ["all", "gather", "inbox", "sleep", "sleep", "listen", "next", "next", "first"]
            + ["fan out", "fan in"]
        ):
            case "talk":
                steps[one].append(("send", other, topic, size))
                at = rng.randint(max(len(steps[other]) - 1, 0), len(steps[other]))
                steps[other].insert(at, ("recv", one, topic, *random_limits(rng), None))
            case "all":
                steps[one].append(("send", some, topic, size))
            case "gather" | "inbox" | "next" | "first" as kind:
                for name in names:
                    if name[0] in some or name in some:
                        steps[name].append(("send", one, topic, rng.choice([size, 10])))
                if kind == "next":
                    topics = rng.choice([topic, ["x", "y"]])
                    steps[one] += [(kind, some, topics, *random_limits(rng), None)] * rng.randint(
                        1, 3
                    )
                elif kind == "first":
                    until_ms = random_limits(rng)[1]
                    steps[one].append(("gather", some, topic, 500, until_ms, rng.randint(0, 3)))
                else:
                    steps[one].append((kind, some, topic, *random_limits(rng), None))
            case "sleep":
                steps[one].append(("sleep", rng.choice([1, 40, 80, 300])))
            case "listen":
                steps[one].append(("recv", other, topic, *random_limits(rng), None))
            case "fan out":
                for name in rng.choices(names, k=rng.randint(2, 4)):
                    steps[one] += [("sleep", rng.choice([1, 7, 30]))] * rng.randint(0, 1)
                    steps[one].append(("send", name, topic, large_size(rng)))
                    steps[name].append(("recv", one, topic, 5000, None, None))
            case "fan in":
                senders = rng.choices(names, k=rng.randint(2, 4))
                for name in senders:
                    steps[name] += [("sleep", rng.choice([1, 7, 30]))] * rng.randint(0, 1)
                    steps[name].append(("send", one, topic, large_size(rng)))
                steps[one] += [("next", sorted({*senders}), topic, 5000, None, None)] * len(senders)
    return steps


def with_devices(rng, steps):
    """Adds devices in cohorts, and the others' talk with them.

    A row is its device, its size, and when it leaves in ms, which is None for all rows or for none.
    """
    devices, own = [f"d-{i}" for i in range(rng.randint(2, 5))], []
    for _ in range(rng.randint(2, 10)):
        party, topic = rng.choice(list(steps)), rng.choice("xy")
        some = rng.choice([devices, rng.choices(devices, k=rng.randint(1, 4))])
        place = rng.randint(0, len(steps[party]) // rng.choice([1, 4]))
        match rng.choice(["rows", "rows", "inbox", "sleep"]):
            case "rows":
                times_ms = rng.choice([[None], [0, 7, 40, 80, 160, 1000]])
                rows = [(d, rng.choice([10, large_size(rng)]), rng.choice(times_ms)) for d in some]
                own.append(("rows", party, topic, rows))
                kind = rng.choice(["gather", "next", "next", "inbox", "recv"])
                wait = (kind, some[0] if kind == "recv" else "d", topic, *random_limits(rng), None)
                steps[party][place:place] = [wait] * (len(rows) if kind == "next" else 1)
            case "inbox":
                size = rng.choice([10, large_size(rng)])
                steps[party].insert(place, ("send", rng.choice(["d", some[0]]), topic, size))
                own += [("sleep", rng.choice([40, 80, 300, 1000])), ("inbox", party, topic, some)]
            case "sleep":
                own.append(("sleep", rng.choice([1, 40, 80, 300])))
    places = rng.choices(range(len(own) + 1), k=rng.choice([0, 0, 0, 1, 2]))
    for place in sorted(places, reverse=True):
        # A device that raises stops its whole cohort. So that the cohort's size cannot matter, the
        # others have nothing more to do in that instant.
        failure = (rng.choice(list(ERRORS)), rng.sample(devices, rng.randint(1, 2)))
        own[place:place] = [failure, ("sleep", 40)]
    if rng.random() < 0.5:
        return dict.fromkeys(devices, own) | steps
    return steps | dict.fromkeys(devices, own)


def add_failures(rng, steps, names):
    def insert(name, *new):
        place = rng.randint(0, len(steps[name]))
        steps[name][place:place] = new

    for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2])):
        one, other = rng.sample(names, 2)
        failures = [(kind,) for kind in rng.choices(list(ERRORS), k=2)]
        match rng.choice(["alone", "uncaught", "uncaught", "together", "in turn"]):
            case "alone":
                insert(one, failures[0])
            case "uncaught":
                steps[one] = [
                    (f"{kind} or fail" if kind in ("recv", "next") else kind, *details)
                    for kind, *details in steps[one]
                ]
            case "together":
                # Nothing comes on this topic, so all these waits end at one deadline.
                details = (other, "z", None, rng.choice([40, 80, 160, 1000]), None)
                for name in rng.sample(names, rng.randint(2, 3)):
                    kind = rng.choice(["recv", "next", "recv or fail", "next or fail"])
                    insert(name, (kind, *details), rng.choice(failures))
            case "in turn":
                # On an ideal network, these too fail at one instant.
                insert(one, ("send", other, "w", 0), failures[0])
                insert(
                    other, (rng.choice(["recv", "next"]), one, "w", 5000, None, None), failures[1]
                )


def payload(name, step, size):
    return [name, step, bytes(size)]


async def follow(me, steps, trace):
    for kind, *details in steps:
        heard = []
        if kind == "send":
            await me.send(*details[:2], payload(me.name, len(trace), details[2]))
        elif kind == "sleep":
            await me.sleep(details[0] / 1000)
        elif kind in ERRORS:
            raise ERRORS[kind](f"{me.name} at {round(me.now_s * 1e9)}")
        else:
            heard = await wait(me, kind, *details)
        trace.append((round(me.now_s * 1e9), [each[:2] for each in heard]))


async def wait(me, kind, who, topics, timeout_ms, until_ms, first):
    limits = [each and each / 1000 for each in (timeout_ms, until_ms)]
    if kind == "gather":
        return (await me.gather(who, topics, *limits, first)).values()
    if kind == "inbox":
        return [each async for _, each in me.inbox(who, topics)]
    try:
        if kind.startswith("recv"):
            return [await me.recv(who, topics, *limits)]
        return [(await me.next(who, topics, *limits)).payload]
    except Timeout:
        if kind.endswith(" or fail"):
            raise
        return []


async def follow_as_cohort(me, steps, traces):
    names = [f"d-{me.index + place}" for place in range(me.size)]
    for kind, *details in steps:
        heard = {name: [] for name in names}
        if kind in ERRORS:
            if failing := [name for name in names if name in details[0]]:
                raise ERRORS[kind](f"{failing[0]} at {round(me.now_s * 1e9)}")
            continue
        if kind == "sleep":
            await me.sleep(details[0] / 1000)
        elif kind == "rows":
            receiver, topic, everyones = details
            rows = [row for row in everyones if row[0] in names]
            await me.send(
                receiver,
                topic,
                [payload(name, len(traces[name]), size) for name, size, _ in rows],
                devices=[names.index(name) for name, _, _ in rows],
                at_s=None if everyones[0][2] is None else [at_ms / 1000 for _, _, at_ms in rows],
            )
        else:
            sender, topic, readers = details
            places = [names.index(name) for name in readers if name in names]
            for place, arrived_s, each in await me.inbox(sender, topic, places):
                heard[names[place]].append((round(arrived_s * 1e9), each[:2]))
        for name in names:
            traces[name].append((round(me.now_s * 1e9), heard[name]))


def as_scenario(protocol, traces, cohort_size=1):
    sizes = Counter(name[0] for name in protocol.steps)

    async def program(me):
        await follow(me, protocol.steps[me.name], traces[me.name])

    async def cohort(me):
        await follow_as_cohort(me, protocol.steps[me.name], traces)

    @scenario
    def story(script):
        for role, size in sizes.items():
            if role == "d":
                script.cohorts(role, cohort, size, cohort_size=cohort_size)
            elif role == "c":
                script.crowd(role, program, size)
            else:
                script.party(role, program)
        if protocol.is_secure:
            script.secure("c", "a", one_way=True)
        if protocol.machines:
            script.machine(list(sizes), *zip(*protocol.machines.values(), strict=True))
        if protocol.links_to_a:
            latencies_ms, rates = zip(*protocol.links_to_a, strict=True)
            script.link("c", "a", [each / 1000 for each in latencies_ms], rates)
        script.service(*protocol.services)
        script.play()

    return story


def run_options(protocol):
    return {
        "network": protocol.network,
        "faults": protocol.faults,
        "until": protocol.until_ms and protocol.until_ms / 1000,
        "compute": "measured" if protocol.charge_ms else "free",
    }
