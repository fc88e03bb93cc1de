import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import islice

import pytest

from engine import scenario
from engine.backends.settings import Settings
from engine.commands.stressing import campaign
from engine.commands.stressing.account import account
from engine.commands.stressing.plans import Planner
from engine.core.fault_syntax import split_fault
from tests.engine.casting import EXAMPLES

PING = """
from engine import Timeout, scenario

async def client(me):
    await me.send("server", "ping", [0, "ok"])
    if me.cheats("twice"):
        await me.send("server", "ping", [0, "ok"])

async def server(me):
    {server}

@scenario
def ping(script, clients: int = 10, loud: bool = True, tags: list[str] = []):
    script.crowd("client", client, clients)
    script.party("server", server)
    script.cheats("client", "twice")
    {promise}
    script.check("served", script.play()["server"])
"""


@pytest.fixture
def stress(partysim, tmp_path):
    def stress(server, *options, promise="", runs=80):
        (tmp_path / "ping.py").write_text(PING.format(server=server, promise=promise))
        usual = ["--seed=1", f"--runs={runs}", "--jobs=1", "--json"]
        code, out, _ = partysim("stress", "ping.py", *usual, *options)
        found = json.loads(out)
        assert code == (4 if found["findings"] else 0)
        return found

    return stress


def test_the_flawed_example_is_caught_shrunk_and_shown_again(partysim, tmp_path):
    options = ["--seed=1", "--runs=60", "--devices=20", "--json"]
    code, out, _ = partysim("stress", EXAMPLES / "flawed_sum.py", *options, "--jobs=2", "--out=s")
    found = json.loads(out)
    (finding,) = found["findings"]
    assert (code, found["runs"], finding["status"]) == (4, 60, "check-failed")
    assert len(finding["faults"]) == 1
    assert found == json.loads((tmp_path / "s" / "stress.json").read_text())
    assert partysim(*shlex.split(finding["command"])[1:])[0] == 4

    alone = json.loads(partysim("stress", EXAMPLES / "flawed_sum.py", *options, "--jobs=1")[1])
    assert (alone["endings"], alone["findings"]) == (found["endings"], found["findings"])


def test_the_mended_example_holds_under_every_kind_of_fault(partysim):
    options = ["--seed=1", "--runs=100", "--devices=20", "--jobs=1"]
    code, out, _ = partysim("stress", EXAMPLES / "private_sum.py", *options)
    assert code == 0
    assert "no findings in 100 runs" in out
    rows = " ".join(line.split()[0] for line in out.split("\n\n")[1].splitlines()[1:])
    assert rows == "drop duplicate corrupt delay crash partition jitter combined"
    assert "pairs of topic and kind of fault" in out


def test_a_stall_and_an_exception_are_told_apart(stress, partysim):
    server = 'return [{"ok": 1}[m[1]] for m in (await me.gather("client", "ping")).values()]'
    found = stress(server, "--clients=5", "--no-loud", "--tags=-a", "--tags=b c", "--network=wan")
    assert sorted(finding["status"] for finding in found["findings"]) == ["error", "stalled"]
    for finding in found["findings"]:
        record = json.loads(partysim(*shlex.split(finding["command"])[1:], "--json")[1])
        assert (record["status"], record["reason"]) == (finding["status"], finding["reason"])
        assert (record["options"], record["network"]) == (found["options"], "wan")


def test_a_finding_that_needs_two_faults_keeps_just_those(stress):
    server = (
        'await me.sleep(10); mail = [name async for name, _ in me.inbox("client", "ping")]\n'
        "    return len(set(mail)) in (10, len(mail))"
    )
    (finding,) = stress(server, runs=200)["findings"]
    kinds = {fault.split(":")[0] for fault in finding["faults"]}
    assert len(finding["faults"]) == 2
    assert kinds & {"duplicate", "cheat"}
    assert kinds & {"drop", "crash", "delay", "partition", "jitter", "corrupt"}


def test_a_delay_shrinks_to_the_least_that_matters(stress):
    server = 'await me.sleep(20); early = await me.gather("client", "ping", 0)\n    '
    server += 'return not await me.gather("client", "ping", 1e9) or len(early) == 10'
    (finding,) = stress(server)["findings"]
    fault = split_fault(finding["faults"][0])
    assert fault.who.startswith("client-")
    assert fault.kind.name in ("delay", "jitter")
    assert 20 <= float(fault.value) <= (30 if fault.kind.name == "delay" else 300)


@pytest.mark.parametrize(
    ("promise", "least", "is_found"),
    [("", 10, False), (0.3, 10, True), (0.3, 8, True), (0.3, 7, False)],
)
def test_an_abort_is_a_finding_only_where_survival_was_promised(stress, promise, least, is_found):
    server = f'if len(await me.gather("client", "ping", 5)) < {least}: raise Timeout\n    return 1'
    found = stress(server, runs=200, promise=promise and f'script.survives("client", {promise})')
    assert [finding["status"] for finding in found["findings"]] == ["aborted"] * is_found
    assert found["endings"]["drop"]["aborted"]


