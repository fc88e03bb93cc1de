import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine import BadInput
from parties.aggregation import batch
from parties.pam import learning

SMALL = {"devices": 300, "features": 4, "test_fraction": 0}


@pytest.fixture
def pam(run):
    def pam(status="ok", **options):
        record = run("pam", audit=False, **({} if "data" in options else SMALL) | options)
        assert record["status"] == status, record["reason"]
        return record

    return pam


def test_with_no_options_it_learns_nearly_as_well_as_with_the_labels(run):
    record = run("pam")
    result = record["result"]
    assert (record["status"], result["accepted"]) == ("ok", 1600)
    assert result["auc"] > result["auc_nonprivate"] - 0.05 > 0.7
    assert 0.3 < result["log_loss"] < 0.6
    assert result["privacy"] == "ε = 1, δ = 1e-06 per row"
    assert result["sensitivity"] < math.sqrt(8) * 255 / 2  # That of the plain sum, halved.
    assert 4.22 < result["sigma"] / result["sensitivity"] < 4.23
    device = record["parties"]["device"]
    assert device["bytes_sent"] == 1600 * result["report_bytes"]
    assert device["bytes_received"] == 1600 * result["download_bytes"]


def test_the_release_carries_both_helpers_noise(pam):
    result = pam(devices=100, features=1000, bits=1)["result"]
    noise = np.subtract(result["released_sum"], result["true_sum"])
    assert stats.kstest(noise / (math.sqrt(2) * result["sigma"]), "norm").pvalue > 0.001
    assert stats.kstest(noise / result["sigma"], "norm").pvalue < 0.001
    assert min(result["released_sum"]) < 0
    assert result["auc"] is result["auc_nonprivate"] is result["log_loss"] is None


@pytest.mark.parametrize(
    ("cheat", "reason"),
    [("out-of-range", "bad-proof"), ("bad-proof", "bad-proof"), ("replay", "replay")],
)
def test_cheats_are_rejected_and_counted(pam, cheat, reason):
    result = pam(faults=[f"cheat:device:0.1:{cheat}"])["result"]
    assert {why: n for why, n in result["rejected"].items() if n} == {reason: 30}
    assert result["accepted"] == (300 if cheat == "replay" else 270)


def test_the_checks_fail_for_helpers_that_skip_their_work(pam, monkeypatch):
    def admit_all(self, ids, passes):
        self.log.accepted_ids += ids.tobytes()
        return np.ones(len(ids), bool)

    monkeypatch.setattr(batch.Batch, "admit", admit_all)
    faults = ["cheat:device:0.1:out-of-range", "cheat:device:0.1:replay"]
    assert list(pam("check-failed", faults=faults)["checks"].values()) == [False] * 3


FAULTS = [
    *(f"{kind}:device:0.1" for kind in ("drop", "duplicate", "corrupt")),
    *("delay:device-1:7200", "crash:device-2:0", "crash:device-3:1", "delay:helper:2.5"),
    *("duplicate:publisher:0.5", "duplicate:helper:1", "cheat:device:0.1:out-of-range"),
]


def test_faults_give_the_same_run_at_any_cohort_size_and_workers(pam):
    options = {"faults": FAULTS, "impressions": 2, "network": "mobile"}
    records = [pam(cohort=size, workers=n, **options) for size, n in ((1000, 1), (64, 3), (7, 2))]
    rejected = records[0]["result"]["rejected"]
    assert all(rejected[reason] > 20 for reason in ("unreadable", "bad-proof", "replay"))
    assert records[0]["crashed"] == ["device-2", "device-3"]
    for record in records[1:]:
        assert (record["result"], record["digest"]) == (records[0]["result"], records[0]["digest"])


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
def test_ray_gives_the_local_run(pam):
    options = {"faults": FAULTS, "devices": 2500, "test_fraction": 0.2}
    local, on_ray = pam(**options), pam(backend="ray", workers=2, **options)
    assert (on_ray["result"], on_ray["digest"]) == (local["result"], local["digest"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (
            {"min_batch": 301},
            "300 reports were accepted, and the minimum batch (--min-batch) is 301",
        ),
        ({"faults": ["drop:device:1"]}, "0 reports were accepted"),
        ({"faults": ["crash:helper-1:1"]}, "nothing came from helper-1"),
        ({"faults": ["corrupt:helper-0:1"]}, "nothing came from helper-0"),
        ({"faults": ["crash:publisher:5"]}, "nothing came from publisher"),
    ],
)
def test_clean_aborts(pam, options, reason):
    assert reason in pam("aborted", **options)["reason"]


def test_lost_reports_are_made_up_for(pam):
    options = {"devices": 3000, "features": 1, "epsilon": math.inf}
    whole, lossy = (pam(faults=faults, **options)["result"] for faults in ([], ["drop:device:0.5"]))
    assert lossy["accepted"] < 1600
    assert lossy["coefficients"] == pytest.approx(whole["coefficients"], abs=0.2)


