"""Private set intersection: which IDs do all the owners share?"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from engine import BadInput, Script, scenario, warn, write_csv
from parties.psi.casting import declare_linkage
from parties.psi.intersection import find_shared_ids
from parties.psi.passes import Keys, link_rows
from parties.tables.identifiers import MAX_IDS, first_repeat
from parties.warm_up import load_libraries
from scenarios.common.account import Account
from scenarios.common.audit_scores import jointly, without_vouching
from scenarios.common.auditing import will_audit
from scenarios.common.keys import PLACEHOLDER_CURE, Keyed, KeyOptions, advice_on_keys, count_blanks
from scenarios.common.linkage import MAX_IDS_IN_ALL, LinkageOptions
from scenarios.common.linkage_audit import LinkageAudit
from scenarios.common.options import MAX_OWNERS, refuse_given, require_range
from scenarios.common.tables import TableOptions
from scenarios.common.true_links import TrueLinks, match_rates, shared_by_key
from scenarios.psi import verdict


@scenario(
    headline={"shared_count": "IDs that all share"},
    public="shared_count audit --id --else-id --fold-ids",
    public_names=True,
)
def psi(
    script: Script,
    owner: list[Path] | None = None,
    *,
    keys: KeyOptions,
    owners: Annotated[int, Meta(ge=2, le=MAX_OWNERS)] | None = None,
    ids: Annotated[int, Meta(ge=1, le=MAX_IDS)] | None = None,
    linking: LinkageOptions,
    audit: bool | None = None,
    tables: TableOptions,
) -> dict[str, Any]:
    """Find the IDs that all owners share, without showing any other.

    Each owner learns the IDs that all share, and nothing about any other ID. All know the
    agreed size of each set. An owner who cheats can claim other IDs, as many as fit that size, and
    owner-0, who leads, can leave shared IDs out. With pairwise linkage, owner-0 also learns which
    IDs it shares with each. With --else-id, all learn which key linked each row, and a cheat can
    claim as many IDs again for each key.
    The shared IDs go to shared_ids.csv in the run's folder.

    Args:
        owner: An owner's table. Give two or more. Default: generated IDs.
        owners: How many owners to generate. Default: 3.
        ids: How many IDs to generate for each. Default: 10000.
        audit: Attack each owner's view, to learn of an ID that not all share. Default: unless the
            sets are large.
    """
    if owner:
        refuse_given("is for generated IDs, not --owner", owners=owners, ids=ids)
        if not 2 <= len(owner) <= MAX_OWNERS:
            raise BadInput(f"Give --owner from 2 to {MAX_OWNERS} times, once for each table.")
        keyed, account = keys.read(tables.read(*owner, named=[keys.id, keys.else_id]))
        keyed = [own.one_row_each("refuse") if len(own.keys) > 1 else _as_set(own) for own in keyed]
        passes: list[Keys] = [own.passes for own in keyed]
        linking.require_room(script, [len(own[0]) for own in passes])
    else:
        keys.refuse("needs --owner")
        tables.refuse("needs --owner")
        require_range("--ids", ids, 1, min(MAX_IDS, MAX_IDS_IN_ALL // (owners or 3)))
        owners, ids = owners or 3, ids or 10_000
        linking.require_room(script, [ids] * owners)
        keyed, account = [], Account()
        passes = [[own] for own in _generate(owners, ids, script.rng)]

    names = [f"owner-{number}" for number in range(len(passes))]
    truth = TrueLinks(dict(zip(names, passes, strict=True)))
    agreed = linking.agree({name: own[0] for name, own in truth.keys.items()})
    for name, (own, *else_ids) in truth.keys.items():
        if else_ids:
            script.party(name, link_rows, ids=own, else_ids=else_ids, linkage=agreed)
        else:
            script.party(name, find_shared_ids, ids=own, linkage=agreed)
    script.servers("owner")
    script.secure("owner", "owner")
    script.warm_up(load_libraries, "owner")
    declare_linkage(script, agreed, "owner")
    attacks = LinkageAudit(agreed, truth, topics=".*", auditors="auditor", most_auditors=3)
    is_audited = will_audit(script, audit, audit is None and attacks.is_affordable)
    if is_audited:
        attacks.watch(script)

    outcome = script.play()

    answers = [list(outcome[name]) for name in names if name not in outcome.adversaries]
    is_true = bool(answers) and truth.matches(answers[0])
    if answers:
        shared = answers[0]
        agree = all(each == shared for each in answers)
        script.check("every owner found the true intersection", is_true and agree)
        if outcome.adversaries:
            warn("The result and its check cover only the owners who are not adversaries.")
    else:
        shared = list(outcome.honest["owner-0"])
        warn("Every owner is an adversary. The result is owner-0's word, and is unchecked.")
    key, rows = (keyed[0].header, keyed[0].spell(shared)) if owner else (["id"], zip(shared))
    write_csv(script.out_dir / "shared_ids.csv", key, rows)
    by_owner = dict(zip(names, keyed, strict=False))
    result: dict[str, Any] = {
        "shared_count": len(shared),
        "shared_by_key": shared_by_key(shared, truth.pass_count),
        "match_rate": match_rates(shared, truth.keys, all_hold_them=is_true),
        **count_blanks(by_owner),
    }
    is_complete = False
    if is_audited:
        for name in sorted(outcome.adversaries):
            warn(f"The audit leaves out the view of {name}, which is an adversary.")
        scores, is_complete = attacks.scores(script, outcome.adversaries)
        findings = jointly(scores)
        result["audit"] = findings if is_complete else without_vouching(findings)
        attacks.check(script, result["audit"], outcome.adversaries)
    verdict.conclude(script, result, agreed, is_complete, advice_on_keys(by_owner, len(shared)))
    return result | account.result


def _as_set(own: Keyed) -> Keyed:
    if (distinct := own.distinct()) is not own:
        warn(
            f"{own.table.path} repeats IDs: {first_repeat(own.table, own.ids)}. Its "
            f"{len(own.ids):,} rows count as {len(distinct.ids):,} IDs. If the key has more "
            f"columns, name them all, as in --id A,B. {PLACEHOLDER_CURE}",
            public="A table repeats IDs. Each counts once.",
        )
    return distinct


def _generate(owners: int, ids: int, rng: np.random.Generator) -> list[list[str]]:
    """Half of each set is common to all. The rest come from a pool, and overlap in part."""
    common, rest = np.arange(ids // 2), ids - ids // 2
    sets = [np.r_[common, ids + rng.choice(2 * rest, rest, replace=False)] for _ in range(owners)]
    return [[f"id-{number}" for number in rng.permutation(each).tolist()] for each in sets]
