"""Federated averaging, with each round's updates summed privately."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from engine import BadInput, Script, scenario
from parties.aggregation import check_release, make_keys
from parties.aggregation.adversaries import honest_cohorts
from parties.aggregation.checks import collector_result
from parties.fedavg import device
from parties.fedavg.analyst import analyst
from parties.fedavg.baseline import sum_updates, train_nonprivate
from parties.fedavg.learning import first_model
from parties.fedavg.task import Task
from scenarios.common.helper_noise import warn_of_false_epsilon
from scenarios.common.holdout import hold_out
from scenarios.common.learners import cast_learner, task_fields
from scenarios.common.options import (
    Epsilon,
    LearnerOptions,
    PrivacyOptions,
    refuse_given,
    require_range,
)
from scenarios.common.protected import Protected
from scenarios.common.sum_audit import can_audit, watch
from scenarios.common.tables import TableOptions
from scenarios.fedavg.audit import Played, audit_updates
from scenarios.fedavg.data import digits, read_examples, read_protected_examples
from scenarios.fedavg.pictures import draw_accuracy, draw_digit_weights
from scenarios.fedavg.scoring import accuracy, pooled_accuracy
from scenarios.fedavg.verdict import conclude

MAX_WEIGHTS = 50_000
MAX_EXAMPLE_CELLS = 5 * 10**8

Count = Annotated[int, Meta(ge=1, le=10**4)]
Step = Annotated[float, Meta(ge=1e-9, le=10**6)]


@dataclass(frozen=True)
class Privacy(PrivacyOptions):
    epsilon: Epsilon = 8.0


@scenario(
    headline={
        "accuracy": "Accuracy",
        "accuracy_nonprivate": "Accuracy without noise",
        "epsilon_spent": "ε of a device",
        "epsilon_of_example": "ε of an example",
        "epsilon_leaves_out": "ε does not cover",
    },
    # Not the weights: with little noise, they give the true sums away.
    public="""
        accuracy accuracy_nonprivate accuracy_pooled accuracy_by_round epsilon_spent
        accepted_by_round rejected report_bytes sensitivity sigma --devices --rounds --clip
        --epsilon --delta --learning-rate --local-steps --update-bits --label --ignore --features
        --min-batch --test-fraction --cohort unaccounted majority_rate epsilon_leaves_out
        epsilon_of_example audit
    """,
    public_names=True,
    exact="epsilon_spent epsilon_of_example report_bytes sensitivity sigma",
)
def fedavg(
    script: Script,
    devices: Annotated[int, Meta(ge=1, le=10**7)] | None = None,
    rounds: Count = 3,
    clip: Step = 0.1,
    learning_rate: Step = 4.0,
    local_steps: Count = 1,
    update_bits: Annotated[int, Meta(ge=2, le=16)] = 2,
    data: Path | None = None,
    label: str | None = None,
    features: int | None = None,
    audit: bool | None = None,
    *,
    privacy: Privacy,
    learner: LearnerOptions,
    tables: TableOptions,
) -> dict[str, Any]:
    """Train a classifier by federated averaging, on examples that only devices hold.

    Each round the analyst sends out the model. Each device trains on from it, clips every
    coordinate of its update, and shares that between two helpers with a proof of its range. Each
    helper adds noise to the sum. The analyst learns the sums, and who reported in each round.
    All rounds together are differentially private for replacing one device's examples, though the
    analyst, one helper and any devices cheat together. Nothing stops a harmful update in range.
    A table's encoding and classes come from its schema, and else from the held-out rows, which then
    count as public.

    Args:
        devices: How many share the training examples. Default: one for each.
        rounds: How many. ε is spread over them.
        clip: The most by which a device may move any one weight in a round.
        epsilon: The privacy loss of all rounds together, or inf for no noise.
        learning_rate: Of a device's gradient descent.
        local_steps: Steps that a device takes in a round, each on all of its examples.
        update_bits: Precision of each coordinate. With 2 it is −clip, 0 or clip.
        data: A table with a row for each example. Default: scikit-learn's digits.
        label: The column that holds each row's class.
        features: Hash the table's features into so many.
        audit: Attack a helper's view and the release. Default: unless reports are very large.
        min_batch: The helpers release nothing over fewer accepted reports in a round.
        test_fraction: The share held out for scoring.
    """
    draw = partial(hold_out, fraction=learner.test_fraction, rng=script.rng, unit="example")
    protected, has_epsilon = None, privacy.epsilon < math.inf
    if data is None:
        refuse_given("needs --data", label=label, features=features)
        tables.refuse("needs --data")
        examples = digits()
    elif label is None:
        raise BadInput("--data needs --label, the column that holds each row's class.")
    elif has_epsilon:
        protected = Protected(tables.read_protected(data, label, draw)[0])
        examples = read_protected_examples(protected, label, features, script.rng)
    else:
        examples = read_examples(tables.read(data, named=[label])[0], label, features)
    shape = len(examples.classes), len(examples.feature_names)
    if math.prod(shape) > MAX_WEIGHTS:
        raise BadInput(
            f"{data}: {shape[0]} classes and {shape[1]} features make more than {MAX_WEIGHTS:,} "
            "weights. Leave columns out with --ignore, or hash them into fewer with --features."
        )
    # In a split by class, one row's label moves other rows in and out of training.
    by_class = None if has_epsilon or tables.schema else examples.y
    held_out = protected.split.is_held_out if protected else draw(len(examples.y), classes=by_class)
    train, test = examples.select(~held_out), examples.select(held_out)
    require_range("--devices", devices, 1, MAX_EXAMPLE_CELLS // shape[1])
    devices = devices or len(train.y)
    dealt_bytes = 8 * max(devices, len(train.y)) * shape[1]
    advice = "Lower --devices, or use fewer rows or --features." if data else "Lower --devices."
    script.require_memory(dealt_bytes + 150 * devices, advice, driver_bytes=dealt_bytes)
    x, y = train.deal(devices, script.rng)

    keys = make_keys(script)
    task = Task(
        shape=shape,
        clip=clip,
        update_bits=update_bits,
        learning_rate=learning_rate,
        local_steps=local_steps,
        batches=rounds,
        helper_keys=tuple(pair.public_key for pair in keys),
        **task_fields(privacy, learner),
    )
    cast_learner(script, task, keys, analyst, device.devices, {"x": x, "y": y}, learner.cohort)
    script.cheats("device", *device.DEVICE_CHEATS)
    watched = watch(script, audit, [(task, 0, len(x))])

    outcome = script.play()

    cohorts = honest_cohorts(outcome)
    all_sent = [each for cohort in cohorts for each in cohort.sent.values()]
    history = collector_result(script, outcome, task, all_sent)
    models = [first_model(task), *(each.model for each in history)]
    poisons = np.zeros(len(x), bool)
    for cohort in cohorts:
        poisons[cohort.poisoners] = True
    rejected, accepted, unaccounted, played = Counter[str](), [], 0, []
    for number, this in enumerate(history):
        sent = [cohort.sent[number] for cohort in cohorts if number in cohort.sent]
        sum_over = partial(sum_updates, task, models[number], x, y, poisons)
        reports = check_release(script, outcome, task, sent, this.released, sum_over, number)
        rejected.update({**reports["rejected"], "too-many": this.too_many})
        accepted.append(reports["accepted"])
        unaccounted += reports.get("unaccounted", 0)
        played.append(Played(models[number], sent, reports))
    spent = None
    if not warn_of_false_epsilon(script, outcome, task):
        spent = task.epsilon_after(len(history))
        script.check("the rounds spend no more than --epsilon", spent <= task.epsilon)
    findings = []
    if can_audit(script, outcome, watched):
        findings = audit_updates(script, outcome, watched, task, x, y, poisons, played)

    private = [accuracy(model, test) for model in models[1:]]
    nonprivate = [accuracy(model, test) for model in train_nonprivate(task, x, y)]
    pooled = pooled_accuracy(train, test)
    if len(test.y):
        picture = partial(draw_accuracy, private, nonprivate, pooled)
        script.picture("Accuracy on held-out examples after each round.", picture)
    if data is None:
        caption = "The model's weights for each digit. Ink on red speaks for it, on blue against."
        script.picture(caption, partial(draw_digit_weights, models[-1]))
    holders = train.most_holders(len(x))
    of_example = None
    if has_epsilon and spent is not None and holders > 1:
        of_example = task.epsilon_after(len(history), holders)
    public_rows = protected.leaves_out if protected else None
    majority_rate = conclude(
        script, task, test, private[-1], nonprivate[-1], pooled, public_rows, of_example
    )
    return {
        "accuracy": private[-1],
        "accuracy_nonprivate": nonprivate[-1],
        "accuracy_pooled": pooled,
        "majority_rate": majority_rate,
        "accuracy_by_round": private,
        "epsilon_spent": spent,
        **({"epsilon_of_example": of_example} if of_example else {}),
        **(protected.report(script) if protected else {}),
        "accepted_by_round": accepted,
        **({"unaccounted": unaccounted} if unaccounted else {}),
        "rejected": dict(rejected),
        "report_bytes": reports["report_bytes"],
        "sensitivity": task.sensitivity,
        "sigma": task.sigma,
        "classes": examples.classes,
        "feature_names": examples.feature_names,
        "weights": examples.uncentred(models[-1]),
        **({"audit": findings} if findings else {}),
        **examples.account.result,
    }
