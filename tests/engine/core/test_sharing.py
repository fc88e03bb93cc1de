"""Uplinks and downlinks that are shared, against arrivals worked out by hand.

Each case is played by the engine, and by the plain simulator that the engine is held to elsewhere.
"""

import math

import pytest

from engine import wire_size
from tests.engine.core.protocols import Protocol, as_scenario, payload, run_options
from tests.engine.core.reference import MS, Simulator

BYTE_PER_MS = 8000


def send(sender, receiver, size):
    """A step that puts exactly `size` bytes on the wire, from 300 to 60,000."""
    framing = wire_size(payload(sender, 0, 1000)) - 1000
    return "send", receiver, "x", size - framing


def recv(sender):
    return "recv", sender, "x", None, None, None


@pytest.fixture(params=["engine", "simulator"])
def arrivals(request, run):
    """Plays the steps. Gives, for each party that hears anything, when its waits end in ns."""

    def arrivals(steps, up=None, down=None, faults=(), links_to_a=None):
        up, down = up or {}, down or {}
        steps = {"a": [], "b": [], "c-0": [], "c-1": [], "c-2": []} | steps
        machines = {name: (up.get(name, math.inf), down.get(name, math.inf), 1) for name in steps}
        protocol = Protocol(steps, "ideal", list(faults), False, machines, links_to_a)
        if request.param == "engine":
            traces = {name: [] for name in steps}
            assert run(as_scenario(protocol, traces), **run_options(protocol))["status"] == "ok"
        else:
            simulator = Simulator(protocol, seed=1)
            assert simulator.run() == "ok"
            traces = simulator.traces
        times = {name: [at for at, heard in trace if heard] for name, trace in traces.items()}
        return {name: own for name, own in times.items() if own}

    return arrivals


def test_staggered_uploads_share_a_downlink(arrivals):
    # c-0 has 1,000 bytes to itself, and shares 500 with c-1 until 2 s. Three share 500 each, which
    # ends c-2 at 3.5 s. Two share 1,000 each, which ends c-1 at 5.5 s. c-0 has 1,000 left.
    steps = {
        "a": [recv("c-2"), recv("c-1"), recv("c-0")],
        "c-0": [send("c-0", "a", 4000)],
        "c-1": [("sleep", 1000), send("c-1", "a", 2000)],
        "c-2": [("sleep", 2000), send("c-2", "a", 500)],
    }
    assert arrivals(steps, down={"a": BYTE_PER_MS}) == {"a": [3500 * MS, 5500 * MS, 6500 * MS]}


def test_an_uplink_is_shared_by_links_and_a_lost_message_takes_its_share(arrivals):
    # Three links have a third each until the lost 500 bytes are gone, at 1.5 s. Two have a half
    # each: 500 more end the first to c-0 at 2.5 s, and 1,000 the second at 4.5 s. 1,000 are left.
    sizes = [("c-0", 1000), ("c-0", 1000), ("c-1", 3000), ("c-2", 500)]
    steps = {
        "a": [send("a", receiver, size) for receiver, size in sizes],
        "c-0": [recv("a"), recv("a")],
        "c-1": [recv("a")],
    }
    assert arrivals(steps, up={"a": BYTE_PER_MS}, faults=["drop:a:1:to=c-2"]) == {
        "c-0": [2500 * MS, 4500 * MS],
        "c-1": [5500 * MS],
    }


def test_a_message_arrives_when_the_last_of_uplink_link_and_downlink_is_done(arrivals):
    # All first bytes come at 0.1 s. The downlink is done with three messages 3 s later, and with
    # c-0's copy 1 s after that. c-1's uplink takes 5 s, and c-2's link 8 s.
    steps = {name: [send(name, "a", 1000)] for name in ("c-0", "c-1", "c-2")}
    steps["a"] = [recv("c-0"), recv("c-0"), recv("c-1"), recv("c-2")]
    assert arrivals(
        steps,
        up={"c-1": BYTE_PER_MS / 5},
        down={"a": BYTE_PER_MS},
        faults=["duplicate:c-0:1"],
        links_to_a=[(100, math.inf), (100, math.inf), (100, BYTE_PER_MS / 8)],
    ) == {"a": [3100 * MS, 4100 * MS, 5100 * MS, 8100 * MS]}


def test_a_message_keeps_its_share_until_a_whole_nanosecond(arrivals):
    # At 1.5 bits a nanosecond each, 8,000 bits take 5,333⅓ ns, so 5,334. The other has then had
    # 8,001 of its 16,008 bits, and the 8,007 left take 2,669 ns at 3 bits each.
    # Then the second on that link starts afresh, and its 8,000 bits take 2,666⅔ ns, so 2,667.
    steps = {
        "a": [recv("c-0"), recv("c-1"), recv("c-1")],
        "c-0": [send("c-0", "a", 1000)],
        "c-1": [send("c-1", "a", 2001), send("c-1", "a", 1000)],
    }
    assert arrivals(steps, down={"a": 3e9}) == {"a": [5334, 8003, 10_670]}
