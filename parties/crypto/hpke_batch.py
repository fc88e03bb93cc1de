"""`hpke.seal_base` and `hpke.open_base` for many messages to one receiver, byte for byte.

X25519 and the key schedule run on arrays. AES-GCM is `cryptography`'s, a message at a time.
Messages may come as views, since to copy one costs about as much as to encrypt it. Make those one
at a time: a list of them keeps the garbage collector busy.
"""

from collections.abc import Iterable

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from parties.crypto import hpke, x25519
from parties.crypto.field import Bytes
from parties.crypto.rows import as_bytes, as_rows
from parties.crypto.sha256 import hmac

Buffer = bytes | memoryview

_FEWEST = 12
"""Fewer messages than this are quicker one by one."""


def seal_each(
    public_key: bytes, info: bytes, aads: list[bytes], pts: Iterable[Buffer], ephemerals: Bytes
) -> tuple[list[bytes], list[bytes]]:
    """Each message's encapsulated key and ciphertext. `ephemerals` are secret and fresh."""
    size = hpke.KEY_SIZE
    if len(aads) < _FEWEST:
        sealed = [
            hpke.seal_base(public_key, info, aad, bytes(pt), hpke.KeyPair(own))
            for aad, pt, own in zip(aads, pts, as_bytes(ephemerals), strict=True)
        ]
        return [each[:size] for each in sealed], [each[size:] for each in sealed]
    encs, dhs = x25519.public_keys(ephemerals), x25519.exchange(ephemerals, _array(public_key))
    if not dhs.any():
        raise ValueError("the receiver's public key is of small order")
    keys, nonces = _key_schedule(dhs, encs, public_key, info)
    return as_bytes(encs), [
        AESGCM(key).encrypt(nonce, pt, aad)
        for key, nonce, pt, aad in zip(keys, nonces, pts, aads, strict=True)
    ]


def open_each(
    receiver: hpke.KeyPair, info: bytes, aads: list[bytes], encs: list[bytes], cts: Iterable[Buffer]
) -> list[bytes | None]:
    """Each message, or None where `open_base` would raise `OpenError`."""
    if len(aads) < _FEWEST:
        return [_open_one(receiver, info, *each) for each in zip(aads, encs, cts, strict=True)]
    # Zeros, which are of small order, stand in for a key that is cut short.
    size = hpke.KEY_SIZE
    points = as_rows([enc if len(enc) == size else bytes(size) for enc in encs], size)
    dhs = x25519.exchange(_array(receiver._private.private_bytes_raw()), points)
    keys, nonces = _key_schedule(dhs, points, receiver.public_key, info)
    opened: list[bytes | None] = []
    for is_sound, key, nonce, ct, aad in zip(
        np.asarray(dhs.any(axis=1)).tolist(), keys, nonces, cts, aads, strict=True
    ):
        try:
            # Anyone can compute the key that follows from a point of small order.
            opened.append(AESGCM(key).decrypt(nonce, ct, aad) if is_sound else None)
        except InvalidTag:
            opened.append(None)
    return opened


def load_kernels() -> None:
    """Compiles the kernels, or loads them from their cache."""
    x25519.load_kernels()
    hmac(_array(b""), [])


def _open_one(
    receiver: hpke.KeyPair, info: bytes, aad: bytes, enc: bytes, ct: Buffer
) -> bytes | None:
    try:
        return hpke.setup_base_r(enc, receiver, info).open(aad, bytes(ct))
    except hpke.OpenError:
        return None


def _key_schedule(
    dhs: Bytes, encs: Bytes, public_key: bytes, info: bytes
) -> tuple[list[bytes], list[bytes]]:
    """Each message's key and nonce: sections 4.1 and 5.1 of RFC 9180."""
    prks = hmac(_array(b""), [_array(hpke._KEM + b"eae_prk"), dhs])
    shared_secrets = _labeled_expand(
        prks, hpke._KEM + b"shared_secret", 32, encs, _array(public_key)
    )
    secrets = hmac(shared_secrets, [_array(hpke._SUITE + b"secret")])
    context = _array(hpke._key_schedule_context(info))
    keys = _labeled_expand(secrets, hpke._SUITE + b"key", 16, context)
    nonces = _labeled_expand(secrets, hpke._SUITE + b"base_nonce", 12, context)
    return as_bytes(keys), as_bytes(nonces)


def _labeled_expand(prks: Bytes, label: bytes, length: int, *info: Bytes) -> Bytes:
    """At most 32 bytes, which is the first block of HKDF-Expand."""
    return hmac(prks, [_array(length.to_bytes(2) + label), *info, _array(b"\x01")])[:, :length]


def _array(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)
