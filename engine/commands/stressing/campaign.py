"""Tries many plans, and shrinks one finding of each kind."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from msgspec import Meta

from engine.authoring.declarations import Declarations
from engine.authoring.definition import Scenario
from engine.backends.settings import Settings
from engine.commands.run_options import checked
from engine.commands.stressing.aiming import kind_name
from engine.commands.stressing.coverage import Coverage
from engine.commands.stressing.plans import Planner
from engine.commands.stressing.pools import Jobs, Pool, open_pool
from engine.commands.stressing.shrinking import Shrinker
from engine.commands.stressing.survey import Survey
from engine.commands.stressing.trial import (
    LimitS,
    Plan,
    Subject,
    Trial,
    sight,
    struck_messages,
    try_plans,
)
from engine.commands.tracing.playing import MessageRow
from engine.core.failure import Stop
from engine.core.fault_syntax import split_fault
from engine.core.scheduler import BackendError
from engine.util.environment import one_blas_thread, output_diverted
from engine.util.errors import BadInput
from engine.util.terminal import progress_bar

MAX_RUNS = 10**7
_MOST_SHRUNK, _MOST_SHRINKING_RUNS = 5, 150
_MOST_PROBES, _RUNS_PER_PROBE = 12, 10
_CHUNK_S = 0.25


@dataclass
class Finding:
    trial: Trial
    """Under the mildest plan that was found for it."""
    runs: int
    struck: list[MessageRow] = field(default_factory=list)
    """From the trace of that plan."""


@dataclass
class Campaign:
    """Kept up to date as it goes, so that one that is cut short has something to show."""

    subject: Subject
    endings: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By the kind of fault in plans that have one kind, and else under `combined`."""
    findings: dict[str, Finding] = field(default_factory=dict)
    """By symptom."""
    coverage: Coverage = field(default_factory=Coverage)
    runs_per_s: float = 0.0
    losses: list[str] = field(default_factory=list)
    cut_short: Stop | None = None

    def note(self, trial: Trial, kind: str) -> None:
        self.endings[kind][trial.status] += 1
        self.coverage.add(trial.struck)
        if trial.is_finding:
            finding = self.findings.setdefault(trial.symptom, Finding(trial, 0))
            finding.runs += 1
            if len(trial.plan.faults) < len(finding.trial.plan.faults):
                finding.trial = trial

    def commonest(self) -> list[Finding]:
        return sorted(self.findings.values(), key=lambda finding: finding.runs, reverse=True)


def stress(
    scenario: Scenario | str | os.PathLike[str],
    given: Mapping[str, object],
    settings: Settings,
    runs: int,
    jobs: int | None,
    limit_s: float | None,
) -> Campaign:
    runs = checked("runs", runs, Annotated[int, Meta(ge=1, le=MAX_RUNS)])
    jobs = checked("jobs", jobs, Jobs)
    limit_s = checked("limit_s", limit_s, LimitS)
    # On a cluster, each core runs whole plans.
    address = settings.address
    settings = replace(settings, backend="local", address=None) if address else settings
    subject = Subject.of(scenario, given, settings, limit_s)
    inputs = subject.inputs()

    campaign = Campaign(subject)
    try:
        with open_pool(settings, address, jobs, inputs) as pool:
            campaign.losses = pool.losses
            first, declarations, run_s = _run_without_faults(subject)
            if declarations is None:
                campaign.note(first, "none")
                return campaign
            if limit_s is None:
                campaign.subject = subject.with_limit_for(run_s)
            survey = _survey(pool, campaign.subject, runs)
            planner = Planner(declarations, survey, settings.seed)
            campaign.coverage = Coverage(planner.pairs())
            _explore(campaign, pool, planner, runs, run_s)
            shrinker = Shrinker(declarations.cast, survey)
            for place, finding in enumerate(campaign.commonest()):
                _trace(pool, campaign.subject, finding)
                if place < _MOST_SHRUNK:
                    _shrink(pool, campaign.subject, shrinker, finding)
    except KeyboardInterrupt:
        campaign.cut_short = Stop("It was interrupted.", {"kind": "interrupt"})
    except BackendError as error:
        campaign.cut_short = Stop(str(error), {"kind": error.kind})
    return campaign


