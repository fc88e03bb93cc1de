"""The Ray backend, against the local one. These runs share a cluster."""

import json
import os
import random
import resource
import subprocess
import sys
import time
from contextlib import redirect_stdout

import pytest
from threadpoolctl import threadpool_info

from engine import BadInput, scenario
from engine.backends.ray import memory
from tests.engine.casting import EXAMPLES, cast
from tests.engine.core.protocols import follow, random_steps

pytestmark = pytest.mark.usefixtures("ray_cluster")


def test_the_example_has_the_local_digest_and_an_actor_for_each_worker(run):
    options = {"devices": 3000, "faults": ["drop:device:0.1", "corrupt:device:0.1"]}
    local = run(EXAMPLES / "total.py", **options)
    record = run(EXAMPLES / "total.py", backend="ray", workers=3, **options)
    assert (record["digest"], record["result"]) == (local["digest"], local["result"])
    actors = [record["parties"][name]["actors"] for name in ("device", "server")]
    assert [len(ids) for ids in actors] == [3, 1]
    assert len({*actors[0], *actors[1]}) == 4
    assert local["talk"] is None
    assert record["talk"]["calls"] >= 3 * 3  # Each share of the crowd tells the others of its end.


@scenario
def random_protocols(script):
    """Many in a row by the same parties, since starting actors is slow."""

    async def program(me):
        trace = []
        for protocol in protocols:
            steps = protocol[me.name]
            await follow(
                me, [(*s[:3], 700, *s[4:]) if s[3:4] == (None,) else s for s in steps], trace
            )
        return trace

    names = ["a", "b", "c-0", "c-1", "c-2", "c-3"]
    protocols = [random_steps(random.Random(seed), names) for seed in range(25)]
    script.party("a", program)
    script.party("b", program)
    script.crowd("c", program, size=4)
    return script.play()


@pytest.mark.parametrize(
    "options",
    [
        {"network": "wan", "machine": ["c:up=5e6:down=1e6", "a:down=2e6"]},
        pytest.param({"network": "ideal"}, marks=pytest.mark.slow),
    ],
)
def test_random_protocols_with_many_timeouts_come_out_as_they_do_locally(run, options):
    options = options | {"faults": ["drop:c:0.2", "duplicate:a:0.2", "crash:c-3:9"]}
    local, record = (
        run(random_protocols, **options),
        run(random_protocols, backend="ray", **options),
    )
    assert record["status"] == "ok"
    for key in ("digest", "result", "crashed", "virtual_time_s"):
        assert record[key] == local[key]


@pytest.mark.slow
def test_a_timeout_behind_shared_links_and_full_windows_reads_as_it_does_locally(run):
    async def source(me):
        for _ in range(400):
            await me.send(["relay", "sink"], "block", bytes(2**18))
            await me.sleep(0.05)

    async def relay(me):
        for turn in range(60):
            await me.next("source", "block")
            if turn == 30:
                time.sleep(0.05)  # Longer than a step, so the host goes back to direct calls.
            await me.send("sink", "seen", turn)
        await me.recv("source", "never")

    async def sink(me):
        while True:
            await me.recv("source", "block")
            await me.recv("relay", "seen", timeout_s=1)

    story = cast(source=source, relay=relay, sink=sink)
    machine = ["source:up=1e8", "relay:up=1e6:down=6e7", "sink:down=5e7"]
    local, record = (run(story, backend=each, machine=machine) for each in ("local", "ray"))
    assert 'Stuck first was relay, waiting for source on "never"' in record["reason"]
    for key in ("status", "reason", "virtual_time_s"):
        assert record[key] == local[key]
    for name, cost in record["parties"].items():
        assert cost["bytes_sent"] == local["parties"][name]["bytes_sent"]


def test_a_party_has_its_own_process_in_the_callers_surroundings(run, capsys):
    async def look(me):
        print(f"hello from {me.name}")
        threads = {pool["num_threads"] for pool in threadpool_info()}
        return os.getpid(), os.getcwd(), os.environ["HOME"], threads  # noqa: PTH109

    a, b = run(cast(a=look, b=look), backend="ray")["result"].values()
    assert len({a[0], b[0], os.getpid()}) == 3
    assert a[1:] == [os.getcwd(), os.environ["HOME"], [1]]  # noqa: PTH109
    assert "hello from b" in capsys.readouterr().out


@pytest.mark.slow
def test_a_stall_and_a_bug_read_as_they_do_locally(run):
    async def wait(me):
        await me.recv("b", "x")

    async def fail(me):
        return 1 / 0

    for story, status in ((cast(a=wait, b=wait), "stalled"), (cast(a=wait, b=fail), "error")):
        record = run(story, backend="ray")
        assert (record["status"], record["reason"]) == (status, run(story)["reason"])


