"""A cheat in one pass of several cannot put honest rows out of line, or escape the audit."""

from pathlib import Path

import pytest

FILE = Path(__file__).with_name("else_id_adversaries.py")
KEYS = {"id": "id", "else_id": "mail"}

pytestmark = pytest.mark.slow


def write(path, rows):
    path.write_text("\n".join([f"id,mail,{path.stem}", *rows, ""]))
    return path


@pytest.fixture
def tables(tmp_path):
    """Of 40 people, the first 30 have one ID everywhere."""
    return [
        write(tmp_path / f"{own}.csv", (f"{own * (n >= 30)}p{n},m{n},{n % 2}" for n in range(40)))
        for own in "abc"
    ]


@pytest.mark.parametrize(
    ("cheat", "status", "found"),
    [("withholds_a_match", "check-failed", [29, 11]), ("keeps_linked_rows", "ok", [30, 10])],
)
def test_a_later_key_matches_only_if_its_row_is_unlinked(run, tables, cheat, status, found):
    record = run(
        "psi", owner=tables[:2], **KEYS, audit=False, adversary=[f"owner-0:{FILE}:{cheat}"]
    )
    assert (record["status"], record["result"]["shared_by_key"]) == (status, found)


def test_owners_who_hear_different_lists_in_a_later_pass_abort(run, tables):
    liar = f"owner-0:{FILE}:gives_each_another_list"
    record = run("psi", owner=tables, **KEYS, audit=False, adversary=[liar])
    assert record["status"] == "aborted"
    assert "another announcement" in record["reason"]


def test_the_scientist_takes_no_list_but_the_one_that_all_owners_linked(run, tables):
    common = {"owner": tables[:2], "security": "passive", "audit": False}
    trained = run("vertical", **common, **KEYS, labels=tables[2], label="c", epochs=1, alone=False)
    liar = f"owner-0:{FILE}:withholds_a_match_but_lists_it"

    record = run("vertical", **common, load=trained["folder"], adversary=[liar])

    assert record["status"] == "aborted"
    assert "owner-1 says that it linked other rows" in record["reason"]


def test_the_audit_sees_a_probe_that_pays_only_in_a_later_pass(run, tmp_path):
    owners = [
        write(tmp_path / f"{own}.csv", (f"{own}{n},{own * (n >= 600)}m{n},1" for n in range(700)))
        for own in "ab"
    ]

    record = run("psi", owner=owners, **KEYS, security="passive", faults=["cheat:owner-0:1:probe"])

    scores = {each["attack"]: each["value"] for each in record["result"]["audit"]}
    assert record["result"]["shared_by_key"] == [0, 600]
    assert scores["learn any bit of another's key"] == 1
    assert scores["test guessed IDs offline"] == 1
