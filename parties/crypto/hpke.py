"""HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and AES-128-GCM.

It hides a message from everyone but the receiver, and says nothing of who sent it. The caller
supplies the ephemeral key, which the HPKE in `cryptography` does not allow, so that runs replay.
"""

import functools

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand

__all__ = [
    "KEY_SIZE",
    "OVERHEAD",
    "KeyPair",
    "OpenError",
    "derive_key_pair",
    "open_base",
    "seal_base",
    "setup_base_r",
    "setup_base_s",
]

KEY_SIZE = 32
OVERHEAD = KEY_SIZE + 16
"""What `seal_base` adds to a message: the encapsulated key and the tag."""

_KEM = b"HPKE-v1" + b"KEM\x00\x20"
_SUITE = b"HPKE-v1" + b"HPKE\x00\x20\x00\x01\x00\x01"
_MODE_BASE = b"\x00"
_HASH = SHA256()


class OpenError(Exception):
    """The message was damaged, or sealed for another key, `info` or `aad`."""


class KeyPair:
    """An X25519 key pair, made from 32 secret, uniformly random bytes."""

    def __init__(self, private_key: bytes) -> None:
        self._private = X25519PrivateKey.from_private_bytes(private_key)
        self.public_key = self._private.public_key().public_bytes_raw()

    @property
    def private_key(self) -> bytes:
        return self._private.private_bytes_raw()

    def as_payload(self) -> dict[str, bytes]:
        """For an outside program that plays its owner."""
        return {"private_key": self.private_key, "public_key": self.public_key}

    def __reduce__(self) -> tuple[type["KeyPair"], tuple[bytes]]:
        return KeyPair, (self.private_key,)


class Context:
    """One direction of a conversation. Messages open in the order in which they were sealed."""

    def __init__(self, shared_secret: bytes, info: bytes) -> None:
        self._schedule = _key_schedule_context(info)
        self._secret = _labeled_extract(_SUITE, shared_secret, b"secret", b"")
        self._aead = AESGCM(_labeled_expand(_SUITE, self._secret, b"key", self._schedule, 16))
        self._base_nonce = _labeled_expand(_SUITE, self._secret, b"base_nonce", self._schedule, 12)
        self._seq = 0

    def export(self, exporter_context: bytes, length: int) -> bytes:
        exporter_secret = _labeled_expand(_SUITE, self._secret, b"exp", self._schedule, 32)
        return _labeled_expand(_SUITE, exporter_secret, b"sec", exporter_context, length)

    def _compute_nonce(self) -> bytes:
        return (int.from_bytes(self._base_nonce) ^ self._seq).to_bytes(12)


class ContextS(Context):
    """The sender's context, from `setup_base_s`."""

    def seal(self, aad: bytes, pt: bytes) -> bytes:
        ct = self._aead.encrypt(self._compute_nonce(), pt, aad)
        self._seq += 1
        return ct


class ContextR(Context):
    """The receiver's context, from `setup_base_r`."""

    def open(self, aad: bytes, ct: bytes) -> bytes:
        try:
            pt = self._aead.decrypt(self._compute_nonce(), ct, aad)
        except InvalidTag:
            raise OpenError("the ciphertext is not authentic") from None
        self._seq += 1
        return pt


def derive_key_pair(ikm: bytes) -> KeyPair:
    prk = _labeled_extract(_KEM, b"", b"dkp_prk", ikm)
    return KeyPair(_labeled_expand(_KEM, prk, b"sk", b"", KEY_SIZE))


def setup_base_s(public_key: bytes, info: bytes, ephemeral: KeyPair) -> tuple[bytes, ContextS]:
    """The encapsulated key and the sender's context. Never use `ephemeral` again."""
    enc = ephemeral.public_key
    dh = ephemeral._private.exchange(_receiver_key(public_key))
    return enc, ContextS(_extract_and_expand(dh, enc + public_key), info)


def setup_base_r(enc: bytes, receiver: KeyPair, info: bytes) -> ContextR:
    try:
        dh = receiver._private.exchange(X25519PublicKey.from_public_bytes(enc))
    except ValueError:
        raise OpenError("the encapsulated key is cut short, or of small order") from None
    return ContextR(_extract_and_expand(dh, enc + receiver.public_key), info)


def seal_base(public_key: bytes, info: bytes, aad: bytes, pt: bytes, ephemeral: KeyPair) -> bytes:
    """One message: the encapsulated key, then the ciphertext. Never use `ephemeral` again."""
    enc, context = setup_base_s(public_key, info, ephemeral)
    return enc + context.seal(aad, pt)


def open_base(receiver: KeyPair, info: bytes, aad: bytes, sealed: bytes) -> bytes:
    return setup_base_r(sealed[:KEY_SIZE], receiver, info).open(aad, sealed[KEY_SIZE:])


def _labeled_extract(suite: bytes, salt: bytes, label: bytes, ikm: bytes) -> bytes:
    return HKDF.extract(_HASH, salt, suite + label + ikm)


def _labeled_expand(suite: bytes, prk: bytes, label: bytes, info: bytes, length: int) -> bytes:
    return HKDFExpand(_HASH, length, length.to_bytes(2) + suite + label + info).derive(prk)


def _extract_and_expand(dh: bytes, kem_context: bytes) -> bytes:
    prk = _labeled_extract(_KEM, b"", b"eae_prk", dh)
    return _labeled_expand(_KEM, prk, b"shared_secret", kem_context, 32)


# Both caches hold public values only.
_receiver_key = functools.lru_cache(maxsize=256)(X25519PublicKey.from_public_bytes)


@functools.lru_cache(maxsize=256)
def _key_schedule_context(info: bytes) -> bytes:
    psk_id_hash = _labeled_extract(_SUITE, b"", b"psk_id_hash", b"")
    return _MODE_BASE + psk_id_hash + _labeled_extract(_SUITE, b"", b"info_hash", info)
