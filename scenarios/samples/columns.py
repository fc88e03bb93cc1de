"""Chooses a table's features, and the rows that are held out."""

import csv

import numpy as np

from engine import BadInput
from parties.crypto.field import Mask
from parties.tables import Table

CONSTANT = "(constant)"


def feature_columns(table: Table, label: str, ignore: str | None) -> list[str]:
    ignored = [name for name in next(csv.reader([ignore or ""]), []) if name.strip()]
    others = {table.column(name) for name in (label, *ignored)}
    columns = [name for name in table.columns if name not in others]
    if not columns:
        raise BadInput(f"{table.path} has no column left to learn from, besides the label.")
    return columns


def hold_out(rows: int, fraction: float, rng: np.random.Generator) -> Mask:
    if round(fraction * rows) == rows:
        raise BadInput(f"--test-fraction {fraction} leaves no row to train on.")
    return rng.permutation(rows) < round(fraction * rows)
