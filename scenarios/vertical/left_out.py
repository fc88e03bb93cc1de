"""The rows that get no prediction with `--load`.

An owner knows which of its own rows were not linked, but not who lacks them, and no other party
knows of them at all. So each owner has a file of its own, which names no other.
"""

from collections.abc import Mapping, Sequence

from engine import Script, warn, write_csv
from parties.tables.identifiers import spellings
from scenarios.common.keys import Keyed
from scenarios.common.true_links import rows_named


def list_left_out(
    script: Script, tables: Mapping[str, Keyed], shared: Sequence[str]
) -> dict[str, int]:
    """Writes the files, warns, and returns how many rows each owner lost."""
    counts, losses = {}, []
    for owner, own in tables.items():
        rows = _left_out(own, shared)
        counts[owner] = len(rows)
        if rows:
            name = f"left_out_{owner}.csv"
            write_csv(script.out_dir / name, ["line", *own.columns, "reason"], rows)
            losses.append(f"{len(rows):,} of {own.table.path}, listed in {name}")
    if losses:
        text = "Rows that not every owner has get no prediction"
        warn(f"{text}: {'; '.join(losses)}.", public=f"{text}.")
    return counts


def _left_out(own: Keyed, shared: Sequence[str]) -> list[tuple[int | str, ...]]:
    linked = set(rows_named(own.passes, shared).values())
    unlinked = [row for row in range(len(own.ids)) if row not in linked]
    lines, keys = own.table.lines[unlinked].tolist(), spellings(own.table, own.columns, unlinked)
    rows = [(line, *key, "not linked") for line, key in zip(lines, keys, strict=True)]
    rows += [(line, *[""] * len(own.columns), "blank ID") for line in own.blank_lines]
    return sorted(rows)
