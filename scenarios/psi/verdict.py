"""What an intersection gave, what it shows by design, and what the run left unexamined."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine import Finding, Script, roughly
from parties.psi.linkage import Linkage
from scenarios.common.auditing import leaks_among
from scenarios.common.linkage_audit import has_probed

_LEAST_FOR_RATES = 100
"""With fewer shared IDs, a few people would move a match rate."""


def conclude(
    script: Script, result: Mapping[str, Any], linkage: Linkage, is_complete: bool, advice: str
) -> None:
    """`is_complete` if every view was attacked."""
    findings, leader = result.get("audit", []), linkage.members[0]
    nothing = "Nothing else" if has_probed(findings) else "Nothing"
    not_examined = f"{nothing} measured what owners who cheat or collude could learn."
    if linkage.security == "active":
        first, *rest = map(linkage.max_rows, linkage.members)
        not_examined += (
            f" In place of its own IDs, {leader} had room for {roughly(first)} guesses, and the "
            f"rest for {roughly(sum(rest))} in all."
        )
        if len(result["shared_by_key"]) > 1:
            not_examined += " Each --else-id gave them at most as many again."
    useful = _what_is_shared(result["shared_count"], result["match_rate"]) + advice
    leaked = _meaning(findings, linkage, is_complete)
    script.conclude(useful=useful, leaked=leaked, not_examined=not_examined)


def _meaning(findings: Sequence[Finding], linkage: Linkage, is_complete: bool) -> str | None:
    leader, has_leaked = linkage.members[0], bool(leaks_among(findings))
    if has_leaked and has_probed(findings) and linkage.security == "passive":
        return (
            f"{leader} cheated unnoticed, and learnt of the keys that hide the others' IDs. If it "
            "may cheat, leave out --security passive."
        )
    if linkage.kind == "pairwise" and len(linkage.members) > 2:
        return (
            f"By design, {leader} also learns its overlap with each other owner. If it must not, "
            "leave out --linkage pairwise."
        )
    if has_leaked:
        return "An owner can learn of IDs that not all share. Do not run this on real IDs."
    if not findings:
        return None
    if not is_complete:
        return "The view of an adversary, or of a leader who restarted, could not be attacked."
    if all(each.value is None for each in findings):
        return "All the owners have the same IDs, which left nothing to guess."
    return "Each owner's view was searched for every ID that not all share, and gave none away."


def _what_is_shared(count: int, rates: Mapping[str, float]) -> str:
    sentence = f"The owners all share {roughly(count)} IDs."
    if count < _LEAST_FOR_RATES:
        return sentence
    ends = min(rates.values()), max(rates.values())
    span = " to ".join(dict.fromkeys(_to_a_tenth(rate) for rate in ends))
    return f"{sentence} That is {span} of an owner's IDs."


def _to_a_tenth(rate: float) -> str:
    return "under 5%" if rate <= 0.05 else f"about {round(rate, 1):.0%}"
