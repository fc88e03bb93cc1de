"""One run under one plan, judged as a finding or not."""

import copy
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from engine.authoring import catalogue
from engine.authoring.adversaries import Adversary
from engine.authoring.definition import Scenario
from engine.authoring.evaluation import Evaluation, evaluate
from engine.authoring.user_modules import source_file
from engine.backends.settings import Settings
from engine.commands.stressing.survey import Sighting, Watcher
from engine.commands.stressing.time_limit import time_limit
from engine.commands.tracing.playing import MessageRow, first_struck
from engine.core.failure import Stop
from engine.core.scheduler import BackendError
from engine.util.environment import one_blas_thread
from engine.util.errors import BadInput, CannotStart
from engine.util.files import input_files, require_rereadable
from engine.util.saving import noting_unsaved

_NUMBER = re.compile(r"[0-9][0-9,.]*")
_FATE = re.compile(r" (The last such message was lost|\S+ had crashed)\.")
"""A timeout's reason ends with these. They tell of the fault, and not of the flaw."""
_MOST_STRUCK = 2000
_FIRST_LIMIT_S, _LEAST_LIMIT_S, _LIMIT_FACTOR = 600, 20, 30
LimitS = Annotated[float, Meta(ge=0.001, le=10**6)] | None


class Plan(NamedTuple):
    seed: int
    faults: tuple[str, ...]


class Trial(NamedTuple):
    plan: Plan
    status: str
    """As in a record, or `hung` or `refused`."""
    reason: str
    is_finding: bool
    symptom: str = ""
    """Alike for findings that probably have one cause."""
    struck: frozenset[tuple[str, str]] = frozenset()
    """Pairs of topic and kind of fault."""


@dataclass(frozen=True)
class Subject:
    """All that another process needs to run plans."""

    target: str | None
    """What the command line calls the scenario. One from a notebook has no such name."""
    given: Scenario | None
    """If it was given as an object, and is not an installed one."""
    options: Mapping[str, Any]
    settings: Settings
    limit_s: float
    """Of real time for one run."""
    file: Path | None
    """Where the scenario is on the driver, unless it is an installed one."""

    @classmethod
    def of(
        cls,
        scenario: Scenario | str | os.PathLike[str],
        given: Mapping[str, object],
        settings: Settings,
        limit_s: float | None,
    ) -> "Subject":
        limit_s = limit_s or _FIRST_LIMIT_S
        if isinstance(scenario, Scenario):
            if (name := catalogue.installed_name(scenario)) is None:
                file, function = source_file(scenario), scenario.function
                is_in_file = file.is_file() and function.__qualname__ == function.__name__
                target = f"{file}:{scenario.name}" if is_in_file else None
                return cls(target, scenario, scenario.bind(given), settings, limit_s, None)
            scenario = name
        target = os.fspath(scenario)
        options = catalogue.find(target).bind(given)
        return cls(target, None, options, settings, limit_s, _scenario_file(target))

    def with_limit_for(self, run_s: float) -> "Subject":
        """With the default limit, given how long a calm run took."""
        return replace(self, limit_s=max(_LEAST_LIMIT_S, _LIMIT_FACTOR * run_s))

    def inputs(self) -> list[Path]:
        """The files that each run reads. Refuses one that can be read only once."""
        adversaries = [Adversary.parse(text).file for text in self.settings.adversary]
        paths = list(input_files([self.options, self.file, adversaries]))
        for path in paths:
            require_rereadable(path)
        return paths

    def scenario(self) -> Scenario:
        return self.given or catalogue.find(self.target or "")

    def moved(self, places: Mapping[Path, Path]) -> "Subject":
        """`places` says where the input files are on this machine."""
        target = self.target
        if target and self.file and self.file in places:
            target = f"{places[self.file]}{target.rpartition('.py')[2]}"
        adversaries = [
            str(each._replace(file=places.get(each.file, each.file)))
            for each in map(Adversary.parse, self.settings.adversary)
        ]
        settings = replace(self.settings, adversary=adversaries)
        options = _relocated(self.options, places)
        return replace(self, target=target, options=options, settings=settings)

    def settings_for(self, plan: Plan) -> Settings:
        faults = [*self.settings.faults, *plan.faults]
        return replace(
            self.settings, seed=plan.seed, faults=faults, progress=False, is_stressed=True
        )

    def play(self, scenario: Scenario, plan: Plan, scratch: Path) -> Evaluation | None:
        """None if it hung."""
        settings = self.settings_for(plan)
        options = copy.deepcopy(self.options)  # A scenario may change a list that it is given.

        def out_dir() -> Path:
            scratch.mkdir(exist_ok=True)
            return scratch

        # Nobody will read what a trial writes.
        with time_limit(self.limit_s), noting_unsaved():
            evaluation = evaluate(scenario, options, settings, out_dir)
            if evaluation.status == "interrupted":
                raise KeyboardInterrupt
            return evaluation
        return None

    def judge(self, plan: Plan, evaluation: Evaluation | None) -> Trial:
        if evaluation is None:
            reason = f"It had not ended after {self.limit_s:.3g} s of real time."
            return Trial(plan, "hung", reason, True, "hung")
        return _judge(plan, evaluation)._replace(struck=frozenset(evaluation.ending.struck_topics))


