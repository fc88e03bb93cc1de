"""Who takes part, and on which host. Parties are numbered in the order of casting."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engine.core.members import Others
from engine.util.errors import suggest

NOBODY = -1
"""In place of a party's number."""
_NUMBERED = re.compile(r"(.+)-([0-9]+)")


@dataclass(frozen=True, slots=True)
class Group:
    """One named party, or a crowd."""

    label: str
    """The party's name, or the crowd's role."""
    role: str
    is_crowd: bool
    ids: range
    indices: range
    """Its members' places in their role."""
    hosts: range
    cohort_size: int | None
    """How many members one coroutine stands for, if the crowd runs as cohorts."""
    alone: tuple[int, ...] = ()
    """Members that are cut out of their cohort, each as a cohort of one."""

    def name(self, party: int) -> str:
        return f"{self.role}-{party - self.ids.start}" if self.is_crowd else self.label

    def leaders(self, host: int) -> Sequence[int]:
        """The first member behind each of that host's coroutines."""
        step = self.cohort_size or 1
        firsts = self.ids[self.hosts.index(host) * step :: len(self.hosts) * step]
        if not self.alone:
            return firsts
        # A member that runs alone cuts its cohort: it and the member after it each lead a part.
        cuts = {cut for party in self.alone for cut in (party, party + 1) if cut in self.ids}
        own = (cut for cut in cuts if cut - (cut - self.ids.start) % step in firsts)
        return sorted({*firsts, *own})

    def process_ids(self, party: int) -> range:
        """All the members whom that one's coroutine stands for."""
        if self.cohort_size is None or party in self.alone:
            return range(party, party + 1)
        start = party - (party - self.ids.start) % self.cohort_size
        stop = min(start + self.cohort_size, self.ids.stop)
        return range(
            max([start, *(other + 1 for other in self.alone if other < party)]),
            min([stop, *(other for other in self.alone if other > party)]),
        )


