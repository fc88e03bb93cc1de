"""Mail in columns gives what the same messages give one by one."""

import random
import tracemalloc
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from engine import DROP, Abort, Rows, Timeout, scenario
from engine.authoring.evaluation import evaluate
from engine.backends import playing
from engine.backends.local import LocalBackend
from engine.backends.settings import Settings
from engine.core.blocks import Blocks
from engine.core.clock import signed_ns, times_ns
from engine.core.codec import encode_message, encode_rows
from engine.core.one_shots import OneShots
from engine.core.randomness import DeviceStreams
from engine.core.wire import Wire
from tests.engine.casting import cast, idle
from tests.engine.core.test_against_reference import ShuffledBackend, account, use_columns_from

DEVICES = 30
FAULTS = [
    *(f"{kind}:{who}:0.2" for kind in ("drop", "duplicate", "corrupt") for who in "da"),
    *("jitter:d:0.5:share=0.3", "delay:a:0.3:to=d-7", "delay:d-3:1e30", "drop:d:1:topic=x:from=1"),
    *("partition:d:a:share=0.2", "partition:a:d-4", "crash:d:1:share=0.2", "crash:d-9:0"),
    *("crash:a:20:restart=0.5", "crash:b:12", "drop:d:1:topic=typo"),
]


def some_devices(rng):
    drawn = rng.choices(range(DEVICES), k=rng.choice([3, 25, 60]))
    return rng.choice([[*range(DEVICES)], sorted(drawn), sorted(drawn), drawn])


def random_story(rng):
    """The steps of the devices, and those of the servers `a` and `b`."""
    steps = {"d": [], "a": [], "b": []}
    for _ in range(rng.randint(2, 6)):
        server, topic, some = rng.choice("aab"), rng.choice("xxy"), some_devices(rng)
        pause = ("sleep", rng.choice([0, 0.1, 1, 3]))
        if rng.random() < 0.65:
            moments = rng.choice([None, None, [0, 0.05, 0.4, 1, 2.5], [0, 0, 1, 1e30]])
            at_s = moments and [rng.choice(moments) for _ in some]
            steps["d"].append(("send", server, topic, some, at_s, rng.choice([1, 3000])))
            read = rng.choice(["gather", "gather rows", "typed", "inbox", "inbox rows", "next"])
            meanwhile = rng.choice([None, None, "leave", "reply", "recv", "sleep"])
            timeout_s = rng.choice([0.2, 2, 2, 2, 2, 2, 2, None])
            steps[server] += [pause, (read, topic, some_devices(rng), timeout_s, meanwhile)]
        else:
            steps[server].append((rng.choice(["scatter", "broadcast"]), topic, some, None, None))
            steps["d"] += [pause, ("inbox", server, topic, some_devices(rng))]
    if rng.random() < 0.15:
        steps["b"].insert(rng.randint(0, len(steps["b"])), ("abort", None, None, None, None))
    return steps


async def devices(me, steps, heard):
    own = range(me.index, me.index + me.size)
    for number, (kind, *details) in enumerate(steps):
        with me.phase(f"step {number % 2}"):
            if kind == "sleep":
                await me.sleep(*details)
            elif kind == "send":
                server, topic, some, at_s, size = details
                rows = [row for row, device in enumerate(some) if device in own]
                places = [some[row] - me.index for row in rows]
                keys = me.random_bytes(size, places)
                payloads = [
                    "odd" if some[row] == 17 else key.tobytes()
                    for row, key in zip(rows, keys, strict=True)
                ]
                await me.send(server, topic, payloads, places, at_s and [at_s[row] for row in rows])
            else:
                server, topic, some = details
                places = [device - me.index for device in some if device in own]
                for place, *delivery in await me.inbox(server, topic, places):
                    heard.setdefault(f"d-{own[place]}", []).append(delivery)


async def server(me, steps, heard):
    for number, (kind, *details) in enumerate(steps):
        with me.phase(f"step {number}"):
            if kind == "sleep":
                await me.sleep(*details)
            else:
                got = await serve(me, kind, *details)
                heard.setdefault(me.name, []).append((got, me.now_s))


