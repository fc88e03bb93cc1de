"""The scenario's side: casting devices and helpers, and reading the helpers' logs."""

import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from engine import Abort, BadInput, Script
from parties.aggregation.adversaries import (
    adversaries_among,
    outside_helpers,
    outside_programs,
    own_programs,
)
from parties.aggregation.batch import BatchLog
from parties.aggregation.device import DEVICE_CHEATS
from parties.aggregation.envelope import ID_SIZE
from parties.aggregation.helper import HELPER_CHEATS, AddNoise, AddUp, helper, helper_shard
from parties.aggregation.ids import ABSENT, IdTable
from parties.aggregation.task import Task, lot_size
from parties.aggregation.verification import SmallBatches, verify_and_add
from parties.aggregation.warm_up import keep_freed_memory, load_hpke_kernels, load_kernels
from parties.crypto import hpke
from parties.crypto.field import Bytes, Integers
from parties.warm_up import load_libraries

Program = Callable[..., Coroutine[Any, Any, Any]]

_SURVIVED_SHARE = 0.3
_WORKING_COPIES = 4
"""Making a report takes about this many times its size in memory."""
ID = np.dtype(f"S{ID_SIZE}")
reporter_counts: WeakKeyDictionary[Script, int] = WeakKeyDictionary()
"""How many devices `cast_reporters` gave each script, which its outcome does not say."""


def make_keys(script: Script, helpers: int = 2) -> list[hpke.KeyPair]:
    """An HPKE key pair for each helper. Their public keys go into the task."""
    return [hpke.KeyPair(script.random_bytes(hpke.KEY_SIZE)) for _ in range(helpers)]


def cast_reporters(
    script: Script,
    task: Task,
    program: Program,
    each: Mapping[str, Any],
    cohort: int | None = None,
) -> None:
    """`device-0`, `device-1`, …, one for each row of `each`, which `submit` once to a batch.

    A cohort of them runs `program(me, task=task, **its_rows)`.
    """
    if task.shards > 1:
        raise ValueError("`relay` is one party, so these devices need a task with shards=1.")
    size = reporter_counts[script] = len(next(iter(each.values())))
    cohort = cohort_size(cohort, size, task.envelope.size)
    script.cohorts("device", program, size, each, cohort, task=task)
    script.cheats("device", *DEVICE_CHEATS)
    script.secure(task.collector, "device", one_way=True)
    declare_survival(script, np.arange(size), task.min_batch)


def cohort_size(wanted: int | None, devices: int, bytes_each: int, name: str = "cohort") -> int:
    """For devices whose reports take so many bytes. A refusal calls `wanted` by that name."""
    if wanted is None:
        return lot_size(bytes_each)
    needed = _WORKING_COPIES * min(wanted, devices) * bytes_each
    if 2 * needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise BadInput(
            f"{name} {wanted}: so many reports at once take about {needed / 1e9:,.0f} GB, "
            f"over half of this machine's memory. Leave {name} out: it changes no result."
        )
    return wanted


def cast_helpers(script: Script, task: Task, keys: Sequence[hpke.KeyPair]) -> None:
    """`helper-0`, `helper-1`, …, with secure links. They and the collector are servers."""
    verify_key = script.random_bytes(task.vdaf.verify_key_size)
    add_ups = [partial(verify_and_add, keys=own, verify_key=verify_key) for own in keys]
    cast_aggregators(script, task, add_ups, prover="device")


def cast_helpers_of_small_batches(
    script: Script, task: Task, keys: Sequence[hpke.KeyPair], together: int
) -> None:
    """As `cast_helpers`. These verify the reports of so many batches at a time."""
    verify_key = script.random_bytes(task.vdaf.verify_key_size)
    add_ups = [SmallBatches(own, verify_key, together) for own in keys]
    cast_aggregators(script, task, add_ups, prover="device")


