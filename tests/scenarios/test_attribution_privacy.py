"""Logs that differ in one browser's impressions: what is released, and what the page shows."""

import random
import re
import sys

import numpy as np
import pytest

from engine import BadInput
from parties.attribution.options import DAY_S
from scenarios.attribution import attribution  # noqa: F401  It loads the module that is patched.

HEADER = "device;time;site;event;bucket;value;advertiser\n"
OTHERS = {
    "seconds": """\
bo;1.500;news.example;impression;1;;
bo;200000;shop.example;conversion;;7;
ann;100000;bücher.example;conversion;;15;
ann;300000;shop.example;conversion;;9;
ann;300600;shop.example;conversion;;15;
""",
    "dates": """\
bo;01/03/2026 08:00;news.example;impression;1;;
bo;13/03/2026 09:00;shop.example;conversion;;7;
ann;04/03/2026 09:00;bücher.example;conversion;;15;
ann;05/03/2026 09:00;shop.example;conversion;;15;
""",
    "dates in doubt": """\
bo;01/03/2026;news.example;impression;1;;
bo;2026-03-05;shop.example;conversion;;7;
""",
    "dates as numbers": """\
bo;20260228;news.example;impression;1;;
bo;20260302;shop.example;conversion;;7;
""",
}
TIMES = {
    "seconds": ["0", "2,5", "99000.5", "1e5", "300300", "900000", "-5000000"],
    "dates": ["13/01/2026", "03/13/2026", "2026-03-04 10:00", "3 Mar 2026", "01/01/2027"],
    "dates in doubt": ["13/01/2026", "01/13/2026"],
    "dates as numbers": ["5", "20260301", "2026-03-01"],
}
CELLS = {
    "device": ["ann", "ann", "newcomer"],
    "site": ["a.example", "https://WWW.Shop.example/x", "bücher.example"],
    "bucket": ["0", "7", "7", "2.0", "3,0", "8"],
    "value": ["", "2,5", "1.5", "much"],
    "advertiser": ["", "", "shop.example", "other.example"],
}


@pytest.fixture
def release(run, tmp_path, monkeypatch):
    """For a log: all that parties are given or can see, but the sums; and the result."""
    module, given = sys.modules["scenarios.attribution.script"], []
    cast = module._cast

    def spy(script, setup, events, *others):
        bo = events[0:1]
        given[:] = setup, len(events), bo.sites, bo.rows.tolist()
        cast(script, setup, events, *others)

    monkeypatch.setattr(module, "_cast", spy)

    def release(content, **options):
        (path := tmp_path / "log.csv").write_bytes(content)
        record = run("attribution", data=path, min_batch=1, **options)
        assert record["status"] == "ok"
        costs = {name: (own["count"], own["bytes_sent"]) for name, own in record["parties"].items()}
        sizes = {site: len(own["released"]) for site, own in record["result"]["histograms"].items()}
        return (*given, costs, sizes, record["virtual_time_s"]), record["result"]

    return release


def loss(one, other):
    """The largest privacy loss towards a site. With one seed, both results have the same noise."""
    pairs = zip(one["histograms"].values(), other["histograms"].values(), strict=True)
    moved = max(np.abs(np.subtract(a["released"], b["released"])).sum() for a, b in pairs)
    return moved / one["noise_scale"]


def impressions(rng, time):
    """Of one browser at one moment, and so in one epoch."""
    device, rows = rng.choice(CELLS["device"]), ""
    for _ in range(rng.randint(1, 2)):
        site, bucket, value, advertiser = map(rng.choice, list(CELLS.values())[1:])
        rows += f"{device};{time};{site};impression;{bucket};{value};{advertiser}\n"
    return rows.encode(rng.choice(["utf-8"] * 5 + ["cp1252"]))


@pytest.mark.parametrize("spelling", OTHERS)
@pytest.mark.parametrize(
    ("lookback_days", "rounds"),
    [(30, 1), *(pytest.param(days, 4, marks=pytest.mark.slow) for days in (1, 30))],
)
def test_one_browsers_impressions_move_only_the_sums_and_within_epsilon(
    release, spelling, lookback_days, rounds
):
    rng, released = random.Random(lookback_days + rounds), []
    for time in [None, *TIMES[spelling] * rounds]:
        own = impressions(rng, time) if time else b""
        try:
            content = HEADER.encode() + own + OTHERS[spelling].encode()
            time_format = "%Y%m%d" if spelling == "dates as numbers" else None
            released.append(release(content, lookback_days=lookback_days, time_format=time_format))
        except BadInput:
            assert time or spelling == "dates in doubt"
    assert not released if spelling == "dates in doubt" else len(released) > 1
    for seen, result in released:
        assert seen == released[0][0]
        assert loss(result, released[0][1]) <= result["epsilon_per_site"] / 2
        assert all(loss(result, other) <= result["epsilon_per_site"] for _, other in released)


