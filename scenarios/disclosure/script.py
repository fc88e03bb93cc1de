"""May a synthetic table be released: whom does it expose, and is it of any use?"""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from engine import BadInput, Script, scenario, warn, write_csv
from parties.disclosure.attack import Attack, Method
from parties.disclosure.attacks import TARGETS
from parties.disclosure.auditor import auditor
from parties.disclosure.owner import owner
from scenarios.common.auditing import will_audit
from scenarios.common.options import refuse_given
from scenarios.common.tables import TableOptions
from scenarios.disclosure import data, findings
from scenarios.disclosure.audit import audit_table
from scenarios.disclosure.copying import examine_copying
from scenarios.disclosure.pictures import add_pictures
from scenarios.disclosure.usefulness import judge_fidelity

Columns = list[str] | str | None
RowCount = Annotated[int, Meta(ge=1, le=10**9)]


@scenario(
    headline={
        "fidelity.score": "Fidelity",
        "exposed_count": "People exposed",
        "copied_share": "Share of exact copies",
        "exact.score": "Protection score",
        "holdout.score": "On the holdout",
    },
    public="""
        exact estimate standard_error matched_share drivers holdout leakage iterations
        protection_by_iteration row_risk_histogram null_reasons --known --sensitive --continuous
        --bins --rows --iterations attacks audit copied_share --targets exposed_count by_sensitive
        fidelity
    """,
    public_names=True,
    exact="iterations exposed_count",
)
def disclosure(
    script: Script,
    real: Path | None = None,
    synthetic: Path | None = None,
    known: Columns = None,
    sensitive: Columns = None,
    continuous: Columns = None,
    bins: Annotated[int, Meta(ge=1, le=10**6)] = 10,
    method: Method = "cap",
    rows: RowCount = 1000,
    iterations: Annotated[int, Meta(ge=1, le=10**5)] = 10,
    holdout: Path | None = None,
    targets: RowCount = TARGETS,
    reference: Path | None = None,
    each_sensitive: bool = False,
    audit: bool | None = None,
    *,
    table_options: TableOptions,
) -> dict[str, Any]:
    """Find whom a synthetic table exposes, and how faithful it is. A leak in yours exits 4.

    The attacker has the synthetic table, and no access to the synthesiser. It looks for exact and
    near copies of real people, and for their rare values. Given a holdout, it also tries to tell
    who was trained on, to single a person out, to link two parts of a row, and to infer values from
    the closest row. The protection score is for one more attack: it knows some columns of a person,
    looks up the rows that match, and guesses that one of them has the person's sensitive values. A
    score of 1 is no better for it than guessing at random.

    The owner holds the tables, draws samples and computes the exact value. Each auditor scores one
    pair of samples. Auditors are trusted: they follow the protocol, and see codes that show which
    cells are equal, from which values can be inferred. The auditor who plays the attacker gets all
    the tables, to score its own guesses. The run's folder gets people_at_risk.csv, and
    row_risk.csv, which holds real values.

    Args:
        real: The table that the synthesiser was trained on. Default: made-up patients.
        synthetic: The table to be published, with the same columns.
        known: The columns that the attacker knows, as A,B or repeated.
        sensitive: The columns that the attacker guesses.
        continuous: Columns of numbers or dates to cut into bins.
        bins: How many bins, of equal width over the real range.
        method: A real row that nothing matches is left out, is a miss, or gets the nearest rows.
        rows: How many to draw from each table in each iteration.
        iterations: How many pairs of samples, each with its own auditor.
        holdout: Real rows that the synthesiser never saw, to tell leakage from general truth.
        targets: The most rows of the real table, and of the holdout, whose closest row is sought.
        reference: More of the population, beside the real table and the holdout.
        each_sensitive: Also rank the sensitive columns, by default all that are not known.
        audit: Attack the table, which gives the verdict. Default: yes.
    """
    if real is None:
        table_options.refuse("needs --real")
        refuse_given("needs --real", synthetic=synthetic, holdout=holdout, reference=reference)
        tables = data.generate_tables(script.rng)
        known, sensitive = known or data.DEFAULT_KNOWN, sensitive or data.DEFAULT_SENSITIVE
    elif synthetic is None:
        raise BadInput("--real needs --synthetic, the table to be published.")
    elif reference is not None and holdout is None:
        raise BadInput(
            "--reference needs --holdout, on which the attack is calibrated. If the synthesiser "
            "never saw the reference's rows, give them as --holdout."
        )
    else:
        paths = [real, synthetic, *filter(None, [holdout, reference])]
        tables = table_options.read(*paths, named=[known, sensitive, continuous])
        cell_count = sum(len(table) * len(table.columns) for table in tables)
        script.require_memory(30 * cell_count, "Use fewer rows, or --ignore some columns.")
    if each_sensitive and audit is False:
        raise BadInput("--each-sensitive is one of the attacks, which --no-audit leaves out.")
    known, sensitive, continuous = (
        data.column_names(tables[0], names) for names in (known, sensitive, continuous)
    )
    if each_sensitive and not sensitive:
        sensitive = [name for name in data.shared_columns(tables[:3]) if name not in known]
    if not known:
        raise BadInput("Name the columns that the attacker knows, as in --known age,sex.")
    if not sensitive:
        raise BadInput("Name the columns that the attacker guesses, as in --sensitive income.")
    attack = Attack(known, sensitive, method, continuous, bins)
    data.check_reference(tables)
    named = data.read_named(tables, attack)
    frames = data.to_frames(named)[:3]

    script.party("owner", owner, tables=frames, attack=attack, rows=rows, iterations=iterations)
    script.crowd("auditor", auditor, size=iterations, method=method)
    script.servers("owner", "auditor")
    script.secure("owner", "auditor")

    outcome = script.play()

    found = outcome.honest["owner"]
    if "owner" in outcome.adversaries:
        warn(
            "The owner is an adversary. Every figure is its own account, and is unchecked. "
            "There is no row_risk.csv, since it may have scored other rows."
        )
    else:
        _check_answers(script, found.answers, outcome, outcome.adversaries)
        findings.write_row_risk(script.out_dir / "row_risk.csv", tables[0], attack, found.risk)
    if real is None:
        for table in tables:  # So that a row at risk can be looked up.
            cells = zip(*map(table.text, table.columns), strict=True)
            write_csv(script.out_dir / table.path, table.columns, cells)
    result = findings.describe(found)
    result["null_reasons"] = findings.null_reasons(result)
    whole = named | data.read_others(tables, named)
    whole_frames = data.to_frames(whole)
    copied = examine_copying(whole_frames)
    made = len(whole_frames[1])
    script.conclude(
        private=f"Exact copies: {round(copied.share * made):,} of {made:,} synthetic rows."
    )
    result["copied_share"] = copied.share
    result["fidelity"], alarms = judge_fidelity(script, whole_frames, result["exact"]["score"])
    if will_audit(script, audit):
        audited, doubts = audit_table(
            script,
            tables[0],
            whole_frames,
            found,
            copied,
            targets=targets,
            each_sensitive=each_sensitive,
            is_claimed=real is not None,
        )
        result, alarms = result | audited, alarms + doubts
    for text in alarms:
        warn(text, public=True)
    of_inputs = data.warn_of_inputs(tables[0].lines, frames, attack)
    for text in (of_scores := list(findings.warnings(result))):
        warn(text, public=True)
    result["warnings"] = alarms + of_inputs + of_scores
    add_pictures(script, result)
    return result if real is None else result | data.account_of(tables, whole).result


def _check_answers(
    script: Script,
    answers: Mapping[str, float],
    returned: Mapping[str, Any],
    adversaries: Collection[str],
) -> None:
    unchecked = answers.keys() & adversaries
    if unchecked:
        warn(
            f"The estimate includes {len(unchecked):,} unchecked score(s) from adversaries. "
            "The exact value does not depend on them."
        )
    if honest := answers.keys() - unchecked:
        pairs = [(answers[name], returned[name]) for name in honest if name in returned]
        is_faithful = all(a == b or (math.isnan(a) and math.isnan(b)) for a, b in pairs)
        script.check("the owner heard what the auditors found", is_faithful)
