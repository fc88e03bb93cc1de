"""Reads a table whose rows an ε protects, so that none of them has a say in how another is read.

The header is the first line that names the label, and it shows the delimiter. Then some rows are
held out, by their number alone. Those are public: they decide all else, and a fault in one is
refused. A fault in a protected row spoils that row alone. `cells` goes on in the same way.

A row that is no data is refused, not skipped: only the other rows can show that it holds totals.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from engine import BadInput
from parties.tables.delimited import detect_delimiter, take_declared_delimiter, warn_of_windows_1252
from parties.tables.extra_rows import (
    HEADER,
    NOTE,
    Extra,
    find_headers_and_notes,
    find_summaries,
    is_stamp,
    shown,
)
from parties.tables.formats import is_parquet, is_workbook
from parties.tables.header import count_subheaders, join_group_headings
from parties.tables.reader import read_tables
from parties.tables.rows import (
    SAMPLE_ROWS,
    Row,
    given_header,
    header_doubt,
    name_columns,
    stack_rows,
    wrong_width,
)
from parties.tables.separate_rows import find_header, find_text_header, separate_rows
from parties.tables.table import Table
from parties.tables.terms import Terms
from parties.tables.workbook import SheetChoice, read_sheet
from parties.text_file import decode_again, decode_lines, is_utf_8

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Split:
    """A table, and the lines of its rows that are held out. The other rows are protected."""

    table: Table
    held_out_lines: NDArray[np.int64]
    garbled_lines: Sequence[int] = ()
    """Of protected rows with too many or too few cells, or with an open quote."""
    is_layout_inferred: bool = False
    """Whether the held-out rows showed the delimiter, or the number of cells in a row."""

    @cached_property
    def is_held_out(self) -> Mask:
        return np.isin(self.table.lines, self.held_out_lines)

    @cached_property
    def held_out(self) -> Table:
        return self.table.take(np.flatnonzero(self.is_held_out).tolist())


class Layout(NamedTuple):
    """What is known of a file before any row is read."""

    path: Path
    label: str
    names: list[str] | None
    """None if the file has a header. If it is empty, the columns are numbered."""
    encoding: str | None
    is_declared: Callable[[str], bool]
    """Whether a schema has a field for the column of that name."""
    has_ids: bool
    """If so, only the labels are protected, and a garbled row keeps its other cells."""
    terms: Terms
    sheet: SheetChoice


Draw = Callable[[int], Mask]
"""Marks which of so many rows are held out."""


def read_split(layout: Layout, draw: Draw) -> Split:
    if is_parquet(layout.path):
        from parties.tables.parquet import read_parquet  # Slow to import.

        table = read_parquet(layout.path, layout.terms, keeps_rows_apart=True)
        split = Split(table, table.lines[draw(len(table))])
    elif is_workbook(layout.path):
        split = _read_workbook(layout, draw)
    else:
        split = _read_text(layout, draw)
    # To skip a protected row of blanks would show that it is one.
    is_skipped = _is_blank(split.table) & (split.is_held_out | layout.has_ids)
    if is_skipped.all():
        _refuse(layout)
    if is_skipped.any():
        return replace(split, table=split.table.take(np.flatnonzero(~is_skipped).tolist()))
    return split


def _read_workbook(layout: Layout, draw: Draw) -> Split:
    sheet = read_sheet(layout.path, layout.sheet, layout.terms)
    rows = list(sheet.rows)
    header = find_header(iter(rows), layout.label) if layout.names is None else None
    if header:
        rows = [row for row in rows if row.line > header.line]
    if not rows or (layout.names is None and header is None):
        _refuse(layout)
    is_held_out = draw(len(rows))
    if header is None:
        # The sheet is as wide as its widest row, which may be a protected one.
        public = (row for row in compress(rows, is_held_out) if any(map(str.strip, row.cells)))
        width = max((row.reach for row in public), default=0)
        names = layout.names or [str(place) for place in range(1, width + 1)]
        header = _numbered_or_named(layout._replace(names=names), len(rows[0].cells))
    table = _table(layout, header, iter(rows), is_held_out, ",")
    protected = set(table.lines[~is_held_out].tolist())
    sheet.refuse_faults(table, layout.label if layout.has_ids else "", protected)
    return Split(table, table.lines[is_held_out])


def _read_text(layout: Layout, draw: Draw) -> Split:
    path, terms = layout.path, layout.terms
    lines = decode_lines(path, layout.encoding, terms.encoding)
    declared = take_declared_delimiter(lines)
    if layout.names is None:
        header, start, delimiter = find_text_header(lines, layout.label, declared) or _refuse(
            layout
        )
        places, widths = _places_and_widths(layout, lines, start, delimiter, header.reach)
        is_held_out = draw(len(places))
    else:
        start, places = 0, np.flatnonzero([bool(line.strip()) for line in lines])
        if not len(places):
            _refuse(layout)
        is_held_out = draw(len(places))
        sample = [lines[place] for place in places[is_held_out]]
        delimiter = declared or (detect_delimiter(sample) if sample else ",")
        header, widths = _header_of_held_out(layout, lines, places, is_held_out, delimiter)

    # Some exports end every row with a delimiter but not the header, or the reverse.
    width = len(header.cells)
    if is_held_out.any():
        width = max(header.reach, int(np.bincount(widths[is_held_out]).argmax()))
    ends = np.append(places[1:], len(lines))
    public = [*range(start)]
    for first, end in zip(places[is_held_out], ends[is_held_out], strict=True):
        public += range(first, end)
    stray = next((place for place in public if not is_utf_8(lines[place])), None)
    if stray is not None:
        warn_of_windows_1252(path, stray + 1, decode_again(lines[stray]), terms)
    is_declared = [layout.is_declared(name.strip()) for name in header.cells]
    garbled: list[int] = []

    def rows() -> Iterator[Row]:
        found = separate_rows(path, lines, start, delimiter, header.reach)
        for row, is_public in zip(found, is_held_out, strict=True):
            cells, extra = row.cells, row.cells[len(header.cells) :]
            if len(cells) != width or any(map(str.strip, extra)):
                if is_stamp(cells):
                    raise _no_data(path, row.line, cells, NOTE)
                if is_public and (not cells or any(map(str.strip, cells))):
                    _refuse_garbled(layout, header, row, delimiter)
                garbled.append(row.line)
                cells = _salvage(layout, header, lines[row.line - 1], delimiter)
            cells = (cells + [""] * len(header.cells))[: len(header.cells)]
            if not layout.encoding and not all(map(str.isascii, cells)):
                cells = [*map(decode_again, cells, is_declared)]
            yield Row(row.line, cells)

    table = _table(layout, header, rows(), is_held_out, delimiter)
    is_inferred = width != len(header.cells) or (layout.names is not None and not declared)
    return Split(table, table.lines[is_held_out], garbled, is_inferred and bool(is_held_out.any()))


def _places_and_widths(
    layout: Layout, lines: list[str], start: int, delimiter: str, width: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each row, its first place in `lines`, and its number of cells."""
    rows = separate_rows(layout.path, lines, start, delimiter, width)
    found = np.array([(row.line - 1, len(row.cells)) for row in rows], np.intp)
    if not len(found):
        _refuse(layout)
    return found[:, 0], found[:, 1]


