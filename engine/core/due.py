"""The order of the events that only the scheduler can allow: by time, and then by rank."""

from engine.core.clock import NEVER

Due = tuple[int, int]
"""A time, and one of the ranks below.

Without latency, a party that wakes can reach another in the same instant. Waits in `next` then end
one by one, after the ranks below, and each has its party's number as its rank.
"""

NETWORK = -2
"""An uplink or a downlink comes first, so that a party sees all that arrives at that moment."""
TOGETHER = -1
"""Waits that end at one instant and cannot affect each other, so that their order is free."""
LAST = NEVER
"""After every other rank. A limit with this rank allows all events at its time."""
NOTHING: Due = NEVER, TOGETHER
