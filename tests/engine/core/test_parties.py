"""Names, roles, cohorts, and the mistakes that a program can make."""

import asyncio
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

from engine import scenario
from tests.engine.casting import cast, idle


@dataclass
class Share:
    owner: int


def test_a_role_spans_named_parties_and_a_crowd_in_index_order(run):
    async def member(me):
        await me.send("helper", "share", Share(me.index))
        shares = await me.gather("helper", "share", type=Share)
        return [[name, share.owner] for name, share in shares.items()]

    story = cast(
        lambda script: script.crowd("helper", member, 2), helper_10=member, helper_9=member
    )
    assert run(story)["result"]["helper-1"] == [["helper-0", 0], ["helper-9", 9], ["helper-10", 10]]


def test_an_empty_crowd(run):
    async def server(me):
        await me.send("device", "x", 1)
        return await me.gather("device", "x")

    record = run(cast(lambda script: script.crowd("device", idle, 0), server=server))
    assert (record["result"], record["parties"]["device"]["count"]) == ({"server": {}}, 0)


@pytest.mark.parametrize(
    "names",
    [
        *(["a", "a"], ["a", "a-0"], ["a-0", "a"], ["a-1", "a-1-0"], ["a:b"], [""]),
        # A star marks a crowd.
        *(["a*", "a"], ["a", "a*"], ["a*", "a-1"], ["a-1", "a*"], ["a*", "a*"]),
        *(["a-1-0", "a*"], ["a*", "a-1*"]),
    ],
)
def test_names_that_clash(run, names):
    @scenario
    def story(script):
        for name in names:
            if name.endswith("*"):
                script.crowd(name[:-1], idle, 2)
            else:
                script.party(name, idle)

    assert run(story)["reason"].startswith("The scenario raised ValueError")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda me: me.send("sever", "x", 1), 'Did you mean "server"'),
        (lambda me: me.recv("helper", "x"), '"helper" is a role'),
        (lambda me: me.send("server", 1, 1), "A topic is a str"),
        (lambda me: me.sleep(-1), "from 0 up"),
        (lambda me: me.recv("server", "x", float("nan")), "finite number"),
        (lambda me: asyncio.sleep(0), "not asyncio"),
    ],
)
def test_a_mistake_is_named(run, mistake, message):
    async def party(me):
        await mistake(me)

    record = run(cast(party=party, server=idle, helper_0=idle))
    assert record["status"] == "error"
    assert message in record["reason"]


def test_programs_and_results_that_cannot_work(run):
    async def unpicklable(me):
        return (number for number in range(3))

    assert "`async def`" in run(cast(p=lambda me: None))["reason"]
    assert "What p returned cannot be pickled" in run(cast(p=unpicklable))["reason"]
    assert "does not fit its inputs" in run(cast(lambda s: s.party("p", idle, x=1)))["reason"]


