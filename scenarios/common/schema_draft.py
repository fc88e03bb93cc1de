"""`partysim schema`: a draft of a Table Schema, read from a table's own rows."""

import json
import re
import sys
from collections import Counter
from datetime import datetime, timedelta
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.tables.amounts import split_amount
from parties.tables.centuries import DAY_S
from parties.tables.codes import looks_like_codes
from parties.tables.columns import Column, Stray, quote
from parties.tables.kinds import read_quantities
from parties.tables.labels import label_key
from parties.tables.numbers import readings_by_mark
from parties.tables.schema import DRAFT
from parties.tables.table import Table
from scenarios.common.tables import TableOptions

_PROFILE = "https://datapackage.org/profiles/2.0/tableschema.json"
_MOST_LISTED = 256
_GROUP = re.compile(r"[.,'’\s]")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def print_schema(
    table: Path,
    /,
    *,
    categorical: str | None = None,
    ignore: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> None:
    """Print a draft of a table's schema, to edit and then give to --schema.

    Args:
        table: A CSV or Parquet file, or a workbook.
        categorical: Columns to read as categories, as A,B.
        ignore: Columns to leave out, as A,B.
        header: Whether the table starts with names.
        encoding: Of a text file, such as cp1250.
        sheet: Of a workbook. Default: the first visible one.
    """
    options = TableOptions(
        categorical=categorical, ignore=ignore, header=header, encoding=encoding, sheet=sheet
    )
    [read] = options.read(table)
    # Without a header, the schema names the columns by their places, so it must list them all.
    names = read.all_columns if header is False else read.columns
    fields = [_field(read, name) if name in read.columns else {"name": name} for name in names]
    print(json.dumps({"$schema": _PROFILE, "description": DRAFT, "fields": fields}, indent=2))
    for field in fields:
        if note := field.get("description"):
            print(f"partysim: column {quote(field['name'])}: {note}", file=sys.stderr)
    print(f"partysim: {DRAFT}", file=sys.stderr)


def _field(table: Table, name: str) -> dict[str, Any]:
    try:
        column = table.distinct(name)
        kind, quantities = read_quantities(table, column)
    except Stray:
        note = (
            "The values are like numbers or dates, but not all read as such. They count as codes."
        )
        return {"name": name, "description": note} | _categories(column) | _markers(table, column)
    except BadInput as refusal:
        return {"name": name, "type": "any", "description": str(refusal)}
    if quantities is None:
        return {"name": name} | _categories(column) | _markers(table, column)
    if kind == "date":
        return (
            {"name": name} | _dates(column, quantities) | _markers(table, column, are_words=False)
        )
    field = {"name": name} | _numbers(column, quantities) | _markers(table, column, are_words=False)
    if looks_like_codes(name, quantities):
        field["description"] = "These look like codes. If so, name the column in --categorical."
    return field


def _markers(table: Table, column: Column, are_words: bool = True) -> dict[str, Any]:
    """The column's ways to write a missing value. By the standard, only a blank is one."""
    kept = column.values if are_words else compress(column.values, column.present)
    markers = {"", *table.text(column.name).tolist()}.difference(filter(None, kept))
    return {"missingValues": sorted(markers)} if len(markers) > 1 else {}


def _categories(column: Column) -> dict[str, Any]:
    if (count := len({label_key(each) for each in column.values if each})) > _MOST_LISTED:
        return {"type": "string", "description": f"{count:,} values, too many to list."}
    # Of a category's spellings the last one names it, so that is the commonest.
    keys = map(label_key, column.values)
    ranked = sorted(zip(keys, column.counts.tolist(), column.values, strict=True))
    spellings = [text for _, _, text in ranked if text]
    return {"type": "string", "constraints": {"enum": spellings}} if spellings else {"type": "any"}


def _numbers(column: Column, numbers: Floats) -> dict[str, Any]:
    present = numbers[~np.isnan(numbers)]
    are_whole = (present == np.round(present)).all() and np.abs(present).max() < 2**53
    low, high = map(int if are_whole else float, (present.min(), present.max()))

    texts = [split_amount(value).number for value in column.values]
    with_point = readings_by_mark(texts)["."][column.codes]
    mark = "." if np.array_equal(with_point[~np.isnan(numbers)], present) else ","
    letters = Counter("".join(compress(texts, column.present)))
    is_integer = are_whole and not letters.keys() & {mark, "e", "E"}
    field: dict[str, Any] = {"type": "integer" if is_integer else "number"}
    pairs = compress(zip(texts, column.values, strict=True), column.present)
    if any(text != value.removeprefix("+") for text, value in pairs):
        field["bareNumber"] = False
    groups = [each for each, _ in letters.most_common() if _GROUP.match(each) and each != mark]
    if groups:
        field["groupChar"] = groups[0]
    if not is_integer and (groups or mark == ","):
        field["decimalChar"] = mark
    return field | {"constraints": {"minimum": low, "maximum": high}}


def _dates(column: Column, seconds: Floats) -> dict[str, Any]:
    are_days = not np.nan_to_num(seconds % DAY_S).any()
    # Days count from 1, as in `date.toordinal`.
    ends = (
        datetime.min + timedelta(seconds=each - DAY_S)
        for each in (np.nanmin(seconds), np.nanmax(seconds))
    )
    low, high = (each.date().isoformat() if are_days else f"{each.isoformat()}Z" for each in ends)
    bounds = {"minimum": low, "maximum": high}
    is_iso = all(map(_ISO_DAY.fullmatch, compress(column.values, column.present)))
    spelling = {} if is_iso else {"format": "any"}
    return {"type": "date" if are_days else "datetime", **spelling, "constraints": bounds}
