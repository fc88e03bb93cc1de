"""The rows that `linreg` runs on, from a table or generated: features, then the label."""

import math
from pathlib import Path

import numpy as np

from engine import BadInput
from parties.linreg.task import Floats
from parties.tables import Table, read_table
from parties.tables.features import encode_features
from parties.tables.kinds import read_quantities
from scenarios.samples.columns import feature_columns

MAX_FEATURES = 100
_MAX_MAGNITUDE = 1e150


def read_rows(
    path: Path, label: str, ignore: str | None, hashed_into: int | None
) -> tuple[list[str], Floats]:
    """The features' names, and the rows in the columns' own units."""
    table = read_table(path)
    y, columns = _read_label(table, label), feature_columns(table, label, ignore)
    names, x = encode_features(table, columns, hashed_into)
    if len(names) > MAX_FEATURES:
        widest = max(columns, key=lambda each: sum(name.startswith(f"{each}=") for name in names))
        blame = f', most of all "{widest}"' if len(names) > 2 * len(columns) else ""
        raise BadInput(
            f"{path}: the columns make {len(names)} features{blame}, and linreg takes up to "
            f"{MAX_FEATURES}. Leave columns out with --ignore, or hash them with --features."
        )
    for place, name in enumerate(names):
        if name in columns and not hashed_into and (own := _quantities(table, name)) is not None:
            x[:, place] = np.where(np.isnan(own), np.nanmean(own), own)
    return names, np.column_stack([x, y])


def generate_rows(
    devices: int, features: int, rng: np.random.Generator
) -> tuple[list[str], Floats]:
    """Uniform features in units of their own. They explain 80% of the label, and noise the rest."""
    x, weights = rng.random((devices, features)), rng.normal(size=features)
    weights *= math.sqrt(12 * 0.8) / np.linalg.norm(weights)
    y = (x - 0.5) @ weights + math.sqrt(0.2) * rng.normal(size=devices)
    x *= 10.0 ** (np.arange(features) % 3)
    names = [f"feature_{number + 1}" for number in range(features)]
    return names, np.column_stack([x, 100 + 15 * y])


def _read_label(table: Table, label: str) -> Floats:
    y, column = _quantities(table, label), table.distinct(label)
    if not column.present.all():
        cause = "leaves the row without a label. Fill it in, or delete the row."
        raise column.refusal(np.argmin(column.present), cause)
    if y is not None:
        return y
    try:
        return table.labels(label).astype(float)
    except BadInput:
        raise BadInput(
            f'{table.path}: column "{column.name}" holds text such as "{column.values[0]}". '
            "--label needs numbers, or yes and no."
        ) from None


def _quantities(table: Table, name: str) -> Floats | None:
    _, numbers = read_quantities(table, name)
    if numbers is not None and (is_huge := np.abs(numbers) > _MAX_MAGNITUDE).any():
        column = table.distinct(name)
        cause = "is too large to square. Use a larger unit."
        raise column.refusal(column.codes[np.argmax(is_huge)], cause)
    return numbers
