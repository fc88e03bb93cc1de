"""Every candidate as a path through layers of a model's states, and the likeliest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parties.canary.ngram import Numbers
from parties.canary.pattern import Codes, to_text


@dataclass(frozen=True, eq=False)
class Layer:
    """The steps of positive probability at one position, by source and then by character.

    The first layer starts from state 0, and the last ends there.
    """

    sources: Numbers
    targets: Numbers
    characters: Codes
    numerators: Numbers
    denominators: Numbers

    @cached_property
    def bits(self) -> NDArray[np.float64]:
        return np.log2(self.denominators) - np.log2(self.numerators)


def state_counts(layers: Sequence[Layer]) -> list[int]:
    """Before each layer, and after the last."""
    return [1, *(int(layer.targets.max(initial=0)) + 1 for layer in layers)]


def steps_from(states: Numbers, sorted_sources: Numbers) -> tuple[Numbers, Numbers]:
    """Every step out of these states: its state's place among them, and its own."""
    offsets = np.searchsorted(sorted_sources, np.arange(states.max(initial=0) + 2))
    degrees = np.diff(offsets)[states]
    parents = np.repeat(np.arange(len(states)), degrees)
    return parents, np.arange(len(parents)) + (offsets[states + 1] - np.cumsum(degrees))[parents]


def most_probable(layers: Sequence[Layer], count: int) -> list[str]:
    """Best first, and equals in alphabetical order.

    The best way on from each state is known, so a beam of that width misses nothing.
    """
    best_rest = [np.zeros(1)]
    for layer, size in zip(layers[::-1], state_counts(layers)[-2::-1], strict=True):
        best = np.full(size, np.inf)
        np.minimum.at(best, layer.sources, layer.bits + best_rest[-1][layer.targets])
        best_rest.append(best)

    paths, states, bits = np.zeros((1, 0), np.uint32), np.zeros(1, np.int64), np.zeros(1)
    for layer, rest in zip(layers, best_rest[-2::-1], strict=True):
        parents, steps = steps_from(states, layer.sources)
        bits = bits[parents] + layer.bits[steps]
        promise = np.round(bits + rest[layer.targets[steps]], 9)
        kept = np.sort(np.argsort(promise, kind="stable")[: min(count, sum(promise < np.inf))])
        paths = np.column_stack([paths[parents[kept]], layer.characters[steps[kept]]])
        states, bits = layer.targets[steps[kept]], bits[kept]
    return [to_text(paths[row]) for row in np.argsort(np.round(bits, 9), kind="stable")]
