"""The real helpers and devices, against a publisher and clients that the tests write."""

import math
from dataclasses import replace

import numpy as np
import pytest

from engine import Party, scenario, wire_size
from parties.aggregation.casting import merged_log
from parties.aggregation.collector import Lots, collect
from parties.crypto import hpke
from parties.crypto.derivation import Derivation
from parties.pam.casting import cast_pam_helpers
from parties.pam.device import devices
from parties.pam.task import Task

KEYS = [hpke.derive_key_pair(bytes([number])) for number in range(2)]
TASK = Task(
    variant="no-nonce",
    features=3,
    bits=4,
    epsilon=math.inf,
    delta=1e-6,
    max_impressions=1,
    min_batch=2,
    helper_keys=tuple(pair.public_key for pair in KEYS),
    campaign_s=10,
)


def make_reports(measurements, task=TASK, seed=0):
    rng = np.random.default_rng(seed)
    ids, rands, ephemerals = (
        rng.integers(256, size=(len(measurements), size), dtype=np.uint8)
        for size in (16, task.vdaf.rand_size, task.envelope.rand_size)
    )
    public, shares = task.vdaf.shard(task.id, np.array(measurements), ids, rands)
    return task.envelope.seal(ids, public, shares, ephemerals)


by_helper = TASK.envelope.split


@pytest.fixture
def submit(hand_over):
    return lambda *batches, task=TASK: hand_over(task, KEYS, batches)


def test_a_report_counts_once_in_its_lot_its_batch_and_later_batches(submit):
    task = replace(TASK, batches=2)
    a, b, c, d = make_reports([[1, 0, 0], [2, 0, 0], [4, 0, 0], [8, 0, 15]], task)
    first, second = [by_helper([a, a, b]), by_helper([b])], [by_helper([a, c, d, b, b])]
    result = submit(first, second, task=task)["result"]
    assert result["released"] == [[2, [3, 0, 0]], [2, [12, 0, 15]]]
    assert [rejected["replay"] for rejected in result["rejected"]] == [2, 3]


def test_a_batch_cannot_be_released_again_for_fresh_noise(submit):
    task = replace(TASK, batches=2, epsilon=1)
    lot = by_helper(make_reports([[1, 2, 3]] * 5, task))
    record = submit([lot], [lot], task=task)
    assert record["status"] == "aborted"
    assert "0 reports were accepted, and the minimum batch (min_batch) is 2" in record["reason"]
    assert "rejected: 5 replay" in record["reason"]
    assert record["parties"]["helper-0"]["messages_sent"] == 2 * 3 + 1


def test_damage_anywhere_makes_a_report_unreadable_and_does_not_shut_out_the_original(submit):
    a, b = make_reports([[1, 2, 3], [4, 5, 6]])
    damaged = [a[:at] + bytes([a[at] ^ 1]) + a[at + 1 :] for at in range(len(a))]
    header_size = 16 + TASK.vdaf.public_share_size
    transplanted = b[:header_size] + a[header_size:]
    junk = [None, 7, "text", [b""]]
    lots = [by_helper([*damaged, a[:-1], a[:20], b"", transplanted]), [junk, junk]]
    result = submit([*lots, by_helper([a, b])])["result"]
    assert result["released"] == [[2, [5, 7, 9]]]
    assert result["rejected"] == [{"unreadable": len(a) + 8, "bad-proof": 0, "replay": 0}]


@pytest.mark.parametrize(
    "change", [{"epsilon": 0.5}, {"delta": 1e-9}, {"min_batch": 50}, {"max_impressions": 2}]
)
def test_a_report_made_for_other_parameters_does_not_open(submit, change):
    record = submit([by_helper(make_reports([[1, 2, 3]] * 4, replace(TASK, **change)))])
    assert "rejected: 4 unreadable" in record["reason"]


def test_the_helpers_notice_being_given_different_reports(submit):
    reports = make_reports([[1, 2, 3]] * 3)
    for other in (reports[::-1], reports[:2]):
        record = submit([[by_helper(reports)[0], by_helper(other)[1]]])
        assert record["status"] == "aborted"
        assert "the publisher gave the helpers different reports" in record["reason"]


