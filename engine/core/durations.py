"""Percentiles of any number of durations, in little memory."""

from bisect import bisect_right
from itertools import accumulate

from engine.core.clock import NS_PER_S

_BITS = 9
"""Durations that agree in so many leading bits share a bin, so they differ by under 0.4%."""


class Durations:
    """A histogram whose bins widen with their values. The order of adding makes no difference.

    A bin stands for the longest duration in it. So the worst is exact, and so is any duration that
    has no other close above it.
    """

    __slots__ = ("_bins",)

    def __init__(self) -> None:
        self._bins: dict[int, tuple[int, int]] = {}
        """By its lower edge, a bin's longest duration and how many it holds."""

    def __bool__(self) -> bool:
        return bool(self._bins)

    def add(self, duration_ns: int, count: int = 1) -> None:
        shift = max(duration_ns.bit_length() - _BITS, 0)
        edge_ns = duration_ns >> shift << shift
        longest_ns, held = self._bins.get(edge_ns, (0, 0))
        self._bins[edge_ns] = max(longest_ns, duration_ns), held + count

    def merge(self, other: "Durations") -> None:
        for longest_ns, count in other._bins.values():
            self.add(longest_ns, count)

    def percentile_s(self, percent: int) -> float:
        """Between two durations it interpolates, as `numpy.percentile` does."""
        bins = sorted(self._bins.values())
        ends = list(accumulate(count for _, count in bins))
        rank, hundredths = divmod((ends[-1] - 1) * percent, 100)
        below_ns, _ = bins[bisect_right(ends, rank)]
        above_ns, _ = bins[bisect_right(ends, rank + 1 if hundredths else rank)]
        return (below_ns * (100 - hundredths) + above_ns * hundredths) / (100 * NS_PER_S)
