"""The same column in several files, and dates whose century or validity is in doubt."""

import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from engine import BadInput
from parties import disclosure
from parties.disclosure.attack import Attack
from parties.tables import read_table
from parties.tables.alike import read_alike, require_quantities_alike
from parties.tables.centuries import DAY_S
from parties.tables.dates import spelt_dates
from parties.tables.values import read_values
from scenarios.disclosure import data

BORN = [date(1925, 2, 13), date(1952, 3, 14), date(1975, 5, 16), date(2004, 2, 29)]


@pytest.fixture
def tables_of(tmp_path):
    def tables_of(*files, schema=None, **options):
        if schema:
            (tmp_path / "s.json").write_text(json.dumps(schema))
            options["schema"] = tmp_path / "s.json"
        tables = []
        for place, cells in enumerate(files):
            cells = cells.split("|") if isinstance(cells, str) else cells
            path = tmp_path / f"{place}.csv"
            path.write_text("k,x\n" + "".join(f'p{n},"{c}"\n' for n, c in enumerate(cells)))
            tables.append(read_table(path, **options))
        return tables

    return tables_of


def equal_rows(one, other):
    return "".join("=" if a == b else "x" for a, b in zip(one.values, other.values, strict=True))


def spelt(pattern, days=BORN):
    return [day.strftime(pattern) for day in days]


def seconds(days=BORN):
    return [day.toordinal() * DAY_S for day in days]


@pytest.mark.parametrize(
    ("real", "synthetic", "expected"),
    [
        ("14-Mar-52|15-Apr-61|16-May-75", "1952-03-14|1961-04-15|1975-05-16", "==="),
        ("14-Mar-52|16-May-75", "14/03/52|17/05/75", "=x"),
        ("19520314|19610415|19750516|19880617", "19520314|19610415|19750516|19880231", "===x"),
        ("19520314|19610415|19750516", "19520314|19611415|19750599", "=xx"),
        ("1952-03-14|1961-04-15|1975-05-16", "19520314|19610415|unknown", "==x"),
        ("1952-03-04|1961-04-15|1988-06-17", "04/03/1952|15/04/1961|31/02/1988", "==x"),
        ("04/03/1952|15/04/1961|17/06/1988", "04/03/1952|05/04/1961|31/02/1988", "=xx"),
        ("1,5|2,5|3,5", "1,5|2,5|3x", "==x"),
        ("north|south||", "north|south|NA|NA", "===="),
        ("north|None|?", "north||", "==="),
        ("north|None", "north|NA", "=="),
        ("NA|US|", "|US|NA", "x=x"),
        ("NA|US|FR", "US|US|FR", "x=="),
        ("0389|389|250.10|V30", "389|0389|250.1|E87", "xxxx"),
        ("0389|389|7", "389|0389|7", "xx="),
        ("0389|0412|7", "389|412|7", "==="),
        ("Yes|No|No", "True|False|True", "==x"),
        ("yes|no|0", "yes|no|maybe", "==x"),
        ("100000010|100000300", "100000011|100000301", "xx"),
        ("0.123456789012|0.223456789012", "0.123456789013|0.223456789012", "x="),
    ],
)
def test_values_are_equal_where_they_should_be(tables_of, real, synthetic, expected):
    assert equal_rows(*read_alike(tables_of(real, synthetic), "x")) == expected


@pytest.mark.parametrize(
    ("real", "synthetic", "expected"),
    [
        ("0389|389|250.10|V30", "389|0389|250.1|E87", "xxxx"),
        ("0389|389|7", "0389|389|7.0", "==="),
        ("0389|0412|7", "389|412|7.0", "==="),
        ("0389|389|0412", "389|389|412", "x=="),
    ],
)
def test_codes_differ_if_one_file_has_both(tables_of, real, synthetic, expected):
    assert equal_rows(*read_alike(tables_of(real, synthetic, categorical="x"), "x")) == expected


def test_a_feature_s_codes_differ_too(tables_of):
    [table] = tables_of("0389|389|7|7.0", categorical="x")
    assert read_values(table, "x").comparable().tolist() == ["0389", "389", "7", "7"]


def test_a_schema_keeps_na_a_word(tables_of):
    tables = tables_of("US|", "US|NA", schema={"fields": [], "missingValues": [""]})
    assert equal_rows(*read_alike(tables, "x")) == "=x"


@pytest.mark.parametrize(
    "files",
    [("a|NA|b", "a|NA|b", "a||b"), ("389|7|V1", "389|7|V1", "389|7|0389")],
)
def test_a_holdout_is_read_as_the_others_are(tables_of, files):
    _, synthetic, holdout = data.read_named(tables_of(*files), Attack(["k"], ["x"], "cap", [], 10))[
        "x"
    ]
    assert equal_rows(synthetic, holdout)[:2] == "=="


@pytest.mark.parametrize("form", ["{:.7g}", "{:.8g}", "{:.9g}", "{:.15g}", "{:.17g}", "{!s}", None])
@pytest.mark.parametrize(("scale", "decimals"), [(40, 1), (1, 15), (1e9, 0), (1e-4, 12), (1e5, 2)])
def test_single_precision_hides_no_copy(tables_of, form, scale, decimals):
    numbers = (np.random.default_rng(0).uniform(-scale, scale, 100)).round(decimals)
    singles = np.append(numbers[:60], numbers[60:] + scale / 997).astype(np.float32)
    real, synthetic = tables_of(numbers.tolist(), [(form or "").format(x) for x in singles])
    if form is None:
        synthetic = read_table(pd.DataFrame({"x": singles}))
    for one, other in (
        read_alike([real, synthetic], "x"),
        require_quantities_alike([real, synthetic], "x", ""),
    ):
        assert equal_rows(one, other) == "=" * 60 + "x" * 40
        assert one.values.tolist() == numbers.tolist()


