"""Table Schema, key by key. Each reading must be the same with and without a finite ε."""

import json
from datetime import date

import msgspec
import numpy as np
import pandas as pd
import pytest

from engine import BadInput
from parties.tables import read_table
from parties.tables.features import Encoder
from parties.tables.schema import Schema
from parties.tables.schema_file import read_schema
from parties.tables.values import read_values
from scenarios.common.encoding import encode_table
from scenarios.common.protected import Protected
from scenarios.common.schema_draft import print_schema
from scenarios.common.tables import TableOptions
from scenarios.pam.predicting import MODEL


@pytest.fixture
def files(tmp_path):
    def files(cells, **field):
        table, schema = tmp_path / "t.csv", tmp_path / "s.json"
        pd.DataFrame({"x": cells, "y": 1}).to_csv(table, index=False)
        schema.write_text(json.dumps({"fields": [{"name": "x", **field}]}))
        return table, schema

    return files


def encode(table, schema, rows="all"):
    """`rows` is "all" without an ε, and else what each row is."""
    if rows == "all":
        return encode_table(read_table(table, schema=schema), ["x"]).x
    split, _ = TableOptions(schema=schema).read_protected(
        table, "y", lambda count: np.full(count, rows == "held out")
    )
    return Protected(split).encode(["x"], None).x


def between(low, high, kind="number", **more):
    return {"type": kind, "constraints": {"minimum": low, "maximum": high}, **more}


def strictly(low, high, kind):
    return {"type": kind, "constraints": {"exclusiveMinimum": low, "exclusiveMaximum": high}}


def among(*values, kind="number", **more):
    return {"type": kind, "constraints": {"enum": values}, **more}


EVERY_WAY = pytest.mark.parametrize("rows", ["all", "held out", "protected"])


@EVERY_WAY
@pytest.mark.parametrize(
    ("field", "cells", "scaled"),
    [
        (between(0, "10.000", groupChar=".", decimalChar=","), ["2.500", "5000,0"], [0.25, 0.5]),
        (between("0.5", "2,5", decimalChar=","), ["1,0"], [0.25]),
        (between(0, "1_0000", "integer", groupChar="_"), ["2_500"], [0.25]),
        (between(0, 10**5, groupChar=","), ["2,5000", "1,00,000"], [0.25, 1]),
        (between(0, 10, decimalChar="·"), ["2·5"], [0.25]),
        (
            between("-4 m", 4, bareNumber=False),
            ["ca. 2 m", "-EUR 2", "(2)", "No.4"],
            [0.75, 0.25, 0.25, 1],
        ),
        (
            between(0, 4, missingValues=[{"value": "-9", "label": "refused"}]),
            ["-9", "NaN", "INF", "-inf", "1"],
            [0.5, 0.5, 1, 0, 0.25],
        ),
        (between(0, 4, missingValues=[-9]), ["-9", "-9.0", "-9.5", "1.0"], [0.5, 0.5, 0, 0.25]),
        (between(0, 4, bareNumber=False), ["1 year", "2 Years", "4+ years"], [0.25, 0.5, 1]),
        (strictly(0, 4, "number"), ["1", "9"], [0.25, 1]),
        (strictly(0, 6, "integer"), ["0", "2", "5"], [0, 0.25, 1]),
        (strictly("2023-12-31", "2024-01-06", "date"), ["2024-01-02"], [0.25]),
        (
            strictly("2023-12", "2024-04", "yearmonth"),
            ["2024-01", "2024-02", "2024-03"],
            [0, 31 / 60, 1],
        ),
        (between("01/01/2024", "2024-01-05", "date", format="%d/%m/%Y"), ["02/01/2024"], [0.25]),
        (
            between("00:00", "8 PM", "time", format="any"),
            ["5:00", "3pm", "10:00:00"],
            [0.25, 0.75, 0.5],
        ),
        (between("Jan 2024", "2024-03", "yearmonth", format="any"), ["02/2024"], [31 / 60]),
    ],
)
def test_quantities(files, field, cells, scaled, rows):
    assert encode(*files(cells, **field), rows)[:, 0].tolist() == scaled


