"""The warning of a column that all but determines the label."""

import math

import numpy as np
import pandas as pd
import pytest

from parties.tables import read_table
from parties.tables.values import read_values
from scenarios.common.giveaways import warn_of_giveaways

COUNT = 600
RNG = np.random.default_rng(0)
PAY = RNG.normal(size=COUNT)
BOUGHT = np.sort(RNG.random(COUNT) < 0.3)  # As in a file that is sorted by its label.
DAYS = pd.to_datetime(RNG.integers(19000, 20000, COUNT), unit="D")
PEOPLE = pd.DataFrame(
    {
        "id": [f"p{n}" for n in range(COUNT)],
        "city": RNG.choice(["Lima", "Oslo"], COUNT),
        "constant": 1,
        "visits": 3 * BOUGHT + RNG.normal(size=COUNT),
        "spend": PAY + RNG.normal(0, 0.1, COUNT),
        "paid_at": DAYS.where(BOUGHT),
        "receipt": np.where(BOUGHT, [f"r{n}" for n in range(COUNT)], ""),
        "score": BOUGHT + RNG.random(COUNT),
        "status": np.where(BOUGHT ^ (np.arange(COUNT) % 200 == 0), "paid", "open"),
        "tax": np.exp(PAY).round(3),
    }
)


@pytest.fixture
def named(caplog):
    table = read_table(PEOPLE)

    def named(labels, rows=None):
        warn_of_giveaways([read_values(table, name) for name in table.columns], labels, rows)
        return [message.split('"')[1] for message in caplog.messages]

    return named


def test_of_classes(named):
    assert named(BOUGHT) == ["paid_at", "receipt", "score", "status"]


def test_of_a_quantity(named):
    assert named(PAY) == ["tax"]


@pytest.mark.parametrize("labels", [np.zeros(COUNT, int), np.arange(COUNT) == COUNT - 1])
def test_too_few_of_a_class_tell_nothing(named, labels):
    assert named(labels) == []


def test_only_public_rows_have_a_say(named):
    is_public = np.arange(COUNT) % 2 == 0
    assert named(np.where(is_public, PAY > 0, BOUGHT), is_public) == ["tax"]


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [1, math.inf])
@pytest.mark.parametrize("name", ["pam", "linreg", "fedavg"])
def test_a_run_warns(run, name, epsilon):
    data = PEOPLE[["visits", "paid_at"]].assign(y=BOUGHT.astype(int))[::2]
    options = {"rounds": 1} if name == "fedavg" else {}
    record = run(name, data=data, label="y", epsilon=epsilon, min_batch=1, audit=False, **options)
    [warning] = [each for each in record["warnings"] if "gives the label away" in each]
    assert '"paid_at"' in warning


@pytest.mark.slow
def test_vertical_names_the_owner_and_matches_rows_by_id(run):
    people = PEOPLE.assign(y=BOUGHT.astype(int))[::4]
    owners = [people[["id", "visits"]], people[["id", "paid_at"]].sample(frac=1, random_state=0)]
    options = {"id": "id", "label": "y", "epochs": 1, "alone": False, "audit": False}
    record = run("vertical", owner=owners, labels=people[["id", "y"]], **options)
    [warning] = [each for each in record["warnings"] if "gives the label away" in each]
    assert '"paid_at" of owner-1' in warning
