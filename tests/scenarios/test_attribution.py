from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from parties.attribution import Browser

HEADER = "device,time,site,event,bucket,value\n"
LOG = """\
ann,2026-03-01 09:00,news.example,impression,0,
ann,2026-03-01 09:00:30,sport.example,impression,1,
ann,2026-03-01 09:01,shop.example,conversion,,10
ann,2026-03-01 09:02,shop.example,conversion,,10
bo,2026-03-02 10:00,www.shop.example,conversion,,7
bo,2026-03-03 10:00,news.example,impression,2,
cy,2026-03-05 12:00,https://shop.example/cart,Conversion,,40
cy,2026-03-01 12:00,news.example,impression,2,
cy,2026-03-06 12:00,travel.example,conversion,,3
"""
SMALL = {"devices": 150, "min_batch": 5, "audit": False}


@pytest.fixture
def log(tmp_path):
    def log(text=HEADER + LOG):
        (path := Path(tmp_path, "log.csv")).write_text(text)
        return path

    return log


def test_a_log_that_can_be_followed_by_hand(run, log):
    record = run("attribution", data=log(), buckets=3, min_batch=2, budget=400, epsilon=400)
    result, shop = record["result"], record["result"]["histograms"]["shop.example"]
    assert record["status"] == "ok"
    assert shop["unclamped"] == [0, 20, 40]
    assert shop["unbudgeted"] == [0, 20, 15]
    assert shop["true"] == shop["released"] == [0, 10, 15]
    assert result["histograms"]["travel.example"]["released"] is None
    counts = "reports", "reports_zeroed_by_budget", "reports_unmatched", "values_clamped"
    assert [result[key] for key in counts] == [5, 1, 1, 1]
    changes = {cause: round(63 * share) for cause, share in result["error"].items() if share}
    assert changes == {"clamping": 25, "budgets": 10, "too_few_reports": 3}
    assert result["largest_error"] == "clamping"


@pytest.mark.parametrize(
    ("options", "true"),
    [
        ({"credit": "3,2"}, [8, 12, 15]),
        ({"lookback_days": 3}, [0, 20, 0]),
        ({"max_value": 100}, [0, 20, 40]),
        ({"quota": 0.7}, [0, 10, 0]),
        ({"global_budget": 0.7}, [0, 10, 0]),
    ],
)
def test_each_option_moves_the_histogram(run, log, options, true):
    record = run("attribution", data=log(), buckets=3, min_batch=1, budget=2, **options)
    assert (record["status"], record["result"]["histograms"]["shop.example"]["true"]) == (
        "ok",
        true,
    )


def test_an_impression_counts_only_for_its_advertiser(run, log):
    text = (
        "device,time,site,event,bucket,advertiser\n1,0,news.example,impression,0,\n"
        "1,5,news.example,impression,1,a.example\n"
        "1,9,a.example,conversion,,\n1,9,b.example,conversion,,\n"
    )
    histograms = run("attribution", data=log(text), buckets=2, min_batch=1)["result"]["histograms"]
    assert [own["true"] for own in histograms.values()] == [[0, 1], [1, 0]]


def test_every_conversion_sends_a_report_of_one_size(run):
    record = run("attribution", **SMALL)
    result, sent = record["result"], record["parties"]["device"]
    assert min(result["reports_unmatched"], result["reports_zeroed_by_budget"]) > 0
    assert sent["messages_sent"] == result["reports"] == result["accepted"]
    assert sent["bytes_sent"] % result["reports"] == 0


def test_each_helper_adds_the_whole_noise(run):
    options = {"buckets": 1000, "max_value": 3, "epsilon": 0.5}
    result = run("attribution", devices=30, min_batch=1, **options)["result"]
    noise = [np.subtract(own["released"], own["true"]) for own in result["histograms"].values()]
    assert np.var(noise) == pytest.approx(2 * stats.dlaplace.var(1 / 12), rel=0.1)


def test_a_browser_that_overspends_fails_the_check(run, monkeypatch):
    monkeypatch.setattr(Browser, "_budget_left", lambda self, key: 10**6)
    assert run("attribution", **SMALL)["checks"]["no device spent more than any budget"] is False


@pytest.mark.parametrize("buckets", [1, 8])
def test_a_device_that_sends_more_than_the_bound_is_rejected(run, buckets):
    record = run("attribution", **SMALL, buckets=buckets, faults=["cheat:device:0.2:out-of-range"])
    result = record["result"]
    assert record["status"] == "ok"
    assert result["rejected"]["bad-proof"] == result["reports"] - result["accepted"] > 10


def test_the_budget_stops_a_site_that_asks_again_and_again(run, log):
    text = f"{HEADER}1,0,news.example,impression,0,\n1,9,shop.example,conversion,,15\n"
    faults = ["cheat:site:1:ask-again"]
    record = run("attribution", data=log(text), min_batch=1, epsilon=0.25, faults=faults)
    result = record["result"]
    assert (record["status"], result["asked_again"], result["answered_again"]) == ("ok", 100, 3)


