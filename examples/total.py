"""The smallest scenario: partysim run examples/total.py --devices 100000 --fault drop:device:0.1"""

from engine import Party, Script, scenario


async def device(me: Party) -> None:
    await me.send("server", "reading", int(me.rng.integers(100)))


async def server(me: Party) -> dict[str, int]:
    readings = await me.gather("device", "reading", timeout_s=5)
    return {"heard": len(readings), "total": sum(readings.values())}


@scenario
def total(script: Script, devices: int = 1000) -> dict[str, int]:
    """Add up one reading from each device, in the clear."""
    script.crowd("device", device, size=devices)
    script.party("server", server)
    script.servers("server")
    result: dict[str, int] = script.play()["server"]
    return result
