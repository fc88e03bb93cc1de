"""The invariants that show on the local backend. test_ray.py and test_quiet.py have the rest."""

import gc
import time
import tracemalloc
import types

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from engine import Timeout, scenario, wire_size
from engine.backends import local as local_backend
from engine.core import randomness
from tests.engine.casting import EXAMPLES, cast, idle

TOTAL = EXAMPLES / "total.py"


def reachable(start):
    """Every object that can be reached from this one, short of going through code."""
    seen, todo = {}, [start]
    while todo:
        item = todo.pop()
        if (
            id(item) not in seen
            and not isinstance(item, type | types.ModuleType)
            and not callable(item)
        ):
            seen[id(item)] = item
            todo += gc.get_referents(item)
    return list(seen.values())


class TestIsolation:
    def test_each_member_gets_its_own_copy_of_its_inputs(self, run):
        async def scribble(me, common, own, row):
            common.append(me.index)
            own.append(me.index)
            return common, own, row.tolist(), row.base is None

        @scenario
        def story(script):
            common, own = [], []
            each = {"own": [own, own], "row": np.array([[1, 2], [3, 4]])}
            script.crowd("p", scribble, 2, each=each, common=common)
            common.append("too late")
            return [script.play(), own]

        outcome, own = run(story)["result"]
        assert outcome == {"p-0": [[0], [0], [1, 2], True], "p-1": [[1], [1], [3, 4], True]}
        assert own == []

    def test_each_receiver_gets_its_own_copy_of_a_message(self, run):
        async def sender(me):
            values = np.zeros(2, int)
            await me.send("reader", "values", values)
            values += 100

        async def reader(me):
            values = await me.recv("sender", "values")
            values += 1
            return values

        result = run(cast(sender=sender, reader_0=reader, reader_1=reader))["result"]
        assert result["reader-0"] == result["reader-1"] == [1, 1]

    def test_me_leads_to_no_seed_and_no_other_partys_secret(self, run):
        seed, found = 987654321987, []
        root = randomness.root_key(seed)
        parties = randomness.derive(root, "parties")

        async def spy(me, secret):
            await me.sleep(me.rng.random())
            if me.index == 1:
                found.extend(x for x in reachable(me) if isinstance(x, int | bytes | str))

        @scenario
        def story(script):
            script.crowd("p", spy, 3, each={"secret": ["s0", "s1", "s2"]})
            script.play()

        assert run(story, seed=seed, faults=["drop:p:0.5"])["status"] == "ok"
        assert randomness.derive(parties, "p-1") in found
        assert not {seed, root, parties, randomness.derive(parties, "p-0"), "s0", "s2"} & {*found}

    def test_an_object_is_never_pickled_into_a_message(self, run):
        async def sender(me):
            await me.send("sender", "x", types.SimpleNamespace())

        assert "A message cannot hold SimpleNamespace" in run(cast(sender=sender))["reason"]

    def test_the_script_is_no_input(self, run):
        async def party(me, script):
            pass

        @scenario
        def story(script):
            script.party("p", party, script=script)

        assert "knows the seed" in run(story)["reason"]


class TestReplay:
    def test_the_seed_decides_the_digest_at_any_number_of_workers(self, run):
        options = {"devices": 50, "faults": ["drop:device:0.2", "corrupt:device:0.2"]}
        records = [run(TOTAL, workers=workers, **options) for workers in (1, 3, 50)]
        assert len({(r["digest"], r["result"]["total"]) for r in records}) == 1
        assert run(TOTAL, seed=2, **options)["digest"] != records[0]["digest"]

    def test_the_digest_covers_content_topic_time_and_timeouts(self, run):
        def digest(payload=1, topic="x", sleep_s=0, timeout_s=1):
            async def a(me):
                await me.sleep(sleep_s)
                await me.send("b", topic, payload)

            async def b(me):
                await me.gather("a", "other", timeout_s)

            return run(cast(a=a, b=b))["digest"]

        changed = [digest(payload=2), digest(topic="y"), digest(sleep_s=1), digest(timeout_s=2)]
        assert len({digest(), digest(), *changed}) == 5

    def test_streams_are_separate_by_purpose_and_by_name(self, run):
        def draws(extra=None, faults=()):
            async def party(me):
                if extra:
                    extra(me)
                await me.send(me.name, "x", 1)
                return [me.rng.bytes(16), me.random_bytes(16), me.noise_bytes(16)]

            return run(cast(p_0=party, p_1=party), faults=faults)["result"]

        base = draws()
        assert len({*base["p-0"], *base["p-1"]}) == 6
        assert draws(faults=["drop:p:0.5"]) == base
        extras = [
            lambda me: me.rng.random(),
            lambda me: me.random_bytes(1),
            lambda me: me.noise_bytes(1),
        ]
        for stream, extra in enumerate(extras):
            moved = [a != b for a, b in zip(draws(extra)["p-0"], base["p-0"], strict=True)]
            assert moved == [other == stream for other in range(3)]

    def test_a_partys_randomness_follows_its_name_and_not_its_place(self, run):
        async def party(me):
            return me.random_bytes(8)

        first, second = run(cast(a=party, b=party)), run(cast(b=party, c=party, a=party))
        assert first["result"]["a"] == second["result"]["a"]

    def test_blas_threads_are_pinned(self, run):
        async def party(me):
            return {pool["num_threads"] for pool in threadpool_info()}

        assert run(cast(p=party))["result"] == {"p": [1]}


