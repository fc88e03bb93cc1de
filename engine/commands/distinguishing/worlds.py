"""The two worlds, which differ in one option, and the runs in each."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from engine.authoring.definition import Scenario
from engine.commands.distinguishing.sketch import Sketch, sketch_of
from engine.commands.listed_values import convert_value, reading_values, split_values
from engine.commands.stressing.trial import Plan, Subject, silenced
from engine.core import randomness
from engine.util.environment import one_blas_thread
from engine.util.errors import BadInput
from engine.util.text import flag

Between = str | Mapping[str, Iterable[Any]]
_FORM = "Write --between OPTION=A,B, with two values of the option that holds the secret."


class Played(NamedTuple):
    status: str
    """As in a record, or `hung`."""
    reason: str
    sketch: Sketch | None
    """None if it raised or hung, which is no behaviour of a protocol."""
    viewer_count: int = 0
    wall_s: float = 0.0


class Worlds(NamedTuple):
    """Even runs are in the first, and odd runs in the second."""

    first: Subject
    second: Subject

    def plan(self, run: int) -> Plan:
        """Every run has a seed of its own, since the bound needs them independent."""
        root = randomness.root_key(self.first.settings.seed)
        return Plan(int.from_bytes(randomness.derive(root, f"trial {run}")[:8]) >> 11, ())


def read_between(scenario: Scenario, between: Between | None) -> tuple[str, list[Any]]:
    """The option's name, and its two values."""
    if isinstance(between, Mapping) and len(between) == 1:
        ((name, values),) = between.items()
    elif isinstance(between, str) and "=" in between:
        name, _, values = between.partition("=")
    else:
        raise BadInput(_FORM)
    name = str(name).strip().removeprefix("--").replace("-", "_")
    if name not in scenario.parameters:
        raise BadInput(f"--between: {scenario.unknown_option_message(name)}")
    if isinstance(values, str):
        with reading_values(f"--between {name}={values}"):
            annotation = scenario.parameters[name].annotation
            values = [convert_value(annotation, token) for token in split_values(values)]
    if not isinstance(values, Iterable) or len(values := list(values)) != 2:
        raise BadInput(f"{_FORM} Quote a value that holds commas, as in CSV.")
    first, second = (scenario.convert(name, value) for value in values)
    if repr(first) == repr(second) or (first == second) is True:
        raise BadInput(f"--between gives {flag(name)} the same value twice. Give two that differ.")
    return name, [first, second]


def read_viewers(view: str | Iterable[str] | None) -> tuple[str, ...]:
    given = [view] if isinstance(view, str) else view if isinstance(view, Iterable) else []
    names = [name.strip() for each in given for name in str(each).split(",")]
    if not names or not all(names):
        raise BadInput("Write --view WHO[,WHO], with the parties or roles that must not learn it.")
    return tuple(dict.fromkeys(names))


def play_runs(job: tuple[Worlds, Sequence[int]], moved: Mapping[Path, Path]) -> list[Played]:
    """It stops at the first run that has no sketch."""
    worlds = Worlds(*(subject.moved(moved) for subject in job[0]))
    scenario, played = worlds.first.scenario(), []
    with TemporaryDirectory() as folder, one_blas_thread():
        scratch = Path(folder, "run")
        for run in job[1]:
            played.append(_play(worlds[run % 2], scenario, worlds.plan(run), scratch))
            if played[-1].sketch is None:
                break
            if scratch.exists() and any(scratch.iterdir()):
                shutil.rmtree(scratch)
    return played


def _play(subject: Subject, scenario: Scenario, plan: Plan, scratch: Path) -> Played:
    with silenced():
        evaluation = subject.play(scenario, plan, scratch)
    if evaluation is None:
        return Played("hung", f"It had not ended after {subject.limit_s:.3g} s of real time.", None)
    if evaluation.refusal:
        raise evaluation.refusal
    reason = evaluation.stop.reason if evaluation.stop else ""
    if evaluation.status == "error":
        return Played("error", reason, None)
    if evaluation.state.ending is None and evaluation.stop is None:
        raise BadInput("The scenario plays no parties, so nobody has a view.")
    cast, observed = evaluation.state.declarations.cast, evaluation.ending.observed
    # A scenario may watch more parties than those asked about.
    viewers = sorted(cast.resolve_all(subject.settings.viewers)) if observed else []
    sketch = sketch_of(cast, {party: observed[party].mail for party in viewers})
    return Played(evaluation.status, reason, sketch, len(viewers), evaluation.wall_s)
