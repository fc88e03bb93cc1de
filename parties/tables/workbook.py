"""Turns a sheet of a workbook into the table of text that the same data would give as CSV."""

import datetime
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from engine import BadInput, warn
from engine.util.errors import suggest
from parties.tables.columns import fold, quote
from parties.tables.rows import SAMPLE_ROWS, Row, table_of_rows
from parties.tables.sheet_xml import special_cells
from parties.tables.table import Table
from parties.tables.terms import Terms
from parties.text_file import MAX_BYTES, UNDECODED

Grid = list[list[Any]]
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, OSError)


class SheetChoice(NamedTuple):
    """The sheet that the user named, or else the columns by which to find it."""

    name: str | None = None
    columns: Sequence[str] = ()


class Sheet(NamedTuple):
    rows: Iterator[Row]
    """A row's line is its number in the sheet."""
    faults: dict[str, str]
    """The cause for each cell that has no value, by the text that stands for it in `rows`."""

    def refuse_faults(self, table: Table, spared: str = "", lines: Container[int] = ()) -> None:
        """Make each column with such a cell unreadable.

        Cells on these `lines` do not count: in the `spared` column, or if none is named, in any.
        """
        for name in table.all_columns if self.faults else []:
            with suppress(BadInput):  # It is unreadable already.
                cells = table.text(name)
                found = [name] if name in self.faults else []
                is_spared = not spared or fold(name) == fold(spared.strip())
                for row in np.flatnonzero([cell in self.faults for cell in cells]):
                    if not (is_spared and table.lines[row] in lines):
                        found.append(cells[row])
                if found:
                    table.refuse_column(
                        name,
                        f"{table.path}, {self.faults[found[0]]}, or leave column {quote(name)} "
                        f"out with {table.terms.ignore}.",
                    )


def read_workbook(path: Path, names: list[str] | None, choice: SheetChoice, terms: Terms) -> Table:
    """`names` is as for `table_of_rows`."""
    sheet = read_sheet(path, choice, terms)
    filled = (row for row in sheet.rows if any(map(str.strip, row.cells)))
    table = table_of_rows(path, filled, names, ",", terms)
    sheet.refuse_faults(table)
    return table


def read_sheet(path: Path, choice: SheetChoice, terms: Terms) -> Sheet:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise BadInput(f"{path}: more than {MAX_BYTES:,} bytes unpacked. Use a part of it.")
            with CalamineWorkbook.from_path(path) as book:
                name = _choose(path, book, choice, terms)
                special = list(special_cells(archive, name))
                sheet = book.get_sheet_by_name(name)
                grid: Grid = sheet.to_python(skip_empty_area=False)
                merged = sheet.merged_cell_ranges or []
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file. Check the path.") from None
    except BadInput:
        raise
    except (*_DAMAGE, ValueError, LookupError, NotImplementedError) as error:
        raise BadInput(
            f"{path}: this is not a whole workbook ({error}). "
            'Save it again without a password, or as "CSV UTF-8".'
        ) from None

    # A formula with no value may lie outside the cells that have one.
    height = max((cell.row + 1 for cell in special), default=0)
    width = max([len(grid[0]) if grid else 0, *(cell.column + 1 for cell in special)])
    grid += [[] for _ in range(height - len(grid))]
    for values in grid:
        values += [""] * (width - len(values))
    faults = {}
    for cell in special:
        text = cell.text
        if cell.fault:
            text = f"{UNDECODED}{cell.text} in {cell.name}"
            faults[text] = f"sheet {quote(name)}: cell {cell.name} {cell.fault}"
        grid[cell.row][cell.column] = text
    for (top, column), (bottom, _) in merged:
        if column < width:
            _fill_down(grid[top : bottom + 1], column)
    return Sheet((Row(line, [*map(_as_text, row)]) for line, row in enumerate(grid, 1)), faults)


def _fill_down(rows: Grid, column: int) -> None:
    """A merged cell is stored in its first row alone. A row with nothing else stays empty."""
    for row in rows[1:]:
        if row[column] == "" and any(value != "" for value in row):
            row[column] = rows[0][column]


def _choose(path: Path, book: CalamineWorkbook, choice: SheetChoice, terms: Terms) -> str:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if choice.name is not None:
        for name in names:
            if fold(name.strip()) == fold(choice.name.strip()):
                return name
        advice = suggest(choice.name, names)
        raise BadInput(
            f"{path}: no sheet {quote(choice.name)}, which {terms.sheet} names. {advice}"
        )
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if len(names) == len(visible) == 1:
        return visible[0]

    # Not every column need be there: with several tables, an option may name those of another.
    counts = {}
    for name in visible:
        if (sheet := book.get_sheet_by_name(name)).height:
            rows = (Row(0, [*map(_as_text, values)]) for values in sheet.iter_rows())
            counts[name] = _count_in_header(rows, choice.columns)
    if not counts:
        raise BadInput(
            f"{path}: every visible sheet is empty. Its sheets are {', '.join(map(quote, names))}: "
            f"name a hidden one in {terms.sheet}."
        )
    first, *others = (name for name, count in counts.items() if count == max(counts.values()))
    if others:
        advice = f"To read another, name it in {terms.sheet}."
        warn(
            f"{path}: sheet {quote(first)} was read, and not {', '.join(map(quote, others))}. "
            f"{advice}",
            public=f"Of a workbook's sheets, the first that fits was read. {advice}",
        )
    return first


def _count_in_header(rows: Iterator[Row], columns: Sequence[str]) -> int:
    """How many of them the first row has that names any, and is wider than all above it."""
    wanted, widest = {fold(name.strip()) for name in columns}, 0
    for row in islice((row for row in rows if any(map(str.strip, row.cells))), SAMPLE_ROWS):
        if row.reach > widest and (named := wanted & {fold(cell.strip()) for cell in row.cells}):
            return len(named)
        widest = max(widest, row.reach)
    return 0


def _as_text(value: object) -> str:
    if isinstance(value, float):
        if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        return f"{value:.15g}"  # A spreadsheet's own precision: 0.1 + 0.2 is 0.3.
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).lower() if isinstance(value, bool) else str(value)
