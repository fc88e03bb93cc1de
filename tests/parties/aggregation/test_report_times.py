"""With `at_s`, each report leaves at its own time, and counts only if the batch is still open."""

import math
from dataclasses import dataclass

import numpy as np

from engine import scenario
from parties import aggregation
from parties.crypto.prio3 import Prio3Histogram

ANSWERS = np.array([0, 1, 0, 1, 0, 1, 1])


@dataclass(frozen=True, kw_only=True)
class Survey(aggregation.Task):
    sensitivity = math.sqrt(2)

    def make_vdaf(self):
        return Prio3Histogram(self.helpers, 2)


async def devices(me, task, answers):
    """Those who answer 1 are late."""
    at_s = task.closes_s(0) + np.where(answers, 1, -1)
    return await aggregation.submit(me, task, task.vdaf.encode(answers), at_s=at_s)


async def analyst(me, task):
    await aggregation.relay(me, task, [(device, 1) for device in range(len(ANSWERS))])
    return await aggregation.collect(me, task)


@scenario
def survey(script):
    keys = aggregation.make_keys(script)
    public_keys = tuple(pair.public_key for pair in keys)
    task = Survey(epsilon=math.inf, delta=1e-6, min_batch=1, helper_keys=public_keys)
    aggregation.cast_reporters(script, task, devices, {"answers": ANSWERS})
    script.party("analyst", analyst, task=task)
    aggregation.cast_helpers(script, task, keys)
    return script.play()["analyst"]


def test_late_reports_do_not_count_even_if_replayed(run):
    assert run(survey)["result"] == [3, [3, 0]]
    assert run(survey, faults="cheat:device:1:replay")["result"] == [3, [3, 0]]
