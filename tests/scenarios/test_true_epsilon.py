"""With a finite ε, no protected row has a say in how another is read."""

import importlib
import itertools
import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dp_accounting import GaussianDpEvent
from dp_accounting.rdp import RdpAccountant
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from engine import BadInput
from parties.aggregation import check_release
from scenarios.linreg.data import generate_rows
from scenarios.vertical.training import train
from tests.parties.tables.test_declared import write_workbook
from tests.released.folders import page_in, words_in
from tests.scenarios.test_tables import warned

COUNT = 60
_RNG = np.random.default_rng(0)
_X = _RNG.uniform(20, 60, COUNT)
PEOPLE = pd.DataFrame(
    {
        "id": [f"p{n}" for n in range(COUNT)],
        "x": [f"{each:.3f}" for each in _X],
        "day": pd.to_datetime(_RNG.integers(19724, 20000, COUNT), unit="D"),
        "city": _RNG.choice(["Köln", "köln", "Oslo"], COUNT),
        "kind": _RNG.choice(["no", "yes"], COUNT),
        "pay": (2 * _X + _RNG.normal(0, 3, COUNT)).round(1),
    }
)
FIELDS = {
    "x": {"type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    "day": {"type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-12-31"}},
    "city": {"constraints": {"enum": ["Köln", "Oslo"]}},
    "kind": {"constraints": {"enum": ["no", "yes"]}},
    "pay": {"type": "number", "constraints": {"minimum": 0, "maximum": 150}},
}
PLAIN = PEOPLE.to_csv(index=False).encode()
DAY_FIRST = PEOPLE.to_csv(index=False, date_format="%d/%m/%Y").encode()
EUROPEAN = (
    PEOPLE.astype({"x": float})
    .to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    .encode("cp1252")
)

ODD_CELLS = [
    *(b"", b"NA", b"1e300", b"-1e999", b"9" * 400, b"abc", b'"2,5"', b"2,5", b"$5", b"5%"),
    *(b"01/13/2024", b"1900-01-01", b"K\xc3\x96LN", b"K\xf6ln", b"\x81", b"\x00", b"a\rb", b"yes"),
    *(b'"', b'"open', b'"a"b', b'"two\nlines"', b"a;b;c;d;e;f;g", b"a\tb|c", b"pay", b"kind"),
]
_LOOSE = st.binary(max_size=8).filter(lambda cell: b"\n" not in cell)
CELLS = st.lists(st.none() | st.sampled_from(ODD_CELLS) | _LOOSE, min_size=5, max_size=5).filter(
    # With a line break and stray quotes, it would be two rows.
    lambda cells: (
        b'"two\nlines"' not in cells
        or not any(set(each) & {*b'",\r'} for each in cells if each and each != b'"two\nlines"')
    )
)
"""For each column after the ID, a new cell, or None to keep the old one."""


@pytest.fixture
def write(tmp_path):
    numbers = itertools.count()

    def write(content, name="t.csv"):
        (folder := tmp_path / f"input-{next(numbers)}").mkdir()
        (folder / name).write_bytes(content)
        return folder / name

    return write


@pytest.fixture
def schema(write):
    def schema(description=None, **changes):
        fields = [{"name": name} | each | changes.get(name, {}) for name, each in FIELDS.items()]
        return write(json.dumps({"description": description, "fields": fields}).encode(), "s.json")

    return schema


@pytest.fixture
def learn(run, write):
    def learn(content, name="linreg", **options):
        own = {"label": "pay"} if name == "linreg" else {"label": "kind", "rounds": 1}
        data = write(content) if isinstance(content, bytes) else content
        record = run(name, **{"data": data, "ignore": "id", "min_batch": 1} | own | options)
        assert record["status"] == "ok", record["reason"]
        return record

    return learn


def held_out_lines(record):
    return pd.read_csv(Path(record["folder"], "held_out.csv")).line.tolist()


def protected_lines(record):
    return sorted({*range(2, COUNT + 2)} - {*held_out_lines(record)})


def changed(content, line, cells):
    lines = content.split(b"\n")
    own, *old = lines[line - 1].split(b",")
    new = [was if cell is None else cell for was, cell in zip(old, cells, strict=True)]
    lines[line - 1] = b",".join([own, *new])
    return b"\n".join(lines)


def lines_after(lines, line, cells):
    """Where those lines are, once a cell with a line break has moved all below it."""
    added = sum(cell.count(b"\n") for cell in cells if cell)
    return [each + added if each > line else each for each in lines]


def shape(value):
    """All but the numbers."""
    if isinstance(value, dict):
        return {key: shape(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(shape, value)]
    return value if isinstance(value, str) else None


def files(record):
    return sorted(each.relative_to(record["folder"]) for each in Path(record["folder"]).rglob("*"))


def check_neighbours(compare, count):
    """Calls `compare` with new cells, the place of a protected row, and whether to use a schema."""
    odd = [b'"2,5"', b"01/13/2024", b"\x81", b"new", b"1e300"]

    @settings(max_examples=count, suppress_health_check=list(HealthCheck))
    @given(CELLS, st.integers(0, 47), st.booleans())
    @example(odd, 0, False)
    @example(odd, 0, True)
    @example([None, None, None, None, b'"two\nlines"'], 0, False)
    def check(cells, place, is_declared):
        compare(cells, place, is_declared)

    check()


COUNTS = [1, pytest.param(60, marks=pytest.mark.slow)]


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(("name", "features"), [("linreg", None), ("linreg", 3), ("fedavg", None)])
def test_one_row_changes_no_shape_and_no_sum_by_more_than_the_sensitivity(
    learn, schema, monkeypatch, name, features, count
):
    sums = []

    def keep_sum(*arguments):
        sums.append((found := check_release(*arguments))["true_sum"])
        return found

    script = importlib.import_module(f"scenarios.{name}.script")
    monkeypatch.setattr(script, "check_release", keep_sum)
    contents, options = [DAY_FIRST, PLAIN], [{}, {"schema": schema()}]
    firsts = [learn(contents[n], name, features=features, **options[n]) for n in (0, 1)]

    def compare(cells, place, is_declared):
        one, line = firsts[is_declared], protected_lines(firsts[is_declared])[place]
        content = changed(contents[is_declared], line, cells)
        other = learn(content, name, features=features, **options[is_declared])
        assert shape(other["result"]) == shape(one["result"])
        assert files(other) == files(one)
        assert held_out_lines(other) == lines_after(held_out_lines(one), line, cells)
        moved = np.linalg.norm(np.subtract(sums[is_declared], sums[-1]))
        assert moved <= one["result"]["sensitivity"] * (1 + 1e-9)

    check_neighbours(compare, count)


@pytest.mark.slow
@pytest.mark.parametrize("label", ["kind", "pay"])
def test_one_label_changes_no_shape_and_no_other_label(run, write, schema, monkeypatch, label):
    truths = []

    def keep_labels(script, data, *arguments):
        truths.append(data.truth)
        return train(script, data, *arguments)

    def vertical(content, is_declared):
        options = {"label": label, "regression": label == "pay", "epochs": 1, "alone": False}
        options |= {"audit": False}
        options |= {"schema": declared} if is_declared else {}
        return run(
            "vertical", owner=[owner], labels=write(content), id="id", label_epsilon=1, **options
        )

    def saved(record):
        model = json.loads(Path(record["folder"], "model/scientist/model.json").read_text())
        return shape(model | {"training": None}), model["scale"] and model["scale"]["bounds"]

    monkeypatch.setattr(importlib.import_module("scenarios.vertical.script"), "train", keep_labels)
    owner, declared = write(PEOPLE[["id", "x"]].to_csv(index=False).encode()), schema()
    firsts = [vertical(PLAIN, is_declared) for is_declared in (False, True)]

    def compare(cells, place, is_declared):
        one, line = firsts[is_declared], protected_lines(firsts[is_declared])[place]
        other = vertical(changed(PLAIN, line, cells), is_declared)
        assert (shape(other["result"]), saved(other)) == (shape(one["result"]), saved(one))
        assert files(other) == files(one)
        assert held_out_lines(other) == lines_after(held_out_lines(one), line, cells)
        before, after = truths[is_declared], truths[-1]
        assert before.ids == after.ids
        assert {*np.flatnonzero(before.values != after.values)} <= {line - 2}

    check_neighbours(compare, 30)
    privacy = [
        json.loads(Path(each["folder"], "model/owner-0/model.json").read_text())["privacy"]
        for each in firsts
    ]
    assert [each["epsilon"] for each in privacy] == [1, 1]
    assert ["count as public" in each["covers"] for each in privacy] == [True, False]
    assert ["epsilon_leaves_out" in each["result"] for each in firsts] == [True, False]


@pytest.mark.parametrize(
    "row", [b",,,,,", b"p1", b'"', b"x,x,x,x,x,x", b"sep=;", b"1;2;3;4;5;6", b"\xff\xfe"]
)
@pytest.mark.parametrize("header", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_row_of_any_form_is_one_device(learn, row, header):
    lines = PLAIN.split(b"\n")[0 if header else 1 :]
    options = {} if header else {"header": False, "label": "6", "ignore": "1"}
    one = learn(b"\n".join(lines), **options)
    lines[next(line for line in protected_lines(one) if line > 1) - 1] = row
    other = learn(b"\n".join(lines), **options)["result"]
    assert (shape(other), other["accepted"]) == (shape(one["result"]), 48)
    moved = np.linalg.norm(np.subtract(one["result"]["true_sum"], other["true_sum"]))
    assert moved <= other["sensitivity"]
    assert other["misfits"]["label_replaced"] == 1


@pytest.mark.parametrize("header", [True, False])
def test_a_stray_cell_in_a_workbook_adds_no_column(learn, tmp_path, header):
    rows = [["x", "pay"]] * header + PEOPLE[["x", "pay"]].to_numpy().tolist()
    options = {"ignore": None, "header": header, "label": "pay" if header else "2"}
    write_workbook(file := tmp_path / "t.xlsx", rows)
    one = learn(file, **options)
    rows[protected_lines(one)[0] - 1].append("a note")
    write_workbook(file, rows)
    assert learn(file, **options)["result"] == one["result"]


def test_a_timestamp_or_a_row_of_nulls_in_parquet_changes_no_other_row(learn):
    one = learn(PEOPLE, categorical="day")
    first, second = (line - 2 for line in protected_lines(one)[:2])
    data = PEOPLE.copy()
    data.loc[first, "day"] += pd.Timedelta(hours=1)
    data.loc[second] = None
    other = learn(data, categorical="day")
    assert other["result"]["feature_names"] == one["result"]["feature_names"]
    assert other["result"]["accepted"] == 48


@pytest.mark.parametrize(
    "content",
    [
        EUROPEAN,
        DAY_FIRST,
        b"A title\n\n" + PLAIN.replace(b"\n", b"\r\n"),
        PLAIN.replace(b"\n", b"\r"),
        PLAIN.replace(b"\n", b",\n").replace(b"pay,\n", b"pay\n"),
        PLAIN.decode().replace(",", "\t").encode("utf-16"),
        PEOPLE.to_csv().encode(),
    ],
    ids=["european", "day-first", "title", "mac", "last-delimiter", "utf-16", "index"],
)
def test_a_file_as_users_save_it_gives_the_same_result(learn, content):
    assert learn(content)["result"] == learn(PLAIN)["result"]


def test_a_declared_field_is_spelt_as_the_standard_has_it_unless_stated(learn, schema):
    stated = {"x": {"decimalChar": ","}, "pay": {"decimalChar": ","}, "day": {"format": "%d.%m.%Y"}}
    for left_out, cure in [("x", "decimalChar"), ("day", "a format such as"), (None, "--encoding")]:
        file = schema(**{name: each for name, each in stated.items() if name != left_out})
        for fraction in (0.2, 0):
            with pytest.raises(BadInput, match=cure):
                learn(EUROPEAN, schema=file, test_fraction=fraction)
    found = learn(EUROPEAN, schema=schema(**stated), encoding="cp1252")["result"]
    assert found == learn(PLAIN, schema=schema())["result"]
    assert "epsilon_leaves_out" not in found


def test_a_declared_point_among_decimal_commas_is_refused(learn, schema):
    content = PEOPLE[["id", "x", "pay"]].assign(pay=PEOPLE.pay.astype(str).str.replace(".", ","))
    with pytest.raises(BadInput, match="is ambiguous"):
        learn(content.to_csv(index=False).encode(), schema=schema(pay={"decimalChar": ","}))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([b"abc", *[None] * 4], '"abc" in column "x" is not a number as the held-out rows'),
        ([b"2,5", *[None] * 4], "not one cell for each column"),
        ([None, None, None, b"maybe", None], "enum in --schema"),
    ],
)
def test_many_cells_that_cannot_be_read_are_refused(learn, cells, cause):
    content = PLAIN
    for line in protected_lines(learn(PLAIN, "fedavg"))[:3]:
        content = changed(content, line, cells)
    with pytest.raises(BadInput, match=cause):
        learn(content, "fedavg")


def test_an_open_quote_that_a_later_row_closes_is_refused(learn):
    content = changed(changed(PLAIN, 5, [*[None] * 4, b'"1']), 9, [*[None] * 4, b'2"'])
    with pytest.raises(BadInput, match="line 5: a quote runs on"):
        learn(content)


def test_misfits_are_counted_for_the_user_and_not_on_the_page(learn, schema, reports):
    one = learn(PLAIN, schema=schema())
    line = protected_lines(one)[0]
    other = learn(
        changed(PLAIN, line, [b"abc", b"1900-01-01", b"Lima", None, b""]), schema=schema()
    )
    assert {*one["result"]["misfits"].values()} == {0}
    assert {*other["result"]["misfits"].values()} == {1}
    listed = pd.read_csv(Path(other["folder"], "misfits.csv")).query("cells > 0")
    assert ({*listed.column}, {*listed.first_line}) == ({"x", "day", "city", "pay"}, {line})
    assert other["warnings"] == one["warnings"]
    assert "label_replaced" not in Path(other["folder"], "report.html").read_text()


@pytest.mark.parametrize("name", ["linreg", pytest.param("fedavg", marks=pytest.mark.slow)])
def test_with_no_held_out_row_only_a_full_schema_will_do(learn, schema, name):
    draft = "This draft's bounds and categories came from the data, so they can give a person away"
    for file in (None, schema(draft), schema(x={"constraints": {}}), schema(day={"format": "any"})):
        with pytest.raises(BadInput, match="no row is held out"):
            learn(PLAIN, name, schema=file, test_fraction=0)
    assert learn(PLAIN, name, schema=schema(), test_fraction=0)
    assert learn(PLAIN, name, epsilon=math.inf, test_fraction=0)
    drafted = learn(PLAIN, name, schema=schema(draft))
    assert drafted["digest"] == learn(PLAIN, name)["digest"]
    assert warned(drafted, "still marked as a draft")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linreg", "fedavg", "vertical"])
def test_the_shared_page_does_not_count_one_person(run, learn, write, reports, name):
    pages = []
    for count in (COUNT - 1, COUNT):
        data = write(PEOPLE[:count].to_csv(index=False).encode())
        if name == "vertical":
            options = {"id": "id", "label": "kind", "label_epsilon": 1, "epochs": 1}
            owner = write(PEOPLE[["id", "x"]].to_csv(index=False).encode())
            record = run(name, owner=[owner], labels=data, **options)
        else:
            record = learn(data, name)
        pages.append(words_in(page_in(Path(record["folder"]))))
        assert "count as public" in pages[-1]
    # There are 59 or 60 rows, and 47 or 48 to train on.
    without_units = re.sub(r"[\d.,]+(?: k?B| [mµ]?s\b|%)|\d\.\d+", "", " ".join(pages))
    assert not re.findall(r"\b(?:47|48|59)\b", without_units)


def test_a_finished_draft_spells_out_a_european_file(partysim, learn, write):
    fields = json.loads(partysim("schema", write(EUROPEAN), "--ignore", "id")[1])["fields"]
    file = write(json.dumps({"fields": fields}).encode(), "s.json")
    assert {*learn(EUROPEAN, schema=file, encoding="cp1252")["result"]["misfits"].values()} == {0}


def test_the_bounds_of_made_up_rows_are_the_same_whatever_is_drawn():
    one, other = (generate_rows(50, 3, np.random.default_rng(seed)) for seed in (1, 2))
    assert (one.lows, one.spans) == (other.lows, other.spans)


def test_an_example_that_two_devices_hold_has_a_larger_epsilon(learn):
    assert "epsilon_of_example" not in learn(PLAIN, "fedavg", devices=48)["result"]
    result = learn(PLAIN, "fedavg", devices=49)["result"]
    event = GaussianDpEvent(result["sigma"] / (2 * result["sensitivity"]))
    expected = RdpAccountant(np.arange(1.1, 50, 0.02)).compose(event).get_epsilon(1e-6)
    assert result["epsilon_of_example"] == pytest.approx(expected, rel=1e-3)
