"""How much hosts have to tell each other. That they decide rightly is tested by the reference."""

import pytest

from engine import scenario
from engine.backends import playing
from engine.backends.local import LocalBackend
from engine.core.leading import Lookahead
from tests.engine.casting import cast

REQUESTS = 200


async def device(me):
    await me.sleep(me.index)
    await me.send("server", "request", 0)
    await me.recv("server", "reply", timeout_s=0.5)


async def server(me):
    for _ in range(REQUESTS):
        await me.send((await me.next("device", "request")).sender, "reply", 1)


@scenario
def request_reply(script):
    script.crowd("device", device, size=REQUESTS)
    script.party("server", server)
    script.play()


@pytest.mark.parametrize(("workers", "parcels_each"), [(1, 2), (2, 3)])
def test_a_request_costs_only_its_reply_and_the_news_of_an_end(
    run, monkeypatch, workers, parcels_each
):
    backends = []

    def keep(*arguments):
        backends.append(LocalBackend(*arguments))
        return backends[0]

    monkeypatch.setattr(playing, "LocalBackend", keep)
    assert run(request_reply, workers=workers)["status"] == "ok"
    parcels = sum(station.parcels_sent for station in backends[0]._stations)
    assert parcels == pytest.approx(parcels_each * REQUESTS, abs=20)


def test_a_move_of_the_baton_does_not_go_through_all_hosts(run, monkeypatch):
    size, calls, limit = 100, [], Lookahead.limit

    async def neighbour(me):
        await me.send(f"p-{(me.index + 1) % size}", "x", 0)
        await me.next("p", "x")

    monkeypatch.setattr(Lookahead, "limit", lambda *each: calls.append(each) or limit(*each))
    story = cast(**{f"p_{number}": neighbour for number in range(size)})
    assert run(story, network="lan")["status"] == "ok"
    assert size <= len(calls) < 15 * size
