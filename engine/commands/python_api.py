"""The commands as Python functions.

docs/python.md is their manual. What only some of them need is imported when they are called,
since every party's process imports this module.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from engine.authoring import catalogue
from engine.authoring.definition import Scenario
from engine.backends.settings import RUN_OPTIONS, Settings
from engine.commands.debugging import PostMortem, for_debugger, is_pytest_debugging, names_ray
from engine.commands.frames import FOLDER, frames_as_files
from engine.commands.run_options import build_settings, checked
from engine.commands.running import add_warning, one_at_a_time, run_and_record
from engine.records.folder import new_folder
from engine.records.run_record import RUN_RECORD
from engine.util import source_files
from engine.util.cautions import print_warning
from engine.util.errors import BadInput
from engine.util.frames import has_frames
from engine.util.saving import disk_full_message
from engine.util.text import printable

if TYPE_CHECKING:
    from pandas import DataFrame

Folder = str | os.PathLike[str]
Target = Scenario | str | os.PathLike[str]


def run(
    scenario: Target,
    /,
    *,
    out: Folder | None = None,
    progress: bool = False,
    pdb: bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run a scenario, an installed one's name or a file, as `partysim run` does.

    `options` has the scenario's own, and the run options, such as `seed`, `backend` and `faults`.
    Returns the record, however the run ended. Only `BadInput` and an interrupt are raised.
    With `pdb`, it plays on the local backend, and opens the debugger in the frame that raised.
    """
    scenario = _find(scenario, "run")
    own, chosen = _split(scenario, options, pdb=pdb)
    pdb, post_mortem = chosen.pop("pdb", False), PostMortem()
    if out is None and has_frames(own):
        out = new_folder(scenario.name)
    settings = build_settings(for_debugger(chosen) if pdb else chosen, _as_path(out), progress)
    record = _recorded(scenario, own, replace(settings, on_raise=post_mortem.keep if pdb else None))
    post_mortem.open()
    return record


def verify(
    scenario: Target, /, *, out: Folder | None = None, progress: bool = False, **options: Any
) -> dict[str, Any]:
    """As `run`, for a test: raises `AssertionError` unless the run is `ok`.

    The error has the reason, any traceback, and a command that makes the run again.
    It leaves no folder unless given `out`. On the local backend, which is the default under
    `pytest --pdb`, the error's traceback goes on to the frame that raised.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    scenario = _find(scenario, "verify")
    own, chosen = _split(scenario, options)
    if is_pytest_debugging() and not names_ray(chosen):
        chosen = for_debugger(chosen)
    post_mortem = PostMortem()
    settings = replace(build_settings(chosen, progress=progress), on_raise=post_mortem.keep)
    with _kept_or_scratch(out) as folder:
        record = _recorded(scenario, own, replace(settings, out=folder), out is not None)
    own |= {name: record["options"][name] for name, each in own.items() if has_frames(each)}
    if out is None:
        record["folder"] = None
    if record["status"] != "ok":
        error = AssertionError(printable(_explain(record, scenario, own, settings)))
        raise error.with_traceback(post_mortem.frames)
    return record


def sweep(
    scenario: Target,
    /,
    *,
    vary: Mapping[str, Iterable[Any]] | Sequence[str] | None = None,
    repeats: int | None = None,
    out: Folder | None = None,
    progress: bool = False,
    **options: Any,
) -> "DataFrame":
    """Run every combination of some options, as `partysim sweep` does. Returns a row for each run.

    Args:
        scenario: As for `run`.
        vary: Such as `{"epsilon": [0.5, 1]}`, or `"epsilon=0.5,1"`, or a list of such texts.
        repeats: Runs of each combination, with successive seeds. Default: 1.
        out: Keep the sweep in this folder, or go on with the one there. Default: keep nothing.
        progress: Show a bar.
        options: As for `run`.
    """
    from pandas import DataFrame

    from engine.commands.sweeping import runs
    from engine.commands.sweeping.rows import as_table
    from engine.records.sweep_manifest import SWEEP_MANIFEST

    scenario = _find(scenario, "sweep")
    own, chosen = _split(scenario, options, vary=vary, repeats=repeats)
    count = checked("repeats", chosen.pop("repeats", 1), int)
    given = {"own": own, "vary": chosen.pop("vary", ())}
    with (
        one_at_a_time,
        _kept_or_scratch(out) as folder,
        frames_as_files(scenario, given, folder, SWEEP_MANIFEST.file_name) as given,
    ):
        rows, unsaved = runs.sweep(
            scenario, given["own"], chosen, folder, given["vary"], count, progress, out is not None
        )
    if unsaved:
        print_warning(f"{disk_full_message(unsaved)} The sweep stopped there.")
    columns, cells = as_table(rows)
    return DataFrame(cells, columns=columns)


def stress(
    scenario: Target,
    /,
    *,
    runs: int | None = None,
    jobs: int | None = None,
    limit_s: float | None = None,
    out: Folder | None = None,
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Try many fault plans, as `partysim stress` does. Returns the account, with its `findings`.

    Args:
        scenario: As for `run`.
        runs: How many plans to try. Default: 200.
        jobs: Processes that try them. Default: one for each core.
        limit_s: Real seconds after which a run counts as hung.
        out: Keep the account in this folder, as stress.json.
        progress: Show a bar.
        options: As for `run`, less `compute` and `retries`. The backend is local by default.
    """
    from engine.commands.stressing.account import stress_and_record
    from engine.records.stress_account import STRESS_ACCOUNT

    found = _find(scenario, "stress")
    own, chosen = _split(found, options, runs=runs, jobs=jobs, limit_s=limit_s)
    limits = {name: chosen.pop(name) for name in chosen.keys() - RUN_OPTIONS.keys()}
    with (
        one_at_a_time,
        _kept_or_scratch(out) as folder,
        frames_as_files(found, own, folder, STRESS_ACCOUNT.file_name) as own,
    ):
        account, cut_short, unsaved = stress_and_record(
            scenario, own, chosen, _as_path(out), progress, **limits
        )
    if unsaved:
        print_warning(disk_full_message(unsaved))
    if cut_short:
        if cut_short.status == "interrupted":
            raise KeyboardInterrupt
        print_warning(f"The stress test was cut short. {cut_short.reason}")
    return dict(account)


