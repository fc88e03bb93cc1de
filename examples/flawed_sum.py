"""A private sum that works until a message is lost: partysim stress examples/flawed_sum.py"""

from engine import Party, Script, scenario

MODULUS = 2**64


async def device(me: Party, salary: int) -> None:
    mask = int.from_bytes(me.random_bytes(8))
    await me.send("server-0", "share", mask)
    await me.send("server-1", "share", (salary - mask) % MODULUS)


async def server(me: Party) -> None:
    shares = await me.gather("device", "share", timeout_s=60)
    await me.send("analyst", "sum", [list(shares), sum(shares.values()) % MODULUS])


async def analyst(me: Party) -> tuple[list[str], int]:
    counted, first = await me.recv("server-0", "sum", timeout_s=300)
    _, second = await me.recv("server-1", "sum", timeout_s=300)
    return counted, (first + second) % MODULUS


@scenario
def flawed_sum(script: Script, devices: int = 100) -> dict[str, int]:
    """Add up salaries over two servers, who do not collude. docs/stress.md finds its flaw."""
    salaries = script.rng.integers(20_000, 200_000, devices).tolist()
    script.crowd("device", device, size=devices, each={"salary": salaries})
    script.party("server-0", server)
    script.party("server-1", server)
    script.party("analyst", analyst)
    script.servers("server", "analyst")
    script.secure("server", "device")
    script.secure("server", "analyst")
    script.survives("device", 0.3)

    counted, total = script.play()["analyst"]

    true_total = sum(salaries[int(name.removeprefix("device-"))] for name in counted)
    script.check("the total is that of the counted devices", total == true_total)
    return {"counted": len(counted), "total": total}
