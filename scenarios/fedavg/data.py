"""The labelled examples that `fedavg` runs on, and how they are dealt out to devices."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from engine import BadInput, warn
from parties.arrays import Floats, Floats32
from parties.crypto.field import Integers, Mask
from parties.fedavg.learning import NO_EXAMPLE
from parties.tables import Table
from parties.tables.columns import quote
from parties.tables.labels import listed_values
from scenarios.common import CONSTANT
from scenarios.common.account import Account
from scenarios.common.columns import feature_columns, read_classes
from scenarios.common.digits import load_digits
from scenarios.common.encoding import Encoded, encode_table
from scenarios.common.giveaways import warn_of_giveaways
from scenarios.common.protected import Protected

DIGIT_SHAPE = (8, 6)
MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled examples, a row each. `y` holds each one's place in `classes`."""

    feature_names: list[str]
    classes: list[str]
    x: Floats32
    """The constant feature is first."""
    y: Integers
    account: Account = field(default_factory=Account)
    medians: Floats | None = None
    """Of a table's features, from 0 to 1, if `x` is centred on them."""

    def uncentred(self, model: Floats32) -> Floats32:
        """The model that gives the same scores to features which run from −1 to 1."""
        if self.medians is None:
            return model
        constant = model[:, 0] + model[:, 1:] @ (0.5 - self.medians)
        return np.column_stack([constant, model[:, 1:] / 2]).astype(np.float32)

    def select(self, rows: Mask) -> "Examples":
        return replace(self, x=self.x[rows], y=self.y[rows])

    def most_holders(self, devices: int) -> int:
        """The most devices to which `deal` gives one example."""
        return math.ceil(devices / len(self.y))

    def deal(self, devices: int, rng: np.random.Generator) -> tuple[Floats32, Integers]:
        """x and y by device: at random, as evenly as can be, and at least one example each."""
        count = len(self.y)
        # As cards are dealt: each device's turns, of which the last may find none left.
        turns = np.arange(math.ceil(count / devices) * devices).reshape(-1, devices).T
        rows, is_dealt = rng.permutation(count)[turns % count], turns < max(count, devices)
        x = self.x[rows] * is_dealt[..., np.newaxis]
        return x, np.where(is_dealt, self.y[rows], NO_EXAMPLE)


def digits() -> Examples:
    """Without the outer columns, which hold hardly any ink and would add as much noise as any."""
    pixels, y = load_digits()
    ink = pixels[:, :, 1:-1].reshape(len(y), -1) / 16
    names = [f"pixel_{row}_{column + 1}" for row, column in np.ndindex(DIGIT_SHAPE)]
    # A clipped update keeps little but signs, so faint ink must fall on the other side of 0.
    x = _with_constant(2 * ink - 0.7)
    return Examples([CONSTANT, *names], [str(digit) for digit in range(10)], x, y.astype(int))


def read_examples(table: Table, label: str, features: int | None) -> Examples:
    classes, y = read_classes(table, label, MAX_CLASSES)
    if len(classes) == 1:
        only = quote(classes[0])
        raise BadInput(f"{table.path}: every label is {only}, so there is nothing to learn.")
    if not listed_values(table.field(label)) and len(
        lone := np.flatnonzero(np.bincount(y)[y] == 1)
    ):
        warn(
            f"{table.path}, line {table.lines[lone[0]]}: no other row has the label "
            f"{quote(classes[y[lone[0]]])}. If that is a slip, correct it."
        )
    encoded = encode_table(table, feature_columns(table, label), features)
    warn_of_giveaways(encoded.columns, y)
    # With a full schema, the model is trained as it is under an ε.
    deciding = encoded.x if encoded.encoder.undeclared else None
    return _examples(table, label, classes, y, encoded, deciding)


def read_protected_examples(
    protected: Protected, label: str, features: int | None, rng: np.random.Generator
) -> Examples:
    table = protected.split.table
    classes, y = protected.read_classes(label, MAX_CLASSES, rng, "For a quantity, use linreg.")
    encoded = protected.encode(feature_columns(table, label), features)
    warn_of_giveaways(encoded.columns, y[protected.split.is_held_out])
    public = encoded.x[protected.split.is_held_out] if protected.leaves_out else None
    return _examples(table, label, classes, y, encoded, public)


def _examples(
    table: Table,
    label: str,
    classes: list[str],
    y: Integers,
    encoded: Encoded,
    deciding: Floats | None,
) -> Examples:
    """Centred on the medians of the `deciding` rows, or without any on the middle of the bounds."""
    account = Account.of(table, [label], "label") + encoded.account
    # A clipped update keeps little but signs, and a skewed feature lies mostly below its middle.
    medians = None if deciding is None else np.median(deciding, axis=0)
    x = _with_constant(2 * encoded.x - 1 if medians is None else encoded.x - medians)
    return Examples([CONSTANT, *encoded.encoder.names], classes, x, y, account, medians)


def _with_constant(x: Floats | Floats32 | Integers) -> Floats32:
    return np.insert(x, 0, 1, axis=1).astype(np.float32)
