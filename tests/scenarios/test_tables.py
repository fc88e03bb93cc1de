"""The options that all scenarios on tables share, and DataFrames in place of files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine import BadInput

SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "job", "type": "string", "constraints": {"enum": ["cook", "vet"]}},
        {"name": "pay", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
        {"name": "y", "constraints": {"enum": ["no", "yes"]}},
    ]
}


def people(count=40):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 60, count)
    return pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(count)],
            "age": age,
            "job": rng.choice(["cook", "vet"], count),
            "pay": (age + rng.normal(0, 3, count)).round(1),
            "y": np.where(age + rng.normal(0, 8, count) > 40, "yes", "no"),
        }
    )


@pytest.fixture
def schema(tmp_path):
    (file := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    return file


def warned(record, words):
    return any(words in text for text in record["warnings"])


@pytest.mark.parametrize("name", ["pam", "linreg", "fedavg"])
def test_a_schema_that_does_not_fit_is_warned_of(run, schema, name):
    options = {"label": "y", "schema": schema, "ignore": "id", "min_batch": 1}
    assert not warned(run(name, data=people(), **options), "does not fit")
    data = people().assign(job=["chef", "vet"] * 20, pay=1000)
    assert warned(run(name, data=data, **options), 'not fit 50% of "job", 100% of "pay".')


def test_the_draft_is_a_schema_that_declares_everything(partysim, run):
    data = people().assign(seen=pd.date_range("2024-01-30", periods=40)).drop(columns="id")
    data.to_csv("t.csv", index=False)
    code, out, errors = partysim("schema", "t.csv")
    assert code == 0
    assert "came from the data" in errors
    fields = {each["name"]: each["constraints"] for each in json.loads(out)["fields"]}
    assert fields["age"] == {"minimum": data.age.min(), "maximum": data.age.max()}
    assert fields["job"] == {"enum": ["cook", "vet"]}
    assert fields["seen"] == {"minimum": "2024-01-30", "maximum": "2024-03-09"}

    options = {"data": "t.csv", "label": "pay", "min_batch": 1, "schema": "s.json"}
    Path("s.json").write_text(out)
    assert warned(run("linreg", **options), "still marked as a draft")
    Path("s.json").write_text(json.dumps({"fields": json.loads(out)["fields"]}))
    assert "epsilon_leaves_out" not in run("linreg", **options)["result"]


def test_the_result_lists_how_each_column_was_read_and_warns_of_codes(run):
    data = people().assign(app_id=np.arange(40) % 7 * 13, y=np.tile([">50K", "<=50K"], 20))
    options = {"data": data, "label": "y", "ignore": "id", "min_batch": 1}
    with pytest.raises(BadInput, match="--positive"):
        run("pam", **options)
    record = run("pam", **options, positive=">50K")
    read_as = {each["column"]: each["read_as"] for each in record["result"]["columns"]}
    assert read_as == {"y": "label", "job": "category"} | dict.fromkeys(
        ["age", "pay", "app_id"], "number"
    )
    assert warned(record, '"app_id" look like codes')
    record = run("pam", **options, positive=">50K", categorical="app_id")
    assert not warned(record, "look like codes")
    assert "app_id=13" in record["result"]["feature_names"]


def test_keys_of_several_columns_and_under_other_names(run):
    one = pd.DataFrame({"region": ["N1", "N", "S"], "no": [1, 12, 5]})
    other = pd.DataFrame({"area": ["N", "N", "S"], "n": [11, 12, 5]})
    record = run("psi", owner=[one, other], id=["region,no", ["area", "n"]])
    assert Path(record["folder"], "shared_ids.csv").read_text("utf-8-sig").split() == [
        "region,no",
        "N,12",
        "S,5",
    ]
    assert record["result"]["match_rate"] == {"owner-0": 2 / 3, "owner-1": 2 / 3}
    with pytest.raises(BadInput, match="--id once for each"):
        run("psi", owner=[one, other], id="region,no")
    assert warned(run("psi", owner=[one, one], id=["region", "no"]), "--id A,B")


def test_ids_that_differ_in_case(run):
    owners = [pd.DataFrame({"id": ids}) for ids in (["A@x", "b@x", "É"], ["a@x", "b@x", "é"])]
    with pytest.raises(BadInput, match="would share 3, not 1"):
        run("psi", owner=owners, id="id")
    assert run("psi", owner=owners, id="id", fold_ids=True)["result"]["shared_count"] == 3


def test_the_label_among_an_owners_columns_is_left_out(run):
    data = people(200)
    options = {
        "labels": data,
        "id": "id",
        "label": "y",
        "epochs": 2,
        "alone": False,
        "audit": False,
    }
    record = run("vertical", owner=[data], **options)
    assert warned(record, '"y" is the label')
    without = data.drop(columns="y")
    assert record["digest"] == run("vertical", owner=[without], **options)["digest"]
    assert run("vertical", owner=[without], id="id", load=record["folder"])["status"] == "ok"


def test_a_number_as_a_class_names_regression(run):
    data = people(200)
    options = {"id": "id", "label": "pay", "epochs": 1, "alone": False}
    assert warned(run("vertical", owner=[data[["id", "age"]]], labels=data, **options), "--regr")


@pytest.mark.parametrize("kept", ["first", "last"])
def test_repeated_ids(run, kept):
    data = people()
    both = pd.concat([data, data.assign(age=data.age[::-1].to_numpy())])[["id", "age"]]
    options = {"labels": data, "id": "id", "label": "y", "epochs": 1, "alone": False}
    with pytest.raises(BadInput, match="--duplicates"):
        run("vertical", owner=[both], **options)
    expected = run("vertical", owner=[both.drop_duplicates("id", keep=kept)], **options)
    assert run("vertical", owner=[both], duplicates=kept, **options)["digest"] == expected["digest"]


def test_columns_that_disclosure_does_not_use_are_no_reason_to_refuse(run):
    real = people().drop(columns="id")
    options = {"known": "job", "sensitive": "y", "iterations": 1}
    plain = run("disclosure", real=real, synthetic=real, **options)["result"]
    odd = real.assign(tags=[[1, 2]] * 40, blank=None)
    record = run("disclosure", real=odd.assign(name="x"), synthetic=odd.assign(row=1), **options)
    assert record["result"]["exact"] == plain["exact"]
    assert record["result"]["copied_share"] == 1
    assert warned(record, 'without the columns "tags", "name"')


def test_a_dataframe_is_saved_and_replays_after_a_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    owners = [people(), people(30)]
    record = engine.run("psi", owner=owners, id="id", backend="local")
    assert record["result"]["shared_count"] == 30
    assert [each.parent.parent for each in map(Path, record["inputs"])] == [
        Path(record["folder"])
    ] * 2
    moved = Path(record["folder"]).rename(tmp_path / "moved")
    assert engine.replay(moved)["differences"] == []


def test_a_refused_dataframe_leaves_nothing_and_is_not_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match="no column"):
        engine.run("pam", data=people(), label="z", backend="local")
    with pytest.raises(BadInput, match=r"^--label takes no DataFrame: [^\n]*$"):
        engine.run("pam", label=people(), backend="local")
    assert [each for each in tmp_path.rglob("*") if each.name != "runs"] == []


def test_dataframes_in_sweeps_and_stress(tmp_path):
    options = {"id": "id", "backend": "local", "seed": 1}
    vary = {"owner": [[people(), people(count)] for count in (10, 20)]}
    for _ in range(2):
        rows = engine.sweep("psi", vary=vary, out=tmp_path, **options)
        assert rows.filter(like="shared_count").iloc[:, 0].tolist() == [10, 20]
    assert len([*tmp_path.glob("run-*")]) == 2
    assert engine.stress("psi", owner=[people()] * 2, runs=2, jobs=1, **options)["findings"] == []
