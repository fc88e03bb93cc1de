"""Waits on a whole crowd give the same as the plain way, and do not go through all its members."""

import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Abort, scenario
from engine.core.members import Others
from engine.core.receiving import Receiving
from engine.core.requests import Selector
from engine.core.unread import Unread, merge_unread
from tests.engine.casting import cast


@given(st.integers(0, 5), st.integers(1, 6), st.data())
def test_a_crowd_less_one_member_is_that_list(start, size, data):
    crowd = range(start, start + size)
    without = data.draw(st.sampled_from(crowd))
    others, plain = Others(crowd, without), [party for party in crowd if party != without]
    assert (list(others), others[1:]) == (plain, plain[1:])
    assert [others[place] for place in range(1 - size, size - 1)] == 2 * plain
    assert [party for party in range(12) if party in others] == plain


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("who", ["peer", [f"peer-{index}" for index in range(149, -1, -1)]])
def test_a_sparse_inbox_has_what_came_in_time_in_order(run, seed, who):
    rng = random.Random(seed)
    mail = [(rng.randrange(1, 150), rng.choice("xxy"), rng.choice([0, 0, 1])) for _ in range(9)]

    async def peer(me):
        for at_s in (0, 1):
            for number, (sender, topic, when_s) in enumerate(mail):
                if (sender, when_s) == (me.index, at_s):
                    await me.send("peer-0", topic, number)
            await me.sleep(1 - at_s)
        return [list(each) async for each in me.inbox(who, "x")] if me.index == 0 else None

    async def replayer(me, views):
        return views["peer-0"].replay()

    @scenario
    def story(script):
        script.crowd("peer", peer, 150)
        script.watch("peer-0")
        return [script.play()["peer-0"], script.audit("auditor", replayer, ["peer-0"])]

    in_time = [(sender, n) for n, (sender, *rest) in enumerate(mail) if rest == ["x", 0]]
    in_time.sort(key=lambda each: each[0], reverse=who != "peer")
    expected = [[f"peer-{sender}", number] for sender, number in in_time]
    assert run(story, workers=3)["result"] == [expected, expected]


def test_a_failure_may_leave_an_inbox_waiting(run):
    async def reader(me):
        await me.sleep(5)
        return [each async for each in me.inbox("peer", "x")]

    async def peer(me):
        if me.index == 99:
            await me.sleep(1)
            raise Abort("no")

    story = cast(lambda script: script.crowd("peer", peer, 100), reader=reader)
    assert run(story)["reason"] == "peer-99 aborted: no"


def steps(monkeypatch, owner, method, play):
    """How many times as often that method is called for a crowd four times as large."""
    calls, original = [], getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: calls.append(1) or original(*given))
    assert play(100)["status"] == "ok"
    few = len(calls)
    assert play(400)["status"] == "ok"
    return (len(calls) - few) / few


def test_peers_that_read_their_inbox_ask_only_some_senders(run, monkeypatch):
    async def peer(me, n):
        await me.send(f"peer-{(me.index + 1) % n}", "x", 1)
        await me.sleep(1)
        assert len([each async for each in me.inbox("peer", "x")]) == 1

    def play(n):
        return run(cast(lambda script: script.crowd("peer", peer, n, n=n)))

    assert steps(monkeypatch, Receiving, "answer_receive", play) < 5


def test_serving_one_client_at_a_time_does_not_search_all_mail(run, monkeypatch):
    async def device(me):
        await me.send("server", "hello", 1)
        await me.send("server", "data", 1)

    async def server(me, n):
        for _ in range(n):
            await me.next((await me.next("device", "hello")).sender, ["data", "quit"])

    def play(n):
        def more(script):
            script.crowd("device", device, n)
            script.party("server", server, n=n)

        return run(cast(more))

    assert steps(monkeypatch, Selector, "matches", play) < 5


def test_peers_that_take_the_first_do_not_each_list_the_crowd(run):
    async def peer(me, n):
        await me.send(f"peer-{(me.index - 1) % n}", "x", 1)
        assert list(await me.gather("peer", "x", first=1)) == [f"peer-{(me.index + 1) % n}"]

    tracemalloc.start()
    try:
        assert run(cast(lambda script: script.crowd("peer", peer, 700, n=700)))["status"] == "ok"
        assert tracemalloc.get_traced_memory()[1] < 700 * 700 * 16
    finally:
        tracemalloc.stop()


def test_unread_mail_of_many_rounds_is_counted_alike_in_any_order():
    topics = [f"round {number}" for number in range(3000)] * 2
    hosts = [Unread(), Unread()]
    for place, topic in enumerate(random.Random(0).sample(topics, len(topics))):
        hosts[place % 2].add(topic)
    assert max(len(host.by_topic) for host in hosts) <= 1000
    rows = [(row["topic"], row["messages"]) for row in merge_unread("a", hosts)]
    assert rows == [*((each, 2) for each in sorted(set(topics))[:500]), ("(other topics)", 5000)]
