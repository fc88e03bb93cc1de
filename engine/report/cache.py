"""Where a report may keep what is slow to make: matplotlib's list of fonts, compiled templates."""

import os
from contextlib import suppress
from pathlib import Path


def cache_folder(name: str) -> str | None:
    """None if it cannot be written to."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", name)
        folder.mkdir(parents=True, exist_ok=True)
        return str(folder) if os.access(folder, os.W_OK) else None
    return None
