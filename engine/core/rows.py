"""Many received messages, which a program takes as arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.core.codec import as_table, decode, row_header
from engine.core.columns import Column


class Rows:
    """What `gather_rows` and `inbox_rows` return, with a row for each message."""

    def __init__(
        self, members: Column, arrived_s: NDArray[np.float64], messages: Sequence[bytes]
    ) -> None:
        self.members = members
        """The index of each sender in its crowd or, for a cohort, the place of each receiver."""
        self.arrived_s = arrived_s
        self._messages = messages

    def __len__(self) -> int:
        return len(self._messages)

    def __repr__(self) -> str:
        return f"<Rows of {len(self):,} messages>"

    @cached_property
    def payloads(self) -> list[Any]:
        return [*map(decode, self._messages)]

    def stack(self, like: object) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The payloads as one array, and for each whether it has the form of `like`.

        That is a number, or `bytes` of some length, or an array of some dtype and shape. A sender
        may lie, so a payload of another form is no error: its row is zeros.
        """
        if isinstance(like, bool | int | float):
            return self._stack_numbers(like)
        sample = np.frombuffer(like, np.uint8) if isinstance(like, bytes) else like
        if not isinstance(sample, np.ndarray) or sample.dtype.hasobject:
            raise TypeError(
                "stack takes a sample of a payload: a number, bytes or an array, "
                f"such as 0.0, bytes(32) or np.zeros(8). It got {type(like).__name__}."
            )
        header = row_header(like, sample.nbytes)
        size = len(header) + sample.nbytes
        fits = np.array(
            [len(each) == size and each.startswith(header) for each in self._messages], bool
        )
        values = np.zeros((len(self), *sample.shape), sample.dtype)
        fitting = [each for each, fit in zip(self._messages, fits.tolist(), strict=True) if fit]
        table = np.frombuffer(b"".join(fitting), np.uint8).reshape(len(fitting), size)
        as_table(values)[slice(None) if fits.all() else fits] = table[:, len(header) :]
        return values, fits

    def _stack_numbers(self, like: float) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        kind = next(kind for kind in (bool, int, float) if isinstance(like, kind))
        fits = [
            type(each) is kind or (kind is float and type(each) is int) for each in self.payloads
        ]
        numbers = []
        for row, payload in enumerate(self.payloads):
            if type(payload) is int and not -(2**63) <= payload < 2**63:
                fits[row] = False
            numbers.append(payload if fits[row] else 0)
        return np.array(numbers, kind), np.array(fits, bool)