def test_retrying_for_ever_is_a_finding(stress):
    server = 'while not await me.gather("client", "ping", 1): pass\n    return 1'
    found = stress(server, "--clients=1", "--limit-s=0.3", runs=11)
    assert {finding["status"] for finding in found["findings"]} == {"hung"}


def test_a_failure_without_faults_ends_the_test_at_once(stress):
    found = stress("return False")
    assert (found["runs"], found["findings"][0]["faults"]) == (1, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [("--runs 0", "--runs 0"), ("--jobs 0", "--jobs 0"), ("--devices 5", "before any fault")],
)
def test_bad_options_are_refused(partysim, options, message):
    code, _, errors = partysim("stress", EXAMPLES / "private_sum.py", *options.split())
    assert code == 2
    assert message in errors


def test_the_record_counts_what_struck_and_what_was_sent(run):
    record = run(EXAMPLES / "total.py", devices=200, faults=["drop:device:0.2", "crash:device-7:0"])
    lost = 199 - record["result"]["heard"]
    assert record["struck"] == {"drop:device:0.2": lost, "crash:device-7:0": 1}
    assert [cost["touched"] for cost in record["parties"].values()] == [lost + 1, 0]
    (flow,) = record["flows"]
    assert (flow["from"], flow["to"], flow["topic"]) == ("device", "server", "reading")
    assert (flow["messages"], flow["bytes"]) == (199, record["parties"]["device"]["bytes_sent"])


ODD = """
import enum
from engine import Abort, scenario

class Pace(enum.Enum):
    FAST = 1
    VERY_SLOW = 2

async def client(me):
    await me.send("server", "ping", 1)
    return 1

async def server(me):
    return len(await me.gather("client", "ping", 5))

@scenario
def odd(script, pair: tuple[int, int] = (1, 2), pace: Pace = Pace.FAST, seen: list[int] = [0],
        prices: dict[str, int] | None = None):
    seen.append(0)
    script.crowd("client", client, int(script.rng.integers(3, 30)))
    script.party("server", server)
    outcome = script.play()
    script.check("its options are its own", len(seen) == 2)
    script.check("all who were heard live", outcome["server"] < len(outcome))
    if outcome["server"] >= len(outcome):
        raise Abort("too late")
"""


def test_a_check_that_fails_before_an_abort_after_a_last_message(partysim, tmp_path):
    (tmp_path / "odd.py").write_text(ODD)
    options = "--pair 3 4 --pace very-slow --prices.tea 2 --seed 1 --jobs 1 --json"
    found = json.loads(partysim("stress", "odd.py", *options.split())[1])
    (finding,) = found["findings"]
    assert finding["reason"].startswith("Does not hold: all who were heard live\n")
    assert finding["faults"][0].split(":")[:3:2] == ["crash", "1"]
    assert any("refused" in counts for counts in found["endings"].values())
    record = json.loads(partysim(*shlex.split(finding["command"])[1:], "--json")[1])
    assert record["options"] == found["options"]
    assert record["checks"]["all who were heard live"] is False


async def teller(me, rounds):
    for number in range(rounds):
        for _ in range(3):
            await me.send("hearer", f"round {number}", 1)
            await me.sleep(1)


async def hearer(me, rounds):
    await me.sleep(3 * rounds + 1)
    return [len([m async for m in me.inbox("teller", f"round {n}")]) for n in range(rounds)]


@scenario
def rounds(script, rounds: int = 4, watched: bool = False, trusting: bool = True):
    script.crowd("teller", teller, 3, rounds=rounds)
    script.crowd("hearer", hearer, 2, rounds=rounds)
    script.secure("teller", "hearer")
    if not trusting:
        script.restarts("teller-1")
        script.distrusts("hearer", "teller-0", "teller-2")
    heard = script.play().get("hearer-1")
    script.check("round 2 is whole", not (watched and heard and heard[2] < heard[3] == 9))


def stressed(runs, **given):
    return account(campaign.stress(rounds, given, Settings(seed=1, backend="local"), runs, 1, None))


@pytest.fixture
def tried(monkeypatch):
    """Each plan's faults."""
    plans, try_plans = [], campaign.try_plans

    def noting(job, moved):
        plans.extend([split_fault(text) for text in plan.faults] for plan in job[1])
        return try_plans(job, moved)

    monkeypatch.setattr(campaign, "try_plans", noting)
    return plans


def test_a_finding_is_narrowed_to_one_message_and_comes_with_it(partysim):
    (finding,) = stressed(60, watched=True)["findings"]
    (message,) = finding["messages"]
    assert (message["topic"], message["to"]) == ("round 2", "hearer-1")
    assert partysim(*shlex.split(finding["command"])[1:], "--out=again")[0] == 4
    assert json.loads(partysim("trace", "again", "--struck", "--json")[1]) == [message]


