"""Whose views are recorded, and how they are put together after the play."""

import pickle
import re
from collections.abc import Mapping, Sequence

from engine import pickling, randomness
from engine.cast import Cast
from engine.part import Part
from engine.requests import Channel, Letter
from engine.view import View


def watched_parties(cast: Cast, wishes: Sequence[tuple[str, str]]) -> dict[int, re.Pattern[str]]:
    """For each party, the topics to record."""
    topics: dict[int, list[str]] = {}
    for who, pattern in wishes:
        for party in cast.resolve(who):
            if cast.group(party).cohort_size:
                raise ValueError(f'"{who}" runs in cohorts. For a view, cast it as a crowd.')
            topics.setdefault(party, []).append(f"(?:{pattern})")
    return {party: re.compile("|".join(own), re.DOTALL) for party, own in topics.items()}


def views_of(
    coalition: Sequence[str],
    cast: Cast,
    parts: Sequence[Part],
    parties_key: bytes,
    mail: Mapping[int, Mapping[Channel, Sequence[Letter]]],
) -> dict[str, View]:
    views, own_inputs = {}, {}
    for party in (party for who in coalition for party in cast.resolve(who)):
        name, part = cast.name(party), parts[cast.host_of[party]]
        if party not in mail:
            raise ValueError(
                f'There is no view of {name}. Call script.watch("{name}") before play.'
            )
        if part.host not in own_inputs:
            own_inputs[part.host] = pickle.loads(part.own_inputs)
        place = part.group.leaders(part.host).index(party)
        own = {key: values[place] for key, values in own_inputs[part.host].items()}
        cheats = [cheat for cheat, who in part.cheaters.items() if party in who]
        key, inputs = randomness.derive(parties_key, name), (part.inputs, pickling.dumps(own))
        views[name] = View(name, cast, key, cheats, part.program, inputs, mail[party])
    return views
