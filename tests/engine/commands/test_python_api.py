"""The commands as functions, compared with the command line."""

import ast
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import engine
from engine import BadInput

LOCAL = {"backend": "local", "seed": 1}
SOURCE = """
from engine import scenario

BONUS = 0

async def device(me):
    await me.send("server", "value", int(me.random_bytes(1)[0]) + BONUS)

async def server(me, most):
    values = await me.gather("device", "value", timeout_s=5)
    assert max(values.values(), default=0) <= most, "too large"
    return len(values)

@scenario
def count(script, most: float = 1000, names: str | None = None, is_strict: bool = True):
    script.crowd("device", device, size=4)
    script.party("server", server, most=most)
    heard = script.play()["server"]
    script.check("all are heard", heard == 4 or not is_strict)
    return {"heard": heard, "rows": [{"names": names}], "audit": 1}

async def liar(me, honest):
    me.on_send(lambda to, topic, value: 5000)
    await honest()
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("count.py").write_text(SOURCE)
    return "count.py"


def notebook(source=SOURCE):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names["count"]


def files():
    return {path.name for path in Path().iterdir()} - {"__pycache__"}


def test_partysim_offers_what_engine_does_and_imports_no_pandas():
    code = """
import sys, engine, partysim
assert partysim.__all__ == engine.__all__
assert all(getattr(partysim, name) is getattr(engine, name) for name in engine.__all__)
assert not {"pandas", "cyclopts", "ray", "joblib"} & sys.modules.keys()
import runpy
sys.argv[1:] = ["run", "nothing"]
runpy.run_module("partysim", run_name="__main__")
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.returncode == 2, ended.stderr
    assert '"nothing" is neither' in ended.stderr


def test_verify_leaves_a_folder_only_if_asked(file):
    record = engine.verify(file, **LOCAL)
    assert (record["result"]["heard"], record["folder"], files()) == (4, None, {file})
    with pytest.raises(AssertionError, match="all are heard"):
        engine.verify(file, **LOCAL, faults="drop:device:1", out="kept")
    assert engine.replay("kept")["differences"] == []


def test_the_command_in_verifys_error_makes_the_same_run(file, partysim):
    given = {
        "backend": "local",
        "most": 999,
        "names": ["-a", "b, c"],
        "is_strict": False,
        "network": "wan",
        "faults": ["delay:device-0:0.5"],
        "machine": "server:down=1e4",
        "link": "device:server:latency=0.3",
        "adversary": "device-1:count.py:liar",
        "require": "heard>=1",
        "until": 50,
    }
    with pytest.raises(AssertionError) as caught:
        engine.verify(file, **given)
    text = str(caught.value)
    assert 'count.py", line 11, in server' in text
    assert files() == {file}

    again = json.loads(partysim(*shlex.split(text.splitlines()[-1])[1:], "--json")[1])
    assert f"error (seed {again['seed']})" in text
    first = engine.run(file, seed=again["seed"], **given)
    for key in ("options", "digest", "reason", *given.keys() & first.keys()):
        assert again[key] == first[key], key


def test_where_no_command_can_say_it_the_error_has_a_call(file):
    count = notebook()
    with pytest.raises(AssertionError) as caught:
        engine.verify(count, backend="local", most=-1)
    again = eval(str(caught.value).splitlines()[-1].strip(), {"engine": engine, "count": count})
    assert f"error (seed {again['seed']})\n{again['reason']}" in str(caught.value)


def test_pytest_shows_none_of_our_frames(file):
    with pytest.raises(AssertionError) as caught:
        engine.verify(file, **LOCAL, most=-1)
    assert [entry.path.name for entry in caught.traceback.filter(caught)] == [
        Path(__file__).name,
        file,
    ]


def test_a_sweep_leaves_nothing_and_takes_texts_too(file):
    table = engine.sweep(file, vary={"most": [-1, 1000]}, repeats=2, **LOCAL)
    assert table[["most", "seed", "status"]].to_numpy().tolist() == [
        [-1, 1, "error"],
        [-1, 2, "error"],
        [1000, 1, "ok"],
        [1000, 2, "ok"],
    ]
    assert files() == {file}
    for vary in ("most=-1,1000", ["most=-1,1000"], {"most": "-1,1000"}):
        assert engine.sweep(file, vary=vary, repeats=2, **LOCAL)["run"].equals(table["run"])


def test_the_function_and_the_command_go_on_with_each_others_sweep(file, partysim, mail):
    vary = {"most": [300], "until": [None, 9], "faults": [None, "drop:device:1"]}
    engine.sweep(file, vary=vary, backend="local", out="both")
    flags = ["--vary=most=300,400", "--vary=until=,9", "--vary=fault=,drop:device:1"]
    assert partysim("sweep", file, *flags, "--backend=local", "--out=both")[0] == 0
    table = engine.sweep(file, vary=vary | {"most": [300, 400]}, backend="local", out="both")
    assert len(mail) == 8 * 4
    saved = pd.read_csv("both/results.csv")
    assert list(table) == list(saved)
    assert list(table["digest"]) == list(saved["digest"])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"vary": {"mots": [1]}}, 'Did you mean "most"'),
        ({"mots": 1}, 'Did you mean "most"'),
        ({"fault": "drop:device:0.5"}, 'Did you mean "faults"'),
        ({"repeat": 2}, 'Did you mean "repeats"'),
        ({"vary": {"most": 1}}, "a list of values"),
        ({"vary": {"most": []}}, "would have 0"),
        ({"vary": {"seed": [1, 2]}}, "set twice"),
        ({"vary": [1]}, "Write vary as"),
        ({"repeats": 1.5}, "--repeats 1.5"),
    ],
)
def test_a_sweep_refuses(file, given, words):
    with pytest.raises(BadInput, match=words):
        engine.sweep(file, **LOCAL, **given)