@pytest.mark.parametrize(
    "row",
    [
        b"ann;5;news.example;impression;7;;\n",
        b"ann;9000000;news.example;impression;0;;\n",
        b"ann;5;news.example;impression;0;2,5;\n",
        b"newcomer;5;a.example;impression;0;;b.example\n",
    ],
    ids=["a last bucket", "a late time", "a decimal comma", "a new browser and new sites"],
)
def test_an_odd_impression_is_read_and_changes_nothing_else(release, row):
    others = OTHERS["seconds"].encode()
    assert release(HEADER.encode() + row + others)[0] == release(HEADER.encode() + others)[0]


def test_a_stray_byte_cannot_rename_a_site(release):
    log = (HEADER + OTHERS["seconds"]).encode()
    with pytest.raises(BadInput, match="--encoding"):
        release(log + b"\xe9;5;a.example;impression;0;;\n")


def log_of(*events):
    """Of one browser. Each is a time, and then a bucket or a value."""
    rows = [
        f"a;{time_s};shop.example;conversion;;{number};\n"
        if kind == "buys"
        else f"a;{time_s};news.example;impression;{number};;\n"
        for time_s, kind, number in events
    ]
    return (HEADER + "".join(rows)).encode()


def test_with_a_short_lookback_a_replacement_costs_all_of_the_stated_epsilon(release):
    sales = [(10, "buys", 15), (20, "buys", 15)]
    one, other = (
        release(log_of((0, "sees", bucket), *sales), lookback_days=1)[1] for bucket in (0, 1)
    )
    assert loss(one, other) == one["epsilon_per_site"] == 2


def test_with_a_long_lookback_a_replacement_costs_nearly_as_much(release):
    """Each set pays for another conversion, and takes its credit from an earlier epoch."""
    now_s = 16 * DAY_S
    shared = [(0, "sees", 0), (9, "buys", 1), (8 * DAY_S, "sees", 1)]
    shared += [(now_s + 20, "buys", 1000), (now_s + 40, "buys", 998)]
    one, other = (
        release(log_of(own, *shared), max_value=1000)[1]
        for own in ((now_s + 10, "sees", 2), (now_s + 30, "sees", 3))
    )
    assert loss(one, other) == 1.998
    assert one["epsilon_per_site"] == 2


CROWD = "".join(
    f"d{n};{1700000000 + n};news.example;impression;{n % 2};;\n"
    f"d{n};{1700050000 + n};shop.example;conversion;;3;\n"
    for n in range(120)
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "person",
    [
        "d7;1700051234;clinic.example;conversion;;1;\n",
        "d7;1700000007;clinic.example;conversion;;0.5;\n",
        "x;1700051234;shop.example;conversion;;;\n",
    ],
    ids=["a site's only conversion", "a tie and a fraction", "unmatched and blank"],
)
def test_the_shared_words_and_errors_do_not_show_one_person(run, tmp_path, reports, person):
    shown = []
    for name, text in (("without", CROWD), ("with", CROWD + person)):
        (path := tmp_path / "log.csv").write_text(HEADER + text)
        record = run("attribution", data=path, epsilon=100, budget=1000, out=tmp_path / name)
        page = (tmp_path / name / "report.html").read_text()
        assert not re.search(r"51,?234|Zeroed, %|pictures? that may", page)
        causes = [key for key, share in record["result"]["widespread_error"].items() if share]
        words = {key: text for key, text in record["conclusion"].items() if key != "private"}
        shown.append((record["warnings"], words, causes))
    assert shown[0] == shown[1]


@pytest.fixture
def page(run, tmp_path, reports):
    """A log's page, less the times that this computer took."""

    def page(text, **options):
        (path := tmp_path / "log.csv").write_text(HEADER + text)
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}"
        assert run("attribution", data=path, out=out, **options)["status"] == "ok"
        source = (out / "report.html").read_text()
        return re.sub(r"(?<![\d.])(?<!about )[\d.]+ [nµm]?s\b", "", source)

    return page


@pytest.mark.slow
def test_the_page_is_the_same_whenever_one_person_converts(page):
    first, *others = (
        page(CROWD + f"x;{time_s};clinic.example;conversion;;1;\n", audit=False)
        for time_s in (1700049000, 1700050500, 1701234567)
    )
    assert others == [first, first]
    assert "Virtual time, which follows from when people acted." in first


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "options"),
    [((300, 9000), {}), ((2100, 3900), {"max_value": 1000, "epsilon": 0.25})],
    ids=["in a share of all value", "in the attack on the release"],
)
def test_the_page_does_not_tell_what_the_best_customer_spent(page, values, options):
    def log(value):
        sales = "".join(
            f"d7;{1700050200 + n};shop.example;conversion;;{value / 4};\n" for n in range(4)
        )
        return CROWD + sales

    one, other = (page(log(value), **options) for value in values)
    assert one == other


def test_one_persons_many_conversions_are_no_widespread_error(release):
    sales = "".join(f"d7;{1700050200 + n};shop.example;conversion;;99;\n" for n in range(20))
    _, result = release((HEADER + CROWD + sales).encode(), audit=False)
    assert result["error"]["clamping"] > 0.5
    assert [cause for cause, share in result["widespread_error"].items() if share] == ["noise"]