def _header_of_held_out(
    layout: Layout, lines: list[str], places: NDArray[np.intp], is_held_out: Mask, delimiter: str
) -> tuple[Row, NDArray[np.intp]]:
    """For a file without a header. Also gives each row's number of cells."""
    header = _numbered_or_named(layout, len(layout.names or ()))
    if is_held_out.any():
        place = int(places[is_held_out][0])
        for first in separate_rows(layout.path, [lines[place]], 0, delimiter, 0):
            if any(map(str.strip, first.cells)):
                row = Row(place + 1, first.cells)
                header = given_header(layout.path, layout.names or [], row, layout.terms)
    if not header.cells:
        raise BadInput(
            f"{layout.path}: neither a header nor the held-out rows show the columns. "
            f"Name them all in {layout.terms.schema}."
        )
    starts, widths = _places_and_widths(layout, lines, 0, delimiter, header.reach)
    if len(starts) != len(places):
        raise BadInput(
            f"{layout.path}, line {np.setdiff1d(places, starts)[0]}: a cell has a line break, so "
            "the rows cannot be counted before they are read. Give the file a header."
        )
    return header, widths


def _numbered_or_named(layout: Layout, width: int) -> Row:
    names = layout.names or [str(place) for place in range(1, width + 1)]
    if len(names) > width:
        raise BadInput(
            f"{layout.path} has {width} column(s), but {layout.terms.schema} has {len(names)} "
            f"field(s). With {layout.terms.no_header}, it must list every column, in order."
        )
    return Row(1, names + [""] * (width - len(names)))