def cast_aggregators(
    script: Script,
    task: Task,
    add_ups: Sequence[AddUp],
    prover: str,
    add_noise: AddNoise | None = None,
) -> None:
    """Cast a helper for each of `add_ups`, with its shards and secure links.

    `prover` names who makes Prio3 proofs, and so must load the compiled kernels as the helpers do.
    """
    steps = {"add_noise": add_noise} if add_noise else {}
    for name, add_up in zip(task.helper_names, add_ups, strict=True):
        script.party(name, helper, task=task, add_up=add_up, **steps)
    script.cheats("helper", *HELPER_CHEATS)
    script.servers(task.collector, "helper")
    script.secure("helper", "helper")
    script.secure("helper", task.collector)
    roles = helper_roles(task)[1:]
    for number, role in enumerate(roles):
        script.crowd(
            role, helper_shard, task.shards, task=task, add_up=add_ups[number], helper=number
        )
        script.servers(role, f"{task.collector}-shard")
        script.secure(role, f"helper-{number}")
        script.secure(role, f"{task.collector}-shard")
    for pair in combinations(roles, 2):
        script.secure(*pair)
    relayer = f"{task.collector}-shard" if roles else task.collector
    script.warm_up(load_libraries, "device", task.collector, relayer, prover, "helper", *roles)
    script.warm_up(keep_freed_memory, "device", relayer, *(roles or ["helper"]))
    script.warm_up(load_kernels, prover, *(roles or ["helper"]))
    script.warm_up(load_hpke_kernels, "device", *(roles or ["helper"]))


def helper_roles(task: Task) -> list[str]:
    """The helpers' own role, and then that of each one's shards."""
    return ["helper", *(f"{name}-shard" for name in task.helper_names if task.shards > 1)]


def merged_log(outcome: Mapping[str, Any], task: Task, batch: int = 0) -> BatchLog:
    """What one helper and its shards accepted and rejected, with all helpers' noise and shares.

    That helper is an honest one, if there is any. There is no noise, and there are no shares, if
    a helper is an outside program, or an adversary whose own program never finished.
    """
    results, names = own_programs(outcome), task.helper_names
    witness = min(names, key=lambda name: len(adversaries_among(outcome, name)))
    workers = [_log(outcome, task.worker(witness, shard), batch) for shard in range(task.shards)]
    merged = BatchLog(rounds=_log(outcome, witness, batch).rounds)
    adversaries = set(names).intersection(adversaries_among(outcome, "helper"))
    if all(name in results for name in adversaries) and not outside_helpers(outcome, task):
        logs = [results[name][batch] for name in names]
        merged.noise = [sum(each) for each in zip(*(one.noise for one in logs), strict=True)]
        merged.shares = [share for one in logs for share in one.shares]
    for worker in workers:
        merged.rejected.update(worker.rejected)
        merged.accepted_ids += worker.accepted_ids
        merged.bad_proofs_passed += worker.bad_proofs_passed
    if task.shards > 1:
        merged.rounds += max(worker.rounds for worker in workers)
    return merged


def _log(outcome: Mapping[str, Any], name: str, batch: int) -> BatchLog:
    logs: Mapping[str, Sequence[BatchLog]] = own_programs(outcome)
    if name in outside_programs(outcome) and batch >= len(logs.get(name, ())):
        raise Abort(
            f"no helper is the scenario's own, so {name} must return a list with "
            '{"accepted_ids": BYTES} for each batch'
        )
    return logs[name][batch]


def accepted_places(log: BatchLog, sent_ids: Bytes) -> Integers:
    """Where the accepted reports are among those that were sent. Any others are left out."""
    places = IdTable(bytearray(sent_ids.tobytes())).rows_of(log.ids)
    return np.asarray(places[places != ABSENT], int)


def declare_survival(script: Script, reporters: Integers, min_batch: int) -> None:
    """Declare that the run survives losing 30% of the devices, if the rest always fill a batch."""
    reports = np.sort(np.bincount(reporters))  # At worst, those with the most reports are lost.
    if reports[: len(reports) - int(_SURVIVED_SHARE * len(reports))].sum() >= min_batch:
        script.survives("device", _SURVIVED_SHARE)