def test_the_penalty_follows_the_noise_and_the_losses(pam, monkeypatch):
    options = {"devices": 1000, "features": 40, "bits": 2, "test_fraction": 0.5}
    cases = [options, options | {"epsilon": math.inf, "faults": ["drop:device:0.75"]}]
    tuned = [pam(**case)["result"]["log_loss"] for case in cases]
    monkeypatch.setattr(learning, "penalty_for_noise", lambda *_: 1.0)
    for case, log_loss in zip(cases, tuned, strict=True):
        assert log_loss < pam(**case)["result"]["log_loss"] - 0.05


TABLE = """user,age,site,bought,notes
u1,20,news,YES,a
u2,30,mail,no,b
u1,40,mail,True,c
u3,60,news,1,d
u1,50,news,yes,e
"""


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "ads.csv").write_text(TABLE)
    return {"data": path, "label": "bought", "test_fraction": 0, "min_batch": 1, "bits": 4}


def test_a_table_by_row(pam, table):
    result = pam(**table, ignore="notes, User", centre=False, epsilon=math.inf)["result"]
    assert result["feature_names"] == ["(constant)", "age", "site=mail", "site=news"]
    assert result["released_sum"] == result["true_sum"] == [60, 0 + 8 + 15 + 11, 15, 45]
    assert (result["sigma"], result["privacy"]) == (0, "none: no noise was added")


def test_a_table_by_device_counts_only_its_first_impressions(pam, table):
    result = pam(**table, ignore="notes", device="user", max_impressions=2, centre=False)["result"]
    assert (result["accepted"], result["true_sum"]) == (4, [45, 0 + 8 + 15, 15, 30])
    assert result["sensitivity"] == 2 * math.sqrt(4) * 15
    assert "per device" in result["privacy"]


def test_impressions_past_the_cap_change_nothing(pam, table):
    options = {"ignore": "notes,age", "device": "user", "max_impressions": 1, "epsilon": math.inf}
    capped = pam(**table, **options)["result"]
    table["data"].write_text("\n".join(TABLE.split()[line] for line in (0, 1, 2, 4)))
    assert pam(**table, **options)["result"] == capped


def test_a_column_of_many_categories_is_pointed_out(pam, table):
    table["data"].write_text("shelf,bought\n" + "".join(f"row {n},yes\n" for n in range(60)))
    assert "'shelf' is read as 60 categories" in " ".join(pam(**table)["warnings"])


def test_hashing_gives_that_many_features(pam, table):
    assert len(pam(**table, features=3)["result"]["released_sum"]) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "bougt"}, 'Did you mean "bought"'),
        ({"label": "site"}, "line 2"),
        ({"label": None}, "needs --label"),
        ({"ignore": "note"}, 'Did you mean "notes"'),
        ({"ignore": "user,age,site,notes"}, "no column left"),
        ({"device": "user"}, "go together"),
        ({"devices": 5}, "generated traffic"),
        ({"data": None}, "needs --data"),
        ({"test_fraction": 0.95}, "no device to train on"),
        *(({"epsilon": value}, "--epsilon") for value in (0, -1, math.nan)),
        *(({name: 0}, name.replace("_", "-")) for name in ("delta", "bits", "min_batch", "cohort")),
        ({"features": 10**6}, "--features"),
        ({"variant": "nonce"}, "--variant"),
    ],
)
def test_refusals(run, table, options, message):
    with pytest.raises(BadInput, match=message):
        run("pam", **table | options)


def test_the_bank_sample_against_pandas_and_its_replay(partysim, shared):
    path = shared / "data/bank/bank.csv"
    flags = ("--label", "y", "--ignore", "duration", "--test-fraction", "0", "--bits", "3")
    flags += ("--no-centre", "--no-audit")
    code, output, _ = partysim(
        "run", "pam", "--data", path, *flags, "--backend", "local", "--out", "out"
    )
    assert code == 0
    assert "per row" in output
    result = json.loads(Path("out/run.json").read_text())["result"]
    rows = pd.read_csv(path, sep=";").drop(columns="duration")
    converted = rows.pop("y") == "yes"
    x = pd.get_dummies(rows, prefix_sep="=").astype(float)
    expected = ((x - x.min()) / (x.max() - x.min()) * 7).round()[converted].sum().to_dict()
    sums = dict(zip(result["feature_names"], result["true_sum"], strict=True))
    assert sums == {"(constant)": 521 * 7, **expected}
    assert partysim("replay", "out")[0] == 0


def test_it_is_listed(partysim):
    assert ["pam", "Train"] in [line.split()[:2] for line in partysim("list")[1].splitlines()]


def test_a_cohort_that_cannot_fit_is_refused_before_any_work(run, monkeypatch):
    monkeypatch.setattr("scenarios.pam.script.generate_traffic", None)
    with pytest.raises(BadInput, match="Leave --cohort out"):
        run("pam", devices=200_000, features=4096, bits=32, cohort=10**6)


def test_a_run_does_not_import_scipys_slow_parts(tmp_path):
    """numba imports the bare package, which is quick."""
    code = (
        f"import sys, engine; engine.run('pam', backend='local', out={str(tmp_path)!r})"
        "\nassert not {'scipy.special', 'scipy.optimize', 'scipy.stats'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
