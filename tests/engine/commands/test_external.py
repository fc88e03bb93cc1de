"""`--external`: an outside program in a party's place. Here it is a few lines of Python."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

import engine
from engine import BadInput, scenario
from engine.core import child
from engine.core.payload_json import from_json
from parties.crypto.hpke import KeyPair
from tests.engine.casting import EXAMPLES, cast, idle

TOTAL = EXAMPLES / "total.py"
PRELUDE = """
import json, os, sys, time
read = lambda: json.loads(sys.stdin.readline())
write = lambda request: print(json.dumps(request), flush=True)
ask = lambda request: write(request) or read()
send = lambda to, topic, payload: write({"send": to, "topic": topic, "payload": payload})
first = read()
"""
ADD_UP = """
total = heard = 0
while "payload" in (got := ask({"next": "device", "topics": ["reading"], "timeout_s": 5})):
    total, heard = total + got["payload"], heard + 1
write({"return": {"heard": heard, "total": total}})
"""
WITH_GRANDCHILD = """
if not (grandchild := os.fork()):
    time.sleep(100)
with open("pids.part", "w") as file:
    print(os.getpid(), grandchild, file=file)
os.rename("pids.part", "pids")
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(who, code):
    Path(f"{who}.py").write_text(PRELUDE + code)
    return f"{who}:{shlex.join([sys.executable, '-I', '-S', f'{who}.py'])}"


def wait_for(condition, limit_s=10):
    deadline_s = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_gone():
    child_pid, grandchild_pid = Path("pids").read_text().split()
    wait_for(lambda: is_gone(child_pid) and is_gone(grandchild_pid))


def test_it_plays_a_party_and_a_replay_reads_what_it_wrote(run, partysim):
    options = {"devices": 5, "faults": ["drop:device-2:1"]}
    record = run(TOTAL, external=python("server", ADD_UP), out="run", **options)
    assert record["result"] == run(TOTAL, **options)["result"]
    assert record["result"]["heard"] == 4

    Path("server.py").write_text("open('was-run', 'w')")
    assert partysim("replay", "run", "--out", "again")[0] == 0
    code, out, _ = partysim("trace", "again", "--json")
    assert (code, len(json.loads(out))) == (0, 5)
    assert partysim("report", "run")[0] == 0
    Path("run/transcripts.json").write_text('{"format": 1, "parties": {}}')
    code, *said = partysim("replay", "run")
    assert (code, "no more lines" in "".join(said)) == (4, True)
    Path("run/transcripts.json").unlink()
    assert partysim("replay", "run")[0] == partysim("trace", "run")[0] == 2
    assert not Path("was-run").exists()


@pytest.mark.parametrize(("changed", "words"), [("mail", "another answer"), ("input", "other inp")])
def test_a_replay_notices_that_it_would_read_something_else(run, changed, words):
    values = {"mail": 1, "input": 1}

    async def a(me, number):
        pass

    async def b(me):
        await me.send("a", "t", values["mail"])

    story = cast(lambda script: script.party("a", a, number=values["input"]), b=b)
    code = 'ask({"recv": "b", "topic": "t"}); write({"return": 0})'
    run(story, external=python("a", code), out="run")
    values[changed] = 2
    assert words in " ".join(engine.replay("run", scenario=story)["differences"])


def test_inputs_payloads_and_time_pass_both_ways(run):
    array = np.arange(6, dtype="<u8").reshape(2, 3)
    payload = [b"\xff", 2**70, array, float("nan"), {1: 2}, {"$bytes": "x"}, "é" * 100_000]

    async def a(me, key, path, function):
        pass

    async def b(me):
        await me.send("a", "t", payload)
        np.testing.assert_equal(await me.recv("a", "t"), payload)

    code = """
got = ask({"recv": "b", "topic": "t"})
sys.stderr.write("-" * 200_000 + "\\n")  # More than a pipe holds.
send("b", "t", got["payload"])
write({"sleep": 100})
late = ask({"recv": "b", "topic": "t", "timeout_s": 7})
write({"return": json.dumps([first, got["payload"][:3], got["now_s"], late])})
"""
    story = cast(lambda script: script.party("a", a, key=b"k", path=Path(), function=idle), b=b)
    first, tagged, now_s, late = json.loads(run(story, external=python("a", code))["result"]["a"])
    assert len(bytes.fromhex(first.pop("seed"))) == 32
    assert first == {"name": "a", "index": 0, "inputs": {"key": {"$bytes": "aw=="}}}
    assert tagged[:2] == [{"$bytes": "/w=="}, {"$int": str(2**70)}]
    assert (tagged[2]["dtype"], tagged[2]["shape"]) == ("<u8", [2, 3])
    assert late == {"timeout": True, "now_s": pytest.approx(now_s + 107)}


