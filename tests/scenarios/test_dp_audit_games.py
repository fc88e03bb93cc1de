"""Each of dp-audit's games passes PAM as it is, and catches the weakness that it is for."""

from dataclasses import replace

import pytest

from engine import Script
from parties.aggregation.batch import Batch
from parties.attacks import games
from parties.crypto.prio3 import Prio3SumVec
from parties.pam import attribution, device, levels
from parties.pam.nonce import device as nonce_device
from parties.pam.nonce import helper as nonce_helper
from parties.pam.nonce.mpc import FIELD, ThreePartyMpc
from parties.pam.variants import VARIANTS

NONCE_VARIANTS = [name for name, variant in VARIANTS.items() if variant.has_masked_release]


@pytest.fixture
def play(run):
    return lambda **options: run(
        "dp-audit", **{"epsilon": 6, "trials": 60, "features": 2} | options
    )


def assert_caught(record):
    assert record["status"] == "check-failed", record["reason"]
    assert record["result"]["epsilon_lower_bound"] > record["result"]["epsilon_claimed"]
    assert record["verdict"] == "leaks"


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("game", ["cap", pytest.param("replay", marks=pytest.mark.slow), "bad-x"])
def test_pam_withstands_each_game(play, variant, game):
    record = play(variant=variant, game=game, trials=40)
    assert record["status"] == "ok", record["reason"]
    assert record["result"]["least_epsilon_caught"] is not None


@pytest.mark.parametrize("variant", ["no-nonce", "nonce-xor"])
def test_a_device_without_a_cap_is_caught(play, monkeypatch, variant):
    def watch_campaign(me, task, converts_after):
        return attribution.watch_campaign(me, replace(task, max_impressions=9), converts_after)

    for role in (device, nonce_device):
        monkeypatch.setattr(role, "watch_campaign", watch_campaign)
    assert_caught(play(variant=variant, game="cap"))
    assert play(variant=variant, trials=40)["status"] == "ok"


@pytest.mark.parametrize("forgets_after", ["lot", "batch"])
@pytest.mark.slow
def test_helpers_that_forget_reports_are_caught(play, monkeypatch, forgets_after):
    method = {"lot": "admit", "batch": "lots"}[forgets_after]
    honest = getattr(Batch, method)

    def forgetful(self, *arguments):
        self._counted.__init__()
        return honest(self, *arguments)

    monkeypatch.setattr(Batch, method, forgetful)
    assert_caught(play(game="replay", trials=200))


def test_a_device_whose_proof_fails_only_if_it_converted_is_caught(play, monkeypatch):
    clamp, encode = levels.clamp, Prio3SumVec.encode

    def encode_any(self, values):
        encoded = encode(self, values % 256)
        encoded[:, 0] += 2 * (values[:, 0] > 255)
        return encoded

    monkeypatch.setattr(levels, "clamp", lambda rows, k, bits: clamp(rows, k, bits + 1))
    monkeypatch.setattr(Prio3SumVec, "encode", encode_any)
    assert_caught(play(game="bad-x", epsilon=1, centre=False))  # Clipping would mend this X.


def test_helpers_that_ignore_the_publishers_proof_are_caught(play, monkeypatch):
    honest = nonce_helper.verify

    async def verify(*arguments):
        return (await honest(*arguments))[0], {}

    monkeypatch.setattr(nonce_helper, "verify", verify)
    monkeypatch.setattr("parties.crypto.prio3._zero_unless", lambda _, rows: rows)
    assert_caught(play(variant="nonce-zkp", game="bad-x"))


def test_helpers_that_read_a_bit_too_many_are_caught(play, monkeypatch):
    honest = levels.bit_planes
    monkeypatch.setattr(levels, "bit_planes", lambda rows, k, bits: honest(rows, k, bits + 1))
    assert_caught(play(variant="nonce-xor", game="bad-x", epsilon=8, trials=150))


@pytest.mark.parametrize("variant", NONCE_VARIANTS)
def test_a_release_without_its_mask_gives_every_label_away(play, monkeypatch, variant):
    options = {"variant": variant, "epsilon": 1, "features": 2}
    honest = play(**options, trials=40)
    assert (honest["status"], honest["result"]["labels_read_from_shares"]) == ("ok", 0)
    monkeypatch.setattr(ThreePartyMpc, "for_release", lambda _, share: FIELD.to_bytes(share))
    unmasked = play(**options, trials=44)
    assert_caught(unmasked)
    assert unmasked["result"]["labels_read_from_shares"] == 44


def test_a_test_that_cannot_refute_the_claim_says_so(play):
    record = play(epsilon=30, trials=40)
    assert record["result"]["least_epsilon_caught"] is None
    assert "too few trials" in record["warnings"][0]
    assert record["verdict"] == "untested"


@pytest.mark.slow
def test_enough_trials_clear_a_sound_mechanism(play):
    record = play(epsilon=1, trials=2000, features=1, bits=4)
    assert (record["status"], record["verdict"]) == ("ok", "clear")


def test_shares_that_give_nothing_away_do_not_vouch_for_the_noise(play):
    assert play(variant="nonce-xor", epsilon=1, trials=40)["verdict"] == "untested"


def test_no_noise_leaks_and_refutes_nothing(play):
    record = play(epsilon=float("inf"), trials=40)
    assert (record["status"], record["verdict"]) == ("ok", "leaks")


def test_verifying_batches_together_changes_no_release(play, monkeypatch):
    def releases():
        seen = []

        async def keep(*arguments):
            seen.append(await honest(*arguments))
            return seen[-1]

        monkeypatch.setattr(games, "collect", keep)
        record = play(trials=111)  # Two full lots, and a short one.
        return seen, record["result"], record["parties"]["helper-0"]["messages_sent"]

    honest = games.collect
    *together, fewer_messages = releases()
    monkeypatch.setattr(Script, "has_adversaries", True)
    *one_by_one, messages = releases()
    assert len(together[0]) == 111
    assert together == one_by_one
    assert (fewer_messages, messages) == (2 * 111 + 2 * 3, 4 * 111)
