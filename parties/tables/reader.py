"""Reads a table in any of its formats, and applies what the user declares about its columns."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from engine import warn
from engine.util.frames import as_parquet, is_frame
from parties.tables.columns import quote
from parties.tables.delimited import read_delimited
from parties.tables.formats import DATAFRAME, is_parquet, is_workbook
from parties.tables.schema import Schema
from parties.tables.schema_file import read_schema
from parties.tables.table import Table
from parties.tables.terms import Terms
from parties.tables.workbook import SheetChoice, read_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

File = str | os.PathLike[str]
Origin: TypeAlias = "File | DataFrame"


def read_table(
    path: Origin,
    *,
    schema: File | Schema | None = None,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read CSV, Parquet, a workbook or a DataFrame. Every cell is text.

    Raises `BadInput` with the line and the cause: for one column, only once that is used.
    Warnings go to `engine.warn`.
    """
    [table] = read_tables(
        [path],
        Terms(),
        schema=schema,
        categorical=categorical,
        ignore=ignore,
        header=header,
        encoding=encoding,
        sheet=SheetChoice(sheet),
    )
    return table


def read_tables(
    sources: Sequence[Origin],
    terms: Terms,
    *,
    schema: File | Schema | None = None,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: SheetChoice,
) -> list[Table]:
    """A name in `categorical` or `ignore` need be in only one of the tables."""
    if schema is not None and not isinstance(schema, Schema):
        schema = read_schema(schema)
    categorical, ignore = _listed(categorical), _listed(ignore)
    names, sheet = given_names(schema, header), with_declared(sheet, schema, categorical + ignore)
    tables = [read_undeclared(each, names, encoding, sheet, terms) for each in sources]
    if header is None:
        for table in tables:
            table.require_sure_header(sheet.columns)
    declare(tables, terms, schema, categorical, ignore)
    return tables


def given_names(schema: Schema | None, header: bool | None) -> list[str] | None:
    """None if a file has a header. If it is empty, the columns are numbered."""
    if header is not False:
        return None
    return [field.name for field in schema.fields] if schema else []


def with_declared(sheet: SheetChoice, schema: Schema | None, names: list[str]) -> SheetChoice:
    """The columns that a user declares or ignores also show which sheet is meant."""
    fields = [field.name for field in schema.fields] if schema else []
    return sheet._replace(columns=[*sheet.columns, *fields, *names])


def declare(
    tables: list[Table],
    terms: Terms,
    schema: Schema | None,
    categorical: Iterable[str],
    ignore: Iterable[str],
) -> None:
    categorical, ignore = _listed(categorical), _listed(ignore)
    for name in categorical + ignore:
        if not any(table.has(name) for table in tables):
            tables[0].column(name)  # Raises, with the nearest name.
    for table in tables:
        table.declare(schema, filter(table.has, categorical), filter(table.has, ignore))
    if schema:
        _warn_of_idle_fields(schema, tables, terms)


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _warn_of_idle_fields(schema: Schema, tables: list[Table], terms: Terms) -> None:
    """A misspelt name would silently leave its column undeclared."""
    idle = [each.name for each in schema.fields if not any(t.has(each.name) for t in tables)]
    if idle:
        warn(
            f"{terms.schema} declares {', '.join(map(quote, idle))}, which no table has. "
            "Check the spelling.",
            public=f"{terms.schema} declares columns that no table has.",
        )


def read_undeclared(
    source: Origin, names: list[str] | None, encoding: str | None, sheet: SheetChoice, terms: Terms
) -> Table:
    if is_frame(source):
        from parties.tables.parquet import read_parquet_bytes  # Slow to import.

        return read_parquet_bytes(DATAFRAME, as_parquet(source), terms)
    assert isinstance(source, str | os.PathLike), "a table is a path or a DataFrame"
    path = Path(source)
    if is_parquet(path):
        from parties.tables.parquet import read_parquet

        return read_parquet(path, terms)
    if is_workbook(path):
        return read_workbook(path, names, sheet, terms)
    return read_delimited(path, names, encoding, terms)
