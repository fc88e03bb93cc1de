"""Each device uploads once, at a moment and with a size of its own, and the uploads overlap."""

from engine import Party, Script, scenario

DOWNLINK_BITS_PER_S = 10e6
"""100,000 uploads start within a second, and need 44 s of it."""


async def device(me: Party, start_s: float, length: int) -> None:
    await me.sleep(start_s)
    await me.send("server", "upload", bytes(length))


async def server(me: Party) -> tuple[int, float]:
    return sum(map(len, (await me.gather("device", "upload")).values())), me.now_s


@scenario
def uploads(script: Script, devices: int = 1000, downlink: bool = True) -> dict[str, float]:
    """Upload to a server with a downlink, or to one with none."""
    lengths = script.rng.integers(100, 1000, devices).tolist()
    each = {"start_s": script.rng.random(devices).tolist(), "length": lengths}
    script.crowd("device", device, size=devices, each=each)
    script.party("server", server)
    if downlink:
        script.machine("server", down_bits_per_s=DOWNLINK_BITS_PER_S)

    received, ended_s = script.play()["server"]

    script.check("every byte arrived", received == sum(lengths))
    if downlink:
        script.check("the downlink kept its rate", ended_s >= 8 * received / DOWNLINK_BITS_PER_S)
    return {"ended_s": ended_s}