def test_lost_reports_are_a_cause_of_their_own(run):
    record = run("attribution", **SMALL, epsilon=4000, budget=10**6, faults=["drop:device:0.5"])
    assert (record["status"], record["result"]["largest_error"]) == ("ok", "lost_reports")
    assert record["result"]["error"]["lost_reports"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.slow
def test_cohorts_and_ray_change_nothing(run):
    options = SMALL | {"credit": "2,1,1"}
    whole, on_ray = (
        run("attribution", **options),
        run("attribution", **options, cohort=7, backend="ray"),
    )
    assert (on_ray["result"], on_ray["digest"]) == (whole["result"], whole["digest"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,5,shop.example,click,,1", "is neither"),
        ("a,5,Shop,conversion,,1", "is not a site"),
        ("a,,shop.example,conversion,,1", 'a blank in column "time"'),
        ("a,5,shop.example,conversion,,-4", "Leave out refunds"),
        ("a,5,shop.example,conversion,,much", '"much"'),
        ("a,5,news.example,impression,1.5,", "is not a whole number"),
        ("a,5,news.example,impression,8,", "raise --buckets"),
        ("a,2026-03-01,news.example,impression,1,", "as the conversions' times are"),
        ("a,5,news.example,impression,,", 'a blank in column "bucket"'),
        ("a,1772355600000,shop.example,conversion,,1", "all be in one unit"),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(partysim, log, row, cause):
    text = f"{HEADER}a,1,news.example,impression,0,\na,2,shop.example,conversion,,1\n{row}\n"
    code, _, errors = partysim("run", "attribution", "--data", log(text))
    assert code == 2
    assert cause in errors


def shop(record):
    return record["result"]["histograms"]["shop.example"]


def test_a_tiny_run_keeps_its_error_out_of_the_words_on_leaks_and_warns_once(run):
    record = run("attribution", devices=3, min_batch=1, audit=False)
    words, (warning,) = record["conclusion"], record["warnings"]
    assert "private" not in words
    assert "333 times the attributable value" in words["useful"]
    assert warning not in words["useful"]


def test_at_the_same_time_an_impression_comes_first_in_either_order(run, log):
    rows = [
        "a,2026-03-01,news.example,impression,1,\n",
        "a,2026-03-01,shop.example,conversion,,5\n",
    ]
    for ordered in (rows, rows[::-1]):
        record = run("attribution", data=log(HEADER + "".join(ordered)), buckets=2, min_batch=1)
        assert shop(record)["true"] == [0, 5]
        assert "the same device and time" in record["conclusion"]["private"]


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        (HEADER.replace("value", "order_id") + LOG, {}, 'no column "value"'),
        (HEADER + 10 * LOG.replace(",,7", ",,n/a"), {}, "conversions have no value"),
        (HEADER + LOG, {"epsilon": 0.7, "budget": 0.7, "max_value": 12}, "ε = 0.700001"),
    ],
    ids=["no values", "a missing value", "unpayable"],
)
def test_what_would_mislead_is_warned_of(run, log, text, options, warning):
    def is_warned(text, **options):
        warnings = run("attribution", data=log(text), min_batch=1, **options)["warnings"]
        return any(warning in each for each in warnings)

    assert is_warned(text, **options)
    assert not is_warned(HEADER + LOG)


def test_asking_again_adds_no_attributable_value(run):
    plain, asked = (
        run("attribution", **SMALL, faults=faults)["result"]["histograms"]
        for faults in ([], ["cheat:site:1:ask-again"])
    )
    assert [each["unclamped"] for each in plain.values()] == [
        each["unclamped"] for each in asked.values()
    ]


def test_with_nothing_to_attribute_no_error_is_a_share(run):
    result = run("attribution", **SMALL, impressions=0)["result"]
    assert {*result["error"].values(), result["largest_error"]} == {None}


def test_a_logs_histograms_are_drawn_in_its_folder_and_not_in_its_report(
    run, log, tmp_path, reports
):
    run("attribution", data=log(), min_batch=1, out=tmp_path / "out")
    assert "True, after budgets" in (tmp_path / "out/histograms/shop.example.svg").read_text()
    report = (tmp_path / "out/report.html").read_text()
    assert "shop.example" not in report
    assert "the share that the budgets zeroed" not in report
    assert "Zeroed, %" in (tmp_path / "out/budgets.svg").read_text()


def test_helpers_that_disagree_on_the_batch_are_not_taken_for_too_few_reports(run, tmp_path):
    (path := tmp_path / "deny.py").write_text(
        "async def deny(me, honest):\n"
        "    me.on_send(lambda to, topic, payload: False if 'enough' in topic else payload)\n"
        "    return await honest()\n"
    )
    record = run("attribution", devices=30, min_batch=1, adversary=[f"helper-1:{path}:deny"])
    assert record["status"] == "aborted"
    assert "one lies" in record["reason"]
