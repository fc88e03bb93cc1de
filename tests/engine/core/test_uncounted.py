"""Real time that measured computing does not charge is reported, and only that."""

import gc
import io
import subprocess
import sys
import threading
import time
from contextlib import redirect_stdout

import pytest

import engine
from engine.cli.summary import summarise
from engine.core import uncounted
from tests.engine.casting import cast, idle
from tests.engine.report.pages import page_in

WAIT_S = 0.15


async def sleeper(me):
    time.sleep(WAIT_S)


async def parent(me):
    subprocess.run(["sleep", str(WAIT_S)], check=True)


async def joiner(me):
    thread = threading.Timer(WAIT_S, int)
    thread.start()
    thread.join()


def test_the_summary_and_the_page_say_who_waited_and_it_replays(run, tmp_path, reports):
    story = cast(sleeper=sleeper, parent=parent, joiner=joiner, bystander=idle)
    record = run(story, compute="measured", out=tmp_path / "run")
    for text in summarise(record, {}), page_in(tmp_path / "run")["messages"]:
        said = text.partition("Real time went uncounted in")[2].partition("me.sleep")[0]
        assert [f"{name} (" in said for name in record["parties"]] == [True, True, True, False]
    assert record["parties"]["sleeper"]["uncounted_s"] >= 0.9 * WAIT_S
    assert engine.replay(tmp_path / "run", scenario=story)["digest"] == record["digest"]


def test_a_wait_is_found_without_the_files_of_linux(run, monkeypatch, tmp_path):
    monkeypatch.setattr(uncounted, "_SCHEDULER_FILE", str(tmp_path / "missing"))
    record = run(cast(sleeper=sleeper), compute="measured")
    assert "uncounted in sleeper" in summarise(record, {})


def test_a_slow_terminal_is_not_the_partys_wait(run):
    class Slow(io.StringIO):
        def write(self, text):
            time.sleep(WAIT_S / 2)
            return super().write(text)

    async def talker(me):
        print("hello")

    with redirect_stdout(Slow()) as terminal:
        record = run(cast(talker=talker), compute="measured")
    assert terminal.getvalue() == "hello\n"
    assert "uncounted" not in summarise(record, {})


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the scheduler's own figures.")
@pytest.mark.parametrize(
    ("queued_ms", "times_blocked", "waited_ms"), [(900, 3, 0), (0, 0, 0), (400, 1, 500)]
)
def test_waiting_for_a_core_is_not_the_partys_wait(queued_ms, times_blocked, waited_ms):
    meter = uncounted.WaitMeter()
    second = uncounted._Reading(10**9, 10**8, queued_ms * 10**6, times_blocked, 0)
    with meter.turn():
        assert meter._waited_ns(second) == waited_ms * 10**6


def test_nobody_is_charged_for_collecting_garbage(run):
    async def collector(me):
        started_s, started_cpu_s = me.now_s, time.thread_time()
        gc.collect()
        return (me.now_s - started_s) / (time.thread_time() - started_cpu_s)

    crowd = [[] for _ in range(200_000)]
    assert run(cast(collector=collector), compute="measured")["result"]["collector"] < 0.5
    del crowd
