"""All randomness, as a tree of keys under the seed. A key reveals nothing above or beside it."""

import math
from functools import cached_property
from hashlib import blake2s, shake_128
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

from engine.core.columns import Column, repeats_before

_COUNTER = np.dtype([("device", ">u4"), ("draw", ">u8"), ("block", ">u4")])


def root_key(seed: int) -> bytes:
    return blake2s(b"partysim seed %d" % seed).digest()


def derive(key: bytes, label: str) -> bytes:
    # All keys have one length, and BLAKE2 allows no length extension. So hashing the key as a
    # prefix is as safe as BLAKE2's keyed mode, and takes half the time.
    return blake2s(key + label.encode("utf-8", "surrogatepass")).digest()


def stream_bytes(key: bytes, stream: bytes, draw: int, size: int) -> bytes:
    """The bytes of the `draw`-th draw from one of a key's cryptographic streams."""
    if size < 0:
        raise ValueError(f"Cannot draw {size} bytes.")
    return shake_128(b"%b%b %d" % (key, stream, draw)).digest(size)


class DeviceStreams:
    """The cryptographic streams of some of a crowd's devices: AES-256 in counter mode.

    A counter holds the device's index, the number of its draw, and the block's place in that draw.
    """

    def __init__(self, key: bytes, indices: range) -> None:
        # Only hosts of cohorts pay for this import.
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        self._cipher = Cipher(algorithms.AES256(key), modes.ECB())
        self._indices = indices

    @cached_property
    def _draws(self) -> Column:
        """How many each device has made."""
        return np.zeros(len(self._indices), np.int64)

    def draw(self, places: Column, size: int) -> NDArray[np.uint8]:
        """A row of that size for each place."""
        if not 0 <= size <= 16 * 2**32:
            raise ValueError(f"Cannot draw {size} bytes.")
        blocks = math.ceil(size / 16)
        counters = np.empty((len(places), blocks), _COUNTER)
        counters["device"] = (self._indices.start + places)[:, np.newaxis]
        counters["draw"] = (self._draws[places] + repeats_before(places))[:, np.newaxis]
        counters["block"] = np.arange(blocks)
        np.add.at(self._draws, places, 1)
        stream = self._cipher.encryptor().update(counters.tobytes())
        return np.frombuffer(stream, np.uint8).reshape(len(places), 16 * blocks)[:, :size].copy()


def generator(key: bytes) -> np.random.Generator:
    """A generator for data. It is fast, and not cryptographic."""
    return np.random.Generator(np.random.PCG64(_KeySequence(key)))  # type: ignore[arg-type]


class _KeySequence(ISpawnableSeedSequence):
    """Seeds numpy from a key, several times faster than a `SeedSequence` can."""

    def __init__(self, key: bytes) -> None:
        self._key = derive(key, "data")
        self._spawned = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        return np.frombuffer(self._key, dtype, n_words)

    def spawn(self, n_children: int) -> list[Any]:
        children = range(self._spawned, self._spawned + n_children)
        self._spawned += n_children
        return [_KeySequence(derive(self._key, f"child {child}")) for child in children]
