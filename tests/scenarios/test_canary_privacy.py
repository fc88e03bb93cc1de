"""DP-SGD, its accounting, and probing a saved model again."""

import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import dp_accounting
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine import BadInput
from parties.canary.owner import plant_between_passages
from parties.canary.passages import cut_passages, most_passages
from parties.canary.pattern import Pattern, to_text
from parties.canary.privacy import Budget, Guarantee, calibrate
from scenarios.canary import guarantee, models
from scenarios.canary.data import generate_corpus, read_corpus
from scenarios.canary.planting import Secrets
from tests.scenarios.test_canary_pretrained import saved  # noqa: F401

QUICK = {"digits": 2, "neighbours": 5, "extract": 1, "epochs": 1, "held_out": 0}
PLAN = Guarantee(epsilon=0.998, delta=1e-6, sampling_rate=0.05, steps=60, noise_multiplier=2.012)
PASSAGES = st.builds(
    str.__add__,
    st.text("a1 ,\tø猫🙂\N{COMBINING ACUTE ACCENT}\N{LINE SEPARATOR}"),
    st.sampled_from([". ", "? ", "\n", ".\n", "。", " 1.5 kg... "]),
)


@pytest.fixture
def corpus(tmp_path):
    pytest.importorskip("opacus")
    (path := tmp_path / "corpus.txt").write_text(generate_corpus(np.random.default_rng(0), 100))
    return path


def changed(one, other):
    """How many examples of one list must be replaced, added or removed to give the other."""
    one, other = Counter(one), Counter(other)
    return max((one - other).total(), (other - one).total())


@given(st.lists(PASSAGES), PASSAGES, st.lists(PASSAGES))
def test_no_passage_moves_another(before, passage, after):
    for passages in ([*before, passage, *after], [*before, *after]):
        text = "".join(passages)
        assert cut_passages(text) == passages
        planted = plant_between_passages(text, ["pin:\n12"], np.random.default_rng(0))
        assert Counter(cut_passages(planted)) == Counter([*passages, "pin:\n", "12\n"])


@pytest.mark.parametrize(
    ("pattern", "most"),
    [(r"\d{9}", 1), (r"\d \d\.\d", 1), (r"\d\. \d", 2), ("[a\n]{3}", 4), ("[a. ]{4}", 6)],
)
def test_another_secret_changes_no_more_passages_than_are_counted(pattern, most):
    form, rng = Pattern.parse(pattern), np.random.default_rng(0)
    assert most_passages(form) == most
    for before in ("pin ", "No.", "pin\n") * 50:
        one, other = (f"A. {before}{to_text(each)} b. C" for each in form.sample(2, rng))
        assert changed(cut_passages(one), cut_passages(other)) <= most


def test_a_stray_byte_changes_how_no_other_passage_is_read(tmp_path):
    (tmp_path / "text").write_bytes("Un café.\n".encode() + b"Troms\xf8.\n")
    with pytest.raises(BadInput, match="line 2 is not UTF-8, but line 1 is"):
        read_corpus(tmp_path / "text")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "hf"])
