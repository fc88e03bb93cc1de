"""Packs programs, inputs and results between the scenario and the hosts. Never messages."""

import contextlib
import dataclasses
import functools
import inspect
import io
import marshal
import typing
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import msgspec

_PATH = type(Path())
_MANY_TEXTS = 50_000
_on_arrival: Callable[[Path], Path] = Path
_on_departure: Callable[[Path], Path] = Path


def translate_paths(arriving: Callable[[Path], Path], departing: Callable[[Path], Path]) -> None:
    """For a process that keeps the driver's files under other names."""
    global _on_arrival, _on_departure
    _on_arrival, _on_departure = arriving, departing


def _arrive(path: str) -> Path:
    return _on_arrival(Path(path))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    paths: set[str]

    def reducer_override(self, value: object) -> Any:
        # cloudpickle drops the file's name from code that it ships, and a traceback needs it.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _PATH:
            self.paths.add(str(value))
            return _arrive, (str(_on_departure(value)),)
        if isinstance(value, msgspec.Meta):  # In the types of a dataclass that travels by value.
            return functools.partial(msgspec.Meta, **dict(value.__rich_repr__())), ()
        if isinstance(value, type) and dataclasses.is_dataclass(value):
            _make_shippable(value)
        return super().reducer_override(value)


def _make_shippable(cls: type) -> None:
    """A dataclass from a script or a notebook travels by value, without its module."""
    if "__msgspec_cache__" in vars(cls):
        delattr(cls, "__msgspec_cache__")
    if cls.__module__ == "__main__":
        with contextlib.suppress(NameError):
            hints = typing.get_type_hints(cls, include_extras=True)
            cls.__annotations__ = {name: hints[name] for name in inspect.get_annotations(cls)}


class _Texts:
    """A long list of strings. pickle would spend most of its time noting their addresses."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    def __reduce__(self) -> tuple[Any, ...]:
        joined = "\0".join(self._texts)
        if joined.count("\0") >= len(self._texts):  # One of them holds the separator.
            return list, (tuple(self._texts),)
        return str.split, (joined, "\0")


def _with_texts_packed(values: dict[Any, Any]) -> dict[Any, Any]:
    packed = {
        id(each): _Texts(each)
        for each in values.values()
        if type(each) is list and len(each) >= _MANY_TEXTS and {*map(type, each)} == {str}
    }
    return {key: packed.get(id(each), each) for key, each in values.items()} if packed else values


def dumps(value: object, paths: set[str] | None = None) -> bytes:
    """Each `Path` that is found in the value is added to `paths`."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.paths = set() if paths is None else paths
    pickler.dump(_with_texts_packed(value) if type(value) is dict else value)
    return buffer.getvalue()