class TestVirtualTime:
    def test_a_century_passes_to_the_nanosecond(self, run):
        century_s = 100 * 365 * 86400

        async def party(me):
            await me.sleep(century_s)
            with pytest.raises(Timeout):
                await me.recv("p", "never", timeout_s=1e-9)
            return me._state.now_ns

        assert run(cast(p=party))["result"] == {"p": century_s * 10**9 + 1}

    def test_cpu_time_is_reported_but_moves_no_clock(self, run):
        async def worker(me):
            until_s = time.thread_time() + 0.05
            while time.thread_time() < until_s:
                pass

        record = run(cast(worker=worker))
        assert record["virtual_time_s"] == 0
        assert record["parties"]["worker"]["cpu_s"] >= 0.05

    @pytest.mark.parametrize(
        ("network", "arrival_s"),
        [
            ("ideal", 0),
            ("lan", 0.0005 + 0.000008),
            ("wan", 0.04 + 0.0008),
            ("mobile", 0.08 + 0.016),
        ],
    )
    def test_networks(self, run, network, arrival_s):
        async def a(me):
            await me.send("b", "x", bytes(10_000 - 3))
            return me.now_s

        async def b(me):
            await me.recv("a", "x")
            return me.now_s

        result = run(cast(a=a, b=b), network=network)["result"]
        assert result == {"a": 0, "b": pytest.approx(arrival_s, abs=1e-12)}

    def test_a_scenarios_own_link(self, run):
        async def a(me):
            await me.send("b", "x", bytes(98))
            await me.recv("b", "x")
            return me.now_s

        async def b(me):
            await me.send("a", "x", await me.recv("a", "x"))

        def slow(script):
            script.link("a", "b", latency_s=2, bits_per_s=800, one_way=True)

        assert run(cast(slow, a=a, b=b), network="ideal")["result"]["a"] == 3


class TestOneWire:
    def test_reported_bytes_are_the_encoded_bytes(self, run):
        payloads = [None, 7, "é", bytes(1000), np.ones((10, 10)), {"big": 2**200}]

        async def a(me):
            for payload in payloads:
                await me.send("b", "x", payload)

        parties = run(cast(a=a, b_0=idle, b_1=idle))["parties"]
        size = sum(map(wire_size, payloads))
        assert 1800 < size < 1880
        assert (parties["a"]["messages_sent"], parties["a"]["bytes_sent"]) == (12, 2 * size)
        assert parties["b-0"]["bytes_received"] == parties["b-1"]["bytes_received"] == size

    def test_a_message_within_a_crowd_passes_it_too(self, run):
        async def member(me):
            await me.send("p", "x", 1)
            return len(await me.gather("p", "x", timeout_s=1))

        record = run(cast(lambda script: script.crowd("p", member, 3)), faults=["drop:p-0:1"])
        assert record["result"] == {"p-0": 2, "p-1": 1, "p-2": 1}
        assert (record["parties"]["p"]["bytes_sent"], record["parties"]["p"]["bytes_received"]) == (
            6,
            4,
        )


class TestNoHang:
    def test_a_stall_says_who_waits_for_whom(self, run):
        async def a(me):
            await me.recv("b", "ping")

        async def b(me):
            await me.recv("a", "pong")

        record = run(cast(a=a, b=b))
        assert record["status"] == "stalled"
        assert 'a waits for b on "ping"; b waits for a on "pong"' in record["reason"]

    def test_a_crowds_stall_is_folded(self, run):
        async def device(me):
            if me.index == 50:
                await me.send("server", "reading", 1)
            await me.recv("server", "reply")

        async def server(me):
            await me.gather("device", "reading")

        story = cast(lambda script: script.crowd("device", device, 100), server=server)
        reason = run(story, faults=["crash:device-0:0"])["reason"]
        assert 'server waits for device-0 (crashed) and 98 more on "reading"' in reason
        assert reason.endswith('device-3 waits for server on "reply"; and 96 more wait too.')