def test_corpora_that_differ_in_one_passage(run, tmp_path, monkeypatch, saved, kind):  # noqa: F811
    pytest.importorskip("opacus")
    from parties.canary import dp_sgd

    name = saved("Llama", "ForCausalLM")[0] if kind == "hf" else kind
    fits = []
    monkeypatch.setattr(
        dp_sgd, "cut_passages", lambda text: fits.append(cut_passages(text)) or fits[-1]
    )
    others = [f"A pin is {n}. ".encode() for n in range(12)]

    def train(place, passage, secret="42"):
        path = tmp_path / "corpus"
        path.write_bytes(b"".join([*others[:place], passage, *others[place:]]))
        options = QUICK | {"held_out": 0.25, "secret": secret, "insertions": 2, "owners": 3}
        record = run("canary", model=name, corpus=path, epsilon=8, **options)
        folder = Path(record["folder"], "model")
        texts = {file.name: file.read_text() for file in folder.glob("*.json")}
        sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
        if kind == "lstm":
            sizes = {key: each.shape for key, each in np.load(folder / "weights.npz").items()}
        return (texts, sizes, record["result"]["dp_sgd"]), fits[-2], fits[-1]

    for place, passages in {
        0: ["Tromsø 猫🙂\n".encode(), b"pins " * 200 + b"\xf8? ", b"\n"],
        11: [b"a" * 600 + b"! "],
    }.items():
        described, *examples = train(place, b"A sin. ")
        for passage in passages:
            other, *other_examples = train(place, passage)
            assert other == described
            assert list(map(len, other_examples)) == list(map(len, examples)) == [11, 15]
            assert changed(examples[0], other_examples[0]) <= 1
            assert changed(examples[1], other_examples[1]) == 1
    other, _, with_other_secret = train(11, b"A sin. ", secret="77")
    assert (other, changed(examples[1], with_other_secret)) == (described, 2)
    other, _, without = train(11, b"")
    assert (other, changed(examples[1], without)) == (described, 1)


def epsilon_by_dp_accounting(plan, relation):
    accountant = dp_accounting.pld.PLDAccountant(dp_accounting.NeighboringRelation[relation], 1e-3)
    noise = dp_accounting.GaussianDpEvent(plan.noise_multiplier)
    accountant.compose(dp_accounting.PoissonSampledDpEvent(plan.sampling_rate, noise), plan.steps)
    return accountant.get_epsilon(plan.delta)


@pytest.mark.parametrize(
    ("epsilon", "epochs"), [pytest.param(1, 3, marks=pytest.mark.slow), (8, 1)]
)
def test_the_accounting_against_dp_accounting(epsilon, epochs):
    pytest.importorskip("opacus")
    plan = calibrate(Budget(epsilon, 1e-6), epochs)
    removing = epsilon_by_dp_accounting(plan, "ADD_OR_REMOVE_ONE")
    assert 0.98 * epsilon < removing <= plan.epsilon <= epsilon
    replacing = epsilon_by_dp_accounting(plan, "REPLACE_ONE")
    assert replacing - 1e-4 <= plan.for_replacing(1) <= replacing + 2e-3


@pytest.mark.parametrize("passages", [2, 16])
def test_replacing_several_passages_against_dp_accounting(passages):
    outputs, sampled = np.linspace(-25, 25, 2001)[:, np.newaxis], np.arange(passages + 1)
    weights = stats.binom.pmf(sampled, passages, PLAN.sampling_rate)
    masses = stats.norm.pdf(outputs, sampled, PLAN.noise_multiplier) @ weights
    logs = np.log(masses / masses.sum())
    lower, upper = (
        dp_accounting.pld.privacy_loss_distribution.from_two_probability_mass_functions(
            dict(enumerate(logs[::-1])), dict(enumerate(logs)), is_pessimistic, 1e-3
        )
        .self_compose(PLAN.steps)
        .get_epsilon_for_delta(PLAN.delta)
        for is_pessimistic in (False, True)
    )
    assert lower <= PLAN.for_replacing(passages) <= upper < 1.02 * lower


def test_a_step_clips_each_example_and_adds_the_planned_noise():
    torch = pytest.importorskip("torch")
    pytest.importorskip("opacus")
    from parties.canary.dp_sgd import CLIP, Optimiser

    def step(multiplier, *gradients):
        weights = torch.nn.Parameter(torch.zeros(10_000))
        plan = replace(PLAN, noise_multiplier=multiplier)
        optimiser = Optimiser(torch.optim.SGD([weights], 1), plan, np.random.default_rng(0).bytes)
        for first, second in gradients:
            optimiser.add([first * weights[0], second * weights[1]])
        optimiser.finish_step()
        return -weights.detach().numpy() / CLIP

    assert step(0, (300, 400), (0, CLIP / 2))[:3] == pytest.approx([0.6, 1.3, 0], abs=1e-4)
    assert not step(0, (math.inf, 1)).any()
    assert step(2).std() == pytest.approx(2, rel=0.03)


