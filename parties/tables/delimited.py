"""Splits a text file into rows of cells. Its first rows are a sample that shows the delimiter."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from engine import BadInput, warn
from parties.tables.columns import quote
from parties.tables.rows import SAMPLE_ROWS, Row, table_of_rows
from parties.tables.table import Table
from parties.tables.terms import Terms
from parties.text_file import UNDECODED, decode_file

DELIMITERS = ",;\t|"
QUOTED_CELL = re.compile(rf'(?<![^{DELIMITERS} \n])"(?:[^"]|"")*+"?')
_SAMPLE_LETTERS = 10_000  # CleverCSV's time grows with the square of a row.


def read_delimited(
    path: Path, names: list[str] | None, encoding: str | None, terms: Terms
) -> Table:
    """`names` is as for `table_of_rows`."""
    text, is_windows_1252 = decode_file(path, "CSV", encoding, terms.encoding)
    lines = [line + "\n" for line in text.split("\n")]
    if is_windows_1252:
        place = next(place for place, line in enumerate(lines) if not line.isascii())
        warn_of_windows_1252(path, place + 1, lines[place], terms)
    has_lost_bytes = bool(encoding) and UNDECODED in text
    del text
    delimiter = take_declared_delimiter(lines) or detect_delimiter(lines)
    table = table_of_rows(path, _split_rows(path, lines, delimiter), names, delimiter, terms)
    if has_lost_bytes:
        table.refuse_cells_with(
            UNDECODED,
            f"has a byte that is not {encoding}. Correct it, name the file's real encoding in "
            f"{terms.encoding}, or leave the column out with {terms.ignore}.",
        )
    return table


def take_declared_delimiter(lines: list[str]) -> str:
    """That of a first line such as `sep=;`, which is then emptied. Otherwise nothing."""
    declared = re.fullmatch(r'"?sep=([^"])"?\1*+\s*', lines[0], re.IGNORECASE)
    if not declared:
        return ""
    lines[0] = "\n"
    return declared[1]


def warn_of_windows_1252(path: Path, number: int, line: str, terms: Terms) -> None:
    """`line` is one that shows it."""
    place = next(place for place, letter in enumerate(line) if not letter.isascii())
    example = quote(line[max(0, place - 20) : place + 20].strip())
    advice = (
        f"If letters come out wrong, values will not match: name the encoding in {terms.encoding}."
    )
    warn(
        f"{path} has bytes that are not valid UTF-8, and those were read as Windows-1252 (cp1252). "
        f"Line {number} then has {example}. {advice}",
        public=f"Bytes that are not UTF-8 were read as Windows-1252. {advice}",
    )


def detect_delimiter(lines: list[str]) -> str:
    opening = "".join(islice(filter(str.strip, lines), SAMPLE_ROWS))
    sample = QUOTED_CELL.sub("x", opening)
    # CleverCSV alone is misled by a title, so it only decides among marks that do equally well.
    heights = {mark: _even_rows(sample, mark) for mark in DELIMITERS}
    likely = [mark for mark, height in heights.items() if height == max(heights.values())]
    if len(likely) == 1 or not heights[likely[0]]:
        return likely[0]
    import clevercsv  # Slow to import, and most files do without.

    dialect = clevercsv.Detector().detect(sample[:_SAMPLE_LETTERS], delimiters=likely)
    return dialect.delimiter if dialect and dialect.delimiter else likely[0]


def _even_rows(sample: str, mark: str) -> int:
    """The most rows in succession that the mark splits into the same number of cells."""
    counts = (row.count(mark) for row in sample.split("\n"))
    return max((len([*rows]) for count, rows in groupby(counts) if count), default=0)


def _split_rows(path: Path, lines: list[str], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything. Unlike pandas, `csv` tells of lines and of short rows."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or any(map(str.strip, cells))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell runs past {csv.field_size_limit():,} characters, or its quote"
        else:
            cause = "a quote"
        raise BadInput(
            f"{path}, line {line}: {cause} is not closed at the very end of the cell. "
            'Close it there, and write a quote inside a quoted cell as "".'
        ) from None
