"""The table of docs/benchmarks.md."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
PAGE = ROOT / "docs" / "benchmarks.md"


class Row(NamedTuple):
    what: str
    target: str
    usual: str
    tenfold: str = ""
    baseline: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"


def judged(figure: str, meets_target: bool) -> str:
    return figure if meets_target else f"{figure}: **missed**"


def write(title: str, rows: Sequence[Row]) -> None:
    """Replaces the rows under that title, and leaves the other sections as they were measured."""
    section = re.compile(rf"(^\| \*\*{re.escape(title)}\*\* .*\n)(\| [^*].*\n)*", re.MULTILINE)
    lines = "".join(f"{row}\n" for row in rows)
    page, found = section.subn(lambda old: old[1] + lines, PAGE.read_text())
    if not found:
        raise LookupError(f'{PAGE} has no section "{title}".')
    PAGE.write_text(page)
