import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from engine import BadInput
from engine.core.network import NETWORKS
from scenarios.secagg.machines import fitting_waits_s

ROUNDS = ["keys", "shares", "masked", "unmask"]
SMALL = {"devices": 30, "dimension": 5}


@pytest.fixture
def run(run):
    """The audit has tests of its own."""
    return partial(run, audit=False)


def table(tmp_path, text):
    (path := Path(tmp_path, "vectors.csv")).write_text(text)
    return path


def test_rows_are_added_up_with_their_signs(run, tmp_path):
    path = table(tmp_path, "name,steps,change\na,4000,-3\nb,12,5\nc,0,-2147483000\n")
    result = run("secagg", data=path, ignore="name")["result"]
    assert (result["counted"], result["sum"]) == (3, [4012, -2147482998])
    assert result["entry_names"] == ["steps", "change"]


@pytest.mark.parametrize(("topic", "is_counted"), [(each, each == "unmask") for each in ROUNDS])
def test_a_device_counts_if_its_masked_vector_came(run, tmp_path, topic, is_counted):
    path = table(tmp_path, "bit\n" + "".join(f"{2**n}\n" for n in range(20)))
    faults = [f"crash:device-{n}:0:topic={topic}" for n in (0, 7, 19)]
    record = run("secagg", data=path, faults=faults)
    missing = 0 if is_counted else 2**0 + 2**7 + 2**19
    assert (record["status"], record["result"]["sum"]) == ("ok", [2**20 - 1 - missing])
    assert 30 < record["result"]["ready_s"] < 31, "the server waits for a dropout only once"


@pytest.mark.parametrize("neighbours", [9, 10, 30])
def test_dropouts_in_every_round_of_a_sparse_graph(run, neighbours):
    faults = [f"crash:device-{n}:0:topic={topic}" for n, topic in enumerate(ROUNDS)]
    record = run("secagg", devices=31, neighbours=neighbours, threshold=4, faults=faults)
    assert (record["status"], record["result"]["counted"]) == ("ok", 28)
    assert list(record["result"]["heard"].values()) == [30, 29, 28, 27]


def test_too_few_shares_are_an_abort(run):
    faults = ["crash:device:0:topic=unmask:share=0.3"]
    record = run("secagg", **SMALL, neighbours=10, threshold=8, faults=faults)
    assert record["status"] == "aborted"
    assert "too few shares came" in record["reason"]


@pytest.mark.parametrize("topic", ROUNDS)
def test_one_dropout_too_many_aborts_before_the_server_asks_for_shares(run, mail, topic):
    options = SMALL | {"neighbours": 20, "threshold": 3}
    faults = [f"crash:device-{n}:0:topic={topic}" for n in range(10)]
    record = run("secagg", **options, faults=faults)
    assert record["status"] == "aborted"
    assert "10 of 30" in record["reason"]
    assert "--max-dropouts allows 9" in record["reason"]
    assert any(each[2] == "dropouts" for each in mail) == (topic == "unmask")
    assert run("secagg", **options, faults=faults[1:])["status"] == "ok"


@pytest.mark.parametrize("topic", ROUNDS[:3])
def test_devices_that_see_too_many_dropouts_reveal_nothing(run, mail, monkeypatch, topic):
    monkeypatch.setattr("parties.secagg.server._require_enough", lambda *_: None)
    faults = [f"crash:device-{n}:0:topic={topic}" for n in range(10)]
    run("secagg", **SMALL, neighbours=29, threshold=3, faults=faults)
    assert [each for each in mail if each[2] == topic]
    assert not [each for each in mail if each[2] == "unmask"]


