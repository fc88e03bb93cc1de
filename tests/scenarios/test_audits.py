"""Each attack finds nothing where there is nothing, and beats a protocol that is weakened."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from parties.crypto import hpke
from parties.crypto.derivation import Derivation
from parties.pam import device
from parties.pam.nonce import device as nonce_device
from parties.pam.variants import VARIANTS
from scenarios.common.audit_scores import auc

NONCE_VARIANTS = [name for name, variant in VARIANTS.items() if variant.has_nonce]


@pytest.fixture
def pam(run):
    """Those who read every label. All others must do no better than chance."""

    def pam(**options):
        record = run("pam", devices=500, features=4, epsilon=8, test_fraction=0, **options)
        leaks = [leak for leak in record["result"]["audit"] if leak["attack"] == "guess labels"]
        assert all(0.6 < leak["chance"] < 0.9 for leak in leaks)
        assert all(leak["value"] in (leak["chance"], 1) for leak in leaks)
        readers = [leak["party"] for leak in leaks if leak["value"] == 1]
        ending = ("ok", "clear") if readers == ["all helpers"] else ("check-failed", "leaks")
        assert (record["status"], record["verdict"]) == ending, record["reason"]
        return readers

    return pam


def test_auc_is_that_of_scikit_learn():
    truth, scores = np.random.default_rng(0).integers([[2], [5]], size=(2, 200))
    assert auc(truth, scores + truth) == pytest.approx(roc_auc_score(truth, scores + truth))
    assert auc([True, True], [1, 2]) is None


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shards", [1, 2])
def test_only_all_helpers_together_learn_the_labels(pam, variant, shards):
    faults = ["corrupt:device:0.05", "duplicate:device:0.05"] * (shards - 1)
    assert pam(variant=variant, shards=shards, faults=faults) == ["all helpers"]


def test_a_helper_reads_shares_that_are_not_masked(pam, monkeypatch):
    honest = Derivation.helper_meas_share

    def zeros(*arguments):
        return np.zeros_like(honest(*arguments))

    monkeypatch.setattr(Derivation, "helper_meas_share", zeros)
    assert pam() == ["helper-0", "publisher + helper-0", "all helpers"]


@pytest.mark.parametrize("variant", NONCE_VARIANTS)
def test_a_helper_and_its_neighbour_must_not_hold_all_of_a_label(pam, monkeypatch, variant):
    def split_in_two(secret, random):
        return [random[:, :1], secret ^ random[:, :1], 0 * secret]

    monkeypatch.setattr(nonce_device, "split_bits", split_in_two)
    assert pam(variant=variant) == ["helper-0", "publisher + helper-0", "all helpers"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_publisher_sees_conversions_that_are_reported_late(pam, monkeypatch, variant):
    role = nonce_device if variant in NONCE_VARIANTS else device
    watch, send, labels = role.watch_campaign, role.send_reports, []

    async def watch_campaign(*arguments):
        labels[:] = (seen := await watch(*arguments)).labels
        return seen

    async def send_reports(me, task, reports, devices):
        for rows in (np.flatnonzero(np.equal(labels, y)) for y in (False, True)):
            await send(me, task, [reports[row] for row in rows], devices[rows])
            await me.sleep(1)

    monkeypatch.setattr(role, "watch_campaign", watch_campaign)
    monkeypatch.setattr(role, "send_reports", send_reports)
    assert pam(variant=variant) == ["publisher", "publisher + helper-0", "all helpers"]


def test_the_publisher_reads_a_label_that_is_neither_split_nor_sealed(pam, monkeypatch):
    monkeypatch.setattr("parties.crypto.hpke_batch._FEWEST", 10**9)
    monkeypatch.setattr(hpke, "seal_base", lambda _, __, ___, plain, ____: plain + bytes(48))
    monkeypatch.setattr(
        "parties.crypto.hpke_batch._open_one", lambda _, __, ___, enc, ct: (enc + bytes(ct))[:-48]
    )
    monkeypatch.setattr(nonce_device, "split_bits", lambda y, _: [0 * y, 0 * y, y])
    assert pam(variant="nonce-xor") == ["publisher", "publisher + helper-0", "all helpers"]


@pytest.mark.parametrize(
    "variant",
    [
        pytest.param(name, marks=[pytest.mark.slow] * variant.has_nonce)
        for name, variant in VARIANTS.items()
    ],
)
def test_half_the_noise_refutes_the_claim(run, variant):
    options = {"variant": variant, "epsilon": 8, "trials": 200, "features": 1}
    honest = run("dp-audit", **options)
    assert honest["status"] == "ok"
    assert 0 < honest["result"]["epsilon_clopper_pearson"] < honest["result"]["epsilon_lower_bound"]
    cheated = run("dp-audit", faults=["cheat:helper:1:half-noise"], **options)
    assert (cheated["status"], cheated["verdict"]) == ("check-failed", "leaks")


def test_one_helper_that_halves_its_noise_is_caught_by_allying_with_the_other(run):
    faults = ["cheat:helper-0:1:half-noise"]
    record = run("dp-audit", epsilon=8, trials=300, features=1, faults=faults)
    assert (record["status"], record["result"]["colluding_helper"]) == ("check-failed", "helper-1")


@pytest.mark.parametrize(("bound", "ending"), [(0.99, "ok"), (1.01, "check-failed")])
def test_a_bound_just_past_the_claim_both_fails_and_leaks(run, monkeypatch, bound, ending):
    monkeypatch.setattr("parties.attacks.epsilon.lower_bound", lambda *_: bound)
    record = run("dp-audit", trials=100, features=1)
    assert (record["status"], record["verdict"] == "leaks") == (ending, bound > 1)


def test_dp_audit_does_not_clear_an_epsilon_that_no_helper_keeps(run):
    record = run("dp-audit", trials=200, epsilon=0.01, faults=["cheat:helper:1:half-noise"])
    assert record["verdict"] == "untested"
    assert any("stated ε does not hold" in each for each in record["warnings"])
