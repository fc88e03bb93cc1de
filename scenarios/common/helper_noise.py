"""Whether the helpers added the noise that a private sum's ε rests on."""

import math

from engine import Script
from parties.aggregation import Task
from parties.aggregation.adversaries import Outcome, adversaries_among, outside_helpers


def keeps_epsilon(outcome: Outcome, task: Task, ally: str | None = None) -> bool:
    """It takes the full noise of all helpers but one, and the collector's ally does not count."""
    sound = [
        name
        for name in task.helper_names
        if name != ally
        and not adversaries_among(outcome, name)
        and all(log.noise_share == 1 for log in outcome[name])
    ]
    return len(sound) >= task.helpers - 1


def no_guarantee(outcome: Outcome, task: Task) -> str:
    """An outside helper may well add all of its noise, but nobody can tell."""
    is_unknown = outside_helpers(outcome, task)
    return "the stated ε " + ("cannot be confirmed" if is_unknown else "does not hold")


def warn_of_false_epsilon(script: Script, outcome: Outcome, task: Task) -> bool:
    """Whether it had to. It goes by what the helpers did, since few numbers hardly show that."""
    is_false = task.epsilon < math.inf and not keeps_epsilon(outcome, task)
    if is_false:
        cause = "Too few helpers are known to have added all of their noise"
        script.warn(f"{cause}, so {no_guarantee(outcome, task)}.", public=True)
    return is_false
