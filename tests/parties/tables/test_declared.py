"""What users declare about a table, and the formats beside CSV."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine import BadInput
from parties.tables import read_table
from parties.tables.codes import looks_like_codes
from scenarios.common.encoding import encode_table
from tests.parties.tables.conftest import encode_features
from tests.parties.tables.test_workbook import write_sheets


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, missing=None, **options):
        file = tmp_path / "t.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        if fields:
            schema = {"fields": fields} | ({} if missing is None else {"missingValues": missing})
            (options.setdefault("schema", tmp_path / "s.json")).write_text(json.dumps(schema))
        return read_table(file, **options)

    return read


def features(table, hashed_into=None):
    names, values = encode_features(table, table.columns[1:], hashed_into)
    return dict(zip(names, values.T.tolist(), strict=True))


def bounded(name, low, high, kind="number", **more):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}, **more}


def listed(name, *values):
    return {"name": name, "constraints": {"enum": values}}


def test_declared_bounds_clamp_and_a_blank_gets_the_middle(read):
    table = read("n,x\n1,-5\n2,25\n3,\n4,999\n", bounded("x", 0, 100))
    assert features(table) == {"x": [0, 0.25, 0.5, 1]}


def test_one_declared_bound_leaves_the_other_to_the_rows(read):
    table = read("n,x\n1,-5\n2,25\n3,50\n", {"name": "x", "constraints": {"minimum": 0}})
    encoded = encode_table(table, ["x"])
    assert (encoded.x[:, 0].tolist(), encoded.encoder.undeclared) == ([0, 0.5, 1], ["x"])


def test_an_unlisted_category_sets_no_indicator(read):
    table = read("n,x\n1,Red\n2,mauve\n3,7.0\n4,\n", listed("x", "red", 7, "blue"))
    assert features(table) == {"x=red": [1, 0, 0, 0], "x=7": [0, 0, 1, 0], "x=blue": [0] * 4}


def test_a_boolean_takes_its_own_spellings(read):
    field = {"name": "x", "type": "boolean", "trueValues": ["ja"], "falseValues": ["nein"]}
    table = read("n,x\n1,ja\n2,Nein\n3,TRUE\n", field)
    assert features(table) == {"x=false": [0, 1, 0], "x=true": [1, 0, 1]}


def test_a_format_settles_the_order_of_dates(read):
    field = bounded("x", "2024-02-01", "2024-02-05", "date", format="%d/%m/%Y")
    assert features(read("n,x\n1,02/02/2024\n2,04/02/2024\n", field)) == {"x": [0.25, 0.75]}


def test_declared_markers_replace_the_usual_ones(read):
    table = read("n,x\n1,-99\n2,4\n", bounded("x", 0, 4), missing=["-99"])
    assert features(table) == {"x": [0.5, 1]}


def test_declared_hashed_features_do_not_depend_on_other_rows(read):
    fields = bounded("a", 0, 1), bounded("b", 0, 1), listed("c", "p", "q")
    first = "n,a,b,c\n1,0.5,0.25,p\n"
    one, other = (features(read(first + row, *fields), 1) for row in ("2,0,0,z", "2,1,1,q"))
    assert one["hash_0"][0] == other["hash_0"][0] == 1.75 / 3


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"name": "x", "type": "money"}, "is none of"),
        (bounded("x", 2, 1), "minimum is above"),
        (bounded("x", "soon", "later", "date"), "is not a date"),
        ({"name": "x", "constraints": {"enum": []}}, "lists no value"),
        ({"type": "number"}, "name"),
    ],
)
def test_a_bad_schema_is_refused(read, field, message):
    with pytest.raises(BadInput, match=f"s.json.*{message}"):
        read("n,x\n1,2\n", field)


def test_a_value_against_its_declared_type_names_its_line(read):
    with pytest.raises(BadInput, match=r'line 2: "soon".*schema='):
        features(read("n,x\n1,soon\n2,later\n", bounded("x", 0, 1)))


def test_a_misspelt_field_is_warned_of(read, caplog):
    read("n,x\n1,2\n", bounded("z", 0, 1))
    assert '"z", which no table has' in caplog.text


@pytest.mark.parametrize("marker", ["\\N", "NULL", "<NULL>", "(null)", "<NA>", "#N/A"])
def test_a_marker_that_can_mean_nothing_else_is_missing_in_text(read, marker):
    found = features(read(f"n,x\n1,{marker}\n2,\n3,NA\n4,None\n5,Namibia\n"))
    assert found.pop("x=") == [1, 1, 0, 0, 0]
    assert sorted(found) == ["x=NA", "x=Namibia", "x=None"]


def test_windows_1252_is_warned_of_unless_it_is_named(read, caplog):
    content = "id,n\nköln,1\n".encode("cp1252")
    assert read(content, encoding="cp1252").text("id")[0] == "köln"
    assert not caplog.text
    assert read(content).text("id")[0] == "köln"
    assert "encoding=" in caplog.text


def test_a_stray_byte_spoils_only_its_own_column(read):
    table = read("id,note\nköln,a\nzürich,".encode() + b"\xe9\n", encoding="utf-8")
    assert table.text("id").tolist() == ["köln", "zürich"]
    with pytest.raises(BadInput, match=r"line 3.*not utf-8"):
        table.text("note")


def test_without_a_header_columns_are_numbered_or_named_by_the_schema(read, caplog):
    content = "39,Private\n50,State\n28,Private\n"
    assert read(content, header=False).text("1").tolist() == ["39", "50", "28"]
    assert read(content, {"name": "age"}, {"name": "job"}, header=False).columns == ["age", "job"]
    assert not caplog.text
    with pytest.raises(BadInput, match="header=False"):
        read(content)


def test_codes_that_are_mostly_digits_are_refused_with_their_cure(read):
    content = "n,x\n" + "".join(f"{n},{100 + n}\n" for n in range(30)) + "30,PC 17\n"
    with pytest.raises(BadInput, match="categorical="):
        features(read(content))
    assert len(features(read(content, categorical=["x"]))) == 31


def test_long_cells_with_other_delimiters(read):
    cell = "a, b|c " * 4600
    assert read("id;text\n" + f"1;{cell}\n" * 40).columns == ["id", "text"]
    with pytest.raises(BadInput, match="runs past"):
        read("id;text\n" + f"1;{cell * 5}\n" * 3)


def test_codes_are_told_from_quantities():
    rng = np.random.default_rng(0)
    apps = rng.permutation(500)[rng.zipf(1.5, 20_000) % 500]
    gains = np.where(rng.random(20_000) < 0.9, 0, rng.choice(rng.integers(1, 10**5, 80), 20_000))
    quantities = rng.normal(40, 12, 20_000).round().clip(18), rng.poisson(2, 20_000), gains
    assert looks_like_codes("c7", apps.astype(float))
    assert looks_like_codes("channelId", rng.integers(9, size=99).astype(float))
    assert not any(looks_like_codes("c7", each.astype(float)) for each in quantities)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pa.array([decimal.Decimal("0E-8"), decimal.Decimal("100.00000000")]), ["0", "100"]),
        (pa.array([datetime.datetime(9999, 12, 31), None]), ["9999-12-31", ""]),
        (
            pa.array([datetime.datetime(1, 1, 1), datetime.datetime(2024, 1, 2, 3, 4, 5, 600000)]),
            ["0001-01-01 00:00:00", "2024-01-02 03:04:05.6"],
        ),
    ],
)
@pytest.mark.parametrize("as_spark_does", [False, True])
def test_parquet_spells_values_as_a_csv_does(tmp_path, values, texts, as_spark_does):
    file, table = tmp_path / "t.parquet", pa.table({"n": [1, 2], "x": values})
    pq.write_table(table, file, use_deprecated_int96_timestamps=as_spark_does)
    assert read_table(file).text("x").tolist() == texts


def test_only_a_named_index_is_a_column(tmp_path):
    frame, file = pd.DataFrame({"x": ["a", "b"]}), tmp_path / "t.parquet"
    frame.set_axis(pd.RangeIndex(10, 14, 2, name="id")).to_parquet(file)
    assert read_table(file).text("id").tolist() == ["10", "12"]
    frame = frame.set_axis(pd.MultiIndex.from_tuples([(1, 5), (2, 6)], names=["id", None]))
    frame.to_parquet(file)
    assert sorted(read_table(file).columns) == read_table(frame).columns == ["id", "x"]


def test_a_partitioned_folder_is_one_table(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "shop": ["007", "a/b", "007"]})
    frame.to_parquet(tmp_path / "t", partition_cols=["shop"])
    (tmp_path / "t" / "_SUCCESS").touch()
    table = read_table(tmp_path / "t")
    assert sorted(zip(table.text("id"), table.text("shop"), strict=True)) == [
        *frame.itertuples(index=False, name=None)
    ]


def write_workbook(path, rows):
    write_sheets(path, {"S": rows})


def test_a_workbook_with_a_title(tmp_path):
    rows = [["Sales"], [], ["id", "n", "town"], ["007", 3.0, "NA"], ["x", 0.1 + 0.2, "Ulm"]]
    write_workbook(file := tmp_path / "t.xlsx", rows)
    table = read_table(file)
    assert [table.text(name).tolist() for name in table.columns] == [
        ["007", "x"],
        ["3", "0.3"],
        ["NA", "Ulm"],
    ]
    assert table.lines.tolist() == [4, 5]
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(BadInput, match="not a whole workbook"):
        read_table(file)
