"""Devices in cohorts each send 32 random bytes to one server."""

from engine import Cohort, Party, Script, scenario


async def devices(me: Cohort) -> None:
    await me.send("server", "upload", [row.tobytes() for row in me.random_bytes(32)])


async def server(me: Party, as_rows: bool) -> int:
    if as_rows:
        _, fits = (await me.gather_rows("device", "upload", timeout_s=5)).stack(bytes(32))
        return int(fits.sum())
    return len(await me.gather("device", "upload", timeout_s=5))


@scenario
def cohort_uploads(script: Script, size: int = 1_000_000, as_rows: bool = False) -> dict[str, int]:
    """Gather one upload from each device."""
    script.cohorts("device", devices, size)
    script.party("server", server, as_rows=as_rows)
    return {"heard": script.play()["server"]}
