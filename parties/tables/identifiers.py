"""IDs are text: trimmed and NFC-normalised. A key may have several columns.

Two kinds of cell would link strangers. One that stands for no ID is read as blank, and one that a
spreadsheet has rounded is refused.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from decimal import Decimal
from typing import Literal

from engine import BadInput
from parties.tables.columns import NULLS, quote
from parties.tables.table import Table

MAX_IDS = 2 * 10**7
"""Linking takes a message of 85 bytes an ID, which must stay within the limit on messages."""

Duplicates = Literal["refuse", "first", "last"]

_MARKERS = frozenset(
    [
        *map(str.lower, NULLS),
        *("nan", "none", "n/a", "n.a.", "undefined", "unknown", "missing", "redacted", "tbd"),
        *("not set", "(not set)", "(none)", "(blank)", "(empty)", "[object object]"),
        *("#value!", "#ref!", "#name?", "#num!", "#div/0!", "#null!", "#error!"),
        *("?", "??", "???", "-", "--", "---", "–", "—", "."),
    ]
)
"""In any letter case."""
_NAMES = frozenset(["Null", "Nan"])
"""Markers that are also people's names."""
_SHORT_PLACEHOLDERS = frozenset(["0", "0.0", "-1", "-1.0", "NA"])
"""These may be real: a counter starts at 0, and NA is Namibia. The other IDs tell."""
_LEAST_IDS_TO_TELL, _SHORT_LENGTH = 10, 4
_FILLER = re.compile(r"[{(+]?(?:(?:0[-:./) ]{0,2}){8,}|(?:9[-. ]?){9,}|(?:f[-:]?){12,})\}?")
"""A date, phone number or hardware address of one repeated digit."""
_NOBODY = frozenset(
    ["-".join(digit * count for count in (8, 4, 4, 4, 12)) for digit in "0f"]
    + [
        hashlib.new(name, text, usedforsecurity=False).hexdigest()
        for name in ("md5", "sha1", "sha256")
        for text in (b"", b"nan", b"None", b"none", b"null", b"NULL")
    ]
)
"""The nil and the max UUID, and the hashes of a missing value. No schema makes these an ID."""

_FLOAT = re.compile(r"[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,3}|[0-9]{16,}[.,]0")
"""With a point or a plus, which a hexadecimal ID such as `12e45` lacks."""
_ROUND_IN_R = re.compile(r"[1-9](?:\.[0-9])?e\+(?:0[5-9]|1[0-4])")
"""R writes exactly 100000 as `1e+05`."""
_WHOLE = re.compile(r"\+?([0-9]+)(?:[.,](?:00?|0{4,}))?")
"""Three zeros after the mark may be thousands."""
_SPREADSHEET_DIGITS, _DOUBLE_BITS = 15, 53


def read_ids(table: Table, name: str, deciding_rows: Sequence[int] | None = None) -> list[str]:
    """Each row's ID in this column, or "" if it stands for none. They may repeat.

    Whether `0` or `Null` is an ID depends on the others: those of `deciding_rows`, or else all.
    """
    if len(table) > MAX_IDS:
        raise BadInput(f"{table.path}: more than {MAX_IDS:,} IDs. Use a part of it.")
    name = table.column(name)
    declared = table.schema.markers(name) if table.schema else None
    cells = [unicodedata.normalize("NFC", cell) for cell in table.text(name).tolist()]
    blanks = {cell for cell in cells if is_blank(cell, declared)}
    if declared is None and (blanks or not _SHORT_PLACEHOLDERS.isdisjoint(cells)):
        others = set(cells) if deciding_rows is None else {cells[row] for row in deciding_rows}
        others -= blanks | _SHORT_PLACEHOLDERS
        blanks = (blanks - _fitting_in(blanks, others)) | _standing_out(others)
    if blanks:
        cells = ["" if cell in blanks else cell for cell in cells]
    if rounded := next(filter(is_rounded, cells), None) or _cut_short(cells):
        raise BadInput(
            f"{table.path}, line {table.lines[cells.index(rounded)]}: the ID {quote(rounded)} in "
            f"column {quote(name)} was rounded, as a spreadsheet does to a long number, so it "
            "could match a stranger's. Export the IDs from their source again, as text."
        )
    return cells


def join_parts(parts: Sequence[list[str]]) -> list[str]:
    """Each row's key, from the IDs of its columns."""
    return parts[0] if len(parts) == 1 else [*map(_joined, *parts)]