def test_a_bug_outranks_a_result_that_cannot_be_pickled(run):
    async def member(me):
        return (number for number in range(1 // (1 - me.index)))

    assert run(cast(lambda s: s.crowd("p", member, 2)))["reason"].startswith("p-1 raised Zero")


def test_everyone_who_is_cast_must_be_played(run):
    @scenario
    def forgetful(script):
        script.party("p", idle)

    assert "never called script.play()" in run(forgetful)["reason"]
    late = cast(lambda script: script.play(), lambda script: script.party("p", idle))
    assert "cast beforehand" in run(late)["reason"]


def test_each_goes_by_position_whatever_a_tables_index(run):
    async def member(me, value, row):
        return value, row["x"]

    table = pd.DataFrame({"x": [10, 20, 30]}, index=[2, 0, 1])
    story = cast(lambda s: s.crowd("p", member, 3, each={"value": table["x"], "row": table}))
    assert list(run(story)["result"].values()) == [[10, 10], [20, 20], [30, 30]]


@pytest.mark.parametrize("rows", [{0: 7, 1: 8}, pd.DataFrame({"a": [1, 2], "b": [3, 4]})])
def test_rows_that_would_give_their_keys_are_refused(run, rows):
    async def server(me):
        await me.scatter("device", "x", rows)

    record = run(cast(lambda script: script.crowd("device", idle, 2), p=server))
    assert "as a list or an array" in record["reason"]


def test_a_party_can_steer_the_progress_bar(run, monkeypatch):
    shown = []
    monkeypatch.setattr(tqdm, "update", lambda bar, more: shown.append((bar.n + more, bar.total)))

    async def party(me):
        me.progress(3, 7)
        time.sleep(0.1)  # Longer than the bar waits between looks.
        await me.send("p", "x", None)

    run(cast(p=party))
    assert (3, 7) in shown


def test_the_bar_shows_no_share_until_parties_end(run, monkeypatch):
    shown = []

    def note(bar, more):
        shown.append(tqdm.format_meter(bar.n + more, bar.total, 1, bar_format=bar.bar_format))

    monkeypatch.setattr(tqdm, "update", note)

    async def devices(me):
        time.sleep(0.1)  # Longer than the bar waits between looks.
        await me.send("p", "x", [0] * me.size)
        await me.sleep(1)
        await me.inbox("p", "y")

    async def server(me):
        await me.scatter("device", "y", (await me.gather_rows("device", "x")).payloads)

    run(cast(lambda script: script.cohorts("device", devices, 5), p=server), progress=True)
    assert "%" not in shown[0]
    assert "100%" in shown[-1]


def test_a_labelled_bar_ends_on_its_last_step_however_short_the_run(run, capsys):
    async def party(me):
        me.progress(1, 2, "First")
        me.progress(2, 2, "Last")

    run(cast(p=party), progress=True)
    assert "Last: 100%" in capsys.readouterr().err
    run(cast(p=party))
    assert not capsys.readouterr().err


async def one_device(me, value):
    await me.sleep(1)
    async for _, challenge in me.inbox("server", "challenge"):
        await me.send("server", "answer", [challenge + value, me.cheats("lie")])


async def many_devices(me, value):
    await me.sleep(1)
    deliveries = await me.inbox("server", "challenge")
    devices = [delivery.device for delivery in deliveries]
    answers = [
        [delivery.payload + value[delivery.device], me.cheats("lie")[delivery.device]]
        for delivery in deliveries
    ]
    await me.send("server", "answer", answers, devices)
    return me.index, me.size


async def challenger(me):
    for challenge in (1000, 2000):
        await me.send("device", "challenge", challenge)
    await me.sleep(2)
    return [message async for message in me.inbox("device", "answer")]


@scenario
def challenge(script, cohort_size: int = 0):
    each = {"value": np.arange(40)}
    if cohort_size:
        script.cohorts("device", many_devices, 40, each, cohort_size)
    else:
        script.crowd("device", one_device, 40, each)
    script.party("server", challenger)
    script.cheats("device", "lie")
    outcome = script.play()
    return outcome["server"], outcome.get("device")


def test_cohorts_of_any_size_behave_as_the_crowd_that_they_stand_for(run):
    faults = [f"{kind}:device:0.2" for kind in ("drop", "duplicate", "corrupt")]
    faults += ["drop:server:0.2", "cheat:device:0.3:lie", "delay:device-9:5"]
    faults += ["crash:device-3:0", "crash:device-4:1"]
    crowd = run(challenge, faults=faults)
    records = [run(challenge, faults=faults, cohort_size=size, workers=2) for size in (1, 16, 99)]
    assert 40 < len(crowd["result"][0]) < 80
    for record in records:
        assert record["result"][0] == crowd["result"][0]
        assert record["crashed"] == crowd["crashed"] == ["device-3", "device-4"]
        for key in ("count", "messages_sent", "bytes_sent", "bytes_received"):
            assert record["parties"]["device"][key] == crowd["parties"]["device"][key]
    assert len({record["digest"] for record in records}) == 1
    assert records[1]["result"][1] == [[0, 16], [16, 16], [32, 8]]