async def serve(me, kind, topic, some, timeout_s, meanwhile):
    match kind:
        case "scatter":
            return await me.scatter("d", topic, [[row, bytes(row)] for row in some], some)
        case "broadcast":
            return await me.send("d", topic, me.now_s)
        case "abort":
            raise Abort("enough")
        case "gather":
            return [*(await me.gather("d", topic, timeout_s)).items()]
        case "typed":
            with suppress(ValueError):
                return await me.gather([f"d-{each}" for each in some], topic, timeout_s, type=bytes)
        case "next":
            with suppress(Timeout):
                return await me.next("d", topic, timeout_s)
        case "inbox":
            return await read_inbox(me, topic, meanwhile)
        case _:
            is_gather = kind == "gather rows"
            rows = await (
                me.gather_rows("d", topic, timeout_s, members=some)
                if is_gather
                else me.inbox_rows("d", topic, some)
            )
            return rows.members.tolist(), rows.arrived_s.tolist(), rows.payloads


async def read_inbox(me, topic, meanwhile):
    got = []
    async for sender, payload in me.inbox("d", topic):
        got.append((sender, payload))
        if meanwhile == "reply":
            await me.send(sender, "y", len(got))
        elif meanwhile == "leave" and len(got) == 5:
            break
        elif meanwhile == "sleep" and len(got) == 5:
            await me.sleep(0.3)
        elif meanwhile == "recv" and len(got) == 5:
            with suppress(Timeout):
                got.append(await me.recv("d-11", topic, 0.1))
    return got


def play_story(seed, is_in_columns, monkeypatch, folder):
    rng, heard = random.Random(seed), {}
    steps, way = random_story(rng), random.Random(f"{seed} {is_in_columns}")
    declared = rng.sample(["secure", "links", "link", "down", "up", "service", *[""] * 9], 2)

    async def cohort(me):
        await devices(me, steps["d"], heard)

    async def party(me):
        await server(me, steps[me.name], heard)

    @scenario
    def story(script):
        script.party("a", party)
        script.cohorts("d", cohort, DEVICES, cohort_size=way.choice([11, 16, 1000]))
        script.party("b", party)
        if "secure" in declared:
            script.secure("a", "d")
        if "links" in declared:
            script.link("d", "a", np.arange(DEVICES) / 100, np.arange(1, DEVICES + 1) * 1e5)
        if "link" in declared:
            script.link("d-5", "a", 0.7, 1e4)
        if "down" in declared:
            script.machine("a", float("inf"), 1e6)
        if "up" in declared:
            script.machine("d-2", 1e5)
        if "service" in declared:
            script.service("a")
        script.play()

    use_columns_from(4 if is_in_columns else 10**6, monkeypatch)
    backend = way.choice([LocalBackend, lambda *cast: ShuffledBackend(*cast, way)])
    monkeypatch.setattr(playing, "LocalBackend", backend)
    options = {
        "network": rng.choice(["ideal", "lan", "mobile"]),
        "faults": rng.sample(FAULTS, rng.choice([0, 1, 1, 2, 3])),
        "until": rng.choice([None] * 5 + [1.5]),
    }
    settings = Settings(seed, "local", workers=way.randint(1, 3), **options)
    evaluation = evaluate(story, {}, settings, lambda: folder)
    assert evaluation.status != "error", evaluation.stop
    found = account(evaluation)
    if evaluation.status == "ok":
        phases = [row | {"cpu_s": 0, "most_cpu_s": 0} for row in evaluation.ending.phases]
        found |= {"phases": sorted(map(str, phases)), "warnings": evaluation.ending.warnings}
        found["heard"] = {name: own for name, own in heard.items() if "service" not in declared}
    return found


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 300), marks=pytest.mark.slow)], ids=str
)
def test_random_stories_end_alike_in_columns_and_one_by_one(seeds, monkeypatch, tmp_path):
    calls = Counter()

    def counted(method):
        def call(*arguments):
            calls[method.__name__] += 1
            return method(*arguments)

        return call

    monkeypatch.setattr(Wire, "carry_rows", counted(Wire.carry_rows))
    monkeypatch.setattr(Blocks, "offer", counted(Blocks.offer))
    for seed in seeds:
        before = calls.copy()
        plain = play_story(seed, False, monkeypatch, tmp_path)
        assert calls == before
        assert play_story(seed, True, monkeypatch, tmp_path) == plain, seed
    assert min(calls["carry_rows"], calls["offer"]) > 2 * len(seeds)