class Cast:
    """The directory of names. It holds no secrets, so every party may consult it."""

    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.host_of = array("B")
        """By party. Every host has a copy, so its numbers are no wider than they must be."""
        self.group_on: list[Group] = []
        """By host."""
        self._named: dict[str, int] = {}
        self._crowds: dict[str, Group] = {}
        self._roles: dict[str, list[Group]] = {}

    def add_party(self, name: str) -> Group:
        numbered = _NUMBERED.fullmatch(name)
        role, index = (numbered[1], int(numbered[2])) if numbered else (name, 0)
        if self._find(name) is not None:
            raise ValueError(f'"{name}" is cast twice.')
        self._named[name] = len(self.host_of)
        return self._add(name, role, range(index, index + 1), hosts=1)

    def add_crowd(
        self, role: str, size: int, workers: int, cohort_size: int | None, alone: Iterable[str] = ()
    ) -> Group:
        if role in self._crowds:
            raise ValueError(f'The crowd "{role}" is cast twice.')
        for other in self._roles.get(role, []):
            if other.label != role and other.indices.start < size:
                raise ValueError(f'"{other.label}" is cast twice.')
        processes = math.ceil(size / (cohort_size or 1))
        hosts = min(workers, processes)
        numbered = (_NUMBERED.fullmatch(name) for name in alone if cohort_size)
        indices = {int(each[2]) for each in numbered if each and each[1] == role}
        ids = tuple(len(self.host_of) + index for index in indices if index < size)
        return self._add(role, role, range(size), hosts, cohort_size, is_crowd=True, alone=ids)

    def _add(
        self,
        label: str,
        role: str,
        indices: range,
        hosts: int,
        cohort_size: int | None = None,
        is_crowd: bool = False,
        alone: tuple[int, ...] = (),
    ) -> Group:
        if not label or ":" in label:
            raise ValueError(f'"{label}" cannot name a party: a name is not empty, and has no ":".')
        ids = range(len(self.host_of), len(self.host_of) + len(indices))
        host_ids = range(len(self.group_on), len(self.group_on) + hosts)
        group = Group(label, role, is_crowd, ids, indices, host_ids, cohort_size, alone)
        self.groups.append(group)
        self.group_on += [group] * hosts
        self._deal(group)
        self._roles.setdefault(role, []).append(group)
        if is_crowd:
            self._crowds[role] = group
        for name in self._roles if is_crowd else (label, role):
            party = self._find(name)
            sharers = self._roles.get(name, [])
            if party is not None and any(other is not self.group(party) for other in sharers):
                raise ValueError(f'"{name}" is both a party and the role of another.')
        return group

    def _deal(self, group: Group) -> None:
        """In turn, so that a reader who goes through a crowd in order keeps all hosts busy."""
        if group.hosts.stop > 256**self.host_of.itemsize:
            self.host_of = array("H" if group.hosts.stop <= 2**16 else "I", self.host_of)
        size, one_round = len(group.ids), array(self.host_of.typecode)
        for host in group.hosts:
            one_round += array(one_round.typecode, [host]) * min(group.cohort_size or 1, size)
        if one_round:
            self.host_of += (one_round * math.ceil(size / len(one_round)))[:size]

    def __getstate__(self) -> dict[str, object]:
        """Each host deals for itself, or the driver would send each a number for every party."""
        return vars(self) | {"host_of": array(self.host_of.typecode)}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        for group in self.groups:
            self._deal(group)

    def group(self, party: int) -> Group:
        return self.group_on[self.host_of[party]]

    def name(self, party: int) -> str:
        return self.group_on[self.host_of[party]].name(party)

    def names(self, members: Sequence[int]) -> list[str]:
        """Of members of one crowd."""
        if not members:
            return []
        group = self.group(members[0])
        prefix, first = f"{group.role}-", group.ids.start
        return [f"{prefix}{party - first}" for party in members]

    def leader(self, party: int) -> int:
        """The party itself, or the first device of its cohort."""
        group = self.group_on[self.host_of[party]]
        return group.process_ids(party).start if group.cohort_size else party

    def column_ids(self, party: int) -> range:
        """Those whose mail can share columns with its own: its cohort, or else its crowd."""
        group = self.group_on[self.host_of[party]]
        return group.process_ids(party) if group.cohort_size else group.ids

    def crowd(self, role: str) -> range:
        if role not in self._crowds:
            self.party_or_role(role)  # An unknown name gets its own error.
            raise ValueError(f'"{role}" is not a crowd. Only a crowd\'s mail has rows.')
        return self._crowds[role].ids

    def party(self, name: str) -> int:
        party = self._find(name)
        if party is not None:
            return party
        if name in self._roles:
            raise ValueError(f'"{name}" is a role. Name one of its members, or use gather.')
        raise self._unknown(name)

    def resolve(self, who: str, without: int | None = None) -> Sequence[int]:
        """The party of that name, or else the members of that role."""
        party = self._find(who)
        return (party,) if party is not None else self.members(who, without)

    def resolve_all(self, who: str | Iterable[str], without: int | None = None) -> Sequence[int]:
        """As `resolve`, also for a list: each party once, in the order given."""
        if isinstance(who, str):
            party = self._named.get(who)
            return self.resolve(who, without) if party is None else (party,)
        return list(dict.fromkeys(party for each in who for party in self.resolve(each, without)))

    def gathered(self, who: str | Iterable[str], without: int) -> Sequence[int]:
        """As `resolve_all`, but a party whose name is also its role does not wait for itself."""
        return (
            self.members(who, without) if isinstance(who, str) else self.resolve_all(who, without)
        )

    def party_or_role(self, who: str) -> int | str:
        party = self._find(who)
        if party is None and who not in self._roles:
            raise self._unknown(who)
        return who if party is None else party

    def members(self, role: str, without: int | None = None) -> Sequence[int]:
        """In index order. A party that is not a role stands for itself."""
        groups = self._roles.get(role)
        if groups is None:
            return [self.party(role)]
        if len(groups) == 1:
            ids = groups[0].ids
            return Others(ids, without) if without is not None and without in ids else ids
        ordered = sorted(groups, key=lambda group: group.indices.start)
        return [party for group in ordered for party in group.ids if party != without]

    def _find(self, name: str) -> int | None:
        if not isinstance(name, str):
            raise TypeError(f"Name one party or role here, not {name!r:.80}.")
        party = self._named.get(name)
        if party is None and (numbered := _NUMBERED.fullmatch(name)):
            crowd, index = self._crowds.get(numbered[1]), int(numbered[2])
            if crowd and index < len(crowd.ids) and str(index) == numbered[2]:
                return crowd.ids[index]
        return party

    def _unknown(self, name: str) -> ValueError:
        known = dict.fromkeys([*self._roles, *self._named])
        return ValueError(f'There is no party or role "{name}". {suggest(name, known)}')
