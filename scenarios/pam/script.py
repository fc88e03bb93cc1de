"""Private ad measurement: logistic regression on labels that only devices know."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine import BadInput, Script, scenario
from parties.aggregation.adversaries import honest_cohorts
from parties.aggregation.casting import cohort_size, declare_survival
from parties.aggregation.checks import collector_result
from parties.crypto.field import FIELD128
from parties.pam.casting import (
    cast_devices,
    cast_pam_helpers,
    cast_publisher,
    declare_cheating_helpers,
    make_task,
)
from parties.pam.task import IMPRESSION_GAP_S, Task
from parties.pam.variants import VARIANTS
from scenarios.common.helper_noise import no_guarantee, warn_of_false_epsilon
from scenarios.common.holdout import held_count
from scenarios.common.learners import task_fields
from scenarios.common.options import PrivacyOptions, refuse_given, require_range
from scenarios.common.saved_model import Privacy
from scenarios.common.tables import TableOptions
from scenarios.pam import audit as audits
from scenarios.pam.checks import check_reports, sent_reports
from scenarios.pam.data import Dataset, generate_traffic, read_traffic, sample_size
from scenarios.pam.options import ReportOptions, TrafficOptions, TrainingOptions, default_shards
from scenarios.pam.pictures import add_noise
from scenarios.pam.predicting import MODEL, Model, predict
from scenarios.pam.scoring import score
from scenarios.pam.verdict import conclude

MAX_TRAFFIC_CELLS = 10**10
_UNASKED_SHARDS = "Give --shards 1. Or choose --shards yourself, and name the shards that you mean."


@scenario(
    headline={
        "auc": "AUC",
        "auc_nonprivate": "AUC without privacy",
        "auc_randomized_response": "AUC of randomized response",
        "accepted": "Reports accepted",
        "privacy": "Privacy",
    },
    # Not the release or the coefficients: with little noise, they give the true sums away.
    public="""
        auc auc_nonprivate log_loss privacy accepted rejected features_without_report report_bytes
        download_bytes helper_rounds sensitivity sigma audit --label --ignore --device --features
        --max-impressions --bits --epsilon --delta --min-batch --test-fraction --cohort --shards
        unaccounted auc_randomized_response scored_count exposed_count sampled
    """,
    # Not the sensitivity or σ, which centring takes from the rows' features.
    exact="privacy report_bytes download_bytes",
    public_names=True,
)
def pam(
    script: Script,
    data: Path | None = None,
    label: str | None = None,
    positive: str | None = None,
    load: Path | None = None,
    *,
    training: TrainingOptions,
    generated: TrafficOptions,
    privacy: PrivacyOptions,
    reports: ReportOptions,
    tables: TableOptions,
) -> dict[str, Any]:
    """Train logistic regression on conversions that only devices know.

    The publisher knows each impression's features X, and its device knows whether a conversion y
    followed. Helpers add up secret shares of y·X, and each adds noise. The publisher learns that
    sum, which is differentially private for the labels, though it and the devices may cheat.
    Without a nonce, one of two helpers may cheat along with it, and in nonce-checked one of three:
    that can spoil the sum, but not the labels' privacy. In the other variants all three must
    follow the protocol, and at most one may tell the publisher what it saw.

    Args:
        data: A table with a row for each impression. Default: generated traffic.
        label: The column that says whether a conversion followed.
        positive: The label's value that means yes. Default: 1, yes or true.
        load: The folder of a run that trained. Score the rows of --data with its model.
    """
    if load:
        # A model is the same kind of thing however it was centred, so either flag may stay.
        for group in (replace(training, centre=True), generated, privacy):
            group.refuse("is for training, not --load")
        if data is None:
            raise BadInput("--load needs --data, the rows to score.")
        return predict(script, tables, load, data, label, positive)
    most = reports.max_impressions or generated.impressions or 1
    if data is None:
        refuse_given("needs --data", label=label, device=training.device, positive=positive)
        tables.refuse("needs --data")
        dataset = _generate(script, training, generated, reports, most)
    else:
        generated.refuse("is for generated traffic, not --data")
        require_range("--features", training.features, 2, 4096)
        if label is None:
            raise BadInput("--data needs --label, the column that says who converted.")
        if (training.device is None) != (reports.max_impressions is None):
            raise BadInput("With --data, --device and --max-impressions go together.")
        dataset = read_traffic(
            script, tables, data, label, positive, training, reports, privacy.epsilon
        )
        due_count, features = dataset.due_count, len(dataset.feature_names)
        table_bytes = (due_count + dataset.test_count) * (80 + 3 * features)
        _require_memory(script, due_count, due_count, features, table_bytes, "Use fewer rows.")
    train, due = dataset.train, dataset.due

    task, keys = make_task(
        script,
        training.variant,
        centre_for=due.x if training.centre else None,
        features=len(dataset.feature_names),
        bits=reports.bits,
        max_impressions=most,
        shards=reports.shards or default_shards(generated.devices or train.device_count),
        campaign_s=train.most_impressions * IMPRESSION_GAP_S,
        **task_fields(privacy, reports),
    )
    size = cohort_size(reports.cohort, train.device_count, most * task.envelope.size, "--cohort")
    cast_devices(script, task, train.converts_after(task), size)
    cast_publisher(script, task, [train.campaign(task, shard) for shard in range(task.shards)])
    cast_pam_helpers(script, task, keys)
    if task.shards > 1:
        for name in ("publisher", *task.helper_names):
            script.shards(name, f"{name}-shard", None if reports.shards else _UNASKED_SHARDS)
    declare_cheating_helpers(script, task)
    declare_survival(script, due.devices, task.min_batch)
    script.distrusts("device")
    scope = audits.watch(script, task, training.audit, dataset.due_count)

    outcome = script.play()

    cohorts = honest_cohorts(outcome)
    sent = sent_reports(train, cohorts)
    trained = collector_result(script, outcome, task, sent)
    is_per_device = reports.max_impressions is not None or most > 1
    is_false = warn_of_false_epsilon(script, outcome, task)
    result: dict[str, Any] = {
        **score(script, task, trained.coefficients, dataset),
        "privacy": no_guarantee(outcome, task) if is_false else _guarantee(task, is_per_device),
        **check_reports(script, outcome, task, train, trained, sent, cohorts),
        "sensitivity": task.sensitivity,
        "sigma": task.sigma,
        "feature_names": dataset.feature_names,
        "coefficients": trained.coefficients,
        **dataset.account.result,
    }
    model = Model(trained.coefficients.tolist(), task.bits, dataset.encoder, dataset.schema)
    saved_privacy = None if is_false else _saved_privacy(task, is_per_device)
    MODEL.save(script.out_dir, model, privacy=saved_privacy)
    conclude(script, task, training.centre, dataset, result)
    if scope:
        result |= audits.audit(script, outcome, task, scope, train, trained, sent, result)
    add_noise(script, task, result["released_sum"], result["true_sum"])
    return result


def _generate(
    script: Script,
    training: TrainingOptions,
    generated: TrafficOptions,
    reports: ReportOptions,
    reports_each: int,
) -> Dataset:
    """What cannot fit is refused first."""
    devices, impressions = generated.devices or 2000, generated.impressions or 1
    features = training.features or 8
    cells = devices * impressions * features
    require_range("--devices × --impressions × --features", cells, 1, MAX_TRAFFIC_CELLS)
    if not VARIANTS[training.variant].has_nonce:
        # Such a report has a field element for each bit of X. Not all of the devices will report.
        least_bytes = reports_each * features * reports.bits * FIELD128.encoded_size
        cohort_size(reports.cohort, devices // 2, least_bytes, "--cohort")
    advice = "Lower --devices, --impressions or --features."
    trained = devices - held_count(devices, reports.test_fraction, "device")
    due = trained * min(impressions, reports_each)
    sample_bytes = 8 * features * min(due, sample_size(features))
    _require_memory(script, trained * impressions, due, features, sample_bytes, advice)
    return generate_traffic(script, devices, impressions, features, reports)


def _require_memory(
    script: Script, shown: int, due: int, features: int, data_bytes: int, advice: str
) -> None:
    """For so many impressions and reports. The driver holds the data, and the reports' IDs."""
    play_bytes = shown * (50 + features) + due * (200 + 2 * features)
    script.require_memory(play_bytes + data_bytes, advice, driver_bytes=120 * due + data_bytes)


def _guarantee(task: Task, is_per_device: bool) -> str:
    if task.epsilon == math.inf:
        return "none: no noise was added"
    unit = f"device, which reports at most {task.max_impressions}" if is_per_device else "row"
    return f"ε = {task.epsilon:g}, δ = {task.delta:g} per {unit}"


def _saved_privacy(task: Task, is_per_device: bool) -> Privacy | None:
    if task.epsilon == math.inf:
        return None
    labels = "all of one device's labels" if is_per_device else "one row's label"
    covers = f"A change to {labels}. The features, and the encoding read from them, are public."
    return Privacy(task.epsilon, task.delta, covers)