def _survey(pool: Pool, subject: Subject, runs: int) -> Survey:
    seed = subject.settings.seed
    (calm,) = pool.map(sight, [(subject, Plan(seed, ()))])
    if calm is None:
        raise BadInput("Its first run ended, but not the same run with a trace. Raise --limit-s.")
    faults = Survey(calm).probes(min(_MOST_PROBES, runs // _RUNS_PER_PROBE))
    probes = pool.map(sight, [(subject, Plan(seed, (fault,))) for fault in faults])
    return Survey(calm, [probe for probe in probes if probe])


def _explore(campaign: Campaign, pool: Pool, planner: Planner, runs: int, run_s: float) -> None:
    started_s = time.perf_counter()
    chunk = max(1, min(int(_CHUNK_S / run_s), runs // (4 * pool.size)))
    trials = _try(pool, campaign.subject, planner.draw(runs), chunk)
    options = {
        "leave": False,
        "unit": " runs",
        "delay": 1,
        "disable": not campaign.subject.settings.progress,
    }
    for done, trial in enumerate(progress_bar(trials, "Stressing", runs, **options), 1):
        kinds = {kind_name(split_fault(fault)) for fault in trial.plan.faults}
        campaign.note(trial, kinds.pop() if len(kinds) == 1 else "combined")
        campaign.runs_per_s = done / (time.perf_counter() - started_s)


def _run_without_faults(subject: Subject) -> tuple[Trial, Declarations | None, float]:
    """There are no declarations if this run is a finding already."""
    plan, started_s = Plan(subject.settings.seed, ()), time.perf_counter()
    with TemporaryDirectory() as scratch, one_blas_thread(), output_diverted(True):
        verdict = subject.play(subject.scenario(), plan, Path(scratch))
    if verdict and verdict.refusal:
        raise verdict.refusal
    trial = subject.judge(plan, verdict)
    if verdict is None or trial.is_finding:
        return trial, None, 0
    if trial.status == "aborted":
        raise BadInput(
            f"It aborts before any fault is added, which would hide all else: {trial.reason}"
        )
    if not verdict.ending.parties:
        raise BadInput("The scenario plays no parties, so there is nobody for faults to strike.")
    return trial, verdict.state.declarations, time.perf_counter() - started_s


def _try(pool: Pool, subject: Subject, plans: Iterable[Plan], chunk: int) -> Iterator[Trial]:
    untried = iter(plans)
    chunks = iter(lambda: list(islice(untried, chunk)), [])
    for trials in pool.map(try_plans, ((subject, each) for each in chunks)):
        yield from trials


def _trace(pool: Pool, subject: Subject, finding: Finding) -> None:
    finding.struck = []
    if finding.trial.status != "hung":
        (finding.struck,) = pool.map(struck_messages, [(subject, finding.trial.plan)])


def _shrink(pool: Pool, subject: Subject, shrinker: Shrinker, finding: Finding) -> None:
    """Takes the first milder plan with the same symptom, until there is none."""
    tried, failed_steps = {finding.trial.plan}, set[frozenset[str]]()

    def step(plan: Plan) -> frozenset[str]:
        return frozenset(plan.faults) ^ frozenset(finding.trial.plan.faults)

    while True:
        milder = dict.fromkeys(shrinker.milder(finding.trial.plan, finding.struck))
        fresh = [plan for plan in milder if plan not in tried and step(plan) not in failed_steps]
        for trial in _in_batches(pool, subject, fresh[: _MOST_SHRINKING_RUNS + 1 - len(tried)]):
            tried.add(trial.plan)
            if trial.is_finding and trial.symptom == finding.trial.symptom:
                finding.trial = trial
                _trace(pool, subject, finding)
                break
            failed_steps.add(step(trial.plan))
        else:
            return


def _in_batches(pool: Pool, subject: Subject, plans: Sequence[Plan]) -> Iterator[Trial]:
    """The pool is idle whenever the caller stops reading."""
    for start in range(0, len(plans), pool.size):
        yield from list(_try(pool, subject, plans[start : start + pool.size], 1))
