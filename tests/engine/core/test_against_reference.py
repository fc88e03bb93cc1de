"""The engine's main property: under any schedule, it agrees with a plain simulator."""

import random
from collections import Counter, defaultdict, deque
from dataclasses import replace

import pytest

from engine.authoring.evaluation import evaluate
from engine.backends import playing
from engine.backends.local import LocalBackend
from engine.backends.settings import Settings
from engine.core.cpu import Charges
from engine.core.packets import Packet
from tests.engine.core.protocols import as_scenario, random_protocol, run_options
from tests.engine.core.reference import MS, Simulator


class ShuffledBackend(LocalBackend):
    """Hosts move one request at a time in a random order, parcels linger, and windows are tiny."""

    def __init__(self, world, assignments, rng):
        window_bytes = rng.choice([1, 600, 50_000, 10**7])
        super().__init__(replace(world, window_bytes=window_bytes), assignments)
        self.rng = rng
        self.in_flight = defaultdict(deque)

    def settle(self, watch):
        for station in self._stations:
            station.begin()
        while moves := self.moves():
            assert not any(station.has_settled for station in self._stations)
            move = self.rng.choice(moves)
            if isinstance(move, tuple):
                self._stations[move[1]].accept(self.in_flight[move].popleft())
            else:
                for receiver, parcel in move.run(0).items():
                    packet = parcel.packet and Packet.decode(parcel.packet.encode())
                    self.in_flight[parcel.source, receiver].append(parcel._replace(packet=packet))
        assert sum(station.has_settled for station in self._stations) == 1
        return [host.poll() for host in self._hosts]

    def moves(self):
        busy = [station for station in self._stations if station.is_busy]
        return busy + [pair for pair, parcels in self.in_flight.items() if parcels]


def use_columns_from(rows, monkeypatch):
    for module in ("columns", "sending", "party", "one_shots"):
        monkeypatch.setattr(f"engine.core.{module}.FEWEST_ROWS", rows)


def up_to(traces, time_ns):
    return {
        name: [event for event in trace if event[0] <= time_ns] for name, trace in traces.items()
    }


def by_role(counts):
    totals = Counter()
    for name, count in counts.items():
        totals[name[0]] += count
    return totals


def check_failure(evaluation, failure):
    party = "d" if failure.name[0] == "d" else failure.name
    start = {
        "abort": f"{party} aborted: {failure.name} at {failure.at_ns}\n",
        "exception": f"{party} raised RuntimeError: {failure.name} at {failure.at_ns}\n",
        "timeout": f"{party} timed out: ",
    }[failure.kind]
    assert f"{evaluation.stop.reason}\n".startswith(start)
    assert evaluation.stop.failure["party"] == party
    assert evaluation.stop.failure["kind"] == failure.kind
    assert evaluation.ending.digest is None


def check_run(evaluation, traces, simulator, status):
    ending = evaluation.ending
    assert evaluation.status == status, evaluation.stop
    last_ns = simulator.until if status == "stalled" else simulator.now
    assert up_to(traces, last_ns) == up_to(simulator.traces, last_ns)
    if simulator.failure:
        check_failure(evaluation, simulator.failure)
    else:
        assert set(ending.crashed) == simulator.crashed
    if status != "stalled":
        assert ending.end_ns == simulator.now
    messages, sizes = by_role(simulator.messages_sent), by_role(simulator.bytes_sent)
    for role, cost in ending.parties.items():
        assert (cost["messages_sent"], cost["bytes_sent"]) == (messages[role], sizes[role]), role


def account(evaluation):
    """What the simulator does not work out, but is the same however the run is played."""
    ending = evaluation.ending
    flows, unread = ending.flows, ending.unread
    if ending.has_failed:  # These depend on how far parties ran past the failure.
        flows, unread = [flow | {"last_arrival_s": None} for flow in flows], None
    return {
        "stop": evaluation.stop,
        "digest": ending.digest,
        "end_ns": ending.end_ns,
        "bytes_received": [cost["bytes_received"] for cost in ending.parties.values()],
        "flows": sorted(map(str, flows)),
        "unread": unread,
        "crashed": ending.crashed,
        "struck": (ending.struck, ending.struck_topics),
        "touched": [cost["touched"] for cost in ending.parties.values()],
    }


def check_protocol(protocol, seed, rng, monkeypatch, folder):
    """Plays it in three ways. Returns its status."""
    simulator = Simulator(protocol, seed)
    status = simulator.run()
    monkeypatch.setattr(Charges, "take", lambda *_: protocol.charge_ms * MS)

    def shuffled(*cast):
        return ShuffledBackend(*cast, rng)

    options = run_options(protocol)
    if status == "stalled":
        unreached = {"until": options["until"] or 1e6}
    else:
        unreached = {"until": rng.choice([(simulator.now + MS) / 1e9, 1e6])}
    ways = [(LocalBackend, options), (shuffled, options), (shuffled, options | unreached)]
    cohort_sizes = rng.sample([1, rng.choice([2, 3]), 1000], 3)

    accounts = []
    for (backend, chosen), cohort_size in zip(ways, cohort_sizes, strict=True):
        # So few devices would never go in columns. Cohorts of one stay as the plain way.
        use_columns_from(rng.choice([1, 2]) if cohort_size > 1 else 1000, monkeypatch)
        monkeypatch.setattr(playing, "LocalBackend", backend)
        traces = {name: [] for name in protocol.steps}
        settings = Settings(seed, "local", workers=rng.randint(1, 4), **chosen)
        story = as_scenario(protocol, traces, cohort_size)
        evaluation = evaluate(story, {}, settings, lambda: folder)
        check_run(evaluation, traces, simulator, status)
        accounts.append(account(evaluation))
        assert accounts[-1] == accounts[0]
    return status


@pytest.mark.parametrize(
    ("has_cohorts", "seeds"),
    [
        (False, range(320)),
        (True, range(100)),
        pytest.param(False, range(320, 2200), marks=pytest.mark.slow),
        pytest.param(True, range(100, 700), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_random_faulty_protocols_under_shuffled_schedules(
    has_cohorts, seeds, monkeypatch, tmp_path
):
    endings = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        protocol = random_protocol(rng, has_cohorts)
        try:
            endings[check_protocol(protocol, seed, rng, monkeypatch, tmp_path)] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}: {protocol}")
            raise
    statuses = ("ok", "stalled", "aborted", "error")
    assert min(endings[status] for status in statuses) > len(seeds) / 15, endings
