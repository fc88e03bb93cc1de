"""Rewrites the zones of a log's times as offsets, which the readers of dates know."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from parties.arrays import Floats
from parties.attribution.options import DAY_S
from parties.tables.columns import Column

_AMERICAN_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_AMERICAN_ZONES |= {"PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10}
_ZONES = _AMERICAN_ZONES | {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9}
_ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
"""Hours ahead of UTC."""
_ZONE = re.compile(r"(:\d\d(?:[.,]\d+)?(?: ?[ap]m)?+ ?)([a-z]{3,5})\b(?![-+/])", re.IGNORECASE)
_PLACE = re.compile(r"(?<= )[A-Z][A-Za-z]+(?:/[A-Z][\w+-]+){1,2}")
"""A name in the IANA database, such as Europe/Paris."""
_REMARK = re.compile(r"([-+]\d\d:?\d\d) ?(?:\[.+\]|\(.+\)|[A-Z]{3,5})$")
"""Java, JavaScript and Go name the zone after its offset."""
_SHORT_OFFSET = re.compile(r"(?<=GMT|UTC)([-+])(\d)(?!\d)")
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?:z|utc|gmt|(?=[-+]))([-+][\d:]+)?", re.I)

Places = dict[int, ZoneInfo]
"""By a value's code in its column."""


def write_as_offsets(columns: list[Column]) -> list[Places]:
    """Changes the values. A place's offset depends on the date, so it is left to `in_utc`."""
    places: list[Places] = [{} for _ in columns]
    # ISO 8601 has no other letters, and a large log need not be searched.
    if any("".join(column.values).strip("0123456789-:.+TZ ") for column in columns):
        places = [*map(_take_places, columns)]
        _write_abbreviations_as_offsets(columns)
    _refuse_missing_zones(columns, has_places=any(places))
    return places


def in_utc(seconds: Floats, column: Column, places: Places) -> Floats:
    """For each row. An hour that comes twice, as the clocks go back, is taken for the first."""
    if not places:
        return seconds
    first_rows = np.unique(column.codes, return_index=True)[1]
    offsets_s = np.zeros(len(column.values))
    for code, place in places.items():
        # Days count from 1, as in `date.toordinal`.
        local = datetime.min + timedelta(seconds=seconds[first_rows[code]] - DAY_S)
        offsets_s[code] = (place.utcoffset(local) or timedelta()).total_seconds()
    return seconds - offsets_s[column.codes]


def _take_places(column: Column) -> Places:
    places = {}
    for code, value in enumerate(column.values):
        value = _SHORT_OFFSET.sub(r"\g<1>0\2", _REMARK.sub(r"\1", value))
        if name := _PLACE.search(value):
            try:
                places[code] = ZoneInfo(name[0])
            except (KeyError, ValueError, OSError):
                cause = "has an unknown zone. Give a name such as Europe/Paris, or an offset."
                raise column.refusal(code, cause) from None
            value = value.replace(name[0], "+0000")
        column.values[code] = value
    return places


def _refuse_missing_zones(columns: list[Column], has_places: bool) -> None:
    """Beside local times, one with no zone may be local too, or in UTC."""
    texts = ("\n".join(column.values) for column in columns)
    offsets = (offset for text in texts for offset in _OFFSET.findall(text))
    if not has_places and not any(offset.strip("-+0:") for offset in offsets):
        return
    for column in columns:
        for code, value in enumerate(column.values):
            if ":" in value and not _OFFSET.search(value):
                raise column.refusal(
                    code,
                    "has no zone, though other times have one. Add its offset, such as +01:00, or "
                    "export all times in UTC.",
                )


def _write_abbreviations_as_offsets(columns: list[Column]) -> None:
    """Only the time between events matters, so a zone that all of them have need not be known."""
    found = [_ZONE.findall("\n".join(column.values)) for column in columns]
    if not (zones := {zone.upper() for each in found for _, zone in each}):
        return
    is_shared = len(zones) == 1 and [*map(len, found)] == [len(each.values) for each in columns]
    hours = {zone: _ZONES.get(zone, 0) for zone in zones if is_shared or zone in _ZONES}
    if not is_shared and not zones <= {*_AMERICAN_ZONES, "UTC", "GMT"}:
        hours.pop("CST", None)  # China has one too.

    def as_offset(match: re.Match[str]) -> str:
        return f"{match[1]}{hours[match[2].upper()]:+03}00"

    for column in columns:
        for code, value in enumerate(column.values):
            try:
                column.values[code] = _ZONE.sub(as_offset, value)
            except KeyError:
                raise column.refusal(
                    code,
                    "has a zone whose name does not settle its offset, among times in other "
                    "zones. Write it as an offset, such as +05:30, or export all times in UTC.",
                ) from None
