"""A secret takes each path to the page: in the open, to show that it leads there, then not."""

import errno
import json
from pathlib import Path

import pytest

from engine import Abort, scenario
from tests.engine.report.pages import page_in

# Made here, since text that stands in a scenario's source counts as public.
SECRET, NUMBER, SEED = "eloowarbez"[::-1], 86420 * 3 + 1, 987654321


async def teller(me, path):
    await me.send("listener", {"topic": SECRET, "number": f"id {NUMBER}"}.get(path, "hello"), 1)
    with me.phase({"phase": SECRET, "phase number": f"step {NUMBER}"}.get(path, "telling")):
        await me.sleep(1)
    if path == "disk":
        raise OSError(errno.ENOSPC, SECRET)
    if path == "abort":
        raise Abort(SECRET)
    if path == "bug":
        raise KeyError(SECRET)
    if path == "stall":
        await me.recv("listener", SECRET)
    if path == "timeout":
        await me.recv("listener", SECRET, timeout_s=1)


async def listener(me):
    return 1


async def idler(me, honest):
    pass


def fail(figure):
    raise ValueError(SECRET)


@scenario(public="count rows.size --size", private="--password", exact="rows")
def leaky(
    script,
    path: str = "",
    data: Path | None = None,
    note: str = "none",
    size: int = 1,
    password: str | None = None,
    fetched: bool = False,
):
    if fetched:
        script.confidential()
    script.party({"party": SECRET, "id": f"teller-{NUMBER}"}.get(path, "teller"), teller, path=path)
    script.party("listener", listener)
    if path == "warn":
        script.warn(SECRET)
    script.play()
    script.check({"check": f"{SECRET} is in", "sum": f"sum is {NUMBER}"}.get(path, "fine"), False)
    if path == "picture":
        script.picture("rows", lambda figure: figure.text(0, 0, SECRET), private=True)
    if path == "failing picture":
        script.picture("rows", fail)
    if path == "scenario":
        raise RuntimeError(SECRET)
    return {"count": 41 + size} | {
        "value": {"name": SECRET},
        "key": {SECRET: 1},
        "row": {"rows": [{"size": 2, "name": SECRET}]},
        "warning": {"warnings": [SECRET]},
    }.get(path, {})


@pytest.fixture
def data(tmp_path):
    (tmp_path / "patients.csv").write_text("name\n")
    return tmp_path / "patients.csv"


def leaks(page):
    return [each for each in (SECRET, str(NUMBER), str(SEED)) if each in page.source]


@pytest.mark.parametrize(
    "options",
    [
        *({"path": path} for path in ("topic", "party", "id", "check", "sum", "picture")),
        *({"path": path} for path in ("abort", "bug", "stall", "timeout", "scenario")),
        *({"path": path} for path in ("value", "key", "row", "warning", "failing picture")),
        {"path": "party", "faults": f"crash:{SECRET}:0"},
        *({"path": path} for path in ("phase", "phase number", "number", "warn", "disk")),
        {"path": "party", "machine": f"{SECRET}:up=1e6"},
        {"path": "party", "link": f"listener:{SECRET}:wan"},
        {"path": "party", "until": 0.5},
        {"path": "party", "faults": f"partition:listener:{SECRET}"},
        {"path": "party", "faults": f"drop:listener:1:to={SECRET}"},
        {"path": "topic", "faults": f"delay:teller:1:topic={SECRET}"},
        {"path": "party", "adversary": f"{SECRET}:{__file__}:idler"},
        {"note": SECRET},
        {"require": f"total=={NUMBER}"},
    ],
    ids=lambda options: " ".join([options.get("path", ""), *options]),
)
def test_a_run_on_users_files_keeps_its_secrets(report, data, options):
    assert len(leaks(report(leaky, seed=SEED, **options))) == 2
    page = report(leaky, seed=SEED, data=data, **options)
    assert leaks(page) == []
    assert "leaves out the seed, true sums, secrets, IDs and raw rows" in page["verdict"]


def test_nothing_is_shown_that_could_confirm_a_guess_at_the_file(run, data, tmp_path):
    record = run(leaky, data=data, out=tmp_path / "out")
    source = page_in(tmp_path / "out").source
    for each in (record["digest"], *record["inputs"].values(), data.name):
        assert each not in source


