"""Private sums: devices seal shares, a collector relays them, and helpers release a noisy total.

Only the names below are public.
"""

from parties.aggregation.casting import cast_helpers, cast_reporters, make_keys
from parties.aggregation.checks import check_release
from parties.aggregation.collector import collect, relay
from parties.aggregation.device import Sent, seal_reports, send_reports, submit
from parties.aggregation.task import Task

__all__ = [
    "Sent",
    "Task",
    "cast_helpers",
    "cast_reporters",
    "check_release",
    "collect",
    "make_keys",
    "relay",
    "seal_reports",
    "send_reports",
    "submit",
]
