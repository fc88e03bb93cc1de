"""Plays both worlds, chooses tests on the first runs, and judges them on the rest."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from engine.authoring import catalogue
from engine.authoring.definition import Scenario
from engine.backends.settings import RUN_OPTIONS
from engine.commands.distinguishing.account import Account, Game, Study, account_of
from engine.commands.distinguishing.choosing import choose_tests
from engine.commands.distinguishing.features import list_features
from engine.commands.distinguishing.sketch import Sketch
from engine.commands.distinguishing.substrings import substring_features
from engine.commands.distinguishing.table import Table
from engine.commands.distinguishing.worlds import (
    Between,
    Played,
    Worlds,
    play_runs,
    read_between,
    read_viewers,
)
from engine.commands.run_options import build_settings, checked
from engine.commands.stressing.pools import Jobs, Pool, open_pool
from engine.commands.stressing.trial import LimitS, Subject
from engine.util.environment import one_blas_thread
from engine.util.errors import BadInput
from engine.util.terminal import progress_bar
from engine.util.text import flag

LEAST_TRIALS, MAX_TRIALS = 40, 10**7
_CHOOSING_SHARE, _MOST_CHOOSING, _CHOOSING_BYTES = 0.4, 2000, 500e6
_CHUNK_S, _CHUNKS_AHEAD, _TESTED_AT_ONCE = 0.25, 16, 200


class _RunFailed(Exception):
    """It raised or hung. The runs that are left would be no fair sample."""


def distinguish(
    scenario: Scenario | str | os.PathLike[str],
    given: Mapping[str, object],
    chosen: Mapping[str, Any],
    progress: bool,
    between: Between | None = None,
    view: str | Iterable[str] | None = None,
    trials: int = 1000,
    allow: float = 0.0,
    jobs: int | None = None,
    limit_s: float | None = None,
) -> Account:
    """`given` has the scenario's options, and `chosen` the run options."""
    trials = checked("trials", trials, Annotated[int, Meta(le=MAX_TRIALS)])
    if trials < LEAST_TRIALS:
        raise BadInput(
            f"--trials {trials} is too few to tell anything. Give {LEAST_TRIALS} or more."
        )
    allow = checked("allow", allow, Annotated[float, Meta(ge=0, le=1000)])
    jobs, limit_s = checked("jobs", jobs, Jobs), checked("limit_s", limit_s, LimitS)
    for name in chosen:
        if not RUN_OPTIONS[name].is_for_stress or name == "require":
            raise BadInput(f'distinguish takes no "{name}". Leave it out.')
    found = scenario if isinstance(scenario, Scenario) else catalogue.find(os.fspath(scenario))
    for name, value in (("between", between), ("view", view)):
        if value is None and name in found.parameters:
            raise BadInput(
                f"{found.name} has its own {flag(name)}, which hides this command's. "
                f'Call engine.distinguish, with its own as options={{"{name}": …}}.'
            )
    option, values = read_between(found, between)
    if option in given:
        raise BadInput(f"{flag(option)} is given twice: by itself, and in --between.")

    # On a cluster, each core plays whole runs.
    address = chosen.get("address")
    backend = "local" if address else chosen.get("backend") or "local"
    settings = build_settings({**chosen, "backend": backend, "address": None})
    settings = replace(settings, viewers=read_viewers(view))
    first, second = (
        Subject.of(scenario, {**given, option: value}, settings, limit_s) for value in values
    )
    game = Game(Worlds(first, second), option, trials - trials % 2, allow)
    inputs = list(dict.fromkeys([*first.inputs(), *second.inputs()]))
    started_s = time.perf_counter()
    try:
        # The first run of each world is played here, so that bad input is refused before all work.
        played = play_runs((game.worlds, range(2)), {})
        opening = list(_noted(game, 0, played))
        quicker_s, slower_s = sorted(each.wall_s for each in played)  # The first loads code too.
        if limit_s is None:
            game.worlds = Worlds(*(each.with_limit_for(slower_s) for each in game.worlds))
        with open_pool(settings, address, jobs, inputs) as pool:
            sketches = _sketches(game, pool, opening, quicker_s, progress)
            study = _study(sketches, game.trials, any(each.viewer_count > 1 for each in played))
    except _RunFailed:
        study = None
    return account_of(game, study, time.perf_counter() - started_s)


def _study(sketches: Iterator[Sketch], trials: int, names_receiver: bool) -> Study:
    table = Table(_for_choosing(sketches, trials))
    choosing = len(table)
    families, is_whole = list_features(table, names_receiver)
    families = families._replace(substrings=list(substring_features(table, names_receiver)))
    with one_blas_thread():  # Rounding would otherwise depend on the number of threads.
        tests = choose_tests(table, families, choosing)
    scores = []
    while batch := list(islice(sketches, _TESTED_AT_ONCE)):
        table = Table(batch)
        scores.append(np.array([test.scores(table) for test in tests]).reshape(-1, len(batch)))
    columns = sum(feature.width for family in families for feature in family)
    return Study(choosing, columns, is_whole, tests, np.hstack(scores))


def _for_choosing(sketches: Iterator[Sketch], trials: int) -> list[Sketch]:
    """The first runs. They are all in memory at once, so large views get fewer."""
    taken, size_bytes = [], 0
    for _ in range(int(min(trials * _CHOOSING_SHARE, _MOST_CHOOSING)) // 2):
        pair = list(islice(sketches, 2))
        taken += pair
        size_bytes += sum(sketch.size_bytes() for sketch in pair)
        if size_bytes > _CHOOSING_BYTES:
            break
    return taken


def _sketches(
    game: Game, pool: Pool, opening: Sequence[Sketch], run_s: float, progress: bool
) -> Iterator[Sketch]:
    yield from opening
    runs = range(len(opening), game.trials)
    size = max(1, min(int(_CHUNK_S / run_s), len(runs) // (4 * pool.size)))
    options = {"leave": False, "unit": " runs", "delay": 1, "disable": not progress}
    with progress_bar(desc="Playing", total=len(runs), **options) as bar:
        # In batches, or the results of a long game would pile up.
        for batch in _parts(runs, size * pool.size * _CHUNKS_AHEAD):
            chunks = list(_parts(batch, size))
            results = pool.map(play_runs, [(game.worlds, chunk) for chunk in chunks])
            for chunk, played in zip(chunks, results, strict=True):
                yield from _noted(game, chunk.start, played)
                bar.update(len(chunk))


def _parts(runs: range, size: int) -> Iterator[range]:
    return (runs[start : start + size] for start in range(0, len(runs), size))


def _noted(game: Game, first: int, runs: Sequence[Played]) -> Iterator[Sketch]:
    for run, played in enumerate(runs, first):
        game.note(run, played)
        if played.sketch is None:
            raise _RunFailed
        yield played.sketch
