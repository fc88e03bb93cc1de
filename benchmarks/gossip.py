"""A crowd whose members each tell a random peer the largest number that they have heard."""

from contextlib import suppress
from typing import Literal

from engine import Party, Script, Timeout, scenario

Reading = Literal["next", "listen", "inbox", "pull"]


async def member(me: Party, count: int, rounds: int, reading: Reading, jitter_s: float) -> int:
    best = me.index
    for number in range(1, rounds + 1):
        await me.sleep(jitter_s * float(me.rng.random()))
        peer = f"member-{(me.index + me.rng.integers(1, count)) % count}"
        await me.send(peer, "news", best)
        if reading == "inbox":
            await me.sleep(1)
            best = max([best] + [news async for _, news in me.inbox("member", "news")])
            continue
        with suppress(Timeout):
            if reading == "next":
                best = max(best, (await me.next("member", "news", timeout_s=1)).payload)
            while reading != "next":
                heard = await me.next("member", ["news", "answer"], until_s=number)
                if reading == "pull" and heard.topic == "news":
                    await me.send(heard.sender, "answer", best)
                best = max(best, heard.payload)
    return best


@scenario
def gossip(
    script: Script,
    size: int = 1000,
    rounds: int = 20,
    reading: Reading = "next",
    jitter_s: float = 0.0,
) -> dict[str, int]:
    """Spread the largest index through a crowd.

    Args:
        size: Members.
        rounds: In each, a member sends to one peer.
        reading: After that it takes the next message, listens until the second is over, sleeps for
            a second and reads its inbox, or listens and also answers.
        jitter_s: The longest that it sleeps before it sends.
    """
    script.crowd(
        "member", member, size, count=size, rounds=rounds, reading=reading, jitter_s=jitter_s
    )
    return {"informed": sum(best == size - 1 for best in script.play().values())}
