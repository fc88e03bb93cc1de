"""`script.shards`: options that name a party cover the crowd that does its work."""

import pytest

from engine import BadInput
from engine.authoring.declarations import Declarations
from engine.authoring.shards import Sharded
from engine.backends.settings import Settings
from tests.engine.casting import EXAMPLES

SERVERS = ["publisher", "helper-0", "helper-1"]
SMALL = {"devices": 60, "features": 2, "min_batch": 5, "audit": False}


def world(advice="Ask for none.", **settings):
    declarations = Declarations(Settings(seed=1, backend="local", **settings))
    declarations.cast.add_crowd("device", 2, 1, None)
    for name in SERVERS:
        declarations.cast.add_party(name)
        declarations.cast.add_crowd(f"{name}-shard", 2, 1, None)
        declarations.shards.declared[name] = Sharded(f"{name}-shard", advice)
    return declarations.world(bytes(32))


@pytest.mark.parametrize("a", ["device", "device-1", "helper", *SERVERS])
@pytest.mark.parametrize("b", ["helper", *SERVERS])
def test_a_link_covers_the_shards_but_not_their_links_with_their_own_party(a, b):
    made = world(link=(f"{a}:{b}:latency=7",))
    cast, everyone = made.cast, range(len(made.cast.host_of))
    for one, other in ((one, other) for one in everyone for other in everyone if one != other):
        x, y = (cast.name(each).partition("-shard")[0] for each in (one, other))
        is_named = any(
            cast.party(p) in cast.resolve(a) and cast.party(q) in cast.resolve(b)
            for p, q in ((x, y), (y, x))
        )
        link, _ = made.network.between(one, cast.group(one).role, other, cast.group(other).role)
        assert (link.latency_ns == 7e9) == (is_named and x != y), (x, y)


def test_shards_divide_their_partys_bandwidth():
    made = world(machine=("helper:down=1e6:slowdown=3", "helper-1-shard-1:down=9"))
    shards = [made.cast.party(f"{name}-shard-1") for name in SERVERS]
    assert [made.network.downlinks[each] for each in shards] == [0, 500_000, 9]
    assert [made.network.slowdowns[each] for each in shards] == [1, 3, 3]
    assert not any(made.network.uplinks)


@pytest.mark.parametrize(
    "settings",
    [
        {"faults": ("crash:helper:3",)},
        {"link": ("publisher:helper-0:rate=1e6",)},
        {"adversary": (f"publisher:{EXAMPLES / 'sybil.py'}:sybil",)},
    ],
)
def test_what_cannot_cover_shards_is_refused_unless_they_were_asked_for(settings):
    with pytest.raises(BadInput, match=r'-shard" do the work of .* Ask for none'):
        world(**settings)
    made = world(advice=None, **settings)
    covered = made.adversaries.union(*(target.parties for target in made.faults))
    assert not any(made.cast.group(party).is_crowd for party in covered)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("drop:publisher:1:topic=impression", "aborted"),
        ("drop:device:1:to=publisher", "aborted"),
        ("partition:device:publisher", "aborted"),
        ("crash:helper-1:0:topic=*verifier*", "aborted"),
        ("drop:publisher:1:topic=w*s", "aborted"),
        ("drop:publisher:1:to=publisher-shard", "aborted"),
        ("drop:publisher:1:to=publisher", "ok"),
    ],
)
def test_a_fault_covers_the_shards_but_not_unasked_their_own_partys_mail(run, fault, status):
    assert run("pam", **SMALL, shards=2, faults=[fault])["status"] == status


def test_a_cheat_that_only_a_shard_can_play_goes_to_it(run):
    options = SMALL | {"variant": "nonce-xor", "shards": 2}
    by_party, by_shard = (
        run("pam", **options, faults=[f"cheat:{who}:1:read-labels"])
        for who in ("helper-0", "helper-0-shard-0")
    )
    assert by_party["digest"] == by_shard["digest"] != run("pam", **options)["digest"]


def test_pam_says_how_to_do_without_its_default_shards(run, monkeypatch):
    monkeypatch.setattr("scenarios.pam.script.default_shards", lambda _: 2)
    with pytest.raises(BadInput, match="Give --shards 1"):
        run("pam", **SMALL, faults=["crash:helper-0:2"])
