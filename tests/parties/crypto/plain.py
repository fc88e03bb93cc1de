"""Slow and obvious versions of the kernels, to compare them with."""

import math

import numpy as np


def elements(field, values):
    values = np.array(values, object)
    return field.vec(values.flat).reshape(values.shape)


def ints(field, array):
    return np.array(field.decode_vec(array.tobytes()), object).reshape(array.shape)


def random_ints(field, rng, *shape):
    values = [int.from_bytes(rng.bytes(24)) % field.modulus for _ in range(math.prod(shape))]
    return np.array(values, object).reshape(shape)


def edges(field):
    """Values that carry and borrow across words and limbs, as they are and in Montgomery form."""
    p, r = field.modulus, 256**field.encoded_size
    corners = [0, 2**32, 2**63, 2**64, 28 * 2**64, 2**127, p // 2, r]
    corners += [2**28, 2**56, 2**84, 2**112]
    near = {(sign * x + d) % p for x in corners for sign in (1, -1) for d in range(-2, 3)}
    return sorted(near | {x * pow(r, -1, p) % p for x in near})


def interpolate(field, nodes, values, t):
    """The polynomial of least degree through the points, at t."""
    total = 0
    for x, value in zip(nodes, values, strict=True):
        others = [other for other in nodes if other != x]
        above, below = (math.prod(at - other for other in others) for at in (t, x))
        total += value * above * pow(below, -1, field.modulus)
    return total % field.modulus


def keccak_p(state, rounds):
    def rotate(lane, by):
        return (lane << by % 64 | lane >> -by % 64) % 2**64

    a = [int.from_bytes(state[i : i + 8], "little") for i in range(0, 200, 8)]
    register = 1
    for index in range(24):
        constant = 0
        for j in range(7):
            constant ^= register % 2 << 2**j - 1
            register = register * 2 ^ (0x171 if register >= 128 else 0)
        if index < 24 - rounds:
            continue
        c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        a = [a[i] ^ c[(i - 1) % 5] ^ rotate(c[(i + 1) % 5], 1) for i in range(25)]
        x, y, moving = 1, 0, a[1]
        for t in range(24):
            x, y = y, (2 * x + 3 * y) % 5
            moving, a[x + 5 * y] = a[x + 5 * y], rotate(moving, (t + 1) * (t + 2) // 2)
        planes = [a[i : i + 5] for i in range(0, 25, 5)]
        a = [b[x] ^ ~b[(x + 1) % 5] & b[(x + 2) % 5] for b in planes for x in range(5)]
        a[0] ^= constant
    return b"".join(lane.to_bytes(8, "little") for lane in a)


def sponge(message, domain, length, rounds=12):
    padded = bytearray(message + bytes([domain]) + bytes(-(len(message) + 1) % 168))
    padded[-1] ^= 0x80
    state, out = bytes(200), b""
    for start in range(0, len(padded), 168):
        block = padded[start : start + 168] + bytes(32)
        state = keccak_p(bytes(x ^ y for x, y in zip(state, block, strict=True)), rounds)
    while len(out) < length:
        out, state = out + state[:168], keccak_p(state, rounds)
    return out[:length]
