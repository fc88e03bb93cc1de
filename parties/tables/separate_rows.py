"""Finds a header without a look at the rows, and cuts lines into rows that spoil no others."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from engine import BadInput
from parties.tables.delimited import DELIMITERS
from parties.tables.rows import SAMPLE_ROWS, Row
from parties.text_file import decode_again


def find_header(rows: Iterator[Row], label: str) -> Row | None:
    """The first row that names the label, and is wider than any title above it."""
    widest = 1
    for row in islice((row for row in rows if any(map(str.strip, row.cells))), SAMPLE_ROWS):
        if row.reach > widest and row.place_of(label) is not None:
            return row
        widest = max(widest, row.reach)
    return None


def find_text_header(lines: list[str], label: str, delimiter: str) -> tuple[Row, int, str] | None:
    """The header, the number of its last line, and the delimiter, which may be given."""
    found = []
    for mark in delimiter or DELIMITERS:
        reader = csv.reader(map(decode_again, lines), delimiter=mark, skipinitialspace=True)
        with suppress(csv.Error):
            if header := find_header((Row(reader.line_num, cells) for cells in reader), label):
                found.append((header, header.line, mark))
    return min(found, key=lambda each: (each[1], -each[0].reach), default=None)


def separate_rows(
    path: Path, lines: list[str], start: int, delimiter: str, width: int
) -> Iterator[Row]:
    """The rows from `lines[start]` on. One with an open quote has no cells, and ends with its line.

    `width` is the number of columns. Only a line that holds nothing at all is skipped.
    """
    while start < len(lines):
        offset, rest = start, (lines[place] for place in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for cells in reader:
                row, end = Row(start + 1, cells), offset + reader.line_num
                if end > row.line and not _is_one_row(
                    path, row, lines[start:end], delimiter, width
                ):
                    break
                if lines[start].strip() or delimiter in lines[start]:
                    yield row
                start = end
        if start < len(lines):
            yield Row(start + 1, [])
            start += 1


def _is_one_row(path: Path, row: Row, own_lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted cell has line breaks, or an open quote has run on into other rows."""
    if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
        return False
    if sum(line.count(delimiter) >= width - 1 for line in own_lines) > 1:
        raise BadInput(
            f"{path}, line {row.line}: a quote runs on over lines that could be rows of their own. "
            "Close it on its line, or save the table as a workbook or as Parquet."
        )
    return True
