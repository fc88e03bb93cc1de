"""Least squares on rows that only devices hold."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from engine import BadInput, Script, scenario
from parties.aggregation import check_release, make_keys
from parties.aggregation.adversaries import honest_cohorts
from parties.aggregation.checks import collector_result
from parties.linreg import device
from parties.linreg.analyst import analyst
from parties.linreg.solving import fit_nonprivate
from parties.linreg.task import MAX_FEATURES, Task
from scenarios.common import CONSTANT
from scenarios.common.helper_noise import no_guarantee, warn_of_false_epsilon
from scenarios.common.holdout import hold_out
from scenarios.common.learners import cast_learner, task_fields
from scenarios.common.options import (
    Bits,
    LearnerOptions,
    PrivacyOptions,
    refuse_given,
    require_range,
)
from scenarios.common.protected import Protected
from scenarios.common.sum_audit import can_audit, watch
from scenarios.common.tables import TableOptions
from scenarios.linreg.audit import audit_rows
from scenarios.linreg.data import generate_rows
from scenarios.linreg.pictures import draw_coefficients, draw_predictions
from scenarios.linreg.scoring import r2, r2_error, true_sums
from scenarios.linreg.tables import read_protected_rows, read_rows
from scenarios.linreg.verdict import conclude, guarantee

MAX_ROW_CELLS = 2 * 10**8


@scenario(
    headline={
        "r2": "R²",
        "r2_nonprivate": "R² without privacy",
        "accepted": "Reports accepted",
        "privacy": "Privacy",
        "epsilon_leaves_out": "ε does not cover",
    },
    # Not the release or the coefficients: with little noise, they give the true sums away.
    public="""
        r2 r2_nonprivate accepted rejected report_bytes sensitivity sigma --label --ignore
        --features --bits --epsilon --delta --min-batch --test-fraction --cohort unaccounted
        privacy epsilon_leaves_out audit
    """,
    public_names=True,
    exact="report_bytes sensitivity sigma",
)
def linreg(
    script: Script,
    data: Path | None = None,
    label: str | None = None,
    devices: Annotated[int, Meta(ge=1, le=10**8)] | None = None,
    features: Annotated[int, Meta(ge=1, le=MAX_FEATURES)] | None = None,
    bits: Bits = 8,
    centre: bool = True,
    audit: bool | None = None,
    *,
    privacy: PrivacyOptions,
    learner: LearnerOptions,
    tables: TableOptions,
) -> dict[str, Any]:
    """Fit least squares to rows that only devices hold.

    Each device holds features x and a label y, both private. It shares them and their products
    between two helpers, with a proof that they are in range and agree. Each helper adds noise to
    the sums. The analyst learns those, and who reported. They are differentially private for
    replacing one row, though the analyst, one helper and any devices cheat together. A table's
    encoding comes from its schema, and else from the held-out rows, which then count as public.

    Args:
        data: A table with a row for each device. Default: generated rows.
        label: The column to predict.
        devices: How many rows to generate. Default: 2000.
        features: How many, without the intercept. A table's are hashed into them. Generated: 2.
        bits: Precision of each feature and of the label.
        centre: Centre each column on the middle of its bounds, which needs less noise.
        audit: Attack a helper's view and the release. Default: unless reports are very large.
    """
    draw = partial(hold_out, fraction=learner.test_fraction, rng=script.rng, unit="row")
    protected = None
    if data is None:
        refuse_given("needs --data", label=label)
        tables.refuse("needs --data")
        devices, features = devices or 2000, features or 2
        require_range("--devices × --features", devices * features, 1, MAX_ROW_CELLS)
        _require_memory(script, devices, features, "Lower --devices or --features.")
        rows = generate_rows(devices, features, script.rng)
    else:
        refuse_given("is for generated rows, not --data", devices=devices)
        if label is None:
            raise BadInput("--data needs --label, the column to predict.")
        if privacy.epsilon == math.inf:
            rows = read_rows(tables.read(data, named=[label])[0], label, features)
        else:
            protected = Protected(tables.read_protected(data, label, draw)[0])
            rows = read_protected_rows(protected, label, features, script.rng)
        _require_memory(script, len(rows.values), len(rows.names), "Use fewer rows or --features.")
    held_out = protected.split.is_held_out if protected else draw(len(rows.values))
    names, train, test = rows.names, rows.values[~held_out], rows.values[held_out]

    keys = make_keys(script)
    task = Task(
        lows=rows.lows,
        spans=rows.spans,
        bits=bits,
        is_centred=centre,
        helper_keys=tuple(pair.public_key for pair in keys),
        **task_fields(privacy, learner),
    )
    cast_learner(script, task, keys, analyst, device.devices, {"rows": train}, learner.cohort)
    script.cheats("device", *device.DEVICE_CHEATS)
    watched = watch(script, audit, [(task, 0, len(train))])

    outcome = script.play()

    sent = honest_cohorts(outcome)
    fitted = collector_result(script, outcome, task, sent)
    coefficients, nonprivate = fitted.coefficients, fit_nonprivate(train)
    reports = check_release(
        script, outcome, task, sent, fitted.released, lambda these: true_sums(task, train[these])
    )
    reports["rejected"]["too-many"] = fitted.too_many
    if can_audit(script, outcome, watched):
        reports["audit"] = audit_rows(script, outcome, watched, task, train, sent, reports)
    script.picture(
        "How far each feature moves the prediction, from its lowest value to its highest.",
        partial(draw_coefficients, names, task.spans, coefficients, nonprivate),
        private=True,
    )
    if len(test):
        picture = partial(draw_predictions, coefficients, test)
        script.picture("The private model on held-out rows.", picture, private=True)
    score, score_nonprivate = r2(coefficients, test), r2(nonprivate, test)
    public_rows = protected.leaves_out if protected else None
    conclude(script, task, score, score_nonprivate, r2_error(coefficients, test), public_rows)
    is_false = warn_of_false_epsilon(script, outcome, task)
    return {
        "r2": score,
        "r2_nonprivate": score_nonprivate,
        "privacy": no_guarantee(outcome, task) if is_false else guarantee(task),
        **(protected.report(script) if protected else {}),
        "feature_names": [CONSTANT, *names],
        "coefficients": coefficients,
        "coefficients_nonprivate": nonprivate,
        **reports,
        "sensitivity": task.sensitivity,
        "sigma": task.sigma,
        **rows.account.result,
    }


def _require_memory(script: Script, rows: int, features: int, advice: str) -> None:
    rows_bytes = rows * (100 + 20 * features)
    script.require_memory(rows_bytes + 150 * rows, advice, driver_bytes=rows_bytes)
