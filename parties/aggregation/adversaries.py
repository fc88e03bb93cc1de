"""Whose word a scenario can take, when adversaries have taken over some of the parties."""

from collections.abc import Collection, Mapping
from typing import Any

from parties.aggregation.task import Task

Outcome = Mapping[str, Any]
"""What `script.play()` returned. A plain mapping stands for a run without adversaries."""


def adversaries_among(outcome: Outcome, party: str) -> list[str]:
    """The adversaries among that party and its shards, or among that role's members."""
    names: Collection[str] = getattr(outcome, "adversaries", ())
    return sorted(name for name in names if name == party or name.startswith(f"{party}-"))


def outside_programs(outcome: Outcome) -> set[str]:
    """The adversaries that `--external` put in. They mean to follow the protocol."""
    return set(getattr(outcome, "externals", ()))


def outside_helpers(outcome: Outcome, task: Task) -> set[str]:
    """They keep no log of their noise."""
    return outside_programs(outcome).intersection(task.helper_names)


def own_programs(outcome: Outcome) -> Outcome:
    """The outcome, with what an adversary's `honest()` returned in place of its own result."""
    results: Outcome = getattr(outcome, "honest", outcome)
    return results


def honest_cohorts(outcome: Outcome) -> list[Any]:
    """What the cohorts of devices returned, less the adversaries and those that returned None."""
    taken_over = _adversary_cohorts(outcome)
    results = (each for place, each in enumerate(outcome["device"]) if place not in taken_over)
    return [each for each in results if each is not None]


def claims_of_devices(outcome: Outcome) -> list[Any]:
    """What the adversaries among the devices returned, and what their own programs did."""
    if "device" not in outcome:  # The devices are not in cohorts, so their results are by name.
        return [outcome.get(name) for name in adversaries_among(outcome, "device")]
    places = _adversary_cohorts(outcome)
    both = outcome["device"], own_programs(outcome)["device"]
    return [results[place] for results in both for place in places]


def _adversary_cohorts(outcome: Outcome) -> set[int]:
    """Their places in `outcome["device"]`."""
    adversaries = set(adversaries_among(outcome, "device"))
    names = getattr(outcome, "cohort_names", {}).get("device", [])
    return {place for place, name in enumerate(names) if name in adversaries}
