"""`@scenario`: a function whose keyword arguments are the options of a run."""

import enum
import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from engine.authoring.options import Options, OutOfRange, is_group, parameters_of, require_in_range
from engine.authoring.report_settings import ReportSettings
from engine.authoring.script import Script
from engine.backends.settings import RESERVED_NAMES
from engine.util.errors import BadInput, suggest
from engine.util.files import input_files
from engine.util.frames import has_frames
from engine.util.text import comma_separated, flag


class Scenario:
    """A function marked `@scenario`, with its options and what its report may show."""

    def __init__(
        self, function: Callable[..., object], report_settings: ReportSettings | None = None
    ) -> None:
        self.function = function
        self.name = function.__name__.replace("_", "-")
        functools.update_wrapper(self, function)
        self.report_settings = report_settings or ReportSettings()
        arguments = inspect.signature(function).parameters
        if inspect.iscoroutinefunction(function) or not arguments:
            raise TypeError(
                f"A scenario is a plain function that takes a Script: {self.name} is not."
            )
        # A misspelt one would leave a secret in the report.
        for name in {*self.report_settings.private} - {*map(flag, arguments)}:
            if name not in map(flag, self.parameters):  # It may be in a group.
                raise ValueError(f'{self.name} has no option "{name}" to keep private.')

    def __call__(self, script: Script, **options: object) -> Any:
        """One scenario may call another."""
        if any(input_files(options)) or self.report_settings.is_given_secrets(options):
            script.confidential()
        for name in options.keys() & self.parameters.keys():
            require_in_range(name, _loosened(options[name]), self.parameters[name].annotation)
        return self.call(script, options)

    def call(self, script: Script, options: Mapping[str, object]) -> Any:
        """The options are flat. Those of a group become one argument."""
        arguments = dict(options)
        for name, group in self.groups.items():
            own = {}
            for each in fields(group):
                value = arguments.pop(each.name, self.parameters[each.name].default)
                if value is not inspect.Parameter.empty:
                    own[each.name] = value
            arguments[name] = group(**own)
        return self.function(script, **arguments)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @functools.cached_property
    def groups(self) -> dict[str, type[Options]]:
        """The arguments that stand for several options."""
        return {name: hint for name, hint in self._hints.items() if is_group(hint)}

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The options, each with a type: the declared one, or else that of its default."""
        parameters: dict[str, inspect.Parameter] = {}
        for parameter in self._flattened():
            if parameter.name.lower() in RESERVED_NAMES | {name.lower() for name in parameters}:
                raise BadInput(
                    f'{self.name} has an option "{parameter.name}", whose flag is taken. Rename it.'
                )
            parameters[parameter.name] = parameter
        return parameters

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        try:
            hints = typing.get_type_hints(self.function, include_extras=True)
        except NameError as error:
            raise BadInput(f"The options of {self.name} have an unknown type: {error}.") from None
        hints.pop("return", None)
        return hints

    def _flattened(self) -> Iterator[inspect.Parameter]:
        for parameter in list(inspect.signature(self.function).parameters.values())[1:]:
            if parameter.name in self.groups:
                yield from parameters_of(self.groups[parameter.name], parameter.default).values()
            elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                annotation = self._hints.get(parameter.name) or _type_of(parameter.default)
                yield parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation)

    def takes_paths(self, name: str) -> bool:
        return name in self.parameters and _mentions_path(self.parameters[name].annotation)

    def unknown_option_message(self, name: str, also_known: Iterable[str] = ()) -> str:
        hint = suggest(name, [*self.parameters, *also_known])
        return f'{self.name} has no option "{name}". {hint}'

    def bind(self, given: Mapping[str, object], checks_ranges: bool = True) -> dict[str, Any]:
        """Every option with its value, checked against its type. Also reads a record's options."""
        for name in given:
            if name not in self.parameters:
                raise BadInput(self.unknown_option_message(name))
        options: dict[str, Any] = {}
        for name, parameter in self.parameters.items():
            value = given.get(name, parameter.default)
            if value is parameter.empty:
                raise BadInput(f"{self.name} needs {flag(name)}.")
            try:
                options[name] = self.convert(name, value)
            except OutOfRange:
                if checks_ranges:
                    raise
                options[name] = _loosened(value)
        return options

    def convert(self, name: str, value: object) -> Any:
        """One option's value as its type. Where that is text, a list is taken as A,B."""
        parameter, loose = self.parameters[name], _loosened(value)
        if has_frames(value):  # Its rows must not get into a message.
            raise BadInput(f"{flag(name)} takes no DataFrame: only an option for a path does.")
        if _takes_only_text(parameter.annotation) and (items := _flat_list(loose)) is not None:
            loose = comma_separated(items) if items or parameter.default is not None else None
        if _takes_texts(parameter.annotation) and isinstance(loose, list):
            loose = [comma_separated(each) if isinstance(each, list) else each for each in loose]
        if loose is None and parameter.default is None:
            return None
        require_in_range(name, loose, parameter.annotation)
        try:
            return msgspec.convert(
                loose, parameter.annotation, strict=False, dec_hook=_convert_other
            )
        except msgspec.ValidationError as error:
            raise BadInput(f"{flag(name)} {value}: {error}.") from None
        except TypeError as error:  # Such as for a range that is put around a union.
            raise BadInput(f"The type of {flag(name)} cannot be checked: {error}.") from None


