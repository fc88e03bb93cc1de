"""Builds the network from a scenario's declarations, `--network`, `--link` and `--machine`."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import product
from typing import Any, TypeVar

from engine.authoring.shards import Shards
from engine.authoring.topology_options import (
    MACHINE_KEYS,
    LinkOption,
    Machine,
    parse_link,
    parse_machine,
    to_rate,
)
from engine.backends.settings import Settings
from engine.core.cast import Cast
from engine.core.clock import to_ns
from engine.core.network import NETWORKS, UNLIMITED, End, Link, LinkForEach, Network
from engine.core.party import Who
from engine.util.errors import BadInput

Numbers = float | Iterable[float]
"""One for all, or one for each member of a role."""
T = TypeVar("T")


class Topology:
    """Names are looked up only for the play, so they may be declared before they are cast."""

    def __init__(self, settings: Settings, shards: Shards) -> None:
        self.secure: list[tuple[str, str]] = []
        self.servers: list[str] = []
        self.servers_in_force: list[str] = []
        """Empty unless being servers gives them better links, once the network is built."""
        self.has_machine_limits = False
        """Whether any uplink or downlink has a rate, once the network is built."""
        self._default = NETWORKS[settings.network]
        self._shards = shards
        self._links: list[tuple[str, str, int | list[int], int | list[int], bool]] = []
        self._machines: list[Machine] = []
        self._link_options = [parse_link(text) for text in settings.link]
        self._machine_options = [parse_machine(text) for text in settings.machine]

    @property
    def has_own_links(self) -> bool:
        """Whether the scenario called `script.link`."""
        return bool(self._links)

    def add_link(
        self, a: str, b: str, latency_s: Numbers, bits_per_s: Numbers, one_way: bool
    ) -> None:
        self._links.append((a, b, _each(to_ns, latency_s), _each(to_rate, bits_per_s), one_way))

    def add_machine(self, who: Who, **numbers: Numbers) -> None:
        values = {key: _each(MACHINE_KEYS[key], each) for key, each in numbers.items()}
        self._machines.append(Machine(who if isinstance(who, str) else list(who), values))

    def network(self, cast: Cast) -> Network:
        """Refuses a name that nobody has."""
        network = Network(self._default)
        network.secure = {(cast.party_or_role(a), cast.party_or_role(b)) for a, b in self.secure}
        self._add_servers(network, cast)
        self._add_links(network, cast)
        for option in self._link_options:
            try:
                a, b = cast.party_or_role(option.a), cast.party_or_role(option.b)
            except ValueError as error:
                raise BadInput(f"--link {option.text}: {error}") from None
            for one, other in [(a, b), *self._ends_with_shards(cast, option)]:
                _change_links(network, cast, one, other, option)
                _change_links(network, cast, other, one, option)
        network.least_latency_ns = _least_latency_ns(network)
        if self._machines or self._machine_options:
            self._add_machines(network, cast)
            self.has_machine_limits = any(network.uplinks) or any(network.downlinks)
        return network

    def _ends_with_shards(self, cast: Cast, option: LinkOption) -> list[tuple[End, End]]:
        """The further links that the option covers. Those within one party are not among them."""
        sides = cast.resolve(option.a), cast.resolve(option.b)
        first, second = map(self._shards.among, sides)
        if first and second and ":rate=" in option.text:
            why = "their many links cannot share one rate"
            for side in sides:
                self._shards.refuse_unasked(side, f"--link {option.text}", why)
        ends: list[tuple[End, End]] = []
        for sharded, who, far in ((first, option.b, second), (second, option.a, first)):
            for party, (role, _) in sharded.items():
                whole = [cast.party_or_role(who)] if party not in far else cast.resolve(who)
                ends += [(role, end) for end in whole if end != party]
                ends += [(role, each.role) for other, each in far.items() if other != party]
        return ends

    def _add_servers(self, network: Network, cast: Cast) -> None:
        names = list(dict.fromkeys(self.servers))
        count = sum(len(cast.resolve(name)) for name in names)
        link = _best_of(self._default, NETWORKS["wan"])
        if count > 1 and link != self._default:
            network.servers = {cast.party_or_role(name) for name in names}
            network.among_servers = link
            self.servers_in_force = names

    def _add_links(self, network: Network, cast: Cast) -> None:
        links, declared = network.links, network.declared
        for a, b, latency_ns, rate, one_way in self._links:
            ends: tuple[End, End] = cast.party_or_role(a), cast.party_or_role(b)
            if isinstance(latency_ns, int) and isinstance(rate, int):
                links[ends] = len(declared)
                if not one_way:
                    links[ends[::-1]] = len(declared)
                declared.append(Link(latency_ns, rate))
            else:
                members = cast.resolve(a)
                latencies_ns, rates = (
                    _spread(each, len(members), a) for each in (latency_ns, rate)
                )
                # The way back comes first, so that within one role the sender's values win.
                if not one_way:
                    links[ends[::-1]] = len(declared)
                    declared.append(LinkForEach(members, latencies_ns, rates, is_by_sender=False))
                links[ends] = len(declared)
                declared.append(LinkForEach(members, latencies_ns, rates, is_by_sender=True))

    def _add_machines(self, network: Network, cast: Cast) -> None:
        count = len(cast.host_of)
        network.uplinks, network.downlinks = (array("q", [UNLIMITED]) * count for _ in range(2))
        network.slowdowns = array("d", [1]) * count
        columns: dict[str, array[Any]] = {
            "up": network.uplinks,
            "down": network.downlinks,
            "slowdown": network.slowdowns,
        }
        for who, values, option in self._machines + self._machine_options:
            try:
                members = cast.resolve_all(who)
            except ValueError as error:
                raise (BadInput(f"--machine {option}: {error}") if option else error) from None
            for key, own in values.items():
                for party, value in zip(members, _spread(own, len(members), who), strict=True):
                    columns[key][party] = value
            for party, (role, _) in self._shards.among(members if option else ()).items():
                shards = cast.crowd(role)
                for key, shard in product(values, shards):
                    value = columns[key][party]
                    # Together they have the party's bandwidth. No limit is 0, and stays so.
                    columns[key][shard] = value if key == "slowdown" else -(-value // len(shards))


def _best_of(one: Link, other: Link) -> Link:
    rates = one.bits_per_s, other.bits_per_s
    rate = UNLIMITED if UNLIMITED in rates else max(rates)
    return Link(min(one.latency_ns, other.latency_ns), rate)


def _change_links(
    network: Network, cast: Cast, sender: End, receiver: End, option: LinkOption
) -> None:
    """Declare every link from `sender` to `receiver` again, with the option's numbers in it."""
    # From the weakest claim to the strongest, since the last declaration wins.
    before: list[tuple[End | None, End | None, Link | LinkForEach]]
    before = [(sender, receiver, network.default)]
    if option.latency_ns is None or option.bits_per_s is None:
        senders, receivers = (
            {_common(cast, end, server) for server in network.servers} for end in (sender, receiver)
        )
        before += [(a, b, network.among_servers) for a in senders for b in receivers]
        before += [
            (_common(cast, sender, a), _common(cast, receiver, b), network.declared[place])
            for (a, b), place in sorted(network.links.items(), key=lambda item: item[1])
        ]
    for a, b, link in before:
        if a is not None and b is not None:
            network.links[a, b] = len(network.declared)
            network.declared.append(_changed(link, option))