@EVERY_WAY
@pytest.mark.parametrize(
    ("field", "cells", "places"),
    [
        (among(0.5, 1000), ["0.50", "1e3", "+.5", "7"], [0, 1, 0, None]),
        (among(0.5, "1.000", decimalChar=",", groupChar="."), ["0,50", "1000"], [0, 1]),
        (among(0.5, 1.25), ["0,50", "1,25", "1,250"], [0, 1, None]),
        (among(0.5, "007", kind="any"), ["0.50", "007", "7"], [0, 1, None]),
        (among("01", "1", kind="string"), ["1", "01", "001"], [1, 0, None]),
        (among(2**60, 2**60 + 1, kind="integer"), [f"+{2**60 + 1}", f"0{2**60}"], [1, 0]),
        (among(False, True, kind="boolean", trueValues=["ja"]), ["ja", "0"], [1, 0]),
        (among("2024-02-01", kind="date", format="%d/%m/%Y"), ["1/2/2024", "2/1/2024"], [0, None]),
        (
            {"type": "integer", "categories": [{"value": 3, "label": "c"}, {"value": 1}]},
            ["01", "3"],
            [1, 0],
        ),
        (among("b", kind="string", categories=["a", "b"]), ["a", "b"], [None, 0]),
    ],
)
def test_listed_values(files, field, cells, places, rows):
    found = encode(*files(cells, **field), rows)
    assert [row.argmax() if row.any() else None for row in found] == places


@pytest.mark.parametrize("rows", ["all", "held out"])
def test_the_format_any_holds_for_bounds_too(files, rows):
    field = between("1 Jan 2024", "January 5, 2024", "date", format="any")
    assert encode(*files(["Jan 2, 2024"], **field), rows).tolist() == [[0.25]]


@EVERY_WAY
@pytest.mark.parametrize(
    ("field", "cell"),
    [
        (between("2024-01-01", "2024-31-12", "date", format="%Y-%d-%m"), "2024-01-13"),
        (between("2024-01-01", "2024-12-31", "date", format="%d/%m/%Y"), "2024-01-13"),
        (between(0, 9000, "integer"), "1.500"),
        (between(0, 9, groupChar=","), "1,5"),
        (between(0, 9, bareNumber=False), "$1.2M"),
        (between(0, 9, bareNumber=False), "#DIV/0!"),
    ],
)
def test_a_cell_against_its_field_is_refused(files, field, cell, rows):
    with pytest.raises(BadInput, match=r"line 2.*schema"):
        encode(*files([cell] * 3, **field), rows)


@pytest.mark.parametrize("rows", ["all", "held out"])
@pytest.mark.parametrize(
    ("field", "cells", "cause"),
    [
        (between(0, 999, bareNumber=False), ["2 kg", "900 g"], 'unit of "2 kg"'),
        (between(0, 999, bareNumber=False), ["1.2M", "900K"], "unit of"),
        (between(0, 999, bareNumber=False), ["$2", "€9"], "unit of"),
        (between(0, 999, bareNumber=False), ["2 USD", "9 JPY"], "unit of"),
        ({"type": "date", "format": "%d/%m/%y"}, ["14/03/75", "14/03/52"], "a maximum"),
        ({"type": "date", "format": "%d/%m/%y"}, ["14/03/75", "14/03/25"], "a maximum"),
    ],
)
def test_what_a_field_leaves_in_doubt_is_refused(files, field, cells, cause, rows):
    with pytest.raises(BadInput, match=f"line 3.*{cause}"):
        encode(*files(cells, **field), rows)


def test_stored_dates_and_new_rows_need_not_follow_the_format(files):
    table, schema = files(
        ["2024-01-02"], **between("2024-01-01", "2024-01-05", "date", format="%d/%m/%Y")
    )
    typed = encode_table(read_table(pd.DataFrame({"x": [date(2024, 1, 2)]}), schema=schema), ["x"])
    new_rows = typed.encoder.read(read_table(table, schema=schema))
    assert typed.x.tolist() == typed.encoder.apply(new_rows).tolist() == [[0.25]]


@pytest.mark.parametrize("field", [among(0.5, 2), {"type": "number", "categories": [0.5, 2]}])
@pytest.mark.parametrize("categorical", [[], ["x"]])
def test_a_model_reads_new_rows_as_it_was_trained_whatever_is_listed(files, field, categorical):
    table, schema = files(["0.50", "2.00"], **field)
    trained = read_values(read_table(table, categorical=categorical), "x")
    encoder = Encoder.fit([trained])
    found = encoder.apply(encoder.read(read_table(table, schema=schema)))
    assert found.tolist() == encoder.apply([trained]).tolist()