class TestABugIsNotAFault:
    def test_it_ends_the_run_with_the_partys_own_traceback(self, run):
        async def device(me):
            await me.send("server", "reading", 1 // (me.index - 2))

        async def server(me):
            await me.gather("device", "reading", timeout_s=1)
            went_on.append(True)

        went_on = []
        record = run(cast(lambda script: script.crowd("device", device, 4), server=server))
        assert (record["status"], record["crashed"], went_on) == ("error", [], [])
        assert record["reason"].startswith("device-2 raised ZeroDivisionError")
        assert "1 // (me.index - 2)" in record["reason"]
        assert "host.py" not in record["reason"]

    def test_a_scenario_cannot_swallow_it(self, run):
        async def fail(me):
            raise KeyError

        @scenario
        def story(script):
            script.party("p", fail)
            try:
                return script.play()
            except BaseException:
                return "fine"

        assert run(story)["status"] == "error"


def peak_mb(play):
    tracemalloc.start()
    try:
        assert play()["status"] == "ok"
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


class TestBoundedMemory:
    """Each moves 200 MB or more."""

    def test_a_fast_sender_waits_for_a_slow_receiver_down_a_pipeline(self, run):
        sent, lead = [], []

        async def source(me):
            for number in range(400):
                await me.send("relay", "x", bytes(2**19))
                sent.append(number)

        async def relay(me):
            for _ in range(400):
                await me.send("sink", "x", 2 * await me.recv("source", "x"))

        async def sink(me):
            for number in range(400):
                await me.recv("relay", "x")
                lead.append(len(sent) - number)

        assert peak_mb(lambda: run(cast(source=source, relay=relay, sink=sink))) < 30
        assert max(lead) <= 16

    @pytest.mark.parametrize("workers", [1, 2])
    def test_a_crowd_that_is_woken_at_once_does_not_pile_up_answers(self, run, workers):
        async def device(me):
            await me.recv("server", "go")
            await me.send("server", "x", bytes(2**20))

        async def server(me):
            await me.send("device", "go", None)
            for index in range(200):
                await me.recv(f"device-{index}", "x")

        story = cast(lambda script: script.crowd("device", device, 200), server=server)
        assert peak_mb(lambda: run(story, workers=workers)) < 30

    @pytest.mark.parametrize("workers", [1, 3])
    @pytest.mark.parametrize("turn_s", [0, 1000])
    def test_a_crowd_that_streams_to_a_reader_who_goes_round_by_round(
        self, run, monkeypatch, workers, turn_s
    ):
        monkeypatch.setattr(local_backend, "_TURN_S", turn_s)

        async def device(me):
            for _ in range(300):
                await me.send("server", "x", bytes(2**19))

        async def server(me):
            for _ in range(300):
                await me.gather("device", "x")

        story = cast(lambda script: script.crowd("device", device, 6), server=server)
        assert peak_mb(lambda: run(story, workers=workers)) < 150  # Of 900 MB in all.

    def test_a_stream_within_a_crowd(self, run):
        async def member(me):
            for _ in range(100):
                if me.index < 2:
                    await me.send(f"p-{me.index + 2}", "x", bytes(2**20))
                else:
                    await me.recv(f"p-{me.index - 2}", "x")

        assert peak_mb(lambda: run(cast(lambda script: script.crowd("p", member, 4)))) < 30

    def test_mail_that_must_wait_for_a_deadline(self, run):
        async def device(me):
            await me.send("server", "x", bytes([me.index]) * 2**20)
            await me.recv("server", "thanks")

        async def server(me):
            await me.sleep(1)
            sums = [data.count(int(name[7:])) async for name, data in me.inbox("device", "x")]
            assert sums == [2**20] * 200
            await me.send("device", "thanks", None)

        story = cast(lambda script: script.crowd("device", device, 200), server=server)
        assert peak_mb(lambda: run(story)) < 100

    def test_mail_for_a_party_that_has_ended_is_not_kept(self, run):
        async def source(me):
            for _ in range(200):
                await me.send("sink", "x", bytes(2**20))

        assert peak_mb(lambda: run(cast(source=source, sink=idle))) < 30

    def test_waiting_for_room_misses_no_deadline_and_makes_no_deadlock(self, run):
        async def peer(me):
            for _ in range(30):
                await me.send("p", "bulk", bytes(2**20))
            await me.send("p", "done", me.index)
            return await me.gather("p", "done", timeout_s=1)

        assert run(cast(p_0=peer, p_1=peer))["result"] == {"p-0": {"p-1": 1}, "p-1": {"p-0": 0}}
