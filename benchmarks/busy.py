"""Parties that compute and never talk, while one of them watches the driver's CPU time."""

import os
import time

import psutil

from engine import Party, Script, scenario

_WARM_UP_S = 2


async def work(me: Party, seconds: float) -> None:
    stop_s = time.monotonic() + seconds
    while time.monotonic() < stop_s:
        sum(range(10_000))
        me.progress(0, 1)
        await me.sleep(1)  # With a bar, this lets the host end its turn.


async def worker(me: Party, seconds: float, driver_pid: int) -> float:
    """The share of one core that the driver took."""
    driver = psutil.Process(driver_pid)
    await work(me, _WARM_UP_S)
    started_s, before_s = time.monotonic(), sum(driver.cpu_times()[:2])
    await work(me, seconds)
    return float(sum(driver.cpu_times()[:2]) - before_s) / (time.monotonic() - started_s)


@scenario
def busy(script: Script, actors: int = 11, seconds: float = 10.0) -> float:
    """Keep so many actors busy."""
    for number in range(actors):
        script.party(f"worker-{number}", worker, seconds=seconds, driver_pid=os.getpid())
    return float(script.play()["worker-0"])
