"""A stress test in a few lines, for a person at a terminal."""

from collections.abc import Iterator, Mapping

from engine.records.stress_account import FindingRow, StressAccount
from engine.util.text import counted, in_seconds, printable

_TOPICS_SHOWN = 8


def summarise_stress(found: StressAccount) -> str:
    count = len(found["findings"])
    verdict = counted(count, "finding") if count else "no findings"
    verdict = f"cut short, with {verdict}" if found["cut_short"] else verdict
    speed = f", {found['runs_per_s']:,.1f} a second" if found["runs_per_s"] else ""
    runs = counted(found["runs"], "run")
    lines = [f"{found['scenario']}: {verdict} in {runs} (seed {found['seed']}{speed})"]
    if found["cut_short"]:
        lines.append(found["cut_short"])
    lines += found["losses"]
    seen = {status for counts in found["endings"].values() for status in counts}
    statuses = ["ok", "aborted", *sorted(seen - {"ok", "aborted"})]
    lines += ["", f"{'Fault':11}" + "".join(f"{status:>14}" for status in statuses)]
    for kind, counts in found["endings"].items():
        lines.append(f"  {kind:9}" + "".join(f"{counts.get(each, 0):>14,}" for each in statuses))
    if found["coverage"]:
        lines += ["", *_coverage(found["coverage"])]
    for finding in found["findings"]:
        lines += ["", *_finding(finding)]
    return printable("\n".join(lines))


def _coverage(coverage: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    counts = [runs for kinds in coverage.values() for runs in kinds.values()]
    struck = (
        f"Struck {sum(map(bool, counts)):,} of {len(counts):,} pairs of topic and kind of fault."
    )
    missed = [
        f"  {topic}: {', '.join(kind for kind, runs in kinds.items() if not runs)}"
        for topic, kinds in coverage.items()
        if not all(kinds.values())
    ]
    yield f"{struck} Never struck:" if missed else struck
    yield from missed[:_TOPICS_SHOWN]
    if len(missed) > _TOPICS_SHOWN:
        yield f"  and {len(missed) - _TOPICS_SHOWN} more topics, which --json lists"


def _finding(finding: FindingRow) -> Iterator[str]:
    yield f"{finding['status']}, in {finding['runs']:,} of the runs:"
    yield from (f"  {line}" for line in finding["reason"].splitlines())
    for message in finding["messages"]:
        kinds = ", ".join(fault.partition(":")[0] for fault in message["faults"])
        fate = (
            "lost"
            if message["arrived_s"] is None
            else f"arrived at {in_seconds(message['arrived_s'])} s"
        )
        yield (
            f'  {kinds}: "{message["topic"]}" from {message["from"]} to {message["to"]}, '
            f"sent at {in_seconds(message['sent_s'])} s, {fate}"
        )
    yield finding["command"]
