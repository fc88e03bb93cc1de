"""A run that cannot fit in memory is refused before its data is made."""

from contextlib import nullcontext

import numpy as np
import pytest

from engine import BadInput, scenario
from engine.backends.ray import memory
from parties.attribution.events import CONVERSION
from scenarios.attribution.traffic import expected_counts, generate_log


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr(memory, "import_ray", lambda: None)
    monkeypatch.setattr(memory, "measure", lambda: memory.Memory(2 * 10**9, 15 * 10**8))


@pytest.mark.parametrize(
    ("name", "options", "next_step", "cure"),
    [
        ("attribution", {"devices": 10**7}, "attribution.script.generate_log", "--devices"),
        ("pam", {"devices": 10**7}, "pam.script.generate_traffic", "--devices"),
        ("linreg", {"devices": 10**7}, "linreg.script.generate_rows", "--devices"),
        ("fedavg", {"devices": 10**7}, "fedavg.data.Examples.deal", "--devices"),
        ("secagg", {"devices": 10**5, "neighbours": 200}, "secagg.script._cast", "--neighbours"),
        ("psi", {"ids": 10**7}, "psi.script._generate", "fewer IDs"),
        ("psi", {"max_ids": 10**7}, "psi.script._generate", "--max-ids"),
        ("dp-audit", {"trials": 10**6}, "dp_audit.script.make_task", "--trials"),
    ],
)
def test_a_bundled_scenario_is_refused(run, monkeypatch, name, options, next_step, cure):
    monkeypatch.setattr(f"scenarios.{next_step}", None)
    with pytest.raises(BadInput, match=rf"needs about [\d.]+ GB .* has 2.0 GB\. .*{cure}"):
        run(name, **options)


@scenario
def hungry(script, gb: float, driver_gb: float = 0.0):
    script.require_memory(gb * 1e9, "Eat less.", driver_bytes=driver_gb * 1e9)


def test_a_tight_fit_is_warned_of_and_leaves_no_trace_in_the_record(run, capsys):
    assert run(hungry, gb=0.9)["status"] == "ok"
    assert not capsys.readouterr().err
    record = run(hungry, gb=2.0)
    assert (record["status"], record["warnings"]) == ("ok", [])
    assert "2.0 GB of memory, and this machine has 1.5 GB free" in capsys.readouterr().err
    with pytest.raises(BadInput, match=r"2\.1 GB .* Eat less\."):
        run(hungry, gb=2.1)


def test_ten_million_browsers_on_ray_do_not_fit_in_25_gb(run, monkeypatch):
    monkeypatch.setattr(memory, "measure", lambda: memory.Memory(25 * 10**9, 24 * 10**9))
    monkeypatch.setattr("scenarios.attribution.script.generate_log", None)
    with pytest.raises(BadInput, match=r"needs about 26\.9 GB"):
        run("attribution", devices=10**7, backend="ray")


@pytest.mark.parametrize(
    ("devices", "gb", "address"), [(10**7, 8, None), (10**8, 32, "127.0.0.1:1")]
)
def test_pam_at_scale_is_let_through(run, monkeypatch, devices, gb, address):
    def stop(*_):
        raise BadInput("It fits.")

    monkeypatch.setattr(memory, "measure", lambda: memory.Memory(gb * 10**9, gb * 10**9))
    monkeypatch.setattr("engine.commands.running.joined", lambda _: nullcontext())
    monkeypatch.setattr("scenarios.pam.script.generate_traffic", stop)
    with pytest.raises(BadInput, match="It fits"):
        run("pam", devices=devices, features=32, backend="ray", address=address)


def test_on_a_cluster_only_the_drivers_part_counts(run, monkeypatch):
    monkeypatch.setattr("engine.commands.running.joined", lambda _: nullcontext())
    cluster = {"backend": "ray", "address": "127.0.0.1:1", "gb": 100.0}
    assert run(hungry, driver_gb=0.5, **cluster)["status"] == "ok"
    with pytest.raises(BadInput, match=r"Besides its parties, this run needs about 3\.0 GB"):
        run(hungry, driver_gb=3.0, **cluster)


@pytest.mark.parametrize("impressions", [None, 0, 5])
def test_the_events_that_are_expected_are_those_generated(impressions):
    rows = generate_log(20_000, 8, impressions, np.random.default_rng(1)).events.rows
    counts = len(rows), np.sum(rows["bucket"] == CONVERSION)
    assert expected_counts(20_000, impressions) == pytest.approx(counts, rel=0.05)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("canary", {"corpus": "t.csv"}),
        ("disclosure", {"real": "t.csv", "synthetic": "t.csv", "known": "a", "sensitive": "y"}),
        ("vertical", {"owner": ["t.csv"], "labels": "t.csv", "label": "y", "id": "id"}),
    ],
)
def test_a_file_that_is_too_large_is_refused_once_read(run, monkeypatch, tmp_path, name, options):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(memory, "measure", lambda: memory.Memory(1000, 1000))
    monkeypatch.setattr(memory, "_SLIGHT_BYTES", 0)
    rows = (f"p{row},{row % 7},{row % 2}\n" for row in range(100))
    (tmp_path / "t.csv").write_text("id,a,y\n" + "".join(rows))
    with pytest.raises(BadInput, match=r"needs about .* Use (a part|fewer rows)"):
        run(name, **options)
