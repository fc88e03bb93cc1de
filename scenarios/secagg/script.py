"""Secure aggregation: a server adds up the vectors of devices that may drop out."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from engine import Script, roughly, scenario
from parties.secagg.bounds import PRIVACY_FAILURE, Bounds
from parties.secagg.device import device
from parties.secagg.server import Aggregate, server
from parties.secagg.task import Task
from parties.secagg.warm_up import load_kernels
from parties.warm_up import load_libraries
from scenarios.common.auditing import will_audit
from scenarios.common.options import refuse_given
from scenarios.common.tables import TableOptions
from scenarios.secagg import audit as audits
from scenarios.secagg import parameters
from scenarios.secagg.data import generate_vectors, read_vectors
from scenarios.secagg.machines import add_machines, fitting_waits_s


@scenario(
    headline={
        "counted": "Devices counted",
        "neighbours": "Neighbours",
        "threshold": "Threshold",
        "ready_s": "Seconds until the sum",
    },
    public="""
        counted heard neighbours threshold ready_s privacy_failure_bound abort_bound audit --devices
        --dimension --neighbours --threshold --max-corrupt --max-dropouts --wait-s --ignore
    """,
    public_names=True,
)
def secagg(
    script: Script,
    devices: Annotated[int, Meta(ge=2, le=10**6)] | None = None,
    dimension: Annotated[int, Meta(ge=1, le=10**7)] | None = None,
    data: Path | None = None,
    wait_s: Annotated[float, Meta(ge=0.001, le=10**6)] | None = None,
    audit: bool | None = None,
    *,
    graph: parameters.GraphOptions,
    tables: TableOptions,
) -> dict[str, Any]:
    """Add up the vectors of devices that may drop out, without showing any one.

    Each device masks its vector, and shares the secrets behind its masks among its neighbours. The
    server learns the exact sum of the vectors that arrive, and who sent them. It learns nothing
    else of them, even with a stated share of the devices on its side, if all follow the protocol.
    If more than a stated share drops out, it aborts. The server may be curious, and no worse: one
    that lies about dropouts or swaps keys can read a vector. No noise is added, so nothing limits
    what the sum itself reveals.

    Args:
        devices: How many vectors to generate. Default: 200.
        dimension: The length of each generated vector. Default: 100.
        data: A table of whole numbers, with a row for each device.
        wait_s: How long the server waits for the devices in each round. Default: 30 s, or as long
            as the slowest device may need.
        audit: Attack the views of the server and of some devices, to learn more than the sum.
            Default: unless the run is large.
    """
    if data is None:
        tables.refuse("needs --data")
        vectors = generate_vectors(devices or 200, dimension or 100, script.rng)
        columns: dict[str, Any] = {}
    else:
        refuse_given("is for generated vectors, not --data", devices=devices, dimension=dimension)
        vectors, columns = read_vectors(data, tables)
    bounds = Bounds(len(vectors), graph.max_corrupt, graph.max_dropouts)
    neighbours, threshold = parameters.choose(bounds, graph.neighbours, graph.threshold)
    script.require_memory(
        4 * vectors.size + 400 * len(vectors) * neighbours,
        "Use fewer devices, shorter vectors or fewer --neighbours.",
        driver_bytes=2 * vectors.nbytes,
    )
    waits_s = fitting_waits_s(len(vectors), vectors.shape[1], neighbours)
    task = Task(
        devices=len(vectors),
        dimension=vectors.shape[1],
        neighbours=neighbours,
        threshold=threshold,
        waits_s=waits_s if wait_s is None else dict.fromkeys(waits_s, wait_s),
        max_dropouts=bounds.count(bounds.dropouts),
        max_dropouts_name="--max-dropouts",
    )

    _cast(script, task, vectors)
    script.survives("device", parameters.survived_share(bounds, neighbours, threshold))
    is_audited = will_audit(script, audit, audits.is_affordable(task))
    allies = audits.watch(script, task, bounds.count(bounds.corrupt)) if is_audited else []

    outcome = script.play()

    found: Aggregate = outcome.honest["server"]
    true_sum = vectors[found.counted].sum(axis=0, dtype=np.int64)
    total = found.sum.view(np.int32) if vectors.dtype == np.int32 else found.sum
    script.check("the sum is that of the devices counted", np.array_equal(total, true_sum))
    is_complete = len(found.counted) == found.heard["masked"]
    if not found.has_lied or "server" in outcome.adversaries:
        script.check("every masked vector that came in time is counted", is_complete)
    elif not is_complete:  # Nothing is claimed against that cheat.
        script.warn("The server left out vectors that came in time.", public=True)
    privacy_failure = bounds.privacy_failure(neighbours, threshold)
    if "server" in outcome.adversaries:
        script.warn("The server is an adversary. Whom it counted is its own account.")
    if found.has_lied or "server" in outcome.adversaries:
        privacy_failure = 1.0  # The bound is for a server that follows the protocol.
    say = _exactly if data is None else roughly
    _conclude(script, bounds, found, privacy_failure, say)
    result: dict[str, Any] = {
        "counted": len(found.counted),
        "heard": found.heard,
        "neighbours": neighbours,
        "threshold": threshold,
        "waits_s": task.waits_s,
        "ready_s": found.ready_s,
        "privacy_failure_bound": privacy_failure,
        "abort_bound": bounds.abort_chance(neighbours, threshold),
        "sum": total.tolist(),
        "true_sum": true_sum.tolist(),
    }
    if is_audited and outcome.adversaries:
        no_audit = "There is no audit: it reads only the views of parties who are no adversaries."
        script.conclude(leaked=no_audit)
        if audit:
            script.warn(no_audit)
    elif is_audited:
        result["audit"] = audits.audit(script, task, vectors, found.sum, allies, say)
        audits.judge(script, result["audit"], found.has_lied, privacy_failure <= PRIVACY_FAILURE)
    return result | columns


def _cast(script: Script, task: Task, vectors: np.ndarray) -> None:
    script.crowd("device", device, task.devices, {"vector": vectors}, task=task)
    script.party("server", server, task=task)
    script.servers("server")
    script.secure("device", "server")
    script.cheats("server", "ask-both", in_threat_model=False)
    add_machines(script, task.devices)
    script.warm_up(load_libraries, "device", "server")
    script.warm_up(load_kernels, "device", "server")


def _exactly(count: float) -> str:
    """For generated devices, who are nobody."""
    return f"{count:,}"


def _conclude(
    script: Script,
    bounds: Bounds,
    found: Aggregate,
    privacy_failure: float,
    say: Callable[[int], str],
) -> None:
    useful = (
        f"The server added up the vectors of {say(len(found.counted))} of {say(bounds.devices)} "
        "devices. It waits out each round in which any drops out, and the run lasts until those "
        "that were left out stop waiting."
    )
    if privacy_failure <= PRIVACY_FAILURE:
        useful += (
            f" With {100 * bounds.corrupt:g}% of the devices on its side, its chance to learn more "
            f"than the sum is at most 2^{math.log2(PRIVACY_FAILURE):.0f}."
        )
    script.conclude(
        useful=useful,
        not_examined="The sum has no noise, and nothing measured what it reveals. The server must "
        "be trusted with the graph, the keys, and the truth about who dropped out.",
    )
