"""The earliest failure decides, nothing after it counts, and a timeout names its cause."""

from contextlib import suppress

import pytest

from engine import Abort, Timeout
from tests.engine.casting import cast, idle


def raises(error, at_s):
    async def program(me):
        await me.sleep(at_s)
        raise error

    return program


def test_the_earliest_decides_then_an_exception_then_casting(run):
    quits, fails = raises(Abort("no"), 1), raises(SystemExit(0), 1)
    assert run(cast(z=quits, y=raises(KeyError(), 1.001)))["reason"] == "z aborted: no"
    assert run(cast(z=quits, a=quits))["reason"] == "z aborted: no"
    assert run(cast(z=quits, y=fails, x=fails))["reason"].startswith("y raised SystemExit")


def test_what_a_party_sent_after_it_is_not_counted(run):
    async def ticker(me):
        for tick in range(12_000):  # More than the journal keeps on its last page.
            with me.phase("early" if tick < 9_000 else "late"):
                await me.send("quitter", "tick", b"")
                await me.sleep(1)

    story = cast(ticker=ticker, quitter=raises(Abort("no"), 7_000))
    record = run(story, faults=["delay:ticker:0.5"])
    assert (record["virtual_time_s"], record["digest"]) == (7_000, None)
    assert record["parties"]["ticker"]["messages_sent"] == 7_001
    assert [flow["messages"] for flow in record["flows"]] == [7_001]
    phases = [(row["phase"], row["messages_sent"], row["end_s"]) for row in record["phases"]]
    assert phases == [("early", 7_001, 7_000)]


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("network", ["ideal", "wan"])
def test_a_client_that_retries_for_ever_is_stopped(run, network, waits):
    async def client(me):
        while True:
            await me.send("server", "request", None)
            with suppress(Timeout):
                await (me.recv("server", "reply", timeout_s=1) if waits else me.sleep(1))

    record = run(cast(client=client, server=raises(KeyError(), 2.5)), network=network)
    assert record["reason"].startswith("server raised KeyError")
    assert record["parties"]["client"]["messages_sent"] == 3


async def publisher(me):
    for _ in range(2):
        await me.send("helper", "batch", None)
        for helper in ("helper-0", "helper-1"):
            await me.recv(helper, "sum", timeout_s=100)


async def helper(me):
    for _ in range(2):
        await me.recv("publisher", "batch", timeout_s=10)
        await me.send("publisher", "sum", None)


@pytest.mark.parametrize("network", ["ideal", "wan"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("drop:helper-1:1", 'for helper-1 on "sum" since'),
        ("drop:helper-0:1", "s. The last such message was lost."),
        ("crash:helper-1:0", " s. helper-1 had crashed."),
        ("delay:helper-0:50", 'for helper-0 on "sum" since 0 s.'),
    ],
)
def test_a_timeout_names_the_wait_that_was_stuck_first(run, network, fault, cause):
    story = cast(publisher=publisher, helper_0=helper, helper_1=helper)
    reason = run(story, network=network, faults=[fault])["reason"]
    assert reason.startswith('helper-0 timed out: nothing came from publisher on "batch"')
    when = "as early" if network == "ideal" and "delay" in fault else "first"
    assert f". Stuck {when} was publisher, waiting " in reason
    assert cause in reason


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("drop:publisher:1", ". The last such message was lost."),
        ("crash:publisher:0", ". publisher had crashed."),
        (
            "delay:publisher:50",
            '. Stuck as early was publisher, waiting for helper-0 on "sum" since 0 s.',
        ),
    ],
)
def test_a_timeout_says_what_became_of_its_own_message(run, fault, cause):
    story = cast(publisher=publisher, helper_0=helper, helper_1=helper)
    reason = run(story, faults=[fault])["reason"]
    assert (
        reason == f'helper-0 timed out: nothing came from publisher on "batch" within 10 s{cause}'
    )


def gives_up(sender, topic, *timeouts_s):
    """Waits so long each time, and fails at the last."""

    async def program(me):
        for timeout_s in timeouts_s[:-1]:
            with suppress(Timeout):
                await me.recv(sender, topic, timeout_s)
        await me.recv(sender, topic, timeouts_s[-1])

    return program


def test_a_party_that_would_fail_later_is_not_blamed_for_a_wait_that_is_over(run):
    async def sleeper(me):
        with suppress(Timeout):
            await me.recv("idle", "x", timeout_s=1)
        await me.sleep(100)
        raise KeyError

    record = run(cast(a=gives_up("sleeper", "y", 5), sleeper=sleeper, idle=idle))
    assert record["reason"] == 'a timed out: nothing came from sleeper on "y" within 5 s'


def test_a_message_lost_in_an_earlier_round_is_not_blamed(run):
    async def device(me):
        await me.send("server", "x", None)
        await me.recv("idle", "go")

    story = cast(
        a=gives_up("server", "y", 5), server=gives_up("device", "x", 1, 9), device=device, idle=idle
    )
    reason = run(story, faults=["drop:device:1"])["reason"]
    assert reason.endswith('Stuck as early was device, waiting for idle on "go" since 0 s.')


@pytest.mark.parametrize("machine", [[], ["client:up=1e9:down=1e9", "server:down=1e9"]])
@pytest.mark.parametrize("network", ["ideal", "wan"])
def test_a_client_that_never_waits_does_not_keep_a_server_from_failing(run, network, machine):
    sent, unread = [], []

    async def client(me):
        for tick in range(200):  # In place of for ever.
            await me.send("server", "tick", bytes(2**19))
            sent.append(tick)
            await me.sleep(1)

    async def server(me):
        for read in range(40):
            await me.next("client", "tick")
            await me.send("client", "never read", None)
            unread.append(len(sent) - read)
        raise KeyError

    record = run(cast(client=client, server=server), network=network, machine=machine)
    assert record["reason"].startswith("server raised KeyError")
    assert max(unread) < 20  # A window holds 8.
    assert len(sent) < 60


def test_a_crash_after_it_is_not_counted(run):
    async def late(me):
        await me.sleep(9)
        await me.send("quitter", "x", None)

    story = cast(late=late, quitter=raises(Abort("no"), 1))
    record = run(story, faults=["crash:late:1"])
    assert (record["crashed"], record["struck"]) == ([], {"crash:late:1": 0})
    assert record["parties"]["late"]["touched"] == 0
