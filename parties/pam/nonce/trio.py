"""Three helpers computing on replicated shares. Each method that awaits takes one round."""

from typing import Any, Self

import numpy as np

from parties.aggregation.batch import Batch
from parties.aggregation.task import PATIENCE_S
from parties.crypto import replicated
from parties.crypto.field import FIELD128, Bytes, Elements, Integers
from parties.crypto.replicated import NEXT, OWN, Masks

FIELD = FIELD128


class Trio:
    """A round's topic labels its masks, so that no mask is ever used twice."""

    def __init__(self, batch: Batch, masks: Masks) -> None:
        self._batch = batch
        self._masks = masks

    @classmethod
    async def meet(cls, batch: Batch) -> Self:
        """Each pair agrees on a key that the third does not know. There is no dealer."""
        key = batch.me.random_bytes(replicated.KEY_SIZE)
        return cls(batch, Masks(key, await _pass_back(batch, batch.next_topic("keys"), key)))

    async def replicate(self, *shares: Bytes) -> list[Bytes]:
        """From a client's one share for each helper, so that no client can make copies differ."""
        others = await _pass_back(self._batch, self._batch.next_topic("shares"), shares)
        return [np.stack(pair) for pair in zip(shares, others, strict=True)]

    async def and_(self, a: Bytes, b: Bytes) -> Bytes:
        topic, share = self._batch.next_topic("and"), replicated.and_share(a, b)
        share ^= self._masks.zero_bits(topic, share.shape)
        return np.stack([share, await _pass_back(self._batch, topic, share)])

    async def to_additive(self, bits: Bytes) -> Elements:
        """From XOR shares of a vector of 0s and 1s to unmasked additive shares in the field.

        Helper 0 knows t, the XOR of two shares, and the others know the third, s. The bit is
        t·(1 − 2s) + s, which is linear in t, so helper 0 shares t between the other two.
        """
        batch, topic, length = self._batch, self._batch.next_topic("convert"), bits.shape[1]
        if batch.helper == 0:
            t = FIELD.from_naturals(bits[OWN] ^ bits[NEXT])
            rest = FIELD.sub(t, self._masks.common(OWN, topic, FIELD, length))
            await batch.me.send(batch.peer(1), topic, FIELD.to_bytes(rest))
            return FIELD.zeros(length)
        s = bits[NEXT if batch.helper == 1 else OWN]
        sign = FIELD.vec([1, -1])[s]
        if batch.helper == 2:
            return FIELD.mul(self._masks.common(NEXT, topic, FIELD, length), sign)
        rest = (await batch.me.recv(batch.peer(0), topic, PATIENCE_S)).view(FIELD.dtype)
        return FIELD.add(FIELD.mul(rest, sign), FIELD.from_naturals(s))

    async def reshare(self, additive: Elements) -> Elements:
        topic = self._batch.next_topic("reshare")
        share = FIELD.to_bytes(self._masked(topic, additive))
        return np.stack([share, await _pass_back(self._batch, topic, share)]).view(FIELD.dtype)

    def for_release(self, additive: Elements) -> Bytes:
        """The noise goes onto a share that no neighbour holds, under a mask from both of them."""
        return FIELD.to_bytes(self._masked("release", additive))

    def _masked(self, label: str, additive: Elements) -> Elements:
        return FIELD.add(additive, self._masks.zero_elements(label, FIELD, len(additive)))


class CarrySaveSum:
    """A sum of XOR-shared numbers, kept as rows of bits with a weight each, a column a feature.

    A full adder turns three rows into two with one AND, and no carry has to ripple.
    """

    def __init__(self, trio: Trio, features: int) -> None:
        self._trio = trio
        self._features = features
        self._rows: Bytes = np.zeros((2, 0, -(-features // 8)), np.uint8)
        self._weights: Integers = np.zeros(0, np.uint8)

    async def add(self, planes: Bytes) -> None:
        """Shares by report, bit and packed feature. One round keeps the rows from piling up."""
        _, reports, bits, width = planes.shape
        self._rows = np.hstack([self._rows, planes.reshape(2, reports * bits, width)])
        self._weights = np.hstack(
            [self._weights, np.tile(np.arange(bits, dtype=np.uint8), reports)]
        )
        await self._shrink()

    async def total(self) -> Elements:
        """Unmasked additive shares. Only the two rows left of each weight need converting."""
        while await self._shrink():
            pass
        bits = np.unpackbits(self._rows, axis=2, count=self._features)
        additive = await self._trio.to_additive(bits.reshape(2, -1))
        powers = FIELD.vec(1 << weight for weight in self._weights.tolist())
        return FIELD.dot(additive.reshape(-1, self._features).T, powers)

    async def _shrink(self) -> bool:
        chosen, rest = replicated.triples(self._weights)
        if not len(chosen):
            return False
        a, b, c = (self._rows.take(rows, axis=1) for rows in chosen.T)
        majority = await self._trio.and_(a ^ c, b ^ c) ^ c
        weights = self._weights[chosen[:, 0]]
        self._rows = np.hstack([self._rows[:, rest], a ^ b ^ c, majority])
        self._weights = np.hstack([self._weights[rest], weights, weights + 1])
        return True


async def _pass_back(batch: Batch, topic: str, value: object) -> Any:
    """Give a value to the previous helper, and take the next one's."""
    await batch.me.send(batch.peer(batch.helper - 1), topic, value)
    return await batch.me.recv(batch.peer(batch.helper + 1), topic, PATIENCE_S)
