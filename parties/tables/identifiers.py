"""IDs are text: trimmed and NFC-normalised. A key may have several columns.

Two kinds of cell would link strangers. One that stands for no ID is read as blank, and one that a
spreadsheet has rounded is refused.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Literal

from engine import BadInput
from parties.tables.columns import NULLS, quote
from parties.tables.table import Table

MAX_IDS = 2 * 10**7
"""Linking takes a message of 85 bytes an ID, which must stay within the limit on messages."""

Duplicates = Literal["refuse", "first", "last"]

_MARKERS = frozenset(
    [*map(str.lower, NULLS), "nan", "none", "n/a", "undefined", "?", "-", "--", "–", "—", "."]
)
"""In any letter case. `NA` is not among them: it is Namibia, and a surname."""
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
_SPREADSHEET_DIGITS = 15


def read_ids(table: Table, key: Sequence[str]) -> list[str]:
    """Each row's ID, from the columns of `key`, or "" if any is blank. They may repeat."""
    if len(table) > MAX_IDS:
        raise BadInput(f"{table.path}: more than {MAX_IDS:,} IDs. Use a part of it.")
    return join_parts([_read_part(table, name) for name in key])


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


def _read_part(table: Table, name: str) -> list[str]:
    name = table.column(name)
    declared = table.schema.markers(name) if table.schema else None
    cells = [unicodedata.normalize("NFC", cell) for cell in table.text(name).tolist()]
    blanks = {cell for cell in cells if is_blank(cell, declared)}
    if declared is None:  # Beside 00000001, 00000000 is where a counter starts.
        blanks -= {each for each in blanks if set(each) == {"0"} and f"{each[:-1]}1" in cells}
    if blanks:
        cells = ["" if cell in blanks else cell for cell in cells]
    if rounded := next(filter(is_rounded, cells), None) or _cut_short(cells):
        raise BadInput(
            f"{table.path}, line {table.lines[cells.index(rounded)]}: the ID {quote(rounded)} in "
            f"column {quote(name)} was rounded, as a spreadsheet does to a long number, so it "
            "could match a stranger's. Export the IDs from their source again, as text."
        )
    return cells


def _cut_short(cells: Sequence[str]) -> str | None:
    """An example, if the long numbers all end in zeros just where a spreadsheet stops."""
    long = {each for each in cells if len(each) > _SPREADSHEET_DIGITS and each.isdecimal()}
    zeros = sum(len(each) - _SPREADSHEET_DIGITS for each in long)
    # Six zeros come by chance once in a million.
    if zeros < 6 or max(len(each.rstrip("0")) for each in long) != _SPREADSHEET_DIGITS:
        return None
    return min(long)


def _joined(*parts: str) -> str:
    """Escaped, so that no two keys give the same text."""
    if not all(parts):
        return ""
    return ",".join(part.replace("\\", "\\\\").replace(",", "\\,") for part in parts)