def test_single_precision_is_seen_among_doubles(tables_of):
    tables = tables_of("30.6|34.9|1.5", "30.600000381469727|34.900001525878906|1.50000001234")
    assert equal_rows(*read_alike(tables, "x")) == "==x"


def test_long_ids_are_not_rounded(tables_of):
    tables = tables_of(range(10**9, 10**9 + 50), range(10**9 + 1, 10**9 + 51))
    assert equal_rows(*read_alike(tables, "x")) == "x" * 50


def test_another_file_s_years_give_the_century(tables_of):
    tables = tables_of(spelt("%d-%b-%y"), spelt("%Y-%m-%d"))
    assert require_quantities_alike(tables, "x", "")[0].values.tolist() == seconds()


@pytest.mark.parametrize("spelling", [{"format": "any"}, {"format": "%d/%m/%y"}])
def test_a_doubtful_century_is_refused_until_a_maximum_gives_it(tables_of, spelling):
    field = {"name": "x", "type": "date"} | spelling
    for schema in (None, {"fields": [field]}):
        with pytest.raises(BadInput, match=r'line 2: "13/02/25" .* either century.* a maximum'):
            read_values(*tables_of(spelt("%d/%m/%y"), schema=schema), "x")
    schema = {"fields": [field | {"constraints": {"maximum": "2020-12-31"}}]}
    [table] = tables_of(spelt("%d/%m/%y"), schema=schema)
    assert read_values(table, "x").values.tolist() == seconds()


@pytest.mark.parametrize(
    ("name", "years", "is_clear"),
    [
        ("x", [1975, 1988, 2003, 1925], False),
        ("Date of birth", [1928, 1931], False),
        ("patient_dob", [2005, 2015, 1930], False),
        ("dob", [1975, 2003, 2015, 2024], True),
        ("dob", [2021, 2024], True),
        ("due", [1998, 2012, 2031], True),
        ("x", [1970, 2021, 2024], True),
    ],
)
def test_a_late_year_is_refused_where_it_may_be_an_early_one(name, years, is_clear):
    days = [date(year, 3, 14) for year in years]
    table = read_table(pd.DataFrame({name: spelt("%d/%m/%y", days)}))
    if is_clear:
        assert read_values(table, name).values.tolist() == seconds(days)
    else:
        with pytest.raises(BadInput, match="either century"):
            read_values(table, name)


def test_a_year_far_from_the_others_is_refused_until_bounds_clamp_it(tables_of):
    days = [f"20{year}-03-14" for year in range(10, 24)]
    bounds = {"minimum": "2000-01-01", "maximum": "2030-01-01"}
    schema = {"fields": [{"name": "x", "type": "date", "constraints": bounds}]}
    for slip in ("0203-03-14", "2203-03-14", "0001-01-01"):
        with pytest.raises(BadInput, match=f'line 16: "{slip}" .* far from the other dates'):
            read_values(*tables_of([*days, slip]), "x")
        assert read_values(*tables_of([*days, slip], schema=schema), "x").kind == "date"
    for meant in ("1900-01-01", "9999-12-31"):
        assert read_values(*tables_of([*days, meant]), "x").kind == "date"


@pytest.mark.parametrize("slip", ["19880231", "19881301", "99999999", "0"])
def test_an_impossible_date_makes_no_numbers_of_the_rest(tables_of, slip):
    with pytest.raises(BadInput, match=f'line 6: "{slip}" .* not a date'):
        read_values(*tables_of([*spelt("%Y%m%d"), slip]), "x")


def test_a_count_of_days_beside_dates_is_refused(tables_of):
    with pytest.raises(BadInput, match=r'"19067" .* another file has dates'):
        data.read_others(tables_of("1952-03-14|1961-04-05", "19067|22376"), {})


def test_numbers_that_start_with_a_year_stay_numbers(tables_of):
    assert read_values(*tables_of(range(20240001, 20240400)), "x").kind == "number"


def test_iso_dates_read_at_once_are_those_read_one_by_one():
    texts = ["1952-03-14", "2024-02-29T23:59", "1969-12-31 12:00:01.25", "9999-12-31"]
    at_once, one_by_one = (spelt_dates(each)[0] for each in (texts, [*texts, "2023-02-29"]))
    assert at_once.tolist() == one_by_one[:, :-1].tolist()
    assert np.isnan(one_by_one[:, -1]).all()


def test_the_library_takes_no_date_month_first_on_a_guess(tables_of):
    days = [date(1950, 2, 1) + timedelta(n) for n in range(20)]

    def frame(pattern, count):
        return pd.DataFrame({"x": spelt(pattern, days[:count])})

    assert disclosure.copied_share(frame("%d/%m/%y", 20), frame("%Y-%m-%d", 20)) == 1
    assert disclosure.copied_share(frame("%d/%m/%Y", 9), frame("%d/%m/%Y", 9)) == 1
    with pytest.raises(ValueError, match="order of day"):
        disclosure.copied_share(frame("%d/%m/%Y", 9), frame("%Y-%m-%d", 9))
    with pytest.raises(BadInput, match="order of day"):
        data.read_others(tables_of(spelt("%d/%m/%Y", days[:9]), spelt("%F", days[:9])), {})
