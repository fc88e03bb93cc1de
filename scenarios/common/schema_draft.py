"""`partysim schema`: a draft of a Table Schema, read from a table's own rows."""

import json
import re
import sys
from datetime import datetime, timedelta
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.tables.cells import PLAIN_NUMBER
from parties.tables.codes import looks_like_codes
from parties.tables.columns import Column, Stray, quote
from parties.tables.dates import DAY_S
from parties.tables.kinds import read_quantities, unit_of
from parties.tables.labels import label_key
from parties.tables.numbers import UNIT, readings_by_mark
from parties.tables.schema import DRAFT
from parties.tables.table import Table
from scenarios.common.tables import TableOptions

_MOST_LISTED = 256
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def print_schema(
    table: Path,
    /,
    *,
    categorical: str | None = None,
    ignore: str | None = None,
    header: bool = True,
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
    names = read.columns if header else read.all_columns
    fields = [_field(read, name) if name in read.columns else {"name": name} for name in names]
    print(json.dumps({"description": DRAFT, "fields": fields}, indent=2))
    for field in fields:
        if note := field.get("description"):
            print(f"partysim: column {quote(field['name'])}: {note}", file=sys.stderr)
    print(f"partysim: {DRAFT}", file=sys.stderr)


def _field(table: Table, name: str) -> dict[str, Any]:
    try:
        column = table.distinct(name)
        kind, quantities = read_quantities(table, column)
    except Stray:
        note = "Most values are numbers or dates, but not all, so they are listed as codes."
        return {"name": name, "description": note} | _categories(column)
    except BadInput as refusal:
        return {"name": name, "type": "any", "description": str(refusal)}
    if quantities is None:
        return {"name": name} | _categories(column)
    if kind == "date":
        return {"name": name} | _dates(column, quantities)
    field = {"name": name} | _numbers(quantities) | _spelling(column, quantities)
    if looks_like_codes(name, quantities):
        field["description"] = "These look like codes. If so, name the column in --categorical."
    return field


def _categories(column: Column) -> dict[str, Any]:
    spellings = [each for each in column.categories(label_key)[0] if each]
    if len(spellings) > _MOST_LISTED:
        return {"type": "string", "description": f"{len(spellings):,} values, too many to list."}
    return {"type": "string", "constraints": {"enum": spellings}} if spellings else {"type": "any"}


def _numbers(numbers: Floats) -> dict[str, Any]:
    present = numbers[~np.isnan(numbers)]
    are_whole = (present == np.round(present)).all() and np.abs(present).max() < 2**53
    low, high = map(int if are_whole else float, (present.min(), present.max()))
    bounds = {"minimum": low, "maximum": high}
    return {"type": "integer" if are_whole else "number", "constraints": bounds}


def _spelling(column: Column, numbers: Floats) -> dict[str, Any]:
    """Where it is not Table Schema's default."""
    spelling: dict[str, Any] = {"bareNumber": False} if unit_of(column) else {}
    texts = [UNIT.sub("", value).strip() for value in column.values]
    is_plain = all(map(PLAIN_NUMBER.fullmatch, compress(texts, column.present)))
    with_point = readings_by_mark(texts)["."][column.codes]
    has_point = np.array_equal(with_point[~np.isnan(numbers)], numbers[~np.isnan(numbers)])
    if not has_point:
        return spelling | {"decimalChar": ",", "groupChar": "."}
    return spelling if is_plain else spelling | {"decimalChar": ".", "groupChar": ","}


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
