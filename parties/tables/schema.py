"""What a user declares about a table's columns, as a Frictionless Table Schema.

See https://datapackage.org/standard/table-schema/. Keys that do not bear on reading, such as
`title`, `required` or `pattern`, are allowed and have no effect. `schema_file` reads a schema and
refuses what cannot be honoured, and `casting` applies a field's rules to its cells.
"""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from engine import BadInput
from parties.tables.amounts import strip_to_number
from parties.tables.centuries import DAY_S
from parties.tables.columns import Column, fold, quote
from parties.tables.dates import declared_seconds, plain_dates
from parties.tables.numbers import readings_by_mark
from parties.tables.terms import Terms

Kind = Literal["number", "date", "category"]
Value = str | int | float | bool
Limit = int | float | str | None

_KINDS: dict[str, Kind | None] = {
    **dict.fromkeys(("number", "integer", "year"), "number"),
    **dict.fromkeys(("date", "datetime", "time", "yearmonth"), "date"),
    **dict.fromkeys(("string", "boolean", "duration", "geopoint", "geojson"), "category"),
    **dict.fromkeys(("object", "array", "list"), "category"),
    "any": None,
}
_ISO_PATTERNS = {"time": "%H:%M:%S", "yearmonth": "%Y-%m"}
_USUAL_PATTERNS = {
    "time": (
        "%H:%M:%S",
        "%H:%M",
        "%H:%M:%S.%f",
        "%I:%M:%S %p",
        "%I:%M %p",
        "%I:%M%p",
        "%I %p",
        "%I%p",
    ),
    "yearmonth": ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y%m"),
}
"""What the format `any` takes, for the types that `dates` does not know."""

_DRAFT_OPENING = "This draft's bounds and categories came from the data"
DRAFT = (
    f"{_DRAFT_OPENING}, so they can give a person away, and a run with a finite ε does not use "
    "them for the rows that it protects. Replace them with values that are known without the data, "
    "then delete this description."
)


class Labelled(msgspec.Struct, frozen=True):
    """The standard's longer way to list a value."""

    value: Value


class Constraints(msgspec.Struct, frozen=True, rename="camel"):
    minimum: Limit = None
    maximum: Limit = None
    enum: tuple[Value, ...] | None = None
    exclusive_minimum: Limit = None
    exclusive_maximum: Limit = None

    @property
    def limits(self) -> list[int | float | str]:
        limits = (self.minimum, self.maximum, self.exclusive_minimum, self.exclusive_maximum)
        return [each for each in limits if each is not None]