@pytest.mark.parametrize("who", ["device-1", "device"])
def test_members_of_cohorts_can_wait_crash_and_restart(run, who):
    async def devices(me, rows):
        await me.send("server", "row", rows)

    async def server(me):
        await me.scatter("device", "go", [0, 10, 20])
        await me.sleep(9)
        return [(name, payload) async for name, payload in me.inbox("device", "row")]

    code = """
go = ask({"recv": "server", "topic": "go", "timeout_s": 1})
send("server", "row", [first["inputs"]["rows"], go.get("payload"), first["seed"]])
write({"return": None})
"""
    story = cast(lambda s: s.cohorts("device", devices, 3, {"rows": [5, 6, 7]}), server=server)
    record = run(story, external=python(who, code), faults=["crash:device-1:1:restart=2"])
    heard = record["result"]["server"]
    assert [name[-1] for name, _ in heard] == ["0", "1", "1", "2"]
    assert [row[:2] for _, row in heard[1:3]] == [[[6], 10], [[6], None]]
    seeds = [row[2] for _, row in heard if isinstance(row, list)]
    assert len(set(seeds)) == len(seeds) == (4 if who == "device" else 2)
    assert engine.replay(record["folder"], scenario=story)["differences"] == []


@dataclass
class Count:
    heard: int


def test_its_result_gets_the_partys_type_and_an_audit_replays_it(run):
    async def a(me) -> Count:
        return Count(0)

    async def auditor(me, views):
        return [views["a"].replay().heard for _ in range(2)]

    @scenario
    def story(script):
        script.party("a", a)
        script.watch("a")
        return [script.play().honest["a"].heard, script.audit("auditor", auditor, ["a"])]

    code = 'print(end="x", file=open("starts", "a")); write({"return": {"heard": 3}})'
    assert run(story, external=python("a", code))["result"] == [3, [3, 3]]
    assert Path("starts").read_text() == "x"
    record = run(story, external="a:echo '{\"return\": 1}'")
    assert (record["status"], "does not have the type" in record["reason"]) == ("aborted", True)


def test_measured_computing_charges_its_real_time_between_the_right_lines(run):
    async def b(me):
        return [(await me.next("a", "t")).arrived_s for _ in range(2)]

    code = 'send("b", "t", 0); time.sleep(0.3); send("b", "t", 0); write({"return": 0})'
    story, options = cast(a=idle, b=b), {"compute": "measured", "machine": "a:slowdown=10"}
    record = run(story, external=python("a", code), **options)
    early_s, late_s = record["result"]["b"]
    assert late_s - early_s > 1.5
    assert record["parties"]["a"]["cpu_s"] >= 0.3
    assert engine.replay(record["folder"], scenario=story)["differences"] == []


