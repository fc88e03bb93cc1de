import csv
import gzip
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine import BadInput
from scenarios.vertical import images


def test_with_no_options_the_owners_do_better_together(run):
    record = run("vertical")
    result = record["result"]
    assert (record["status"], record["verdict"]) == ("ok", "leaks")
    assert result["joining"]["pays"] == "yes"
    assert 1700 < result["shared_count"] < 1779
    assert result["accuracy"] == result["accuracy_by_epoch"][9] > 0.95
    assert all(
        0.8 < alone < result["accuracy"] - 0.02 for alone in result["accuracy_alone"].values()
    )


def test_only_activations_and_gradients_follow_the_linkage(run, mail):
    run("vertical", epochs=1, alone=False, audit=False)
    topics = {
        (s.split("-")[0], topic.split()[0])
        for s, _, topic, _ in mail
        if not topic.startswith("psi")
    }
    assert topics == {("owner", t) for t in ("width", "activations", "held")} | {
        ("scientist", t) for t in ("plan", "gradient")
    }


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
def test_ray_gives_the_local_run(run):
    local, on_ray = (run("vertical", epochs=2, backend=backend) for backend in ("local", "ray"))
    assert (on_ray["result"], on_ray["digest"]) == (local["result"], local["digest"])


@pytest.mark.parametrize(
    "fault",
    [
        "crash:owner-1:0",
        "crash:owner-1:2",
        "crash:owner-0:30",
        "delay:owner-1:5000",
        "drop:owner-0:0.1",
    ],
)
def test_an_owner_that_crashes_or_stalls_is_named(run, fault):
    record = run("vertical", epochs=1, faults=[fault])
    assert record["status"] == "aborted"
    assert f"nothing came from {fault.split(':')[1]}" in record["reason"]


def test_a_lost_gradient_is_not_blamed_on_the_owner_who_waits_for_it(run):
    faults = ["drop:scientist:1:topic=gradient*:to=owner-0"]
    reason = run("vertical", epochs=1, faults=faults)["reason"]
    assert 'Stuck first was owner-0, waiting for scientist on "gradient' in reason
    assert reason.endswith("The last such message was lost.")


def write_mnist(folder, pixels, digits, training):
    folder.mkdir()
    for part, rows in (("train", slice(training)), ("t10k", slice(training, None))):
        for name, array in (("images-idx3", pixels[rows]), ("labels-idx1", digits[rows])):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(
                gzip.compress(header + array.tobytes(), 1)
            )
    return folder


@pytest.mark.slow
def test_mnist_in_28_strips(run, shared, tmp_path):
    pixels, digits, is_test = images.mnist(shared / "data/mnist")
    assert (pixels.shape, is_test.sum(), (digits[is_test] == 7).sum()) == (
        (70_000, 28, 28),
        10_000,
        1028,
    )
    folder = write_mnist(tmp_path / "mnist", pixels[:2500], digits[:2500], 2000)
    record = run("vertical", mnist=folder, owners=28, epochs=2, alone=False, audit=False)
    assert (record["status"], len(record["parties"])) == ("ok", 29)
    assert record["result"]["accuracy"] > 0.8


def test_strips_cover_the_image_and_each_party_has_its_own_rows():
    pixels, digits, is_test = images.small_digits(0.2)
    strips, labels = images.cut((pixels, digits, is_test), 3, np.random.default_rng(0))
    everyone = [set(each.ids) for each in (*strips, labels)]
    assert all(a - b for a in everyone for b in everyone if a is not b)
    assert all(each.ids != sorted(each.ids) for each in (*strips, labels))
    shared = sorted(set.intersection(*everyone))
    joined = np.array([column.values for each in strips for column in each.rows_for(shared)])
    assert np.array_equal(joined.reshape(8, 8, -1).T, pixels[[int(each[6:]) for each in shared]])


def test_a_damaged_mnist_folder(run, tmp_path):
    folder = write_mnist(tmp_path / "mnist", *images.small_digits(0)[:2], 1000)
    (path := folder / "t10k-images-idx3-ubyte.gz").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(BadInput, match="not a whole IDX file"):
        run("vertical", mnist=folder)
    path.unlink()
    with pytest.raises(BadInput, match="has no t10k-images"):
        run("vertical", mnist=folder)


