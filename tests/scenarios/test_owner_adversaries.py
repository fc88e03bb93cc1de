"""psi, vertical, canary and disclosure end in a verdict, whatever one party sends or returns."""

import re
from pathlib import Path

import pytest

import engine

FILE = Path(__file__).with_name("owner_adversaries.py")
VERDICTS = {"ok", "aborted", "stalled", "check-failed"}
ACTIVATIONS = ["width", "activations 0.0", "held out 0 from 0"]
TOPICS = {
    "psi": {
        "owner-0": ["psi key", "psi corrections", "psi result"],
        "owner-1": ["psi offers", "psi hint"],
    },
    "pairwise": {"owner-0": ["psi corrections", "psi result"], "owner-1": ["psi hint"]},
    "vertical": {"scientist": ["plan", "gradient 0.0"], "owner-1": ACTIVATIONS},
    "load": {
        "owner-0": ["shared IDs"],
        "owner-1": ["shared IDs digest", "new rows from 0"],
        "scientist": [],
    },
    "canary": {
        "owner-0": ["text", "secret"],
        "scientist": ["query 1", "query 2"],
        "auditor-0": ["query 1", "query 2"],
        "auditor-2": ["query 1"],
        "auditor-3": [],
    },
    "lstm": {
        "owner-0": ["text"],
        "scientist": ["query 1", "query 2", "query 3"],
        "auditor-0": ["query 1"],
        "auditor-1": ["query 1"],
        "auditor-3": ["query 1", "query 2"],
    },
    "disclosure": {"owner": ["samples 0"], "auditor-1": ["protection 0"]},
}
PARTIES = [(case, who) for case, parties in TOPICS.items() for who in parties]
MESSAGES = [(case, who, topic) for case, who in PARTIES for topic in TOPICS[case][who]]


def slow_if(rows, *cases):
    return [pytest.param(*row, marks=[pytest.mark.slow] * (row[0] in cases)) for row in rows]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, rows in {"a": range(60), "b": range(5, 65), "y": range(60)}.items():
        lines = [f"id-{n},{n % 2 if name == 'y' else n * 7 % 11}\n" for n in rows]
        (folder / f"{name}.csv").write_text("".join([f"id,{name}\n", *lines]))
    (folder / "corpus").write_text("the pin of 12 cats is 345 and not 678 or 90. " * 5)
    tables = {"owner": [folder / "a.csv", folder / "b.csv"], "id": "id"}
    training = tables | {"labels": folder / "y.csv", "label": "y", "epochs": 1}
    engine.run("vertical", backend="local", seed=1, out=folder / "trained", **training)
    canary = {"corpus": folder / "corpus", "secret": "123", "neighbours": 20, "extract": 2}
    return {
        "psi": ("psi", {"owners": 2, "ids": 20, "audit": True}),
        "pairwise": ("psi", {"ids": 20, "linkage": "pairwise", "audit": True}),
        "vertical": ("vertical", training | {"audit": True}),
        "load": ("vertical", tables | {"load": folder / "trained"}),
        "canary": ("canary", canary),
        "lstm": ("canary", canary | {"model": "lstm", "epochs": 1, "samples": 30}),
        "disclosure": ("disclosure", {"rows": 100, "iterations": 2, "targets": 100}),
    }


@pytest.fixture
def play(run, cases):
    def play(case, who=None, adversary=None, **more):
        if case == "lstm":
            pytest.importorskip("torch")
        scenario, options = cases[case]
        given = {"adversary": [f"{who}:{FILE}:{adversary}"]} if who else {}
        record = run(scenario, **options | given | more)
        assert record["status"] in VERDICTS, record["reason"]
        return record

    return play


@pytest.mark.parametrize(("case", "who", "topic"), slow_if(MESSAGES, "lstm", "pairwise"))
def test_a_malformed_message_aborts_and_names_its_sender(play, monkeypatch, case, who, topic):
    monkeypatch.setenv("SPOIL", f"{topic}:empty:0")
    record = play(case, who, "spoil")
    assert record["failure"]["party"] != who
    assert re.search(f"aborted: {who} (sent a malformed|asked something)", record["reason"])


@pytest.mark.slow
@pytest.mark.parametrize(("case", "who", "topic"), MESSAGES)
def test_any_spoiled_message_ends_in_a_verdict(play, monkeypatch, case, who, topic):
    statuses = set()
    for how, seed in [("drop", 0), ("follow", 0), *(("swap", seed) for seed in range(8))]:
        monkeypatch.setenv("SPOIL", f"{topic}:{how}:{seed}")
        statuses.add(play(case, who, "spoil")["status"])
    assert "aborted" in statuses


@pytest.mark.slow
@pytest.mark.parametrize(("case", "who"), PARTIES)
def test_nothing_relies_on_an_adversary_s_return_value_or_inputs(play, case, who):
    assert play(case, who, "returns_junk")["status"] == "ok"
    is_spared = (case, who) == ("disclosure", "auditor-1")
    assert play(case, who, "does_nothing")["status"] == ("ok" if is_spared else "aborted")
    play(case, who, "changes_inputs")


def test_an_owner_who_claims_other_ids_fails_the_check(play):
    record = play("vertical", "owner-1", "changes_inputs")
    assert record["status"] == "check-failed"
    assert record["result"]["accuracy_alone"] == {"owner-0": None, "owner-1": None}


def test_an_owner_who_tells_another_secret_fails_the_check(play):
    record = play("canary", "owner-0", "tells_another_secret")
    assert record["checks"]["auditors probed the true secret"] is False


def test_canary_goes_on_without_an_auditor_s_probe(play):
    record = play("canary", "auditor-0", "asks_nothing")
    (found,) = record["result"]["canaries"]
    assert (record["status"], "rank" in found, "steps" in found) == ("ok", False, True)
    assert "auditor-0 is an adversary" in record["warnings"][0]


@pytest.mark.parametrize(
    ("case", "who", "adversary"),
    [
        ("psi", "owner", "returns_junk"),
        ("load", "scientist", "returns_junk"),
        ("disclosure", "owner", "returns_junk"),
        ("disclosure", "auditor", "claims_full_protection"),
    ],
)
def test_no_check_passes_on_an_adversary_s_word(play, case, who, adversary):
    record = play(case, who, adversary)
    assert (record["status"], record["checks"]) == ("ok", {})
    assert any("adversar" in each for each in record["warnings"])


@pytest.mark.parametrize("case", ["psi", "vertical", "load", "canary", "disclosure"])
def test_every_topic_is_on_the_scenario_s_page(play, cases, mail, case):
    play(case)
    assert mail
    for _, _, topic, _ in mail:
        page = "psi" if topic.startswith("psi") else cases[case][0]
        text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text()
        listed = {re.sub(r"\b[A-Z]\b", "#", each) for each in re.findall(r"\| `(.+?)` \|", text)}
        assert re.sub(r"\d+", "#", topic) in listed
