"""Large sets of parties that are never written out, since each member of a crowd may need one."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import overload


class Others(Sequence[int]):
    """A crowd, less one of its members."""

    def __init__(self, crowd: range, without: int) -> None:
        self._before, self._after = range(crowd.start, without), range(without + 1, crowd.stop)

    def __len__(self) -> int:
        return len(self._before) + len(self._after)

    def __iter__(self) -> Iterator[int]:
        return chain(self._before, self._after)

    def __contains__(self, party: object) -> bool:
        return party in self._before or party in self._after

    @overload
    def __getitem__(self, place: int) -> int: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[int]: ...
    def __getitem__(self, place: int | slice) -> int | Sequence[int]:
        if isinstance(place, slice):
            return list(self)[place]
        place = range(len(self))[place]
        return self._before.start + place + (place >= len(self._before))


class Unheard(Collection[int]):
    """Some senders, less those in `heard`, which grows meanwhile."""

    def __init__(self, senders: Sequence[int], heard: Collection[int]) -> None:
        self._senders = senders if _is_crowd(senders) else frozenset(senders)
        self._heard = heard

    def __len__(self) -> int:
        return len(self._senders) - len(self._heard)

    def __iter__(self) -> Iterator[int]:
        return (sender for sender in self._senders if sender not in self._heard)

    def __contains__(self, party: object) -> bool:
        return party in self._senders and party not in self._heard


def in_order(parties: Sequence[int], chosen: Collection[int]) -> list[int]:
    """Those of `parties` that are chosen. It does not go through a crowd to find a few."""
    if _is_crowd(parties):
        return sorted(party for party in chosen if party in parties)
    return [party for party in parties if party in chosen]


def _is_crowd(parties: Sequence[int]) -> bool:
    """It is then in ascending order, and quick to search."""
    return isinstance(parties, range | Others)