def test_each_kind_is_aimed_at_each_topic_and_at_the_gaps(tried):
    coverage = stressed(80)["coverage"]
    kinds = {"drop", "duplicate", "corrupt", "delay", "crash", "partition", "jitter"}
    alone = {(plan[0].kind.name, plan[0].keys.get("topic")) for plan in tried if len(plan) == 1}
    assert alone >= {(kind, f"round {number}") for kind in kinds for number in range(4)}
    assert all(set(row) == kinds for row in coverage.values())
    assert any("from" in fault.keys and "topic" not in fault.keys for p in tried for fault in p)
    assert not any("restart" in f.keys or f.kind.name == "tamper" for p in tried for f in p)


def test_only_those_declared_restart_or_tamper_and_one_tampers_at_a_time(tried):
    stressed(120, rounds=1, trusting=False)
    assert {f.who for plan in tried for f in plan if "restart" in f.keys} == {"teller-1"}
    traitors = {frozenset(f.who for f in plan if f.kind.name == "tamper") for plan in tried}
    assert traitors == {frozenset(), frozenset({"teller-0"}), frozenset({"teller-2"})}


def test_the_longest_test_starts_at_once_and_an_interrupt_keeps_its_findings(monkeypatch):
    draw = Planner.draw

    def interrupted(planner, count):
        yield from islice(draw(planner, count), 60)
        raise KeyboardInterrupt

    monkeypatch.setattr(Planner, "draw", interrupted)
    monkeypatch.setattr(campaign, "_CHUNK_S", 0)
    found = stressed(campaign.MAX_RUNS, watched=True)
    assert (found["runs"], found["cut_short"]) == (60, "It was interrupted.")
    assert [finding["status"] for finding in found["findings"]] == ["check-failed"]


def test_very_many_topics_are_folded():
    found = stressed(1, rounds=40)
    assert list(found["coverage"]) == ["round 0", "round 1", "round 39", "round *"]


def test_coverage_counts_what_struck_and_not_what_was_planned(stress, partysim):
    found = stress(
        "return 1", "--fault=crash:client:0:topic=none", "--fault=delay:client:1", runs=1
    )
    assert found["coverage"]["ping"]["delay"] == 1
    assert sum(found["coverage"]["ping"].values()) <= 2
    out = partysim("stress", "ping.py", "--runs=1", "--jobs=1", "--seed=1")[1]
    assert fnmatchcase(out, "*Struck [01] of 7 pairs*Never struck:\n  ping: *")


def test_an_adversary_is_in_every_plan_and_in_the_command(stress, partysim, tmp_path):
    (tmp_path / "evil.py").write_text(
        "async def lie(me, honest):\n    await me.send('server', 'ping', [9, 'ok'])\n"
    )
    server = 'mail = await me.gather("client", "ping", 5)\n    '
    server += 'return len(mail) == 10 or mail.get("client-3") != [9, "ok"]'
    (finding,) = stress(server, "--adversary=client-3:evil.py:lie", runs=20)["findings"]
    assert partysim(*shlex.split(finding["command"])[1:])[0] == 4


NOTEBOOK = """
import json, threading
import engine
from engine.backends.settings import Settings
from engine.commands.stressing.account import account
from engine.commands.stressing.campaign import stress

async def client(me):
    await me.send("server", "ping", 1)

async def server(me):
    return len(await me.gather("client", "ping", 5))

@engine.scenario
def ping(script, clients: int = 2):
    script.crowd("client", client, clients)
    script.party("server", server)
    script.check("all are heard", script.play()["server"] == clients)

def work():
    found = account(stress(ping, {"clients": 3}, Settings(seed=1, backend="local"), 20, 2, None))
    command = found["findings"][0]["command"]
    print(command if "__file__" in globals() else eval(command)["status"])

thread = threading.Thread(target=work)
thread.start()
thread.join()
"""


@pytest.mark.slow
@pytest.mark.parametrize("has_file", [False, True])
def test_a_scenario_in_main_is_stressed_by_several_jobs_from_a_thread(tmp_path, has_file):
    (tmp_path / "script.py").write_text(NOTEBOOK)
    command = [sys.executable, *(["script.py"] if has_file else ["-c", NOTEBOOK])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    (line,) = done.stdout.splitlines()
    assert "script.py:ping --clients 3" in line if has_file else line == "check-failed"


def test_the_limit_holds_outside_the_main_thread():
    @scenario
    def endless(_script):
        while True:
            pass

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(campaign.stress, endless, {}, Settings(backend="local"), 1, 1, 0.1)
    assert account(ended.result())["endings"] == {"none": {"hung": 1}}
