"""The real, synthetic and holdout tables: the user's, with one type for each column, or made up."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine import BadInput, warn
from parties.disclosure.attack import Attack
from parties.tables import Table
from parties.tables.alike import Comparable, are_spelt_alike, read_alike, require_quantities_alike
from parties.tables.columns import fold, quote
from scenarios.common.account import Account
from scenarios.common.tables import FLAGS

Columns = dict[str, list[Comparable]]
"""By name, that column of each table."""

DEFAULT_KNOWN, DEFAULT_SENSITIVE = "age,district,sex", "diagnosis"
_DIAGNOSES = np.array(["asthma", "diabetes", "healthy", "hypertension", "migraine"])


def column_names(table: Table, given: Sequence[str] | str | None) -> list[str]:
    """The header's spellings of names given as A,B or one by one, or both."""
    names: list[str] = []
    for text in [given] if isinstance(given, str) else given or []:
        is_one = text in table.columns or "\n" in text or "\r" in text
        names += [text] if is_one else next(csv.reader([text], skipinitialspace=True), [])
    return list(dict.fromkeys(table.column(name) for name in names if name.strip()))


def shared_columns(tables: Sequence[Table]) -> list[str]:
    names = [name for name in tables[0].columns if all(each.has(name) for each in tables)]
    return [name for name in names if all(_is_readable(each, name) for each in tables)]


def check_reference(tables: Sequence[Table]) -> None:
    """A column that it lacked would be left out of every attack, and not just of its own."""
    for reference in tables[3:]:
        for name in shared_columns(tables[:3]):
            reference.text(name)


def read_named(tables: Sequence[Table], attack: Attack) -> Columns:
    """The columns that the attack uses. The first table is the real one."""
    columns = {}
    for name in dict.fromkeys([*attack.known, *attack.sensitive, *attack.continuous]):
        if name in attack.continuous:
            columns[name] = require_quantities_alike(tables, name, "which --continuous needs")
        else:
            columns[name] = _read_with_holdout(tables, name)
    return columns


def _read_with_holdout(tables: Sequence[Table], name: str) -> list[Comparable]:
    """A holdout has no say in how the others are read, or it could move their score."""
    pair = read_alike(tables[:2], name)
    if not tables[2:]:
        return pair
    together = read_alike(tables, name)
    joint, own = (np.concatenate([each.values for each in read[:2]]) for read in (together, pair))
    if pd.Series(joint).equals(pd.Series(own)):
        return [*pair, *together[2:]]
    # What the holdout shares with the others takes the value that it has in them.
    renamed = dict(zip(joint.tolist(), own.tolist(), strict=True))
    for kind, values in together[2:]:
        as_in_pair = [renamed.get(each, each) for each in values.tolist()]
        pair.append(Comparable(kind, np.array(as_in_pair, np.result_type(values, own))))
    return pair


def read_others(tables: Sequence[Table], named: Columns) -> Columns:
    """Every other column that all the tables have, for attacks on whole rows."""
    others = [name for name in tables[0].columns if name not in named]
    shared = [name for name in shared_columns(tables) if name in others]
    if left_out := [name for name in others if name not in shared]:
        why = "since not every table has them, or they are not text, numbers or dates."
        warn(
            f"Whole rows are compared without the columns {', '.join(map(quote, left_out))}, {why}",
            public=f"Whole rows are compared without some columns, {why}",
        )
    columns = {}
    for name in shared:
        try:
            columns[name] = read_alike(tables, name)
        except BadInput as error:
            if not are_spelt_alike([table.distinct(name).values for table in tables]):
                raise  # As text, it would hide every copy.
            warn(f"{error} For now it is compared as text.")
            columns[name] = [Comparable("category", table.text(name)) for table in tables]
    return columns


def to_frames(columns: Columns) -> list[pd.DataFrame]:
    """One for each table."""
    frames = []
    for of_table in zip(*columns.values(), strict=True):
        series = [_series(each.values) for each in of_table]
        frames.append(pd.DataFrame(dict(zip(columns, series, strict=True))))
    return frames


def _series(values: np.ndarray) -> "pd.Series[Any]":
    """Objects become categories, or pandas and the attacks would infer a type for them again."""
    if values.dtype != object:
        return pd.Series(values)
    codes, distinct = pd.factorize(values)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object)))


def account_of(tables: Sequence[Table], columns: Columns) -> Account:
    account = Account()
    for place, table in enumerate(tables):
        for name, each in columns.items():
            account += Account.of(table, [name], each[place].kind)
    return account


def _is_readable(table: Table, name: str) -> bool:
    try:
        table.text(name)
    except BadInput:
        if fold(name) in map(fold, table.spoilt):
            raise  # One bad cell must not spare a column from attack.
        return False
    return True


def warn_of_inputs(lines: np.ndarray, frames: Sequence[pd.DataFrame], attack: Attack) -> list[str]:
    """Likely mistakes that move the score: values spelt differently, or a row of totals."""
    real, synthetic = frames[:2]
    warnings = []
    for name in real.columns:
        values = set() if name in attack.continuous else set(real[name].dropna().tolist())
        if values and values.isdisjoint(synthetic[name].tolist()):
            warnings.append(
                f"No real value of column {quote(name)} is in the synthetic table, which may "
                "flatter the score. Spell them alike, or bin them with --continuous."
            )
            warn(warnings[-1], public=True)
        if name in attack.sensitive and len(blanks := lines[real[name].isna().to_numpy()]):
            harm = (
                "A blank counts as one more value to guess, which raises the baseline. Remove any "
                "row that is no person's, such as a total."
            )
            warnings.append(
                f"Column {quote(name)} is blank in {len(blanks):,} real row(s), first on line "
                f"{blanks[0]}. {harm}"
            )
            warn(warnings[-1], public=f"A sensitive column has blanks. {harm}")
    return warnings


def generate_tables(rng: np.random.Generator, rows: int = 4000) -> list[Table]:
    """Real patients, a synthetic table that copies a fifth of them, and a holdout of others."""
    real, synthetic, holdout = (_patients(rng, rows) for _ in range(3))
    copied = rng.choice(rows, rows // 5, replace=False)
    for name, column in synthetic.items():
        column[copied] = real[name][copied]
    return [
        Table(Path(f"{name}.csv"), cells, np.arange(rows) + 2, ",", FLAGS)
        for name, cells in (("real", real), ("synthetic", synthetic), ("holdout", holdout))
    ]


def _patients(rng: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    """Age says something of the diagnosis. Nothing else does."""
    age = rng.integers(18, 88, rows)
    is_typical = rng.random(rows) < 0.4
    diagnosis = np.where(is_typical, (age - 18) // 14, rng.integers(len(_DIAGNOSES), size=rows))
    return {
        "age": age.astype(str),
        "district": np.array(list("ABCDEFGHIJKLMNOPQRST"))[rng.integers(20, size=rows)],
        "sex": rng.choice(["female", "male"], rows),
        "diagnosis": _DIAGNOSES[diagnosis],
    }
