import numpy as np
import pytest

from engine import scenario
from parties.aggregation import collect
from parties.aggregation.collector import Lots
from parties.pam.campaign import Campaign
from parties.pam.casting import cast_pam_helpers, cast_publisher


@pytest.fixture
def hand_over(run):
    """Give the real helpers batches of lots. The result has the releases and their logs.

    A lot has a list for each helper. It may be a function, called once those before it are done.
    """

    def hand_over(task, keys, batches, seed=1):
        async def publisher(me):
            released = []
            for number, batch in enumerate(batches):
                lots = Lots(me, task, number)
                for lot in batch:
                    await lots.hand_over(lot() if callable(lot) else lot)
                    await me.gather("helper", "never", timeout_s=1)
                await lots.close()
                released.append(await collect(me, task, number))
            return released

        @scenario
        def story(script):
            script.party("publisher", publisher)
            cast_pam_helpers(script, task, keys)
            outcome = script.play()
            return {
                "released": outcome["publisher"],
                "rejected": [log.rejected for log in outcome["helper-0"]],
                "noise": [outcome[f"helper-{number}"][-1].noise for number in range(len(keys))],
            }

        return run(story, seed=seed)

    return hand_over


@pytest.fixture
def with_devices(run):
    """Play the real publisher and helpers against a test's devices, each shown the highest X."""

    def with_devices(task, keys, device, count):
        @scenario
        def story(script):
            x = np.full((count, task.features), task.max_level)
            script.crowd("device", device, count)
            cast_publisher(script, task, [Campaign(x, np.arange(count), np.zeros(count, int))])
            cast_pam_helpers(script, task, keys)
            trained = script.play()["publisher"]
            return trained.released_sum, trained.rejected

        return run(story)["result"]

    return with_devices
