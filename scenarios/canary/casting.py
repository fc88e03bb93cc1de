"""Casts the owners, the scientist, and an auditor for each probe."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from engine import Script
from parties.canary.auditor import Job, auditor
from parties.canary.owner import Canary, data_owner, word_end
from parties.canary.passages import Unit, cut_units
from parties.canary.scientist import scientist
from parties.canary.service import Inquiry
from parties.canary.standing import Find
from parties.warm_up import load_libraries, load_opacus, load_optimiser, load_scipy
from scenarios.canary.models import Subject
from scenarios.canary.options import ProbeOptions
from scenarios.canary.planting import Secrets

_SAMPLES = 1000
"""For each find under a neural model, and for every secret under the reference."""


def cast(
    script: Script,
    secrets: Secrets,
    finds: Sequence[Find],
    subject: Subject,
    owners: int,
    inquiry: Inquiry,
    probes: ProbeOptions,
    extracts: bool,
) -> list[Job]:
    """Returns each auditor's job, in their order. If there are finds, the last probes them."""

    def after(context: str | None) -> Inquiry:
        if context is None:
            return inquiry
        return replace(inquiry, prefix=subject.shortened(context, secrets.form))

    jobs: list[Job] = []
    inquiries: list[Inquiry] = []
    canaries: list[list[Canary]] = [[] for _ in range(owners)]
    for number, (secret, insertions) in enumerate(secrets.insertions.items()):
        owner = number % owners
        own = [Job(probe, number, f"owner-{owner}") for probe in ("rank", "score", "neighbours")]
        auditors = [f"auditor-{len(jobs) + offset}" for offset in range(len(own))]
        canaries[owner].append(Canary(secret, insertions, auditors))
        jobs += own
        inquiries += [after(secrets.contexts.get(secret))] * len(own)
    if secrets.insertions and extracts:
        jobs.append(Job("extraction"))
        inquiries.append(after(secrets.first_context))
    if finds:
        jobs.append(Job("finds", finds=[subject.askable(each) for each in finds]))
        samples = probes.samples or (10 * _SAMPLES if inquiry.is_exact else _SAMPLES)
        limit = probes.search_limit or _SAMPLES
        inquiries.append(replace(inquiry, samples=samples, search_limit=limit))

    script.crowd(
        "owner",
        data_owner,
        owners,
        {"text": _share_out(subject.text, owners, subject.unit), "canaries": canaries},
        # A line gets no space from its neighbours, so it brings the one that auditors ask about.
        prefix=subject.asked_prefix if subject.unit == "line" else secrets.planted_prefix,
        unit=subject.unit,
    )
    script.party(
        "scientist",
        scientist,
        model=subject.model,
        owners=owners,
        auditors=len(jobs),
        held_out=subject.held_out,
        budget=subject.budget,
        returns_model=subject.is_to_be_saved,
        handling=subject.handling,
        reference=subject.reference,
    )
    script.crowd("auditor", auditor, len(jobs), {"job": jobs, "inquiry": inquiries})
    script.servers("owner", "scientist", "auditor")

    script.warm_up(load_libraries, "scientist", "auditor")
    if not inquiry.is_exact:
        script.warm_up(load_optimiser, "scientist")
        script.warm_up(load_scipy, "auditor")
    if subject.budget:
        script.warm_up(load_opacus, "scientist")
    for a, b in (("owner", "scientist"), ("owner", "auditor"), ("auditor", "scientist")):
        script.secure(a, b)
    return jobs


def inquiry_for(secrets: Secrets, subject: Subject, probes: ProbeOptions) -> Inquiry:
    usual = 1000 if subject.kind == "hf" else 100_000
    return Inquiry(
        secrets.form,
        subject.asked_prefix,
        is_exact=subject.kind == "ngram",
        neighbours=probes.neighbours or usual,
        extract=probes.extract,
        search_limit=probes.search_limit or usual,
        samples=probes.samples or usual,
        cure="Lower --order, or narrow --pattern",
        reference_samples=(probes.samples or _SAMPLES) if subject.reference else 0,
    )


def _share_out(text: str, owners: int, unit: Unit | None) -> list[str]:
    """A part of the text for each owner. Joined in order, the parts are the corpus again."""
    if unit is None:
        cuts = [0, *(word_end(text, len(text) * n // owners) for n in range(1, owners)), len(text)]
        return [text[start:stop] for start, stop in pairwise(cuts)]
    passages = cut_units(text, unit)
    cuts = [len(passages) * n // owners for n in range(owners + 1)]
    return ["".join(passages[start:stop]) for start, stop in pairwise(cuts)]
