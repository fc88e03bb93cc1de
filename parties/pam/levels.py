"""Rounds features to b-bit integers, called levels, and packs those into bytes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parties.crypto.field import Bytes, Integers


def quantise(values: NDArray[np.floating], bits: int) -> Integers:
    """round(x·(2^b − 1)), for x from 0 to 1."""
    most = 2**bits - 1
    return np.asarray(np.rint(values * most), np.min_scalar_type(most))


def packed_size(features: int, bits: int) -> int:
    return -(-features * bits // 8)


def pack(levels: Integers, bits: int) -> Bytes:
    """Each row as bytes: every feature's lowest bit, then every feature's next, and so on."""
    planes = [(levels >> bit & 1).astype(np.uint8) for bit in range(bits)]
    return np.packbits(np.hstack(planes), axis=1)


def as_bytes(levels: Integers, bits: int) -> list[bytes]:
    """`pack`, with each row as bytes of its own."""
    packed = pack(levels, bits)
    rows: list[bytes] = packed.view(f"V{packed.shape[1]}")[:, 0].tolist()
    return rows


def fit_rows(rows: Sequence[bytes], size: int) -> Bytes:
    """Each cut, or padded with zeros, to that size."""
    joined = b"".join(row[:size].ljust(size, b"\0") for row in rows)
    return np.frombuffer(joined, np.uint8).reshape(len(rows), size)


def bit_planes(rows: Sequence[bytes], features: int, bits: int) -> Bytes:
    """Whatever the bytes are, 0s and 1s by row, by bit and by feature."""
    packed = fit_rows(rows, packed_size(features, bits))
    return np.unpackbits(packed, axis=1, count=features * bits).reshape(len(rows), bits, features)


def clamp(rows: Sequence[bytes], features: int, bits: int) -> Integers:
    """Whatever the bytes are, exactly that many values of that many bits from each row."""
    levels = np.zeros((len(rows), features), np.min_scalar_type(2**bits - 1))
    for bit, plane in enumerate(bit_planes(rows, features, bits).swapaxes(0, 1)):
        levels |= plane.astype(levels.dtype) << bit
    return levels
