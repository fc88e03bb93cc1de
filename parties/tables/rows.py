"""Turns rows of cells, from a text file or a workbook, into a table.

The first rows are a sample in which the header is found, since an export may open with a title.
Every row under it must have the header's width, unless `extra_rows` finds that it is no data.
"""

import re
import statistics
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from engine import BadInput
from parties.tables.columns import fold, quote
from parties.tables.extra_rows import (
    HEADER,
    Extra,
    find_headers_and_notes,
    find_second_table,
    find_summaries,
    is_stamp,
    shown,
    skip,
)
from parties.tables.header import (
    could_be_data,
    count_subheaders,
    is_plainly_header,
    join_group_headings,
    names_years,
)
from parties.tables.table import Cells, Source, Table, Unreadable
from parties.tables.terms import Terms

SAMPLE_ROWS = 50
_MOST_RAGGED_ROWS = 10_000


class Row(NamedTuple):
    """The cells of one row, and the line of the file on which it starts."""

    line: int
    cells: list[str]

    @property
    def reach(self) -> int:
        """How many cells there are up to the last one that is filled."""
        return max(place for place, cell in enumerate(self.cells, 1) if cell.strip())

    @property
    def trimmed(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    def place_of(self, name: str) -> int | None:
        """Of the first cell that is this name, but for letter case."""
        names = [*map(fold, self.trimmed)]
        return names.index(fold(name.strip())) if fold(name.strip()) in names else None


def table_of_rows(
    path: Path, rows: Iterator[Row], names: list[str] | None, delimiter: str, terms: Terms
) -> Table:
    """`names` is None if the rows have a header. If it is empty, the columns are numbered."""
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise BadInput(f"{path}: the file is empty. It needs a header and at least one row.")
    if names is None:
        header, *first_rows = _join_header_rows(_skip_title(sample))
    else:
        header, first_rows = given_header(path, names, sample[0], terms), sample
    if not first_rows:
        raise BadInput(
            f"{path}: line {header.line} is a header with no rows under it. "
            f"Add some or, if that line is data, give {terms.no_header}."
        )
    title = [row.cells[0].strip() for row in sample if row.line < header.line]
    header = _fit_header(header, first_rows)
    lines, cells, ragged = stack_rows(path, header, chain(first_rows, rows), delimiter)
    headers = [header.trimmed] if names is None else []
    extras = find_headers_and_notes(headers[0] if headers else None, lines, cells, title, ragged)
    if faulty := ragged.keys() - {each.row for each in extras}:
        raise wrong_width(path, header, ragged[min(faulty)], delimiter)
    lines, cells = skip(path, extras, lines, cells)
    if headers and (count := count_subheaders(headers[0], cells[:SAMPLE_ROWS].tolist())):
        headers += cells[:count].tolist()
        lines, cells = skip(path, [Extra(row, HEADER) for row in range(count)], lines, cells)
        # Headings of groups of columns leave blanks, or repeat.
        header = Row(header.line, max(headers, key=lambda row: len(set(row) - {""})))
    lines, cells = skip(path, find_summaries(cells), lines, cells)
    lines, cells = skip(path, find_second_table(lines, cells), lines, cells)
    table = Table(path, name_columns(path, header, lines, cells, terms), lines, delimiter, terms)
    if len(headers) == 1:
        table.header_doubt = header_doubt(path, header, cells, terms)
    else:
        for other in headers:
            table.add_aliases(other, header.trimmed)
    return table


def header_doubt(path: Path, header: Row, cells: Cells, terms: Terms) -> str:
    """The refusal of a header that could be a row of data. Otherwise nothing."""
    names = header.trimmed
    if not could_be_data(names, cells[:SAMPLE_ROWS].tolist()):
        return ""
    return (
        f"{path}, line {header.line}: {shown(names)} could be data or the columns' names. "
        f"Give {terms.no_header} if it is data, and {terms.header} if it is names."
    )


def given_header(path: Path, names: list[str], first: Row, terms: Terms) -> Row:
    width = len(first.cells)
    if names and not first.reach <= len(names) <= width:
        raise BadInput(
            f"{path}, line {first.line}: the row has {width} cell(s), but {terms.schema} has "
            f"{len(names)} field(s). With {terms.no_header}, it must list every column, in order."
        )
    names = names or [str(place) for place in range(1, width + 1)]
    return Row(first.line, names + [""] * (width - len(names)))


def _skip_title(rows: list[Row]) -> list[Row]:
    """The rows from the header on. A title is far narrower than the table, or set apart from it."""
    usual_reach = statistics.median_high(row.reach for row in rows[(len(rows) - 1) // 2 :])
    start = next(place for place, row in enumerate(rows) if row.reach >= usual_reach)
    if start == 0:
        return rows[1:] if _has_wide_title(rows) else rows
    title, header = rows[:start], rows[start]
    is_narrow = all(2 * row.reach <= header.reach for row in title)
    is_set_apart = title[-1].line + 1 < header.line
    has_number = any(re.fullmatch(r"[-+]?\d[-\d.,/]*", cell) for cell in header.trimmed)
    if has_number and not names_years(header.trimmed):
        # Such a row may be data, under a header that is too short. But one cell is far too short.
        is_title = is_set_apart and title[-1].reach == 1 and header.reach > 2
        return rows[start:] if is_title else rows
    return rows[start:] if is_narrow or is_set_apart else rows


def _has_wide_title(rows: list[Row]) -> bool:
    """Whether the first row is a phrase, above an empty row and what is plainly the header."""
    if len(rows) < 4 or rows[1].line == rows[0].line + 1 or rows[2].line > rows[1].line + 1:
        return False
    header, *below = (row.trimmed for row in rows[1:])
    return (
        " " in ",".join(rows[0].cells).strip() and all(header) and is_plainly_header(header, below)
    )


def _join_header_rows(rows: list[Row]) -> list[Row]:
    """Make one row of a header whose upper row has headings for groups of columns."""
    upper, *below = (row.trimmed for row in rows)
    if len(below) > 1 and (names := join_group_headings(upper, below)):
        return [Row(rows[1].line, names), *rows[2:]]
    return rows


def _fit_header(header: Row, rows: list[Row]) -> Row:
    """Allow for exports that end every row with a delimiter but not the header, or the reverse."""
    width = len(rows[0].cells)
    if header.reach <= width and all(
        len(row.cells) == width and row.reach <= header.reach
        for row in rows
        if row.cells != header.cells and not is_stamp(row.cells)
    ):
        return Row(header.line, (header.cells + [""] * width)[:width])
    return header


def stack_rows(
    path: Path, header: Row, rows: Iterator[Row], delimiter: str
) -> tuple[NDArray[np.int64], Cells, dict[int, Row]]:
    """Each row's line, and its trimmed cells at the header's width.

    Also gives, by their places, the rows that had another width, which may be notes.
    """
    width = len(header.cells)
    lines: list[int] = []
    ragged: dict[int, Row] = {}

    def fitted() -> Iterator[list[str]]:
        for row in rows:
            line, cells = row
            if len(cells) != width:
                ragged[len(lines)] = row
                if len(ragged) > _MOST_RAGGED_ROWS:
                    raise wrong_width(path, header, ragged[min(ragged)], delimiter)
                cells = (cells + [""] * width)[:width]
            lines.append(line)
            yield cells

    # As a stream, so that few Python strings are alive at a time, and no cell is copied twice.
    stacked = np.fromiter(map(str.strip, chain.from_iterable(fitted())), StringDType())
    return np.array(lines, dtype=np.int64), stacked.reshape(len(lines), -1), ragged


def wrong_width(path: Path, header: Row, row: Row, delimiter: str) -> BadInput:
    return BadInput(
        f"{path}, line {row.line}: the row has {len(row.cells)} cell(s), but line "
        f"{header.line} has {len(header.cells)}. Give every row one cell for each "
        f"column, and put quotes around a value that holds {delimiter!r}. "
        "Delete a line that is no data."
    )


def name_columns(
    path: Path,
    header: Row,
    lines: NDArray[np.int64],
    cells: Cells,
    terms: Terms,
    deciding: NDArray[np.bool_] | slice = slice(None),
) -> dict[str, Source]:
    """A column that has no name of its own is refused only if it is used.

    It is dropped if it is empty, or an index, in the `deciding` rows.
    """
    columns: dict[str, Source] = {}
    for place, (name, column) in enumerate(zip(header.cells, cells.T, strict=True), 1):
        if (name := name.strip()) in columns:
            columns[name] = Unreadable(
                f"{path}, line {header.line}: the header has {quote(name)} twice. Rename one, or "
                f"leave both out with {terms.ignore}. If that line is data, give {terms.no_header}."
            )
        elif name:
            columns[name] = column
        elif len(filled := np.flatnonzero(column[deciding] != "")):
            if place == 1 and _is_index(column[deciding]):
                continue
            columns[f"column {place}"] = Unreadable(
                f"{path}, line {header.line}: column {place} has no name, but holds "
                f"{quote(column[deciding][filled[0]])} on line {lines[deciding][filled[0]]}. "
                f'Name it, or leave it out by listing "column {place}" in {terms.ignore}.'
            )
    return columns


def _is_index(column: Cells) -> bool:
    """Whether these are the row numbers that pandas and R write in front of a table."""
    return all(map(str.isdecimal, column)) and len(set(column)) == len(column)
