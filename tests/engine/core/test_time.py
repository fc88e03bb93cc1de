"""Queues against closed forms, measured computing, and the waits that take whatever comes first."""

import time
from pathlib import Path

import numpy as np
import pytest

from engine import Abort, BadInput, Timeout, scenario
from tests.engine.casting import cast, idle

MEGABYTE = bytes(10**6)


def burn(seconds):
    until_s = time.thread_time() + seconds
    while time.thread_time() < until_s:
        pass


class TestQueues:
    def test_a_link_carries_one_message_at_a_time(self, run):
        async def a(me):
            for _ in range(100):
                await me.send("b", "data", bytes(625_000))
            await me.send("b", "commit", None)

        async def b(me):
            return (await me.next("a", "commit")).arrived_s

        record = run(cast(a=a, b=b), network="mobile")
        assert record["result"]["b"] == pytest.approx(100, rel=0.003)
        assert max(flow["last_arrival_s"] for flow in record["flows"]) == pytest.approx(
            100, rel=0.003
        )

    @pytest.mark.parametrize("as_cohorts", [False, True])
    def test_uploads_share_a_downlink(self, run, as_cohorts):
        async def device(me):
            await me.send("server", "x", [MEGABYTE] * me.size if as_cohorts else MEGABYTE)

        async def server(me):
            return len(await me.gather("device", "x", until_s=0.4))

        @scenario
        def story(script):
            (script.cohorts if as_cohorts else script.crowd)("device", device, 100)
            script.party("server", server)
            script.machine("server", down_bits_per_s=1e9)
            return script.play()["server"]

        record = run(story)
        assert record["result"] == 0
        assert record["flows"][0]["last_arrival_s"] == pytest.approx(0.8, rel=0.003)
        assert record["unread"] == [{"to": "server", "topic": "x", "messages": 100}]

    def test_a_broadcast_is_bound_by_the_uplink(self, run):
        async def server(me):
            await me.send("device", "x", MEGABYTE)

        async def device(me):
            await me.recv("server", "x")
            return me.now_s

        story = cast(lambda script: script.crowd("device", device, 10), server=server)
        result = run(story, machine="server:up=8e6")["result"]
        assert [result[f"device-{i}"] for i in range(10)] == pytest.approx([10] * 10, rel=0.003)

    def test_the_option_replaces_only_the_keys_that_it_has(self, run):
        async def a(me):
            await me.send("b", "x", MEGABYTE)

        story = cast(lambda script: script.machine("a", 4e6), a=a, b=idle)
        for machine, arrival_s in (("a:slowdown=3", 2), ("a:up=8e6", 1)):
            (flow,) = run(story, machine=machine)["flows"]
            assert flow["last_arrival_s"] == pytest.approx(arrival_s, rel=0.003)

    @pytest.mark.parametrize(
        ("machine", "message"),
        [
            ("a", "write it as WHO:up"),
            ("a:upp=1", 'Did you mean "up"'),
            ("a:up=fast", "not a number"),
            ("a:down=0", "at least 1 bit"),
            ("a:slowdown=nan", "A slowdown is"),
            ("b:up=1", 'no party or role "b"'),
        ],
    )
    def test_a_bad_machine_is_refused(self, run, machine, message):
        with pytest.raises(BadInput, match=message):
            run(cast(a=idle), machine=machine)

    def test_a_sequence_needs_a_value_for_each_member(self, run):
        story = cast(lambda script: script.link("p", "q", [1, 2, 3]), p_0=idle, p_1=idle, q=idle)
        assert '3 values, but "p" has 2 members' in run(story)["reason"]


async def slow_cohort(me):
    burn(0.002 * me.size)
    await me.send("server", "x", [None] * me.size)
    return me.now_s


async def slow_server(me):
    arrivals = [(await me.next("device", "x")).arrived_s for _ in range(10)]
    with me.phase("fit"):
        burn(0.02)
    return arrivals, me.now_s


async def replayer(me, views):
    return views["server"].replay()


@scenario
def computing(script):
    script.cohorts("device", slow_cohort, 10, cohort_size=5)
    script.party("server", slow_server)
    script.machine("device", slowdown=np.repeat([100, 10_000], 5))
    script.machine("server", slowdown=50)
    script.watch("server")
    outcome = script.play()
    script.check(
        "the view replays", script.audit("auditor", replayer, ["server"]) == outcome["server"]
    )
    return outcome


