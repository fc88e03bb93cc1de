"""Rows that `--id` leaves unlinked are linked by further keys, and what has no key is left out."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine import BadInput, scenario
from parties.crypto import active_oprf
from parties.psi import passes
from parties.psi.linkage import Linkage
from scenarios.common.true_links import TrueLinks

CLAIM = "no party learnt of an ID that not all share"


def write(path, text):
    path.write_text(text.replace(" ", "\n") + "\n")
    return path


def read(record, name):
    with Path(record["folder"], name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def link(tables, kind="multiparty", security="passive"):
    """Each table is a list of keys for each pass. Gives each party's linked rows, in order."""

    @scenario
    def story(script):
        names = [f"owner-{number}" for number in range(len(tables))]
        linkage = Linkage(names, dict.fromkeys(names, 400), kind, security)
        for name, (ids, *others) in zip(names, tables, strict=True):
            script.party(name, passes.link_rows, ids=ids, else_ids=others, linkage=linkage)
        return [list(rows.values()) for rows in script.play().values()]

    return story


def by_brute_force(tables):
    links = []
    for columns in zip(*tables, strict=True):
        for key in filter(None, columns[0]):
            if all(column.count(key) == 1 for column in columns):
                rows = tuple(column.index(key) for column in columns)
                if not any(np.equal(rows, earlier).any() for earlier in links):
                    links.append(rows)
    return sorted(links)


@pytest.mark.parametrize(
    ("owners", "kind", "security"),
    [
        (1, "multiparty", "active"),
        (2, "pairwise", "passive"),
        pytest.param(4, "multiparty", "active", marks=pytest.mark.slow),
    ],
)
def test_all_parties_line_up_the_rows_that_brute_force_links(run, owners, kind, security):
    rng = np.random.default_rng(owners)
    tables = []
    for _ in range(owners):  # The same texts serve in every pass, and a fifth are wrong or blank.
        keys = (rng.permutation(60) + np.arange(3)[:, None]).astype(str)
        errors = rng.choice(["", "", *map(str, range(9))], keys.shape)
        tables.append(np.where(rng.random(keys.shape) < 0.2, errors, keys).tolist())

    rows = run(link(tables, kind, security))["result"]

    assert sorted(zip(*rows, strict=True)) == by_brute_force(tables)
    truth = TrueLinks({str(number): own for number, own in enumerate(tables)})
    assert len(truth.shared) == len(rows[0])
    assert all(truth.by_pass[:2])


def test_no_size_shows_how_many_keys_are_blank_or_repeated(run):
    def sent(later_keys):
        tables = [
            [["a", *(f"{own}{n}" for n in range(300))], ["b", *later_keys(own)]] for own in "xy"
        ]
        return [each["bytes_sent"] for each in run(link(tables))["parties"].values()]

    distinct = sent(lambda own: [f"{own}{n}" for n in range(300)])
    assert sent(lambda _: ["", "same"] * 150) == distinct


@pytest.fixture
def options(tmp_path):
    one = write(tmp_path / "a.csv", "id,mail 1,ann 2,bob ,cy 4,di 5,di 6,eve 7,fay , 9,gus")
    other = write(tmp_path / "b.csv", "id,mail 1,fay 22,bob nan,cy 4,di 55,di 66,ann 8,hal 8,eve")
    return {"owner": [one, other], "id": "id", "else_id": "mail"}


def test_a_run_says_which_key_linked_each_row(run, options):
    record = run("psi", **options)

    assert read(record, "shared_ids.csv") == [
        ["id", "mail", "linked_by"],
        *(["2", "bob", "mail"], ["", "cy", "mail"], ["6", "eve", "mail"]),
        *(["1", "ann", "id"], ["4", "di", "id"]),
    ]
    assert record["result"]["shared_by_key"] == [2, 3]
    assert (record["status"], record["checks"][CLAIM]) == ("ok", True)
    with pytest.raises(BadInput, match="needs the columns of --else-id"):
        run("psi", **options | {"else_id": "phone"})


def test_the_audit_sees_a_later_key_of_a_linked_row(run, options, monkeypatch):
    """Here owner-1 tells its keys in the second pass, and only those of rows already linked."""
    honest = passes.find_shared_ids

    async def blurting(me, ids, linkage):
        if linkage.pass_number and me.name == "owner-1":
            await me.send("owner-0", "aside", passes.id_in_pass("fay", 1))
        return await honest(me, ids, linkage)

    monkeypatch.setattr(passes, "find_shared_ids", blurting)
    assert not run("psi", **options, security="passive")["checks"][CLAIM]


