"""Decides the century of a year that is written with two digits.

Programs disagree: 52 is 1952 to a spreadsheet, and 2052 to `strptime`. Today's date has no say
here, or a run would not replay.
"""

import re
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parties.arrays import Floats

DAY_S = 86_400.0
UNCLEAR_YEARS = range(2035, 2069)
"""As likely a birth as a due date. Earlier years are of this century, later ones of the last."""
_BIRTH = re.compile(r"birth|geburt|naissance|nacim|nasci|(?<![a-z])(?:dob|born)(?![a-z])", re.I)
_LAST_YEAR_OF_BIRTH = 2026
"""That of this release. A later birth may be one of the last century."""
_DAY_OF_1970 = date(1970, 1, 1).toordinal()
_FAR_S = 150 * 365 * DAY_S
_NO_END_S = date(9999, 1, 1).toordinal() * DAY_S


def in_century(seconds: Floats, has_short_year: NDArray[np.bool_] | bool, last_year: int) -> Floats:
    """Moves dates with short years into the hundred years that end with `last_year`.

    If that is 0, they stay in 1969 to 2034, and any other is NaN.
    """
    seconds = seconds.copy()
    is_open = np.isfinite(seconds) & has_short_year
    years = years_of(seconds[is_open])
    if not last_year:
        seconds[is_open] = np.where(np.isin(years, UNCLEAR_YEARS), np.nan, seconds[is_open])
        return seconds
    months = _days_of(seconds[is_open]).astype("datetime64[M]")
    moved = months + 1200 * ((last_year - years) // 100)
    seconds[is_open] += midnight_seconds(moved) - midnight_seconds(months)
    return seconds


def may_be_earlier(seconds: Floats, name: str) -> NDArray[np.bool_]:
    """Which of a column's dates from 2020 on may as well be a hundred years earlier.

    So may a birth in the future, and the 25 among 75, 88 and 03: no dates lead up to it.
    """
    is_date = np.isfinite(seconds)
    years = np.zeros(len(seconds), np.int64)
    years[is_date] = years_of(seconds[is_date])
    is_late = years >= 2020
    earlier = years[is_date & ~is_late]
    if len(earlier) >= max(is_late.sum(), 1) and earlier.min() < 2000 and earlier.max() < 2010:
        return is_late
    return (years > _LAST_YEAR_OF_BIRTH) & bool(_BIRTH.search(name))


def is_far_off(seconds: Floats) -> NDArray[np.bool_]:
    """Which dates lie centuries from the rest, as 0203 does from 2023. 9999 is meant: no end."""
    dates = seconds[seconds < _NO_END_S]
    if len(dates) < 10 or np.ptp(dates) <= _FAR_S:
        return np.zeros(len(seconds), np.bool_)
    low, high = np.quantile(np.unique(dates), [0.1, 0.9], method="nearest")
    margin = max(_FAR_S, 5 * (high - low))
    is_far = (seconds < low - margin) | (seconds > high + margin)
    return np.asarray(is_far & (seconds < _NO_END_S))


def last_year_within(low_s: float | None, high_s: float | None) -> int:
    """For dates between these bounds. Spare years go to both sides, so that outliers stay near."""
    if low_s is None:
        return 0 if high_s is None else _year_of(high_s)
    if high_s is None:
        return _year_of(low_s) + 99
    return max(_year_of(high_s), _year_of((low_s + high_s) / 2) + 50)


def last_year_beside(short_s: Floats, full_s: Floats) -> int:
    """That which puts most dates with short years into years that some date has in full."""
    full_years = years_of(full_s)
    candidates = np.arange(1950, 2150)
    short_years = np.unique(years_of(short_s))
    placed = candidates[:, np.newaxis] - (candidates[:, np.newaxis] - short_years) % 100
    hits = np.isin(placed, full_years).sum(axis=1)
    best = candidates[hits == hits.max()]
    return int(best[np.argmin(np.abs(best - np.median(full_years) - 50))])


def years_of(seconds: Floats) -> NDArray[np.int64]:
    return _days_of(seconds).astype("datetime64[Y]").astype(np.int64) + 1970


def midnight_seconds(days: NDArray[Any]) -> Floats:
    """Days count from 1, as in `date.toordinal`."""
    return (days.astype("datetime64[D]").astype(np.float64) + _DAY_OF_1970) * DAY_S


def _year_of(seconds: float) -> int:
    return int(years_of(np.array([seconds]))[0])


def _days_of(seconds: Floats) -> NDArray[Any]:
    return ((seconds // DAY_S).astype(np.int64) - _DAY_OF_1970).astype("datetime64[D]")
