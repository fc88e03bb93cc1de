"""The audit of the set intersection that `psi` and `vertical` both run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import Finding, Script, roughly, warn
from parties.attacks.linkage import Learnt, attack_linkage
from parties.attacks.offline_guessing import Tested, try_guesses
from parties.psi.linkage import Linkage
from parties.psi.passes import offered
from scenarios.common.audit_scores import Score, auc_estimate, exact_estimate
from scenarios.common.auditing import check_claim
from scenarios.common.true_links import TrueLinks, rows_named

HOLDERS = "tell who holds an unshared ID"
ANY_ID = "learn any unshared ID of another's"
OFFLINE = "test guessed IDs offline"
ANY_KEY_BIT = "learn any bit of another's key"
ATTACKS = HOLDERS, ANY_ID, OFFLINE, ANY_KEY_BIT

_MOST_GUESSES = 10_000
_CONTROLS = 64
"""Shared IDs, which the leader's attack must find to show that it works."""
_AFFORDABLE_IDS = 2 * 10**6
"""Agreed or tried, over all views and passes."""


class Attacked(NamedTuple):
    scores: list[Score]
    is_complete: bool
    """If not, the views that gave nothing away must not vouch for one that was left out."""


@dataclass(frozen=True)
class LinkageAudit:
    """Call `watch` before the play and `scores` after it. `check` takes what `jointly` made."""

    linkage: Linkage
    truth: TrueLinks
    topics: str = "psi .*"
    """The mail that is searched. The intersection must be the first thing that the leader does."""
    auditors: str = "linkage-auditor"
    """What their names start with."""
    most_auditors: int = 1
    """They share the views out. More of them each hold less, but take a second to start on Ray."""
    one_party: Collection[str] = ()
    """Members that are in truth one party, which keeps no secret from itself."""

    @property
    def is_affordable(self) -> bool:
        views = len(self.linkage.members) * self.truth.pass_count
        agreed = views * max(self.linkage.max_ids.values())
        # The first test spares a large run the work of finding its unshared IDs.
        if agreed > _AFFORDABLE_IDS:
            return False
        return agreed + views * len(self._unshared) <= _AFFORDABLE_IDS

    def watch(self, script: Script) -> None:
        script.watch(*self.linkage.members, topics=self.topics)

    def scores(self, script: Script, adversaries: Collection[str]) -> Attacked:
        """The views of adversaries are left out, and the caller says so."""
        leader = self.linkage.members[0]
        honest = [each for each in self.linkage.members if each not in adversaries]
        controls = [nsmallest(_CONTROLS, found) for found in self.truth.by_pass]
        named: dict[str, dict[str, np.ndarray]] = {}
        is_complete = len(honest) == len(self.linkage.members)
        for number in range(min(len(honest), self.most_auditors)):
            learnt: Learnt = script.audit(
                f"{self.auditors}-{number}",
                attack_linkage,
                honest[number :: self.most_auditors],
                linkage=self.linkage,
                leader_keys=self.truth.keys[leader] if honest[number] == leader else [],
                shared=controls,
                dictionary=self._unshared,
                topics=self.topics,
            )
            named |= learnt.named
            is_complete &= learnt.is_complete
        for name in named.keys() & self.one_party:
            named[name] = {k: ids for k, ids in named[name].items() if k not in self.one_party}
        scores = [self._holders(name, named[name]) for name in honest]
        scores += [self._any_id(name, named[name]) for name in honest]
        if leader in honest:
            scores += self._probing(script, leader)
        return Attacked(scores, is_complete)

    def check(
        self, script: Script, findings: Sequence[Finding], adversaries: Collection[str]
    ) -> None:
        """Of a run's findings, the linkage's own must not refute what it claims, if anything."""
        own = [each for each in findings if each.attack in ATTACKS]
        is_outside_model = self.linkage.security == "passive" and has_probed(own)
        # An adversary may give IDs away to the honest, which no protocol prevents.
        has_adversary = any(each in adversaries for each in self.linkage.members)
        if self.linkage.kind == "multiparty" and not (is_outside_model or has_adversary):
            check_claim(script, "no party learnt of an ID that not all share", own)

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        return {name: self.truth.held_by(name) for name in self.linkage.members}

    @cached_property
    def _unshared(self) -> list[str]:
        """Every ID that some hold and that linked nothing, such as the other keys of a linked row.

        With them, no leak is missed for want of a guess.
        """
        held = dict.fromkeys(chain.from_iterable(self._ids.values()))
        return [each for each in held if each not in self.truth.shared]

    @cached_property
    def _holds(self) -> dict[str, NDArray[np.bool_]]:
        """By member, which of the unshared IDs are its own."""
        return {
            name: np.fromiter(map(set(own).__contains__, self._unshared), bool)
            for name, own in self._ids.items()
        }

    def _holders(self, name: str, named: Mapping[str, np.ndarray]) -> Score:
        """On a party's own unshared IDs, and on the other party about whom it learns most."""
        is_own, estimates = self._holds[name], []
        for other, places in named.items():
            is_named = np.zeros(len(is_own), bool)
            is_named[places] = True
            estimates.append(auc_estimate(self._holds[other][is_own], is_named[is_own]))
        best = max(filter(None, estimates), key=lambda each: each.value, default=None)
        return Score(HOLDERS, name, "AUC", best, 0.5, best_of=max(len(named), 1))

    def _any_id(self, name: str, named: Mapping[str, np.ndarray]) -> Score:
        """One ID is enough, though it would hardly move an AUC."""
        if not any(self._holds[other].any() for other in named):
            return Score(ANY_ID, name, "success", None, 0.0)
        has_learnt = any(self._holds[other][places].any() for other, places in named.items())
        # Every case was tried, by a match of 64 bits or more. So neither sampling nor luck adds.
        return Score(ANY_ID, name, "success", exact_estimate(has_learnt), 0.0)

    def _probing(self, script: Script, leader: str) -> list[Score]:
        """No scores unless the leader played `probe`. Each pass has its own keys to give away."""
        guesses, is_held = zip(*map(self._guesses, range(self.truth.pass_count)), strict=True)
        inputs = {"keys": self.truth.keys[leader], "linkage": self.linkage, "guesses": guesses}
        tested: dict[int, Tested] = script.audit(
            f"{self.auditors}-offline", try_guesses, [leader], **inputs
        )
        if not tested:
            return []
        known_bits = sum(each.known_bits for each in tested.values())
        key_bits = sum(each.key_bits for each in tested.values())
        # Each bit comes from one shared ID, so the exact number would count people.
        of_keys = f"of the {key_bits:,} bits of the others' keys."
        warn(
            f"{leader} learnt {known_bits:,} {of_keys}",
            public=f"{leader} learnt {roughly(known_bits)} {of_keys}",
        )
        estimates = [auc_estimate(is_held[number], own.is_held) for number, own in tested.items()]
        best = max(filter(None, estimates), key=lambda each: each.value, default=None)
        return [
            Score(OFFLINE, leader, "AUC", best, 0.5, best_of=len(tested)),
            Score(ANY_KEY_BIT, leader, "success", exact_estimate(known_bits > 0), 0.0),
        ]

    def _guesses(self, number: int) -> tuple[list[str], list[bool]]:
        """The second party's IDs that the leader lacks, and as many of nobody's, with the truth."""
        leader, second, *rest = (
            offered(own[number], number, rows_named(own[:number], self.truth.shared).values())
            for own in self.truth.keys.values()
        )
        real = list(islice((each for each in second if each not in leader), _MOST_GUESSES))
        needed = [] if self.linkage.kind == "pairwise" else rest
        is_held = [all(each in own for own in needed) for each in real]
        return real + [f"{each}\0" for each in real], is_held + [False] * len(real)


def has_probed(findings: Sequence[Finding]) -> bool:
    return any(each.attack == OFFLINE for each in findings)
