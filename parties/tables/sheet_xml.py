"""Finds the cells of a sheet of which calamine, the reader of values, tells too little.

It gives a blank for an error and for a formula with no stored value, and knows no number formats.
The names of elements and attributes here are those of Office Open XML (ECMA-376).
"""

import io
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from parties.tables.code_format import as_code, is_code_format
from parties.tables.columns import quote

_NO_VALUE = (
    "has a formula with no stored value. Open the workbook in a spreadsheet, recalculate it and "
    "save it"
)


class SpecialCell(NamedTuple):
    """`row` and `column` count from 0."""

    row: int
    column: int
    text: str
    fault: str
    """If the cell has no value, why not, and the cure."""

    @property
    def name(self) -> str:
        """Such as B7."""
        letters, rest = "", self.column + 1
        while rest:
            rest, letter = divmod(rest - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row + 1}"


def special_cells(archive: ZipFile, sheet: str) -> Iterator[SpecialCell]:
    """Errors other than #N/A, formulas with no stored value, and numbers that show as codes."""
    book_part = _related(archive, "")["officeDocument"]
    book, parts = ElementTree.fromstring(_read(archive, book_part)), _related(archive, book_part)
    entry = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[sheet]
    [link] = (value for key, value in entry.items() if key.endswith("}id"))
    xml = _read(archive, parts[link])
    formats = _code_formats(archive, parts["styles"]) if "styles" in parts else {}
    # A program that writes formulas and cannot calculate stores 0, and asks for this.
    is_uncalculated = any(
        each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
    )
    if not formats and not _may_have_faults(xml, is_uncalculated):
        return
    for row, column, cell in _cells(xml):
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        is_stored = bool(value) or (kind == "str" and value == "") or kind == "inlineStr"
        if cell.find("{*}f") is not None and (not is_stored or (is_uncalculated and value == "0")):
            yield SpecialCell(row, column, "formula", _NO_VALUE)
        elif kind == "e" and value and value != "#N/A":
            yield SpecialCell(row, column, value, f"has the error {quote(value)}. Correct it")
        elif kind == "n" and value and (number_format := formats.get(cell.get("s", "0"))):
            number = float(value)
            if code := number.is_integer() and as_code(int(number), number_format):
                yield SpecialCell(row, column, code, "")


def _may_have_faults(xml: bytes, is_uncalculated: bool) -> bool:
    """A quick look, since parsing the sheet again would take longer than all the rest."""
    if b'"e"' in xml or b"'e'" in xml or b":f>" in xml or b":f " in xml:
        return True
    value = rb"<v>(?!0?<)" if is_uncalculated else rb"<v>[^<]"
    return bool(re.search(rb"<f\b[^>]*>(?:[^<]*</f>)?+(?!" + value + rb")", xml))


def _cells(xml: bytes) -> Iterator[tuple[int, int, Element]]:
    """With row and column. One that states no place follows the one before it."""
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column += 1
            if place := re.fullmatch(r"([A-Z]{1,3})(\d+)", cell.get("r", "")):
                row, column = int(place[2]) - 1, -1
                for letter in place[1]:
                    column = (column + 1) * 26 + ord(letter) - ord("A")
            if not (0 <= row < 2**20 and column < 2**14):
                raise ValueError("a cell lies outside the sheet")
            yield row, column, cell
        element.clear()


def _code_formats(archive: ZipFile, part: str) -> dict[str, str]:
    """By the number of a cell's style. No built-in format shows a code."""
    styles = ElementTree.fromstring(_read(archive, part))
    custom = {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (custom.get(each.get("numFmtId"), "") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): each for style, each in enumerate(used) if is_code_format(each)}


def _related(archive: ZipFile, part: str) -> dict[str, str]:
    """The parts that this one refers to, each under its ID and under its type."""
    folder, name = posixpath.split(part)
    links = _read(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    return {
        key: posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        for link in ElementTree.fromstring(links)
        for key in (link.get("Id", ""), posixpath.basename(link.get("Type", "")))
    }


def _read(archive: ZipFile, part: str) -> bytes:
    """Names of parts ignore case, and some writers put backslashes in them."""
    names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    return archive.read(names[part.lower()])
