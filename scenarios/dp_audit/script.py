"""Tests PAM's claim of differential privacy, through its real devices and helpers."""

import math
from typing import Annotated, Any

from msgspec import Meta

from engine import Script, scenario
from parties.aggregation.casting import cast_helpers_of_small_batches
from parties.aggregation.task import lot_size
from parties.attacks.games import BATCHES_AT_ONCE, GAMES, GameName, cheating_publisher
from parties.pam.casting import cast_devices, cast_pam_helpers, make_task
from parties.pam.task import IMPRESSION_GAP_S
from parties.pam.variants import VARIANTS, VariantName
from scenarios.common.auditing import check_claim
from scenarios.common.helper_noise import warn_of_false_epsilon
from scenarios.common.options import Bits, PrivacyOptions
from scenarios.dp_audit.bounding import SHARE_TOPICS, add_bound_from_shares, bound_from_releases
from scenarios.dp_audit.findings import judge
from scenarios.dp_audit.verdict import conclude


@scenario(
    headline={
        "epsilon_claimed": "ε claimed",
        "epsilon_lower_bound": "Lower bound on ε",
        "epsilon_clopper_pearson": "The same by Clopper–Pearson",
        "least_epsilon_caught": "Least true ε caught 9 times in 10",
    }
)
def dp_audit(
    script: Script,
    variant: VariantName = "no-nonce",
    trials: Annotated[int, Meta(ge=40, le=10**6)] = 10_000,
    features: Annotated[int, Meta(ge=1, le=256)] = 2,
    bits: Bits = 8,
    game: GameName = "noise",
    centre: bool = True,
    *,
    privacy: PrivacyOptions,
) -> dict[str, Any]:
    """Try to refute PAM's ε, by telling y = 0 from y = 1 in one device's own batch.

    The publisher isolates each device, shows it the X that reveals most, and has one helper on its
    side, whose noise it subtracts. That tests the noise's calibration. In other games it also shows
    too many ads, replays reports, or gives an X out of range. PAM claims to withstand attacks that
    no game tries. A bound above the claim refutes it at 95% confidence. A bound below it proves
    nothing.

    Args:
        variant: As in pam.
        epsilon: The privacy loss that is claimed.
        trials: Labels to guess. A tenth choose the threshold, and the rest give the bound.
        features: k, the length of X.
        bits: Precision of each feature.
        game: What to test: the noise, the cap on impressions, replay, or an X out of range.
        centre: As in pam. Without a nonce, the centre and the bound are those of random X.
    """
    script.require_memory(6000 * trials, "Lower --trials.")
    rules, sharing = GAMES[game], VARIANTS[variant].sharing
    usual_x = script.rng.integers(2**bits, size=(100, features)) if centre else None
    task, keys = make_task(
        script,
        variant,
        centre_for=usual_x,
        features=features,
        bits=bits,
        epsilon=privacy.epsilon,
        delta=privacy.delta,
        max_impressions=1,
        min_batch=1,
        batches=trials * rules.batches,
        campaign_s=rules.impressions * IMPRESSION_GAP_S,
    )
    # Half of the trials convert, and so do half of the tenth that chooses the threshold.
    order = script.rng.permutation(trials)
    y, is_for_choice = order % 2 == 1, order < trials // 10
    converts_after = [
        tuple(range(rules.impressions)) if converts and place == 0 else ()
        for converts in y
        for place in range(rules.devices)
    ]
    cast_devices(script, task, converts_after, lot_size(task.envelope.size))
    script.party("publisher", cheating_publisher, task=task, sharing=sharing, game=rules)
    # The other games try the way in which reports are verified, and an adversary may not hand
    # batches over ahead. They meet the helpers that take one lot at a time.
    if game == "noise" and not VARIANTS[variant].has_nonce and not script.has_adversaries:
        cast_helpers_of_small_batches(script, task, keys, together=BATCHES_AT_ONCE)
    else:
        cast_pam_helpers(script, task, keys)
    script.watch("publisher", topics=r"batch \d+ sum")
    # Only a masked release has shares that could say more than their sum.
    reads_shares = game == "noise" and VARIANTS[variant].has_masked_release
    script.watch("helper", topics=SHARE_TOPICS if reads_shares else "")

    outcome = script.play()

    is_false = warn_of_false_epsilon(script, outcome, task)
    if adversaries := outcome.adversaries:
        script.warn(
            "The audit takes each device to report the label that it was given, and the colluding "
            "helper to add its own noise and no more. An adversary need not, so a low bound may "
            "say nothing, and a high one may need more corrupt helpers than PAM withstands."
        )

    bounds, score = bound_from_releases(script, task, rules, y, is_for_choice)
    result, scores = {"epsilon_claimed": task.epsilon, **bounds}, [score]
    if reads_shares and not adversaries:
        scores.append(add_bound_from_shares(script, task, y, result))
    holds = result["epsilon_lower_bound"] <= task.epsilon
    script.check("the lower bound on ε does not exceed the claim", holds)
    is_powerless = result["least_epsilon_caught"] is None
    is_refuted = not holds or bool(result.get("labels_read_from_shares"))
    result["audit"] = judge(scores, is_refuted, bool(adversaries) or is_powerless or is_false)
    if task.epsilon < math.inf:
        check_claim(script, "no attack does better than ε allows", result["audit"])
    conclude(script, rules, result)
    return result
