"""What a cheat gets from a set intersection: the agreed sizes, and the announcement's proof."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import BadInput, Party
from engine.core import codec
from parties.psi import tags
from parties.psi.items import hash_ids
from parties.psi.linkage import rounded_up
from scenarios.common.true_links import match_rates

FILE = Path(__file__).with_name("psi_adversaries.py")
COMMON = [f"id-{n}" for n in range(18)]
WITH, WITHOUT = [*COMMON, "guess"], [*COMMON, "other"]
UNPROVED = "owner-0 could not prove that all hold"


@pytest.fixture
def play(run, tmp_path):
    """Runs `psi` on these sets, with adversaries by their owner's number."""

    def play(*sets, cheats=None, **options):
        files = [tmp_path / f"{number}.csv" for number in range(len(sets))]
        for file, ids in zip(files, sets, strict=True):
            file.write_text("\n".join(["id", *ids]))
        adversaries = [f"owner-{number}:{FILE}:{name}" for number, name in (cheats or {}).items()]
        return run("psi", owner=files, id="id", adversary=adversaries, audit=False, **options)

    return play


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def numbered(count):
    return [f"id-{n}" for n in range(count)]


def topics(mail):
    return {topic for _, _, topic, _ in mail}


def sizes(mail):
    """Who sent how much to whom. It empties the log, for the next run."""
    seen = [(*envelope, len(codec.encode(payload))) for *envelope, payload in mail]
    mail.clear()
    return seen


@given(st.integers(1, 2 * 10**7))
def test_a_size_is_rounded_up_by_at_most_a_quarter(size):
    assert size <= rounded_up(size) <= 1.25 * size
    assert rounded_up(size).bit_count() <= 3


@pytest.mark.parametrize("security", ["active", "passive"])
@pytest.mark.parametrize(("cheat", "what"), [(0, "table"), (1, "hint")])
def test_more_than_was_agreed_is_an_abort(play, mail, security, cheat, what):
    record = play(*[numbered(100)] * 2, cheats={cheat: "brings_too_many"}, security=security)
    assert f"owner-{cheat} sent a {what} of 6,848 rows, but the 112 IDs" in record["reason"]
    assert "psi result" not in topics(mail)
    assert ("psi hint" in topics(mail)) == (what == "hint")


def test_no_list_is_longer_than_the_smallest_agreed_size(play, mail):
    sets = numbered(500), numbered(100)
    record = play(*sets, cheats={1: "uses_the_spare_rows"})
    assert "more IDs matched than the 112 agreed for the smallest set" in record["reason"]
    assert "psi result" not in topics(mail)
    assert "more IDs than the 112" in play(*sets, cheats={0: "announces_113_ids"})["reason"]


def test_a_set_of_just_the_agreed_size_can_be_shared_whole(play):
    record = play(numbered(500), numbered(112), numbered(112))
    assert record["result"]["shared_count"] == 112
    assert "the rest for about 640 in all" in record["conclusion"]["not_examined"]


def test_a_leader_with_100_ids_fits_320_guesses(play, mail):
    play(numbered(100), numbered(5000), cheats={0: "fills_every_row"})
    assert [payload for _, _, topic, payload in mail if topic == "learnt"] == [320]


@pytest.mark.slow
def test_messages_show_the_agreed_size_and_not_the_true_one(play, mail):
    play(numbered(5), numbered(900), max_ids=1000)
    first = sizes(mail)
    play(numbered(1000), numbered(5), max_ids=1000)
    assert sizes(mail) == first


def test_a_set_beyond_max_ids_is_refused(run, play):
    with pytest.raises(BadInput, match="owner-1 has 19 IDs, which is more than --max-ids 18"):
        play(COMMON, WITH, max_ids=18)
    with pytest.raises(BadInput, match="more than --max-ids 100"):
        run("vertical", max_ids=100)


@pytest.mark.parametrize(
    ("cheat", "rest", "linkage"),
    [
        ("announces_a_guess_from_its_table", [WITHOUT], "multiparty"),
        slow("announces_a_guess_from_its_table", [WITHOUT], "pairwise"),
        slow("announces_a_guess_to_one", [WITHOUT], "multiparty"),
        slow("announces_a_guess_from_outside_its_table", [WITH], "multiparty"),
        ("announces_a_guess_from_outside_its_table", [], "multiparty"),
    ],
)
def test_an_owner_reacts_alike_to_a_right_guess_and_a_wrong_one(play, mail, cheat, rest, linkage):
    reactions = []
    for asked in (WITH, WITHOUT):
        record = play(COMMON, asked, *rest, cheats={0: cheat}, linkage=linkage)
        assert record["status"] == "aborted"
        reactions.append((record["reason"], record["virtual_time_s"], sizes(mail)))
    assert reactions[0] == reactions[1]


