"""The labelled examples that `fedavg` runs on, and how they are dealt out to devices."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from engine import BadInput
from parties.crypto.field import Integers, Mask
from parties.fedavg.learning import NO_EXAMPLE, Floats
from parties.tables import read_table
from parties.tables.columns import fold
from parties.tables.features import encode_features
from scenarios.samples.columns import CONSTANT, feature_columns

DIGIT_SHAPE = (8, 6)
MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Examples:
    feature_names: list[str]
    classes: list[str]
    x: Floats
    """The constant feature is first."""
    y: Integers

    def select(self, rows: Mask) -> "Examples":
        return replace(self, x=self.x[rows], y=self.y[rows])

    def deal(self, devices: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """x and y by device: at random, as evenly as can be, and at least one example each."""
        count = len(self.y)
        if devices > count:
            logging.getLogger(__name__).warning(
                "%d devices share %d examples, so some hold the same one.", devices, count
            )
        turns = np.arange(-(-count // devices) * devices).reshape(-1, devices).T
        rows, is_dealt = rng.permutation(count)[turns % count], turns < max(count, devices)
        return self.x[rows] * is_dealt[..., np.newaxis], np.where(
            is_dealt, self.y[rows], NO_EXAMPLE
        )


def digits() -> Examples:
    """Without the outer columns, which hold hardly any ink and would add as much noise as any."""
    from sklearn.datasets import load_digits  # Slow to import.

    data = load_digits()
    ink = data.images[:, :, 1:-1].reshape(len(data.target), -1) / 16
    names = [f"pixel_{row}_{column + 1}" for row, column in np.ndindex(DIGIT_SHAPE)]
    # A clipped update keeps little but signs, so faint ink must fall on the other side of 0.
    x = _with_constant(2 * ink - 0.7)
    return Examples([CONSTANT, *names], [str(digit) for digit in range(10)], x, data.target)


def read_examples(path: Path, label: str, ignore: str | None, features: int | None) -> Examples:
    table = read_table(path)
    column = table.distinct(label)
    if not column.present.all():
        cause = "leaves the row without a label. Fill it in, or delete the row."
        raise column.refusal(np.argmin(column.present), cause)
    codes, classes = pd.factorize(np.array([fold(value) for value in column.values]), sort=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise BadInput(
            f'{path}: --label needs 2 to {MAX_CLASSES} classes, and column "{column.name}" has '
            f"{len(classes)}. To predict a number, use linreg."
        )
    spellings = [column.values[np.argmax(codes == code)] for code in range(len(classes))]
    names, values = encode_features(table, feature_columns(table, label, ignore), features)
    x = _with_constant(2 * values - 1)
    return Examples([CONSTANT, *names], spellings, x, codes[column.codes])


def _with_constant(x: Floats | Integers) -> Floats:
    return np.insert(x, 0, 1, axis=1).astype(np.float32)