@pytest.mark.slow
def test_the_audit_opens_the_hints_of_a_later_pass(run, options, monkeypatch):
    """Only there are they not masked."""

    def unmasked(honest):
        return lambda *arguments: (masks := honest(*arguments)) * np.uint64(len(masks) > 5)

    for owner, name in ((active_oprf.Sender, "evaluate"), (active_oprf.Receiver, "values")):
        monkeypatch.setattr(owner, name, unmasked(getattr(owner, name)))
    for path, own in zip(options["owner"], "xy", strict=True):
        write(path, f"id,mail 1,a 2,b 3,c 4,d 5,e {own},f {own}{own},{own}")
    record = run("psi", **options)
    assert (record["result"]["shared_by_key"], record["checks"][CLAIM]) == ([5, 1], False)


@pytest.mark.slow
def test_the_proof_of_one_pass_does_not_serve_in_the_next(run, options, tmp_path):
    lie = 'heard.setdefault("proof", own) if "proof" in topic else own'
    (file := tmp_path / "liar.py").write_text(
        "async def lie(me, honest):\n    heard = {}\n"
        f"    me.on_send(lambda to, topic, own: {lie})\n    return await honest()"
    )
    record = run("psi", **options, adversary=[f"owner-0:{file}:lie"])
    assert record["status"] == "aborted"
    assert "could not prove" in record["reason"]


def test_blank_ids_are_left_out_and_counted(run, tmp_path):
    owners = [write(tmp_path / f"{own}.csv", "id,n kim,1 NA,1 nan,1 None,1 ,1") for own in "ab"]
    options = {"owner": owners, "id": "id", "security": "passive", "audit": False}
    (schema := tmp_path / "schema.json").write_text(json.dumps({"fields": [], "missingValues": []}))

    plain, declared = (
        run("psi", **options)["result"],
        run("psi", **options, schema=schema)["result"],
    )

    assert (plain["shared_count"], plain["blank_ids"]) == (2, {"owner-0": 3, "owner-1": 3})
    assert (declared["shared_count"], declared["blank_ids"]["owner-0"]) == (4, 1)


@pytest.mark.slow
def test_febrl_is_linked_almost_whole_and_never_wrongly(run, shared):
    paths = [shared / f"data/febrl/dataset4{each}.csv" for each in "ab"]
    if not paths[0].exists():
        pytest.skip("needs ../shared/data/febrl")
    keys = ["soc_sec_id", "given_name,surname,date_of_birth", "date_of_birth,postcode"]

    record = run("psi", owner=paths, id=keys[0], else_id=keys[1:])

    links = pd.read_csv(Path(record["folder"], "shared_ids.csv"), dtype=str)
    assert len(links) == record["result"]["shared_count"] >= 4900
    for key, found in links.groupby("linked_by"):
        for side, path in enumerate(paths):
            table = pd.read_csv(path, dtype=str, skipinitialspace=True)
            table[f"person_{side}"] = table.rec_id.str.split("-").str[1]
            found = found.merge(table[[*key.split(","), f"person_{side}"]], how="left")
        assert (found.person_0 == found.person_1).all()
    assert "--else-id" not in record["conclusion"]["useful"]
    alone = run("psi", owner=paths, id=keys[1], audit=False)
    assert "--else-id" in alone["conclusion"]["useful"]


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [None, 5])
def test_a_model_learns_from_rows_of_every_pass_and_keeps_its_keys(run, tmp_path, epsilon):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    people = pd.DataFrame({"id": [f"p{n}" for n in range(300)], "x": x, "z": z, "y": x + z > 0})
    people["mail"] = "m" + people.id
    mistyped = people.assign(id=np.where(people.index % 3, people.id + "?", people.id))
    mistyped.loc[1, "id"] = ""
    tables = [people[["id", "mail", "x"]], mistyped[["id", "mail", "z"]][:-2], people]
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for path, table in zip(paths, tables, strict=True):
        table.sample(frac=1, random_state=rng).to_csv(path, index=False)
    *owners, labels = paths
    common = {"owner": owners, "labels": labels, "label": "y", "security": "passive"}

    trained = run("vertical", **common, id="id", else_id="mail", epochs=2, label_epsilon=epsilon)
    loaded = run("vertical", **common, load=trained["folder"])

    for record in (trained, loaded):
        assert (record["status"], record["checks"][CLAIM]) == ("ok", True)
        assert record["result"]["shared_by_key"] == [100, 198]
        assert record["result"]["auc"] > 0.95
    predicted = pd.read_csv(Path(loaded["folder"], "predictions.csv")).merge(people)
    assert (predicted.prediction == predicted.y).mean() > 0.85
    assert loaded["result"]["left_out"] == {"owner-0": 2, "owner-1": 0}
    lines = owners[0].read_text().splitlines()
    _, *left_out = read(loaded, "left_out_owner-0.csv")
    assert {row[1] for row in left_out} == {"p298", "p299"}
    assert all(lines[int(line) - 1].startswith(f"{each},") for line, each, *_ in left_out)
    by_id = run("vertical", owner=owners, load=trained["folder"], else_id="", audit=False)
    assert by_id["result"]["left_out"] == {"owner-0": 200, "owner-1": 198}
