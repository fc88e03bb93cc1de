"""Reads a user's log, with a row for each impression and each conversion.

ε covers the impressions, so none may decide how another row is read, or who takes part. The
conversions are read first, by themselves. Each impression is then read as they are spelt.
"""

import re

import numpy as np

from engine import BadInput, warn
from parties.arrays import Floats
from parties.attribution.events import ANY, CONVERSION, EVENT, Events
from parties.attribution.options import DAY_S
from parties.crypto.field import Integers, Mask
from parties.tables import Table
from parties.tables.columns import Column, quote
from parties.tables.identifiers import name_lines, read_ids
from scenarios.attribution import names
from scenarios.attribution.cells import impression_numbers, require
from scenarios.attribution.names import KINDS, Columns, LogOptions
from scenarios.attribution.times import read_times
from scenarios.attribution.traffic import Log, Remark
from scenarios.common.account import Account
from scenarios.common.tables import require_numbers

_READ_AS = {
    "device": "ID",
    "site": "site",
    "advertiser": "site",
    "event": "event",
    "bucket": "number",
    "value": "number",
}
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]{32,}")


def read_log(table: Table, buckets: int, options: LogOptions) -> Log:
    columns = names.find_columns(table, options.renamed())
    kinds = names.read_kinds(table.distinct(columns["event"]), options.kinds())
    is_wanted = kinds != KINDS.index("ignore")
    table, is_sale = _only(table, is_wanted), kinds[is_wanted] == KINDS.index("conversion")
    if not is_sale.any():
        raise BadInput(
            f"{table.path} has no conversion, so there is nothing to measure. If it calls them "
            "otherwise, give --event conversion=NAME."
        )
    ids = _read_devices(table, columns["device"], is_sale)
    has_id = ids >= 0
    blanks = _leave_out_blanks(table, has_id, is_sale)
    table, ids, is_sale = _only(table, has_id), ids[has_id], is_sale[has_id]

    rows = np.zeros(len(table), EVENT)
    sales, ads = _only(table, is_sale), _only(table, ~is_sale)
    sites, conversion_sites = _number_sites(table, columns, rows, is_sale)
    names.refuse_misnamed(table, columns, sales, ads, sites[:conversion_sites])
    times = read_times(sales, ads, columns["time"], options.time_format)
    rows["time_s"][is_sale], rows["time_s"][~is_sale] = times.sales_s, times.ads_s
    if times.kind == "date":
        _refuse_days_beside_times(table, columns["time"], ids, is_sale, rows["time_s"])
    rows["value"][is_sale], remarks = _values(sales, columns.get("value"))
    rows["bucket"][is_sale] = CONVERSION
    if len(ads):
        names.require_columns(table, columns, ["bucket"])
        rows["bucket"][~is_sale] = _buckets(ads, sales, columns["bucket"], buckets)

    devices = _number_devices(ids, is_sale)
    is_kept = devices >= 0
    events = Events.of(
        devices[is_kept], rows[is_kept], int(devices.max()) + 1, sites, conversion_sites
    )
    ties = Remark(
        events.count_ties(),
        "Some events have the same device and time. Impressions were put before conversions, and "
        "of two impressions the earlier row counts as the last touch. Finer times would settle it.",
    )
    account = Account()
    for role, read_as in (_READ_AS | {"time": times.kind}).items():
        account += Account.of(table, [columns.get(role)], read_as)
    left_out = {"blank_id": blanks.events, "ignored_event": int(np.sum(~is_wanted))}
    return Log(events, account, (blanks, *remarks, ties), left_out)


def _only(table: Table, is_kept: Mask) -> Table:
    return table if is_kept.all() else table.take(np.flatnonzero(is_kept).tolist())


def _read_devices(table: Table, name: str, is_sale: Mask) -> Integers:
    """For each row, a number for its ID, or -1 if that is blank. Each ID is read once."""
    codes = table.distinct(name).codes
    first_rows = np.unique(codes, return_index=True)[1]
    ids = read_ids(table.take(first_rows.tolist()), name, np.unique(codes[is_sale]).tolist())
    numbers = {"": -1}
    numbered = [numbers.setdefault(_one_spelling(each), len(numbers) - 1) for each in ids]
    return np.array(numbered)[codes]


def _one_spelling(device: str) -> str:
    """Ads and sales come from different systems, which write a UUID, a hash or 7.0 differently."""
    if _HEXADECIMAL.fullmatch(device):
        return device.lower().replace("-", "")
    whole = device.removesuffix(".0")
    return whole if whole.isdecimal() else device


