"""The command line, the record and replay, as a user meets them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import engine
from engine.cli.summary import summarise
from tests.engine.casting import EXAMPLES

STORY = '''
from pathlib import Path
from typing import Literal
import numpy as np
from engine import Abort, BadInput, scenario

async def actor(me, ending):
    print("chatter")
    if ending == "error": raise KeyError("oops")
    if ending == "aborted": raise Abort("no")
    if ending == "timeout": await me.recv("actor", "x", 1)
    if ending == "stalled": await me.recv("actor", "x")
    if ending == "interrupted": raise KeyboardInterrupt
    await me.send("actor", "x", me.random_bytes(4))

@scenario
def story(
    script, ending: str = "ok", data: list[Path] | None = None, limit: float = 1.0,
    mode: Literal["a", "b"] = "a", is_loud: bool = False, count=3,
):
    """Tell a story.

    Args:
        limit: How far to go.
    """
    if ending == "refused": raise BadInput("not like this")
    script.party("actor", actor, ending=ending)
    script.play()
    script.check("it ends well", ending != "check-failed")
    script.check("it ends well", True)
    return {"limit": limit, "values": np.array([np.nan, 1]), "text": "\\x1b[2J", "count": count,
            "sizes": [len(path.read_text()) for path in data or []], "is_loud": is_loud}
'''
RUN = ("run", "story.py", "--backend", "local")


@pytest.fixture(autouse=True)
def _story(tmp_path):
    (tmp_path / "story.py").write_text(STORY)


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("ending", "status", "code"),
    [
        ("ok", "ok", 0),
        ("error", "error", 1),
        ("aborted", "aborted", 3),
        ("timeout", "aborted", 3),
        ("stalled", "stalled", 3),
        ("check-failed", "check-failed", 4),
        ("interrupted", "interrupted", 130),
    ],
)
def test_every_ending_has_its_code_and_its_record(partysim, ending, status, code):
    exit_code, output, errors = partysim(*RUN, "--ending", ending, "--json", "--out", "out")
    record = strict_json(output)
    assert (exit_code, record["status"], record["format"]) == (code, status, 3)
    assert (record["reason"] is None) == (status == "ok")
    assert "chatter" in errors
    assert sorted(os.listdir("out")) == ["report.json", "run.json"]  # noqa: PTH208
    assert strict_json(Path("out/run.json").read_text()) == record


def test_options_become_flags(partysim):
    flags = (
        "--limit",
        "inf",
        "--is-loud",
        "--count",
        "5",
        "--data",
        "story.py",
        "--data",
        "story.py",
    )
    record = strict_json(partysim(*RUN, *flags, "--json")[1])
    assert record["options"]["limit"] == "inf"
    assert record["result"]["limit"] is None
    assert record["result"]["values"] == [None, 1]
    assert (record["result"]["is_loud"], record["result"]["count"]) == (True, 5)
    assert record["result"]["sizes"] == [len(STORY)] * 2
    code, output, _ = partysim("run", "story.py", "--help")
    assert code == 0
    assert all(text in output for text in ("Tell a story.", "How far to go.", "--fault"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*RUN, "--ending", "refused"), "not like this"),
        ((*RUN, "--limt", "1"), "--limit"),
        ((*RUN, "--limit", "far"), "far"),
        ((*RUN, "--count", "0.5"), "whole number"),
        ((*RUN, "--seed", "1.7"), "whole number"),
        (("run", "--backend", "local", "story.py"), "The scenario comes first"),
        ((*RUN, "--mode", "c"), "--mode"),
        ((*RUN, "--data", "absent.csv"), "absent.csv"),
        ((*RUN, "--workers", "0"), "--workers"),
        ((*RUN, "--seed", "-1"), "--seed"),
        ((*RUN, "--address", "127.0.0.1:1"), "needs --backend ray"),
        ((*RUN, "--out", "story.py"), "Choose another --out"),
        ((*RUN, "--require", "limit"), "--require"),
        (("run", "absent.py"), "no such file"),
        (("run", "story.py:tale"), 'no scenario "tale"'),
        (("run", "pan"), 'Did you mean "pam"'),
        (("replay", "nowhere"), "folder of a run"),
        (("replay", "story.py"), "not the record of a run"),
        (("rum",), "run"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_nothing(partysim, arguments, message):
    code, output, errors = partysim(*arguments)
    assert (code, output) == (2, "")
    assert message in errors
    assert "Traceback" not in errors
    assert not Path("runs").exists()


def test_the_summary(partysim):
    code, output, _ = partysim(*RUN, "--seed", "7", "--require", "limit>2", "--require", "count==3")
    assert code == 4
    assert "story: check-failed (seed 7)" in output
    assert all(line in output for line in ("FAILED  limit>2", "ok      count==3", "  actor "))
    assert "Does not hold: limit>2 (found 1.0)" in output
    assert "\x1b" not in output
    (folder,) = Path("runs").iterdir()
    assert f"partysim replay {folder}" in output
    assert "read your files" not in output
    assert "read your files" in partysim(*RUN, "--data", "story.py")[1]


def test_a_saved_run_is_never_overwritten(partysim):
    partysim(*RUN, "--out", "out")
    saved = Path("out/run.json").read_text()
    assert partysim(*RUN, "--out", "out")[0] == 2
    assert Path("out/run.json").read_text() == saved


def test_a_record_is_whole_or_absent(run, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        run(tmp_path / "story.py", out=tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_engine_run_returns_the_saved_record_and_checks_its_options(run, tmp_path):
    record = run(EXAMPLES / "total.py", devices=5, out=tmp_path / "out", require="heard==5")
    assert record == json.loads((tmp_path / "out/run.json").read_text())
    assert record["checks"] == {"heard==5": True}
    for options in ({"device": 5}, {"devices": 1.5}, {"devices": -1}, {"network": "wam"}):
        with pytest.raises(engine.BadInput):
            run(EXAMPLES / "total.py", **options)


def test_json_stands_alone_whoever_else_prints(tmp_path):
    noisy = STORY.replace('print("chatter")', 'os.system("echo child")')
    (tmp_path / "story.py").write_text(f"import os\nprint('imported')\n{noisy}")
    command = [Path(sys.executable).with_name("partysim"), *RUN, "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert strict_json(done.stdout)["status"] == "ok"
    assert done.stderr.split() == ["imported", "child"]


def test_a_locale_without_our_letters_stops_nothing(tmp_path):
    (tmp_path / "story.py").write_text(STORY.replace("chatter", "\\u03b5"))
    command = [Path(sys.executable).with_name("partysim"), *RUN]
    only_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, env=only_ascii, check=True)
    assert "ε" in done.stdout.decode()


class TestReplay:
    def test_options_of_other_types_and_paths_in_the_result(self, partysim):
        Path("odd.py").write_text(
            "import enum, pathlib\n"
            "from engine import scenario\n"
            "Colour = enum.Enum('Colour', 'RED BLUE')\n"
            "@scenario\n"
            "def odd(script, file: pathlib.Path, c: Colour = Colour.RED, key=b'abc', sizes=[1]):\n"
            "    return [c.name, key, sizes, script.out_dir / 'made', str(file)]\n"
        )
        flags = ("--file", "odd.py", "--c", "blue", "--sizes", "1e3", "--json", "--out", "out")
        result = strict_json(partysim("run", "odd.py", *flags)[1])["result"]
        assert result[:4] == ["BLUE", "616263", [1000], "made"]
        assert partysim("replay", "out")[0] == 0

    def test_a_file_that_runs_itself_when_imported_is_refused(self, partysim):
        Path("story.py").write_text(STORY + "import engine\nengine.run(story, backend='local')")
        assert "__main__" in partysim(*RUN)[2]
        assert not Path("runs").exists()

    @pytest.fixture
    def saved(self, partysim):
        Path("data.txt").write_text("abc")
        flags = ("--data", "data.txt", "--limit", "inf", "--fault", "drop:actor:0.5")
        partysim(*RUN, *flags, "--network", "wan", "--out", "out")
        return Path("out").resolve()

    def test_it_matches_from_any_folder(self, partysim, saved, monkeypatch):
        monkeypatch.chdir(saved)
        code, output, _ = partysim("replay", saved)
        assert code == 0
        assert json.loads((saved / "run.json").read_text())["digest"] in output
        assert {path.name for path in saved.iterdir()} == {"report.json", "run.json"}

    def test_it_names_a_changed_input(self, partysim, saved):
        Path("data.txt").write_text("abd")
        code, _, errors = partysim("replay", saved)
        assert code == 2
        assert "data.txt changed" in errors

    def test_it_tells_another_digest_and_the_likely_cause(self, partysim, saved):
        Path("story.py").write_text(STORY.replace("random_bytes(4)", "random_bytes(40)"))
        code, output, _ = partysim("replay", saved)
        assert code == 4
        assert "The digest was" in output
        assert "story.py changed" in output

    def test_a_newer_format_is_refused(self, partysim, saved):
        (saved / "run.json").write_text('{"format": 99}')
        assert "newer partysim" in partysim("replay", saved)[2]


def test_a_file_past_the_limit_is_refused_without_being_hashed(partysim, monkeypatch):
    monkeypatch.delattr("hashlib.file_digest")
    with Path("huge.csv").open("wb") as file:
        file.truncate(5 << 30)
    code, _, errors = partysim("run", "pam", "--data", "huge.csv", "--label", "y")
    assert code == 2
    assert "more than 4,294,967,296 bytes" in errors


@pytest.mark.parametrize(
    ("calls", "work_s", "play_s", "is_said"),
    [
        (20_000, 2.0, 20.0, True),
        (20_000, 8.0, 20.0, False),  # A busy machine could explain that.
        (20_000, 0.2, 1.5, False),
        (12, 2.0, 20.0, False),  # Whatever made it slow, it was not the calls.
    ],
)
def test_the_summary_says_when_calls_between_actors_dominate(run, calls, work_s, play_s, is_said):
    record = run(EXAMPLES / "total.py", devices=5)
    assert "calls between" not in summarise(record, {})
    record |= {"talk": {"calls": calls, "work_s": work_s}, "play_wall_s": play_s}
    text = " ".join(summarise(record, {}).split())
    assert ("20,000 calls between Ray actors" in text and "--backend local" in text) == is_said
    assert "--workers" not in text
    record["parties"]["device"]["actors"] = ["a", "b"]
    assert ("--workers 1" in " ".join(summarise(record, {}).split())) == is_said