class TestMeasuredComputing:
    def test_cpu_time_times_slowdown_moves_the_clock(self, run):
        record = run(computing, compute="measured")
        arrivals, end_s = record["result"]["server"]
        assert (record["status"], record["result"]["device"]) == ("ok", [0, 0])
        assert 0.2 <= arrivals[4] < 10 < 20 <= arrivals[5]
        (fit,) = record["phases"]
        assert fit["end_s"] - fit["start_s"] == pytest.approx(50 * fit["cpu_s"], rel=0.1)
        assert arrivals[-1] + 1 <= end_s <= record["virtual_time_s"]

    def test_it_replays_from_its_charges_and_only_from_them(self, run, partysim):
        first, second = (run(computing, compute="measured") for _ in range(2))
        assert first["digest"] != second["digest"]
        assert partysim("replay", first["folder"], "--workers", 2, "--out", "again")[0] == 0
        assert partysim("replay", "again")[0] == 0
        Path("again/charges.json").unlink()
        assert "cannot be replayed without it" in partysim("replay", "again")[2]


class TestWaits:
    def test_next_tells_who_sent_what_and_when(self, run):
        async def p(me):
            await me.sleep(2 - me.index)
            await me.send("server", "xy"[me.index], b"abc")

        async def server(me):
            return [(await me.next("p", ["x", "y"]))._asdict() for _ in range(2)]

        first, second = run(cast(p_0=p, p_1=p, server=server), network="ideal")["result"]["server"]
        assert first == {
            "sender": "p-1",
            "topic": "y",
            "arrived_s": 1,
            "size": 5,
            "payload": "616263",
        }
        assert second["sender"] == "p-0"

    def test_the_first_few_leave_the_rest_queued(self, run):
        async def p(me):
            await me.sleep(5 - me.index)
            await me.send("server", "x", me.index)

        async def server(me):
            first = await me.gather("p", "x", first=2)
            return first, me.now_s, await me.gather(["p-2", "p-0"], "x")

        story = cast(lambda script: script.crowd("p", p, 5), server=server)
        assert run(story, network="ideal")["result"]["server"] == [
            {"p-3": 3, "p-4": 4},
            2,
            {"p-2": 2, "p-0": 0},
        ]

    def test_a_deadline_that_has_passed_never_moves_the_clock_back(self, run):
        async def p(me):
            await me.send("p", "x", "early")
            await me.sleep(0.1 + 0.2)
            await me.sleep(0.3 - (0.1 + 0.2))
            with pytest.raises(Timeout):
                await me.recv("p", "x", until_s=0)
            return await me.recv("p", "x", timeout_s=-4e-15), me.now_s

        assert run(cast(p=p))["result"]["p"] == ["early", 0.3]

    def test_no_wait_ends_after_a_failure_however_near(self, run):
        async def p(me):
            with pytest.raises(Timeout):
                await me.next("p", "x", until_s=1 + me.index / 1000)
            raise Abort("first") if me.index == 0 else AssertionError

        story = cast(lambda script: script.crowd("p", p, 3))
        assert run(story, network="mobile", workers=2)["reason"] == "p-0 aborted: first"

    def test_a_stall_in_next_names_the_topics(self, run):
        async def server(me):
            await me.next("p", ["x", "y"])

        reason = run(cast(server=server, p_0=idle, p_1=idle))["reason"]
        assert reason == 'Nobody can move: server waits for p-0 and 1 more on "x" or "y".'

    def test_a_straggler_is_not_taken_for_a_mistyped_topic(self, run):
        async def a(me):
            await me.sleep(1.5)
            await me.send("b", "round 0", 1)

        async def b(me):
            for number in range(2):
                await me.gather("a", f"round {number}", timeout_s=1)

        record = run(cast(a=a, b=b))
        assert (record["warnings"], record["unread"][0]["topic"]) == ([], "round 0")

    def test_a_mistyped_topic_is_pointed_out(self, run):
        async def a(me):
            await me.send("b", "raeding", 1)

        async def b(me):
            await me.gather("a", "reading", timeout_s=1)

        (warning,) = run(cast(a=a, b=b))["warnings"]
        assert 'for a on "reading", and never read what it had sent on "raeding"' in warning


