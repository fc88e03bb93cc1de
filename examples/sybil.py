"""A publisher who fills a batch with invented reports around one real device.

    partysim run pam --adversary publisher:examples/sybil.py:sybil --epsilon inf

Helpers cannot tell who sent a report, so invented ones count towards the minimum batch. They say
that nobody converted, which leaves the one device's y·X in the sum. Only the noise hides it.
"""

import typing

import numpy as np

from engine import DROP, Abort, Party

TARGET = "device-0"


async def sybil(me: Party, honest: typing.Any) -> None:
    task = honest.inputs["task"]
    if task.variant != "no-nonce" or task.shards > 1:
        raise Abort("this attack is written for --variant no-nonce and --shards 1")
    invented = invent_pieces(me, task, task.min_batch - 1)

    def rewrite(to: str, topic: str, payload: typing.Any) -> object:
        if topic == "impression":
            # A device that sees no ad sends no report. An X of all ones lets y move the sum far.
            slot, features = payload
            return [slot, b"\xff" * len(features)] if (to, slot) == (TARGET, 0) else DROP
        if topic == "batch 0 lot 0" and payload:
            return payload + invented[int(to.removeprefix("helper-"))]
        return payload

    me.on_send(rewrite)
    released_sum = (await honest()).released_sum

    [if_converted] = task.summands(np.full((1, task.features), task.max_level)).astype(float)
    estimate = if_converted @ released_sum / (if_converted @ if_converted)
    guess = "converted" if estimate > 0.5 else "did not convert"
    print(f"y plus noise is {estimate:.2f}, so I guess that {TARGET} {guess}.")


def invent_pieces(me: Party, task: typing.Any, count: int) -> list[list[bytes]]:
    """Each helper's pieces of so many valid reports of y = 0. Making them takes no secret."""

    def random_rows(width: int) -> np.ndarray:
        return np.frombuffer(me.random_bytes(count * width), np.uint8).reshape(count, width)

    vdaf, envelope = task.vdaf, task.envelope
    ids, zeros = random_rows(vdaf.nonce_size), np.zeros((count, task.features), int)
    measurements = task.measurements(x=zeros, y=zeros[:, :1])
    public, shares = vdaf.shard(task.id, measurements, ids, random_rows(vdaf.rand_size))
    reports = envelope.seal(ids, public, shares, random_rows(envelope.rand_size))
    pieces: list[list[bytes]] = envelope.split(reports)
    return pieces
