"""A table of text, whose columns are typed only when someone asks."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.util.errors import BadInput, suggest
from parties.arrays import Floats
from parties.tables.casting import cast
from parties.tables.columns import MISSING, NULLS, Column, fold, quote
from parties.tables.labels import read_labels
from parties.tables.numbers import decimal_mark, read_numbers
from parties.tables.schema import Field, Kind, Schema
from parties.tables.terms import Terms

Cells = NDArray[Any]  # of StringDType, which keeps a short cell in 16 bytes
Source = Cells | Callable[[], Cells]
"""A column's cells, or what reads them once they are needed."""


@dataclass(frozen=True)
class Unreadable:
    """The source of a column that is refused if it is used."""

    why: str

    def __call__(self) -> Cells:
        raise BadInput(self.why)


class Table:
    """A file's cells as text, by column. `read_table` returns one.

    `columns` has the header's names, and `lines` the line of the file on which each row starts. The
    methods take a column's name as a user would type it, and raise `BadInput` if there is no such
    column or it cannot be read as asked.
    """

    def __init__(
        self,
        path: Path,
        cells: Mapping[str, Source],
        lines: NDArray[np.int64],
        delimiter: str,
        terms: Terms,
    ) -> None:
        self.path = path
        self.columns = list(cells)
        self.lines = lines
        self.schema: Schema | None = None
        self.terms = terms
        self.header_doubt = ""
        """If the header could be a row of data, the refusal that says so."""
        self.spoilt: set[str] = set()
        """The columns that are unreadable only for a cell that the user can correct."""
        self._aliases: dict[str, str | None] = {}
        self._cells = dict(cells)
        self._delimiter = delimiter
        self._categorical: set[str] = set()

    def declare(
        self, schema: Schema | None, categorical: Iterable[str], ignore: Iterable[str]
    ) -> None:
        """An ignored column leaves `columns`, and is read only if it is asked for by name."""
        if schema:
            schema.require_match(self.path, self.all_columns)
        self.schema = schema
        self._categorical = set(map(self.column, categorical))
        ignored = set(map(self.column, ignore))
        self.columns = [name for name in self._cells if name not in ignored]

    def refuse_cells_with(self, letter: str, cause: str) -> None:
        """Make each column that holds this letter unreadable."""
        for name, cells in list(self._cells.items()):
            if not callable(cells) and (has_letter := np.strings.find(cells, letter) >= 0).any():
                row = np.argmax(has_letter)
                self.refuse_column(
                    name,
                    f"{self.path}, line {self.lines[row]}: {quote(cells[row])} in column "
                    f"{quote(name)} {cause}",
                )

    def refuse_column(self, name: str, why: str) -> None:
        """Make it unreadable, for a fault in one of its cells."""
        self.spoilt.add(name)
        self._cells[name] = Unreadable(why)

    def add_aliases(self, aliases: Iterable[str], names: Iterable[str]) -> None:
        """From another row of the header. An alias that two columns share names neither."""
        for alias, name in zip(map(fold, aliases), names, strict=True):
            if alias and name in self._cells:
                self._aliases[alias] = name if self._aliases.get(alias, name) == name else None

    def require_sure_header(self, named: Iterable[str]) -> None:
        """A word in it that the user has `named` as a column shows that it is no data."""
        words = (name for name in named if any(map(str.isalpha, name)))
        if self.header_doubt and not any(map(self.has, words)):
            raise BadInput(self.header_doubt)

    def take(self, rows: Sequence[int]) -> "Table":
        """Only these rows, declared alike and with their own line numbers."""
        part = copy.copy(self)
        part.lines = self.lines[list(rows)]
        part._cells = {name: partial(self._rows_of, name, rows) for name in self._cells}
        return part

    @property
    def all_columns(self) -> list[str]:
        """With those that are ignored."""
        return list(self._cells)

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<Table {self.path}: {len(self)} rows, {len(self.columns)} columns>"

    def column(self, name: str) -> str:
        """The header's own spelling of a name that a user typed."""
        if name in self._cells:
            return name
        matches = [known for known in self._cells if fold(known) == fold(name.strip())]
        if not matches:
            if known := self._aliases.get(fold(name.strip())):
                return known
            advice = suggest(name, self.columns)
            if name.strip().isdecimal() and "1" not in self._cells:
                advice += f" If the file has no names, {self.terms.no_header} numbers its columns."
            raise BadInput(f"{self.path}: no column {quote(name)}. {advice}")
        if len(matches) > 1:
            raise BadInput(
                f"{self.path}: column {quote(name)} could be {' or '.join(map(quote, matches))}. "
                "Spell it as the header does."
            )
        return matches[0]

    def has(self, name: str) -> bool:
        if name in self._cells or self._aliases.get(key := fold(name.strip())):
            return True
        return key in map(fold, self._cells)

    def field(self, name: str) -> Field | None:
        """What the schema declares about a column, if anything."""
        return self.schema.field(self.column(name)) if self.schema else None

    def declared_kind(self, name: str) -> Kind | None:
        """By `categorical`, or else by the schema. None if the values must decide."""
        if self.column(name) in self._categorical:
            return "category"
        return field.kind if (field := self.field(name)) else None

    def text(self, name: str) -> NDArray[np.object_]:
        """The cells of a column as `str`, trimmed and otherwise as the file has them."""
        return self._read(self.column(name)).astype(object)

    def _read(self, name: str) -> Cells:
        if callable(cells := self._cells[name]):
            cells = self._cells[name] = cells()
        return cells

    def _rows_of(self, name: str, rows: Sequence[int]) -> Cells:
        return self._read(name)[list(rows)]

    def labels(self, name: str, positive: str | None = None) -> NDArray[np.bool_]:
        """A column of 0/1, yes/no or true/false. Or else, where it holds the value `positive`."""
        return read_labels(self.distinct(name), self.field(name), positive)

    def numbers(self, name: str, usual_mark: str = "") -> Floats | None:
        """A column's numbers, with NaN where one is missing, or None if it is not numeric.

        `usual_mark` is the decimal mark to assume if nothing in the file shows it.
        """
        return self.numbers_of(self.distinct(name), usual_mark)

    def numbers_of(self, column: Column, usual_mark: str = "") -> Floats | None:
        """The same for a column that is already at hand."""
        if self.declared_kind(column.name) == "category":
            return None
        field = self.field(column.name) or Field(column.name)
        return read_numbers(
            column,
            self._delimiter,
            lambda: self.decimal_marks,
            field.decimal_mark,
            usual_mark,
            field.bounds,
        )

    def distinct(self, name: str) -> Column:
        """A column as its distinct values. What is missing for certain is blank."""
        name = self.column(name)
        declared = self.schema.markers(name) if self.schema else None
        missing = MISSING if declared is None else {""}
        if declared is not None and self.declared_kind(name) != "category":
            missing = {"", "nan"}  # Table Schema's own word for no number.
        column = Column(self.path, name, self.text(name), self.lines, missing, self.terms)
        column.blank(NULLS if declared is None else declared)
        if (field := self.field(name)) and (texts := cast(column.values, field)) != column.values:
            column.respell(texts)
        return column

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some column of the file shows beyond doubt."""
        marks = set()
        for name in self.columns:
            with suppress(BadInput):  # An unreadable column has no say.
                marks.add(decimal_mark(self.distinct(name)))
        return {mark for mark in marks if mark}