def _common(cast: Cast, one: End, other: End) -> End | None:
    """The party or role that both cover, if any."""
    for part, whole in ((one, other), (other, one)):
        if part == whole or (isinstance(part, int) and cast.group(part).role == whole):
            return part
    return None


def _changed(link: Link | LinkForEach, option: LinkOption) -> Link | LinkForEach:
    latency_ns, rate = option.latency_ns, option.bits_per_s
    if isinstance(link, Link):
        return Link(
            link.latency_ns if latency_ns is None else latency_ns,
            link.bits_per_s if rate is None else rate,
        )
    count = len(link.members)
    return link._replace(
        latencies_ns=link.latencies_ns if latency_ns is None else [latency_ns] * count,
        bits_per_s=link.bits_per_s if rate is None else [rate] * count,
    )


def _least_latency_ns(network: Network) -> int:
    latencies_ns = [network.default.latency_ns]
    if network.servers:
        latencies_ns.append(network.among_servers.latency_ns)
    for place in set(network.links.values()):
        link = network.declared[place]
        latencies_ns += [link.latency_ns] if isinstance(link, Link) else link.latencies_ns
    return min(latencies_ns)


def _each(convert: Callable[[float], T], numbers: Numbers) -> T | list[T]:
    if (
        isinstance(numbers, int | float)
        or not isinstance(numbers, Iterable)
        or getattr(numbers, "ndim", None) == 0  # A numpy array that holds a single number.
    ):
        return convert(numbers)  # type: ignore[arg-type]
    if isinstance(numbers, str | bytes | Mapping | Set):
        raise TypeError(f"Give a number, or a sequence of numbers in order, not {numbers!r:.80}.")
    return [convert(float(number)) for number in numbers]


def _spread(values: T | list[T], members: int, who: Who) -> list[T]:
    if not isinstance(values, list):
        return [values] * members
    if len(values) != members:
        raise ValueError(f'There are {len(values):,} values, but "{who}" has {members:,} members.')
    return values
