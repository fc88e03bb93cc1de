"""How much of a run is recorded and attacked, so that a default audit takes a few seconds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import Script
from parties.vertical.plan import Rows
from scenarios.common.auditing import will_audit
from scenarios.common.linkage_audit import LinkageAudit
from scenarios.vertical.data import Data

USUAL_WIDTH = 64
"""The most activations that a bundled segment has."""
_RECORDED_NUMBERS = 400_000 * USUAL_WIDTH
"""Over all epochs and owners, for the gradients and again for the activations."""
_MOST_NUMBERS_AN_EPOCH = 3 * 10**8
"""An epoch is recorded whole, and past this it would take gigabytes."""
_ATTACKED_NUMBERS, _LEAST_ROWS = 3 * 10**7, 2000
_MOST_OWNERS, _MOST_CLASSES = 8, 30


@dataclass(frozen=True)
class Scope:
    epochs: int
    """How many are recorded."""
    width: int
    """A bound on the number of an owner's activations."""
    is_whole: bool
    """With `--audit`, nothing is sampled."""
    linkage: LinkageAudit | None
    """None if the intersection is not attacked."""

    def takes_all(self, owners: list[str]) -> bool:
        return self.is_whole or len(owners) <= _MOST_OWNERS

    def owners(self, names: list[str], rng: np.random.Generator) -> list[str]:
        if self.takes_all(names):
            return names
        return [names[place] for place in np.sort(rng.permutation(len(names))[:_MOST_OWNERS])]

    def rows(self, rows: Rows, input_widths: list[int], rng: np.random.Generator) -> Rows:
        numbers_a_row = sum(inputs + self.epochs * self.width for inputs in input_widths)
        most = max(_ATTACKED_NUMBERS // max(numbers_a_row, 1), _LEAST_ROWS)
        return rows if self.is_whole or len(rows) <= most else np.sort(rng.permutation(rows)[:most])

    def of_common_classes(self, rows: Rows, labels: NDArray[Any]) -> Rows:
        """The attacks take long with many classes. `labels` are those of `rows`."""
        commonest = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]
        return rows if self.is_whole else rows[np.isin(labels, commonest)]


def choose_scope(
    script: Script, audit: bool | None, data: Data, linkage: LinkageAudit, width: int, epochs: int
) -> Scope | None:
    """Before the play. None if there will be no audit."""
    width = max(width, USUAL_WIDTH)
    an_epoch = max(min(map(len, data.ids.values())), 1) * len(data.features) * width
    if not will_audit(script, audit, an_epoch <= _MOST_NUMBERS_AN_EPOCH):
        return None
    recorded = max(1, min(epochs, _RECORDED_NUMBERS // an_epoch))
    is_wanted = audit or linkage.linkage.kind == "pairwise" or linkage.is_affordable
    if not is_wanted or len(linkage.linkage.members) < 2:
        return Scope(recorded, width, audit is True, None)
    linkage.watch(script)
    return Scope(recorded, width, audit is True, linkage)
