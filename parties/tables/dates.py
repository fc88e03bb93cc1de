"""Reads dates, with or without a time of day, as seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from parties.arrays import Floats
from parties.tables.centuries import DAY_S, in_century, may_be_earlier, midnight_seconds
from parties.tables.columns import Column
from parties.tables.formats import is_text

MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    name[:length]: number
    for number, name in enumerate(MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
MOMENT = re.compile(
    r"""
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]*\ )?
    (?P<day>(?:19|20)\d{6} | \d\d?[a-z]{3}\d{4} | (?:[a-z\d]{1,9}[-/.,\ ]{1,3}){2} (?:\d{4}|\d\d?))
    (?:(?:t|,?\ +|\ at\ )
        (?P<hour>[01]?\d|2[0-3]) : (?P<minute>[0-5]\d) (?::(?P<second>[0-5]\d(?:[.,]\d+)?))?
        \s*(?P<half>[ap]m)?
        \s*(?:z|utc|gmt)? (?:(?P<sign>[-+]) (?P<zone_hour>\d\d) :? (?P<zone_minute>\d\d)?)?
    )?
    """,
    re.VERBOSE,
)
ISO_MOMENT = re.compile(r"[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII)
"""The commonest spelling, of which numpy reads a whole column at once."""
ORDERS = ("dmy", "mdy", "ymd")
MOSTLY_DATES = 0.75
"""Whole numbers are YYYYMMDD with slips if this share of them are dates. Of others, 4% are."""


def readings_by_order(column: Column, last_year: int = 0) -> Floats:
    """Each value's seconds under each of `ORDERS`. `last_year` is as for `in_century`."""
    readings, has_short_year = spelt_dates(column.values)
    return in_century(readings, has_short_year, last_year)


def spelt_dates(texts: Sequence[str]) -> tuple[Floats, NDArray[np.bool_]]:
    """Each text's seconds under each of `ORDERS`, and whether its century is still open."""
    readings = np.tile(_iso_seconds(texts), (len(ORDERS), 1))
    has_short_year = np.zeros(len(texts), np.bool_)
    for code in np.flatnonzero(np.isnan(readings[0])).tolist():
        if moment := MOMENT.fullmatch(texts[code].lower()):
            midnights, has_short_year[code] = _midnights_s(moment["day"])
            clock_s = _clock_s(moment)
            readings[:, code] = [midnight + clock_s for midnight in midnights]
    return readings, has_short_year


def date_order(column: Column) -> str:
    """Of day, month and year, if the column's dates can be read in only one. Otherwise empty."""
    fits = [not np.isnan(each[column.present]).any() for each in spelt_dates(column.values)[0]]
    orders = list(compress(ORDERS, fits))
    # A date without dashes is never read year first: its "ymd" reading is the "dmy" one again.
    return orders[0] if len(orders) == 1 or orders == ["dmy", "ymd"] else ""


def plain_dates(column: Column, last_year: int = 0) -> Floats:
    """For each distinct value, its seconds if it is a date in one order only. Otherwise NaN."""
    readings, has_short_year = spelt_dates(column.values)
    earliest, latest = np.fmin.reduce(readings), np.fmax.reduce(readings)
    return in_century(np.where(earliest == latest, earliest, np.nan), has_short_year, last_year)


def are_dates(texts: Sequence[str]) -> NDArray[np.bool_]:
    """For each text, whether it is a date in any order."""
    return np.asarray(np.isfinite(spelt_dates(texts)[0]).any(axis=0))


def read_dates(column: Column, usual_order: str = "", last_year: int = 0) -> Floats | None:
    """Seconds or NaN for each row, or None if the column does not hold dates."""
    readings, has_short_year = spelt_dates(column.values)
    readings[:, ~column.present] = np.nan
    readable = ~np.isnan(readings)
    fits = np.array([each.any() and each[column.present].all() for each in readable])
    if usual_order in ORDERS and fits[ORDERS.index(usual_order)]:
        fits = np.array(ORDERS) == usual_order
    fitting = readings[fits]
    if not len(fitting):
        are_numbers = all(map(str.isdecimal, compress(column.values, column.present)))
        if not are_numbers or readable[0].sum() >= MOSTLY_DATES * column.present.sum():
            column.refuse_strays(readable, "date")
        return None
    if (disputed := np.ptp(fitting, axis=0) > 0).any():
        raise column.refusal(
            np.argmax(disputed),
            "is ambiguous: no date there shows the order of day, month and year. "
            f"Write the dates as YYYY-MM-DD, or give {column.terms.schema} a format such as "
            '"%d/%m/%Y".',
        )
    return _dated_rows(column, fitting[0], has_short_year, last_year)


def read_patterned(
    column: Column, pattern: str, last_year: int = 0, allows_iso: bool = False
) -> Floats:
    """Seconds or NaN for each row, of dates that a schema spells out for `strptime`."""
    seconds = _by_pattern(column, pattern, allows_iso)
    if (is_unread := column.present & np.isnan(seconds)).any():
        cause = (
            f"is not a date as {column.terms.schema} has it: {pattern}. Correct it or the format, "
            "or list it under missingValues."
        )
        raise column.refusal(np.argmax(is_unread), cause)
    return _dated_rows(column, seconds, _has_short_year(column, pattern), last_year)


