"""Devices that each ask a server once, at moments far apart, and wait for its reply."""

from engine import Party, Script, scenario


async def device(me: Party) -> None:
    await me.sleep(100 * float(me.rng.random()))
    await me.send("server", "request", bytes(100))
    await me.recv("server", "reply", timeout_s=5)


async def server(me: Party, requests: int) -> None:
    for _ in range(requests):
        request = await me.next("device", "request")
        await me.send(request.sender, "reply", 1)


@scenario
def request_reply(script: Script, devices: int = 2000) -> None:
    """Answer each request in the order of arrival."""
    script.crowd("device", device, size=devices)
    script.party("server", server, requests=devices)
    script.play()