def _scenario_file(target: str) -> Path | None:
    """Of `FILE.py` or `FILE.py:NAME`."""
    file = target if target.endswith(".py") else target.rpartition(":")[0]
    return Path(file).resolve() if file.endswith(".py") else None


def try_plans(job: tuple[Subject, Sequence[Plan]], moved: Mapping[Path, Path]) -> list[Trial]:
    subject, plans = job[0].moved(moved), job[1]
    scenario = subject.scenario()
    with TemporaryDirectory() as scratch, one_blas_thread():
        return [_try(subject, scenario, plan, Path(scratch, "run")) for plan in plans]


def sight(job: tuple[Subject, Plan], moved: Mapping[Path, Path]) -> Sighting | None:
    """None if it hung or was refused."""
    subject, watcher = job[0].moved(moved), Watcher()
    subject = replace(subject, settings=replace(subject.settings, tracer=watcher.add, require=()))
    with TemporaryDirectory() as scratch, one_blas_thread(), silenced():
        try:
            evaluation = subject.play(subject.scenario(), job[1], Path(scratch))
        except CannotStart:
            raise
        except BadInput:
            return None
    if evaluation is None:
        return None
    return watcher.sighting(evaluation.state.declarations.cast, evaluation.ending.end_ns)


def struck_messages(job: tuple[Subject, Plan], moved: Mapping[Path, Path]) -> list[MessageRow]:
    subject = job[0].moved(moved)
    options, settings = copy.deepcopy(subject.options), subject.settings_for(job[1])
    with time_limit(subject.limit_s), noting_unsaved(), silenced(), suppress(BadInput):
        return first_struck(subject.scenario(), options, settings, _MOST_STRUCK)
    return []


def _judge(plan: Plan, evaluation: Evaluation) -> Trial:
    if evaluation.stop is None:
        return Trial(plan, "ok", "", False)
    if evaluation.stop.failure["kind"] in ("lost-worker", "disk-full"):  # No flaw of the protocol.
        raise BackendError(evaluation.stop.reason)
    trial = Trial(plan, evaluation.status, evaluation.stop.reason, True, _symptom(evaluation.stop))
    if evaluation.status != "aborted":
        return trial
    if failed := "; ".join(name for name, holds in evaluation.state.checks.items() if not holds):
        reason = f"Does not hold: {failed}\nThen: {trial.reason}"
        return trial._replace(reason=reason, symptom=_NUMBER.sub("", failed))
    touched = {label: cost["touched"] for label, cost in evaluation.ending.parties.items()}
    if touched and (promise := evaluation.state.declarations.promise_to_survive(touched)):
        return trial._replace(reason=f"{trial.reason}\nThe scenario {promise}.")
    return trial._replace(is_finding=False)


def _symptom(stop: Stop) -> str:
    """Where it raised, or else the first wait or complaint, less the numbers that vary."""
    if "line" in stop.failure:
        return stop.failure["line"]
    if waits := stop.failure.get("waits"):
        return _NUMBER.sub("", f"{waits[0]['party']} {waits[0]['sender']} {waits[0]['topic']}")
    complaint = re.split("[;\n]", _FATE.sub("", stop.reason))[0]
    return _NUMBER.sub("", complaint).rstrip(". :")


def _try(subject: Subject, scenario: Scenario, plan: Plan, scratch: Path) -> Trial:
    try:
        with silenced():
            return subject.judge(plan, subject.play(scenario, plan, scratch))
    except CannotStart:  # This node lacks an outside program, so it would test nothing.
        raise
    except BadInput as refusal:  # As when this seed casts fewer parties than the plan names.
        return Trial(plan, "refused", str(refusal), False)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def silenced() -> Iterator[None]:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        yield


def _relocated(value: Any, moved: Mapping[Path, Path]) -> Any:
    if isinstance(value, Mapping):
        return {key: _relocated(item, moved) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_relocated(item, moved) for item in value)
    return moved.get(value, value) if isinstance(value, Path) else value
