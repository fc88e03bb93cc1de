"""What each report should hold, worked out from the log without `Browser`.

It adds up what each budget has paid, where the browser counts down. It takes from a device only the
start of its epochs, which is random. Credit is left unrounded.
"""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from parties.arrays import Floats
from parties.attribution.device import Reported
from parties.attribution.events import ANY, CONVERSION, Events
from parties.attribution.options import DAY_S
from parties.attribution.task import EPOCH_DAYS, Setup
from parties.crypto.field import Integers

NO_EPOCH = -(2**31)
_EPOCH_S = EPOCH_DAYS * DAY_S
Touch = tuple[float, int, int]
"""Minus an impression's time, its row and its bucket. The least gets credit first."""


class Due(NamedTuple):
    """By report and bucket: the share of the conversion's value that is credited there."""

    unbudgeted: Floats
    allowed: Floats
    touches: Floats
    """How many impressions share in what is allowed. Rounding moves each by less than 1."""
    epochs: Integers
    """By report alone: the last epoch that paid for it, or `NO_EPOCH`."""


@dataclass
class _Week:
    """What counts of the impressions for one advertiser, or for any, in one epoch."""

    touches: list[Touch] = field(default_factory=list)
    """The last few, in order."""
    last_shown_s: dict[int, float] = field(default_factory=dict)
    """By publisher."""


class _Device:
    """Is told of a device's events in the order of their times."""

    def __init__(self, setup: Setup, start_s: float) -> None:
        self._setup, self._start_s = setup, start_s
        self._lookback_s = setup.lookback_days * DAY_S
        self._weeks: dict[int, dict[int, _Week]] = {}
        """By epoch and advertiser."""
        self._spent: dict[object, int] = {}

    def see(self, row: int, time_s: float, publisher: int, bucket: int, advertiser: int) -> None:
        week = self._weeks.setdefault(self._epoch(time_s), defaultdict(_Week))[advertiser]
        week.last_shown_s[publisher] = time_s
        insort(week.touches, (-time_s, row, bucket))
        del week.touches[len(self._setup.credit) :]

    def convert(self, now_s: float, site: int, value: int) -> tuple[list[Touch], list[Touch], int]:
        """The last touches, those in epochs that pay, and the last such epoch."""
        touches, paid, last_paid = [], [], NO_EPOCH
        for epoch, by_advertiser in reversed(self._weeks.items()):
            if now_s > self._start_s + (epoch + 1) * _EPOCH_S + self._lookback_s:
                break
            weeks = [by_advertiser[each] for each in (ANY, site) if each in by_advertiser]
            own = [t for week in weeks for t in week.touches if now_s <= self._lookback_s - t[0]]
            touches += own
            if own and self._charge(epoch, now_s, site, value, self._publishers(weeks, now_s)):
                paid += own
                last_paid = max(last_paid, epoch)
        return sorted(touches), sorted(paid), last_paid

    def _publishers(self, weeks: list[_Week], now_s: float) -> Iterator[int]:
        for week in weeks:
            for publisher, time_s in week.last_shown_s.items():
                if now_s <= time_s + self._lookback_s:
                    yield publisher

    def _charge(
        self, epoch: int, now_s: float, site: int, value: int, publishers: Iterator[int]
    ) -> bool:
        """Whether the epoch can pay. If so, it does."""

        def cost(sensitivity: int) -> int:
            return math.ceil(sensitivity / (2 * task.max_value / task.epsilon) * 1_000_000)

        setup, task = self._setup, self._setup.tasks[site]
        is_single = self._epoch(now_s - self._lookback_s) == self._epoch(now_s)
        full = cost(2 * value)
        charges: Iterator[tuple[object, int, int]] = chain(
            [
                ((epoch, "site", site), cost(value) if is_single else full, setup.budget),
                (epoch, full, setup.global_budget),
            ],
            (((epoch, "quota", each), full, setup.quota) for each in publishers),
        )
        totals = {}
        for key, amount, limit in charges:
            totals[key] = self._spent.get(key, 0) + amount
            if totals[key] > limit:
                return False
        self._spent.update(totals)
        return True

    def _epoch(self, time_s: float) -> int:
        return int((time_s - self._start_s) // _EPOCH_S)


def work_out(setup: Setup, events: Events, reported: Reported, values: list[int]) -> Due:
    """`values` has each report's, as clamped."""
    unbudgeted, allowed, shared = np.zeros((3, *reported.histograms.shape))
    due = Due(unbudgeted, allowed, shared, np.full(len(reported.rows), NO_EPOCH))
    listed, starts = events.rows.tolist(), events.starts.tolist()
    reporters, unread = events.device_of(reported.rows).tolist(), 0
    for report, (row, reporter) in enumerate(zip(reported.rows.tolist(), reporters, strict=True)):
        if report == 0 or reporter != reporters[report - 1]:
            device = _Device(setup, float(reported.epoch_starts_s[reporter]))
            unread = starts[reporter]
        for earlier in range(unread, row):
            time_s, publisher, bucket, _, advertiser = listed[earlier]
            if bucket != CONVERSION:
                device.see(earlier, time_s, publisher, bucket, advertiser)
        unread = row
        now_s, site, *_ = listed[row]
        touches, paid, due.epochs[report] = device.convert(now_s, site, values[report])
        for bucket, share in _shares(setup, touches):
            due.unbudgeted[report, bucket] += share
        for bucket, share in _shares(setup, paid):
            due.allowed[report, bucket] += share
            due.touches[report, bucket] += 1
    return due


def _shares(setup: Setup, touches: list[Touch]) -> list[tuple[int, float]]:
    weights = setup.credit[: len(touches)]
    return [(touch[2], own / sum(weights)) for touch, own in zip(touches, weights, strict=False)]
