"""Numbers, values and names as a reader wants them, in the terminal and in reports."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

_ITEMS_SHOWN, _CHARACTERS_SHOWN = 24, 400


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.3g} {unit}"


def duration(seconds: float) -> str:
    for unit, length_s in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= length_s * 0.9995:
            amount = seconds / length_s
            return f"{amount:,.0f} {unit}" if amount >= 100 else f"{amount:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns" if seconds > 0 else "0 s"


def in_seconds(seconds: float) -> str:
    """With no exponent and no unit. Milliseconds stay visible after a wait of days."""
    decimals = 6 if seconds < 1 else max(3, 6 - len(str(int(seconds))))
    return f"{seconds:,.{decimals}f}".rstrip("0").rstrip(".")


def moment(seconds: float) -> str:
    """A round of milliseconds must stay visible after a wait of days."""
    if seconds < 60:
        return duration(seconds)
    hours, rest_s = divmod(seconds, 3600)
    minutes, rest_s = divmod(rest_s, 60)
    whole = " ".join(f"{n:,.0f} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)
    return f"{whole} + {duration(rest_s)}" if rest_s >= 1e-6 else whole


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int) -> str:
    """The first so many, and a sign of the rest."""
    return ", ".join([*items[:most], "…"] if len(items) > most else items)


def repeated(text: str, times: int) -> str:
    return text if times == 1 else f"{text} ({times:,} times)"


def brief(value: object, is_nested: bool = False) -> str:
    if isinstance(value, list | dict):
        items = [
            f"{key}: {brief(value[key], True)}" if isinstance(value, dict) else brief(key, True)
            for key in list(value)[:_ITEMS_SHOWN]
        ]
        if len(value) > _ITEMS_SHOWN:
            items.append(f"… ({len(value):,} in all)")
        text = clipped(", ".join(items), _CHARACTERS_SHOWN)
        return f"[{text}]" if is_nested else text or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if is_nested else f"{value:,}"
    if type(value) is float:  # A `Rough` has words of its own.
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 and not is_nested else f"{value:.4g}"
    return "–" if value is None else clipped(str(value), _CHARACTERS_SHOWN)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def tail(text: str, most: int) -> str:
    """As `clipped`, for paths and faults, which differ at their ends."""
    return text if len(text) <= most else "…" + text[1 - most :]


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def comma_separated(values: Iterable[object]) -> str:
    """As A,B. A value with a comma is quoted as in CSV."""
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue().removesuffix("\r\n")


@lru_cache(maxsize=1024)
def without_numbers(name: str) -> str:
    """Topics or phases that differ only in a number share this, as in "round #"."""
    return re.sub("[0-9]+", "#", name)