def _salvage(layout: Layout, header: Row, line: str, delimiter: str) -> list[str]:
    """A garbled row's cells. Those around the label are counted from the ends of the line."""
    parts = [part.strip().strip('"') for part in line.split(delimiter)]
    place = header.place_of(layout.label)
    if not layout.has_ids or place is None:
        return []
    after = len(header.cells) - place - 1
    if len(parts) < place + after:
        return parts[:place]
    return [*parts[:place], "", *parts[len(parts) - after :]]


def _table(
    layout: Layout, header: Row, rows: Iterator[Row], is_held_out: Mask, delimiter: str
) -> Table:
    path, terms = layout.path, layout.terms
    lines, cells, _ = stack_rows(path, header, rows, delimiter)
    names = [name.strip() for name in header.cells] if layout.names is None else None
    extras = find_headers_and_notes(names, lines, cells) or find_summaries(cells)
    if names and (
        count_subheaders(names, sample := cells[:SAMPLE_ROWS].tolist())
        or join_group_headings(names, sample)
    ):
        extras = [Extra(0, HEADER)]
    if extras:
        row, what, _ = extras[0]
        raise _no_data(path, lines[row], cells[row].tolist(), what)
    columns = name_columns(path, header, lines, cells, terms, is_held_out)
    table = Table(path, columns, lines, delimiter, terms)
    if names:
        table.header_doubt = header_doubt(path, header, cells, terms)
    return table


def _no_data(path: Path, line: int, cells: list[str], what: str) -> BadInput:
    return BadInput(
        f"{path}, line {line}: {shown(cells)} looks like {what}, and under an ε every row counts "
        "as one person's. Delete it. If it is data, move it, or give it a label of its own."
    )


def _is_blank(table: Table) -> Mask:
    is_blank = np.ones(len(table), np.bool_)
    for name in table.all_columns:
        with suppress(BadInput):  # An unreadable column is refused only if it is used.
            is_blank &= table.text(name) == ""
        if not is_blank.any():
            break
    return is_blank


def _refuse_garbled(layout: Layout, header: Row, row: Row, delimiter: str) -> NoReturn:
    if row.cells:
        raise wrong_width(layout.path, header, row, delimiter)
    raise BadInput(
        f"{layout.path}, line {row.line}: a quote is not closed at the very end of the cell, or "
        'the cell is too long. Close it there, and write a quote inside a quoted cell as "".'
    )


def _refuse(layout: Layout) -> NoReturn:
    """For a file with no header or no rows. The usual reader can often name the cause."""
    has_header = layout.names is None
    [table] = read_tables(
        [layout.path], layout.terms, header=has_header, encoding=layout.encoding, sheet=layout.sheet
    )
    table.column(layout.label)
    raise BadInput(
        f"{layout.path}: found no header that names the label and another column, with rows under "
        f"it. Delete any lines above the header, or name the file's {layout.terms.encoding}."
    )