def test_a_lost_worker_is_an_error_and_no_dropout(run, capfd):
    async def doomed(me):
        os._exit(1)

    async def patient(me):
        return await me.gather("doomed", "x", timeout_s=1)

    record = run(cast(doomed=doomed, patient=patient), backend="ray")
    assert (record["status"], record["crashed"], record["result"]) == ("error", [], None)
    assert record["reason"].startswith("The Ray worker that ran doomed was lost")
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_an_interrupt_in_a_party_ends_as_it_does_locally(run, tmp_path):
    async def writer(me):
        with (tmp_path / "log").open("w") as log:
            log.write("so far")
            await me.send("quitter", "x", 0)
            await me.recv("quitter", "never")

    async def quitter(me):
        await me.recv("writer", "x")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(cast(writer=writer, quitter=quitter), backend="ray", out=tmp_path / "out")
    assert json.loads((tmp_path / "out/run.json").read_text())["status"] == "interrupted"
    assert (tmp_path / "log").read_text() == "so far"


@pytest.mark.slow
def test_a_fault_in_an_actor_itself_is_reported_with_its_traceback(run):
    async def vandal(me):
        sys.modules["engine.core.outbox"].Outbox.flush = lambda *_: 1 / 0

    record = run(cast(vandal=vandal), backend="ray")
    assert record["failure"] == {"kind": "engine"}
    assert record["reason"].startswith("The Ray actor of vandal failed")
    assert "ZeroDivisionError" in record["reason"]


@pytest.mark.slow
def test_child_processes_are_heard_and_so_are_last_words(run, capfd):
    async def parent(me):
        subprocess.run(["echo", "handed over"], stdout=sys.stdout, check=True)
        subprocess.run("echo inherited >&2", shell=True, check=True)
        print("no end of line", end="", flush=True)
        os._exit(1)

    assert run(cast(parent=parent), backend="ray")["failure"] == {"kind": "lost-worker"}
    assert capfd.readouterr() == ("handed over\nno end of line", "inherited\n")


@pytest.mark.slow
def test_a_flood_of_printing_arrives_whole_and_does_not_pile_up(run, tmp_path):
    def peak_bytes():
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else 1024 * peak

    async def talker(me):
        before = peak_bytes()
        for number in range(20_000):
            print(me.name, number, "é" * 1500)
        return peak_bytes() - before

    with (tmp_path / "heard").open("w") as file, redirect_stdout(file):
        growth = run(cast(a=talker, b=talker), backend="ray")["result"]
    assert max(growth.values()) < 15 * 10**6  # Each printed 60 MB.
    counts = {"a": 0, "b": 0}
    with (tmp_path / "heard").open() as file:
        for line in file:
            assert line == f"{line[0]} {counts[line[0]]} {'é' * 1500}\n"
            counts[line[0]] += 1
    assert counts == {"a": 20_000, "b": 20_000}


@pytest.mark.slow
def test_more_actors_than_memory_holds_are_refused_and_a_tight_fit_is_not(run, monkeypatch, capsys):
    monkeypatch.setattr(memory, "measure", lambda: memory.Memory(10**9, 10**8))
    with pytest.raises(BadInput, match=r"101 Ray actors .* 11.1 GB.*--workers.*--backend local"):
        run(EXAMPLES / "total.py", backend="ray", devices=100, workers=100)
    assert run(EXAMPLES / "total.py", backend="ray", devices=100, workers=1)["status"] == "ok"
    assert "warning: 2 Ray actors take about 0.2 GB" in capsys.readouterr().err


@pytest.mark.slow
def test_a_fast_sender_waits_for_a_slow_actor(run):
    async def source(me):
        for _ in range(300):
            await me.send("sink", "x", [time.monotonic(), bytes(2**20)])

    async def sink(me):
        sent_s, read_s = [], []
        for _ in range(300):
            sent_s.append((await me.recv("source", "x"))[0])
            read_s.append(time.monotonic())
            time.sleep(0.003)
        return max(sum(sent < read for sent in sent_s) - n for n, read in enumerate(read_s))

    most_unread = run(cast(source=source, sink=sink), backend="ray")["result"]["sink"]
    assert most_unread <= 8


@pytest.mark.slow
def test_a_scenario_file_with_a_module_beside_it(run, tmp_path):
    (tmp_path / "neighbour.py").write_text("ANSWER = 42")
    (tmp_path / "story.py").write_text(
        "from __future__ import annotations\n"
        "from dataclasses import dataclass\n"
        "import numpy as np\n"
        "from engine import scenario\n"
        "from neighbour import ANSWER\n"
        "@dataclass\n"
        "class Note:\n"
        "    values: np.ndarray\n"
        "async def echo(me):\n"
        "    await me.send('p', 'x', Note(np.array([ANSWER])))\n"
        "    return await me.recv('p', 'x', type=Note)\n"
        "@scenario\n"
        "def story(script):\n"
        "    script.party('p', echo)\n"
        "    return isinstance(note := script.play()['p'], Note) and note.values\n"
    )
    assert run(tmp_path / "story.py", backend="ray")["result"] == [42]


@pytest.mark.slow
def test_measured_computing_replays_on_the_other_backend(run, partysim):
    options = {"compute": "measured", "machine": "c:slowdown=1000"}
    record = run(random_protocols, backend="ray", **options)
    assert partysim("replay", record["folder"], "--backend", "local", "--workers", 3)[0] == 0
    assert run(random_protocols, **options)["digest"] != record["digest"]
