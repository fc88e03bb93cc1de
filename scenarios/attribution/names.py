"""What a user's log calls its columns and its events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import compress
from shlex import quote as for_shell

import numpy as np

from engine import BadInput, Options
from parties.attribution.sites import parse_site
from parties.tables import Table
from parties.tables.columns import Column, fold, quote, words_of
from parties.tables.numbers import is_number

REQUIRED = "device", "time", "site", "event"
ROLES = *REQUIRED, "bucket", "value", "advertiser"
KINDS = "impression", "conversion", "ignore"

_USUAL_NAMES = {
    "device": "device user visitor client cookie uid idfa gaid",
    "time": "time timestamp datetime date ts",
    "site": "site domain url host hostname website",
    "event": "event type action kind",
    "bucket": "bucket histogramindex campaign",
    "value": "value revenue amount price total sales worth",
    "advertiser": "advertiser adv merchant conversionsite conversionsites attributiondestination",
}
"""What logs call each column, without the words that only qualify a name."""
_QUALIFIERS = {
    "device": "id",
    "time": "event utc ms",
    "site": "page",
    "event": "event name",
    "bucket": "id",
    "value": "conversion conv order purchase sale transaction event item total gross net in usd "
    "eur gbp cents micros amount",
    "advertiser": "ad id name domain site url host website",
}
_NO_VALUES = {"id", "no", "nr", "number", "code", "time", "timestamp", "date", "quantity", "qty"}
"""Words in the names of other numbers that only a conversion has."""
_AROUND_A_HOST = re.compile(r"^[a-z][a-z0-9+.-]*://|(:[0-9]+)?([/?#].*)?$", re.IGNORECASE)
_SAMPLE = 1000

Columns = Mapping[str, str]
"""By role, the header's own name. A role that the log lacks is absent."""


@dataclass(frozen=True)
class LogOptions(Options):
    """How a log is read.

    Args:
        column: What the log calls a column, as device=user_id. Repeatable.
        event: What it calls an event, as impression=click or conversion=purchase. With
            ignore=page_view, such rows are left out. Repeatable.
        time_format: A strptime format, or s, ms, us, ns or days (a spreadsheet's). Default: dates,
            seconds, or Unix times in any unit.
    """

    column: list[str] | str | None = None
    event: list[str] | str | None = None
    time_format: str | None = None

    def renamed(self) -> dict[str, str]:
        """By role, the name that --column gives."""
        names: dict[str, str] = {}
        for role, name in _pairs("--column", self.column, ROLES, "device=user_id"):
            if names.setdefault(role, name) != name:
                raise BadInput(f"--column gives two columns for {role}. Give one.")
        return names

    def needed(self) -> list[str]:
        """The columns that the log must have."""
        return [*({role: role for role in REQUIRED} | self.renamed()).values()]

    def kinds(self) -> dict[str, str]:
        """By an event's name, folded, which of `KINDS` it is."""
        given: dict[str, str] = {}
        for kind, name in _pairs("--event", self.event, KINDS, "impression=click"):
            if given.setdefault(fold(name), kind) != kind:
                raise BadInput(f"--event gives two meanings to {quote(name)}. Give one.")
        return {"impression": "impression", "conversion": "conversion"} | given


def _pairs(
    flag: str, given: list[str] | str | None, keys: Sequence[str], example: str
) -> Iterator[tuple[str, str]]:
    for text in [given] if isinstance(given, str) else given or []:
        key, equals, name = text.partition("=")
        if not equals or (key := key.strip().lower()) not in keys:
            raise BadInput(
                f"{flag} {quote(text)}: write one of {', '.join(keys)}, then = and the log's own "
                f"name, as in {flag} {example}."
            )
        yield key, name.strip()


def find_columns(table: Table, renamed: Mapping[str, str]) -> Columns:
    columns = {role: table.column(name) for role, name in renamed.items()}
    for role in ROLES:
        if role not in columns and table.has(role) and table.column(role) not in columns.values():
            columns[role] = table.column(role)
    for role, name in list(columns.items()):
        if name not in table.columns:
            if role in REQUIRED or role in renamed:
                raise BadInput(f"--ignore leaves out {quote(name)}, which is needed for {role}.")
            del columns[role]
    require_columns(table, columns, REQUIRED)
    return columns


def require_columns(table: Table, columns: Columns, roles: Sequence[str]) -> None:
    """The refusal has a --column for each role that is absent, with a guess where there is one."""
    if not (absent := [role for role in roles if role not in columns]):
        return
    spare, cures = _spare(table, columns), []
    for role in (*absent, "value"):
        guess = next((name for name in spare if _is_named_like(role, name)), None)
        if role in absent or (guess and role not in columns):
            cures.append(_flag("--column", role, guess or "NAME"))
    others = f" Its other columns are {_some(spare)}." if spare else ""
    raise BadInput(
        f"{table.path}: no column {' or '.join(map(quote, absent))}. Say what the log calls "
        f"each, as in {' '.join(cures)}.{others}"
    )