def test_a_scenarios_own_option_wins_unless_it_is_set_apart():
    @engine.scenario
    def clash(script, repeats: int = 0, vary: int = 0, until: int = 0):
        return repeats

    assert list(engine.sweep(clash, repeats=3, **LOCAL)["result"]) == [3]
    assert list(engine.sweep(clash, repeats=2, options={"repeats": 3}, **LOCAL)["result"]) == [3, 3]
    with pytest.raises(BadInput, match=r'options=\{"vary"'):
        engine.sweep(clash, vary={"repeats": [1]}, **LOCAL)
    record = engine.verify(clash, until=2, options={"until": 3}, **LOCAL)
    assert (record["until"], record["options"]["until"]) == (2, 3)


def test_stress_gives_the_commands_account(file, partysim):
    found = engine.stress(file, seed=1, runs=10, jobs=1, out="kept")
    printed = json.loads(partysim("stress", file, "--seed=1", "--runs=10", "--jobs=1", "--json")[1])
    assert found["findings"]
    assert found["findings"] == printed["findings"]
    assert json.loads(Path("kept/stress.json").read_text()) == found
    with pytest.raises(BadInput, match="already holds"):
        engine.stress(file, out="kept")


def test_a_list_of_names_keeps_its_commas_and_replays(file):
    table = pd.DataFrame({"y": range(300), "x": 1.5, "a, b": range(300), 'c "d"': range(300)})
    table.to_csv("rows.csv", index=False)
    given = {"data": "rows.csv", "label": "y", "min_batch": 10, **LOCAL}
    listed = engine.verify("linreg", ignore=table.columns[2:], out="kept", **given)
    table[["y", "x"]].to_csv("fewer.csv", index=False)
    assert listed["digest"] == engine.verify("linreg", **given | {"data": "fewer.csv"})["digest"]
    assert engine.replay("kept")["differences"] == []


@pytest.mark.parametrize(
    ("old", "new"), [("BONUS = 0", "BONUS = 1"), ("timeout_s=5", "timeout_s=6"), ("<=", "<")]
)
def test_a_notebooks_sweep_goes_on_until_a_cell_changes(file, mail, old, new):
    engine.sweep(notebook(), out="kept", **LOCAL)
    tidied = f"# A comment\n{ast.unparse(ast.parse(SOURCE))}\nunused = 1"
    assert len(engine.sweep(notebook(tidied), repeats=2, out="kept", **LOCAL)) == 2
    assert len(mail) == 2 * 4
    with pytest.raises(BadInput, match="cells changed"):
        engine.sweep(notebook(SOURCE.replace(old, new)), repeats=2, out="kept", **LOCAL)


def test_a_notebooks_run_replays_only_with_its_scenario(file, partysim):
    engine.verify(notebook(), out="kept", **LOCAL)
    code, _, errors = partysim("replay", "kept")
    assert code == 2
    assert "defined in a notebook" in errors
    assert engine.replay("kept", scenario=notebook())["differences"] == []
    edited = notebook(SOURCE.replace("BONUS = 0", "BONUS = 1"))
    assert "cells changed" in engine.replay("kept", scenario=edited)["differences"][-1]


@pytest.mark.parametrize(
    ("result", "place"),
    [
        ({"heard": 4, "rows": [{}], "audit": 1}, "result.rows.0.names"),
        ({"heard": 4, "rows": [{"names": None}], "audit": 2}, "result.audit"),
        ({"heard": 3}, "result.heard"),
        ({"rows": []}, "result.rows"),
        ({"gone": None}, "result.gone"),
    ],
)
def test_a_replay_names_where_the_result_differs(file, result, place):
    Path("run.json").write_text(json.dumps(engine.verify(file, **LOCAL) | {"result": result}))
    (difference,) = engine.replay(".")["differences"]
    assert place in difference


def test_other_source_is_named_only_as_the_cause_of_a_difference(file):
    record = engine.verify(file, **LOCAL) | {"installed_sha256": "0" * 64}
    Path("run.json").write_text(json.dumps(record))
    assert engine.replay(".")["differences"] == []
    Path("run.json").write_text(json.dumps(record | {"digest": "0"}))
    assert "partysim's own source changed" in engine.replay(".")["differences"][-1]


def test_a_notebooks_scenario_is_stressed_in_other_processes(file):
    found = engine.stress(notebook(), seed=1, runs=10, jobs=2)
    from_file = engine.stress(file, seed=1, runs=10, jobs=1)
    assert found["findings"]
    assert found["endings"] == from_file["endings"]
