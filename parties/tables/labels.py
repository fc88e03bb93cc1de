"""Reads a column as yes or no, or as one of the values that a schema lists."""

import re

import numpy as np
from numpy.typing import NDArray

from engine.util.errors import BadInput, suggest
from parties.tables.casting import cast
from parties.tables.columns import Column, fold, quote
from parties.tables.schema import Field, spelled

LABELS = {"0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}
ZERO_FRACTION = re.compile(r"(?<=\d)[.,](?!000$)0+$")  # 1,000 may be a thousand


def label_key(label: str) -> str:
    """`Yes` is `yes`, and `1.0` is `1`."""
    return ZERO_FRACTION.sub("", fold(label.strip()))


def listed_values(field: Field | None) -> tuple[list[str], dict[str, int]] | None:
    """The categories that a field declares, and by `label_key` the place of each spelling."""
    if field and field.listed:
        spellings = {label_key(each): each for each in map(spelled, field.listed)}
        return [*spellings.values()], {key: place for place, key in enumerate(spellings)}
    if field and field.type == "boolean":
        return ["false", "true"], {key: int(each) for key, each in truths(field).items()}
    return None


def truths(field: Field | None) -> dict[str, bool]:
    known = dict(LABELS)
    if field:
        known |= dict.fromkeys(map(label_key, field.false_values), False)
        known |= dict.fromkeys(map(label_key, field.true_values), True)
    return known


def read_labels(column: Column, field: Field | None, positive: str | None) -> NDArray[np.bool_]:
    keys = [label_key(value) for value in column.values]
    if positive is not None:
        return _is_positive(column, keys, cast([positive], field)[0] if field else positive)
    known = truths(field)
    labels = [known.get(key) for key in keys]
    if None in labels:
        code = labels.index(None)
        cure = "drop the row"
        if keys[code]:
            cure = f"name the value that means yes in {column.terms.positive}"
        raise column.refusal(
            code, f"is not a label. Use 0/1, yes/no or true/false in every row, or {cure}."
        )
    return np.array(labels, dtype=np.bool_)[column.codes]


def _is_positive(column: Column, keys: list[str], positive: str) -> NDArray[np.bool_]:
    wanted = label_key(positive)
    if wanted not in keys:
        raise BadInput(
            f"{column.path}: no row of column {quote(column.name)} holds {quote(positive)}, which "
            f"{column.terms.positive} names. {suggest(positive, column.values)}"
        )
    # Where it is the only other value, a word such as "none" or "-" is the answer no.
    has_one_other = len(set(keys)) == 2
    for code, key in enumerate(keys):
        if key != wanted and not column.present[code] and not (key and has_one_other):
            cause = "is not a label. Fill it in, or drop the row."
            if key:
                cause += f" If it means no, leave it out of missingValues in {column.terms.schema}."
            raise column.refusal(code, cause)
        if key != wanted and key.rstrip(". ") == wanted.rstrip(". "):
            cause = f"would count as no, but looks like {quote(positive)}. Spell them alike."
            raise column.refusal(code, cause)
    return np.array([key == wanted for key in keys], dtype=np.bool_)[column.codes]