def _dated_rows(
    column: Column, seconds: Floats, has_short_year: NDArray[np.bool_] | bool, last_year: int
) -> Floats:
    placed = in_century(seconds, has_short_year, last_year)
    is_unclear = np.isnan(placed) & ~np.isnan(seconds)
    if not last_year and np.any(has_short_year):
        is_unclear |= has_short_year & may_be_earlier(seconds, column.name)
    if is_unclear.any():
        raise column.refusal(
            np.argmax(is_unclear),
            "is ambiguous: its year may be in either century. Write years with four digits, or "
            f"declare the column in {column.terms.schema} as a date with its format and a "
            'maximum, such as "%d/%m/%y" and "2020-12-31".',
        )
    return placed[column.codes]


def patterned_seconds(column: Column, pattern: str, last_year: int = 0) -> Floats:
    """For each distinct value, its seconds or NaN. An empty pattern is ISO 8601."""
    return in_century(_by_pattern(column, pattern), _has_short_year(column, pattern), last_year)


def _has_short_year(column: Column, pattern: str) -> NDArray[np.bool_] | bool:
    return "%y" in pattern and np.array([not ISO_MOMENT.match(each) for each in column.values])


def _by_pattern(column: Column, pattern: str, allows_iso: bool = False) -> Floats:
    # Parquet and workbooks store dates as such, and those are read as ISO whatever the pattern.
    allows_iso = allows_iso or not is_text(column.path)
    looks_like_iso = re.match(r"%Y-?%d", pattern)
    patterns = [pattern, ""] if allows_iso and not looks_like_iso else [pattern]
    seconds = np.full(len(column.values), np.nan)
    for code in np.flatnonzero(column.present):
        seconds[code] = declared_seconds(column.values[code], *patterns)
    return seconds


def declared_seconds(text: str, *patterns: str) -> float:
    """By the first of the patterns that fits, or else NaN. An empty one is ISO 8601."""
    for pattern in patterns:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
            break
    else:
        return np.nan
    since_year_1 = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1, 1, 1, tzinfo=UTC)
    return since_year_1.total_seconds() + DAY_S  # Days count from 1, as in `date.toordinal`.


def _iso_seconds(texts: Sequence[str]) -> Floats:
    seconds = np.full(len(texts), np.nan)
    if not any(map(ISO_MOMENT.fullmatch, texts[:10])):  # Other text is spared a second pass.
        return seconds
    is_iso = np.fromiter(map(bool, map(ISO_MOMENT.fullmatch, texts)), np.bool_, len(texts))
    with suppress(ValueError):  # One is impossible, so each must be read on its own.
        moments = np.array(list(compress(texts, is_iso)), "datetime64[us]")
        days = moments.astype("datetime64[D]")
        seconds[is_iso] = midnight_seconds(days) + (moments - days) / np.timedelta64(1, "s")
    return seconds


def _clock_s(moment: re.Match[str]) -> float:
    """Seconds since midnight in UTC, which is also the zone of a time that names none."""
    hour = int(moment["hour"] or 0)
    if moment["half"]:
        hour = hour % 12 + (12 if moment["half"] == "pm" else 0)
    minutes = 60 * hour + int(moment["minute"] or 0)
    if moment["sign"]:
        offset = 60 * int(moment["zone_hour"]) + int(moment["zone_minute"] or 0)
        minutes += offset if moment["sign"] == "-" else -offset
    return 60 * minutes + float((moment["second"] or "0").replace(",", "."))


@lru_cache(maxsize=1 << 16)
def _midnights_s(day: str) -> tuple[tuple[float, ...], bool]:
    """When the day starts under each of `ORDERS`, and whether its year has only two digits."""
    if day.isdecimal():
        day = f"{day[:4]}-{day[4:6]}-{day[6:]}"
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)", "", day))
    if len(parts) != 3 or re.fullmatch(r"\d\.\d+\.\d\d?|\d+\.\d\.\d\d?", day):  # a version number
        return (np.nan,) * len(ORDERS), False
    if len(parts[0]) == 4 and parts[0].isdecimal():
        orders = ("ymd",) * len(ORDERS)
    elif parts[0] in MONTHS or parts[1] in MONTHS:
        orders = ("mdy" if parts[0] in MONTHS else "dmy",) * len(ORDERS)
    else:
        # Only dashes suggest that a year of two digits may come first.
        orders = ORDERS if "-" in day else ("dmy", "mdy", "dmy")
    midnights = tuple(_midnight_s(**dict(zip(order, parts, strict=True))) for order in orders)
    return midnights, not re.search(r"\d{4}", day)


def _midnight_s(y: str, m: str, d: str) -> float:
    try:
        year = int(y)
        if len(y) == 2:
            year += 2000 if year < 69 else 1900  # As `strptime` has it. See `in_century`.
        day = date(year, MONTHS.get(m) or int(m), int(d))
    except (ValueError, OverflowError):
        return np.nan
    return day.toordinal() * DAY_S if len(y) in (2, 4) else np.nan
