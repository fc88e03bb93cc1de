"""The runs of a sweep: every combination of the varied values, repeated."""

import functools
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from engine.authoring.adversaries import Adversary
from engine.authoring.definition import Scenario
from engine.authoring.requirement import Requirement
from engine.authoring.topology_options import parse_link, parse_machine
from engine.backends.settings import RUN_OPTIONS, Settings
from engine.commands.run_options import checked, checked_option
from engine.commands.sweeping.axes import Axis
from engine.core.fault_syntax import parse_faults
from engine.util.errors import BadInput
from engine.util.files import fingerprint, input_files
from engine.util.json_values import plain

MAX_RUNS = 100_000


@dataclass(frozen=True)
class PlannedRun:
    name: str
    """A hash of all that decides the run, so that a sweep finds what it has already done."""
    repeat: int
    options: dict[str, Any]
    settings: Settings
    setting: dict[str, Any]
    """The value of each varied option."""


def plan(
    scenario: Scenario,
    given: Mapping[str, object],
    settings: Settings,
    axes: Sequence[Axis],
    repeats: int,
) -> list[PlannedRun]:
    """Repeat r has the seed plus r in every combination, so that all are compared on like data."""
    count = repeats * math.prod(len(axis.values) for axis in axes)
    if not 1 <= count <= MAX_RUNS:
        raise BadInput(
            f"A sweep has from 1 to {MAX_RUNS:,} runs, and this one would have {count:,}."
        )
    for text in settings.require:
        Requirement.parse(text)

    runs, hash_once = {}, functools.cache(fingerprint)
    for values in itertools.product(*(axis.values for axis in axes)):
        own = {axis.name: v for axis, v in zip(axes, values, strict=True) if not axis.run_option}
        options = scenario.bind({**given, **own}, checks_ranges=False)  # Its run refuses it.
        first, varied = _with_varied(settings, axes, values)
        parse_faults(first.faults, b"")  # What is misspelt is refused before any run.
        for text in first.link:
            parse_link(text)
        for text in first.machine:
            parse_machine(text)
        setting = {axis.name: (options | varied)[axis.name] for axis in axes}
        hashes = [hash_once(path) for path in input_files(options)]
        identity = [scenario.name, plain(options, is_option=True), hashes, _deciding(first, varied)]
        for repeat in range(repeats):
            seed = first.seed + repeat
            name = sha256(json.dumps([identity, seed]).encode()).hexdigest()[:12]
            if name in runs:
                raise BadInput(
                    f"--vary would make the same run twice, with {list(values)} and seed {seed}."
                )
            repeated = replace(first, seed=seed, progress=False)
            runs[name] = PlannedRun(f"run-{name}", repeat, options, repeated, setting)
    return list(runs.values())


def _with_varied(
    settings: Settings, axes: Sequence[Axis], values: Sequence[Any]
) -> tuple[Settings, dict[str, Any]]:
    """Also the values of the varied run options. A repeatable one adds to those of every run."""
    changes, varied = dict[str, Any](), dict[str, Any]()
    for axis, given in zip(axes, values, strict=True):
        if option := axis.run_option:
            if option.is_repeatable:
                added = checked_option(option, checked(axis.name, given or "", str))
                changes[option.name] = [*getattr(settings, option.name), *added]
                varied[axis.name] = " ".join(added)
            else:
                changes[option.name] = varied[axis.name] = checked_option(option, given)
    return replace(settings, **changes), varied


def _deciding(settings: Settings, varied: Mapping[str, Any]) -> dict[str, Any]:
    """One that changes no result counts only in a sweep that compares its values."""
    values = {
        name: plain(getattr(settings, name))
        for name, option in RUN_OPTIONS.items()
        if option.decides_run or name in varied
    }
    del values["seed"]  # Each repeat has its own.
    # A file counts by its name, so that its folder may move. The record has a hash of its content.
    adversaries = map(Adversary.parse, settings.adversary)
    return values | {"adversary": [[each.who, each.file.name, each.name] for each in adversaries]}
