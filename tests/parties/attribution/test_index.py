"""The index against the specification's way, which reads every impression at each conversion."""

import random
from types import SimpleNamespace

import pytest

from parties.attribution import Browser, index
from tests.parties.attribution.test_browser import DAY_S, DRAWN, FIXED, SERVICE, buy, show

SITES = [f"{name}.example" for name in "abc"]


class Scan:
    """Stands in for a browser's index, and reads the browser's own list."""

    count = 0

    def __init__(self, browser):
        self.browser = browser

    def add(self, impression, epoch):
        pass

    def match(self, conversion, epochs):
        found = {}
        for epoch in epochs:
            own = [
                (each.priority, each.time_s, -place, each)
                for place, each in enumerate(self.browser._impressions)
                if self.browser._epoch(each.time_s) == epoch and matches(each, conversion)
            ]
            if own:
                found[epoch] = SimpleNamespace(best=own, sites={each[-1].site for each in own}.copy)
        return found


def matches(impression, conversion):
    filters = (
        (conversion.site, impression.conversion_sites),
        (conversion.caller, impression.conversion_callers),
        (impression.match_value, conversion.match_values),
        (impression.site, conversion.impression_sites),
        (impression.intermediary or impression.site, conversion.impression_callers),
    )
    age_s = conversion.time_s - impression.time_s
    is_live = age_s <= impression.lifetime_s and age_s <= conversion.lookback_s
    return is_live and all(value in allowed for value, allowed in filters if allowed)


def random_calls(rng):
    """Times tie, fall on the end of a lifetime, and sometimes go back."""

    def some(**choices):
        return {name: rng.choice(own) for name, own in choices.items() if rng.random() < 0.25}

    now_s, lists = 100 * DAY_S, [SITES[:1], SITES[1:], SITES[2:]]
    for _ in range(150):
        now_s += rng.choice([0, 0, 0, 0, 1, 1, 2, -1]) * DAY_S // 2
        site, caller, kind = rng.choice(SITES), rng.choice([None, None, *SITES]), rng.random()
        if kind < 0.6:
            options = some(lifetimeDays=[1, 3], priority=[-1, 1], matchValue=[1, 2])
            options |= some(conversionSites=lists, conversionCallers=lists)
            options["histogramIndex"] = rng.randrange(4)
            yield "save_impression", (now_s, site, options, caller)
        elif kind < 0.98:
            options = some(lookbackDays=[1, 2, 9], matchValues=[[0], [1, 2]], epsilon=[0.1, 0.3])
            options |= some(impressionSites=lists, impressionCallers=lists)
            options |= {"aggregationService": SERVICE, "histogramSize": 4, "maxValue": 20}
            options |= {"value": rng.randint(1, 20), "credit": [4, 2, 1][: rng.randint(1, 3)]}
            yield "measure_conversion", (now_s, site, options, caller)
        elif kind < 0.99:
            yield "clear_impressions_for_site", (site,)
        else:
            yield "clear_browsing_history", (now_s, [site], rng.random() < 0.5)


@pytest.mark.parametrize("seed", range(20))
def test_the_index_gives_the_histograms_and_budgets_of_a_full_scan(seed):
    indexed, scanning = (Browser(DRAWN, random.Random(seed)) for _ in range(2))
    for name, arguments in random_calls(random.Random(seed)):
        scanning._index = Scan(scanning)
        assert getattr(indexed, name)(*arguments) == getattr(scanning, name)(*arguments)
        assert indexed._left == scanning._left
    assert indexed._left


@pytest.mark.parametrize(("publishers", "budget"), [(3, 10**12), (500, 10**6)])
def test_a_conversion_reads_few_of_a_busy_browsers_impressions(monkeypatch, publishers, budget):
    read, is_open_to = [], index._is_open_to
    monkeypatch.setattr(index, "_is_open_to", lambda *both: read.append(1) or is_open_to(*both))
    budgets = "perSitePrivacyBudget", "globalPrivacyBudgetPerEpoch", "impressionSiteQuotaPerEpoch"
    browser = Browser(FIXED | dict.fromkeys(budgets, budget))
    for number in range(500):
        show(browser, 100 + number / 1000, f"news-{number % publishers}")
        buy(browser, 100 + number / 1000, "shop")
    assert 500 <= len(read) <= 5 * 500