class Field(msgspec.Struct, frozen=True, rename="camel"):
    """One column. Without a `type`, or with `any`, its values decide how it is read."""

    name: str
    type: str = "any"
    format: str = "default"
    constraints: Constraints = Constraints()
    missing_values: tuple[Value | Labelled, ...] | None = None
    decimal_char: str | None = None
    group_char: str | None = None
    bare_number: bool = True
    true_values: tuple[str, ...] = ()
    false_values: tuple[str, ...] = ()
    categories: tuple[Value | Labelled, ...] | None = None

    def __post_init__(self) -> None:
        if self.type not in _KINDS:
            raise ValueError(f"the type {quote(self.type)} is none of {', '.join(_KINDS)}")

    @property
    def kind(self) -> Kind | None:
        """Listed values are categories, even if they are numbers. None if nothing is declared."""
        return "category" if self.listed else self.value_kind

    @property
    def value_kind(self) -> Kind | None:
        """What each value is, listed or not. Without a type, the other keys may show it."""
        if self.type != "any":
            return _KINDS[self.type]
        if "%" in self.format:
            return "date"
        has_range = any(isinstance(each, int | float) for each in self.constraints.limits)
        return "number" if has_range or not self.bare_number else None

    @property
    def is_whole(self) -> bool:
        return self.type in ("integer", "year")

    @property
    def listed(self) -> list[Value]:
        """The `enum`, which may narrow the `categories`, or else those."""
        return [*(self.constraints.enum or map(unlabelled, self.categories or ()))]

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The least and the greatest value allowed, in the units of `kinds.read_quantities`."""
        if self.kind not in ("number", "date"):
            return None, None
        own = self.constraints
        lows = (self._bound(own.minimum), self._bound(own.exclusive_minimum, inward=1))
        highs = (self._bound(own.maximum), self._bound(own.exclusive_maximum, inward=-1))
        return (
            max((each for each in lows if each is not None), default=None),
            min((each for each in highs if each is not None), default=None),
        )

    @property
    def date_pattern(self) -> str:
        """For `strptime`. Empty if any usual spelling of a date will do."""
        if "%" in self.format:
            return self.format.removeprefix("fmt:")
        return _ISO_PATTERNS.get(self.type, "")

    @property
    def date_patterns(self) -> Sequence[str]:
        """All that a cell may be spelt in, the standard's own first."""
        usual = _USUAL_PATTERNS.get(self.type) if self.format == "any" else None
        return usual or [self.date_pattern]

    @property
    def decimal_mark(self) -> str:
        """A point or a comma, as in the result of `plain_number`. Empty if none is declared."""
        if self.decimal_char:
            return "," if self.decimal_char == "," else "."
        return {".": ",", ",": "."}.get(self.group_char or "", "")

    def plain_number(self, text: str) -> str:
        """Respelt so that `numbers` can read it, with the `decimal_mark`."""
        if (group := self.group_char) and group != self.decimal_char and group in text:
            # A last group of under three digits is a fraction that the schema did not expect.
            last = r"\d{3}" if group in ".," else r"\d"
            inner = re.escape(group)
            text = re.sub(rf"(?<=\d){inner}(?=(?:\d\d{inner}){{0,20}}{last})", "", text)
        if self.decimal_char and self.decimal_char not in ".,":
            text = re.sub(rf"{re.escape(self.decimal_char)}(?=\d)", ".", text)
        return text if self.bare_number else strip_to_number(text)

    def quantity(self, value: Value) -> float:
        """A constraint's number, or its date as seconds. NaN if it is none.

        It is spelt as a cell is, or else as the standard's default.
        """
        if self.value_kind == "date":
            text = str(value)
            seconds = declared_seconds(
                text, *self.date_patterns, _ISO_PATTERNS.get(self.type, ""), ""
            )
            return _any_date(text) if math.isnan(seconds) and self.format == "any" else seconds
        if isinstance(value, str):
            value = self.plain_number(value.strip())
            if self.decimal_mark or self.group_char:
                [number] = readings_by_mark([value])[self.decimal_mark or "."]
                if not math.isnan(number):
                    return float(number)
        with suppress(ValueError, OverflowError):
            return float(value)
        # 0,5 needs no decimalChar, as it reads in only one way.
        readings = {each for [each] in readings_by_mark([str(value)]).values() if np.isfinite(each)}
        return float(readings.pop()) if len(readings) == 1 else math.nan

    def _bound(self, limit: Limit, inward: int = 0) -> float | None:
        """With `inward`, the nearest value on that side, if the type's values come in steps."""
        if limit is None or not math.isfinite(bound := self.quantity(limit)):
            return None
        if inward and self.is_whole:
            return float(math.floor(bound) + 1 if inward > 0 else math.ceil(bound) - 1)
        if inward and self.type == "yearmonth":
            day = date.fromordinal(int(bound // DAY_S))
            month = np.datetime64(day, "M") + inward
            return float(bound + (month - np.datetime64(day)) / np.timedelta64(1, "s"))
        return bound + inward * DAY_S if self.type == "date" else bound


class Schema(msgspec.Struct, frozen=True, rename="camel"):
    fields: tuple[Field, ...]
    description: str | None = None
    missing_values: tuple[Value | Labelled, ...] | None = None
    fields_match: Literal["exact", "equal", "subset", "superset", "partial"] | None = None

    @property
    def is_draft(self) -> bool:
        return (self.description or "").startswith(_DRAFT_OPENING)

    def without_drafted(self) -> "Schema":
        """Without all that a draft reads from the rows."""
        fields = (Field(each.name, missing_values=each.missing_values) for each in self.fields)
        return Schema(tuple(fields), missing_values=self.missing_values)

    def field(self, name: str) -> Field | None:
        """That of this name, or else the only one but for letter case."""
        exact = [field for field in self.fields if field.name.strip() == name]
        found = exact or [field for field in self.fields if fold(field.name.strip()) == fold(name)]
        if len(set(exact)) > 1:
            raise BadInput(f"The schema declares {quote(name)} in two ways. Keep one of them.")
        return found[0] if len(set(found)) == 1 else None

    def without_list(self, field: Field) -> "Schema":
        """With that field's values read by its type alone."""
        unlisted = replace(
            field, categories=None, constraints=replace(field.constraints, enum=None)
        )
        return replace(self, fields=tuple(unlisted if f == field else f for f in self.fields))

    def require_match(self, path: Path, columns: Sequence[str]) -> None:
        """Refuses a table that is not as a stated `fieldsMatch` says."""
        declared, found = [fold(f.name.strip()) for f in self.fields], [*map(fold, columns)]
        fits = {
            None: True,
            "exact": declared == found,
            "equal": set(declared) == set(found),
            "subset": set(declared) <= set(found),
            "superset": set(declared) >= set(found),
            "partial": not set(declared).isdisjoint(found),
        }
        if not fits[self.fields_match]:
            raise BadInput(
                f'{path}: the columns do not match the fields as "fieldsMatch": '
                f'"{self.fields_match}" in the schema demands. Name the fields as the header '
                "does, or delete that key."
            )

    def only(self, names: Iterable[str]) -> "Schema":
        fields = tuple(filter(None, map(self.field, names)))
        return Schema(fields, missing_values=self.missing_values)

    def markers(self, name: str) -> frozenset[str] | None:
        """The texts that mean a missing value in that column, if they are declared."""
        field = self.field(name)
        own = field.missing_values if field else None
        if (listed := self.missing_values if own is None else own) is None:
            return None
        return frozenset(spelled(unlabelled(v)) for v in listed)


def unlabelled(value: Value | Labelled) -> Value:
    return value.value if isinstance(value, Labelled) else value


def _any_date(text: str) -> float:
    column = Column(Path(), "", np.array([text], object), np.zeros(1, np.int64), (), Terms())
    return float(plain_dates(column)[0])


def spelled(value: Value) -> str:
    """As a CSV would have it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value).strip()
