"""Takes the notes for a report from a scenario's source: its threat model, and what is public."""

import ast
import enum
import inspect
import re
import typing
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from engine.authoring import catalogue
from engine.authoring.definition import Scenario
from engine.records.report_notes import REPORT_NOTES, Notes
from engine.records.run_record import Record
from engine.util.files import input_files
from engine.util.json_values import plain
from engine.util.text import flag

_SECTION = re.compile(r"^(?:Args|Arguments|Parameters|Returns|Raises):?\s*$", re.MULTILINE)


def take_notes(
    scenario: Scenario, runs: Iterable[Mapping[str, Any]], is_confidential: bool = False
) -> Notes:
    """For one run's options, or for those of all the runs in a sweep."""
    report_settings = scenario.report_settings
    harmless = set(scenario.parameters)
    for options in runs:
        is_confidential |= any(input_files(options)) or report_settings.is_given_secrets(options)
        harmless = {n for n in harmless if _is_harmless(scenario.parameters[n], options.get(n))}
    summary, _, rest = (inspect.getdoc(scenario.function) or "").partition("\n\n")
    if _SECTION.search(summary):
        summary, rest = _SECTION.split(summary)[0], ""
    needs_literals = is_confidential and not report_settings.public_names
    return Notes(
        summary=" ".join(summary.split()),
        threat_model=_SECTION.split(rest)[0].strip(),
        headline=dict(report_settings.headline),
        is_confidential=is_confidential,
        public=sorted({*report_settings.public} - {*report_settings.private}),
        harmless=sorted({*map(flag, harmless)} - {*report_settings.private}),
        exact=sorted(report_settings.exact),
        private_costs=report_settings.private_costs,
        private_times=report_settings.private_times,
        public_names=report_settings.public_names,
        literals=_literals(_source(scenario)) if needs_literals else [],
    )


def read_notes(folder: Path, record: Record) -> Notes:
    if not (folder / REPORT_NOTES.file_name).exists():
        return _in_hindsight(record)
    return REPORT_NOTES.read(folder, "Replay the run into a new folder.")


def _in_hindsight(record: Record) -> Notes:
    """An installed scenario can still say what is safe. A file that a record names is not run."""
    read_files, name = bool(record["inputs"]), record["scenario"]
    if record["source"] is None and name in catalogue.installed_names():
        return take_notes(catalogue.find(name), [record["options"]], read_files)
    # A record with flows has lost its notes, which may have called it confidential.
    return Notes(is_confidential=read_files or record["flows"] is not None)


def _is_harmless(parameter: inspect.Parameter, value: object) -> bool:
    """A default, a switch or one of a few choices can tell nothing but what the source does."""
    kinds = (parameter.annotation, *typing.get_args(parameter.annotation))
    is_choice = any(
        typing.get_origin(kind) is Literal and value in typing.get_args(kind) for kind in kinds
    )
    if value is None or is_choice or isinstance(value, bool | enum.Enum):
        return True
    try:
        return bool(plain(value, is_option=True) == plain(parameter.default, is_option=True))
    except TypeError:  # It has no default.
        return False


def _source(scenario: Scenario) -> str:
    try:
        return "".join(inspect.findsource(inspect.unwrap(scenario.function))[0])
    except (OSError, TypeError):
        return ""


@lru_cache(maxsize=4)
def _literals(source: str) -> list[str]:
    def texts(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "#" for p in node.values)
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.arg
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id

    try:
        return sorted({text for node in ast.walk(ast.parse(source)) for text in texts(node)})
    except SyntaxError:
        return []
