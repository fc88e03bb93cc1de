"""Reads a log's times as seconds. The conversions decide how; an impression fits, or is refused."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.attribution.options import DAY_S
from parties.tables import Table
from parties.tables.columns import Column, quote
from parties.tables.dates import (
    date_order,
    patterned_seconds,
    plain_dates,
    read_dates,
    read_patterned,
)
from parties.tables.kinds import read_quantities
from scenarios.attribution import zones
from scenarios.attribution.cells import impression_numbers, require
from scenarios.common.tables import require_numbers

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9, "days": 1 / DAY_S}
_UNIX_FROM = {"ns": 1e17, "us": 1e14, "ms": 1e11}
"""Each is in 1973. In the next larger unit, it would be after the year 5000."""
_SPREADSHEET_DAYS = 10_000, 73_051
"""From 1927 to 2100."""
_DATES_IN_DIGITS = (
    *("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
    *("%y%m%d", "%y%m%d%H", "%y%m%d%H%M", "%y%m%d%H%M%S"),
    *("%d%m%Y", "%m%d%Y"),
)
_UNIX_SECONDS = 10**9, 19 * 10**8
"""From 2001 to 2030. Some of these read as %y%m%d%H%M by chance."""
_ROUNDED = re.compile(r"\d(?:[.,]\d{1,5})?E\+(?:09|1\d)")
_SAMPLE = 200


class Times(NamedTuple):
    sales_s: Floats
    ads_s: Floats
    kind: str


def read_times(sales: Table, ads: Table, name: str, time_format: str | None) -> Times:
    if time_format is not None and time_format not in _PER_SECOND:
        return _by_pattern(sales, ads, name, time_format)
    column = sales.distinct(name)
    require(sales, name, ~column.present[column.codes], "a time")
    if time_format:
        numbers = require_numbers(sales, name, f"--time-format {time_format} is for numbers.")
    elif sales.declared_kind(name) == "date" or (found := sales.numbers_of(column)) is None:
        return _dates(sales, ads, column)
    else:
        numbers = found
    what = "a number, as the conversions' times are"
    others = impression_numbers(ads, sales, name, what) if len(ads) else np.zeros(0)
    for code, value in enumerate(column.values[:_SAMPLE]):
        if _ROUNDED.fullmatch(value):
            raise column.refusal(code, "was rounded by a spreadsheet. Export the log again.")
    per_second = _PER_SECOND[time_format or _unit(column, numbers, others)]
    return Times(numbers / per_second, others / per_second, "number")


def _unit(column: Column, sales: Floats, ads: Floats) -> str:
    """Of bare numbers. Where they may be dates too, the user must say."""
    middle = np.median(sales)
    unit = next((unit for unit, least in _UNIX_FROM.items() if middle >= least), "s")
    for other in ("days", *_DATES_IN_DIGITS):
        if _share_of_dates(sales, other) > 0.5 and _share_of_dates(ads, other) > 0.5:
            what = "a spreadsheet's count of days" if other == "days" else "a date in digits"
            raise column.refusal(
                0,
                f"is ambiguous: it is {what}, or a count of {'seconds' if unit == 's' else unit}. "
                f"Give --time-format {other} or --time-format {unit}.",
            )
    return unit


def _share_of_dates(numbers: Floats, time_format: str) -> float:
    """In a sample. 1 if there are no numbers."""
    if not len(sample := numbers[:: len(numbers) // _SAMPLE + 1].tolist()):
        return 1
    if time_format == "days":
        return sum(_SPREADSHEET_DAYS[0] <= n < _SPREADSHEET_DAYS[1] for n in sample) / len(sample)
    return sum(_is_date(number, time_format) for number in sample) / len(sample)


def _is_date(number: float, pattern: str) -> bool:
    if number < _SPREADSHEET_DAYS[1] or _UNIX_SECONDS[0] <= number < _UNIX_SECONDS[1]:
        return False
    digits = f"{number:.0f}"
    if not pattern.lower().startswith("%y"):  # A number has lost the zero of a day or month.
        digits = digits.zfill(8)
    with suppress(ValueError):
        moment = datetime.strptime(digits, pattern)
        latest = 2099 if "%Y" in pattern else 2039
        return 1970 <= moment.year <= latest and moment.strftime(pattern) == digits
    return False


def _by_pattern(sales: Table, ads: Table, name: str, pattern: str) -> Times:
    if "%" not in pattern:
        raise BadInput(
            f"--time-format {quote(pattern)}: give a strptime format, such as %Y%m%d%H, or one of "
            f"{', '.join(_PER_SECOND)}."
        )
    columns = [each.distinct(name) for each in (sales, ads) if len(each)]
    # strptime knows few zones by name, and ignores those.
    places = zones.write_as_offsets(columns) if "%Z" in pattern else [{} for _ in columns]
    read = [
        zones.in_utc(_read_by_pattern(column, pattern), column, own)
        for column, own in zip(columns, places, strict=True)
    ]
    return Times(read[0], read[1] if len(ads) else np.zeros(0), "date")


def _read_by_pattern(column: Column, pattern: str) -> Floats:
    seconds = patterned_seconds(column, pattern.replace("%Z", "%z"))
    if (is_unread := np.isnan(seconds)).any():
        raise column.refusal(is_unread.argmax(), f"does not fit --time-format {quote(pattern)}.")
    return seconds[column.codes]


def _dates(sales: Table, ads: Table, column: Column) -> Times:
    name, field = column.name, sales.field(column.name)
    columns = [column, ads.distinct(name)] if len(ads) else [column]
    pattern = field.date_pattern if field else ""
    places = [{} for _ in columns] if pattern else zones.write_as_offsets(columns)
    try:
        _, sales_s = read_quantities(sales, column)
    except BadInput as error:
        raise BadInput(f"{error} Or give --time-format a strptime format.") from None
    if sales_s is None:
        raise column.refusal(
            0, "is not a known kind of time. Give --time-format a strptime format."
        )
    sales_s = zones.in_utc(sales_s, column, places[0])
    if not len(ads):
        return Times(sales_s, np.zeros(0), "date")

    others, ads_s = columns[1], None
    is_year_first = all(each[:4].isdecimal() for each in others.values)
    order = "" if is_year_first else date_order(column)
    if pattern:
        ads_s = read_patterned(others, pattern)
    elif order and date_order(others) in ("", order):
        ads_s = read_dates(others, order)
    if ads_s is None:
        ads_s = plain_dates(others)[others.codes]
    what = (
        "a date in an order that the conversions' dates show. Write all as YYYY-MM-DD, or give "
        "--time-format a format such as %d/%m/%Y"
    )
    require(ads, name, ~np.isfinite(ads_s), what)
    return Times(sales_s, zones.in_utc(ads_s, others, places[1]), "date")
