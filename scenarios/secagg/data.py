"""The devices' vectors: generated, or the rows of a table."""

from pathlib import Path
from typing import Any

import numpy as np

from engine import BadInput
from parties.crypto.field import Integers
from parties.tables.columns import quote
from scenarios.common.account import Account
from scenarios.common.options import require_range
from scenarios.common.tables import TableOptions, require_numbers

MAX_ENTRIES = 3 * 10**8


def generate_vectors(devices: int, dimension: int, rng: np.random.Generator) -> Integers:
    require_range("--devices × --dimension", devices * dimension, 1, MAX_ENTRIES)
    return rng.integers(256, size=(devices, dimension), dtype=np.uint8)


def read_vectors(path: Path, tables: TableOptions) -> tuple[Integers, dict[str, Any]]:
    """With the result's keys on their columns. The dtype is signed only if a value is negative."""
    if tables.categorical:
        raise BadInput("--categorical: secagg adds up numbers. Use --ignore on categories.")
    [table] = tables.read(path)
    if len(table) < 2 or not table.columns:
        raise BadInput(f"{path}: secagg needs at least two rows, and a column that is not ignored.")
    advice = "Every column is added up, so --ignore those of text."
    values = np.column_stack([require_numbers(table, name, advice) for name in table.columns])
    if len(not_whole := np.argwhere(values != np.rint(values))):
        row, column = not_whole[0]
        problem = "is blank" if np.isnan(values[row, column]) else "is not a whole number"
        raise BadInput(
            f"{path}, line {table.lines[row]}: the value in column {quote(table.columns[column])} "
            f"{problem}. Fill in blanks, scale and round fractions, or --ignore the column."
        )
    dtype = np.int32 if values.min() < 0 else np.uint32
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    # Any of the devices may drop out, so values of opposite signs need not cancel.
    lowest, highest = values.clip(max=0).sum(axis=0), values.clip(min=0).sum(axis=0)
    could_wrap = (lowest < least) | (highest > most)
    if could_wrap.any():
        name = table.columns[could_wrap.argmax()]
        raise BadInput(
            f"{path}: the sum of column {quote(name)} could wrap round, since "
            f"sums must lie from {least:,} to {most:,}. Scale it down, or --ignore it."
        )
    account = Account.of(table, table.columns, "number")
    return values.astype(dtype), {"entry_names": table.columns, **account.result}
