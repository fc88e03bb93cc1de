import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from engine.commands.stressing.time_limit import time_limit


def spin():
    for _ in range(2000):
        time.sleep(0.01)


def swallow_the_first_interrupt():
    with time_limit(0.2):
        with suppress(KeyboardInterrupt):
            spin()
        spin()
        return "ran on"
    return "stopped"


@pytest.mark.slow
def test_a_block_that_loses_an_interrupt_is_still_stopped():
    with ThreadPoolExecutor() as pool:
        in_a_thread = pool.submit(swallow_the_first_interrupt)
        assert swallow_the_first_interrupt() == in_a_thread.result() == "stopped"
    time.sleep(1.2)  # No interrupt comes after the block.
