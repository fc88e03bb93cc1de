"""The options that every scenario on tables has, and a column that must hold numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine import BadInput, Options, warn
from parties.arrays import Floats
from parties.tables import Table
from parties.tables.columns import quote, split_names
from parties.tables.numbers import is_number
from parties.tables.reader import declare, given_names, read_tables, read_undeclared, with_declared
from parties.tables.schema import Schema
from parties.tables.schema_file import read_schema
from parties.tables.split import Draw, Layout, Split, read_split
from parties.tables.terms import Terms
from parties.tables.workbook import SheetChoice

FLAGS = Terms(
    "--schema",
    "--categorical",
    "--ignore",
    "--no-header",
    "--encoding",
    "--positive",
    "--sheet",
    "--header",
)


Named = Iterable[str | Sequence[str] | None]
"""The values of options that name columns: each a name, several as A,B, or a list of those."""


@dataclass(frozen=True)
class TableOptions(Options):
    """How a run's tables are read.

    Args:
        schema: A Frictionless Table Schema, in JSON, that declares the columns' types and bounds.
        categorical: Columns to read as categories, as A,B.
        ignore: Columns to leave out, as A,B.
        header: Whether a table starts with names. If not, the schema gives them, or they are
            1, 2, … Default: it does, but a first row that could be data is refused.
        encoding: Of every text file, such as cp1250. Default: UTF-8, UTF-16 or Windows-1252.
        sheet: Of every workbook. Default: the first visible one with the columns that options name.
    """

    schema: Path | None = None
    categorical: str | None = None
    ignore: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    def read(
        self, *paths: Path, named: Named = (), saved_schema: Schema | None = None
    ) -> list[Table]:
        """All of a run's tables at once, since a column that an option names may be in only one.

        A saved model's schema stands in for --schema, but cannot name the columns of a file.
        The `named` columns show which sheet of a workbook is meant.
        """
        distinct = list(dict.fromkeys(paths))  # A file that is given twice is read once.
        tables = read_tables(
            distinct,
            FLAGS,
            schema=self.schema or (None if self.header is False else saved_schema),
            categorical=split_names(self.categorical),
            ignore=split_names(self.ignore),
            header=self.header,
            encoding=self.encoding,
            sheet=self._sheet(named),
        )
        return [tables[distinct.index(path)] for path in paths]

    def read_protected(
        self, path: Path, label: str, draw: Draw, linked: Sequence[Path] = (), named: Named = ()
    ) -> tuple[Split, list[Table]]:
        """A table whose rows an ε protects, and the `linked` ones, which it does not.

        With any of those, only the label is protected, and not the IDs beside it.
        """
        schema = own_schema = read_schema(self.schema) if self.schema else None
        if schema and schema.is_draft:
            own_schema = schema.without_drafted()
            warn(
                "--schema is still marked as a draft, so it came from the private rows, and was "
                "not used for them. Replace its bounds and categories with values that are known "
                "without the data, then delete its description.",
                public=True,
            )

        def is_declared(name: str) -> bool:
            field = own_schema.field(name) if own_schema else None
            return field is not None and field.kind is not None

        names = given_names(schema, self.header)
        categorical, ignore = split_names(self.categorical), split_names(self.ignore)
        sheet = with_declared(self._sheet([label, *named]), schema, categorical + ignore)
        layout = Layout(path, label, names, self.encoding, is_declared, bool(linked), FLAGS, sheet)
        split = read_split(layout, draw)
        tables = {path: split.table}
        for each in linked:
            if each not in tables:
                tables[each] = read_undeclared(each, names, self.encoding, sheet, FLAGS)
        if self.header is None:
            for table in tables.values():
                table.require_sure_header(sheet.columns)
        declare([*tables.values()], FLAGS, schema, categorical, ignore)
        split.table.schema = own_schema
        return split, [tables[each] for each in linked]

    def _sheet(self, named: Named) -> SheetChoice:
        columns = []
        for value in named:
            for text in [value] if isinstance(value, str) else value or []:
                columns += [text, *split_names(" ".join(text.splitlines()))]
        return SheetChoice(self.sheet, columns)


def require_numbers(table: Table, name: str, advice: str) -> Floats:
    """A column's numbers, with NaN for a blank. `advice` ends the refusal of a column of text."""
    column = table.distinct(name)
    if (numbers := table.numbers_of(column)) is not None:
        return numbers
    if not column.present.any():
        return np.full(len(table), np.nan)
    if (is_text := column.present & ~is_number(column)).any():
        raise column.refusal(np.argmax(is_text), f"is not a number. {advice}")
    raise BadInput(f"{table.path}: column {quote(name)} is not read as numbers. {advice}")
