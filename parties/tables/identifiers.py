"""IDs are text: trimmed, NFC-normalised and never parsed."""

import unicodedata

from engine import BadInput
from parties.tables.columns import quote
from parties.tables.table import Table

MAX_IDS = 2 * 10**7
"""Linking takes a message of 85 bytes an ID, which must stay within the limit on messages."""


def read_ids(table: Table, column: str) -> list[str]:
    """A column in which each row has an ID of its own."""
    if len(table) > MAX_IDS:
        raise BadInput(f"{table.path}: more than {MAX_IDS:,} IDs. Use a part of it.")
    ids = [unicodedata.normalize("NFC", cell) for cell in table.text(column).tolist()]
    distinct = set(ids)
    if "" in distinct:
        raise BadInput(
            f"{table.path}: the ID in column {quote(table.column(column))} is blank on "
            f"{_lines(table, ids, '')}. Give each row its ID, or drop the row."
        )
    if len(distinct) < len(ids):
        seen: set[str] = set()
        for each in ids:
            if each in seen:
                raise BadInput(
                    f"{table.path}: ID {quote(each)} is on {_lines(table, ids, each)}. "
                    "Each ID may appear once: merge or drop the repeats."
                )
            seen.add(each)
    return ids


def _lines(table: Table, ids: list[str], wanted: str) -> str:
    lines = [
        str(line) for line, each in zip(table.lines.tolist(), ids, strict=True) if each == wanted
    ]
    if len(lines) > 6:
        lines[5:] = [f"{len(lines) - 5:,} more"]
    return (
        f"lines {', '.join(lines[:-1])} and {lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"
    )