def people(count, seed):
    """Each owner has one half of what decides the label, which is worth nothing alone."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": [f"{seed}{number:04}" for number in range(count)]})
    table["income"] = rng.normal(50_000, 9000, count).round(2)
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(900, size=count), "D"
    )
    table["city"] = rng.choice(["Köln", "Lyon"], count)
    table["visits"] = np.where(rng.random(count) < 0.2, np.nan, rng.integers(9, size=count))
    table["label"] = np.where(
        (table["income"] > 50_000) == (table["city"] == "Köln"), "=stay", "Leave"
    )
    return table


def save(folder, table):
    folder.mkdir(exist_ok=True)
    parts = {"bank": ["income", "joined"], "shop": ["city", "visits"], "labels": ["label"]}
    for number, (name, columns) in enumerate(parts.items()):
        own = table.drop(index=number).sample(frac=1, random_state=number)
        own[["id", *columns]].to_csv(folder / f"{name}.csv", index=False)
    owners = [folder / "bank.csv", folder / "shop.csv"]
    return {
        "owner": owners,
        "labels": folder / "labels.csv",
        "id": "id",
        "label": "label",
        "audit": False,
    }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    options = save(folder, people(800, seed=0))
    return folder / "run", engine.run(
        "vertical", seed=1, backend="local", out=folder / "run", **options
    )


def predictions(folder):
    with (folder / "predictions.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row["prediction"] for row in csv.DictReader(file)}


def test_users_tables(trained):
    folder, record = trained
    assert (record["result"]["shared_count"], record["status"]) == (797, "ok")
    assert record["result"]["accuracy"] > 0.93
    assert max(record["result"]["accuracy_alone"].values()) < 0.62
    texts = {path.parent.name: path.read_text() for path in folder.glob("model/*/model.json")}
    for word, party in (("income", "owner-0"), ("lyon", "owner-1"), ("Leave", "scientist")):
        assert [name for name, text in texts.items() if word in text] == [party]


def test_saved_segments_predict_for_new_rows(run, trained, tmp_path):
    new = people(200, seed=1)
    new["visits"], new["city"] = np.nan, new["city"].str.upper()
    new["joined"] = new["joined"].dt.strftime("%d %b %Y")
    options = save(tmp_path, new)
    record = run("vertical", load=trained[0], out=tmp_path / "scored", **options)
    found = predictions(tmp_path / "scored")
    truth = dict(zip(new["id"][2:], new["label"][2:].replace("=stay", "'=stay"), strict=True))
    assert list(found) == list(truth)
    hits = [found[each] == truth[each] for each in truth]
    assert record["result"]["accuracy"] == pytest.approx(np.mean(hits[1:]))
    assert np.mean(hits) > 0.9

    record = run(
        "vertical", load=trained[0], owner=options["owner"], id="id", out=tmp_path / "blind"
    )
    assert (record["result"]["accuracy"], predictions(tmp_path / "blind")) == (None, found)


def test_a_few_new_rows_are_read_in_the_notation_of_training(run, tmp_path):
    rows = [
        (n, f"{1 + 2 * (n % 2)}.000,50", f"{13 + n % 9}/{'0310'[n & 2 :][:2]}/2024")
        for n in range(200)
    ]
    (tmp_path / "old.tsv").write_text(
        "id\tsum\tday\n" + "".join("{}\t{}\t{}\n".format(*r) for r in rows)
    )
    (tmp_path / "labels.csv").write_text(
        "id;y\n" + "".join(f"{n};{('1', '1,000', '10', '10,000')[n % 4]}\n" for n in range(200))
    )
    (tmp_path / "new.tsv").write_text("id\tsum\tday\na\t3.000\t03/10/2024\nb\t1.000\t10/03/2024\n")
    labels = {"labels": tmp_path / "labels.csv", "label": "y", "alone": False, "audit": False}
    run("vertical", owner=[tmp_path / "old.tsv"], id="id", out=tmp_path / "old", **labels)
    run(
        "vertical",
        owner=[tmp_path / "new.tsv"],
        id="id",
        load=tmp_path / "old",
        out=tmp_path / "new",
    )
    assert predictions(tmp_path / "new") == {"a": "10,000", "b": "1"}


def test_loaded_segments_are_scored_on_the_images_that_training_held_out(run, tmp_path):
    first = run(
        "vertical", epochs=1, test_fraction=0.05, alone=False, audit=False, out=tmp_path / "first"
    )
    again = run("vertical", load=tmp_path / "first", audit=False)
    assert again["result"]["accuracy"] == pytest.approx(first["result"]["accuracy"], abs=0.012)
    assert first["result"]["held_out_count"] < 91


def test_links_are_secure(run):
    options = {"epochs": 1, "alone": False, "audit": False}
    faults = ["duplicate:owner:1", "duplicate:scientist:1"]
    assert (
        run("vertical", faults=faults, **options)["digest"] == run("vertical", **options)["digest"]
    )


def test_segments_saved_in_format_1_still_load(run, tmp_path):
    """Written out here by hand, so that no change to the writer can change them too."""
    age = {"name": "age", "kind": "number", "mean": 40, "scale": 10, "marks_missing": True}
    city = {"name": "city", "kind": "category", "categories": ["lyon"]}
    descriptions = {
        "owner-0": {"built_with": "numpy", "encodings": [age, city]},
        "scientist": {"classes": ["other", "older", "unknown", "local"], "widths": [32]},
    }
    for (name, fields), sizes in zip(
        descriptions.items(), ([3, 64, 32], [32, 128, 4]), strict=True
    ):
        (folder := tmp_path / "old/segments" / name).mkdir(parents=True)
        (folder / "segment.json").write_text(json.dumps({"format": 1, "training": "x", **fields}))
        last_bias = np.eye(1, sizes[2]) / 2 * (name == "scientist")
        first, second = np.eye(*sizes[:2]), np.eye(*sizes[1:], k=int(name == "scientist"))
        np.savez(
            folder / "weights.npz",
            weight_0=first,
            bias_0=np.zeros((1, sizes[1])),
            weight_1=second,
            bias_1=last_bias,
        )
    (tmp_path / "new.csv").write_text("id,city,age\na,Rome,30\nb,Rome,60\nc,Rome,\nd,Lyon,30\n")
    run(
        "vertical",
        load=tmp_path / "old",
        owner=[tmp_path / "new.csv"],
        id="id",
        out=tmp_path / "out",
    )
    assert list(predictions(tmp_path / "out").values()) == ["other", "older", "unknown", "local"]


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("owner-1/model.json", b'"format": 2', b'"format": 3', "newer partysim"),
        ("owner-1/model.json", b'"training": "', b'"training": "x', "not trained with"),
        ("owner-1/model.json", b'"categories": [', b'"categories": ["rome",', "do not fit"),
        ("scientist/model.json", b"{", b"[", "model.json is not a saved model"),
        ("owner-0/weights.npz", b"PK", b"\x80\x04", "the saved model is damaged"),
    ],
)
def test_damaged_segments_are_refused(run, trained, tmp_path, path, old, new, message):
    file = shutil.copytree(trained[0], tmp_path / "copy") / "model" / path
    file.write_bytes(file.read_bytes().replace(old, new))
    with pytest.raises(BadInput, match=message):
        run("vertical", load=tmp_path / "copy", **save(tmp_path, people(20, seed=1)))


def test_refusals(run, trained, tmp_path):
    table = people(20, seed=1)
    good = save(tmp_path / "good", table)
    cases = [
        (good | {"labels": None}, "with --labels"),
        (good | {"label": "id"}, "both --id and --label"),
        (good | {"owners": 3}, "is for images"),
        (good | {"epochs": 0}, "--epochs"),
        (save(tmp_path / "a", table.assign(label="same")), "nothing to learn"),
        (save(tmp_path / "b", table.assign(label=["", *"xy" * 9, "x"])), "a blank in column"),
        (save(tmp_path / "e", table.assign(label=["NA", *"01" * 9, "1"])), "is not a label"),
        (save(tmp_path / "f", table.assign(income="5%")) | {"load": trained[0]}, "not in the unit"),
        (save(tmp_path / "c", table.assign(id="A17")), 'ID "A17" is on lines'),
        ({"owners": 9}, "--owners 9: choose from 1 to 8"),
        ({"load": tmp_path / "good"}, "does not hold a saved model"),
        ({"load": trained[0]}, "trained on other columns"),
        (good | {"load": trained[0], "owner": good["owner"][:1]}, "has 2 owners"),
        (good | {"load": trained[0], "owner": good["owner"][::-1]}, 'no column "income"'),
        (
            save(tmp_path / "d", table.assign(income="high")) | {"load": trained[0]},
            "is not a number",
        ),
    ]
    for options, message in cases:
        with pytest.raises(BadInput, match=message):
            run("vertical", **options)


def test_an_empty_intersection_is_a_clear_abort(run, tmp_path):
    options = save(tmp_path / "a", people(20, seed=1))
    record = run(
        "vertical", **options | {"labels": save(tmp_path / "b", people(20, seed=2))["labels"]}
    )
    assert (record["status"], "share no ID" in record["reason"]) == ("aborted", True)


def test_a_torch_module_trains_replays_and_loads(partysim):
    pytest.importorskip("torch")
    Path("net.py").write_text(
        "from torch import nn\n"
        "def segment(inputs):\n"
        "    return nn.Sequential(nn.Linear(inputs, 40), nn.BatchNorm1d(40), nn.Dropout(0.1))\n"
    )
    run = (
        "run",
        "vertical",
        "--backend",
        "local",
        "--seed",
        "1",
        "--json",
        "--no-alone",
        "--no-audit",
    )
    first = json.loads(partysim(*run, "--segment", "net.py", "--epochs", "3", "--out", "first")[1])
    assert first["result"]["accuracy"] > 0.9
    assert partysim("replay", "first")[0] == 0
    again = json.loads(partysim(*run, "--segment", "net.py", "--load", "first")[1])
    assert again["result"]["accuracy"] == first["result"]["accuracy"]
    assert "same --segment" in partysim(*run, "--load", "first")[2]
    Path("other.py").write_text(Path("net.py").read_text().replace("Dropout(0.1)", "Sigmoid()"))
    assert "another --segment" in partysim(*run, "--segment", "other.py", "--load", "first")[2]


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        ("nn.Linaer(inputs, 8)", 2, "Linaer"),
        ("None", 2, "not NoneType"),
        ("nn.Linear(784, 8)", 2, "fails on 32 inputs"),
        (
            "nn.Threshold(1e9, float('nan'))",
            3,
            "owner-0 and owner-1 sent values that are not finite",
        ),
    ],
)
def test_a_mistake_in_a_torch_module(partysim, body, code, message):
    pytest.importorskip("torch")
    Path("net.py").write_text(f"from torch import nn\ndef segment(inputs): return {body}")
    found, *texts = partysim("run", "vertical", "--backend", "local", "--segment", "net.py")
    assert (found, message in "".join(texts)) == (code, True)
