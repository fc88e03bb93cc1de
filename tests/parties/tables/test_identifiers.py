from hashlib import sha256
from uuid import UUID

import pytest

from engine import BadInput
from parties.tables import read_table
from parties.tables.identifiers import fold_id, is_blank, is_rounded, join_parts, read_ids
from scenarios.common.keys import KeyOptions


def test_what_stands_for_no_id_is_blank():
    markers = ["", "nan", "NaN", "None", "null", "NULL", "N/A", "n/a", "\\N", "NaT", "-"]
    markers += ["Unknown", "(not set)", "#REF!", "[object Object]"]
    fillers = ["000-00-0000", "0000-00-00", "(000) 000-0000", "999-99-9999", "FF:FF:FF:FF:FF:FF"]
    nobody = [str(UUID(int=0)), sha256(b"").hexdigest().upper(), sha256(b"nan").hexdigest()]

    assert all(map(is_blank, markers + fillers + nobody))
    assert not any(map(is_blank, ["NA", "Nat", "0", "00000", "999", "nancy", str(UUID(int=1))]))
    assert [each for each in markers + fillers + nobody if is_blank(each, ["-"])] == [
        *("", "-"),
        *nobody,
    ]


def test_a_number_is_rounded_if_it_may_have_lost_digits():
    rounded = ["6.10424E+17", "6,10424E+11", "1E+12", "1.23457e+06", "6.1e+17", "6.1042412E17"]
    whole = ["12e45", "1E10", "1e+05", "4.217000e+03", "1.234567E7", "4217.0", "610424" * 3]

    assert all(map(is_rounded, [*rounded, "610424123456789120.0"]))
    assert not any(map(is_rounded, whole))


def test_folding_joins_the_spellings_of_one_id_and_no_others():
    same = [["7", "007", "7.0", "7,00", "+7", "7.000e+00"], ["100000", "1e+05"], ["0", "0.0"]]
    same += [["Straße", "STRASSE"], ["12e3", "12E3"], ["12000"], ["7.000"], ["7.1"], ["7.10"]]

    folded = [set(map(fold_id, spellings)) for spellings in same]

    assert all(len(each) == 1 for each in folded)
    assert len(set.union(*folded)) == len(same)


def ids_of(tmp_path, text, *key):
    (file := tmp_path / "t.csv").write_text(text)
    return join_parts([read_ids(read_table(file), name) for name in key])


def test_a_key_is_blank_if_any_part_is(tmp_path):
    assert ids_of(tmp_path, "a,b\nX,007\nx,7.0\nx,\nnan,7\n", "a", "b") == [
        "X,007",
        "x,7.0",
        "",
        "",
    ]


def test_long_numbers_that_all_stop_at_15_digits_are_refused(tmp_path):
    with pytest.raises(BadInput, match=r"line 3: .* was rounded"):
        ids_of(tmp_path, "id\n610424123456789000\n330106123456781000\n", "id")
    assert len(ids_of(tmp_path, "id\n610424123456789000\n330106123456781001\n", "id")) == 2
    assert len(ids_of(tmp_path, "id\n1700000000123000000\n1700000000124000000\n", "id")) == 2


def test_zeros_are_an_id_where_a_counter_starts_at_them(tmp_path):
    assert ids_of(tmp_path, "id\n000000000\n000000001\n", "id") == ["000000000", "000000001"]
    assert ids_of(tmp_path, "id\n000000000\n078051120\n", "id") == ["", "078051120"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["1980-01-31", "1975-03-02"], ["31/01/1980", "02/03/1975", "45/45/1975"]),
        (["19800131", "19750302"], ["1/31/1980", "3/2/1975"]),
        (["04/01/1980", "02/03/1975"], ["04/01/1980", "02/03/1975", "31/01/1980"]),
    ],
)
def test_a_key_is_folded_by_its_parts_and_dates_too(tmp_path, one, other):
    tables = []
    for name, days in (("Ann", one), ("ANN", other)):
        file = tmp_path / f"{len(tables)}.csv"
        file.write_text("\n".join(["name,born", *(f"{name},{day}" for day in days)]))
        tables.append(read_table(file))

    (first, second), _ = KeyOptions("name,born", fold_ids=True).read(tables)

    assert first.ids == second.ids[:2]
    with pytest.raises(BadInput, match="would share 2, not 0"):
        KeyOptions("name,born").read(tables)