@pytest.mark.slow
def test_a_guess_that_was_in_the_table_and_that_all_hold_is_proved(play):
    record = play(COMMON, WITH, WITH, cheats={0: "announces_a_guess_from_its_table"})
    assert (record["status"], record["result"]["shared_count"]) == ("check-failed", 1)


@pytest.mark.slow
def test_no_owner_trains_on_a_right_guess(run, mail, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in ("a", "b", "y")]
    for file, ids in zip(files, (WITH, WITH, COMMON), strict=True):
        file.write_text("\n".join([f"id,{file.stem}", *(f"{n},{len(n) % 2}" for n in ids)]))
    cheat = f"scientist:{FILE}:announces_a_guess_from_outside_its_table"
    record = run(
        "vertical", owner=files[:2], labels=files[2], id="id", label="y", adversary=[cheat]
    )
    assert "scientist could not prove that all hold" in record["reason"]
    assert "width" not in topics(mail)


@pytest.mark.slow
def test_a_leader_can_leave_ids_out_but_only_for_all_alike(play):
    assert play(*[COMMON] * 3, cheats={0: "leaves_ids_out"})["result"]["shared_count"] == 1
    record = play(*[COMMON] * 3, cheats={0: "tells_each_another_truth"})
    assert "gave it another announcement" in record["reason"]
    assert "an ID twice" in play(*[COMMON] * 3, cheats={0: "announces_an_id_twice"})["reason"]


def test_a_key_that_an_ally_passes_on_comes_too_late(play):
    cheats = {0: "waits_for_a_key", 3: "passes_a_key_on"}
    record = play(COMMON, WITHOUT, WITH, COMMON, cheats=cheats, linkage="pairwise")
    assert "gave it another announcement" in record["reason"]


def test_an_ally_can_neither_change_its_key_nor_cancel_another_s(play):
    # With no shared ID there are no tags, so only the commitment can tell.
    assert UNPROVED in play(["a"], ["b"], ["c"], cheats={2: "changes_its_key"})["reason"]
    key, items = bytes(16), hash_ids(["guess"])
    forged = tags.make_proof([tags.commitment_to(key)] * 2, np.zeros_like(items))
    assert tags.expected_proof({"honest": key, "ally": key}, items) != forged


WAITS = {"corrections": "challenge", "response": "hint", "result": "echo", "proof": "echo"}
"""By a message of the leader's, what must not leave before it has come."""


@pytest.mark.parametrize("held", WAITS)
@pytest.mark.slow
def test_a_leader_who_holds_a_message_back_hears_nothing_more(play, mail, held):
    assert play(*[COMMON] * 3, cheats={0: f"holds_back_{held}"})["status"] == "aborted"
    assert f"psi {WAITS[held]}" not in topics(mail)


def test_each_answer_waits_for_a_delayed_leader(play, monkeypatch):
    honest, times = Party.send, {}

    async def send(me, to, topic, payload):
        if "owner-1" in (me.name, to):
            times[me.name, topic] = me.now_s
        await honest(me, to, topic, payload)

    monkeypatch.setattr(Party, "send", send)
    assert play(*[COMMON] * 3, faults=["delay:owner-0:100"])["status"] == "ok"
    for first, second in WAITS.items():
        assert times["owner-1", f"psi {second}"] >= times["owner-0", f"psi {first}"] + 100


def test_a_match_rate_counts_only_a_party_s_own_ids(play):
    assert match_rates(["a", "b", "c"], {"small": [["a", "z"]]}) == {"small": 0.5}
    record = play(["id-0"], numbered(50), cheats={0: "brings_too_many"}, max_ids=5000)
    assert record["result"]["shared_count"] == 50
    assert record["result"]["match_rate"] == {"owner-0": 1, "owner-1": 1}


@pytest.mark.parametrize("shared", [0, 300])
@pytest.mark.slow
def test_the_shared_words_do_not_show_one_person(play, partysim, shared):
    first = [*numbered(shared), "ann", "BOB", *(f"a-{n}" for n in range(20))]
    options = {} if shared else {"fold_ids": False}  # Or one more would be reason to refuse.
    records = [play(first, [*numbered(shared), "bob", last], **options) for last in ("ann", "eve")]
    assert records[0]["result"]["shared_count"] == records[1]["result"]["shared_count"] + 1
    assert records[0]["conclusion"]["useful"] == records[1]["conclusion"]["useful"]
    for record in records:
        assert partysim("report", record["folder"])[0] == 0
        page = Path(record["folder"], "report.html").read_text()
        assert ("the parties would share more." in page) == bool(shared)
        assert re.search("Of the result: [^<]*match_rate", page), "The page lists it as withheld."