async def ticker(me):
    while True:
        await me.sleep(1)
        await me.send("client", "tick", None)


class TestServices:
    def test_one_stops_with_the_last_other_party(self, run):
        async def client(me):
            await me.sleep(3.5)

        record = run(cast(lambda script: script.service("ticker"), ticker=ticker, client=client))
        assert (record["status"], record["result"]) == ("ok", {"client": None})
        assert (record["parties"]["ticker"]["messages_sent"], record["virtual_time_s"]) == (3, 3.5)

    def test_its_view_replays_to_its_end(self, run):
        async def auditor(me, views):
            return views["ticker"].replay()

        @scenario
        def story(script):
            script.party("ticker", ticker)
            script.party("client", idle)
            script.service("ticker")
            script.watch("ticker")
            script.play()
            return [script.audit("auditor", auditor, "ticker")]

        assert run(story)["result"] == [None]

    def test_until_stops_a_party_that_never_ends(self, run):
        record = run(cast(ticker=ticker, client=idle), until=10.5)
        assert (record["status"], record["reason"]) == ("stalled", "--until 10.5 stopped ticker.")
        assert (record["parties"]["ticker"]["messages_sent"], record["virtual_time_s"]) == (
            10,
            10.5,
        )


class TestCohorts:
    @pytest.mark.parametrize("until", [None, 10])
    def test_a_crashed_devices_row_takes_no_time(self, run, until):
        async def devices(me):
            await me.send("server", "x", [1, 1], at_s=[1, 1000])

        story = cast(lambda script: script.cohorts("device", devices, 2), server=idle)
        record = run(story, faults=["crash:device-1:0"], until=until)
        assert (record["status"], record["virtual_time_s"]) == ("ok", 1)

    @pytest.mark.parametrize("cohort_size", [1, 3])
    def test_rows_leave_at_their_own_times(self, run, cohort_size):
        async def devices(me, at_s):
            await me.sleep(2)
            await me.send("server", "late", [bytes(998)] * me.size, at_s=at_s)
            await me.send("server", "now", [None] * me.size)

        async def server(me):
            mail = [await me.next("device", ["late", "now"]) for _ in range(6)]
            return [(each.sender[-1], each.topic, round(each.arrived_s)) for each in mail]

        @scenario
        def story(script):
            script.cohorts("device", devices, 3, {"at_s": [9, 0, 5]}, cohort_size)
            script.party("server", server)
            script.link("device", "server", 0, 8000)
            return script.play()["server"]

        assert run(story)["result"] == [
            ["0", "now", 2],
            ["2", "now", 2],
            ["1", "late", 3],
            ["1", "now", 3],
            ["2", "late", 6],
            ["0", "late", 10],
        ]


@pytest.mark.parametrize("as_cohorts", [False, True])
def test_phases_give_totals_and_the_worst_member(run, as_cohorts):
    async def device(me, size):
        with me.phase("all"):
            for _ in range(2):
                await me.sleep(1)
                with me.phase("upload"):
                    await me.send("server", "x", [*map(bytes, size)] if as_cohorts else bytes(size))

    @scenario
    def story(script):
        (script.cohorts if as_cohorts else script.crowd)("device", device, 3, {"size": [8, 98, 8]})
        script.party("server", idle)
        script.warn("mind this")
        script.play()

    record = run(story, workers=2)
    keys = "party", "phase", "start_s", "end_s", "messages_sent", "bytes_sent", "most_bytes_sent"
    assert [[row[key] for key in keys] for row in record["phases"]] == [
        ["device", "all", 0, 2, 6, 240, 200],
        ["device", "upload", 1, 2, 6, 240, 200],
    ]
    assert all(0 < row["most_cpu_s"] < row["cpu_s"] for row in record["phases"])
    assert record["warnings"] == ["mind this"]


def test_a_scenarios_own_options_win(run):
    @scenario
    def story(script, machine: str = "", compute: int = 0, until: str = ""):
        return machine, compute, until

    record = run(story, machine="m", compute=3, until="noon")
    assert (record["result"], record["compute"], record["until"]) == (
        ["m", 3, "noon"],
        "free",
        None,
    )
