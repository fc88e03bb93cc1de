"""Says which cause dominates the error, and what the guarantee leaves out."""

import math
from collections.abc import Sequence

from engine import FEW, Script, roughly
from parties.attribution.task import Setup
from scenarios.attribution.accounts import Accounts
from scenarios.attribution.traffic import Remark

_CAUSES = {
    "clamping": "clamping, which a larger --max-value trades for noise",
    "budgets": "the budgets, which last longer with a smaller --epsilon or --lookback-days",
    "rounding": "rounding the credit, which weighs less with larger values",
    "lost_reports": "reports that were lost or rejected",
    "too_few_reports": "sites that had fewer reports than --min-batch",
    "noise": "the noise, which a larger --epsilon trades for budget",
}
_USELESS = 0.5


def conclude(
    script: Script,
    setup: Setup,
    accounts: Accounts,
    remarks: Sequence[Remark],
    is_epsilon_false: bool,
    is_confidential: bool,
) -> None:
    """What rests on a few people is said in private: even a warning's presence would show it."""
    withheld = Remark(
        accounts.withheld_reports,
        "Some sites had fewer accepted reports than --min-batch, and got no release.",
    )
    rare = [_rare_error(accounts)]
    for events, text in (withheld, *remarks):
        counted = f"{text} Events concerned: {events:,}."
        if events >= FEW:
            script.warn(counted, public=text)
        elif events:
            rare.append(counted)
    useful, of_few = _judge_usefulness(script, accounts), " ".join(filter(None, rare))
    if of_few and is_confidential:
        script.conclude(
            useful=useful, private=f"On accuracy, and not for the shared page: {of_few}"
        )
    else:
        script.conclude(useful=f"{useful} {of_few}".strip())
    holds = "would, with the full noise, hold" if is_epsilon_false else "holds"
    script.conclude(
        not_examined=f"ε = {setup.epsilon_per_site:g} {holds} towards one conversion site, for "
        "replacing one browser's impressions of one weekly epoch by any others. Towards all sites "
        f"together it is {setup.epsilon_all_sites:g}. It does not cover a person's other devices "
        "or weeks, the conversions themselves, or helpers who both collude.",
    )
    _warn_if_unpayable(script, setup)
    if asked := accounts.counts["asked_again"]:
        script.conclude(
            leaked=f"Sites asked {roughly(asked)} more times about one person each. The budgets "
            f"let {roughly(accounts.counts['answered_again'])} of those reports hold anything."
        )


def _judge_usefulness(script: Script, accounts: Accounts) -> str:
    counts = accounts.counts
    if counts["reports"] - counts["reports_unmatched"] < FEW:
        text = f"Fewer than {FEW} conversions had an impression to credit, too few to rely on."
        script.warn(text, public=True)
        return "Do not rely on these histograms."
    zeroed, reports = roughly(counts["reports_zeroed_by_budget"]), roughly(counts["reports"])
    text = f"Budgets zeroed {zeroed} of {reports} reports."
    errors = {cause: share for cause, share in accounts.widespread_errors().items() if share}
    if not errors:
        return text
    cause = max(errors, key=errors.__getitem__)
    percent = float(f"{100 * errors[cause]:.2g}")
    share = f"about {percent:,.0f}%" if percent >= 1 else "under 1%"
    text += (
        f" The largest widespread error, {share} of the attributable value, comes from "
        f"{_CAUSES[cause]}."
    )
    if errors[cause] >= _USELESS:
        script.warn(
            "Do not rely on these histograms: their error is at least half of what they measure.",
            public=True,
        )
    return text


def _rare_error(accounts: Accounts) -> str:
    """Of the largest error, if it is not a widespread one."""
    cause = accounts.largest_error()
    if cause is None:
        return ""
    error = accounts.errors()[cause] or 0
    if (accounts.widespread_errors()[cause] or 0) > error / 2:
        return ""
    size = f"{error:,.0f} times" if error >= 10 else f"{error:.1%} of"
    return (
        f"The largest error of all, {size} the attributable value, rests on a few devices, and "
        f"comes from {_CAUSES[cause]}."
    )


def _warn_if_unpayable(script: Script, setup: Setup) -> None:
    task = setup.tasks[0]
    # The specification's arithmetic, in which rounding can add a millionth.
    cost = math.ceil(2 * task.max_value / (2 * task.max_value / task.epsilon) * 1_000_000)
    if cost > (budget := min(setup.budget, setup.global_budget, setup.quota)):
        script.warn(
            f"A conversion of the largest value costs up to ε = {cost / 1e6:.7g}, which even a "
            f"fresh budget of {budget / 1e6:.7g} cannot pay. Lower --epsilon, or raise the budget.",
            public=True,
        )