def test_a_model_of_format_1_compares_its_enum_as_text(files, tmp_path):
    table, schema = files(["0.50", "0.5"], **among(0.5))
    encoder = encode_table(read_table(table, schema=schema), ["x"]).encoder
    saved = {"format": 1, "coefficients": [0, 1], "bits": 8, "encoder": encoder}
    (tmp_path / "model.json").write_bytes(
        msgspec.json.encode(saved | {"schema": read_schema(schema)})
    )
    model = MODEL.load(tmp_path).description
    new_rows = encoder.read(read_table(table, schema=model.schema))
    assert encoder.apply(new_rows).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        (between("PT1H", "PT2H", "duration"), "bounds need a type"),
        (between("2024-01-01", "2025-01-01", "any"), "bounds need a type"),
        (strictly(1, 2, "integer"), "minimum is above"),
        (among("c", kind="string", categories=["a"]), "not among the categories"),
        ({"type": "year", "format": "%y"}, "needs the type"),
        ({"type": "number", "maximum": 9}, "belongs inside"),
        (between("01/01/50", "01/01/60", "date", format="%d/%m/%y"), "either century"),
        (between("01/01/20", "01/01/99", "date", format="%d/%m/%y"), "either century"),
        ({"decimalChar": ",", "groupChar": ","}, "are the same"),
        ({"trueValues": ["T"], "falseValues": ["t"]}, "in trueValues and in falseValues"),
    ],
)
def test_what_cannot_be_honoured_is_refused(files, field, cause):
    with pytest.raises(BadInput, match=f'field "x".*{cause}'):
        read_schema(files([], **field)[1])


def test_a_package_or_a_resource_holds_a_schema(files, tmp_path):
    _, schema = files([], type="number")

    def read(descriptor):
        (tmp_path / "datapackage.json").write_text(json.dumps(descriptor))
        return read_schema(tmp_path / "datapackage.json")

    inline = {"schema": json.loads(schema.read_text()), "dialect": {"delimiter": ";"}}
    for descriptor in (inline, {"resources": [inline]}, {"resources": [{"schema": "s.json"}]}):
        assert read(descriptor) == read_schema(schema)
    for descriptor, cause in [
        ({"resources": [inline, inline]}, "2 resources"),
        ({"resources": 3}, "not a Table Schema"),
        ({"schema": "../s.json"}, "outside"),
        (inline | {"dialect": {"commentChar": "#"}}, "commentChar"),
        (inline | {"encoding": "cp1251"}, "cp1251"),
    ]:
        with pytest.raises(BadInput, match=cause):
            read(descriptor)


@pytest.mark.parametrize(
    ("names", "fitting"),
    [
        ("xy", "exact equal subset superset partial"),
        ("yx", "equal subset superset partial"),
        ("x", "subset partial"),
        ("xyz", "superset partial"),
    ],
)
def test_fields_match(files, names, fitting):
    table, _ = files([1])
    for rule in ("exact", "equal", "subset", "superset", "partial"):
        fields = [{"name": name} for name in names]
        schema = msgspec.convert({"fields": fields, "fieldsMatch": rule}, Schema)
        if rule in fitting.split():
            assert read_table(table, schema=schema).columns == ["x", "y"]
        else:
            with pytest.raises(BadInput, match="fieldsMatch"):
                read_table(table, schema=schema)


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["1.0", "3.0", "NA"], {"type": "number", "missingValues": ["", "NA"]}),
        (["1 200", "35"], {"type": "integer", "groupChar": " "}),
        (["R$ 1.200,50", "(R$ 3,00)"], {"decimalChar": ",", "groupChar": ".", "bareNumber": False}),
        (["−5", "7"], {"type": "integer", "bareNumber": False}),
        (
            ["b", "B", "b", "NULL"],
            {"constraints": {"enum": ["B", "b"]}, "missingValues": ["", "NULL"]},
        ),
    ],
)
def test_a_draft_declares_how_its_table_is_spelt(files, capsys, cells, keys):
    table, schema = files(cells)
    print_schema(table)
    [field, _] = json.loads(capsys.readouterr().out)["fields"]
    assert {key: field.get(key) for key in keys} == keys
    schema.write_text(json.dumps({"fields": [field]}))
    expected = encode_table(read_table(table), ["x"]).x[:2, -1 if "b" in cells else 0]
    for rows in ("all", "protected"):
        assert encode(table, schema, rows)[:2, 0].tolist() == expected.tolist()