def test_a_report_that_passes_at_one_helper_only_is_rejected_by_both(submit, monkeypatch):
    """All ones satisfy the circuit under any joint randomness, even one for each helper."""
    vdaf, flp = TASK.vdaf, TASK.vdaf._flp
    ids, rands = np.ones((1, 16), np.uint8), np.arange(vdaf.rand_size, dtype=np.uint8)[np.newaxis]
    public, shares = vdaf.shard(TASK.id, np.full((1, 3), 15), ids, rands)
    lie = public ^ np.repeat(np.uint8([1, 0]), 32)
    derive = Derivation(vdaf.algorithm_id, flp, TASK.id)
    views = [derive.joint_rands(derive.joint_rand_seed(np.hsplit(p, 2))) for p in (public, lie)]
    helper_meas = derive.helper_meas_share(1, shares[1][:, :32])
    honest_wire = flp.valid.wire

    def wire_as_the_helpers_will_see_it(meas, _, num_shares, inputs):
        leader, other = np.empty_like(inputs), np.empty_like(inputs)
        honest_wire(vdaf.field.sub(meas, helper_meas), views[0], 2, leader)
        honest_wire(helper_meas, views[1], 2, other)
        inputs[:] = vdaf.field.add(leader, other)

    with monkeypatch.context() as patch:
        patch.setattr(flp.valid, "wire", wire_as_the_helpers_will_see_it)
        _, shares = vdaf.shard(TASK.id, np.full((1, 3), 15), ids, rands)
    started = [vdaf.verify_init(bytes(32), TASK.id, i, ids, lie, shares[i]) for i in range(2)]
    message, holds = vdaf.verifier_shares_to_message(TASK.id, [share for _, share in started])
    verdicts = [vdaf.verify_next(TASK.id, state, message)[1][0] for state, _ in started]
    assert (holds[0], verdicts) == (True, [True, False])

    crafted = TASK.envelope.seal(ids, lie, shares, rands[:, :64])
    result = submit([by_helper(crafted + make_reports([[1, 2, 3]] * 2))])["result"]
    assert result["released"] == [[2, [2, 4, 6]]]
    assert result["rejected"][0]["bad-proof"] == 1


@pytest.mark.parametrize(
    ("impression", "x"),
    [
        ([0, b"\xff" * 1000], [15, 15, 15]),
        ([0, b"\x80"], [1, 0, 0]),
        ([0, [300, -1, 2]], [0, 0, 0]),
        (None, [0, 0, 0]),
    ],
)
def test_a_bad_x_tells_the_publisher_nothing_of_y(run, impression, x):
    async def publisher(me):
        for _ in range(3):  # Two more than a device will report.
            await me.send("device", "impression", impression)
            await me.sleep(1000)
        seen = []
        for name in ("device-0", "device-1"):
            seen.append((await me.recv(name, "report"), me.now_s))
        lots = Lots(me, task)
        await lots.hand_over(by_helper([report for report, _ in seen]))
        await lots.close()
        more = [report async for report in me.inbox("device", "report")]
        looks = [(wire_size(report), time_s) for report, time_s in seen]
        return looks, more, await collect(me, task)

    task = replace(TASK, campaign_s=5000)

    @scenario
    def story(script):
        script.cohorts("device", devices, 2, {"converts_after": [(0,), ()]}, task=task)
        script.party("publisher", publisher)
        cast_pam_helpers(script, task, KEYS)
        return script.play()["publisher"]

    (converted, unconverted), more, released = run(story)["result"]
    assert converted == unconverted
    assert (more, released) == ([], [2, x])


@pytest.mark.parametrize(
    ("subject", "lie", "reason"),
    [
        ("verifiers", lambda _: 7, "helper-0 aborted: helper-1 sent a malformed"),
        ("verdicts", lambda said: [said[0], [True]], "helper-1 sent a malformed"),
        ("accepted", lambda said: [b"", [2, bytes(32)]], "the helpers accepted different reports"),
        ("accepted", lambda said: [b"", [3, said[1][1]]], "the helpers accepted different reports"),
        ("sum", lambda said: [3, said[1]], "sums over different numbers of reports"),
        ("sum", lambda said: [2, said[1][:-1]], "helper-1 released something that is not a share"),
    ],
)
def test_a_helper_that_lies_is_caught(submit, monkeypatch, subject, lie, reason):
    honest = Party.send

    async def send(me, to, topic, payload):
        lies = me.name == "helper-1" and topic.endswith(subject)
        await honest(me, to, topic, lie(payload) if lies else payload)

    monkeypatch.setattr(Party, "send", send)
    record = submit([by_helper(make_reports([[1, 2, 3]] * 2))])
    assert record["status"] == "aborted"
    assert reason in record["reason"]


def test_a_device_has_no_more_reports_counted_than_it_was_shown_impressions(with_devices):
    async def device(me):
        for report in make_reports([[15, 15, 15]] * (50 if me.index == 0 else 1), seed=me.index):
            await me.send("publisher", "report", report)

    assert with_devices(TASK, KEYS, device, 3) == [[45] * 3, {"too-many": 49}]


@pytest.mark.parametrize("min_batch", [6, 7])
def test_a_report_that_is_given_to_every_shard_counts_once(run, min_batch):
    task = replace(TASK, shards=3, min_batch=min_batch)
    lot = task.envelope.split(make_reports([[1, 2, 3]] * 6, task))

    async def publisher_shard(me):
        lots = Lots(me, task)
        for shard in range(3):
            await lots.hand_over(lot, shard)
        await lots.close()

    @scenario
    def story(script):
        script.party("publisher", collect, task=task)
        script.crowd("publisher-shard", publisher_shard, 3)
        cast_pam_helpers(script, task, KEYS)
        outcome = script.play()
        return outcome["publisher"], +merged_log(outcome, task).rejected

    record = run(story)
    if min_batch == 6:
        assert record["result"] == [[6, [6, 12, 18]], {"wrong-shard": 36, "replay": 12}]
    else:
        assert "6 reports were accepted" in record["reason"]
