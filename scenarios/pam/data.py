"""The impressions that PAM runs on, with the truth about each: from a table, or generated."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine import BadInput, warn
from parties.crypto.field import Integers, Mask
from parties.pam.learning import sigmoid
from parties.pam.levels import quantise
from parties.tables import Table
from parties.tables.columns import quote
from parties.tables.encodings import Scaled
from parties.tables.features import Encoder
from parties.tables.labels import label_key
from parties.tables.schema import Schema
from parties.tables.values import Values
from scenarios.common import CONSTANT
from scenarios.common.account import Account
from scenarios.common.columns import feature_columns
from scenarios.common.encoding import encode_table
from scenarios.common.holdout import hold_out
from scenarios.common.tables import TableOptions
from scenarios.pam.options import TrainingOptions

_BLOCK_CELLS = 2**22
_MANY_INDICATORS = 45


@dataclass(frozen=True, eq=False)
class Traffic:
    """A row for each impression, by device and then in the order shown."""

    feature_names: list[str]
    x: Integers
    """In b bits, with the constant feature first."""
    y: Mask
    devices: Integers
    """Numbered from 0, without gaps."""
    encoder: Encoder
    schema: Schema | None = None
    """What was declared of the encoder's columns."""
    account: Account = field(default_factory=Account)
    columns: Sequence[Values] = ()
    """As they were read from a table. A selection has none."""

    @property
    def device_count(self) -> int:
        return int(self.devices.max(initial=-1)) + 1

    @property
    def slots(self) -> Integers:
        return np.arange(len(self.y)) - self.first_rows(self.devices)

    def first_rows(self, devices: Integers) -> Integers:
        return np.searchsorted(self.devices, devices)

    def converts_after(self) -> list[tuple[int, ...]]:
        """For each device, the slots of the impressions that a conversion follows."""
        slots: dict[int, list[int]] = {}
        for device, slot in np.column_stack([self.devices, self.slots])[self.y].tolist():
            slots.setdefault(device, []).append(slot)
        return [tuple(slots.get(device, ())) for device in range(self.device_count)]

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Mask:
        """Marks all rows of that share of the devices."""
        return hold_out(self.device_count, fraction, rng, "device")[self.devices]

    def select(self, rows: Mask) -> "Traffic":
        devices = np.unique(self.devices[rows], return_inverse=True)[1]
        return replace(self, x=self.x[rows], y=self.y[rows], devices=devices, columns=())


def read_traffic(
    tables: TableOptions,
    data: Path,
    label: str,
    positive: str | None,
    training: TrainingOptions,
    bits: int,
) -> Traffic:
    [labelled] = tables.read(data, named=[label, training.device])
    y, device = labelled.labels(label, positive), training.device
    if positive is not None:
        _warn_of_other_labels(labelled, label, y)
    table = _without_labels(labelled, label)
    devices = np.arange(len(table)) if device is None else _read_devices(table, device, label)
    columns = feature_columns(table, label, device)
    hashed_into = None if training.features is None else training.features - 1  # Less the constant.
    encoded = encode_table(table, columns, hashed_into)
    if hashed_into is None:
        _warn_of_many_indicators(encoded.encoder)
    order = np.argsort(devices, kind="stable")
    roles = Account.of(table, [label], "label") + Account.of(table, [device], "device")
    return Traffic(
        [CONSTANT, *encoded.encoder.names],
        _with_constant(quantise(encoded.x, bits), bits)[order],
        y[order],
        devices[order],
        encoded.encoder.with_notation(table),
        table.schema.only(columns) if table.schema else None,
        roles + encoded.account,
        [column.take(order) for column in encoded.columns],
    )


def _without_labels(table: Table, label: str) -> Table:
    """The table as the publisher has it, so that no label's spelling decides how a feature is read.

    A label of `1,0` would show a decimal comma.
    """
    table = copy.copy(table)
    table.columns = [name for name in table.columns if name != table.column(label)]
    return table


def _read_devices(table: Table, device: str, label: str) -> Integers:
    names = table.distinct(device)
    if table.column(device) == table.column(label):
        raise BadInput(f'"{device}" cannot be both --device and --label.')
    if "" in names.values:
        line = table.lines[np.argmax(names.codes == names.values.index(""))]
        raise BadInput(
            f'{table.path}, line {line}: "{device}" is blank. Each impression needs its device.'
        )
    return names.codes


def generate_traffic(
    devices: int, impressions: int, features: int, bits: int, rng: np.random.Generator
) -> Traffic:
    """Conversions follow a logistic model whose log-odds have mean −1.5 and deviation 1.5.

    Half of the features are indicators, such as an ad's placement, and half are uniform.
    """
    rows, count = devices * impressions, features - 1
    is_indicator = np.arange(count) % 2 == 0
    means = np.where(is_indicator, rng.uniform(0.1, 0.5, count), 0.5)
    variances = np.where(is_indicator, means * (1 - means), 1 / 12)
    weights = rng.normal(size=count)
    weights *= 1.5 / (np.sqrt(variances @ weights**2) or 1)
    x, y = [], []
    block = _BLOCK_CELLS // features
    for start in range(0, rows, block):
        values = rng.random((min(block, rows - start), count))
        values = np.where(is_indicator, values < means, values)
        x.append(_with_constant(quantise(values, bits), bits))
        y.append(rng.random(len(values)) < sigmoid((values - means) @ weights - 1.5))
    names = [CONSTANT, *(f"feature_{number}" for number in range(1, features))]
    encoder = Encoder([Scaled(name, "number", 0, 1) for name in names[1:]])
    return Traffic(names, np.vstack(x), np.hstack(y), np.arange(rows) // impressions, encoder)


def _warn_of_other_labels(table: Table, label: str, y: Mask) -> None:
    """Another word for yes, such as "bought" beside "purchased", would silently count as no."""
    spellings, places = table.distinct(label).categories(label_key)
    if len(others := np.unique(places[~y])) > 1:
        shown = ", ".join(quote(spellings[place]) for place in others[:5])
        warn(
            f"Besides --positive, column {quote(table.column(label))} has {len(others)} values, "
            f"and all count as no: {shown}{', …' if len(others) > 5 else ''}."
        )


def _warn_of_many_indicators(encoder: Encoder) -> None:
    for each in encoder.encodings:
        if each.width > _MANY_INDICATORS:
            warn(
                f"{each.column!r} is read as {each.width} categories, and each adds noise. If that "
                "is not meant, make it plain numbers, or use --ignore or --features."
            )


def _with_constant(x: Integers, bits: int) -> Integers:
    return np.insert(x, 0, 2**bits - 1, axis=1)
