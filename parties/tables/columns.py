"""A column as its distinct values, so that each is parsed once, and how its type is decided."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence, Set
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine import BadInput
from engine.util.text import printable
from parties.tables.terms import Terms

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "–", "."}
MISSING_AMONG_WORDS = MISSING - {"none"}
"""There, `none` is more often an answer than the lack of one."""
NULLS = frozenset(
    ["\\N", "NULL", "<NULL>", "<null>", "(null)", "(NULL)", "[NULL]", "[null]", "<NA>", "#N/A"]
)
"""As databases, R and spreadsheets write a missing value. No word is spelled so, unlike `NA`."""
MANY_VALUES = 20


def fold(text: str) -> str:
    """The same key for texts that differ only in letter case or Unicode normalisation."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold())


def split_names(names: str | None) -> list[str]:
    """From A,B. A name with a comma is quoted as in CSV."""
    return [name for name in next(csv.reader(io.StringIO(names or "")), []) if name.strip()]


def quote(text: str) -> str:
    """A cell as a message shows it: short, and on one line."""
    shown = text if len(text) <= 60 else text[:59] + "…"
    return '"' + printable(shown).replace("\n", "\\n") + '"'


def commonest_spellings(
    texts: Sequence[str], keys: Sequence[str], counts: NDArray[np.intp]
) -> dict[str, str]:
    """By key, sorted, the text that most rows have. A text that no row has is left out."""
    rarest_first = [code for code in np.argsort(counts, stable=True).tolist() if counts[code]]
    return dict(sorted({keys[code]: texts[code] for code in rarest_first}.items()))


class Stray(BadInput):
    """A column of numbers or dates holds something else too."""

    def __init__(self, message: str, is_stray: NDArray[np.bool_] | bool = True) -> None:
        """`is_stray` is for each of the column's distinct values, or for all."""
        super().__init__(message)
        self.is_stray = is_stray


class Column:
    """A column as its distinct `values`, in the order in which they first appear.

    Row `i` holds `values[codes[i]]`. For each value, `counts` has its number of rows, and `present`
    is false if it is a way to write a missing value.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        text: NDArray[np.object_],
        lines: NDArray[np.int64],
        missing: Container[str],
        terms: Terms,
    ) -> None:
        import pandas as pd  # Slow to import, and a run on generated data does without.

        self.path, self.name, self.lines, self.terms = path, name, lines, terms
        self.codes, distinct = pd.factorize(text)
        self.values: list[str] = distinct.tolist()
        self.counts = np.bincount(self.codes)
        self.present = np.array([value.lower() not in missing for value in self.values])

    def blank(self, markers: Set[str]) -> None:
        """Make one blank of all these values."""
        if markers.isdisjoint(self.values):
            return
        self.respell(["" if each in markers else each for each in self.values])

    def respell(self, texts: Sequence[str]) -> None:
        """Put these in place of `values`. Equal ones become one value, and a blank is missing."""
        places: dict[str, int] = {}
        moved = np.array([places.setdefault(each, len(places)) for each in texts], np.intp)
        present = np.zeros(len(places), dtype=np.bool_)
        present[moved] = self.present
        if "" in places:
            present[places[""]] = False
        self.values, self.codes, self.present = list(places), moved[self.codes], present
        self.counts = np.bincount(self.codes)

    def categories(self, key: Callable[[str], str]) -> tuple[list[str], NDArray[np.intp]]:
        """Each category's commonest spelling, sorted by key, and each row's place among them.

        Values with the same key are one category.
        """
        keys = [key(value) for value in self.values]
        spellings = commonest_spellings(self.values, keys, self.counts)
        places = {each: place for place, each in enumerate(spellings)}
        return [*spellings.values()], np.array([places[each] for each in keys])[self.codes]

    def refusal(self, code: int | np.integer, cause: str) -> BadInput:
        """An error that points to the first row that holds `values[code]`."""
        line = self.lines[np.argmax(self.codes == code)]
        value = quote(self.values[code]) if self.values[code] else "a blank"
        return BadInput(f"{self.path}, line {line}: {value} in column {quote(self.name)} {cause}")

    def refuse_strays(self, readable: Iterable[NDArray[np.bool_]], kind: str) -> None:
        """Raise `Stray` if the column is mostly of this kind, with a few other values.

        `readable` has, for each way to read the kind, the values that it can read.
        """
        read = max(readable, key=np.count_nonzero)
        stray = self.present & ~read
        most_rows = self.counts[read].sum() > self.counts[stray].sum()
        if most_rows or read.sum() > max(stray.sum(), MANY_VALUES):
            refusal = self.refusal(
                np.argmax(stray),
                f"is not a {kind} like {quote(self.values[np.argmax(read)])} and most others "
                f"there. If these are codes, name the column in {self.terms.categorical}. If not, "
                f"correct the value, list it under missingValues in {self.terms.schema}, or use "
                f"{self.terms.ignore}.",
            )
            raise Stray(str(refusal), stray)


def words_of(name: str) -> list[str]:
    """Of a column's name, in lower case, whether it is written as `app_id` or as `AppID`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
