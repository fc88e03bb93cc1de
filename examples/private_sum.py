"""A first protocol: partysim run examples/private_sum.py --fault drop:device:0.1"""

from engine import Abort, BadInput, Party, Script, scenario

MODULUS = 2**64


async def device(me: Party, salary: int) -> None:
    """Split the salary into two shares, each of which is uniformly random by itself."""
    mask = int.from_bytes(me.random_bytes(8))
    await me.send("server-0", "share", mask)
    await me.send("server-1", "share", (salary - mask) % MODULUS)


async def server(me: Party, min_batch: int) -> None:
    """Add up the shares of the devices that reached both servers. A lone share is only noise."""
    shares = await me.gather("device", "share", timeout_s=60)
    other = f"server-{1 - me.index}"
    await me.send(other, "heard", list(shares))
    both = sorted(shares.keys() & await me.recv(other, "heard", timeout_s=120))
    if len(both) < min_batch:
        raise Abort(f"only {len(both)} devices reached both servers, too few to hide among")
    await me.send("analyst", "sum", [both, sum(shares[name] for name in both) % MODULUS])


async def analyst(me: Party) -> tuple[list[str], int]:
    counted, first = await me.recv("server-0", "sum", timeout_s=300)
    _, second = await me.recv("server-1", "sum", timeout_s=300)
    return counted, (first + second) % MODULUS


@scenario
def private_sum(script: Script, devices: int = 1000, min_batch: int = 10) -> dict[str, int]:
    """Add up salaries, though no one but its device ever sees one.

    Everyone follows the protocol, and the two servers do not collude. They learn who took part,
    and the analyst learns that and the exact total. Nothing stops a device from lying.

    Args:
        devices: How many people are asked.
        min_batch: The servers release nothing over fewer.
    """
    if devices < 1:
        raise BadInput(f"--devices {devices}: there must be at least one.")
    salaries = script.rng.integers(20_000, 200_000, devices).tolist()
    script.crowd("device", device, size=devices, each={"salary": salaries})
    script.party("server-0", server, min_batch=min_batch)
    script.party("server-1", server, min_batch=min_batch)
    script.party("analyst", analyst)
    script.servers("server", "analyst")
    for peer in ("device", "server", "analyst"):
        script.secure("server", peer)

    counted, total = script.play()["analyst"]

    true_total = sum(salaries[int(name.removeprefix("device-"))] for name in counted)
    script.check("the total is that of the counted devices", total == true_total)
    return {"counted": len(counted), "total": total}
