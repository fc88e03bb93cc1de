"""Logs as people have them: their own names, units of time, zones and missing IDs."""

import random
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from engine import BadInput
from parties.tables import read_table
from scenarios.attribution.names import LogOptions
from scenarios.attribution.tables import read_log
from tests.parties.tables.test_workbook import write_sheets

HEADER = "device,time,site,event,bucket,value"
ZEROS = "00000000-0000-0000-0000-000000000000"


def journeys(seen="0", bought="100", devices=("a", "b", "c", "d"), header=HEADER, more=("", "")):
    """Each device sees an ad, in bucket 0 or 1 by turns, and then buys for 3."""
    return f"{header}\n" + "".join(
        f"{device},{seen},news.example,impression,{n % 2},{more[0]}\n"
        f"{device},{bought},shop.example,conversion,,3{more[1]}\n"
        for n, device in enumerate(devices)
    )


def rivals(name):
    """Each device sees the shop's ad in bucket 0, and then a rival's in bucket 1."""
    return f"{HEADER},{name}\n" + "".join(
        f"{device},10,news.example,impression,0,,shop.example\n"
        f"{device},20,news.example,impression,1,,rival.example\n"
        f"{device},90,shop.example,conversion,,3,\n"
        for device in "abcd"
    )


@pytest.fixture
def read(tmp_path):
    def read(text, ignore=(), **options):
        (path := tmp_path / "log.csv").write_text(text)
        return read_log(read_table(path, ignore=ignore), 2, LogOptions(**options))

    return read


@pytest.fixture
def result(run, tmp_path):
    def result(text, **options):
        (path := tmp_path / "log.csv").write_text(text)
        return run("attribution", data=path, min_batch=1, buckets=2, audit=False, **options)[
            "result"
        ]

    return result


def credit(result):
    return result["histograms"]["shop.example"]["unclamped"]


def wait_s(log):
    """From the first device's impression to its conversion."""
    return np.diff(log.events[0:1].rows["time_s"]).item()


@pytest.mark.parametrize("blank", [ZEROS, "", "nan", "None", "null", "N/A"])
def test_rows_without_a_device_are_left_out_and_counted(read, blank):
    log = read(journeys(devices=["NA", blank, "b", blank]))
    assert (len(log.events), log.rows_left_out["blank_id"]) == (2, 4)


def test_strangers_without_an_id_get_no_credit(result):
    found = result(journeys(devices=["a", ZEROS, "b", ZEROS]))
    assert (credit(found), found["rows_left_out"]["blank_id"]) == ([6, 0], 4)


@pytest.mark.parametrize(
    ("devices", "cause"), [([ZEROS] * 4, "--column device="), (["6.10424E+17"] * 2, "rounded")]
)
def test_ids_that_tell_nobody_apart_are_refused(read, devices, cause):
    with pytest.raises(BadInput, match=cause):
        read(journeys(devices=devices))


@pytest.mark.parametrize(
    ("seen", "bought", "time_format"),
    [
        ("2025010509", "2025032009", "%Y%m%d%H"),
        ("20250105", "20250320", "%Y%m%d"),
        ("20250105090000", "20250320090000", "%Y%m%d%H%M%S"),
        ("25010509", "25032009", "%y%m%d%H"),
        ("05012025", "20032025", "%d%m%Y"),
        ("45662.375", "45736.375", "days"),
    ],
)
def test_numbers_that_may_be_dates_need_their_format(read, seen, bought, time_format):
    text = journeys(seen, bought)
    with pytest.raises(BadInput, match=f"--time-format {time_format} or"):
        read(text)
    assert wait_s(read(text, time_format=time_format)) == pytest.approx(74 * 86_400)
    assert wait_s(read(text, time_format="s")) == float(bought) - float(seen)


def test_an_ad_of_ten_weeks_ago_matches_nothing(result):
    text = journeys("2025010509", "2025032010")
    assert result(text, time_format="%Y%m%d%H")["reports_unmatched"] == 4


