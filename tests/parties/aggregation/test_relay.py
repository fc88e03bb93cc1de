"""`relay` against its rule, applied to one message at a time."""

import random
from dataclasses import dataclass

import numpy as np
import pytest

from engine import scenario
from parties import aggregation
from parties.aggregation import collector
from parties.crypto.prio3 import Prio3Count
from parties.crypto.rows import as_bytes

DEVICES = 30


@dataclass(frozen=True, kw_only=True)
class Count(aggregation.Task):
    sensitivity = 1

    def make_vdaf(self):
        return Prio3Count(self.helpers)


PRIVACY = {"helper_keys": (b"a", b"b"), "epsilon": 1, "delta": 1e-6, "min_batch": 1}
TASK = Count(**PRIVACY)


def plain_relay(mail, quotas):
    passed, too_many = [], 0
    for device, quota in quotas:
        ids = []
        for payload in mail[device]:
            report = payload if isinstance(payload, bytes) else b""
            if report[:16] not in ids:
                ids.append(report[:16])
            if report[:16] in ids[:quota]:
                passed.append(report.hex())
            else:
                too_many += 1
    return [too_many, passed]


async def device(me, mail):
    for payload in mail:
        await me.send("analyst", "report", payload)


async def cohort(me, mail):
    places = [place for place, own in enumerate(mail) for _ in own]
    await me.send("analyst", "report", [each for own in mail for each in own], places)


async def helper(me):
    pieces, lot = [], 0
    while more := await me.recv("analyst", f"batch 0 lot {lot}"):
        pieces, lot = pieces + more, lot + 1
    return [piece.hex() for piece in pieces]


@pytest.mark.parametrize("in_cohorts", [DEVICES, 20, 0])
@pytest.mark.parametrize("given_as", [iter, np.array])
def test_it_keeps_each_quota_however_devices_are_cast(run, monkeypatch, in_cohorts, given_as):
    monkeypatch.setattr(collector, "lot_size", lambda _: 7)
    source = random.Random(in_cohorts)
    payloads = [bytes([id_]) * 16 + body for id_ in range(3) for body in (b"a", b"b")] + [b"x", 7]
    mail = [source.choices(payloads, k=source.randrange(6)) for _ in range(DEVICES)]
    quotas = [(each, source.randrange(4)) for each in source.sample(range(DEVICES), DEVICES - 3)]

    async def analyst(me):
        return await aggregation.relay(me, TASK, given_as(quotas))

    @scenario
    def story(script):
        if in_cohorts:
            script.cohorts("device", cohort, in_cohorts, {"mail": mail[:in_cohorts]}, 8)
        for number in range(in_cohorts, DEVICES):
            script.party(f"device-{number}", device, mail=mail[number])
        script.party("analyst", analyst)
        script.party("helper-0", helper)
        script.party("helper-1", helper)
        outcome = script.play()
        return [outcome["analyst"], outcome["helper-0"]]

    assert run(story)["result"] == plain_relay(mail, quotas)


def test_the_collector_and_the_helpers_agree_on_a_reports_shard():
    task = Count(shards=7, **PRIVACY)
    ids = np.random.default_rng(0).integers(256, size=(200, 16), dtype=np.uint8)
    assert task.helper_shards(ids).tolist() == list(map(task.shard_of, as_bytes(ids)))
