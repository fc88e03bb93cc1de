import contextlib
import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import BadInput
from parties.tables import read_table
from tests.parties.tables.conftest import encode_features

CLEAN = "id,city,y\n007,Zürich,yes\n12345678901234567890,NA,no\n"
CELLS = {"id": ["007", "12345678901234567890"], "city": ["Zürich", "NA"], "y": ["yes", "no"]}

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , ").replace("NA ", '"NA"'),
    "title": "Customers\n" + CLEAN,
    "long title": "Customers\nMay\nDraft\nInternal\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "title with a comma": "Customers, May\n\n" + CLEAN,
    "declared delimiter": "sep=:\n" + CLEAN.replace(",", ":"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "rows end in a delimiter": CLEAN.replace("yes", "yes,").replace("no", "no,"),
    "header ends in a delimiter": CLEAN.replace(",y\n", ",y,\n"),
    "pandas index": pd.DataFrame(CELLS, index=[5, 2]).to_csv(),
}


def cells_of(table):
    return {name: table.text(name).tolist() for name in table.columns}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_text(table_of, form):
    assert cells_of(table_of(FORMS[form])) == CELLS


def test_gzip(table_of):
    packed = gzip.compress(CLEAN.encode())
    assert cells_of(table_of(packed, "t.CSV.GZ")) == CELLS
    with pytest.raises(BadInput, match="damaged gzip"):
        table_of(packed[:-9], "t.csv.gz")


def test_the_size_limit_counts_unpacked_bytes(table_of, monkeypatch):
    monkeypatch.setattr("parties.text_file.MAX_BYTES", 1000)
    with pytest.raises(BadInput, match="more than 1,000 bytes"):
        table_of(gzip.compress(b"a\n" * 1000), "t.csv.gz")


def test_valid_utf8_is_never_taken_for_windows_1252(table_of):
    assert table_of("a,b\n−88,1\n").text("a").tolist() == ["−88"]


@pytest.mark.parametrize("cell", ["„Fuß“", "«\xa0café\xa0»", "L’ÉTÉ’S", "Ärger\xa0€"])
def test_windows_1252_that_is_partly_valid_utf8(table_of, cell):
    assert table_of(f"a,b\n{cell},1\n".encode("cp1252")).text("a").tolist() == [cell]


@given(st.integers(0xA0, 0xFF), st.integers(0, 2))
def test_a_stray_byte_changes_no_other_cell(table_of, stray, row):
    towns, notes = ["köln", "münchen", "l’été"], [b"caf"] * 3
    notes[row] += bytes([stray])
    rows = (b"%s,%s\n" % (note, town.encode()) for note, town in zip(notes, towns, strict=True))
    with pytest.raises(BadInput, match=rf"line {row + 2} is not UTF-8, but line . is.*encoding="):
        table_of(b"note,id\n" + b"".join(rows))


def test_the_only_accent_may_be_far_down(table_of):
    content = ("a\n" + "plain text\n" * 30_000 + "köln\n").encode("cp1252")
    assert table_of(content).text("a")[-1] == "köln"


def test_control_characters_do_not_hide_utf_8(table_of):
    assert table_of("a\n\x1b[2J\nköln\n").text("a").tolist() == ["\x1b[2J", "köln"]


def test_a_single_column(table_of):
    assert cells_of(table_of('name\nAda Lovelace\n\n"Hopper, G"\n')) == {
        "name": ["Ada Lovelace", "Hopper, G"]
    }


@pytest.mark.parametrize(
    ("content", "first_row"),
    [
        ("a;b\n" + "1,5;2,5\n" * 99, ["1,5", "2,5"]),
        ("Prices\n\na;b\n" + "1,5;2,5\n" * 99, ["1,5", "2,5"]),
        ("a,b\n" + "1,5\n" * 99, ["1", "5"]),
        ("a,b\n" + "1,x|y|z\n" * 99, ["1", "x|y|z"]),
        ("Tags\n\na,b\n" + "1,x|y|z\n" * 99, ["1", "x|y|z"]),
        ("May 3, 2024\n\na;b\n" + "1;2,5\n" * 99, ["1", "2,5"]),
        ("a\tb\n" + "1\tx,y,z\n" * 99, ["1", "x,y,z"]),
        ("a;b\n" + '1;"p,q\nr,s\nt,u"\n' * 99, ["1", "p,q\nr,s\nt,u"]),
    ],
    ids=range(8),
)
def test_other_delimiters_inside_cells(table_of, content, first_row):
    assert cells_of(table_of(content)) == {"a": [first_row[0]] * 99, "b": [first_row[1]] * 99}


