"""What a run comes to: what leaked, how useful it was, at what cost, and what was not tried.

The scenario words what only it can judge, through `script.conclude`. The rest, and a plain stand-in
for what it leaves unsaid, come from the record, so that no run opens with more than was measured.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from engine.authoring.verdict import Audit
from engine.records.run_record import has_ended
from engine.report import findings
from engine.report.precision import EXACT, Precision
from engine.util.text import clipped, counted, duration

_LONGEST = 600


def conclusion(
    run: Mapping[str, Any],
    headline: Mapping[str, str],
    audit: Audit | None,
    precision: Precision = EXACT,
) -> list[str]:
    """Empty unless the scenario came to its end. `audit` is None if it may not be quoted."""
    if not has_ended(run):
        return []
    own = {key: clipped(text, _LONGEST) for key, text in run["conclusion"].items()}
    is_calm = run["parties"] and not (run["faults"] or run["adversary"])
    leakage = [None if audit is None else _evidence(audit), own.get("leaked")]
    if run["verdict"] == "leaks":
        leakage.reverse()  # What to do comes before the figures.
    paragraphs: list[list[str | None]] = [
        leakage,
        [own.get("private")],
        [own.get("useful") or _result(run["result"], headline), _cost(run, precision)],
        [own.get("not_examined"), "No fault or adversary was tried." if is_calm else None],
    ]
    return [" ".join(filter(None, each)) for each in paragraphs if any(each)]


def _evidence(audit: Audit) -> str:
    """What the verdict rests on."""
    judged = audit.judged
    if audit.problems and audit.verdict != "leaks":
        return "An attack's row cannot be read, so a leak is not ruled out."
    if not audit.findings:
        return "No attack is on record, so this run says nothing about what leaks."
    if not judged:
        return "The attacks on record are only for comparison, and cannot rule out a leak."
    counts, strongest = Counter(each.verdict for each in judged), judged[0].in_words()
    attacks = counted(len(judged), "attack")
    if audit.verdict == "leaks":
        most = ". The strongest" if counts["leaks"] > 1 else ""
        return f"{counted(counts['leaks'], 'attack')} clearly beat chance{most}: {strongest}."
    if audit.verdict == "clear":
        unsure = (
            f", though {counts['untested']:,} could not have told" if counts["untested"] else ""
        )
        return (
            f"Of {attacks}, none clearly beat chance{unsure}. At best, {strongest}. That is no "
            "proof: a better attack may learn more."
        )
    if judged[0].is_suspect:
        return f"There may be a leak, with too little evidence to tell it from luck: {strongest}."
    return f"Of {attacks}, none had enough evidence to show a leak, or to rule one out."


def _result(result: object, headline: Mapping[str, str]) -> str | None:
    values = [f"{label} {clipped(text, 40)}" for label, text in findings.headline(result, headline)]
    return f"Its result: {'; '.join(values)}." if values and isinstance(result, dict) else None


def _cost(run: Mapping[str, Any], precision: Precision) -> str | None:
    # Those without mail, such as auditors, are no part of the protocol.
    costs = {n: c for n, c in run["parties"].items() if c["bytes_sent"] or c["bytes_received"]}
    if not costs:
        return None
    sent, cpu_s = (sum(cost[key] for cost in costs.values()) for key in ("bytes_sent", "cpu_s"))
    name, crowd = max(costs.items(), key=lambda item: item[1]["count"])
    average = precision.size_each(crowd["bytes_sent"], crowd["count"])
    each = f" ({average} from each {name}, on average)" if average else ""
    computing = ", not counting computing" if run["compute"] == "free" else ""
    cost = f"It cost {precision.size(sent)} of messages{each} and {duration(cpu_s)} of CPU"
    if not precision.shows_times:
        return f"{cost}."
    took = precision.duration(run["virtual_time_s"])
    return f"{cost}, and took {took} of simulated time{computing}."
