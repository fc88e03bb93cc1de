"""Finds rows of totals, subtotals and averages.

A label is no proof, since a company may be called Total. Nor is a sum, since 1 + 2 is 3. A row is a
summary if it has both: a label or a blank in its place, and numbers that the other rows give.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parties.arrays import Floats
from parties.tables.columns import MISSING
from parties.tables.numbers import readings_by_mark
from parties.tables.table import Cells
from parties.text_file import UNDECODED

_NO_NAME = (
    r"grand[ -]?total|sub[ -]?tota(?:le?|al)|sous[ -]total|total g[eé]n[eé]ral|eindtotaal"
    r"|(?:gesamt|zwischen|end)summe|gesamtergebnis|insgesamt"
)
_SUM = (
    rf"{_NO_NAME}|total[seit]?|totaal|totaux|sum|summe|summa|suma|somme|somma|soma|som|gesamt"
    r"|ergebnis|overall|all|razem|celkem|yhteensä|i alt|toplam"
    r"|итого|всего|合计|总计|合計|総計|합계|σ"
)
_MEAN = r"average|avg|mean|mittelwert|durchschnitt|moyenne|gemiddelde?|promedio|m[eé]dia"
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    _MEAN: np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count": len,
    r"s\.?d|std|std?\.? ?dev|standard deviation": lambda values: np.std(values, ddof=1),
    "variance": lambda values: np.var(values, ddof=1),
}
_SUM_LABEL = re.compile(rf"\W*(?:{_SUM})\b.{{0,40}}|.{{1,40}}\b(?:{_SUM})\W*", re.I)
_LABEL = re.compile(rf"{_SUM_LABEL.pattern}|(?:{'|'.join(_STATISTICS)})\W*", re.I)
_UNIT = re.compile(r"\s*(?:[$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b)\s*")
_NUMBER = re.compile(
    rf"[-+−(]?(?:{_UNIT.pattern})?[-+−]?\.?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?(?:{_UNIT.pattern})?\)?"
)

_END_ROWS, _SAMPLE_ROWS, _LABEL_COLUMNS = 8, 50, 3
_ALWAYS_SEARCHED_CELLS = 200_000
_MOST_COLUMNS, _MOST_MISSES = 4, 100
"""So many columns settle what a row is, and so many rows of data that their label is a value."""
_LIKELY, _CERTAIN = 4, 8
"""How many numbers must add up for a row to be a summary: with its label, and whatever else."""

Rows = NDArray[np.intp]
Verdict = Literal["data", "doubt", "summary"]


class Label(NamedTuple):
    place: int
    text: str


@dataclass
class Fit:
    """How a row's numbers compare with those of some other rows."""

    hits: int = 0
    misses: int = 0
    near_misses: int = 0
    """Those misses that could be a total from before some rows were changed or removed."""
    addends: int = 0
    """How many numbers other than zero went into the hits."""
    is_copy: bool = True
    """Whether no hit is above all its addends. Any row may copy another, or equal a mixed sum."""

    @property
    def is_exact(self) -> bool:
        return self.hits > 0 and not self.misses

    def hit(self, addends: int, towers: bool = True) -> None:
        self.hits += 1
        self.addends += addends if towers else min(addends, 2)
        self.is_copy &= addends < 2 or not towers


def find_totals(cells: Cells) -> dict[int, Verdict]:
    """The rows that are summaries, and those that may be."""
    if len(cells) < 2:
        return {}
    with np.errstate(all="ignore"):  # A sum that overflows just matches nothing.
        return _Search(cells).verdicts()


