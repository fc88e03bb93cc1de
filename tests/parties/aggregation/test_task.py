"""A task's ID follows from its parameters, including those that a subclass decides in code."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from parties import aggregation
from parties.crypto.moments import Prio3Moments
from parties.crypto.prio3 import (
    Prio3Count,
    Prio3Histogram,
    Prio3L1BoundSum,
    Prio3Sum,
    Prio3SumVec,
)
from parties.linreg.task import Task as LinregTask
from parties.pam.nonce.task import Task as NonceTask

PRIVACY = {"helper_keys": (b"a", b"b"), "epsilon": 1, "delta": 1e-6, "min_batch": 1}


def task(name="Survey", vdaf=None, field="choices", **attributes):
    members = {"make_vdaf": lambda _: vdaf or Prio3Histogram(2, 3), "sensitivity": 1} | attributes
    kind = type(name, (aggregation.Task,), {"__annotations__": {field: int}, **members})
    return dataclass(frozen=True, kw_only=True)(kind)(**PRIVACY, **{field: 3})


def test_renaming_the_class_keeps_the_id():
    assert task("Survey").id == task("Poll").id


def test_any_other_difference_changes_it():
    vdafs = [
        *(Prio3Count(2), Prio3Sum(2, 1), Prio3Sum(2, 5), Prio3Sum(2, 6)),
        *(Prio3Histogram(2, 4), Prio3Histogram(2, 3, chunk_length=7)),
        *(Prio3SumVec(2, 3, 5), Prio3SumVec(2, 3, 6), Prio3SumVec(2, 4, 5)),
        *(Prio3L1BoundSum(2, 3, 5), Prio3L1BoundSum(2, 3, 6)),
        *(Prio3Moments(2, 1, 5), Prio3Moments(2, 1, 6), Prio3Moments(2, 2, 5)),
    ]
    changes = {"choices": 4, "epsilon": 2, "min_batch": 2, "helper_keys": (b"b", b"a")}
    tasks = [
        task(),
        task(field="buckets"),
        task(sensitivity=2),
        task(recurs=True),
        task(collector="server"),
        *(task(vdaf=vdaf) for vdaf in vdafs),
        *(replace(task(), **{name: value}) for name, value in changes.items()),
    ]
    assert len({each.id for each in tasks}) == len(tasks)


@pytest.mark.parametrize(
    "plain",
    [
        LinregTask(lows=(0, 0), spans=(1, 1), bits=2, **PRIVACY),
        NonceTask(variant="", features=2, bits=2, max_impressions=1, campaign_s=1, **PRIVACY),
    ],
)
def test_centring_changes_it(plain):
    assert replace(plain, is_centred=True).id != plain.id


def test_few_devices_use_every_shard_and_many_keep_to_stripes():
    shards = replace(task(), shards=3).collector_shards(np.arange(10_000))
    assert shards[:7].tolist() == [0, 1, 2, 0, 1, 2, 0]
    assert np.array_equal(shards[1000:], np.repeat([1, 2, 0] * 3, 1000))