def test_a_neighbour_that_is_listed_twice_gets_no_shares(run, tmp_path):
    (path := tmp_path / "twice.py").write_text(
        "async def twice(me, honest):\n"
        "    me.on_send(lambda to, topic, payload: [each[[0] * len(each)] for each in payload]\n"
        "        if topic == 'neighbours' else payload)\n"
        "    return await honest()\n"
    )
    record = run("secagg", **SMALL, adversary=[f"server:{path}:twice"])
    assert 'server sent a malformed "neighbours"' in record["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("network", ["ideal", "mobile"])
def test_the_default_wait_fits_a_long_vector_from_the_slowest_device(run, network):
    options = {"devices": 3, "dimension": 1_100_000, "machine": ["device:up=1e6"]}
    result = run("secagg", **options, network=network)["result"]
    assert (result["counted"], result["waits_s"]["keys"]) == (3, 30)
    assert result["ready_s"] > 35


@pytest.mark.parametrize(
    ("devices", "dimension", "neighbours"),
    [(10**6, 300, 20), (10**4, 30_000, 2000), (30, 10**7, 29)],
)
def test_the_default_waits_fit_the_largest_runs(devices, dimension, neighbours):
    sizes = [64, 132 * neighbours, 68 * neighbours + 4 * dimension, 33 * neighbours]
    waits_s = fitting_waits_s(devices, dimension, neighbours)
    for topic, size in zip(ROUNDS, sizes, strict=True):
        slowest_link = min(link.bits_per_s or math.inf for link in NETWORKS.values())
        assert waits_s[topic] > 8 * size * (1 / 1e6 + 1 / slowest_link + devices / 1e9) + 1


def test_a_given_wait_is_kept(run):
    record = run("secagg", devices=3, dimension=100_000, wait_s=0.1)
    assert 'silent or late on "masked" after 0.1 s' in record["reason"]


def test_what_is_said_of_a_table_does_not_show_one_more_row(run, tmp_path):
    said = []
    for rows in (31, 32):
        record = run("secagg", data=table(tmp_path, "steps\n" + "7\n" * rows), audit=True)
        parties = [row["party"] for row in record["result"]["audit"]]
        said.append((record["conclusion"]["useful"], parties))
    assert said[0] == said[1]


def test_given_values_stay_and_warn_if_they_fall_short(run):
    assert run("secagg", **SMALL)["warnings"] == []
    record = run("secagg", devices=100, neighbours=6, threshold=3)
    assert (record["result"]["neighbours"], record["result"]["threshold"]) == (6, 3)
    assert sum("fall short" in each for each in record["warnings"]) == 2


def test_what_a_device_sends_is_uniform_though_its_vector_is_zeros(run, tmp_path, mail):
    rows = [",".join(f"c{n}" for n in range(500)), *[",".join("0" * 500)] * 4]
    assert not any(run("secagg", data=table(tmp_path, "\n".join(rows)))["result"]["sum"])
    masked = np.array([payload for _, _, topic, payload in mail if topic == "masked"])
    for sent in (masked, masked.sum(axis=0, dtype=np.uint32)):
        assert stats.kstest(sent.ravel() / 2**32, "uniform").pvalue > 0.001


@pytest.mark.parametrize(("neighbours", "dimension"), [(10, 1000), (20, 10)])
def test_the_bytes_are_those_of_the_formulas(run, neighbours, dimension):
    record = run("secagg", devices=30, neighbours=neighbours, dimension=dimension)
    sent = {(row["party"], row["phase"]): row["bytes_sent"] / 30 for row in record["phases"]}
    formulas = {
        "device": [64, 64 * neighbours, 4 * dimension, 16 * neighbours],
        "server": [68 * neighbours, 68 * neighbours, neighbours, 0],
    }
    for party, sizes in formulas.items():
        for phase, size in zip(ROUNDS, sizes, strict=True):
            assert 0 <= sent[party, phase] - size <= 32, "only the encoding's headers are more"


LIAR = {"devices": 60, "neighbours": 10, "faults": ["cheat:server:1:ask-both"]}


def test_devices_do_not_answer_that_all_neighbours_of_one_dropped_out(run, mail):
    assert run("secagg", **LIAR, threshold=8)["status"] == "aborted"
    neighbours = next(each[3][0] for each in mail if each[1:3] == ("device-0", "neighbours"))
    answered = {sender for sender, _, topic, _ in mail if topic == "unmask"}
    assert answered
    assert answered.isdisjoint(f"device-{each}" for each in neighbours)


@pytest.mark.parametrize("topic", ROUNDS)
def test_a_malformed_message_names_its_sender(run, tmp_path, topic):
    (path := tmp_path / "garble.py").write_text(
        "async def garble(me, honest):\n"
        f"    me.on_send(lambda to, topic, payload: [1, 2] if topic == {topic!r} else payload)\n"
        "    return await honest()\n"
    )
    record = run("secagg", **SMALL, adversary=[f"device-3:{path}:garble"])
    assert record["status"] == "aborted"
    assert f'device-3 sent a malformed "{topic}"' in record["reason"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,4000000000\n2,400000000\n", '"b" could wrap'),
        ("a\n2147483647\n-5\n1\n", "could wrap"),
        ("a,b\n1,2\n3,4.5\n", 'line 3: the value in column "b" is not a whole'),
        ("a,b\n1,2\n3,\n", "is blank"),
        ("a,b\n1,red\n3,blue\n", "is not a number"),
        ("a,b\n1,2\n", "at least two rows"),
    ],
)
def test_a_table_that_cannot_be_added_up_is_refused(partysim, tmp_path, text, cause):
    code, _, errors = partysim("run", "secagg", "--data", table(tmp_path, text))
    assert code == 2
    assert cause in errors


@pytest.mark.slow
def test_ray_plays_the_same_run(run):
    options = SMALL | {"faults": ["drop:device:0.03"]}
    local, on_ray = (run("secagg", **options, backend=each) for each in ("local", "ray"))
    assert (on_ray["status"], on_ray["digest"]) == ("ok", local["digest"])


def test_a_first_row_of_numerals_is_not_lost_in_silence(run, tmp_path):
    (path := tmp_path / "vectors.csv").write_text("0,1,2\n1,1,0\n0,0,1\n")
    with pytest.raises(BadInput, match=r"line 1.*--no-header if it is data, and --header if"):
        run("secagg", data=path)
    assert run("secagg", data=path, header=True)["result"]["sum"] == [1, 1, 1]
    assert run("secagg", data=path, header=False)["result"]["sum"] == [1, 2, 3]
