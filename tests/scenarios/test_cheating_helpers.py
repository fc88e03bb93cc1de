"""Helpers who cheat: what they gain where nothing checks them, and `nonce-checked`."""

import math
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine import BadInput, Party
from parties.aggregation.batch import Batch
from parties.crypto import and_proof
from parties.pam.nonce import checked, checked_mpc
from parties.pam.nonce.checked_mpc import CheckedMpc
from parties.pam.nonce.mpc import ThreePartyMpc
from parties.pam.population import Population
from parties.pam.variants import VARIANTS
from tests.scenarios import sum_adversaries

SMALL = {"devices": 40, "min_batch": 5, "features": 3, "test_fraction": 0, "audit": False}
CHECKED = SMALL | {"variant": "nonce-checked"}


def values(record, cheat):
    return [row["value"] for row in record["result"]["audit"] if row["party"].endswith(cheat)]


def has_released(mail, *helpers):
    return any(topic.endswith(" sum") and sender in helpers for sender, _, topic, _ in mail)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(1, 20),
    st.integers(1, 32),
    st.booleans(),
    st.integers(1, 3),
    st.sampled_from([0.01, 1, math.inf]),
)
def test_it_releases_what_nonce_xor_does(run, features, bits, centre, shards, epsilon):
    options = SMALL | {"features": features, "bits": bits, "centre": centre, "epsilon": epsilon}
    own = run("pam", **options | {"variant": "nonce-checked", "shards": shards})
    assert own["status"] == "ok", own["reason"]
    plain = run("pam", **options | {"variant": "nonce-xor"})
    assert own["result"]["released_sum"] == plain["result"]["released_sum"]


def test_many_proofs_in_a_batch(run, monkeypatch):
    monkeypatch.setattr(checked_mpc, "_BYTES_IN_A_PROOF", 200)
    monkeypatch.setattr("parties.aggregation.task._LOT_REPORTS", 15)
    assert run("pam", **CHECKED)["status"] == "ok"


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("variant", VARIANTS)
def test_bending_the_sum(run, mail, variant, shards):
    record = run(
        "pam", **SMALL, variant=variant, shards=shards, faults=["cheat:helper-1:1:bend-sum"]
    )
    if variant == "nonce-checked":
        assert record["status"] == "aborted"
        assert "the proof of helper-1's AND gates failed" in record["reason"]
        assert not has_released(mail, "helper-0", "helper-2")
    else:
        assert record["status"] == "check-failed"


@pytest.mark.parametrize("cheat", ["helper-0:1:read-labels", "helper-2-shard-1:1:bend-sum"])
def test_other_cheats_are_aborts_too(run, cheat):
    record = run("pam", **CHECKED, shards=2, faults=[f"cheat:{cheat}"])
    assert (record["status"], "AND gates failed" in record["reason"]) == ("aborted", True)


def test_the_proof_is_what_catches_a_flipped_gate(run, monkeypatch):
    monkeypatch.setattr(checked_mpc, "_holds", lambda *_: True)
    assert run("pam", **CHECKED, faults=["cheat:helper-1:1:bend-sum"])["status"] == "check-failed"


@pytest.mark.parametrize(("centre", "labels"), [(False, 800), (True, 700)])
def test_offsets_in_x_give_every_label(run, centre, labels):
    faults = ["cheat:helper-1:1:read-labels"]
    options = {"devices": labels, "test_fraction": 0, "centre": centre, "audit": True}
    record = run("pam", variant="nonce-zkp", faults=faults, **options)
    assert values(record, "+ helper-1") == [1]
    assert (record["status"], record["verdict"]) == ("ok", "leaks")
    assert record["result"]["exposed_count"] == labels
    assert any("the sum and the model are wrong" in each for each in record["warnings"])


@pytest.mark.parametrize(
    ("cheat", "options"),
    [("helper-0", {}), ("helper-0", {"centre": True}), ("helper-0-shard-0", {"shards": 2})],
)
def test_offsets_in_the_conversion_give_the_noiseless_sum(run, cheat, options):
    faults = [f"cheat:{cheat}:1:read-labels"]
    record = run("pam", variant="nonce-xor", devices=300, audit=True, faults=faults, **options)
    assert values(record, cheat)[-2:] == [1, 1]
    assert (record["status"], record["verdict"]) == ("ok", "leaks")