def _refuse_days_beside_times(
    table: Table, name: str, ids: Integers, is_sale: Mask, seconds: Floats
) -> None:
    """A conversion with only a date would come before all of that day's impressions."""
    days, clock_s = np.divmod(seconds, DAY_S)
    if clock_s[is_sale].any() or any(":" in each for each in table.text(name)[is_sale]):
        return
    visits = ids * (int(days.max()) + 1) + days.astype(np.int64)  # A number for a device's day.
    is_in_doubt = is_sale & np.isin(visits, visits[clock_s > 0])
    what = (
        "a time of day, so it is unclear whether that day's impression came first. Give the "
        "conversions their times, or cut the impressions' to dates, which puts them first"
    )
    require(table, name, is_in_doubt, what)


def _leave_out_blanks(table: Table, has_id: Mask, is_sale: Mask) -> Remark:
    """As one device, strangers would share a budget and take each other's credit."""
    if not (has_id & is_sale).any():
        raise BadInput(
            f"{table.path}: the ID of every conversion's device is blank or all zeros, as on "
            f"{name_lines(table.lines[is_sale].tolist())}. If another column tells the devices "
            "apart, give --column device=NAME."
        )
    text = "Rows whose device's ID is blank, or stands for none as all zeros do, were left out."
    return Remark(int(np.sum(~has_id)), text)


def _number_devices(ids: Integers, is_sale: Mask) -> Integers:
    """For each row, by first conversion. A browser with none sends nothing, and gets -1."""
    buyers, first_rows = np.unique(ids[is_sale], return_index=True)
    numbers = np.full(ids.max() + 1, -1)
    numbers[buyers[np.argsort(first_rows)]] = np.arange(len(buyers))
    return numbers[ids]


def _buckets(ads: Table, sales: Table, name: str, buckets: int) -> Floats:
    found = impression_numbers(
        ads, sales, name, "a whole number from 0. Number the ads' groups 0, 1, 2"
    )
    is_bucket = (found >= 0) & (found < buckets) & (found % 1 == 0)
    what = f"a whole number from 0 to {buckets - 1:,}. For more buckets, raise --buckets"
    require(ads, name, ~is_bucket, what)
    return found


def _values(sales: Table, name: str | None) -> tuple[Floats, list[Remark]]:
    """A conversion without a value has the specification's default, 1."""
    if name is None:
        warn('The log has no column "value", so every conversion is worth 1.', public=True)
        return np.ones(len(sales)), []
    values = require_numbers(sales, name, "Give a number.")
    require(sales, name, values <= 0, "above 0. Leave out refunds, and give 1 for 0")
    is_blank = np.isnan(values)
    values = np.where(is_blank, 1, values)
    return values, [
        Remark(int(is_blank.sum()), "Some conversions have no value, and are worth 1 each."),
        Remark(
            int(np.count_nonzero(values % 1)),
            "A report holds whole numbers from 1 up, so values were rounded. That counts as "
            "clamping. For finer values, give them in cents, and raise --max-value.",
        ),
    ]


def _number_sites(
    table: Table, columns: Columns, rows: np.ndarray, is_sale: Mask
) -> tuple[tuple[str, ...], int]:
    """Fills in the rows' sites and advertisers. Returns all sites, and how many sell."""
    own = {r: table.distinct(columns[r]) for r in ("site", "advertiser") if r in columns}
    parsed = {role: _sites(each, may_be_blank=role != "site") for role, each in own.items()}
    selling = sorted({parsed["site"][code] for code in np.unique(own["site"].codes[is_sale])})
    others = sorted({site for each in parsed.values() for site in each} - {"", *selling})
    numbers = {site: number for number, site in enumerate(selling + others)}
    rows["advertiser"] = ANY
    for role, column in own.items():
        rows[role] = np.array([numbers.get(site, ANY) for site in parsed[role]])[column.codes]
    return tuple(numbers), len(selling)


def _sites(column: Column, may_be_blank: bool) -> list[str]:
    sites = [*map(names.site_of, column.values)]
    for code, site in enumerate(sites):
        if not site and (column.present[code] or not may_be_blank):
            raise column.refusal(code, "is not a site. Give a domain, such as shop.example.")
    apps: dict[str, str] = {}  # By the site that each would count as.
    for code, (cell, site) in enumerate(zip(column.values, sites, strict=True)):
        if cell.startswith("com.") and apps.setdefault(site, cell) != cell:
            raise column.refusal(
                code,
                f"is an app's name, and would count as one site with {quote(apps[site])}. Give "
                "each app a domain, such as shop.example.",
            )
    return sites
