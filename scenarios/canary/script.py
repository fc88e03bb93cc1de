"""Canary probes: does a language model give its secrets away?"""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from engine import BadInput, Script, scenario
from parties.canary.privacy import Guarantee
from scenarios.canary import canaries, found, guarantee, lines, models, verdict
from scenarios.canary.bands import Bands
from scenarios.canary.casting import cast, inquiry_for
from scenarios.canary.data import corpus_for
from scenarios.canary.options import NgramOptions, ProbeOptions, SecretOptions, TrainingOptions
from scenarios.canary.planting import Secrets, choose_secrets, locate
from scenarios.canary.scanning import scan, unmatched
from scenarios.common.audit_scores import jointly, without_vouching
from scenarios.common.options import MAX_OWNERS


@scenario(
    headline={
        "found": "Secrets found",
        "exposed_count": "Of those, exposed",
        "membership.auc": "Membership of a line, AUC",
        "canaries.exposure": "Exposure, in bits",
        "canaries.exposure_is_lower_bound": "Only 'at least' so many",
        "canaries.exposure_at_least": "Exposure, in bits, at least",
        "max_exposure": "The most there can be",
        "candidates": "Candidates",
        "perplexity": "Perplexity",
        "epsilon_for_replacing": "ε, for replacing one passage",
        "epsilon_leaves_out": "ε does not cover",
    },
    # Whatever else is found of a canary would name its secret to anyone with the model.
    # So would the value of its row in the audit.
    public="""
        canaries.insertions canaries.rank_at_most canaries.exposure_at_least
        canaries.neighbours_tested candidates max_exposure extraction_method perplexity
        perplexity_of_seen unseen_share --digits --insertions --order --smoothing
        --min-count --epochs --held-out --owners --neighbours --extract --search-limit --samples
        epsilon_spent epsilon_for_replacing epsilon_leaves_out dp_sgd --epsilon --delta
        found membership
    """,
    exact="""
        canaries.insertions canaries.rank_at_most canaries.exposure_at_least
        canaries.neighbours_tested candidates max_exposure epsilon_spent epsilon_for_replacing
        dp_sgd.epsilon dp_sgd.delta dp_sgd.sampling_rate dp_sgd.steps dp_sgd.noise_multiplier
    """,
    private="--secret --trained",
    public_names=True,
    private_costs=True,  # A search for a rank asks more, the worse that rank is.
)
def canary(
    script: Script,
    model: str = "ngram",
    trained: bool = False,
    load: Path | None = None,
    owners: Annotated[int, Meta(ge=1, le=MAX_OWNERS)] = 2,
    *,
    find: list[str] | str | None = None,
    reference: str | None = None,
    planting: SecretOptions,
    training: TrainingOptions,
    ngram: NgramOptions,
    probes: ProbeOptions,
) -> dict[str, Any]:
    """Plant or find secrets in a corpus, and measure how far a language model gives them away.

    Owners plant the canaries, and the scientist, who sees all the text, trains and serves a model.
    Auditors stand for an attacker who knows the prefix and the secret's form, and can ask the model
    for probabilities. Everyone follows the protocol. Nothing protects the secrets, unless the model
    is trained with differential privacy. That protects each sentence or line from whoever gets the
    model, and not from the scientist. A secret that is in many of them is protected far less.

    Args:
        model: ngram, lstm, or hf:NAME for a causal model from the Hugging Face hub or a folder.
        trained: Plant nothing, and take an hf model, or that of --load, as it is.
        load: The folder of a run that trained a neural model. Probe it again; implies --trained.
        owners: How many owners share the corpus.
        find: Probe the secrets that the corpus holds: digits, email or a regular expression.
            Repeatable. Nothing is then planted, unless another option asks for it.
        reference: hf:NAME, a model that never saw the corpus. Only exposure beyond its own counts.
            Default: the model that fine-tuning began with.
    """
    is_as_it_is = bool(load or (trained and model.startswith("hf:")))
    are_planted = not (trained or load)
    if training.corpus is None and not are_planted and (find or training.unit == "line"):
        raise BadInput("--find and --unit line need the --corpus that the model was trained on.")
    are_wanted = not (find or (training.unit == "line" and not are_planted))
    secrets = choose_secrets(planting, are_planted, are_wanted, script.rng)
    if training.corpus is None and not (are_planted or is_as_it_is):
        raise BadInput(
            "--trained needs --model hf:NAME, --load DIR, or a --corpus that holds your canaries."
        )
    text = corpus_for(training, script.rng) if training.corpus or are_planted else ""
    if not is_as_it_is:
        script.require_memory(10 * len(text), "Use a part of the corpus.")
    secrets = locate(secrets, text, may_guess_prefix=load is not None)
    kinds = [find] if find and isinstance(find, str) else list(find or [])
    finds = scan(text, kinds) if kinds else []
    idle_kinds = unmatched(text, kinds)
    for kind in idle_kinds:  # Not for the page: an expression may spell a secret out.
        script.warn(
            f"--find {kind} matches nothing, so this run cannot be clear. Leave it out, or give "
            "digits, email or a regular expression that matches."
        )
    probed = [*secrets.in_corpus.values(), *(each.probe for each in finds)]

    if is_as_it_is:
        why = "is for training, and this model is taken as it is"
        # With a corpus, these say how to measure the model on it. 0 asks for nothing.
        held_out = None if text else training.held_out or None
        replace(training, corpus=None, held_out=held_out, unit="passage").refuse(why)
        ngram.refuse(why)
        subject = models.as_it_is(model, load, reference, secrets, text, training)
    else:
        subject = models.to_be_trained(model, reference, secrets, probed, text, training, ngram)
    if subject.budget:
        guarantee.warn_of_passages(script, subject.budget.delta, text, subject.budget.unit)
    inquiry = inquiry_for(secrets, subject, probes)
    jobs = cast(script, secrets, probed, subject, owners, inquiry, probes, extracts=not find)

    outcome = script.play()

    _warn_of(script, outcome.adversaries)
    reports = [
        (job, outcome[f"auditor-{number}"])
        for number, job in enumerate(jobs)
        if f"auditor-{number}" not in outcome.adversaries
    ]
    standings = (
        reports.pop()[1]["findings"]["standings"] if reports and reports[-1][0].finds else []
    )
    quality, spent = {}, None
    if "scientist" not in outcome.adversaries:
        quality, spent = dict(outcome["scientist"]), subject.guarantee
        if fitted := quality.pop("model", None):
            models.save(script.out_dir, fitted)
            spent = fitted.guarantee
            verdict.warn_if_useless(script, quality["perplexity"], text, subject.held_out)

    sections = []
    if find and len(standings) == len(probed):
        sections.append(found.report(script, finds, standings[len(secrets.in_corpus) :]))
    if idle_kinds:
        sections.append(verdict.Section({}, [], "A --find matched nothing, and so tested nothing."))
    if secrets.insertions:
        in_corpus = dict(zip(secrets.in_corpus, standings, strict=False))
        # With --load and --trained, a secret is always given.
        is_confidential = training.corpus is not None or planting.secret is not None
        bands = Bands.of(inquiry)
        sections.append(
            canaries.report(
                script, secrets, subject, reports, in_corpus, bands, spent, is_confidential
            )
        )
    if training.unit == "line":
        sections.append(lines.report(script, quality.pop("lines", None), not is_as_it_is, spent))
    script.conclude(useful=verdict.usefulness(quality, is_held_out=not is_as_it_is))
    _conclude(script, sections, secrets, spent, bool(finds), subject.reference is not None)
    audit = jointly([score for each in sections for score in each.scores])
    return {
        "canaries": [],
        **{key: value for each in sections for key, value in each.keys.items()},
        **quality,
        **guarantee.result_keys(spent, subject.kind),
        "audit": [asdict(row) for row in (without_vouching(audit) if idle_kinds else audit)],
    }


def _conclude(
    script: Script,
    sections: Sequence[verdict.Section],
    secrets: Secrets,
    spent: Guarantee | None,
    has_finds: bool,
    has_reference: bool,
) -> None:
    leaked, not_examined = [each.leaked for each in sections], []
    if secrets.insertions or has_finds:
        not_examined.append("Only these secrets were probed, each in one place in the text.")
    if (has_finds or not secrets.are_random) and not has_reference:
        not_examined.append("Without --reference, one that is merely common counts as exposed too.")
    if spent:
        leaked.append(guarantee.promise(spent, secrets))
        not_examined.append(guarantee.not_covered(spent))
    private = " ".join(each.private for each in sections if each.private)
    script.conclude(leaked=" ".join(leaked), not_examined=" ".join(not_examined), private=private)


def _warn_of(script: Script, adversaries: Collection[str]) -> None:
    consequences = {
        "owner": "nothing confirms that its canaries were planted as often as the result says",
        "scientist": "the findings rest on its answers, and its perplexity is left out",
        "auditor": "its probe is left out of the result and the checks",
    }
    for name in sorted(adversaries):
        script.warn(f"{name} is an adversary: {consequences[name.partition('-')[0]]}.")