@pytest.mark.parametrize(
    ("options", "section", "words"),
    [
        ({"path": "warn"}, "verdict", "The run gave one or more warnings that only run.json has."),
        ({"path": "disk"}, "verdict", "teller found the disk full."),
        ({"until": 0.5}, "verdict", "--until 0.5 stopped a party"),
        ({"path": "phase"}, "phases", "teller phase 1 about 1 s"),
        ({"path": "topic"}, "unread", "listener topic 1 fewer than 10"),
        ({"path": "party", "machine": f"{SECRET}:up=1e6"}, "setting", "party-1:up=1e6"),
    ],
)
def test_what_is_left_out_leaves_its_outline(report, data, options, section, words):
    assert words in report(leaky, data=data, **options)[section]


@pytest.mark.parametrize("vary", ["machine={}:up=1e6,", "fault=drop:{}:1,"])
def test_a_sweep_hides_a_name_with_spaces_in_a_varied_option(partysim, data, tmp_path, vary):
    common = "--backend", "local", "--data", data, "--out", "out"
    partysim("sweep", f"{__file__}:leaky", "--vary", vary.format(f"{SECRET} jr"), *common)
    page = page_in(tmp_path / "out")
    assert leaks(page) == []
    assert "party-1:" in page["table"]


def test_a_warning_that_the_result_makes_public_is_not_counted_as_hidden(report):
    @scenario(public="warnings")
    def wary(script):
        script.confidential()
        script.warn("Few rows.")
        script.warn(SECRET)
        return {"warnings": ["Few rows."]}

    page = report(wary)
    assert leaks(page) == []
    assert "warnings that only run.json has. Few rows." in page["verdict"]


def test_what_is_declared_public_stays(report, data):
    page = report(leaky, data=data, path="row", size=7)
    assert page["result"] == "Result rows size 2 count about 50"
    assert "--path (left out) --data (left out) --note none --size 7" in page["setting"]
    assert "teller" in page["costs"]
    assert "hello fewer than 10 messages" in page["messages"]


@pytest.mark.parametrize("options", [{"password": SECRET}, {"fetched": True}])
def test_data_may_come_from_elsewhere_than_a_file(report, options):
    assert leaks(report(leaky, seed=SEED, path="value", **options)) == []


@pytest.mark.parametrize(("public", "is_shown"), [("", False), ("count", True)])
def test_pictures_need_a_scenario_that_declares_what_is_public(report, data, public, is_shown):
    @scenario(public=public)
    def plots(script, data: Path):
        script.picture("a plot", lambda figure: None)

    assert ("a plot" in report(plots, data=data)["pictures"]) == is_shown


def test_a_folder_that_lost_its_notes_is_taken_to_be_confidential(run, partysim, tmp_path):
    run(leaky, seed=SEED, password=SECRET, out=tmp_path)
    (tmp_path / "report.json").unlink()
    assert partysim("report", tmp_path)[0] == 0
    assert leaks(page_in(tmp_path)) == []


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_sweep_on_users_files_keeps_its_secrets(partysim, data, tmp_path, is_cut_short):
    varied = f"--vary note=none,{SECRET} --vary path=key,abort --vary size=1,2".split()
    common = "--backend", "local", "--seed", SEED, "--data", data, "--out", "out"
    assert partysim("sweep", f"{__file__}:leaky", *varied, *common)[0] == 0
    if is_cut_short:  # The sweep's own notes are the last thing that it writes.
        (tmp_path / "out" / "report.json").unlink()
        assert partysim("report", "out")[0] == 0
    page = page_in(tmp_path / "out")
    assert leaks(page) == []
    assert (
        "value 2 value 1 2 1 check-failed 1 untested under 10 kB about 1 s about 40"
        in page["table"]
    )


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_stall_keeps_its_reason_whatever_the_names(run, partysim, tmp_path, is_format_1):
    async def wait(me):
        await me.recv("data owner", "rows")

    @scenario
    def story(script):
        script.confidential()
        script.party("data scientist", wait)
        script.party("data owner", listener)
        script.play()

    record = run(story, out=tmp_path / "out")
    if is_format_1:
        del record["failure"]
        (tmp_path / "out/run.json").write_text(json.dumps(record | {"format": 1}))
    assert partysim("report", "out")[0] == 0
    assert 'data scientist waits for data owner on "rows"' in page_in(tmp_path / "out")["verdict"]
