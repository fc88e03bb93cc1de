"""XofTurboShake128 (draft-irtf-cfrg-vdaf-20, section 6.2.1), with a row for each instance.

The binder comes in parts, to be joined. A seed or a part given as `bytes` is the same in every row.
"""

from collections.abc import Sequence

import numpy as np

from parties.crypto.field import Bytes, Elements, Field

SEED_SIZE = 32


def derive_seed(seed: Bytes | bytes, dst: bytes, binder: Sequence[Bytes | bytes]) -> Bytes:
    return _stream(_message(seed, dst, binder), SEED_SIZE)


def expand_into_vec(
    field: Field, seed: Bytes | bytes, dst: bytes, binder: Sequence[Bytes | bytes], length: int
) -> Elements:
    """The first `length` candidates of each stream that are below the modulus."""
    message = _message(seed, dst, binder)
    # Both moduli fill their bytes, so the draft's mask would clear no bit.
    vecs, ok = field.from_bytes(_stream(message, length * field.encoded_size))
    for row in np.flatnonzero(~ok):
        alone = [part[row] if part.ndim == 2 else part for part in message]
        vecs[row] = _skip_rejected(field, alone, length)
    return vecs


def _skip_rejected(field: Field, message: list[Bytes], length: int) -> Elements:
    """The slow way, for one row. It takes one candidate in 2³² (Field64) or 2⁵⁹ to get here."""
    drawn = length
    while True:
        drawn *= 2
        stream = _stream(message, drawn * field.encoded_size)
        candidates, ok = field.from_bytes(stream.reshape(drawn, field.encoded_size))
        if ok.sum() >= length:
            return candidates[ok, 0][:length]


def _message(seed: Bytes | bytes, dst: bytes, binder: Sequence[Bytes | bytes]) -> list[Bytes]:
    seed_size = len(seed) if isinstance(seed, bytes) else seed.shape[-1]
    parts = [len(dst).to_bytes(2, "little") + dst + bytes([seed_size]), seed, *binder]
    return [np.frombuffer(part, np.uint8) if isinstance(part, bytes) else part for part in parts]


def _stream(message: list[Bytes], length: int) -> Bytes:
    from parties.crypto.keccak import turboshake128  # It imports numba.

    return turboshake128(message, domain=1, length=length)
