"""Every device waits for the server's reply, so all of them are in memory at once."""

from engine import Party, Script, scenario


async def device(me: Party) -> bool:
    reading = int(me.rng.integers(100))
    await me.send("server", "reading", reading)
    mean: float = await me.recv("server", "mean", timeout_s=60)
    return reading > mean


async def server(me: Party) -> None:
    readings = await me.gather("device", "reading", timeout_s=5)
    await me.send("device", "mean", sum(readings.values()) / len(readings))


@scenario
def round_trip(script: Script, devices: int = 1000) -> dict[str, int]:
    """Tell each device the mean of all readings."""
    script.crowd("device", device, size=devices)
    script.party("server", server)
    return {"above": sum(filter(None, script.play().values()))}
