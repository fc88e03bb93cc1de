"""Reads `--link` and `--machine`, and checks the numbers of links and machines."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from engine.core.clock import to_ns
from engine.core.network import NETWORKS, UNLIMITED
from engine.core.party import Who
from engine.util.errors import BadInput, suggest

T = TypeVar("T")

_FASTEST_BITS_PER_S = 2**62
_SLOWEST = 1e12


def to_rate(bits_per_s: float) -> int:
    if not bits_per_s >= 1:
        raise ValueError(f"A link carries at least 1 bit a second, not {bits_per_s}.")
    return UNLIMITED if bits_per_s == math.inf else min(round(bits_per_s), _FASTEST_BITS_PER_S)


def _slowdown(factor: float) -> float:
    if not 0 <= factor <= _SLOWEST:
        raise ValueError(f"A slowdown is a number from 0 to 1e12, not {factor}.")
    return float(factor)


MACHINE_KEYS: dict[str, Callable[[float], float]] = {
    "up": to_rate,
    "down": to_rate,
    "slowdown": _slowdown,
}
_LINK_KEYS: dict[str, Callable[[float], int]] = {"latency": to_ns, "rate": to_rate}


class Machine(NamedTuple):
    who: Who
    values: Mapping[str, float | list[float]]
    option: str | None = None


class LinkOption(NamedTuple):
    a: str
    b: str
    latency_ns: int | None
    """None, here or as the rate, keeps what each link had."""
    bits_per_s: int | None
    text: str


def parse_link(text: str) -> LinkOption:
    option, fields = f"--link {text}", text.split(":")
    if len(fields) < 3 or not all(fields):
        raise BadInput(
            f"{option}: write it as A:B:wan, or as A:B:latency=0.02:rate=1e7, in seconds and "
            "bits a second."
        )
    a, b, *fields = fields
    values = {}
    if "=" not in fields[0] and fields[0] not in _LINK_KEYS:
        name = fields.pop(0)
        if name not in NETWORKS:
            raise BadInput(f'{option}: there is no network "{name}". {suggest(name, NETWORKS)}')
        values = {"latency": NETWORKS[name].latency_ns, "rate": NETWORKS[name].bits_per_s}
    values |= _numbers(option, fields, _LINK_KEYS)
    return LinkOption(a, b, values.get("latency"), values.get("rate"), text)


def parse_machine(text: str) -> Machine:
    option, (who, *fields) = f"--machine {text}", text.split(":")
    if not who or not fields:
        raise BadInput(
            f"{option}: write it as WHO:up=5e6:down=2e7:slowdown=8, with any of the three."
        )
    return Machine(who, _numbers(option, fields, MACHINE_KEYS), text)


def _numbers(
    option: str, fields: Sequence[str], keys: Mapping[str, Callable[[float], T]]
) -> dict[str, T]:
    """From fields such as `up=5e6`. `keys` has the function that checks and converts each."""
    values = {}
    for key, _, number in (field.partition("=") for field in fields):
        if key not in keys:
            raise BadInput(f'{option}: there is no key "{key}". {suggest(key, keys)}')
        if key in values:
            raise BadInput(f"{option}: {key} is given twice.")
        try:
            value = float(number)
        except ValueError:
            raise BadInput(
                f'{option}: "{number}" is not a number. Write no unit: times are in seconds, and '
                "rates in bits a second."
            ) from None
        try:
            values[key] = keys[key](value)
        except ValueError as error:
            raise BadInput(f"{option}: {error}") from None
    return values
