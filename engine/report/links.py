"""Which links a run's virtual time rests on, to be said wherever that time is shown."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine.util.text import clipped

_MOST_LISTED = 4
_LONGEST_ITEM = 60


def links_in_force(record: Mapping[str, Any]) -> list[str]:
    """One sentence, in which later parts win. Empty if nobody played, or the record is old."""
    if not record["parties"] or "has_own_links" not in record:
        return []
    parts = [record["network"]]
    if record["servers"]:
        parts.append(f"wan among {_listed(record['servers'])}")
    if record["has_own_links"]:
        parts.append("the scenario's own where it sets them")
    if record["link"]:
        parts.append(f"--link {_listed(record['link'])}")
    return [f"Links: {'; '.join(parts)}."]


def _listed(items: Sequence[str]) -> str:
    shown = ", ".join(clipped(item, _LONGEST_ITEM) for item in items[:_MOST_LISTED])
    more = len(items) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown
