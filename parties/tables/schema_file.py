"""Reads a Table Schema from a file: its own, a resource's, or a package's with one resource.

A key that would change how a table is read, and that cannot be honoured, is refused here.
"""

import codecs
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from engine import BadInput
from parties.tables.centuries import UNCLEAR_YEARS, years_of
from parties.tables.columns import quote
from parties.tables.dates import declared_seconds
from parties.tables.labels import label_key
from parties.tables.schema import Constraints, Field, Labelled, Schema, Value, spelled, unlabelled
from parties.text_file import read_text

_DIALECTS: dict[str, tuple[object, ...]] = {
    "header": (True,),
    "headerRows": ([1],),
    "commentRows": ([],),
    "commentChar": (),
    "delimiter": (",", ";", "\t", "|"),
    "lineTerminator": ("\r\n", "\n", "\r"),
    "quoteChar": ('"',),
    "doubleQuote": (True,),
    "escapeChar": (),
    "nullSequence": ("",),
    "sheetName": (),
    "sheetNumber": (1,),
    "table": (),
}
"""For each key of a Table Dialect that bears on reading, the values that need no telling."""
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "ascii", "cp1252", "iso8859-1")
_ALONE = "Save its schema as a file of its own"

_Declared = TypeVar("_Declared", Schema, Field)


def read_schema(path: str | os.PathLike[str]) -> Schema:
    try:
        descriptor = _find_schema(Path(path))
        schema = msgspec.convert(descriptor, Schema)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(
            f"{path}: this is not a Table Schema: {error}. "
            "`partysim schema TABLE` prints a draft of one."
        ) from None
    for field, keys in zip(schema.fields, descriptor["fields"], strict=True):
        fault = _fault_of_keys(keys) or _fault_of_list(field) or _fault_of_spelling(field)
        if fault := fault or _fault_of_bounds(field):
            raise BadInput(f"{path}: in the field {quote(field.name)}, {fault}.")
    fields = tuple(
        field if field.value_kind == "category" else _with_fractional_markers(field)
        for field in schema.fields
    )
    return _with_fractional_markers(replace(schema, fields=fields))


def _with_fractional_markers(declared: _Declared) -> _Declared:
    """In a column that has fractions, the missing value -99 is written as -99.0 or -99,00."""
    listed: tuple[Value | Labelled, ...] = declared.missing_values or ()
    texts = (spelled(unlabelled(each)) for each in listed)
    whole = [text for text in texts if text.removeprefix("-").isdecimal()]
    others: list[str] = [text + ending for text in whole for ending in (".0", ".00", ",0", ",00")]
    return replace(declared, missing_values=(*listed, *others)) if others else declared


def _read_object(path: Path) -> dict[str, Any]:
    return msgspec.json.decode(read_text(path, "JSON"), type=dict[str, Any])


def _find_schema(path: Path) -> Any:
    found = _read_object(path)
    if "fields" not in found and "resources" in found:
        resources = msgspec.convert(found["resources"], list[dict[str, Any]])
        tables = [each for each in resources if "schema" in each]
        if len(tables) != 1:
            raise BadInput(
                f"{path}: this package has {len(tables)} resources with a schema, not one. Save "
                "the table's resource, or its schema, as a file of its own."
            )
        [found] = tables
    if "fields" in found or "schema" not in found:
        return found
    _refuse_other_forms(path, found)
    return _inline(path, found["schema"])


def _inline(path: Path, descriptor: object) -> dict[str, Any]:
    """A resource may hold a descriptor, or name a file in its own folder or below."""
    if not isinstance(descriptor, str):
        return msgspec.convert(descriptor, dict[str, Any])
    if ":" in descriptor or descriptor.startswith("/") or ".." in Path(descriptor).parts:
        raise BadInput(
            f"{path}: {quote(descriptor)} is outside the resource's folder, and is not fetched. "
            "Put what it holds in its place."
        )
    return _read_object(path.parent / descriptor)


def _refuse_other_forms(path: Path, resource: dict[str, Any]) -> None:
    dialect = _inline(path, resource.get("dialect", {}))
    for key, value in dialect.items():
        if key in _DIALECTS and value not in _DIALECTS[key]:
            raise BadInput(
                f"{path}: the resource's dialect has {quote(key)}, which is not followed. {_ALONE}"
                ", and use the options for a table's header or sheet, or save it as plain CSV."
            )
    encoding = str(resource.get("encoding", "utf-8"))
    with suppress(LookupError, ValueError):
        encoding = codecs.lookup(encoding).name
    if encoding not in _ENCODINGS:
        raise BadInput(
            f"{path}: the resource's encoding, {quote(encoding)}, is not taken from there. "
            f"{_ALONE}, and name the encoding in the option for it."
        )


def _fault_of_keys(keys: dict[str, Any]) -> str | None:
    """The standard allows keys of one's own, so one in the wrong place would be ignored."""
    for constraint in msgspec.structs.fields(Constraints):
        if constraint.encode_name in keys:
            return f'"{constraint.encode_name}" belongs inside "constraints"'
    return None


def _fault_of_list(field: Field) -> str | None:
    enum, categories = field.constraints.enum, field.categories
    if () in (enum, categories):
        return f"the {'enum' if enum == () else 'key categories'} lists no value"
    if enum and categories:
        allowed = {spelled(unlabelled(each)) for each in categories}
        if others := [each for each in map(spelled, enum) if each not in allowed]:
            return f"the enum has {quote(others[0])}, which is not among the categories"
    if both := {*map(label_key, field.true_values)} & {*map(label_key, field.false_values)}:
        return f"{quote(min(both))} is in trueValues and in falseValues, as letter case is ignored"
    return None


def _fault_of_spelling(field: Field) -> str | None:
    is_pattern, is_date = "%" in field.format, field.value_kind == "date"
    if is_date and not is_pattern and field.format not in ("default", "any"):
        return f'the format {quote(field.format)} is no pattern such as "%d/%m/%Y"'
    if is_pattern and not is_date and (field.type, field.format) != ("year", "%Y"):
        return f'the format {quote(field.format)} needs the type "date" or "datetime"'
    if field.group_char and field.group_char == field.decimal_char:
        return "decimalChar and groupChar are the same"
    if any(map(str.isdecimal, (field.group_char or "") + (field.decimal_char or ""))):
        return "decimalChar or groupChar holds a digit"
    return None


def _fault_of_bounds(field: Field) -> str | None:
    if not (limits := field.constraints.limits):
        return None
    if (kind := field.value_kind) not in ("number", "date"):
        return 'bounds need a type of numbers or dates, such as "number" or "date"'
    for limit in limits:
        if math.isnan(field.quantity(limit)):
            return f"the bound {quote(str(limit))} is not a {kind}"
    low, high = field.bounds
    are_crossed = low is not None and high is not None and low > high
    if "%y" in field.date_pattern:
        ends = np.array([declared_seconds(str(each), field.date_pattern) for each in limits])
        years = years_of(ends[np.isfinite(ends)])
        if np.isin(years, UNCLEAR_YEARS).any() or (are_crossed and len(years)):
            return 'a bound may be in either century. Write it in full, as in "1950-12-31"'
    return "the minimum is above the maximum" if are_crossed else None
