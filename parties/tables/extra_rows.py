"""Finds the rows under a header that are no data: that header again, notes, and totals."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import BadInput, warn
from engine.util.text import counted, listed
from parties.tables.columns import quote
from parties.tables.header import NUMBER_OR_DATE, could_be_data, is_plainly_header
from parties.tables.table import Cells
from parties.tables.totals import find_totals

HEADER, NOTE, TOTALS = "a header", "a note", "totals or averages"

_STAMP = re.compile(
    r"\W*(?:\d[\d,.]* (?:row|record|zeile|ligne|fila|rij)(?:s|\(s\)|n|en)?"
    r"(?: (?:selected|affected|returned|fetched|exported|found|in set)\b.*)?\W*"
    r"|(?:total |number of )?(?:rows|records|(?:row|record) count)\W+\d+|(?:total|count): ?\d+"
    r"|(?:page|seite|pagina|página) \d+ ?(?:of|von|sur|de|van|/) ?\d+\W*"
    r"|end of (?:report|file|data|export)\W*"
    r"|(?:report )?(?:generated|exported|printed|downloaded|erstellt|généré|exporté)"
    r"(?::| (?:on|at|by|from|am|le)\b).*)",
    re.I | re.S,
)
"""What programs write under a table, and no one as a value."""
_REMARK = re.compile(
    r"(?:sources?|notes?|quelle|bron|(?:applied )?filters?) ?:|[*©#]+ ?\D|copyright |confidential"
    r"|(?:created|(?:last )?updated|as of|page)\b.*\d",
    re.I,
)
_CUT_DATE = re.compile(r"^[^,]* \d\d?,20\d\d\b|\d,\d\d?:\d\d")
"""A stamp whose comma, as in May 3, 2024, made two cells of it."""
_RULE = re.compile(r"[-=+: ]*(?:---|===)[-=+: ]*")
"""What SQL shells and Markdown draw under a header."""
_SAMPLE_ROWS = 50


class Extra(NamedTuple):
    """A row that is no data, or may be none."""

    row: int
    what: str
    doubt: str = ""
    """If it may be data after all, what the user can do."""


def is_stamp(cells: list[str]) -> bool:
    return bool(cells and _STAMP.fullmatch(cells[0].strip()))


def find_headers_and_notes(
    names: list[str] | None,
    lines: NDArray[np.int64],
    cells: Cells,
    title: Collection[str] = (),
    ragged: Collection[int] = (),
) -> list[Extra]:
    """`title` has the first cells above the header, and `ragged` the rows of another width."""
    found = list(_repeated_headers(names, cells)) if names else []
    if names and _RULE.fullmatch(" ".join(cells[0].tolist())):
        found.append(Extra(0, HEADER))
    headers = {each.row for each in found}
    titles = {re.sub(r"\d+", "", each) for each in title if each}
    for end in [*sorted(headers), len(cells)]:
        start = end
        while start > 1 and start - 1 not in headers and end - start < _SAMPLE_ROWS:
            row = cells[start - 1].tolist()
            if not (start - 1 in ragged or is_stamp(row) or not any(row[1:])):
                break
            start -= 1
        if start < end:
            found += _notes(lines, cells, range(start, end), titles, ragged)
    return sorted(found)


def find_summaries(cells: Cells) -> list[Extra]:
    cure = "If so, delete it. If it is data, move it, or give it a label of its own."
    return [
        Extra(row, TOTALS, cure if verdict == "doubt" else "")
        for row, verdict in sorted(find_totals(cells).items())
    ]


def find_second_table(lines: NDArray[np.int64], cells: Cells) -> list[Extra]:
    """Its header follows an empty row, and has a word where the rows above have numbers."""
    cure = "If so, delete it and its rows. If it is data, delete the empty row above it."
    after_gaps = (np.flatnonzero(np.diff(lines) > 1) + 1).tolist()
    if 2 * len(after_gaps) > len(lines):
        return []  # The file is double-spaced.
    for row in after_gaps[:_SAMPLE_ROWS]:
        if any("\n" in cell for cell in cells[row - 1]):
            continue  # The gap is that row's own lines.
        names, above = cells[row].tolist(), cells[max(0, row - _SAMPLE_ROWS) : row].tolist()
        could_head = len(above) > 2 and row + 1 < len(cells) and sum(map(bool, names)) > 1
        if could_head and is_plainly_header(names, above):
            return [Extra(row, "the header of another table", cure)]
    return []


def skip(
    path: Path, extras: list[Extra], lines: NDArray[np.int64], cells: Cells
) -> tuple[NDArray[np.int64], Cells]:
    """The other rows. Tells the user of these, and refuses one that may be data."""
    if not extras:
        return lines, cells
    for row, what, doubt in extras:
        if doubt:
            raise BadInput(f"{path}, line {lines[row]}: {shown(cells[row])} may be {what}. {doubt}")
    for what in dict.fromkeys(each.what for each in extras):
        rows = [each.row for each in extras if each.what == what]
        warn(
            f"{path}: skipped {counted(len(rows), 'row')} as {what}, on line "
            f"{listed([str(lines[row]) for row in rows], 5)}: {shown(cells[rows[0]])}.",
            public=f"A table's rows were skipped where they are {what}.",
        )
    kept = np.delete(np.arange(len(lines)), [each.row for each in extras])
    if not len(kept):
        raise BadInput(f"{path}: no row under the header is data. Add some.")
    if kept[-1] - kept[0] + 1 == len(kept):  # A slice copies nothing.
        return lines[kept], cells[kept[0] : kept[-1] + 1]
    return lines[kept], cells[kept]


def shown(row: Cells | list[str]) -> str:
    return quote(", ".join(filter(None, row)))


def _repeated_headers(names: list[str], cells: Cells) -> Iterator[Extra]:
    """As where two exports were joined, of which the second may start with a byte-order mark."""
    keys = [*map(_key, names)]
    words = [place for place, name in enumerate(names) if any(map(str.isalpha, name))]
    if not words or all(NUMBER_OR_DATE.fullmatch(names[place]) for place in words):
        return
    cases = (str, str.lower, str.upper, str.title, "\ufeff{}".format, '\ufeff"{}"'.format)
    spellings = {case(name) for name in names if name for case in cases}
    column = cells[:, words[-1]].tolist()
    if spellings.isdisjoint(column):
        return
    rows = [row for row, text in enumerate(column) if text in spellings]
    others = [row for row in cells[:_SAMPLE_ROWS].tolist() if [*map(_key, row)] != keys]
    unlike = [row for row in others if 2 * sum(map(spellings.__contains__, row)) <= len(words)]
    are_values = any(row[place] == names[place] for row in unlike for place in words)
    if are_values and could_be_data(names, unlike):
        return  # The names are values too, so a row may well equal them.
    doubt = ""
    if len(names) == 1 and not all(re.search(r"[\d@]", text) for [text] in others):
        doubt = "If so, delete it. If it is a value, rename the column."
    for row in rows:
        found = [*map(_key, cells[row].tolist())]
        if found == keys:
            yield Extra(row, HEADER, doubt)
        elif sorted(found) == sorted(keys) or (
            len(words) > 2 and len(set(found) & set(keys) - {""}) >= len(words) - 1
        ):
            cure = "Its columns are not those of the first. Give all rows the same, and delete it."
            yield Extra(row, HEADER, cure)


def _key(name: str) -> str:
    return name.strip('\ufeff"').casefold()


def _notes(
    lines: NDArray[np.int64], cells: Cells, rows: range, titles: set[str], ragged: Collection[int]
) -> Iterator[Extra]:
    """Among the `rows` that end a table or a page, and have little but a first cell."""
    before = slice(max(0, rows.start - _SAMPLE_ROWS), rows.start)
    above = cells[before].tolist()
    is_shape_usual = not all(any(row[1:]) for row in above)
    has_stamps = 2 * sum(map(is_stamp, above)) > len(above)
    has_remarks = any(_REMARK.match(row[0]) for row in above)
    has_gaps = bool((np.diff(lines[before]) > 1).any())
    is_set_apart = is_under_note = False
    for row in rows:
        first, *rest = cells[row].tolist()
        is_set_apart |= not has_gaps and lines[row] > lines[row - 1] + 1
        is_prose = " " in first and not is_shape_usual and (is_set_apart or is_under_note)
        is_first_alone = bool(rest) and not any(rest)
        is_bare = not any(rest) or bool(_CUT_DATE.search(",".join([first, *rest])))
        if (
            (is_stamp([first]) and (row in ragged or (is_bare and not has_stamps)))
            or (re.sub(r"\d+", "", first) in titles and rows.stop < len(cells))
            or (_REMARK.match(first) and (row in ragged or (is_first_alone and not has_remarks)))
            or (is_prose and row in ragged and not any(map(NUMBER_OR_DATE.fullmatch, rest)))
        ):
            is_under_note = True
            yield Extra(row, NOTE)
        elif is_prose and row not in ragged and first.count(" ") > 2:
            yield Extra(row, NOTE, "If so, delete it. If it is data, move it up among the others.")
