"""Private sums: devices seal shares, a collector relays them, and helpers release a noisy total.

Only the names below are public.
"""

from parties.aggregation.casting import cast_helpers, make_keys
from parties.aggregation.collector import collect, relay
from parties.aggregation.device import seal_reports, send_reports
from parties.aggregation.task import Task

__all__ = ["Task", "cast_helpers", "collect", "make_keys", "relay", "seal_reports", "send_reports"]