@pytest.mark.parametrize(
    ("seen", "bought", "time_format"),
    [
        ("0", "3600", None),
        ("5000", "8600", None),
        ("8400", "12000", None),
        ("1701010000", "1701013600", None),
        *(("1736067600" + "0" * n, "1736071200" + "0" * n, None) for n in (0, 3, 6, 9)),
        ("0", "3600000", "ms"),
        ("0", "3600000000", "us"),
        ("2025-01-05 09:00:00 PST", "2025-01-05 10:00:00 PST", None),
        ("2025-03-09 01:30:00 PST", "2025-03-09 03:30:00 PDT", None),
        ("2025-01-05 11:00 AM CST", "2025-01-05 1:00 PM EST", None),
        ("2025-01-05 09:00:00 UTC", "2025-01-05 11:00:00 CET", None),
        ("2025-01-05 09:00:00 GMT+0100", "2025-01-05T09:00:00Z", None),
        ("2025-01-05 09:00:00 IST", "2025-01-05 10:00:00 IST", None),
        ("2025-03-30 01:30:00 Europe/Paris", "2025-03-30 03:30:00 Europe/Paris", None),
        ("2025-07-05 09:00 America/New_York", "2025-07-05T14:00:00Z", None),
        ("05.07.25 14:30 Asia/Kolkata", "05.07.25 10:00 UTC", "%d.%m.%y %H:%M %Z"),
        ("2025-01-05T10:00:00+01:00[Europe/Paris]", "2025-01-05 10:00:00 +0000 UTC", None),
        ("Sun Jan 05 2025 10:00:00 GMT+0100 (Paris Time)", "2025-01-05 05:00 GMT-5", None),
        ("2025-01-05 09:00:00", "2025-01-05T10:00:00Z", None),
        ("2025-01-04 23:00:00", "2025-01-05", None),
        ("01/02/2025 23:30", "02/02/2025 00:30", "%d/%m/%Y %H:%M"),
        ("Mar 09 01:30:00 PST 2025", "Mar 09 03:30:00 PDT 2025", "%b %d %H:%M:%S %Z %Y"),
    ],
)
def test_an_hour_is_an_hour_however_it_is_written(read, seen, bought, time_format):
    assert wait_s(read(journeys(seen, bought), time_format=time_format)) == pytest.approx(3600)


def test_no_unix_time_of_these_years_is_taken_for_a_date(read):
    rng = random.Random(1)
    for _ in range(30):
        moment = datetime(2002, 1, 1, tzinfo=UTC) + timedelta(days=rng.uniform(0, 28 * 365))
        seen, unit = int(moment.timestamp()), rng.choice([1, 10**3, 10**6])
        assert wait_s(read(journeys(seen * unit, (seen + 60) * unit))) == 60


@pytest.mark.parametrize(
    ("seen", "bought", "time_format", "cure"),
    [
        ("2025-01-05 09:00 IST", "2025-01-05 10:00 UTC", None, "as an offset"),
        ("2025-01-05 09:00 CST", "2025-01-05 10:00 JST", None, "as an offset"),
        ("01/02/2025", "02/03/2025", None, "--time-format"),
        ("2025-01-05 09:00 Europe/Atlantis", "2025-01-05 10:00 UTC", None, "unknown zone"),
        ("2025-01-05 09:00", "2025-01-05T10:00:00-08:00", None, "line 2.* has no zone"),
        ("2025-01-05 09:00 Asia/Tokyo", "2025-01-05 10:00", None, "line 3.* has no zone"),
        ("2025-01-05 09:00", "2025-01-05", None, "line 3.* is not a time of day"),
        ("noon", "later", None, "--time-format"),
        ("1.73607E+12", "1.73607E+12", None, "rounded by a spreadsheet"),
        ("2025-01-05", "2025-01-06", "ms", "--time-format ms is for numbers"),
        ("2025-01-05", "2025-01-06", "%d/%m/%Y", "does not fit --time-format"),
        ("0", "100", "minutes", "or one of s, ms"),
    ],
)
def test_a_time_that_cannot_be_read_is_refused_with_a_cure(read, seen, bought, time_format, cure):
    with pytest.raises(BadInput, match=cure):
        read(journeys(seen, bought), time_format=time_format)


def test_an_ignored_advertiser_is_not_read(result):
    assert credit(result(rivals("advertiser"), ignore="advertiser")) == [0, 12]


@pytest.mark.parametrize("name", ["advertiser_domain", "Advertizer", "conversionSite", "landing"])
def test_a_misnamed_advertiser_is_refused_and_both_cures_work(read, name):
    with pytest.raises(BadInput, match=f"--column advertiser={name}.*--ignore {name}"):
        read(rivals(name))
    named = read(rivals(name), column=f"advertiser={name}").events.rows
    assert named.tolist() == read(rivals("advertiser")).events.rows.tolist()
    assert (read(rivals(name), ignore=name).events.rows["advertiser"] == -1).all()


def test_with_its_column_named_a_rivals_ad_gets_no_credit(result):
    assert credit(result(rivals("for"), column="advertiser=for")) == [12, 0]


@pytest.mark.parametrize(
    "name", ["revenue", "Order Total", "conversion_value", "vlaue", "amount_usd"]
)
def test_a_misnamed_value_is_refused(read, name):
    with pytest.raises(BadInput, match=f"--column '?value={name}"):
        read(journeys(header=HEADER.replace("value", name)))