@pytest.mark.parametrize("seed", range(12))
def test_a_crowd_that_speaks_once_ends_alike_in_columns_and_one_by_one(seed, run, monkeypatch):
    rng = random.Random(seed)
    talkers = rng.choice([[], [], [5], range(0, 100, 9)])

    async def member(me):
        await me.sleep(me.rng.random())
        if me.index % 13:
            await me.send("a", "x", me.index)
        if me.index in talkers:
            await me.send(["a", "d-1"], "x", bytes(2000))

    async def server(me):
        early = await me.gather("d", "x", timeout_s=0.8)
        late = await me.gather_rows("d", "x", timeout_s=0.3, members=range(10, 90))
        return early, late.members, late.arrived_s, me.now_s

    story = cast(lambda script: script.crowd("d", member, 100), a=server)
    options = {"faults": rng.sample(FAULTS[:6:2] + FAULTS[6:12], seed % 3), "network": "mobile"}
    with monkeypatch.context() as patch:
        patch.setattr(OneShots, "are_allowed", lambda _: False)
        use_columns_from(10**6, patch)
        plain = run(story, **options)
    quick = run(story, workers=1 + seed % 3, **options)
    assert plain["status"] == "ok"
    for key in ("result", "digest", "flows", "unread", "warnings", "virtual_time_s"):
        assert quick[key] == plain[key]


def test_rows_that_a_party_leaves_unread_stay_ahead_of_later_ones(run):
    async def twice(me):
        await me.send(
            "server", "x", ["first"] * 10 + ["second"] * 10, [*range(10)] * 2, [0] * 10 + [2] * 10
        )

    async def server(me):
        await me.sleep(1)
        async for _ in me.inbox("device", "x"):
            break
        return [*(await me.gather("device", "x")).values()]

    story = cast(lambda script: script.cohorts("device", twice, 10), server=server)
    assert run(story)["result"]["server"] == ["second", *["first"] * 9]


def test_rows_of_several_calls_leave_each_device_in_order_of_time(run):
    async def out_of_order(me):
        await me.send("server", "x", ["a"] * 10, at_s=[1, 3] * 5)
        await me.send("server", "x", ["b"] * 10, at_s=[2] * 10)

    async def server(me):
        await me.sleep(5)
        rows = await me.inbox_rows("device", "x")
        return "".join(rows.payloads), rows.arrived_s.round().tolist()

    story = cast(lambda script: script.cohorts("device", out_of_order, 10), server=server)
    assert run(story)["result"]["server"] == ["abba" * 5, [1, 2, 2, 3] * 5]


def test_a_timeout_is_traced_to_a_lost_row(run):
    async def upload(me):
        await me.send("server", "x", range(10))

    async def server(me):
        await me.gather("device", "x", timeout_s=10)

    async def client(me):
        await me.recv("server", "y", timeout_s=1)

    story = cast(lambda script: script.cohorts("device", upload, 10), server=server, client=client)
    reason = run(story, faults=["drop:device-6:1"])["reason"]
    assert 'server, waiting for device-6 on "x"' in reason
    assert "was lost" in reason


def test_a_view_replays_a_party_that_scatters_and_reads_rows(run):
    async def answer(me):
        await me.sleep(1)
        asked = await me.inbox_rows("server", "question")
        await me.send("server", "answer", 2 * asked.stack(np.zeros(2))[0], asked.members)

    async def ask(me):
        me.on_send(lambda to, topic, payload: DROP if to == "device-3" else payload)
        await me.scatter("device", "question", np.arange(40.0).reshape(20, 2))
        me.on_send(None)
        await me.send("device", "thanks", None)
        rows = await me.gather_rows("device", "answer", timeout_s=5)
        return rows.members.tolist(), rows.stack(np.zeros(2))[0].sum()

    async def auditor(me, views):
        return views["server"].replay()

    @scenario
    def story(script):
        script.cohorts("device", answer, 20, cohort_size=10)
        script.party("server", ask)
        script.watch("server")
        return {
            "played": script.play()["server"],
            "replayed": script.audit("auditor", auditor, ["server"]),
        }

    result = run(story)["result"]
    assert result["played"] == [[*range(3), *range(4, 20)], 2 * (sum(range(40)) - 6 - 7)]
    assert result["replayed"] == result["played"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda me: me.scatter("device", "x", [1, 2]), "2 rows for 3 members"),
        (lambda me: me.scatter("device", "x", [1], [3]), 'indices in "device", from 0 to 2'),
        (lambda me: me.inbox_rows("device", "x", [True, False, True]), "holds indices"),
        (lambda me: me.gather_rows("server", "x"), '"server" is not a crowd'),
        (lambda me: me.gather_rows("devise", "x"), 'no party or role "devise"'),
    ],
)
def test_a_wrong_call_for_rows_says_what_is_wrong(run, call, words):
    async def mistaken(me):
        await call(me)

    story = cast(lambda script: script.cohorts("device", idle, 3), server=mistaken)
    assert words in run(story)["reason"]


