"""Draws fault plans: first one aim at a time, in a tour, and then combinations at random."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from engine.authoring.declarations import Declarations
from engine.commands.stressing.aiming import AIMED_KINDS, RESTART, TAMPER, Aim, Aimer
from engine.commands.stressing.survey import Stream, Survey, spread
from engine.commands.stressing.trial import Plan
from engine.core import randomness
from engine.core.fault_syntax import Fields
from engine.core.faults import OnParty, Value

_MOST_COMBINED = 4
_MOST_GAPS = 16
_FOILED_BY_SECURE_LINKS = ("duplicate", "corrupt")
"""There the first does nothing, and the second only drops."""
_MOST_TOURED = 0.7
"""Of all plans, so that a protocol with many topics still meets combinations."""
_CHANCE_OF_PROMISED, _CHANCE_OF_SAME_AIM = 0.4, 0.2

_Choices = list[Aim]
"""One stop of the tour: aims that differ only in who sends to whom."""


class Planner:
    def __init__(self, declarations: Declarations, survey: Survey, seed: int) -> None:
        self._rng = randomness.generator(randomness.derive(randomness.root_key(seed), "stress"))
        self._aimer = Aimer(declarations, survey, self._rng)
        self._cast = declarations.cast
        self._network = declarations.topology.network(self._cast)
        groups = [group for group in self._cast.groups if group.ids]
        names = dict.fromkeys(name for group in groups for name in (group.label, group.role))
        self._at_topics = self._stops(
            (stream.topic, Aim(kind, stream.sender, stream))
            for stream in survey.streams
            for kind in AIMED_KINDS
        )
        self._cheats = [
            [Aim("cheat", who, cheat=cheat)]
            for who in names
            for cheat in dict.fromkeys(declarations.declared_cheats(who, only_in_threat_model=True))
        ]
        self._at_gaps = self._stops(
            (moment_s, aim) for moment_s, aim in _at_gaps(survey.streams) if self._weight(aim)
        )
        senders = {stream.sender for stream in survey.streams}
        self._at_parties = self._stops(
            (group.role, Aim(name, group.label))
            for group in groups
            for name, kind in AIMED_KINDS.items()
            if kind.effect is OnParty.CRASH
            or (group.label in senders and kind.value is not Value.OTHER)
        )
        self._promised = {
            name
            for group in groups
            if {group.label, group.role} & declarations.survives.keys()
            for name in (group.label, group.role)
        }

    def pairs(self) -> list[tuple[str, str]]:
        """Each topic, with each kind of fault that may strike it."""
        return [(aim.stream.topic, aim.kind) for aim, *_ in self._at_topics if aim.stream]

    def draw(self, count: int) -> Iterator[Plan]:
        """Each is drawn only when it is asked for."""
        aimer = self._aimer
        first = self._shuffled(self._at_topics + self._cheats)
        turns = zip_longest(self._shuffled(self._at_gaps), self._shuffled(self._at_parties))
        tour = first + [stop for turn in turns for stop in turn if stop]
        topics, gaps, parties = map(
            self._weighted, (self._at_topics, self._at_gaps, self._at_parties)
        )
        # A family is drawn as often as it is listed.
        weighted = (topics, 4), (gaps, 2), (parties, 1), (self._cheats, 1)
        families = [family for family, weight in weighted if family for _ in range(weight)]
        promised = self._weighted([[a for a in stop if a.who in self._promised] for stop in tour])
        for number in range(count):
            aims = [aimer.pick(tour[number])] if number < len(tour) else []
            if not aims or number >= _MOST_TOURED * count:
                # Most faults on a server abort the run, so what it must survive gets its turn.
                is_promised = promised and not aims and aimer.happens(_CHANCE_OF_PROMISED)
                pools = [promised] if is_promised else families
                size = aimer.pick((1, 1, 2, 2, 2, 3, _MOST_COMBINED))
                while len(aims) < size:
                    aims.append(aimer.pick(aimer.pick(aimer.pick(pools))))
                    # The same again, as on two members of a quorum.
                    if len(aims) < size and aimer.happens(_CHANCE_OF_SAME_AIM):
                        aims.append(aims[-1])
            faults = self._with_one_traitor([each for aim in aims for each in aimer.faults(aim)])
            yield Plan(int(self._rng.integers(2**32)), tuple(dict.fromkeys(faults)))

    def _stops(self, aims: Iterable[tuple[object, Aim]]) -> list[_Choices]:
        stops = defaultdict(list)
        for place, aim in aims:
            if self._aimer.applies(aim.kind, aim.who):
                stops[place, aim.kind].append(aim)
        return list(stops.values())

    def _weight(self, aim: Aim) -> int:
        """How often it is drawn at random."""
        if aim.kind in (RESTART, TAMPER):  # The scenario asked for these, and few aims have them.
            return 4
        if aim.stream and aim.kind in _FOILED_BY_SECURE_LINKS:
            a, b = map(self._cast.party, aim.stream.pairs[0])
            _, is_secure = self._network.between(
                a, self._cast.group(a).role, b, self._cast.group(b).role
            )
            return 0 if is_secure else 1
        return 1

    def _weighted(self, stops: Iterable[_Choices]) -> list[_Choices]:
        return [stop for stop in stops for _ in range(max(map(self._weight, stop), default=0))]

    def _shuffled(self, stops: Sequence[_Choices]) -> list[_Choices]:
        return [stops[place] for place in self._rng.permutation(len(stops))]

    def _with_one_traitor(self, faults: Sequence[Fields]) -> Iterator[str]:
        """Leaves out tampering by one distrusted party where another cheats or tampers."""
        traitors = {
            party
            for fault in faults
            if fault.cheat
            for party in self._aimer.distrusted.intersection(self._cast.resolve(fault.who))
        }
        for fault in faults:
            if fault.kind.name == TAMPER:
                if traitors - {party := self._cast.party(fault.who)}:
                    continue
                traitors.add(party)
            yield str(fault)


def _at_gaps(streams: Sequence[Stream]) -> Iterator[tuple[float, Aim]]:
    moments_s = sorted({moment_s for stream in streams for moment_s in stream.moments_s})
    for moment_s in spread(moments_s, _MOST_GAPS):
        for stream in streams:
            if moment_s in stream.moments_s:
                for kind in AIMED_KINDS:
                    yield moment_s, Aim(kind, stream.sender, stream, moment_s)