def distinguish(
    scenario: Target,
    /,
    *,
    between: Mapping[str, Iterable[Any]] | str | None = None,
    view: Iterable[str] | str | None = None,
    trials: int | None = None,
    allow: float | None = None,
    jobs: int | None = None,
    limit_s: float | None = None,
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Test for a leak, as `partysim distinguish` does. Returns the account, with its `verdict`.

    Args:
        scenario: As for `run`.
        between: The option that holds the secret, as `{"salary": [10, 20]}` or `"salary=10,20"`.
        view: The parties or roles that together must not learn it.
        trials: How many runs to play, half with each value. Default: 1,000.
        allow: The verdict is `leaks` only if the lower bound on ε is above this. Default: 0.
        jobs: Processes that play them. Default: one for each core.
        limit_s: Real seconds after which a run counts as hung.
        progress: Show a bar.
        options: As for `stress`, less `require`.
    """
    from engine.commands.distinguishing import game

    found = _find(scenario, "distinguish")
    asked = {"between": between, "view": view, "trials": trials, "allow": allow}
    own, chosen = _split(found, options, **asked, jobs=jobs, limit_s=limit_s)
    ours = {name: chosen.pop(name) for name in chosen.keys() - RUN_OPTIONS.keys()}
    with (
        one_at_a_time,
        _kept_or_scratch(None) as folder,
        frames_as_files(found, {"own": own, **ours}, folder, RUN_RECORD.file_name) as ours,
    ):
        return dict(game.distinguish(scenario, ours.pop("own"), chosen, progress, **ours))


def replay(
    folder: Folder,
    /,
    *,
    scenario: Target | None = None,
    backend: str | None = None,
    workers: int | None = None,
    out: Folder | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Run a saved record again. Returns the new one, whose `differences` is empty if they match.

    Args:
        folder: The run's folder.
        scenario: Run this in place of the one that the record names, as for one from a notebook.
        backend: Default: as in the record.
        workers: Actors per crowd. Default: as in the record.
        out: Keep the new run in this folder. Default: discard it.
        progress: Show a bar.
    """
    from engine.commands.replaying import run_again

    _refuse_while_importing("replay")
    if not isinstance(folder, str | os.PathLike):
        raise BadInput('engine.replay takes the folder of a run, such as record["folder"].')
    found = None if scenario is None else _find(scenario, "replay")
    (record, unsaved), differences = run_again(
        Path(folder), backend, workers, _as_path(out), progress, found
    )
    if unsaved:
        add_warning(record, disk_full_message(unsaved))
    return {**record, "differences": differences}


def trace(
    folder: Folder,
    /,
    *,
    scenario: Target | None = None,
    party: str | None = None,
    topic: str | None = None,
    struck: bool = False,
    payloads: bool = False,
    backend: str = "local",
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Play a saved record again. Returns its messages, as `partysim trace --json` lists them.

    It warns if the play differs from the record. `scenario` is as for `replay`.
    """
    from engine.commands.replaying import read_record
    from engine.commands.tracing.playing import Selection, traced_again

    _refuse_while_importing("trace")
    if not isinstance(folder, str | os.PathLike):
        raise BadInput('engine.trace takes the folder of a run, such as record["folder"].')
    found = None if scenario is None else _find(scenario, "trace")
    saved, selection = read_record(Path(folder)), Selection(party, topic, struck)
    with (
        one_at_a_time,
        traced_again(saved, Path(folder), selection, backend, payloads, progress, found) as played,
    ):
        if difference := played.difference(saved):
            print_warning(f"This play differs from the record. {difference}")
        return [dict(row) for row in played.rows()]


def compare(
    before: Folder | Mapping[str, Any],
    after: Folder | Mapping[str, Any],
    /,
    *,
    allow: str | Sequence[str] = (),
) -> dict[str, Any]:
    """Set two runs side by side. Returns `rows`, and `worse`, which is empty if nothing got worse.

    Args:
        before: The earlier run's record, or its folder.
        after: The same, for the later run.
        allow: How far a number may move, such as `"bytes_sent+10%"`, or a list of such texts.
    """
    from engine.commands import comparing

    texts = checked("allow", [allow] if isinstance(allow, str) else allow, list[str])
    return dict(comparing.compare(_as_record(before), _as_record(after), texts))


def _as_record(run: Folder | Mapping[str, Any]) -> Mapping[str, Any]:
    advice = "Give a run's folder, or its record."
    if isinstance(run, str | os.PathLike):
        return RUN_RECORD.read(Path(run), advice)
    return RUN_RECORD.convert(run, "That", advice)


def _refuse_while_importing(verb: str) -> None:
    if source_files.is_importing():
        raise BadInput(
            f'It calls engine.{verb} when imported. Put that under `if __name__ == "__main__"`.'
        )


def _find(scenario: Target, verb: str) -> Scenario:
    _refuse_while_importing(verb)
    if isinstance(scenario, Scenario):
        return scenario
    if not isinstance(scenario, str | os.PathLike):
        raise BadInput(f"engine.{verb} takes a function that is marked @scenario.")
    return catalogue.find(os.fspath(scenario))


def _split(
    scenario: Scenario, keywords: Mapping[str, Any], **verbs_own: object
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scenario's options, and ours. `verbs_own` has the function's own keywords, or None.

    A name that both have is the scenario's, unless `options={…}` has given it its value already.
    """
    keywords = {**keywords} | {name: each for name, each in verbs_own.items() if each is not None}
    apart = {} if "options" in scenario.parameters else keywords.pop("options", {})
    if not isinstance(apart, Mapping):
        raise BadInput("options= takes a dict of the scenario's own options.")
    own, ours = dict(apart), {}
    for name, value in keywords.items():
        is_ours = name in RUN_OPTIONS or name in verbs_own
        if is_ours and (name in apart or name not in scenario.parameters):
            ours[name] = value
        elif name in apart:
            raise BadInput(f'"{name}" is given twice: as a keyword, and in options=.')
        elif name not in scenario.parameters:
            raise BadInput(scenario.unknown_option_message(name, [*RUN_OPTIONS, *verbs_own]))
        else:
            own[name] = value
            if is_ours:
                _require_fits(scenario, name, value)
    return own, ours


def _require_fits(scenario: Scenario, name: str, value: object) -> None:
    try:
        scenario.convert(name, value)
    except BadInput as refusal:
        raise BadInput(
            f'{refusal} {scenario.name} has its own option "{name}", which takes that keyword. '
            f'Give its value as options={{"{name}": …}}, and the keyword is partysim\'s again.'
        ) from None


def _as_path(folder: Folder | None) -> Path | None:
    return None if folder is None else Path(folder)


@contextmanager
def _kept_or_scratch(out: Folder | None) -> Iterator[Path]:
    with TemporaryDirectory() if out is None else nullcontext(out) as folder:
        yield Path(folder).absolute()


def _recorded(
    scenario: Scenario, own: Mapping[str, object], settings: Settings, with_pictures: bool = True
) -> dict[str, Any]:
    folder = (settings.out or Path()).absolute()
    with frames_as_files(scenario, own, folder, RUN_RECORD.file_name) as own:
        record, unsaved = run_and_record(scenario, own, settings, with_pictures)
    if record["status"] == "interrupted":
        raise KeyboardInterrupt
    if unsaved:
        add_warning(record, disk_full_message(unsaved))
    return dict(record)


def _explain(
    record: Mapping[str, Any], scenario: Scenario, own: Mapping[str, object], settings: Settings
) -> str:
    from engine.commands.command_line import run_command

    lines = [f"{record['scenario']}: {record['status']} (seed {record['seed']})", record["reason"]]
    lines += ["", "To run it again:", f"  {run_command(scenario, scenario.bind(own), settings)}"]
    if settings.backend == "ray" and "party" in record["failure"]:
        lines.append('A debugger can reach the party only with backend="local".')
    if settings.compute == "measured":
        lines.append("That measures CPU time afresh. Only a replay of a kept folder is exact.")
    if record["folder"]:
        lines.append(f"Saved in {shlex.quote(record['folder'])}")
    elif any(Path(each).parent.name == FOLDER for each in record["inputs"]):
        lines.append("That needs the saved DataFrames, which are kept only if you give out=.")
    return "\n".join(lines)