@pytest.mark.parametrize(
    ("like", "values", "fitting"),
    [
        (bytes(2), [[97, 98]], [0]),
        (np.zeros(2, np.uint8), [[1, 2]], [1]),
        (np.zeros((1, 2), np.uint8), [[[3, 4]]], [2]),
        (0, [7], [3]),
        (0.0, [7, 0.5], [3, 4]),
        (False, [True], [5]),
        (b"", [[]], [7]),
    ],
)
def test_stack_takes_the_payloads_of_one_form(like, values, fitting):
    payloads = [b"ab", np.uint8([1, 2]), np.uint8([[3, 4]]), 7, 0.5, True, 2**70, b"", "ab"]
    rows = Rows(np.arange(9), np.zeros(9), [*map(encode_message, payloads)])
    stacked, fits = rows.stack(like)
    assert (stacked[fits].tolist(), np.flatnonzero(fits).tolist()) == (values, fitting)
    assert not stacked[~fits].any()
    assert len(Rows(np.arange(0), np.zeros(0), []).stack(like)[0]) == 0


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_side=0)))
def test_the_rows_of_an_array_are_encoded_as_each_would_be(array):
    with suppress(TypeError):  # Such as a lone complex number, which no message can hold.
        assert [*map(encode_message, array.T)] == [*encode_rows(array.T)]


@given(st.lists(st.floats(-1e10, 1e10) | st.floats(-1e40, 1e40) | st.integers(-9, 10**12)))
def test_a_column_of_times_is_each_time(seconds):
    assert times_ns(seconds).tolist() == [signed_ns(float(each)) for each in seconds]


def test_a_device_draws_from_aes_in_counter_mode():
    key, streams = bytes(range(32)), DeviceStreams(bytes(range(32)), range(100, 110))
    drawn = [*streams.draw(np.array([3, 4, 3]), 37), *streams.draw(np.array([4]), 37)]
    for row, (device, draw) in zip(drawn, [(103, 0), (104, 0), (103, 1), (104, 1)], strict=True):
        counter = device.to_bytes(4) + draw.to_bytes(8) + bytes(4)
        stream = Cipher(algorithms.AES(key), modes.CTR(counter)).encryptor()
        assert row.tobytes() == stream.update(bytes(37))


def test_a_link_that_carries_no_rows_takes_no_column(run):
    size = 1000

    async def to_own_peer(me):
        for place in range(me.size):
            await me.send(f"peer-{place}", "x", [0], [place])

    story = cast(
        lambda script: script.cohorts("device", to_own_peer, size, cohort_size=size),
        lambda script: script.crowd("peer", idle, size),
    )
    tracemalloc.start()
    try:
        assert run(story, network="lan")["status"] == "ok"
        assert tracemalloc.get_traced_memory()[1] < 6 * size**2
    finally:
        tracemalloc.stop()


def test_senders_who_trickle_in_are_not_asked_for_in_columns_each_time(run, monkeypatch):
    size, offers, offer = 400, [], Blocks.offer

    async def pass_on(me):
        if me.index:
            await me.recv(f"member-{me.index - 1}", "turn")
        await me.send(f"member-{(me.index + 1) % size}", "turn", None)

    async def server(me):
        return await me.gather("member", "x", timeout_s=100), me.now_s

    monkeypatch.setattr(Blocks, "offer", lambda *each: offers.append(each) or offer(*each))
    story = cast(lambda script: script.crowd("member", pass_on, size), server=server)
    assert run(story, workers=2)["result"]["server"] == [{}, 100]
    assert 0 < len(offers) < size / 10