def is_blank(cell: str, declared: Collection[str] | None = None) -> bool:
    """Whether a trimmed cell stands for no ID. `declared` are a schema's `missingValues`."""
    lower = cell.lower()
    if not cell or lower in _NOBODY:
        return True
    if declared is not None:
        return cell in declared
    return lower in _MARKERS or cell == "NaT" or _FILLER.fullmatch(lower) is not None


def is_rounded(cell: str) -> bool:
    """Whether it is a number that may have lost digits, as `6.10424E+17` has."""
    if not _FLOAT.fullmatch(cell) or _ROUND_IN_R.fullmatch(cell):
        return False
    number = Decimal(cell.replace(",", "."))
    # A spreadsheet writes a plus. Java does not, and leaves out only zeros.
    return number > 2**53 or ("+" in cell and int(number.as_tuple().exponent) > 0)


def fold_id(cell: str) -> str:
    """One spelling for all letter cases, and for a whole number as `7`, `007` or `7.0`."""
    if cell.isascii() and cell[:1].isalpha():  # The usual case, made quick.
        return cell.lower()
    if whole := _WHOLE.fullmatch(cell):
        return whole[1].lstrip("0") or "0"
    if _FLOAT.fullmatch(cell) and (number := Decimal(cell.replace(",", "."))) == int(number):
        return str(int(number))
    # Unicode's canonical caseless form. Unlike `columns.fold`, it keeps ² apart from 2.
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", cell).casefold())


def spellings(table: Table, key: Sequence[str], rows: Sequence[int]) -> list[tuple[str, ...]]:
    """The key's cells in these rows, as the file has them."""
    columns = (table.text(name)[list(rows)].tolist() for name in key)
    return [*zip(*([unicodedata.normalize("NFC", c) for c in own] for own in columns), strict=True)]


def first_repeat(table: Table, ids: Sequence[str]) -> str:
    """In words, for IDs that have one."""
    repeated = next(each for each, count in Counter(ids).items() if each and count > 1)
    rows = [row for row, each in enumerate(ids) if each == repeated]
    return f"ID {quote(repeated)} is on {name_lines(table.lines[rows].tolist())}"


def name_lines(numbers: Sequence[int]) -> str:
    """As in "lines 3, 8 and 9"."""
    lines = [*map(str, numbers[:6])]
    if len(numbers) > 6:
        lines[5] = f"{len(numbers) - 5:,} more"
    return (
        f"lines {', '.join(lines[:-1])} and {lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"
    )


def _fitting_in(blanks: Set[str], others: Set[str]) -> set[str]:
    """Those that are IDs after all: `00000000` beside `00000001`, and `Null` among names."""
    fitting = {each for each in blanks if set(each) == {"0"} and f"{each[:-1]}1" in others}
    if names := _NAMES & blanks:
        name_count = sum(each.istitle() and each.isalpha() for each in others)
        if name_count > len(others) / 2:
            fitting |= names
    return fitting


def _standing_out(others: Set[str]) -> Set[str]:
    """The short placeholders that cannot be IDs like these."""
    if len(others) < _LEAST_IDS_TO_TELL:
        return set()
    if min(map(len, others)) > _SHORT_LENGTH:
        return _SHORT_PLACEHOLDERS
    return {"NA"} if all(map(_WHOLE.fullmatch, others)) else set()


def _cut_short(cells: Sequence[str]) -> str | None:
    """An example, if the long numbers all stop just where a spreadsheet or a double does."""
    long = {each for each in cells if _SPREADSHEET_DIGITS < len(each) < 40 and each.isdecimal()}
    # A round number, such as a time in nanoseconds, ends in zero bits by itself.
    bits = (f"{int(each):b}" for each in long if not each.endswith("000"))
    # Six zeros, or 20 zero bits, come by chance once in a million.
    is_cut = _all_stop_at(long, _SPREADSHEET_DIGITS, 6) or _all_stop_at(bits, _DOUBLE_BITS, 20)
    return min(long) if is_cut else None


def _all_stop_at(numbers: Iterable[str], length: int, least_zeros: int) -> bool:
    """Whether only zeros follow this many digits, and there are that many of them in all."""
    zeros = longest = 0
    for digits in numbers:
        longest = max(longest, len(digits.rstrip("0")))
        if longest > length:
            return False
        zeros += max(0, len(digits) - length)
    return longest == length and zeros >= least_zeros


def _joined(*parts: str) -> str:
    """Escaped, so that no two keys give the same text."""
    if not all(parts):
        return ""
    return ",".join(part.replace("\\", "\\\\").replace(",", "\\,") for part in parts)
