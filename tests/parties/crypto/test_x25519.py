"""X25519 on arrays, against RFC 7748 and `cryptography`. Both ways to multiply meet every case."""

import os
import subprocess
import sys

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding

from parties.crypto import curve25519, x25519
from parties.crypto.x25519 import exchange, public_keys

P, A = 2**255 - 19, 486662
ORDER_EIGHT = (
    325606250916557431795983626356110631294008115727848805560023387167927233504,
    39382357235489614581723060781553021112529911719440698176882885853963445705823,
)
SMALL_ORDERS = [0, 1, P - 1, P, P + 1, *ORDER_EIGHT]
NOT_CANONICAL = [*range(P + 2, 2**255), 2**255 + 9, 2**256 - 1]
ENOUGH_FOR_A_TABLE = x25519._ROWS_WORTH_A_TABLE


def rows(*numbers):
    joined = b"".join(number.to_bytes(32, "little") for number in numbers)
    return np.frombuffer(joined, np.uint8).reshape(-1, 32)


def row(text):
    return np.frombuffer(bytes.fromhex(text), np.uint8)


def random_rows(count, seed=0):
    return np.random.default_rng(seed).integers(256, size=(count, 32), dtype=np.uint8)


def by_cryptography(private_keys, peers):
    def one(private, peer):
        key = X25519PrivateKey.from_private_bytes(private.tobytes())
        try:
            return list(key.exchange(X25519PublicKey.from_public_bytes(peer.tobytes())))
        except ValueError:  # It refuses to give zeros.
            return [0] * 32

    return list(map(one, *np.broadcast_arrays(private_keys, peers)))


def is_on_curve(u):
    return pow(u**3 + A * u * u + u, P // 2, P) != P - 1


@pytest.fixture(autouse=True)
def _no_tables_yet():
    x25519._fixed_base.cache_clear()


@pytest.mark.parametrize("count", [1, ENOUGH_FOR_A_TABLE])
def test_the_rfcs_vectors(count):
    alice = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
    for scalar, u, expected in (
        (
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        ),
        (
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        ),
        (
            alice,
            "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
            "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
        ),
    ):
        assert (exchange(np.tile(row(scalar), (count, 1)), row(u)) == row(expected)).all()
    public = row("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a")
    assert (public_keys(np.tile(row(alice), (count, 1))) == public).all()


def test_the_rfcs_thousand_iterations():
    k = u = rows(9)
    for _ in range(1000):
        k, u = exchange(k, u), k
    assert k.tobytes().hex() == "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"


@pytest.mark.parametrize("count", range(18))
def test_batches_of_every_remainder(count):
    private, peers = random_rows(count, seed=count), random_rows(count, seed=99)
    public_keys(random_rows(ENOUGH_FOR_A_TABLE))
    assert public_keys(private).tolist() == by_cryptography(private, rows(9))
    for pair in (private, peers), (random_rows(1), peers), (private, random_rows(1)):
        secrets = exchange(*pair)
        assert (secrets.shape, secrets.dtype) == ((count, 32), np.uint8)
        assert secrets.tolist() == by_cryptography(*pair)


def test_a_point_of_small_order_gives_zeros_and_spoils_no_other_row():
    odd = rows(*SMALL_ORDERS, *(u + 2**255 for u in SMALL_ORDERS), *NOT_CANONICAL)
    peers = random_rows(3 * len(odd))
    peers[::3] = odd
    private = random_rows(len(peers), seed=1)
    secrets = exchange(private, peers)
    assert secrets.tolist() == by_cryptography(private, peers)
    assert (~secrets.any(axis=1)).sum() == 2 * len(SMALL_ORDERS)


def test_a_fixed_base_may_be_any_point(monkeypatch):
    """Seven in eight of the curve's points have a part of small order, which a table must keep."""
    monkeypatch.setattr(x25519, "_ROWS_WORTH_A_TABLE", 1)
    private = np.vstack([random_rows(9), rows(0, 2**256 - 1)])
    points = [*SMALL_ORDERS, *range(2, 12), *NOT_CANONICAL[-6:]]
    for u in points:
        assert exchange(private, rows(u)).tolist() == by_cryptography(private, rows(u))
        table = x25519._fixed_base(rows(u).tobytes()).table_for(0)
        assert (table is not None) == is_on_curve(u % 2**255)
    assert {is_on_curve(u) for u in range(2, 12)} == {True, False}


# Runs of ones and zeros fill limbs to the brim, and carry all the way.
extremes = st.lists(st.integers(0, 255), max_size=4).map(
    lambda edges: sum((-1) ** i * 2**edge for i, edge in enumerate(edges)) % 2**256
)


@given(st.lists(st.tuples(extremes, extremes), min_size=2, max_size=9))
def test_keys_with_long_carries(pairs):
    private, peers = (rows(*numbers) for numbers in zip(*pairs, strict=True))
    assert exchange(private, peers).tolist() == by_cryptography(private, peers)


@given(st.lists(st.tuples(extremes, extremes), min_size=1, max_size=20))
def test_division_gives_the_least_residue(pairs):
    tops, bottoms = [top % 2**255 for top, _ in pairs], [bottom % P for _, bottom in pairs]
    quotients = curve25519.divide(rows(*tops).view("<u8"), rows(*bottoms).view("<u8"))
    expected = [top * pow(bottom, P - 2, P) % P for top, bottom in zip(tops, bottoms, strict=True)]
    assert quotients.tobytes() == rows(*expected).tobytes()


def test_a_long_batch_of_any_layout_is_left_as_it_was(monkeypatch):
    monkeypatch.setattr(x25519, "_ROWS_AT_ONCE", 7)
    private, peers = np.asfortranarray(random_rows(30)), random_rows(60, seed=1)[::-2, ::-1]
    private.flags.writeable = peers.flags.writeable = False
    assert exchange(private, peers).tolist() == by_cryptography(private, peers)


@pytest.mark.parametrize(
    ("private", "peers", "message"),
    [
        (bytes(32), rows(9), "private_keys must be a uint8 array .* not bytes"),
        (rows(1), rows(9).astype(int), "peers_public_keys must be a uint8 array .* not int64"),
        (rows(1)[:, :31], rows(9), r"private_keys .* not uint8 of shape \(1, 31\)"),
        (rows(1, 2), rows(1, 2, 3), "2 private keys and 3 public keys"),
    ],
)
def test_what_is_not_keys_is_refused(private, peers, message):
    with pytest.raises(ValueError, match=message):
        exchange(private, peers)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["+avx2,+avx512f", "+avx2", ""])
def test_the_paths_of_lesser_processors(features, tmp_path):
    host = binding.get_host_cpu_features()
    if not all(host.get(each[1:]) for each in features.split(",") if each):
        pytest.skip("this processor cannot run that path")
    files = __file__, __file__.replace("test_x25519", "test_hpke_batch")
    if features == "+avx2":  # It has four lanes, where others have eight.
        files += (__file__.replace("test_x25519", "test_prio3_vectors"),)
    numba = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    env = os.environ | numba | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-qx", "-m", "not slow", "-p", "no:cacheprovider"]
    subprocess.run([*command, *files], env=env, check=True)
