"""Phases, unread mail, warnings and what virtual time leaves out, wherever they are shown."""

import csv

import pytest

from engine import Abort, scenario
from engine.cli.summary import summarise
from tests.engine.casting import cast
from tests.engine.report.pages import page_in

OMISSIONS = "took no virtual time", "did not queue", "No machine had"


async def device(me):
    with me.phase("upload"):
        for topic in ("report", "report 1", "report 2"):
            await me.send("server", topic, bytes(997 + 1000 * me.index))
            await me.sleep(1)


async def server(me):
    await me.gather("device", "report 1")
    await me.gather("device", "report 2")


@scenario
def uploads(script):
    script.crowd("device", device, 2)
    script.party("server", server)
    script.warn("Mind the gap.")
    script.play()
    return {"warnings": ["Mind the gap."]}


@scenario
def namesakes(script, until: int = 1):
    if until == 2:
        raise Abort("no result")
    return {"compute": "mine"}


@pytest.fixture
def shown(run, tmp_path):
    def shown(**options):
        record = run(uploads, out=tmp_path / "out", **options)
        return " ".join(summarise(record, {}).split()), page_in(tmp_path / "out")

    return shown


@pytest.fixture
def sweep(partysim, tmp_path):
    def sweep(name, *varied):
        flags = [f"--vary={each}" for each in varied]
        assert partysim("sweep", f"{__file__}:{name}", *flags, "--backend=local", "--out=o")[0] == 0
        with (tmp_path / "o/results.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file)), page_in(tmp_path / "o")

    return sweep


def test_phases_unread_mail_and_each_warning_once(shown):
    summary, page = shown()
    assert "device: upload 0 3 6 9" in summary
    assert "most for one member 6" in summary
    assert "at most 6" in page["phases"].partition(" each 6 ")[2]
    assert '2 messages to server on "report"' in summary
    assert "server report 2" in page["unread"]
    assert summary.count("Mind the gap.") == page.source.count("Mind the gap.") == 1


def test_a_first_round_without_a_number_shares_the_row_of_the_others(shown):
    diagram = shown()[1]["messages"].partition("A dot sends")[0]
    assert diagram.count("report") == 1
    assert "6 messages" in diagram


@pytest.mark.parametrize(
    ("options", "are_said"),
    [
        ({}, [True, False, True]),
        ({"machine": "device:slowdown=2"}, [True, False, True]),
        ({"machine": "device-1:up=1e6"}, [True, False, False]),
        ({"compute": "measured", "machine": "server:down=1e6"}, [False, False, False]),
    ],
)
def test_the_virtual_time_comes_with_what_it_leaves_out(shown, options, are_said):
    summary, page = shown(**options)
    for text in (summary, page["messages"]):
        assert [each in text for each in OMISSIONS] == are_said


def test_a_sweep_has_phases_and_varies_the_options_of_time(sweep):
    varied = "machine=,server:down=1e6", "compute=measured", "until=9"
    rows, page = sweep("uploads", *varied)
    last = rows[-1]
    settings = [last[name] for name in ("machine", "compute", "until")]
    assert " ".join(settings) == "server:down=1e6 measured 9.0"
    assert " ".join(settings) in page["table"]
    assert last["device.upload.bytes_sent"] == last["device.bytes_sent"]
    assert int(last["device.upload.most_bytes_sent"]) == pytest.approx(6000, rel=0.01)
    assert "In 1 run: No machine had an uplink" in page["table"]


def test_a_scenarios_own_columns_keep_their_names(sweep):
    rows, page = sweep("namesakes", "until=1,2", "compute=free")
    names = "until", "run.until", "compute", "run.compute"
    assert [[row[name] for name in names] for row in rows] == [
        ["1", "", "mine", "free"],
        ["2", "", "", "free"],
    ]
    assert "1 free 1 ok" in page["table"]
    assert "2 free 1 aborted" in page["table"]


def test_times_have_no_exponent_and_keep_their_milliseconds_and_columns(run):
    async def sleeper(me):
        await me.sleep(0.000025)
        with me.phase("nap"):
            await me.sleep(3_600_000.25)

    lines = summarise(run(cast(sleeper=sleeper)), {}).splitlines()
    heading, row = (line for line in lines if line.startswith(("Phase", "  sleeper: nap")))
    assert row.split()[2:4] == ["0.000025", "3,600,000.25"]
    assert len(row) == len(heading)
    assert any(line.startswith("3,600,000.25 s simulated") for line in lines)