@typing.overload
def scenario(function: Callable[..., object]) -> Scenario: ...
@typing.overload
def scenario(
    *,
    headline: Mapping[str, str] | None = None,
    public: str | Sequence[str] = (),
    private: str | Sequence[str] = (),
    public_names: bool = False,
    exact: str | Sequence[str] = (),
    private_costs: bool = False,
    private_times: bool = False,
) -> Callable[[Callable[..., object]], Scenario]: ...
def scenario(
    function: Callable[..., object] | None = None,
    *,
    headline: Mapping[str, str] | None = None,
    public: str | Sequence[str] = (),
    private: str | Sequence[str] = (),
    public_names: bool = False,
    exact: str | Sequence[str] = (),
    private_costs: bool = False,
    private_times: bool = False,
) -> Scenario | Callable[[Callable[..., object]], Scenario]:
    """Its typed keyword arguments become flags, its docstring the help, its return the result.

    The keywords are for its report. Each list may also be words in one string.

    Args:
        headline: Paths into the result to show first, each with its label.
        public: Paths into the result, and options as `--name`, that are safe on users' data.
        private: Options, as `--name`, that hold users' data as a file does.
        public_names: No name of a party, topic, check or result is made from data.
        exact: Paths into the result that come from no person's data, and are shown unrounded.
        private_costs: On users' data, show no messages, bytes or times.
        private_times: On users' data, show no virtual time.
    """

    def words(given: str | Sequence[str]) -> tuple[str, ...]:
        return tuple(given.split() if isinstance(given, str) else given)

    report_settings = ReportSettings(
        dict(headline or {}),
        words(public),
        words(private),
        public_names,
        words(exact),
        private_costs,
        private_times,
    )
    if function is None:
        return functools.partial(Scenario, report_settings=report_settings)
    return Scenario(function, report_settings)


def _loosened(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_loosened(item) for item in value]
    if isinstance(value, enum.Enum):
        return value.value
    return value.item() if isinstance(value, np.generic) else value


def _takes_only_text(annotation: Any) -> bool:
    """Whether it takes text, and no collection."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _takes_only_text(arguments[0])
    kinds = arguments if origin in (typing.Union, types.UnionType) else (annotation,)
    return str in kinds and all(kind in (str, int, float, types.NoneType) for kind in kinds)


def _takes_texts(annotation: Any) -> bool:
    return list[str] in (annotation, *typing.get_args(annotation))


def _mentions_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_mentions_path, typing.get_args(annotation)))


def _flat_list(value: Any) -> list[object] | None:
    """Also of an array, or of a DataFrame's `columns`."""
    items = value.tolist() if hasattr(value, "tolist") else value
    is_flat = isinstance(items, list) and all(isinstance(each, str | int | float) for each in items)
    return items if is_flat else None


def _type_of(default: object) -> Any:
    if isinstance(default, list) and default:
        return types.GenericAlias(list, _type_of(default[0]))
    return Any if default is None or default is inspect.Parameter.empty else type(default)


def _convert_other(expected: type, value: Any) -> object:
    return Path(value).expanduser().absolute() if issubclass(expected, Path) else value
