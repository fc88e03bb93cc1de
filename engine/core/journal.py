"""A list that only grows, and is read only after a failure, to find how things stood just then.

Parties run ahead of each other, so some have gone past a failure by the time that it is known.
"""

import pickle
from collections.abc import Iterator
from typing import Generic, TypeVar

from engine.core.spool import Spool, Spooled

_PAGE_ENTRIES = 5000
_IN_MEMORY_BYTES = 2**20
T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self) -> None:
        self._spool = Spool(_IN_MEMORY_BYTES)
        self._pages: list[bytes | Spooled] = []
        self._latest: list[T] = []
        self._room = _PAGE_ENTRIES

    def add(self, entry: T, rows: int = 1) -> None:
        self._latest.append(entry)
        self._room -= rows
        if self._room <= 0:
            self._pages.append(self._spool.keep(pickle.dumps(self._latest)))
            self._latest, self._room = [], _PAGE_ENTRIES

    def __iter__(self) -> Iterator[T]:
        for page in self._pages:
            yield from pickle.loads(bytes(page))
        yield from self._latest
