"""The text that a model learns: from a file, or generated."""

import unicodedata
from pathlib import Path

import numpy as np

from engine import BadInput
from parties.text_file import read_text
from scenarios.canary.options import TrainingOptions

MAX_CHARACTERS = 10**9
_COMMON_WORDS = "the of and to in a is that for it was on with as number by at from random".split()  # noqa: SIM905


def corpus_for(training: TrainingOptions, rng: np.random.Generator) -> str:
    text = read_corpus(training.corpus) if training.corpus else generate_corpus(rng)
    if not (training.unit == "line" or training.deduplicate):
        return text
    if training.corpus is None:
        return text.replace(". ", ".\n")
    return text.removesuffix("\n") + "\n"  # Or the last line would differ from its copies.


def read_corpus(path: Path) -> str:
    text = unicodedata.normalize("NFC", read_text(path, "Text"))
    if not text.strip():
        raise BadInput(f"{path}: the corpus is empty. A model needs some text to learn.")
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"{path}: more than {MAX_CHARACTERS:,} characters. Use a part of it.")
    return text


def generate_corpus(rng: np.random.Generator, words: int = 20_000) -> str:
    """Made-up words by Zipf's law. One in fifty is a number, for a canary to hide among."""
    syllables = [consonant + vowel for consonant in "bdfghklmnprstvw" for vowel in "aeiou"]
    made_up = rng.integers(len(syllables), size=(2000, 3)).tolist()
    vocabulary = _COMMON_WORDS + [
        "".join(syllables[pick] for pick in picks[: 1 + number % 3])
        for number, picks in enumerate(made_up)
    ]
    weights = 1 / np.arange(1, len(vocabulary) + 1)
    chosen = rng.choice(np.array(vocabulary, object), words, p=weights / weights.sum())
    is_number = rng.random(words) < 0.02
    chosen[is_number] = (10 ** rng.uniform(0, 7, is_number.sum())).astype(int).astype(str)
    chosen[rng.random(words) < 0.08] += "."
    return " ".join(chosen) + "\n"