def read_kinds(events: Column, kinds: Mapping[str, str]) -> np.ndarray:
    """For each row, its place in `KINDS`."""
    if "" in events.values and "" not in kinds:
        cure = "is no event. Delete such rows, or leave them out with --event ignore= and no name."
        raise events.refusal(events.values.index(""), cure)
    if unknown := [each for each in events.values if fold(each) not in kinds]:
        cures = " or ".join(_flag("--event", kind, unknown[0]) for kind in KINDS[:2])
        others = f" Do the same for {_some(unknown[1:])}." if unknown[1:] else ""
        raise events.refusal(
            events.values.index(unknown[0]),
            f'is neither "impression" nor "conversion". Give {cures}, or leave such rows out '
            f"with {_flag('--event', 'ignore', unknown[0])}.{others}",
        )
    return np.array([KINDS.index(kinds[fold(each)]) for each in events.values])[events.codes]


def refuse_misnamed(
    table: Table, columns: Columns, sales: Table, ads: Table, selling: Sequence[str]
) -> None:
    """Without its optional columns a log still runs, but with other values and other credit."""

    def refusal(role: str, name: str, otherwise: str) -> BadInput:
        return BadInput(
            f"{table.path}: there is no column {quote(role)}, but {quote(name)} looks like it. If "
            f"it is, give {_flag('--column', role, name)}. If not, give --ignore "
            f"{for_shell(name)}, and {otherwise}."
        )

    ignored = {fold(name) for name in table.all_columns if name not in table.columns}
    lacking = {"value", "advertiser"} - columns.keys() - ignored
    for name in _spare(table, columns):
        if "value" in lacking and _holds_values(sales, ads, name):
            raise refusal("value", name, "every conversion is worth 1")
        if "advertiser" in lacking and len(ads) and _names_advertisers(ads, name, columns, selling):
            raise refusal("advertiser", name, "an impression matches every site's conversions")


def site_of(cell: str) -> str:
    """Of a domain or a URL. Empty if it has none."""
    return parse_site(_AROUND_A_HOST.sub("", cell)) or ""


def _holds_values(sales: Table, ads: Table, name: str) -> bool:
    """By its name, or since only conversions have a number in it, and that is no ID or time."""
    with suppress(BadInput):  # A column that cannot be read holds no values.
        values = sales.distinct(name)
        if not (values.present & is_number(values)).any():
            return False
        if _is_named_like("value", name):
            return True
        if not len(ads) or not _NO_VALUES.isdisjoint(words_of(name)):
            return False
        if set(values.values) <= {"", "0", "1"}:  # A flag.
            return False
        others = ads.distinct(name)
        return not any(each.strip("0.,") for each in compress(others.values, others.present))
    return False


def _names_advertisers(ads: Table, name: str, columns: Columns, selling: Sequence[str]) -> bool:
    """By its name, or since its impressions point to conversion sites other than their own."""
    if _is_named_like("advertiser", name):
        return bool(ads.distinct(name).present.any())
    if "ref" in fold(name):  # A referrer is where the user came from.
        return False
    with suppress(BadInput):  # A column that cannot be read holds no sites.
        sample = ads.take(range(0, len(ads), len(ads) // _SAMPLE + 1))
        pairs = zip(sample.text(name), sample.text(columns["site"]), strict=True)
        sites = [(site_of(cell), site_of(own)) for cell, own in pairs if cell and "@" not in cell]
        return 10 * sum(site != own and site in selling for site, own in sites) > len(sites)
    return False


def _is_named_like(role: str, name: str) -> bool:
    words, usual = words_of(name), _USUAL_NAMES[role].split()
    core = [word for word in words if word not in _QUALIFIERS[role].split()]
    if not core:  # As in "order total".
        return any(word in usual for word in words)
    return any(_is_spelt_like("".join(own), each) for own in (words, core) for each in usual)


def _is_spelt_like(word: str, usual: str) -> bool:
    """But for a plural or a slip of the finger."""
    return abs(len(word) - len(usual)) <= 1 and SequenceMatcher(None, word, usual).ratio() >= 0.8


def _spare(table: Table, columns: Columns) -> list[str]:
    return [name for name in table.columns if name not in columns.values()]


def _flag(flag: str, key: str, name: str) -> str:
    return f"{flag} {for_shell(f'{key}={name}')}"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(quote, names[:10])) + more