@pytest.mark.parametrize(
    ("name", "of_ads", "of_sales"),
    [
        ("page_url", "https://news.example/a", "https://shop.example/b"),
        ("referrer", "https://shop.example", "https://news.example"),
        ("email", "ann@shop.example", ""),
        ("ad_id", "17", ""),
        ("advertiser_cost", "0.2", ""),
        ("price", "0.2", ""),
        ("order_id", "", "1234"),
        ("valid", "1", "1"),
        ("converted", "0", "1"),
    ],
)
def test_an_ordinary_extra_column_is_no_reason_to_refuse(read, name, of_ads, of_sales):
    log = journeys(header=HEADER.replace("value", name), more=(of_ads, ""))
    assert len(read(log.replace(",3\n", f",{of_sales}\n")).events) == 4


def test_each_refusal_of_a_log_with_its_own_names_gives_the_options_that_cure_it(read, result):
    text = journeys(header="user_id,timestamp,domain,event,bucket,revenue")
    text = text.replace("impression", "click").replace("conversion", "Purchase")
    text += "a,soon,,page_view,,\n"
    with pytest.raises(BadInput) as refusal:
        read(text)
    columns = re.findall(r"--column (\w+=\w+)", str(refusal.value))
    assert columns == ["device=user_id", "time=timestamp", "site=domain", "value=revenue"]
    events = ["impression=click", "conversion=purchase"]
    with pytest.raises(BadInput, match="--event ignore=page_view"):
        read(text, column=columns, event=events)
    found = result(text, column=columns, event=[*events, "ignore=page_view"])
    assert (credit(found), found["rows_left_out"]["ignored_event"]) == ([6, 6], 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"column": "user_id=device"}, "write one of device"),
        ({"column": ["device=site", "device=time"]}, "two columns"),
        ({"column": "device=nobody"}, 'no column "nobody"'),
        ({"event": "click"}, "write one of impression"),
        ({"event": ["impression=click", "conversion=Click"]}, "two meanings"),
        ({"ignore": "time"}, "needed for time"),
    ],
)
def test_options_that_make_no_sense_are_refused(read, options, cause):
    with pytest.raises(BadInput, match=cause):
        read(journeys(), **options)


def test_the_sheet_is_the_one_with_the_columns_as_the_log_names_them(run, tmp_path):
    cover = [["device", "time", "site", "event"], ["A phone", "When", "Where", "What"]]
    events = [
        ["user", "time", "site", "event", "bucket", "value"],
        [7, 10, "news.example", "impression", 1, ""],
        [7, 90, "shop.example", "conversion", "", 3],
    ]
    write_sheets(path := tmp_path / "log.xlsx", {"About": cover, "Events": events})
    record = run("attribution", data=path, buckets=2, column="device=user", audit=False)
    assert credit(record["result"]) == [0, 3]


def test_a_row_without_an_event_can_be_left_out(read):
    text = journeys() + "a,5,news.example,,,\n"
    with pytest.raises(BadInput, match="--event ignore= and no name"):
        read(text)
    assert len(read(text, event="ignore=").events) == 4


def test_zero_among_long_ids_is_nobody_whatever_the_impressions_hold(read):
    log = journeys(devices=["0", *(f"CAESE{n}" for n in range(10))])
    for more in ("", "1,0,news.example,impression,0,\n"):
        assert len(read(log + more).events) == 10


@pytest.mark.parametrize("bought", ["7.0", "6D92078A-8246-4BA4-AE5B-76104861E7DC"])
def test_a_device_is_one_however_a_system_writes_its_id(read, bought):
    seen = bought.lower().removesuffix(".0")
    log = f"{HEADER}\n{seen},0,news.example,impression,0,\n{bought},9,shop.example,conversion,,3"
    assert wait_s(read(log)) == 9


def test_numbers_that_only_conversions_have_may_be_their_values(read):
    log = journeys(header=HEADER.replace("value", "Umsatz"))
    with pytest.raises(BadInput, match="--column value=Umsatz"):
        read(log)
    assert read(log, column="value=Umsatz").events[0:1].rows["value"][-1] == 3
    for same in (read(log, ignore=["Umsatz"]), read(log.replace("Umsatz", "order_id"))):
        assert same.events[0:1].rows["value"][-1] == 1


def test_two_apps_are_not_taken_for_one_site(read):
    log = journeys().replace("news.example", "com.news.mobile.app")
    with pytest.raises(BadInput, match="is an app's name"):
        read(log.replace("shop.example", "com.shop.mobile.app"))
