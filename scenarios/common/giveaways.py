"""Warns of a column that all but determines the label, such as the date on which a buyer paid.

The rows are sorted by the column, with its blanks together. If that also sorts the label,
neighbours nearly always have the same one. This is a runs test, or for a quantity von Neumann's
ratio of its ranks. It fits nothing, so a column of IDs, whose values all differ, scores as chance.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import warn
from parties.tables.columns import MANY_VALUES, quote
from parties.tables.values import Values

_MOST_ROWS = 30_000
_MOST_CHANGES = 0.06
"""Of those that chance gives. With two equal classes, that is about 1.5% of rows labelled wrong."""
_LEAST_CHANGES_BY_CHANCE = 9
"""With fewer, a column can sort the label by luck."""
_MOST_UNEXPLAINED = 0.002
"""Of the variance of a quantity's ranks."""


def warn_of_giveaways(
    columns: Iterable[Values],
    labels: NDArray[Any],
    public_rows: NDArray[np.bool_] | None = None,
    owner: str = "",
) -> None:
    """`labels` are floats for a quantity, and else classes.

    The shared page shows that a run warned, so under an ε only the `public_rows` may be looked at.
    """
    rng = np.random.default_rng(0)  # Not the run's, whose later draws must not move.
    # Shuffled, since a file that is sorted by its label would sort the ties of any column.
    rows = rng.permutation(len(labels) if public_rows is None else np.flatnonzero(public_rows))
    rows = rows[:_MOST_ROWS]
    _, codes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    is_quantity = labels.dtype.kind == "f" and len(counts) > MANY_VALUES
    whose = f" of {owner}" if owner else ""
    harm = "gives the label away, so the scores flatter the model."
    for column in columns if len(counts) > 1 else ():
        in_order = codes[_order(column.take(rows), rng)]
        if _sorts_quantity(in_order, counts) if is_quantity else _sorts_classes(in_order, counts):
            warn(
                f"Column {quote(column.name)}{whose} {harm} If it is known only once the label "
                "is, leave it out with --ignore.",
                public=f"A column{whose} {harm}",
            )


def _order(column: Values, rng: np.random.Generator) -> NDArray[np.intp]:
    """Blanks come last. Categories come in random order, as that of the file means nothing."""
    if column.kind != "category":
        return np.argsort(column.values, stable=True)
    used, places = np.unique(column.values, return_inverse=True)
    texts = [column.texts[code] for code in used]
    keys = np.where([text in column.missing for text in texts], np.nan, rng.random(len(used)))
    return np.argsort(keys[places], stable=True)


def _sorts_classes(codes: NDArray[np.intp], counts: NDArray[np.intp]) -> bool:
    inevitable = len(counts) - 1
    by_chance = len(codes) - (counts**2).sum() / len(codes) - inevitable
    changes = np.count_nonzero(np.diff(codes)) - inevitable
    return bool(by_chance >= _LEAST_CHANGES_BY_CHANCE and changes <= _MOST_CHANGES * by_chance)


def _sorts_quantity(codes: NDArray[np.intp], counts: NDArray[np.intp]) -> bool:
    ranks = np.cumsum(counts) - counts / 2
    inevitable = (np.diff(ranks) ** 2).sum()
    by_chance = 2 * len(codes) * ranks[codes].var() - inevitable
    steps = (np.diff(ranks[codes]) ** 2).sum() - inevitable
    return bool(steps <= _MOST_UNEXPLAINED * by_chance)