@pytest.mark.parametrize(
    ("shell", "words"),
    [
        ("exit 3", "exited with code 3"),
        ("sleep 100 & exit 0", "exited with code 0"),
        ("kill -9 $$", "killed by signal 9"),
        ("sleep 100", "wrote no line for 0.3 s"),
        (r"printf 'hello \033[2J\n'", r"hello \x1b[2J"),
        (r"printf '\377\n'", "not UTF-8"),
        ("printf %2000s x", "over 1,000 bytes"),
        ("""echo '{"sleep": 1, "send": "a"}'""", "one of these keys"),
        ("""echo '{"recv": "b", "topic": "t", "timeout": 1}'""", "unknown field `timeout`"),
        ("""echo '{"return": {"$bytes": "?"}}'""", "$bytes"),
        ("""echo '{"send": "c", "topic": "t", "payload": 1}'""", 'no party or role "c"'),
        ("""echo '{"sleep": -1}'""", "from 0 up"),
    ],
)
def test_one_that_breaks_the_protocol_is_an_error(run, shell, words, capsys, monkeypatch):
    monkeypatch.setattr(child, "MAX_LINE_BYTES", 1000)
    command = shlex.join(["sh", "-c", rf"printf 'last \033[1m words\n' >&2; {shell}"])
    story, silence_s = cast(a=idle, b=idle), 0.3 if shell == "sleep 100" else 60
    record = run(story, external=f"a:{command}", silence_s=silence_s)
    assert (record["status"], record["failure"]) == ("error", {"kind": "external", "party": "a"})
    assert words in record["reason"]
    assert record["reason"].endswith(r"last \x1b[1m words")
    assert r"last \x1b[1m words" in capsys.readouterr().err
    assert engine.replay(record["folder"], scenario=story)["reason"] == record["reason"]


def test_it_can_abort(run):
    record = run(cast(a=idle), external="""a:echo '{"abort": "b lied"}'""")
    assert (record["status"], record["reason"]) == ("aborted", "a aborted: b lied")


@pytest.mark.parametrize(
    ("external", "words"),
    [
        ("server", "WHO:COMMAND"),
        ("server:cat 'a", "quotation"),
        ("sever:cat", 'mean "server"'),
        ("device:cat", "at most 100"),
        (["server:cat", "server:cat"], "only one"),
        ("server:no-such-program", f"cannot be run on {socket.gethostname()}"),
        ("server:./no-first-line", f"cannot be run on {socket.gethostname()}: Exec format"),
    ],
)
def test_refusals(run, external, words):
    Path("no-first-line").touch(0o700)
    with pytest.raises(BadInput, match=words):
        run(TOTAL, devices=101, external=external)


def test_stress_does_not_pass_over_a_command_that_has_gone():
    Path("once").write_text("""#!/bin/sh\nrm once; echo '{"return": {}}'""")
    Path("once").chmod(0o700)
    with pytest.raises(BadInput, match="cannot be run"):
        engine.stress(TOTAL, devices=1, jobs=1, external="server:./once")


async def fails(me):
    await me.recv("a", "t")
    raise RuntimeError


async def interrupts(me):
    await me.recv("a", "t")
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("b", "faults"), [(idle, []), (idle, ["crash:a:1"]), (fails, []), (interrupts, [])]
)
def test_neither_it_nor_its_child_outlives_the_run(run, b, faults):
    code = 'send("b", "t", 0); write({"recv": "b", "topic": "t"}); time.sleep(100)'
    external = python("a", WITH_GRANDCHILD + code)
    try:
        run(cast(a=idle, b=b), external=external, faults=faults)
    except KeyboardInterrupt:
        assert b is interrupts
    assert_all_gone()


def test_a_child_in_a_group_of_its_own_is_ended_too(run):
    code = WITH_GRANDCHILD + 'os.setpgid(grandchild, grandchild); write("junk"); time.sleep(100)'
    assert run(cast(a=idle), external=python("a", code))["status"] == "error"
    assert_all_gone()


def test_a_failure_after_its_return_gets_a_warning_also_in_a_replay(run):
    external = python("server", ADD_UP + "sys.exit(7)")
    record = run(TOTAL, devices=2, external=external, out="run")
    assert "server exited with code 7 after it returned" in " ".join(record["warnings"])
    assert engine.replay("run")["warnings"] == record["warnings"]


def test_pages_show_no_command_and_a_sweep_goes_on_without_it(partysim, reports):
    external = "server:sh -c 'echo /home/secret >&2; echo x >> starts'"
    options = (TOTAL, "--devices", 2, "--backend", "local", "--seed", 1, "--out")
    assert partysim("run", *options, "run", "--external", external)[0] == 1
    assert "exited with code 0" in Path("run/report.html").read_text()
    for _ in range(2):
        partysim("sweep", *options, "sweep", "--vary", f"external={external},server:/home/secret")
    assert Path("starts").read_text().split() == ["x", "x"]
    for page in ("run/report.html", "sweep/report.html"):
        assert "home/secret" not in Path(page).read_text()