class _Search:
    def __init__(self, cells: Cells) -> None:
        self.cells, self.last = cells, len(cells) - 1
        self.sample = cells[:: max(1, len(cells) // _SAMPLE_ROWS)].T.tolist()
        self.is_numeric = [*map(_is_numeric, self.sample)]
        self.labels = self._find_labels()
        self.footer = len(cells)
        """Where the labelled rows at the end start."""
        while self.footer - 1 in self.labels and len(cells) - self.footer < _END_ROWS:
            self.footer -= 1
        self.labels = {
            row: label
            for row, label in self.labels.items()
            if not (0 < row < self.footer and label.text and _statistic(label.text))
        }
        self.labelled = sorted(self.labels)
        self.found: dict[int, Verdict] = {}
        self._readings: dict[int, list[tuple[str, Floats]]] = {}

    def verdicts(self) -> dict[int, Verdict]:
        inner = [row for row in self.labelled if 0 < row < self.footer]
        self._judge_subtotals([row for row in inner if self.labels[row].text])
        self._judge_subtotals([row for row in inner if not self.labels[row].text])
        for row in sorted({0, self.last, *range(self.footer, self.last)}):
            verdict = self._judge_end(row) if row in self.labels else self._judge_unlabelled(row)
            if verdict != "data":
                self.found[row] = verdict
        return self.found

    def _find_labels(self) -> dict[int, Label]:
        cells, labels = self.cells, {}
        for row in {0, *range(max(0, len(cells) - _END_ROWS), len(cells))}:
            for place, text in enumerate(cells[row].tolist()):
                if text and not _NUMBER.fullmatch(text) and _LABEL.fullmatch(text):
                    labels[row] = Label(place, text)
                    break
        # Subtotals end with one, so a large table is searched only after some sign of them.
        if (
            cells.size <= _ALWAYS_SEARCHED_CELLS
            or labels
            or (np.strings.find(cells[:, 0], "otal") >= 0).any()
        ):
            texts = [place for place, is_numeric in enumerate(self.is_numeric) if not is_numeric]
            for place in sorted({0, *texts[:_LABEL_COLUMNS]}):
                column = cells[:, place].tolist()
                words = {text for text in set(column) if text.isalpha() or not text.isalnum()}
                if matching := set(filter(_SUM_LABEL.fullmatch, words)):
                    for row, text in enumerate(column):
                        if text in matching:
                            labels.setdefault(row, Label(place, text))
        if 2 * self.sample[0].count("") <= len(self.sample[0]):
            for row in np.flatnonzero(cells[:, 0] == "").tolist():
                labels.setdefault(row, Label(0, ""))
        return labels

    def _judge_subtotals(self, rows: list[int]) -> None:
        """Among many rows with such a label, a few add up by chance. Real subtotals all do."""
        fits: dict[int, Fit] = {}
        adding_up, outer_start = [], 0
        for row in rows:
            spans = [*self._groups_beside(row)]
            if row - 1 in self.labels:  # The total of a region, under that of its last town.
                spans.append(self._unlabelled(outer_start, row))
                outer_start = row
            if len(rows) <= _END_ROWS:
                spans += self._whole_table(row)
            fits[row] = fit = self._best_fit(row, spans)
            if fit.is_exact and not self._has_own_text(row):
                adding_up.append(row)
            if len(fits) - len(adding_up) > max(_MOST_MISSES, len(adding_up)):
                break
        addends = sum(fits[row].addends for row in adding_up if not fits[row].is_copy)
        is_repeated = len(adding_up) > 1 or self.last in self.labels
        is_expected = self.last in self.labels or all(self.labels[row].text for row in fits)
        least = _LIKELY if is_expected and len(adding_up) == len(fits) else _CERTAIN
        if is_repeated and 2 * len(adding_up) > len(fits) and addends >= least:
            self.found.update(dict.fromkeys(fits, "doubt"))
            self.found.update(dict.fromkeys(adding_up, "summary"))
            return
        for row, fit in fits.items():
            if re.search(_NO_NAME, self.labels[row].text, re.I) or (
                fit.addends >= _CERTAIN and fit.hits >= fit.misses
            ):
                self.found[row] = "summary" if row in adding_up else "doubt"

    def _judge_end(self, row: int) -> Verdict:
        """Of a labelled row that is the first, or among the last."""
        label, has_own_text = self.labels[row], self._has_own_text(row)
        is_sum = bool(_SUM_LABEL.fullmatch(label.text))
        spans = self._whole_table(row)
        if is_sum or self.found:
            spans += self._groups_beside(row)
        fit = self._best_fit(row, spans)
        if has_own_text:
            return "doubt" if is_sum and fit.addends >= _CERTAIN else "data"
        is_rare = self._is_label_rare(row)
        is_proven = (is_sum or not label.text) and fit.addends >= _CERTAIN
        if not (is_rare or is_proven or self.found or re.search(_NO_NAME, label.text, re.I)):
            return "data"  # Its label is one of the column's values.
        follows_summary = self.found.get(row - 1) == "summary"
        if fit.is_exact and (follows_summary or (self.found and not _statistic(label.text))):
            return "summary"
        if not label.text:
            return _judge_blank_label(fit)
        if label.place == 0 and is_rare and self._are_ids_numbers():
            return "doubt" if fit.misses else "summary"
        return self._judge_sum(row, fit) if is_sum else self._judge_statistic(row, fit)

    def _judge_statistic(self, row: int, fit: Fit) -> Verdict:
        """Max may well be the oldest, and Average is a grade."""
        footer = range(self.footer, len(self.cells))
        statistics = {_statistic(self.labels[each].text) for each in footer} - {None}
        is_meant = len(statistics) > 1 or _statistic(self.labels[row].text) not in (np.min, np.max)
        if fit.is_exact and is_meant and all(map(self._is_label_rare, [row, *footer])):
            return "summary" if fit.addends >= _CERTAIN else "doubt"
        return "doubt" if self.found.get(row - 1) == "summary" and row > 1 else "data"

    def _judge_sum(self, row: int, fit: Fit) -> Verdict:
        """Total may be a company, but Grand Total is no one's name."""
        text, is_rare = self.labels[row].text, self._is_label_rare(row)
        enough = _LIKELY if fit.is_exact and is_rare else _CERTAIN
        if fit.addends >= enough and fit.hits >= fit.misses:
            return "summary"
        if re.search(_NO_NAME, text, re.I):
            return "summary" if fit.is_exact else "doubt"
        if self.found.get(row - 1) == "summary":
            return "doubt"
        if not is_rare:
            return "data"
        is_stale = fit.near_misses and fit.near_misses == fit.misses
        is_bare = not fit.misses and " " not in text and self._lacks_what_others_have(row)
        is_close = fit.addends >= _LIKELY or (
            fit.is_exact and (fit.addends > 1 or row == self.last)
        )
        return "doubt" if is_stale or is_bare or is_close else "data"

    def _judge_unlabelled(self, row: int) -> Verdict:
        """Only a row that towers over its neighbours is worth adding up the table for."""
        near = self.cells[1:_SAMPLE_ROWS] if row == 0 else self.cells[-_SAMPLE_ROWS:-1]
        for place in np.flatnonzero(self.is_numeric)[:_SAMPLE_ROWS].tolist():
            sizes = np.abs(_readings(np.append(near[:, place], self.cells[row, place]))[0][1])
            if sizes[-1] > 2 * np.nan_to_num(sizes[:-1]).max():
                fit = self._best_fit(row, self._whole_table(row)[:1])
                # Its text may be a label in some other language.
                least = _CERTAIN if self._has_own_text(row) else _LIKELY + 1
                return "doubt" if not fit.misses and fit.addends >= least else "data"
        return "data"

    def _unlabelled(self, start: int, stop: int) -> Rows:
        labelled = self.labelled[
            bisect_left(self.labelled, start) : bisect_left(self.labelled, stop)
        ]
        return np.delete(np.arange(start, stop), np.array(labelled, np.intp) - start)

    def _groups_beside(self, row: int) -> Iterator[Rows]:
        """The rows above it, and those below, as far as the next label."""
        rank = bisect_left(self.labelled, row)
        yield np.arange(self.labelled[rank - 1] + 1 if rank else 0, row)
        is_last = rank + 1 == len(self.labelled)
        yield np.arange(row + 1, len(self.cells) if is_last else self.labelled[rank + 1])

    def _whole_table(self, row: int) -> list[Rows]:
        """All the other rows. Those with a label may be data, so with them and without."""
        spans: list[Rows] = []
        footer = range(self.footer, len(self.cells))
        for left_out in dict.fromkeys([(), tuple(footer), tuple(self.labelled)]):
            if not spans or set(left_out) - {row}:
                spans.append(np.delete(np.arange(len(self.cells)), [row, *self.found, *left_out]))
        return spans

    def _best_fit(self, row: int, spans: list[Rows]) -> Fit:
        fits = [self._fit(row, span) for span in spans if len(span)]
        return max(
            fits,
            key=lambda fit: (fit.is_exact, fit.addends, fit.near_misses),
            default=Fit(),
        )

    def _fit(self, row: int, span: Rows) -> Fit:
        fit, label = Fit(), self.labels.get(row, Label(0, ""))
        statistic = _statistic(label.text)
        for place, text in enumerate(self.cells[row].tolist()):
            is_group_key = place < label.place and text == self.cells[span[-1], place]
            if is_group_key or not _NUMBER.fullmatch(text):
                continue
            if self.is_numeric[place]:
                self._compare(fit, row, place, span, statistic)
            elif label.text and text == str(len(span)):  # A count, under a column of text.
                fit.hit(len(span))
            if fit.hits + fit.misses >= _MOST_COLUMNS or (fit.misses and not label.text):
                break
        return fit

    def _compare(
        self, fit: Fit, row: int, place: int, span: Rows, statistic: Callable[[Floats], Any] | None
    ) -> None:
        """Add one column to `fit`. One of zeros says nothing, nor does a mean among totals."""
        if place not in self._readings:
            self._readings[place] = _readings(self.cells[:, place])
        is_near = False
        for mark, numbers in self._readings[place]:
            shown, values = numbers[row], numbers[span]
            if not np.isfinite(shown) or len(values := values[np.isfinite(values)]) < 1:
                continue
            if not (addends := int(np.count_nonzero(values))) and not shown:
                return
            decimals = re.search(rf"[{mark}](\d+)", self.cells[row, place])
            rounding = 0.5 * 10.0 ** -len(decimals[1] if decimals else "") + 1e-12 * abs(shown)
            if statistic:
                if len(values) > 1 and abs(statistic(values) - shown) <= rounding:
                    fit.hit(len(values))
                    return
                continue
            total, towers = values.sum(), abs(shown) > np.abs(values).max()
            # The addends may have been rounded after they were added up.
            are_whole = (values == np.rint(values)).all()
            if abs(total - shown) <= rounding * (
                1 if are_whole or not decimals else 1 + addends**0.5
            ):
                fit.hit(addends, bool(towers))
                return
            if fit.hits and row in self.labels and abs(values.mean() - shown) <= rounding / 2:
                return
            is_near |= bool(towers and addends >= _LIKELY and abs(total - shown) <= abs(total) / 4)
            is_near |= bool(towers and addends >= _CERTAIN and abs(shown) > abs(total))
        fit.misses, fit.near_misses = fit.misses + 1, fit.near_misses + is_near

    def _has_own_text(self, row: int) -> bool:
        """Such as a name. A summary has only its label, and the keys of its group."""
        beside = self.cells[max(0, row - 1) : row + 2].T.tolist()
        return any(
            text.lower() not in MISSING
            and any(map(str.isalnum, text))
            and not text.startswith(UNDECODED)  # A workbook's formula with no value.
            and not (self.is_numeric[place] and _NUMBER.fullmatch(text))
            and not (text.isdecimal() and place > self.labels.get(row, Label(place, "")).place)
            and not _LABEL.fullmatch(text)
            and beside[place].count(text) < 2
            for place, text in enumerate(self.cells[row].tolist())
        )

    def _are_ids_numbers(self) -> bool:
        """If so, a word in the first column is no one's ID."""
        return self.is_numeric[0] and all(
            _NUMBER.fullmatch(text) or _LABEL.fullmatch(text) or not text for text in self.sample[0]
        )

    def _is_label_rare(self, row: int) -> bool:
        place, text = self.labels[row]
        same = np.flatnonzero(self.cells[:, place] == text).tolist()
        return all(each == row or each in self.found for each in same)

    def _lacks_what_others_have(self, row: int) -> bool:
        others = self.cells[max(0, row - _SAMPLE_ROWS) : row]
        is_lacking = (self.cells[row] == "") | np.strings.startswith(self.cells[row], UNDECODED)
        return len(others) > 2 and bool((is_lacking & (others != "").all(axis=0)).any())


def _judge_blank_label(fit: Fit) -> Verdict:
    """Of a first or last row with a blank first cell, which only its numbers can give away."""
    if fit.is_exact and (fit.addends > _LIKELY or not fit.is_copy):
        return "summary" if fit.addends >= _CERTAIN else "doubt"
    return "doubt" if fit.addends >= _CERTAIN else "data"


def _statistic(label: str) -> Callable[[Floats], Any] | None:
    """What a row with this label holds, if not sums."""
    for words, statistic in _STATISTICS.items():
        if re.fullmatch(rf"(?:{words})\W*", label, re.I):
            return statistic
    return None


def _is_numeric(texts: list[str]) -> bool:
    numbers = sum(1 for text in texts if _NUMBER.fullmatch(text))
    if numbers == len(texts):
        return True
    words = sum(text.lower() not in MISSING and not _LABEL.fullmatch(text) for text in texts)
    return 2 * numbers > words


def _readings(column: Cells) -> list[tuple[str, Floats]]:
    """For each decimal mark that the column may have, its numbers, and NaN for any other cell."""
    if not any(re.search(r"\.\d{3}$", text) for text in column[-_SAMPLE_ROWS:].tolist()):
        with suppress(ValueError):
            return [(".", column.astype(np.float64))]
    texts = column.tolist()
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    by_mark = readings_by_mark([_UNIT.sub("", text) for text in codes])
    rows = np.array([codes[text] for text in texts])
    readings = [(mark, numbers[rows]) for mark, numbers in by_mark.items()]
    return sorted(readings, key=lambda each: int(np.isnan(each[1]).sum()))
