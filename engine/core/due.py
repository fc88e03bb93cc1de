"""The order of the events that only the scheduler can allow: by time, and then by rank."""

from engine.core.clock import NEVER

Due = tuple[int, int]
"""A time, and one of the ranks below. Without latency, a wait in `next` ranks by party instead."""

NETWORK = -2
"""An uplink or a downlink comes first, so that a party sees all that arrives at that moment."""
TOGETHER = -1
"""Waits that cannot affect each other."""
LAST = NEVER
"""In a limit, it allows the whole moment."""
NOTHING: Due = NEVER, TOGETHER