def test_only_the_helper_who_converts_can_read_so(run):
    with pytest.raises(BadInput, match="read-labels"):
        run("pam", **SMALL, variant="nonce-xor", faults=["cheat:helper-1:1:read-labels"])


def test_one_flipped_gate_is_caught_in_any_round(run, mail, monkeypatch):
    """The lie is consistent: the cheat keeps what it sends."""
    honest, rng = ThreePartyMpc._pass_back, np.random.default_rng(0)
    run("pam", **CHECKED)
    topics = [
        topic for sender, _, topic, _ in mail if sender == "helper-2" and topic.endswith("and")
    ]
    assert len(topics) > 15
    for target in topics:

        async def pass_back(self, topic, value, *rest, target=target):
            if topic == target and self._batch.helper == 2:
                value[np.unravel_index(rng.integers(value.size), value.shape)] ^= 1 << int(
                    rng.integers(8)
                )
            return await honest(self, topic, value, *rest)

        monkeypatch.setattr(ThreePartyMpc, "_pass_back", pass_back)
        mail.clear()
        assert "helper-2's AND gates failed" in run("pam", **CHECKED)["reason"]
        assert not has_released(mail, "helper-0", "helper-1")


@pytest.mark.parametrize("honest_from", [1, 2, 99])
def test_a_prover_cannot_make_up_for_a_wrong_gate(run, monkeypatch, honest_from):
    """It bends each G so that its sum is the claim, which only pushes the lie to the next step."""
    steps, error = count(), []
    honest_prove, honest_polynomial = CheckedMpc._prove, and_proof.polynomial
    field = and_proof.FIELD

    async def prove(self, gates):
        if self._batch.helper != 1:
            return await honest_prove(self, gates)
        u, v = and_proof.left_gates(*gates[0]), and_proof.right_gates(*gates[1, :3])
        error[:] = [8 * gates.shape[2] - and_proof.claim_of(honest_polynomial(u.products(v)), u)]
        self._batch.me.on_send(bend)
        return await honest_prove(self, gates)

    def bend(to, topic, payload):
        nonlocal added
        if topic.endswith("proof") and next(steps) < honest_from:
            added = field.zeros(len(payload) // 8)
            added[1] = field.vec(error)[0]
            return field.to_bytes(field.add(payload.view(field.dtype), added))
        return payload

    async def recv(me, sender, topic, *rest):
        heard = await honest_recv(me, sender, topic, *rest)
        if me.name == "helper-1" and topic.endswith("challenge"):
            error[:] = [and_proof.evaluate(added, int.from_bytes(heard))]
        return heard

    def holds(own, theirs):
        sums.append([(a + b) % field.modulus for a, b in zip(own[2:], theirs[2:], strict=True)])
        return honest_holds(own, theirs)

    added, sums, honest_recv, honest_holds = None, [], Party.recv, checked_mpc._holds
    monkeypatch.setattr(CheckedMpc, "_prove", prove)
    monkeypatch.setattr(Party, "recv", recv)
    monkeypatch.setattr(checked_mpc, "_holds", holds)
    record = run("pam", **CHECKED, faults=["cheat:helper-1:1:bend-sum"])
    assert "helper-1's AND gates failed" in record["reason"]
    assert not any(value for each in sums for value in each[:honest_from])


def test_a_wrong_challenge_is_caught_before_the_other_verifier_shows_anything(run, mail):
    record = run("pam", **CHECKED, faults=["tamper:helper-2:1:topic=*challenge"])
    assert "helper-0 and helper-1 hold different copies" in record["reason"]
    assert not any(sender == "helper-0" and topic.endswith("check") for sender, _, topic, _ in mail)


@pytest.mark.parametrize(
    "subject", ["keys", "shares", "and", "noise", "proof", "copies", "check", "sum"]
)
@pytest.mark.parametrize("label", [False, True])
def test_tampering_is_an_abort_whatever_the_labels(run, monkeypatch, subject, label):
    rows = Population.rows

    def alike(self, numbers):
        return rows(self, numbers)[0], np.full(len(numbers), label)

    monkeypatch.setattr(Population, "rows", alike)
    record = run("pam", **CHECKED, faults=[f"tamper:helper-1:1:topic=* {subject}"])
    assert record["status"] == "aborted"


def test_an_x_in_the_padding_never_comes_out(run, mail, monkeypatch):
    """There it would be summed without noise."""
    honest = ThreePartyMpc.replicate

    async def replicate(self, x, y, **kind):
        return await honest(self, x | np.uint8(self._batch.helper == 1), y, **kind)

    plain = run("pam", **CHECKED)["result"]["released_sum"]
    monkeypatch.setattr(ThreePartyMpc, "replicate", replicate)
    assert run("pam", **CHECKED)["result"]["released_sum"] == plain
    assert {len(payload[1]) for _, _, topic, payload in mail if topic.endswith(" sum")} == {
        2 * 3 * 16
    }


def test_a_neighbour_cannot_read_the_noise(run, mail):
    run("pam", **CHECKED | {"features": 64, "epsilon": math.inf})
    shares = [payload for _, _, topic, payload in mail if topic.endswith("noise")]
    assert [abs(np.unpackbits(each).mean() - 0.5) < 0.05 for each in shares] == [True] * 3


def test_a_cheats_own_noise_only_shifts_the_release(run, monkeypatch):
    honest = checked.draw_noise

    def draw_noise(me, task, size):
        return [each + 2**30 * (me.index == 1) for each in honest(me, task, size)]

    plain = run("pam", **CHECKED)["result"]["released_sum"]
    monkeypatch.setattr(checked, "draw_noise", draw_noise)
    assert run("pam", **CHECKED)["result"]["released_sum"] == [each + 2**30 for each in plain]


def test_a_veto_told_to_one_helper_alone_does_not_put_all_blame_on_it(run, monkeypatch):
    honest = Party.send

    async def send(me, to, topic, payload):
        if (me.name, to) == ("helper-1", "helper-0") and topic.endswith("readable"):
            payload = [payload[0], np.append(False, payload[1][1:])]
        await honest(me, to, topic, payload)

    monkeypatch.setattr(Party, "send", send)
    record = run("pam", **CHECKED)
    assert record["status"] == "aborted"
    assert "helper-1" in record["reason"]


def test_vetoes_of_two_different_reports_end_before_any_release(run, mail, monkeypatch):
    """The honest helpers then have as many reports as each other, but not the same ones."""
    honest = Batch.exchange

    async def exchange(self, subject, own, *rest):
        def veto(to, topic, payload):
            if topic.endswith("readable"):
                payload[1][int(to[-1])] = False
            return payload

        if (self.helper, subject) == (1, "readable"):
            self.me.on_send(veto)
        values = await honest(self, subject, own, *rest)
        if (self.helper, subject) == (1, "readable"):
            values[1][0] = False
        return values

    monkeypatch.setattr(Batch, "exchange", exchange)
    assert "accepted different reports" in run("pam", **CHECKED)["reason"]
    assert not has_released(mail, "helper-0", "helper-2")


@pytest.mark.parametrize("centre", [False, True])
def test_a_cheats_own_inputs_cannot_make_a_label_weigh_more(run, monkeypatch, centre):
    rows, replicate = Population.rows, ThreePartyMpc.replicate

    async def lie(self, x, y, **kind):
        if self._batch.helper == 1:
            x, y = x ^ np.random.default_rng(0).integers(256, size=x.shape, dtype=np.uint8), y ^ 1
        return await replicate(self, x, y, **kind)

    def result(label):
        def with_label(self, numbers):
            x, y = rows(self, numbers)
            return x, np.where(numbers == 0, label, y)

        monkeypatch.setattr(Population, "rows", with_label)
        record = run("pam", **CHECKED, centre=centre)
        assert record["status"] == "check-failed"  # The sum is wrong, and nobody aborts.
        return record["result"]

    monkeypatch.setattr(ThreePartyMpc, "replicate", lie)
    no, yes = result(False), result(True)
    assert 0 < math.dist(no["released_sum"], yes["released_sum"]) <= no["sensitivity"]


def test_a_restarted_helper_does_not_release_the_same_reports_again(run, mail):
    """With fresh noise each time, its releases could be averaged."""
    faults = ["crash:helper:1:topic=* sum:restart=30"]
    record = run(
        "pam",
        **SMALL,
        faults=faults,
        adversary=[f"publisher:{sum_adversaries.__file__}:hands_over_twice"],
    )
    assert "was restarted" in record["reason"]
    assert sum(topic.endswith(" sum") for _, _, topic, _ in mail) == 2
