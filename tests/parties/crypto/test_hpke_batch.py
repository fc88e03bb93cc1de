"""SHA-256 across lanes against `hashlib`, and HPKE in batches against RFC 9180 and one by one."""

import hashlib
import hmac
import json
import random

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from parties.crypto import hpke, hpke_batch, sha256
from parties.crypto.rows import as_bytes, as_rows

RECEIVER = hpke.derive_key_pair(b"receiver")
MANY = hpke_batch._FEWEST


def seal_each(*arguments):
    return list(map(bytes.__add__, *hpke_batch.seal_each(*arguments)))


def open_each(receiver, info, aads, sealed):
    encs, cts = [each[:32] for each in sealed], (memoryview(each)[32:] for each in sealed)
    return hpke_batch.open_each(receiver, info, aads, encs, cts)


def test_sha256_and_hmac_of_every_length_and_remainder():
    rng = np.random.default_rng(0)
    for size in range(200):
        messages = rng.integers(256, size=(size % 35, size), dtype=np.uint8)
        keys = rng.integers(256, size=(len(messages), size % 65), dtype=np.uint8)
        listed = [message.tobytes() for message in messages]
        assert as_bytes(sha256.sha256([messages])) == [hashlib.sha256(m).digest() for m in listed]
        assert as_bytes(sha256.hmac(keys, [messages, np.array([7], np.uint8)])) == [
            hmac.digest(key.tobytes(), message + b"\x07", "sha256")
            for key, message in zip(keys, listed, strict=True)
        ]


def test_the_rfcs_vector(shared):
    (vector,) = json.loads(next((shared / "vectors/hpke").glob("*.json")).read_text())
    texts = {name: vector[name] for name in ("skRm", "pkRm", "skEm", "enc", "info")}
    v = {name: bytes.fromhex(text) for name, text in (texts | vector["encryptions"][0]).items()}
    aads, pts, ephemerals = [v["aad"]] * MANY, [v["pt"]] * MANY, as_rows([v["skEm"]] * MANY, 32)
    sealed = seal_each(v["pkRm"], v["info"], aads, pts, ephemerals)
    assert sealed == [v["enc"] + v["ct"]] * MANY
    assert open_each(hpke.KeyPair(v["skRm"]), v["info"], aads, sealed) == pts


@pytest.mark.parametrize("count", [0, 1, *range(MANY - 1, MANY + 16), 300])
def test_a_batch_is_its_messages_sealed_one_by_one(count):
    source = random.Random(count)
    info, ephemerals = source.randbytes(count), [source.randbytes(32) for _ in range(count)]
    aads, pts = ([source.randbytes(source.randrange(70)) for _ in ephemerals] for _ in range(2))
    sealed = seal_each(RECEIVER.public_key, info, aads, pts, as_rows(ephemerals, 32))
    assert sealed == [
        hpke.seal_base(RECEIVER.public_key, info, aad, pt, hpke.KeyPair(own))
        for aad, pt, own in zip(aads, pts, ephemerals, strict=True)
    ]
    assert open_each(RECEIVER, info, aads, sealed) == pts


def test_nothing_but_the_sealed_message_opens():
    good = hpke.seal_base(RECEIVER.public_key, b"info", b"aad", b"hi", hpke.derive_key_pair(b"e"))
    flipped = [(int.from_bytes(good) ^ 1 << bit).to_bytes(50) for bit in range(400)]
    # Sealed under the key that a point of small order would give, and that anyone can compute.
    zeros = np.zeros((1, 32), np.uint8)
    (key,), (nonce,) = hpke_batch._key_schedule(zeros, zeros, RECEIVER.public_key, b"info")
    forged = bytes(32) + AESGCM(key).encrypt(nonce, b"hi", b"aad")
    bad = [forged, *flipped, *(good[:size] for size in range(len(good)))]
    for batch in bad, bad[:2]:
        opened = open_each(RECEIVER, b"info", [b"aad"] * (len(batch) + 1), [*batch, good])
        assert opened == [None] * len(batch) + [b"hi"]


@pytest.mark.parametrize("count", [1, MANY])
def test_nothing_is_sealed_to_a_key_of_small_order(count):
    with pytest.raises(ValueError):  # noqa: PT011
        seal_each(bytes(32), b"", [b""] * count, [b"hi"] * count, np.ones((count, 32), np.uint8))
