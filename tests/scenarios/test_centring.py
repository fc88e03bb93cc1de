"""`--centre` in `pam`, `dp-audit` and `linreg`: the sums, their sensitivity, and the gain."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parties.linreg import task as linreg
from parties.pam import centring
from parties.pam.nonce import helper
from parties.pam.task import Task
from parties.pam.variants import VARIANTS
from scenarios.linreg.scoring import true_sums

PRIVACY = {"helper_keys": (b"", b""), "epsilon": 1, "delta": 1e-6, "min_batch": 1}


@given(st.integers(1, 40), st.sampled_from([1, 2, 4, 8, 32]), st.integers(0, 2**32))
def test_no_x_takes_a_report_beyond_the_radius_or_out_of_range(features, bits, seed):
    rng, most = np.random.default_rng(seed), 2**bits - 1
    shape = {"features": features, "bits": bits, "max_impressions": 1, "campaign_s": 1}
    usual = (rng.random((9, features)) ** rng.integers(1, 9) * most).astype(np.uint32)
    task = Task(
        variant="no-nonce", clipping=centring.clip_around_means(usual, bits), **shape, **PRIVACY
    )
    corners = most * rng.integers(2, size=(20, features))
    x = np.vstack([usual, corners, task.worst_x(1), rng.integers(most + 1, size=(20, features))])
    yes, no = (task.measurements(x, np.full((len(x), 1), y)).astype(object) for y in (1, 0))
    assert ((yes - no) ** 2).sum(axis=1).max() <= task.sensitivity**2
    assert 0 <= yes.min() <= yes.max() <= most
    assert (no == no[0]).all()
    assert (
        replace(task, clipping=replace(task.clipping, radius=2 * task.clipping.radius)).id
        != task.id
    )


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_release_is_the_centred_sum(run, tmp_path, variant, shards):
    rows = [(0, 255, 1), (255, 0, 1), (51, 102, 1), (200, 7, 0)] * 3
    (data := tmp_path / "t.csv").write_text(
        "a,b,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in rows)
    )
    options = {"epsilon": np.inf, "test_fraction": 0, "min_batch": 1, "shards": shards}
    record = run("pam", variant=variant, data=data, label="y", **options)
    assert record["status"] == "ok"
    released = record["result"]["released_sum"]
    if VARIANTS[variant].has_nonce:
        assert released == [9 * 255, 3 * (2 * 306 - 3 * 255), 3 * (2 * 357 - 3 * 255)]
    else:
        # The centre is (126, 91) and the median norm 134.9. Only the first two rows are clipped.
        assert released == [9 * 34, 3 * (-82 + 110 - 75), 3 * (106 - 77 + 11)]


def test_clipping_does_not_inflate_a_rare_and_strong_feature(run, tmp_path):
    # With the feature, 4 in 5 convert, and without it 1 in 10. Its rows are clipped to a quarter.
    rows = "1,1\n" * 80 + "1,0\n" * 20 + "0,1\n" * 90 + "0,0\n" * 810
    (data := tmp_path / "t.csv").write_text("member,y\n" + rows)
    options = {"epsilon": np.inf, "test_fraction": 0, "audit": False}
    base, effect = run("pam", data=data, label="y", **options)["result"]["coefficients"]
    assert 1 / (1 + np.exp([-base, -base - effect])) == pytest.approx([0.1, 0.75], abs=0.06)


@pytest.mark.parametrize("variant", VARIANTS)
def test_centring_changes_only_the_noise(run, variant):
    options = {"variant": variant, "devices": 500, "features": 6, "epsilon": np.inf, "audit": False}
    plain, centred = (run("pam", centre=each, **options)["result"] for each in (False, True))
    assert centred["log_loss"] == pytest.approx(plain["log_loss"], abs=0.01)
    assert centred["auc_randomized_response"] == pytest.approx(plain["auc"], abs=1e-3)
    unit = 2 if VARIANTS[variant].has_nonce else 1
    assert centred["sensitivity"] / unit <= plain["sensitivity"] / 2


def test_the_constant_alone_has_the_sensitivity_of_a_count():
    clipping = centring.clip_around_means(np.full((9, 1), 255), bits=8)
    assert clipping.apply(np.zeros((1, 1), int)).tolist() == [[255]]
    assert clipping.radius == pytest.approx(255)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_dp_audit_holds_and_catches_half_the_noise(run, variant):
    options = {"variant": variant, "epsilon": 8, "trials": 400, "features": 4}
    record = run("dp-audit", **options)
    assert record["status"] == "ok"
    assert record["result"]["epsilon_lower_bound"] > 4
    assert run("dp-audit", faults=["cheat:helper:1:half-noise"], **options)["status"] != "ok"


def test_dp_audit_catches_helpers_that_trust_the_constant_column(run, monkeypatch):
    monkeypatch.setattr(helper, "_put_labels_first", lambda *_: None)
    options = {"variant": "nonce-xor", "epsilon": 8, "trials": 400, "features": 16}
    assert run("dp-audit", **options)["result"]["epsilon_lower_bound"] > 8


def test_dp_audit_catches_a_device_that_does_not_clip(run, monkeypatch):
    monkeypatch.setattr(centring, "_norms", lambda rows: np.full(len(rows), 150.0))
    options = {"epsilon": 8, "trials": 400, "features": 8}
    assert run("dp-audit", **options)["result"]["epsilon_lower_bound"] > 8


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_audit_rebuilds_labels_from_a_centred_release(run, variant):
    options = {"devices": 60, "features": 32, "epsilon": np.inf, "min_batch": 1}
    leaks = run("pam", variant=variant, centre=True, audit=True, **options)["result"]["audit"]
    assert [each["value"] for each in leaks if "rebuild" in each["attack"]] == [1]


@pytest.mark.parametrize("variant", ["nonce-zkp", "nonce-xor"])
def test_a_centred_release_without_its_mask_is_caught(run, monkeypatch, variant):
    unmasked = lambda _, additive: helper.FIELD.to_bytes(additive)  # noqa: E731
    monkeypatch.setattr(helper.ThreePartyMpc, "for_release", unmasked)
    options = {"variant": variant, "centre": True}
    assert run("dp-audit", trials=40, **options)["result"]["labels_read_from_shares"] == 40
    leaks = run("pam", devices=150, audit=True, **options)["result"]["audit"]
    assert [each["value"] for each in leaks if "share" in each["attack"]] == [1]


@pytest.mark.parametrize("features", [1, 2, 3])
def test_linreg_s_sensitivity_against_every_pair_of_rows(features):
    bounds = {"lows": (0,) * (features + 1), "spans": (3,) * (features + 1)}
    task = linreg.Task(bits=2, is_centred=True, **bounds, **PRIVACY)
    rows = np.array([*itertools.product(range(4), repeat=features + 1)], float)
    sums = np.array([true_sums(task, row[np.newaxis]) for row in rows])
    u = np.c_[2 * rows - 3, np.full(len(rows), 3)]
    assert sums[:, -1].tolist() == (u[:, -3] * u[:, -2]).tolist()
    farthest = np.linalg.norm(sums - sums[:, np.newaxis], axis=2).max()
    assert 0.94 * task.sensitivity < farthest <= task.sensitivity


def test_linreg_fits_the_same_without_noise_and_better_with_it(run):
    def results(**options):
        return [run("linreg", centre=each, **options)["result"] for each in (False, True)]

    plain, centred = results(devices=200, epsilon=np.inf)
    assert centred["coefficients"] == pytest.approx(plain["coefficients"])
    plain, centred = results(devices=1000, features=4, epsilon=2)
    assert centred["r2"] > plain["r2"]
