"""A table as the rows that `linreg` runs on: features, then the label."""

import numpy as np

from engine import BadInput
from parties.arrays import Floats
from parties.crypto.field import Mask
from parties.linreg.task import MAX_FEATURES
from parties.tables import Table
from parties.tables.columns import quote
from parties.tables.encodings import Bounds, Scaled, fit_own_units
from parties.tables.features import Encoder
from parties.tables.labels import LABELS, label_key, listed_values, truths
from parties.tables.values import Values, read_values
from scenarios.common.account import Account
from scenarios.common.columns import NO_LABEL, feature_columns
from scenarios.common.encoding import Encoded, account_of_label, encode_table
from scenarios.common.giveaways import warn_of_giveaways
from scenarios.common.protected import Protected
from scenarios.linreg.data import Rows

_MAX_MAGNITUDE = 1e150
_NUMBERS_OR_YES = "--label needs numbers, or yes and no. For classes, use fedavg."


def read_rows(table: Table, label: str, hashed_into: int | None) -> Rows:
    """The label is scored as it stands, so it is not clamped here."""
    cells, values = table.distinct(label), read_values(table, label)
    if not cells.present.all():
        raise cells.refusal(np.argmin(cells.present), NO_LABEL)
    label_encoding = fit_own_units(values)
    if isinstance(label_encoding, Scaled):
        _refuse_huge(table, values)
        _require_squarable(table, label_encoding, values)
        y, y_bounds = values.values, label_encoding.bounds[0]
    else:
        y = _read_yes_or_no(table, label)
        y_bounds = (0, 1) if listed_values(table.field(label)) else None

    encoded = encode_table(table, feature_columns(table, label), hashed_into, fit_own_units)
    account = account_of_label(table, values) + encoded.account
    return _rows(table, encoded, y, y_bounds, account)


def read_protected_rows(
    protected: Protected, label: str, hashed_into: int | None, rng: np.random.Generator
) -> Rows:
    """A device's label is clamped, and a missing one is filled in as a feature is."""
    table, held_out = protected.split.table, protected.split.held_out
    is_held_out = protected.split.is_held_out
    values = protected.read_quantity(label)
    encoding = fit_own_units(values.held_out)
    if isinstance(encoding, Scaled):
        _refuse_huge(held_out, values.held_out)
        _require_squarable(held_out, encoding, values.held_out)
        protected.count_outside([encoding], [values])
        y = np.where(is_held_out, values.every.values, encoding.feature(values.every.values))
        y_bounds = encoding.bounds[0]
    else:
        y, y_bounds = _read_protected_yes_or_no(protected, label, rng), (0, 1)
    encoded = protected.encode(feature_columns(table, label), hashed_into, fit_own_units)
    account = Account.of(table, [label], "label") + encoded.account
    return _rows(held_out, encoded, y, y_bounds, account, is_held_out)


def _read_protected_yes_or_no(protected: Protected, label: str, rng: np.random.Generator) -> Floats:
    table = protected.split.table
    if len(protected.split.held_out):
        _read_yes_or_no(protected.split.held_out, label)  # Refuses labels of any other kind.
    column, known = table.distinct(label), truths(table.field(label))
    y = np.array([known.get(label_key(each), np.nan) for each in column.values], float)[
        column.codes
    ]
    protected.count_labels(label, np.isnan(y), f"is not yes or no. {_NUMBERS_OR_YES}")
    return np.where(np.isnan(y), rng.integers(2, size=len(y)), y)


def _rows(
    table: Table,
    encoded: Encoded,
    y: Floats,
    y_bounds: Bounds,
    account: Account,
    deciding: Mask | slice = slice(None),
) -> Rows:
    """`table` has the `deciding` rows, to which the encoder was fitted."""
    encoder = encoded.encoder
    _require_few(table, encoder)
    warn_of_giveaways(encoded.columns, y[deciding])
    for encoding, column in zip(encoder.encodings, encoded.columns, strict=True):
        if isinstance(encoding, Scaled) and encoding.keeps_units:
            _require_squarable(table, encoding, column)
    x_and_y = np.column_stack([encoded.x, y])
    return Rows.within(encoder.names, x_and_y, [*encoder.bounds, y_bounds], account, deciding)


def _read_yes_or_no(table: Table, label: str) -> Floats:
    try:
        return table.labels(label).astype(float)
    except BadInput:
        column = table.distinct(label)
        first = int(np.argmax([value.lower() not in LABELS for value in column.values]))
        cause = "is declared a category" if table.declared_kind(label) else "is not a number"
        raise column.refusal(first, f"{cause}. {_NUMBERS_OR_YES}") from None


def _require_squarable(table: Table, encoding: Scaled, column: Values) -> None:
    if max(abs(encoding.low), abs(encoding.high)) > _MAX_MAGNITUDE:
        _refuse_huge(table, column)
        raise BadInput(f"--schema: the bounds of {quote(column.name)} are too large to square.")


def _refuse_huge(table: Table, column: Values) -> None:
    if (is_huge := np.abs(column.values) > _MAX_MAGNITUDE).any():
        cells = table.distinct(column.name)
        cause = "is too large to square. Use a larger unit."
        raise cells.refusal(cells.codes[np.argmax(is_huge)], cause)


def _require_few(table: Table, encoder: Encoder) -> None:
    if (count := encoder.width) > MAX_FEATURES:
        widest = max(encoder.encodings, key=lambda each: each.width).column
        blame = f", most of all {quote(widest)}" if count > 2 * len(encoder.encodings) else ""
        raise BadInput(
            f"{table.path}: the columns make {count} features{blame}, and linreg takes up to "
            f"{MAX_FEATURES}. Leave columns out with --ignore, or hash them with --features."
        )