EMAILS = [f"p{n}@x.example" for n in range(12)]
NAMES = ["Li", "Smith", "Okafor"]


@pytest.mark.parametrize(
    ("cell", "others", "is_id"),
    [
        *((cell, EMAILS, False) for cell in ("0", "-1", "NA", "Null")),
        ("0", range(100_000, 100_020), False),
        ("0", range(500, 520), True),
        ("NA", range(500, 520), False),
        ("NA", [f"{letter}E" for letter in "ABCDEGIKPSVY"], True),
        ("Null", NAMES, True),
        ("Nan", NAMES, True),
        ("NULL", NAMES, False),
        ("nan", NAMES, False),
    ],
)
def test_the_other_ids_tell_whether_a_word_is_one(tmp_path, cell, others, is_id):
    text = "\n".join(["id", cell, *map(str, others)])
    assert ids_of(tmp_path, text, "id")[0] == (cell if is_id else "")


def test_numbers_that_went_through_a_double_are_refused(tmp_path):
    exact = [654672623970031699 + 7**18 * n for n in range(9)]
    seconds_in_ns = [(1_700_000_000 + n) * 10**9 for n in range(9)]
    for ids in (exact, seconds_in_ns):
        assert all(ids_of(tmp_path, "\n".join(["id", *map(str, ids)]), "id"))
    with pytest.raises(BadInput, match="was rounded"):
        ids_of(tmp_path, "\n".join(["id", *(f"{float(each):.0f}" for each in exact)]), "id")


def linked(tmp_path, one, other, **options):
    """The pairs of rows that have the same ID."""
    tables = []
    for ids in (one, other):
        (file := tmp_path / f"{len(tables)}.csv").write_text("id;x\n" + ";a\n".join([*ids, ""]))
        tables.append(read_table(file))
    (first, second), _ = KeyOptions("id", **options).read(tables)
    return [(row, second.ids.index(key)) for row, key in enumerate(first.ids) if key in second.ids]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("078051120", "078-05-1120"),
        ("4155550123", "(415) 555-0123"),
        ("1000037", "1,000,037"),
        ("4217", "'004217"),
        ("4217", '="004217"'),
        (UUID(int=7**45).hex, f"{{{UUID(int=7**45)}}}".upper()),
        ("a@x.example", "\u200ba@x.example"),
        ("Jo Li", "Jo\xa0Li"),
        ("1980-01-02", "29222"),
    ],
)
def test_a_respelt_id_is_refused_and_then_folded(tmp_path, one, other):
    with pytest.raises(BadInput, match="would share 1, not 0"):
        linked(tmp_path, [one], [other])
    assert linked(tmp_path, [one], [other], fold_ids=True) == [(0, 0)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["1-23"], ["12-3"]),
        (["1-23", "12-3"], ["123"]),
        (["-5"], ["5"]),
        (["7.1"], ["71"]),
        (["a-1@x.example"], ["a1@x.example"]),
    ],
)
def test_marks_that_tell_ids_apart_stay(tmp_path, one, other):
    assert linked(tmp_path, one, other, fold_ids=True) == []


@pytest.mark.parametrize("day", ["03/02/1955", "02/03/1955", "03-Feb-55"])
@pytest.mark.parametrize("fold_ids", [None, True])
def test_a_date_in_doubt_is_refused_if_it_could_match(tmp_path, day, fold_ids):
    with pytest.raises(BadInput, match=r"1.csv, line 2: .* is unclear.*--no-fold-ids"):
        linked(tmp_path, ["1955-02-03"], [day], fold_ids=fold_ids)
    assert linked(tmp_path, ["1955-02-03"], [day], fold_ids=False) == []
    assert linked(tmp_path, [day], [day], fold_ids=fold_ids) == [(0, 0)]
