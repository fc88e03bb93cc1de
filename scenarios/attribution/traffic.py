"""A log, and four weeks of made-up traffic."""

from typing import NamedTuple

import numpy as np

from parties.attribution.events import ANY, CONVERSION, EVENT, Events
from parties.attribution.options import DAY_S
from scenarios.common.account import Account

_ADVERTISERS = ("books.example", "shoes.example", "travel.example")
_PUBLISHERS = ("news.example", "recipes.example", "sport.example", "video.example")
_DAYS = 28
_BUSY_SHARE, _BUSY_ACTIVITY, _ADS_PER_SALE = 0.01, 20, 8


class Remark(NamedTuple):
    """Something to tell the user, if it concerns any events."""

    events: int
    text: str


class Log(NamedTuple):
    events: Events
    account: Account = Account()
    remarks: tuple[Remark, ...] = ()
    rows_left_out: dict[str, int] | None = None
    """Of a user's log, by cause."""


def expected_counts(devices: int, impressions: int | None) -> tuple[float, float]:
    """Of all the events that `generate_log` makes, and of the conversions among them."""
    if impressions is not None:
        return devices * (impressions + 1), devices
    conversions = devices * (1 + _BUSY_SHARE * (_BUSY_ACTIVITY - 1))
    return conversions * (_ADS_PER_SALE + 1), conversions


def generate_log(
    devices: int, buckets: int, impressions: int | None, rng: np.random.Generator
) -> Log:
    """One device in a hundred is 20 times as active as the rest.

    With `impressions`, each device has just so many of one advertiser's, and then converts there.
    """
    if impressions is None:
        activity = np.where(rng.random(devices) < _BUSY_SHARE, _BUSY_ACTIVITY, 1)
        shown, bought = rng.poisson(_ADS_PER_SALE * activity), rng.poisson(activity)
    else:
        shown, bought = np.full(devices, impressions), np.ones(devices, int)
    owners = np.hstack([np.repeat(np.arange(devices, dtype=np.int32), n) for n in (shown, bought)])
    rows = np.zeros(len(owners), EVENT)
    ads, sales = rows[: shown.sum()], rows[shown.sum() :]

    rows["time_s"] = rng.integers(_DAYS * DAY_S, size=len(rows))
    rows["advertiser"] = rng.choice(len(_ADVERTISERS), len(rows), p=[0.5, 0.3, 0.2])
    if impressions is not None:
        ads["advertiser"] = np.repeat(sales["advertiser"], impressions)
        ads["time_s"] = rng.random(len(ads)) * np.repeat(sales["time_s"], impressions) // 1
    popularity = 1 / np.arange(2, buckets + 2)
    ads["site"] = len(_ADVERTISERS) + rng.integers(len(_PUBLISHERS), size=len(ads))
    ads["bucket"] = rng.choice(buckets, len(ads), p=popularity / popularity.sum())
    sales["site"] = sales["advertiser"]
    sales["bucket"], sales["advertiser"] = CONVERSION, ANY
    sales["value"] = np.ceil(rng.lognormal(1.5, 0.7, len(sales)))

    # With very few devices, an advertiser may have no customer, and is then no conversion site.
    has_none = np.bincount(sales["site"], minlength=len(_ADVERTISERS)) == 0
    order = np.argsort(has_none, kind="stable")
    renumbered = np.argsort(order)
    sales["site"], ads["advertiser"] = renumbered[sales["site"]], renumbered[ads["advertiser"]]
    sites = (*(_ADVERTISERS[number] for number in order), *_PUBLISHERS)
    return Log(Events.of(owners, rows, devices, sites, int(np.sum(~has_none))))
