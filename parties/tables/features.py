"""The one encoder: columns become a model's features, side by side or hashed into fewer.

Reading, fitting and applying are three steps, so each may happen on other rows or in another party.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from parties.arrays import Floats, Floats32
from parties.tables.columns import fold
from parties.tables.encodings import Bounds, Encoding, Indicators, feature_names, fit_unit_range
from parties.tables.kinds import notation_of
from parties.tables.table import Table
from parties.tables.values import Values, read_values_as

_NOTATION_ROWS = 10_000

Fit = Callable[[Values], Encoding]


class Encoder(msgspec.Struct, frozen=True):
    """All that it takes to give new rows the features of those that it was fitted to."""

    encodings: list[Encoding]
    hash_scales: list[float] | None = None
    """If features are hashed, what the sum in each bucket is divided by."""

    @classmethod
    def fit(cls, columns: Iterable[Values], fit: Fit = fit_unit_range) -> "Encoder":
        return cls([fit(column) for column in columns])

    @classmethod
    def fit_hashed(cls, columns: Sequence[Values], width: int) -> "Encoder":
        """So many features in [0, 1], each the sum of those whose names hash to it."""
        plain = cls.fit(columns)
        # Scaling a sum keeps what clipping it would lose.
        if plain.undeclared:
            largest = _hashed_sums(plain.encodings, columns, width).max(axis=0)
        else:
            largest = _largest_sums(plain.encodings, width)
        return cls(plain.encodings, np.maximum(largest, 1).tolist())

    @property
    def width(self) -> int:
        if self.hash_scales:
            return len(self.hash_scales)
        return sum(each.width for each in self.encodings)

    @property
    def names(self) -> list[str]:
        if self.hash_scales:
            return [f"hash_{bucket}" for bucket in range(self.width)]
        return [name for each in self.encodings for name in feature_names(each)]

    @property
    def bounds(self) -> list[Bounds]:
        if self.hash_scales:
            return [None if self.undeclared else (0, 1)] * self.width
        return [bounds for each in self.encodings for bounds in each.bounds]

    @property
    def undeclared(self) -> list[str]:
        """The columns whose encoding was read from the rows."""
        return [each.column for each in self.encodings if not each.is_declared]

    def with_notation(self, table: Table) -> "Encoder":
        """Also knows how this table spells numbers and dates, which a few new rows may not show."""
        sample = table.take(range(0, len(table), len(table) // _NOTATION_ROWS + 1))
        encodings: list[Encoding] = []
        for each in self.encodings:
            if not isinstance(each, Indicators):
                notation = notation_of(sample, sample.distinct(each.column), each.kind)
                each = replace(each, notation=notation)
            encodings.append(each)
        return Encoder(encodings, self.hash_scales)

    def read(self, table: Table) -> list[Values]:
        """The columns that it was fitted to, from new rows, each as the kind that it was then."""
        columns = []
        for each in self.encodings:
            known = each.places if isinstance(each, Indicators) else ()
            columns.append(read_values_as(table, each.column, each.kind, each.notation, known))
        return columns

    def apply(self, columns: Sequence[Values]) -> Floats:
        """A row of features for each row of the columns, of which there is at least one."""
        if self.hash_scales:
            sums = _hashed_sums(self.encodings, columns, self.width)
            sums /= self.hash_scales
            return np.minimum(sums, 1, out=sums)
        self._write(columns, matrix := np.zeros((len(columns[0].values), self.width)))
        return matrix

    def inputs(self, columns: Sequence[Values]) -> Floats32:
        """The same as `apply`, in single precision, for a network."""
        if self.hash_scales:
            return self.apply(columns).astype(np.float32)
        # With hundreds of columns, it is faster to write each in one piece and then transpose.
        matrix = np.zeros((len(columns[0].values), self.width), np.float32, order="F")
        self._write(columns, matrix)
        return np.ascontiguousarray(matrix)

    def _write(self, columns: Sequence[Values], zeros: NDArray[np.floating]) -> None:
        start = 0
        for encoding, column in zip(self.encodings, columns, strict=True):
            for block in encoding.blocks(column):
                zeros[block.rows, start + block.chosen] = block.values
            start += encoding.width


def _hashed_sums(encodings: Sequence[Encoding], columns: Sequence[Values], width: int) -> Floats:
    sums = np.zeros((len(columns[0].values), width))
    for encoding, column in zip(encodings, columns, strict=True):
        buckets = _buckets(encoding, width)
        for block in encoding.blocks(column):
            sums[block.rows, buckets[block.chosen]] += block.values
    return sums


def _largest_sums(encodings: Sequence[Encoding], width: int) -> Floats:
    """The largest sums that any row could have. Of one column's indicators, it sets at most one."""
    largest = np.zeros(width)
    for encoding in encodings:
        for group in encoding.groups:
            largest[np.unique(_buckets(encoding, width)[group])] += 1
    return largest


def _buckets(encoding: Encoding, width: int) -> NDArray[np.intp]:
    names = (fold(name).encode() for name in feature_names(encoding))
    digests = (hashlib.blake2b(name, digest_size=8).digest() for name in names)
    return np.array([int.from_bytes(each) % width for each in digests], np.intp)
