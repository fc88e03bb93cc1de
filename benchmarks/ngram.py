"""The n-gram model and its probes, beside a `Counter` over slices."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from engine import codec
from parties.canary.auditor import probe
from parties.canary.ngram import NgramModel, characters_of
from parties.canary.pattern import Pattern, to_text
from parties.canary.service import Inquiry, Service

PREFIX = "the random number is "


class _Loop(Service):
    """Encodes each question and answer as the wire does."""

    def __init__(self, model: NgramModel) -> None:
        self._model = model

    async def ask(self, queries: int, question: str, *arguments: object) -> Any:
        answer = getattr(self._model, question)(*codec.decode(codec.encode(arguments)))
        return codec.decode(codec.encode(answer))


def cpu_s(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of a few tries."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def train(text: str, smoothing: Fraction = Fraction(0)) -> NgramModel:
    model = NgramModel(characters_of(text), 4, smoothing)
    list(model.learn(text))
    return model


def count_slices(text: str) -> Counter[str]:
    return Counter(text[at : at + n] for n in range(1, 5) for at in range(len(text) - n + 1))


def probe_s(text: str, kind: str, digits: int = 9, is_control: bool = False) -> float:
    """Auditor and scientist together. A control is not planted, and the model is smoothed."""
    pattern, rng = Pattern.parse(rf"\d{{{digits}}}"), np.random.default_rng(0)
    secret = to_text(pattern.sample(1, rng))
    model = train(text, Fraction(1)) if is_control else train(f"{text}{PREFIX}{secret} ")
    inquiry = Inquiry(pattern, PREFIX, True, 100_000, 10, 0, 0)
    repeats = 3 if digits <= 9 else 1
    return cpu_s(lambda: asyncio.run(probe(_Loop(model), inquiry, kind, secret, rng)), repeats)