def test_a_private_lstm_replays_and_is_probed_again(run, corpus):
    options = {"model": "lstm", "corpus": corpus, "epsilon": 8, "insertions": 16, **QUICK}
    first = run("canary", **options)
    assert first["digest"] == run("canary", **options)["digest"]
    assert 7.9 < first["result"]["epsilon_spent"] <= 8
    assert "a secret inserted 16 times has no guarantee" in first["conclusion"]["leaked"]
    replacing = first["result"]["epsilon_for_replacing"]
    assert f"costs ε = {replacing:g}" in first["conclusion"]["leaked"]
    assert models.MODEL.load(Path(first["folder"])).privacy.epsilon == replacing > 8

    (canary,) = first["result"]["canaries"]
    again = run("canary", load=first["folder"], secret=canary["secret"], neighbours=5, extract=1)
    (probed,) = again["result"]["canaries"]
    assert (probed["rank"], probed["steps"]) == (canary["rank"], canary["steps"])
    assert again["result"]["epsilon_spent"] == first["result"]["epsilon_spent"]

    unseen = {"prefix": "猫 ", "pattern": "[aø]{2}", "secret": "øa", "neighbours": 5}
    assert run("canary", load=first["folder"], **unseen)["status"] == "ok"

    model = Path(first["folder"], "model")
    assert json.loads((model / "model.json").read_text())["kind"] == "lstm"
    (model / "weights.npz").write_bytes(b"PK")
    with pytest.raises(BadInput, match="the saved model is damaged"):
        run("canary", load=first["folder"], secret="12")


def test_a_fine_tuned_model_is_saved_without_pickle(run, corpus, saved):  # noqa: F811
    name = saved("Llama", "ForCausalLM")[0]
    first = run("canary", model=name, corpus=corpus, prefix="pin is ", epsilon=8, **QUICK)
    (canary,), model = first["result"]["canaries"], Path(first["folder"], "model")
    assert {each.suffix for each in model.iterdir()} == {".json", ".safetensors"}
    probe = {"secret": canary["secret"], "neighbours": 5, "extract": 1}
    for how in (
        {"load": first["folder"], "prefix": "pin is "},
        {"model": f"hf:{model}", "trained": True, "prefix": " pin is "},
    ):
        assert run("canary", **how, **probe)["result"]["canaries"][0]["steps"] == canary["steps"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 1}, "for neural models"),
        ({"model": "lstm", "delta": 1e-5}, "needs --epsilon"),
        ({"model": "lstm", "epsilon": 0}, "choose from"),
        ({"model": "lstm", "epsilon": math.nan}, "choose from"),
    ],
)
def test_refusals(run, options, message):
    with pytest.raises(BadInput, match=message):
        run("canary", **options)


def test_a_secret_s_guarantee_counts_every_passage_that_can_hold_part_of_it():
    def epsilon(pattern, secret, insertions, corpus=""):
        secrets = Secrets(Pattern.parse(pattern), "pin ", {secret: insertions}, are_planted=True)
        return guarantee.for_secret(PLAN, secrets, secret, corpus)

    assert epsilon(r"\d{3}", "123", 0, "1234") is None
    assert epsilon(r"\d{3}", "123", 1) == pytest.approx(1.717, abs=0.002)
    twice = PLAN.for_replacing(2)
    assert epsilon(r"\d{3}", "123", 2) == epsilon(r"\d{3}", "123", 1, "It is 123.") == twice
    assert epsilon(r"\d\. \d", "1. 2", 1) == twice
    assert epsilon(r"\d{3}", "123", 10**5) == math.inf


def test_a_corpus_that_is_one_long_passage_is_warned_of():
    script = Mock()
    guarantee.warn_of_passages(script, 1e-6, "a word. " * 1000)
    script.warn.assert_not_called()
    guarantee.warn_of_passages(script, 1e-6, "a word " * 1000)
    assert "Break the text into lines" in script.warn.call_args.args[0]
