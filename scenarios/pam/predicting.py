"""The saved model, and `--load`: the publisher scores new rows. No protocol is played."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine import Script, roughly, write_csv
from parties.arrays import Floats
from parties.pam.learning import sigmoid
from parties.pam.levels import quantise
from parties.tables.features import Encoder
from parties.tables.schema import Schema
from scenarios.common.account import Account
from scenarios.common.audit_scores import auc
from scenarios.common.encoding import encode_new_rows
from scenarios.common.saved_model import Fields, ModelFormat
from scenarios.common.tables import TableOptions


@dataclass(frozen=True)
class Model:
    coefficients: list[float]
    """The intercept first. They apply to features in [0, 1], rounded to `bits`."""
    bits: int
    encoder: Encoder
    schema: Schema | None
    """What was declared of the encoder's columns."""

    @property
    def is_sound(self) -> bool:
        fits = len(self.coefficients) == 1 + self.encoder.width
        return fits and 1 <= self.bits <= 32 and bool(np.isfinite(self.coefficients).all())

    def probabilities(self, x: Floats) -> Floats:
        rounded = quantise(x, self.bits) / (2**self.bits - 1)
        return sigmoid(self.coefficients[0] + rounded @ np.array(self.coefficients[1:]))


def _list_as_text(fields: Fields) -> Fields:
    """The models of format 1 were trained on cells that were compared with an `enum` as text."""
    with suppress(KeyError, TypeError):  # It has no schema, or is refused later as damaged.
        for field in fields["schema"]["fields"]:
            if field["constraints"]["enum"]:
                field["type"] = "string"
    return fields


MODEL = ModelFormat("pam", Model, {1: _list_as_text})


def predict(
    script: Script,
    tables: TableOptions,
    folder: Path,
    data: Path,
    label: str | None,
    positive: str | None,
) -> dict[str, Any]:
    saved = MODEL.load(folder)
    model = saved.description
    if not model.is_sound:
        raise saved.damaged("the coefficients do not fit their features")
    named = [label, *(each.column for each in model.encoder.encodings)]
    [table] = tables.read(data, named=named, saved_schema=model.schema)
    y = None if label is None else table.labels(label, positive)
    encoded = encode_new_rows(table, model.encoder)
    probabilities = model.probabilities(encoded.x)
    rows = zip(table.lines.tolist(), probabilities.tolist(), strict=True)
    write_csv(script.out_dir / "predictions.csv", ["line", "probability"], rows)

    score = None if y is None else auc(y, probabilities)
    useful = f"predictions.csv has a probability of conversion for {roughly(len(table))} rows."
    if score is not None:
        useful += f" Their AUC is {score:.2f}, which flatters if the model was trained on them."
    script.conclude(
        useful=useful,
        not_examined="No protocol ran, and no ε covers a score that is computed from true labels.",
    )
    account = Account.of(table, [label], "label") + encoded.account
    return {"scored_count": len(table), "auc": score, **account.result}
