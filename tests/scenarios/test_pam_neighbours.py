"""`pam` on two files that differ in one device's labels."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from engine import BadInput
from parties.pam.variants import VARIANTS

YES = [b"1", b"1.0", b"1,0", b"1,00", b" 1 ", "1\xa0".encode()]
NO = [b"0", b"0.0", b"0,0"]
WORDS = [b"yes", b"TRUE", b"No", b"false"]
OTHERS = [b"2,5", b"39.123", "nä".encode(), b"01/13/2024", b"a;b\nc"]
"""These are no labels, but with `--positive` they count as no."""


def write(path, first_label):
    """Each price could be thousands or thousandths, and each town's name is UTF-8."""
    rng = np.random.default_rng(0)
    lines = [b"user|price|town|seen|y"]
    for row in range(24):
        town = ("Zürich", "Åre", "Bern")[row % 3]
        cells = f"u{row // 2}|{rng.integers(1, 40)}.{rng.integers(100, 999)}|{town}"
        label = first_label if row < 2 else b"%d" % rng.integers(2)
        lines.append(f"{cells}|0{row % 9 + 1}/{row % 5 + 11}/2024|".encode() + b'"%b"' % label)
    path.write_bytes(b"\n".join(lines))
    return path


def saved(record):
    return json.loads(Path(record["folder"], "model/model.json").read_text())


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(YES + NO + WORDS + OTHERS),
    st.sampled_from([*VARIANTS]),
    st.booleans(),
    st.sampled_from([None, 5]),
)
@example(b"1,0", "no-nonce", True, None)
@example("nä".encode(), "nonce-xor", True, 5)
def test_one_devices_labels_move_only_the_sum(run, tmp_path, label, variant, centre, features):
    options = {"variant": variant, "centre": centre, "features": features, "label": "y"}
    options |= {"device": "user", "max_impressions": 2, "min_batch": 1, "test_fraction": 0}
    options |= {"positive": "1" if label in OTHERS else None}
    a, b = (run("pam", data=write(tmp_path / "t.csv", each), **options) for each in (b"0", label))
    assert (a["status"], b["status"]) == ("ok", "ok")
    assert a["result"].keys() == b["result"].keys()
    for key in ("feature_names", "columns", "accepted", "report_bytes", "sensitivity", "sigma"):
        assert a["result"][key] == b["result"][key]
    assert saved(a) | {"coefficients": None} == saved(b) | {"coefficients": None}
    moved = math.dist(a["result"]["true_sum"], b["result"]["true_sum"])
    assert moved <= a["result"]["sensitivity"]
    assert (moved > 0) == (label in [*YES, b"yes", b"TRUE"])


def test_a_stray_byte_in_a_label_cannot_rename_the_towns(run, tmp_path):
    with pytest.raises(BadInput, match="line 2 is not UTF-8"):
        run("pam", data=write(tmp_path / "t.csv", b"1\xa0"), label="y")


def test_the_saved_model_records_its_epsilon(run):
    options = {"devices": 20, "min_batch": 1, "features": 2}
    privacy = saved(run("pam", epsilon=0.5, delta=1e-7, impressions=2, **options))["privacy"]
    assert (privacy["epsilon"], privacy["delta"]) == (0.5, 1e-7)
    assert "one device's labels" in privacy["covers"]
    assert saved(run("pam", epsilon=math.inf, **options))["privacy"] is None


@pytest.mark.slow
def test_the_shared_page_does_not_show_one_person_more(run, reports, tmp_path):
    def page(rows, **options):
        lines = (f"{row % 7},{int(row % 7 > 3)}\n" for row in range(rows))
        (data := tmp_path / "t.csv").write_text("a,y\n" + "".join(lines))
        record = run("pam", data=data, label="y", **options)
        text = Path(record["folder"], "report.html").read_text()
        return record, re.sub(
            r"<svg.*?</svg>|<style.*?</style>|<[^>]*>", " ", text, flags=re.DOTALL
        )

    for rows in (1543, 1544):
        trained, text = page(rows)
        _, scored = page(rows, load=trained["folder"])
        assert "ROC curves" not in text
        assert f"{trained['result']['report_bytes']:,}" in text
        for count in (rows, trained["result"]["accepted"]):
            assert not re.search(rf"\b({count}|{count:,})\b", text + scored)