def test_a_sweep_does_not_mix_two_versions_of_the_program():
    Path("server.sh").write_text("""echo '{"return": {}}'""")
    options = {"external": "server:sh server.sh", "backend": "local", "out": "sweep"}
    engine.sweep(TOTAL, vary={"devices": [1]}, **options)
    Path("server.sh").write_text("exit")
    with pytest.raises(BadInput, match=r"before .*server\.sh changed"):
        engine.sweep(TOTAL, vary={"devices": [1, 2]}, **options)


@pytest.mark.slow
def test_in_a_private_sum_it_is_told_the_task_and_its_keys(run):
    code = 'json.dump(first["inputs"], open(first["name"], "w")); write({"return": None})'
    externals = [python(who, code) for who in ("device-1", "helper-1")]
    run("linreg", devices=200, external=externals)
    device, helper = (from_json(json.loads(Path(n).read_text())) for n in ("device-1", "helper-1"))
    assert (len(device["task"]["id"]), len(device["rows"])) == (32, 1)
    assert device["task"] == helper["task"]
    keys = KeyPair(helper["add_up"]["keys"]["private_key"])
    assert keys.public_key == device["task"]["helper_keys"][1]


@pytest.mark.slow
def test_in_attribution_it_is_told_its_events_and_each_site_s_task(run):
    code = 'json.dump(first["inputs"], open(first["name"], "w")); write({"return": None})'
    run("attribution", devices=200, external=[python(n, code) for n in ("device-1", "helper-1")])
    device, helper = (from_json(json.loads(Path(n).read_text())) for n in ("device-1", "helper-1"))
    events, task = device["events"], helper["tasks"][0]
    assert len(events["rows"]["time_s"]) == events["starts"][1]
    assert device["setup"]["tasks"] == helper["tasks"]
    scale = 2 * task["max_value"] / task["epsilon"]
    assert task["helper_noise"] == {"kind": "laplace", "scale": scale}
    assert KeyPair(helper["keys"]["private_key"]).public_key == task["helper_keys"][1]


@pytest.mark.slow
def test_on_ray_it_gives_the_same_run_and_dies_with_its_actor(run, ray_cluster):
    options = {"devices": 3, "external": python("server", ADD_UP)}
    assert run(TOTAL, backend="ray", **options)["digest"] == run(TOTAL, **options)["digest"]

    external = python("a", WITH_GRANDCHILD + "os.kill(os.getppid(), 9); time.sleep(100)")
    record = run(cast(a=idle), backend="ray", external=external)
    assert record["failure"]["kind"] == "lost-worker"
    assert_all_gone()


@pytest.mark.slow
def test_it_dies_with_a_run_that_is_killed():
    external = python("server", WITH_GRANDCHILD + "time.sleep(100)")
    code = f"import engine; engine.run({str(TOTAL)!r}, backend='local', external={external!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as driver:
        try:
            wait_for(Path("pids").exists, 60)
        finally:
            os.kill(driver.pid, signal.SIGKILL)
    assert_all_gone()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_stress_finds_the_bug_in_the_javascript_example(run):
    source = (EXAMPLES / "server.js").read_text()
    Path("flawed.js").write_text(source)
    Path("mended.js").write_text(source.replace("of shares.keys()", "of both"))
    target, options = EXAMPLES / "private_sum.py", {"devices": 6, "min_batch": 1, "seed": 1}
    found = engine.stress(target, runs=20, jobs=1, external="server-0:node flawed.js", **options)
    (finding,) = found["findings"]
    assert "the total is that of the counted devices" in finding["reason"]
    assert "--external 'server-0:node flawed.js'" in finding["command"]
    options |= {"seed": finding["seed"], "faults": finding["faults"]}
    assert run(target, external="server-0:node mended.js", **options)["status"] == "ok"
