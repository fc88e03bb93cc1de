"""Says so beforehand if a machine cannot hold a run's data, or its actors."""

from typing import NamedTuple

from engine.backends.ray.cluster import import_ray
from engine.util.cautions import print_warning
from engine.util.errors import BadInput

_USUAL_BYTES = 110 * 10**6
_LEAST_BYTES = 50 * 10**6
"""What an idle actor shares with no other process."""
_SLIGHT_BYTES = 250 * 10**6
"""Less is not worth the half second that it takes to import Ray."""
_MARGIN = 1.5
"""Estimates of a run's data are kept low, so the warning comes early."""
_ADVICE = "Lower --workers, cast many like parties as a crowd, or use --backend local."


class Memory(NamedTuple):
    total_bytes: int
    free_bytes: int


def measure() -> Memory:
    """Of this machine, or of its container."""
    from ray._common.utils import get_system_memory
    from ray._private.utils import estimate_available_memory

    return Memory(get_system_memory(), estimate_available_memory())  # type: ignore[no-untyped-call]


def require_room(actors: int, memory: Memory, machine: str) -> None:
    """Refuses only what cannot fit, and warns of what may not."""
    need = (
        f"{actors:,} Ray actors take about {actors * _USUAL_BYTES / 1e9:.1f} GB, at "
        f"{_USUAL_BYTES // 10**6} MB each, and {machine} has"
    )
    if actors * _LEAST_BYTES > memory.total_bytes:
        raise BadInput(f"{need} {memory.total_bytes / 1e9:.1f} GB of memory. {_ADVICE}")
    if actors * _USUAL_BYTES > memory.free_bytes:
        free = f"{memory.free_bytes / 1e9:.1f} GB free"
        print_warning(f"{need} {free}. {_ADVICE}")


def require_bytes(size_bytes: float, holder: str, advice: str, warns: bool) -> None:
    """Only the total refuses, since what is free changes from one minute to the next."""
    if size_bytes < _SLIGHT_BYTES:
        return
    import_ray()
    memory = measure()
    need = f"{holder} needs about {size_bytes / 1e9:,.1f} GB of memory, and this machine has"
    if size_bytes > memory.total_bytes:
        raise BadInput(f"{need} {memory.total_bytes / 1e9:,.1f} GB. {advice}")
    if warns and _MARGIN * size_bytes > memory.free_bytes:
        free = f"{memory.free_bytes / 1e9:,.1f} GB free"
        print_warning(f"{need} {free}. The estimate is low, so it may not fit. {advice}")
