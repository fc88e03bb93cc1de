import csv
from hashlib import blake2s
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine import BadInput, scenario
from engine.core import codec
from parties.crypto import okvs, oprf
from parties.crypto.blocks import as_items, prf
from parties.psi.intersection import find_shared_ids
from parties.psi.items import are_among
from parties.psi.linkage import Linkage


def intersect(sets, kind="multiparty", security="passive"):
    @scenario
    def story(script):
        names = [f"owner-{number}" for number in range(len(sets))]
        linkage = Linkage(names, dict.fromkeys(names, max(map(len, sets))), kind, security)
        for name, ids in zip(names, sets, strict=True):
            script.party(name, find_shared_ids, ids=list(ids), linkage=linkage)
        return list(script.play().values())

    return story


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sets(st.sampled_from("abcdeé")).map(sorted), min_size=1, max_size=4),
    st.sampled_from(["multiparty", "pairwise"]),
    st.sampled_from(["active", "passive"]),
)
def test_everyone_finds_the_intersection(run, sets, kind, security):
    truth = sorted(set(sets[0]).intersection(*sets))
    assert run(intersect(sets, kind, security))["result"] == [truth] * len(sets)


pairs = st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3)))


@given(pairs.map(list), pairs.map(sorted))
def test_a_match_takes_all_128_bits(items, announced):
    arrays = (np.array(each, np.uint64).reshape(-1, 2) for each in (items, announced))
    assert are_among(*arrays).tolist() == [item in announced for item in items]


def items_of(ids):
    return as_items(b"".join(blake2s(each.encode(), digest_size=16).digest() for each in ids))


@pytest.mark.parametrize(("kind", "is_leaked"), [("multiparty", False), ("pairwise", True)])
def test_what_the_leader_can_tell_of_ids_that_it_shares_with_only_some(
    run, mail, monkeypatch, kind, is_leaked
):
    honest, masks = oprf.Receiver.values, []

    def values(*arguments):
        masks.append(honest(*arguments))
        return masks[-1]

    monkeypatch.setattr(oprf.Receiver, "values", values)
    own = [f"{group}{number}" for group in ("all", "two", "one") for number in range(50)]
    sets = [own, [*own[:100], "secret"], own[:50]]
    assert run(intersect(sets, kind))["result"][0] == sorted(own[:50])

    sent = {(sender, to, topic): payload for sender, to, topic, payload in mail}
    seed, hint = (
        sent["owner-0", "owner-1", "psi corrections"][0],
        sent["owner-1", "owner-0", "psi hint"],
    )
    opened = okvs.Keys(seed, items_of(own)).decode(hint) ^ masks[0]
    if (
        kind == "multiparty"
    ):  # The leader can take off the part of the share that it has the key to.
        opened ^= prf(sent["owner-0", "owner-1", "psi key"], "zero 0", items_of(own))
    assert (~opened.any(axis=1)).tolist() == [is_leaked] * 100 + [False] * 50
    assert len(np.unique(hint)) == hint.size
    assert len({key for (*_, topic), key in sent.items() if topic == "psi key"}) == 3 * (
        not is_leaked
    )
    announced = sent["owner-0", "owner-1", "psi result"].tolist()
    assert announced == sorted(items_of(own[:50]).tolist())

    # No message holds an unshared ID or its hash, against which guesses could be tested.
    wire = b"".join(codec.encode(payload) for payload in sent.values())
    assert items_of(own[:1]).tobytes() in wire
    for each in [*own[50:], "secret"]:
        assert each.encode() not in wire
        assert items_of([each]).tobytes()[:8] not in wire
    assert okvs.Keys(seed, items_of(["secret"])).decode(hint).all()


def test_generated_ids(run):
    record = run("psi", owners=4, ids=2001, audit=False)
    assert (record["status"], len(record["parties"])) == ("ok", 4)
    assert 1000 < record["result"]["shared_count"] < 1200


def write(path, *ids):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Key", "other"), *((each, 1) for each in ids)])
    return path


def test_ids_are_text(partysim):
    both = ["NA", "12345678901234567890", "=1+1", "-5", "+49 30 1", "a,b", 'say "x"', "null"]
    left = write(
        Path("left.csv"), *both, "007", " padded ", "e\u0301", "Case", "1.0", "12345678901234567891"
    )
    right = write(Path("right.csv"), "7", "padded", "é", "case", "1", *both[::-1])
    flags = ("--owner", left, "--owner", right, "--id", "key", "--backend", "local", "--out", "out")
    assert partysim("run", "psi", *flags, "--no-fold-ids")[0] == 0
    with Path("out/shared_ids.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["key"]
    assert [each for (each,) in rows] == [
        *("'+49 30 1", "-5", "12345678901234567890", "'=1+1", "NA", "a,b", "padded"),
        *('say "x"', "é"),
    ]
    assert partysim("replay", "out")[0] == 0


def test_an_empty_intersection_is_a_result(run, tmp_path):
    paths = [write(tmp_path / "a.csv", "x"), write(tmp_path / "b.csv", "y")]
    record = run("psi", owner=paths, id="Key", out=tmp_path / "out")
    assert (record["status"], record["result"]["shared_count"]) == ("ok", 0)
    assert (tmp_path / "out/shared_ids.csv").read_text() == "Key\n"


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["nan", " "], {}, r"bad\.csv: every row's ID is blank"),
        (["a", "6.10424E+17"], {}, r"bad\.csv, line 3: .* was rounded"),
        (["a"], {"id": "Keys"}, 'Did you mean "Key"'),
        (["a"], {"id": None}, "needs --id"),
        (["a"], {"ids": 5}, "for generated IDs"),
        (["a"], {"owner": None, "id": None, "owners": 1}, "--owners 1"),
        (["a"], {"owner": None, "id": None, "ids": 10**9}, "--ids"),
    ],
)
def test_refusals(run, tmp_path, ids, options, message):
    paths = [write(tmp_path / "good.csv", "a"), write(tmp_path / "bad.csv", *ids)]
    with pytest.raises(BadInput, match=message):
        run("psi", **{"owner": paths, "id": "Key"} | options)


@pytest.mark.parametrize(
    "fault",
    [
        "crash:owner-1:0",
        "crash:owner-1:1",
        "crash:owner-1:2",
        "corrupt:owner-1:1",
        "crash:owner-0:3",
    ],
)
def test_a_silent_owner_is_named(run, fault):
    record = run("psi", ids=10, faults=[fault])
    assert record["status"] == "aborted"
    assert f"nothing came from {fault.split(':')[1]}" in record["reason"]