def test_lines_count_titles_gaps_and_line_breaks_in_cells(table_of):
    table = table_of('Title\r\n\r\na,b\r\n1,"x\r\ny"\r\n\r\n2,z\r\n')
    assert table.lines.tolist() == [4, 7]
    assert table.text("b").tolist() == ["x\ny", "z"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n,,\n", "the file is empty"),
        ("a,b\n", "line 1 is a header with no rows"),
        (b"PK\x03\x04\x14\x00\x06\x00", "not text .* workbook"),
        (bytes(range(128, 256)), "not text"),
        ("a,b, a\n1,2,3\n", 'line 1: the header has "a" twice'),
        ("a,,c\n1,,3\n4,5,6\n", 'column 2 has no name, but holds "5" on line 3'),
        (",b\nx,1\ny,2\n", "column 1 has no name"),
        (",b\n7,1\n7,2\n", "column 1 has no name"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 .* has 2"),
        ("a,b\n1,2\n3,4,\n6,7\n", "line 3: the row has 3 .* has 2"),
        ("a,b,c\n" + "1,2,3\n" * 999 + "4,5\n", "line 1001: the row has 2 .* has 3"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: the row has 4 .* has 2"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2: the row has 3 .* has 2"),
        ('a,b\n1,2\n3,"x\n4,5\n', "line 3: a quote is not closed"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2: a quote is not closed"),
        ('a,b\n1,"x\n' + "2,y\n" * 40_000, "line 2: a cell runs past 131,072 .* quote"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_refusals_name_the_file_and_the_cause(table_of, content, message):
    with pytest.raises(BadInput, match=rf"t\.csv.*{message}"):
        [*map((table := table_of(content)).text, table.columns)]


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.csv: no such file"):
        read_table(str(tmp_path / "absent.csv"))
    with pytest.raises(BadInput, match="is a folder"):
        read_table(tmp_path)


# No run of these letters in Windows-1252 is also valid UTF-8.
WORDS = st.text("abcXYZ019 üö€’-.,;|\t\"'\n", max_size=8).map(str.strip)
DECIMALS = st.from_regex(r"-?[0-9]{1,4}[.,][0-9]{1,3}", fullmatch=True)


@settings(max_examples=100)
@given(
    rows=st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(WORDS | DECIMALS, min_size=width, max_size=width), min_size=1, max_size=8
        )
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_table_reads_back_from_any_dialect(table_of, rows, delimiter, quoting, newline, encoding):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    names = [f"c{place}" for place in range(len(rows[0]))]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=newline)
    writer.writerows([names, *rows])
    table = table_of(file.getvalue().encode(encoding))
    assert cells_of(table) == dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


@settings(max_examples=200)
@given(
    form=st.sampled_from(
        [
            (name, pack('n;d;t\n"1.234,5";2024-01-31 10:00;é\n-2 €;5 Jan 24;"a\nb"\n'.encode(code)))
            for name, pack, code in [
                ("t.csv", bytes, "utf-8"),
                ("t.csv", bytes, "utf-16"),
                ("t.csv.gz", lambda raw: gzip.compress(raw, mtime=0), "cp1252"),
            ]
        ]
    ),
    edits=st.lists(
        st.tuples(
            st.integers(0, 120),
            st.integers(0, 9),
            st.binary(max_size=3) | WORDS.map(str.encode),
        ),
        max_size=4,
    ),
)
def test_damaged_bytes_end_in_features_or_a_refusal(table_of, form, edits):
    name, content = form
    for start, length, patch in edits:
        content = content[:start] + patch + content[start + length :]
    with contextlib.suppress(BadInput):
        table = table_of(content, name)
        for column in table.columns:
            with contextlib.suppress(BadInput):
                _, values = encode_features(table, [column])
                assert ((values >= 0) & (values <= 1)).all()
