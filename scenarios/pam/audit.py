"""Can the publisher or the helpers tell who converted? Chooses the attacks, and judges the run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from engine import BadInput, Finding, Script, roughly
from parties.aggregation import Sent
from parties.aggregation.adversaries import adversaries_among
from parties.aggregation.casting import merged_log
from parties.attacks.panel import parties_in, run_attacks
from parties.attacks.singling_out import Gaussian
from parties.pam.publisher import Trained
from parties.pam.task import Task
from parties.pam.variants import VARIANTS
from scenarios.common.audit_scores import jointly, without_vouching
from scenarios.common.auditing import check_claim, leaks_among, will_audit
from scenarios.common.release_scores import DIFFERENCE, Release, ReleaseAudit
from scenarios.pam import cheat_audit, release_audit, view_audit
from scenarios.pam.targets import Scored, find_targets
from scenarios.pam.traffic import Traffic

Scope = Literal["release", "views"]
"""The release alone, or with it every message that the publisher and the helpers got."""

_MOST_VIEW_BYTES = 10**9
_AFFORDABLE_VIEW_BITS = 4 * 10**6
_REPORT_OVERHEAD_BITS = 300
"""To open a report takes about as long as to work on so many bits of X."""
_AFFORDABLE_PRODUCTS = 2 * 10**8
"""In one step of an attack on the release."""
_FEW_FEATURES, _AFFORDABLE_CELLS = 128, 10**7
"""With so few features, attacking the release takes under half as long as making the reports."""


def watch(script: Script, task: Task, audit: bool | None, reports: int) -> Scope | None:
    """Record what the audit will need, if there is to be one."""
    if not will_audit(script, audit, _is_affordable(reports, task.features)):
        return None
    view_bits = reports * (task.features * task.bits + _REPORT_OVERHEAD_BITS)
    if not audit and view_bits > _AFFORDABLE_VIEW_BITS:
        script.watch("publisher", topics=r"batch \d+ sum")
        return "release"
    size = task.envelope.size + task.vdaf.input_share_size(0)
    if reports * size > _MOST_VIEW_BYTES:
        raise BadInput(
            f"--audit keeps every message, so at this --features it takes at most "
            f"{_MOST_VIEW_BYTES // size:,} reports, not {reports:,}."
        )
    script.watch(*view_audit.with_shards(task, "publisher", *task.helper_names))
    return "views"


def _is_affordable(reports: int, features: int) -> bool:
    if features <= _FEW_FEATURES:
        return reports * features <= _AFFORDABLE_CELLS
    return (reports + features) * features**2 <= _AFFORDABLE_PRODUCTS


def audit(
    script: Script,
    outcome: Mapping[str, Any],
    task: Task,
    scope: Scope,
    traffic: Traffic,
    trained: Trained,
    sent: Sequence[Sent],
    checked: Mapping[str, Any],
) -> dict[str, Any]:
    """Guess the labels of the accepted reports, and conclude from how well that went.

    `checked` is what `check_reports` returned.
    """
    targets = find_targets(outcome, task, traffic, trained, sent)
    if not targets.ids:
        script.warn("There is no audit: no accepted report has a label that the scenario knows.")
        return {"audit": []}
    gaps = []
    if adversaries_among(outcome, "publisher"):
        gaps.append("The audit looks at the views. It does not score the adversary's own attack.")
    attacks = view_audit.guesses(script, outcome, task, targets) if scope == "views" else {}
    cheat = cheat_audit.find_cheat(outcome, task)
    knows_all = len(targets.ids) == merged_log(outcome, task).accepted
    if adversaries_among(outcome, "helper") or not knows_all:
        cheat = None
        gaps.append(
            "The audit leaves out the attacks on the release: they need honest helpers, and the "
            "features and label behind every accepted report."
        )
    elif not cheat:
        attacks |= release_audit.attacks(task, targets)
        if scope == "views" and VARIANTS[task.variant].has_masked_release:
            attacks |= view_audit.share_reading(task, targets)
    elif scope == "views":
        attacks |= cheat_audit.attacks(task, cheat)
    else:
        cheat = None
        gaps.append("At this size it takes long to score what the cheat read. Give --audit.")
    for gap in gaps:
        script.warn(gap, public=True)
    if not attacks:
        script.conclude(leaked=" ".join(gaps))
        return {"audit": []}

    found = script.audit("auditor", run_attacks, parties_in(attacks), attacks=attacks)

    scores, scored, release = view_audit.score(found, task, targets), Scored([]), None
    if cheat:
        scored = cheat_audit.score(found, task, cheat, targets)
    elif release_audit.REBUILD in found:
        scored = release_audit.score(found, task, targets)
        scale, widest = math.sqrt(task.helper_variance), release_audit.widest_gap(task, targets)
        release = ReleaseAudit(outcome, task, Gaussian(), scale, task.epsilon, task.collector)
        scored.scores.extend(
            release.scores([Release(0, checked["released_sum"], checked["true_sum"], widest)])
        )
    findings = jointly([*scores, *scored.scores])
    if gaps:
        findings = without_vouching(findings)
    if task.epsilon < math.inf and not cheat:
        _check_claims(script, task, findings, release)

    of_release = release.meaning(findings, "whether one person converted") if release else None
    if any(each.attack != DIFFERENCE for each in leaks_among(findings)):
        _explain_leak(script, findings, scored.exposed_count, has_cheat=bool(cheat))
    elif release and leaks_among(release.claimed(findings)):
        script.conclude(leaked="The release has less noise than ε needs. Do not deploy it.")
    elif of_release:
        script.conclude(leaked=of_release)
    elif gaps:
        script.conclude(leaked=" ".join(gaps))
    elif scope == "release":
        script.conclude(leaked="Only the release was attacked. --audit adds the parties' views.")
    if release:
        findings = release.judged(findings)
    return {"audit": findings, "exposed_count": scored.exposed_count}


def _check_claims(
    script: Script, task: Task, findings: Sequence[Finding], release: ReleaseAudit | None
) -> None:
    on_views = [each for each in findings if each.attack in view_audit.ATTACKS]
    check_claim(script, "no view says more of the labels than the release does", on_views)
    if release and release.has_claim:
        rebuilt = [each for each in findings if each.attack == release_audit.REBUILD]
        claimed = [release_audit.against_epsilon(each, task) for each in rebuilt]
        claimed += release.claimed(findings)
        check_claim(script, "the release says no more of the labels than ε allows", claimed)


def _explain_leak(
    script: Script, findings: Sequence[Finding], exposed: int, has_cheat: bool
) -> None:
    leaking = {each.attack for each in leaks_among(findings)}
    if has_cheat:
        meaning = (
            "This variant trusts its helpers. If one may cheat, use nonce-checked or no-nonce."
        )
    elif leaking.intersection(view_audit.ATTACKS):
        meaning = "The protocol gives away who converted, which it must not. Do not deploy it."
    else:
        meaning = (
            "The publisher can tell who converted, so do not release this: use a smaller ε, "
            "fewer features or more devices."
        )
    if exposed:
        # The count depends on the labels, so a page that is shared gets it only roughly.
        meaning += f" The labels of {roughly(exposed)} people are given away for certain."
        script.conclude(private=f"Labels given away for certain: {exposed:,}.")
    script.conclude(leaked=meaning)
