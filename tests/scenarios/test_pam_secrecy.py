"""In whole runs with the real clients, all that should hide something is fresh and random."""

from collections import Counter

import numpy as np
import pytest

from parties.aggregation.envelope import Envelope
from parties.crypto import hpke_batch
from parties.crypto.replicated import Masks
from parties.pam.population import Population
from parties.pam.variants import VARIANTS

NONCE_VARIANTS = [name for name, variant in VARIANTS.items() if variant.has_nonce]


@pytest.fixture
def pam(run, monkeypatch):
    """Three lots in which every X and every y is the same, so that any leak is a repeat."""

    def alike(_, numbers):
        return np.full((len(numbers), 16), 255, np.uint8), np.ones(len(numbers), bool)

    monkeypatch.setattr(Population, "rows", alike)
    monkeypatch.setattr("parties.aggregation.task._LOT_REPORTS", 100)

    def pam(variant):
        record = run("pam", variant=variant, devices=300, features=16, test_fraction=0, audit=False)
        assert record["status"] == "ok", record["reason"]

    return pam


def spy(monkeypatch, owner, name):
    honest, calls = getattr(owner, name), []

    def watched(*arguments):
        calls.append((arguments, honest(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, watched)
    return calls


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_seal_has_its_own_key_and_every_share_is_random(pam, monkeypatch, variant):
    calls, opened = spy(monkeypatch, hpke_batch, "seal_each"), spy(monkeypatch, Envelope, "open")
    pam(variant)
    keys = [enc for _, (encs, _) in calls for enc in encs]
    assert len(set(keys)) == len(keys) >= 600
    for helper in {arguments[2] for arguments, _ in opened}:
        shares = np.vstack([lot.shares for arguments, lot in opened if arguments[2] == helper])
        assert np.abs(np.unpackbits(shares[:, :8], axis=1).mean(axis=0) - 0.5).max() < 0.15


@pytest.mark.parametrize("variant", NONCE_VARIANTS)
def test_no_two_shares_of_the_same_x_are_alike(pam, mail, variant):
    pam(variant)
    lots = [lot for sender, _, topic, lot in mail if sender == "publisher" and " lot " in topic]
    assert len({share[-16:] for lot in lots for _, share in lot}) == 3 * 300


@pytest.mark.parametrize("variant", NONCE_VARIANTS)
def test_every_product_that_is_passed_on_has_a_mask_of_its_own(pam, mail, monkeypatch, variant):
    bits, elements = spy(monkeypatch, Masks, "zero_bits"), spy(monkeypatch, Masks, "common")
    pam(variant)
    uses = Counter((key, label) for (masks, label, _), _ in bits for key in masks.keys)
    uses.update((masks.keys[side], label) for (masks, side, label, *_), _ in elements)
    assert set(uses.values()) == {2}  # Once by each of the two helpers who hold the key.

    keys = Counter(label for _, label in uses)
    topics = {topic for _, _, topic, _ in mail if topic.endswith(("and", "reshare", "convert"))}
    assert len(topics) >= 6
    expected = {topic: 1 if topic.endswith("convert") else 3 for topic in topics}
    expected |= {"release": 3} if VARIANTS[variant].has_masked_release else {}
    assert {label: n for label, n in keys.items() if ": proof, " not in label} == expected
