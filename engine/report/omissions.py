"""What a run's virtual time leaves out, to be said wherever that time is shown."""

from collections.abc import Mapping
from typing import Any

from engine.report.precision import Precision
from engine.util.text import listed

_LEAST_UNCOUNTED_S, _LEAST_SHARE_OF_CPU = 0.05, 0.05
"""Less is within the noise of measuring, as when a module is read from the disk."""
_PARTIES_NAMED = 5


def time_omissions(record: Mapping[str, Any], precision: Precision | None = None) -> list[str]:
    """Empty if nobody played. Without a precision there are no figures, as for a sweep."""
    if not record["parties"]:
        return []
    applies = {
        "Computing took no virtual time; --compute measured counts it.": (
            record["compute"] == "free"
        ),
        "Messages did not queue for bandwidth.": record.get("queueing") is False,
        "No machine had an uplink or downlink limit; --machine sets them.": (
            not record["has_machine_limits"]
        ),
    }
    sentences = [sentence for sentence, is_so in applies.items() if is_so]
    return _uncounted(record["parties"], precision) + sentences


def _uncounted(parties: Mapping[str, Any], precision: Precision | None) -> list[str]:
    waited_s = {
        name: cost["uncounted_s"]
        for name, cost in parties.items()
        if cost.get("uncounted_s", 0)
        >= max(_LEAST_UNCOUNTED_S, _LEAST_SHARE_OF_CPU * cost["cpu_s"])
    }
    if not waited_s:
        return []
    who = sorted(waited_s)
    if precision is not None and precision.shows_times:
        who = [
            f"{name} ({precision.duration(waited_s[name])}"
            f"{' over all members' if precision.is_many(parties[name]['count']) else ''})"
            for name in sorted(who, key=lambda name: -waited_s[name])
        ]
    return [
        f"Real time went uncounted in {listed(who, _PARTIES_NAMED)}.",
        "Child processes, other threads, sockets and time.sleep move no clock; me.sleep does.",
    ]
