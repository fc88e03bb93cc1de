"""`script.servers` and `--link`: which link each pair of parties gets, and where that is said."""

import itertools
import math
import random

import pytest

import engine
from engine import BadInput, scenario
from engine.authoring.declarations import Declarations
from engine.backends.settings import Settings
from engine.cli.summary import summarise
from engine.core.network import LinkForEach
from tests.engine.report.pages import page_in

NETWORKS = {
    "ideal": (0, math.inf),
    "lan": (0.0005, 1e10),
    "wan": (0.04, 1e8),
    "mobile": (0.08, 5e6),
}
PARTIES = ["device-0", "device-1", "device-2", "helper-0", "helper-1", "analyst"]
NAMES = [*PARTIES, "device", "helper"]


def members(who):
    return [name for name in PARTIES if who in (name, name.partition("-")[0])]


def pairs(a, b):
    return [*itertools.product(members(a), members(b)), *itertools.product(members(b), members(a))]


def random_links(rng):
    """Random declarations and options, and beside them a plain table of every pair's link."""
    network = rng.choice([*NETWORKS, "mobile", "mobile"])
    table = dict.fromkeys(itertools.product(PARTIES, PARTIES), NETWORKS[network])
    servers = rng.sample(NAMES, rng.randrange(4))
    among = [name for who in servers for name in members(who)]
    if network == "mobile" and len(among) > 1:
        table |= dict.fromkeys(itertools.product(among, among), NETWORKS["wan"])

    def numbers():
        return rng.randrange(200) / 1000, rng.choice([1e3, 1e6, 1e9, math.inf])

    declared = []
    for _ in range(rng.randrange(4)):
        a, b = rng.choices(NAMES, k=2)
        one_way, each = rng.random() < 0.3, [numbers() for _ in members(a)]
        if rng.random() < 0.5:
            each = each[:1] * len(each)
            declared.append((a, b, *each[0], one_way))
        else:
            declared.append((a, b, *zip(*each, strict=True), one_way))
        own = dict(zip(members(a), each, strict=True))
        if not one_way:
            table |= {(other, name): own[name] for name in own for other in members(b)}
        table |= {(name, other): own[name] for name in own for other in members(b)}

    options = []
    for _ in range(rng.randrange(4)):
        a, b = rng.choices(NAMES, k=2)
        latency_s, rate = numbers()
        text, change = rng.choice(
            [
                ("mobile", NETWORKS["mobile"]),
                (f"wan:rate={rate}", (0.04, rate)),
                (f"rate={rate}:latency={latency_s}", (latency_s, rate)),
                (f"latency={latency_s}", (latency_s, None)),
                (f"rate={rate}", (None, rate)),
            ]
        )
        options.append(f"{a}:{b}:{text}")
        for pair in pairs(a, b):
            both = zip(table[pair], change, strict=True)
            table[pair] = tuple(old if new is None else new for old, new in both)

    declarations = Declarations(Settings(seed=1, network=network, link=options))
    declarations.cast.add_crowd("device", 3, workers=2, cohort_size=None)
    for name in PARTIES[3:]:
        declarations.cast.add_party(name)
    declarations.topology.servers += servers
    for link in declared:
        declarations.topology.add_link(*link)
    return declarations.world(b""), table


def test_every_pair_has_the_link_of_a_plain_table_and_none_is_below_the_least_latency():
    for seed in range(400):
        world, table = random_links(random.Random(seed))
        for (a, b), (latency_s, rate) in table.items():
            sender, receiver = world.cast.party(a), world.cast.party(b)
            roles = [world.cast.group(party).role for party in (sender, receiver)]
            link, _ = world.network.between(sender, roles[0], receiver, roles[1])
            if isinstance(link, LinkForEach):
                link = link.between(sender, receiver)
            found = link.latency_ns, link.bits_per_s or math.inf
            assert found == (round(latency_s * 1e9), rate), (seed, a, b)
            assert world.network.least_latency_ns <= link.latency_ns, (seed, a, b)


async def node(me):
    await me.send("hub", "ping", None)


async def hub(me):
    pings = [await me.next("node", "ping") for _ in range(3)]
    return {ping.sender: round(ping.arrived_s, 3) for ping in pings}


@scenario
def star(script, own_link: bool = False, servers: str = "hub,node-1"):
    script.servers(servers.split(","))
    script.crowd("node", node, 3)
    script.party("hub", hub)
    if own_link:
        script.link("node-1", "hub", 0.5)
    return script.play()["hub"]


@pytest.mark.parametrize(
    ("options", "arrivals_s", "said"),
    [
        ({"network": "lan"}, [0.001] * 3, "lan."),
        ({}, [0.08, 0.04, 0.08], "mobile; wan among hub, node-1."),
        ({"servers": "hub"}, [0.08] * 3, "mobile."),
        (
            {"own_link": True, "link": "hub:node-2:ideal"},
            [0.08, 0.5, 0],
            "mobile; wan among hub, node-1; the scenario's own where it sets them; "
            "--link hub:node-2:ideal.",
        ),
    ],
)
@pytest.mark.usefixtures("reports")
def test_members_of_one_crowd_differ_and_the_run_says_so(run, tmp_path, options, arrivals_s, said):
    record = run(star, out=tmp_path / "out", **{"network": "mobile", "workers": 1} | options)
    assert [record["result"][f"node-{index}"] for index in range(3)] == arrivals_s
    assert f"Links: {said}" in summarise(record, {})
    assert f"Links: {said}" in page_in(tmp_path / "out")["messages"]


def test_a_sweep_adds_a_varied_link_to_those_of_every_run(tmp_path):
    vary = {"link": ["", "node-0:hub:latency=2"]}
    table = engine.sweep(star, vary=vary, link="node:hub:latency=1", backend="local", out=tmp_path)
    assert list(table["virtual_time_s"]) == pytest.approx([1, 2], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("node:hub", "write it as A:B:wan"),
        ("node::wan", "write it as A:B:wan"),
        ("node:hub:wam", 'no network "wam".*wan'),
        ("node:hub:latncy=1", 'no key "latncy".*latency'),
        ("node:hub:latency=20ms", "not a number.*seconds"),
        ("node:hub:rate=1:rate=2", "given twice"),
        ("node:hub:latency=-1", "from 0 up"),
        ("node:hub:latency=nan", "finite"),
        ("node:hub:rate=0", "at least 1 bit"),
        ("node:hbu:wan", 'no party or role "hbu".*hub'),
    ],
)
def test_a_bad_link_is_refused(run, text, words):
    with pytest.raises(BadInput, match=f"--link {text}: .*{words}"):
        run(star, link=text)


def test_a_server_that_nobody_cast_is_an_error_on_any_network(run):
    assert 'no party or role "hbu"' in run(star, servers="hbu", network="ideal")["reason"]
