"""The keys by which `psi` and `vertical` link tables, and how well they matched."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from engine import BadInput, Options, warn
from parties.psi.passes import Keys, pass_of
from parties.tables import Table
from parties.tables.columns import quote, split_names
from parties.tables.folding import IdColumn, fold_alike
from parties.tables.identifiers import (
    Duplicates,
    first_repeat,
    join_parts,
    name_lines,
    read_ids,
    spellings,
)
from scenarios.common.account import Account
from scenarios.common.true_links import TrueLinks, rows_named

_LOW_MATCH_RATE, _LEAST_ROWS_FOR_ADVICE = 0.9, 100
"""The shared page has that advice, so it must not tell of a few people."""
PLACEHOLDER_CURE = "If it stands for no ID, list it under missingValues in --schema."


@dataclass(frozen=True, eq=False)
class Keyed:
    """A table, and the keys of its rows: that of `--id`, and then that of each `--else-id`."""

    table: Table
    keys: list[list[str]]
    """For each pass, its columns as the option names them."""
    passes: list[list[str]]
    """For each pass, each row's key, or "" if it has none."""
    blank_lines: list[int] = field(default_factory=list)
    """Of the rows that were left out for want of any key."""

    @property
    def ids(self) -> list[str]:
        return self.passes[0]

    @property
    def columns(self) -> list[str]:
        """Those of all the keys, each once."""
        return list({self.table.column(name): name for name in chain(*self.keys)}.values())

    @property
    def header(self) -> list[str]:
        """Of the cells that `spell` gives."""
        return [*self.columns, "linked_by"] if len(self.keys) > 1 else self.columns

    def spell(self, shared: Sequence[str]) -> Iterator[Sequence[str]]:
        """Each shared ID's row as this table spells its keys, so that an output can be joined."""
        rows = rows_named(self.passes, shared)
        known = [rows[each] for each in shared if each in rows]
        found = iter(spellings(self.table, self.columns, known))
        for each in shared:
            if each not in rows:  # An adversary made it up.
                yield (each, *[""] * (len(self.header) - 1))
            elif len(self.keys) > 1:
                yield (*next(found), ",".join(self.keys[pass_of(each)]))
            else:
                yield next(found)

    def take(self, rows: Sequence[int]) -> "Keyed":
        passes = [[keys[row] for row in rows] for keys in self.passes]
        return replace(self, table=self.table.take(rows), passes=passes)

    def without_blanks(self) -> "Keyed":
        """Two people who both lack an ID would otherwise be linked as one."""
        table, has_key = self.table, [*map(any, zip(*self.passes, strict=True))]
        if all(has_key):
            return self
        cure = "If such a value is an ID, give --schema with missingValues that lack it."
        if not any(has_key):
            raise BadInput(f"{table.path}: every row's ID is blank or a placeholder. {cure}")
        lines = [line for line, has in zip(table.lines.tolist(), has_key, strict=True) if not has]
        warn(
            f"{table.path}: {len(lines):,} of {len(table):,} rows are left out, as the ID is blank "
            f"or a placeholder such as nan: {name_lines(lines)}. {cure}",
            public="Rows with a blank ID are left out.",
        )
        kept = self.take([row for row, has in enumerate(has_key) if has])
        return replace(kept, blank_lines=lines)

    def distinct(self, keeps_last: bool = False) -> "Keyed":
        """One row for each ID, and every row that has only another key."""
        rows = range(len(self.ids))
        kept = {self.ids[row] or row: row for row in (rows if keeps_last else reversed(rows))}
        return self if len(kept) == len(self.ids) else self.take(sorted(kept.values()))

    def one_row_each(self, duplicates: Duplicates) -> "Keyed":
        """Without the rows that repeat an ID, unless another key may tell them apart."""
        distinct = self.distinct(keeps_last=duplicates == "last")
        if distinct is self:
            return self
        repeat = f"{self.table.path}: {first_repeat(self.table, self.ids)}."
        if duplicates == "refuse" and len(self.keys) > 1:
            unused = "An ID that repeats links nothing, which leaves its rows to --else-id."
            warn(f"{repeat} {unused}", public=unused)
            return self
        if duplicates == "refuse":
            raise BadInput(
                f"{repeat} Each ID may appear once: keep one row with --duplicates first or last, "
                f"or name all the key's columns, as in --id A,B. {PLACEHOLDER_CURE}"
            )
        kept = f"Only the {duplicates} row of each ID is used."
        warn(
            f"{self.table.path}: {len(self.ids) - len(distinct.ids):,} of {len(self.ids):,} rows "
            f"are left out. {kept}",
            public=f"A table repeats IDs. {kept}",
        )
        return distinct


@dataclass(frozen=True)
class KeyOptions(Options):
    """How tables are linked.

    Args:
        id: The column that holds the IDs, or several as A,B. Once, or once for each table.
        else_id: Another key, as A,B, for the rows that those before it left unlinked. Repeatable.
        fold_ids: Letter case and separators do not tell IDs apart, nor does the spelling of a date,
            and 7, 007 and 7.0 are one. Default: no, but a run that would find over a twentieth more
            with it is refused.
    """

    id: str | list[str] | None = None
    else_id: str | list[str] | None = None
    fold_ids: bool | None = None

    def read(self, tables: Sequence[Table]) -> tuple[list[Keyed], Account]:
        """Each table with its IDs, and the account of the keys' columns."""
        keys = [_keys(tables, as_list(self.id))]
        for text in as_list(self.else_id):
            keys.append([_key_of(table, text, "--else-id") for table in tables])
        columns = [_read_columns(tables, key) for key in keys]
        passes = _join(columns, bool(self.fold_ids))
        if self.fold_ids is None:
            _compare_with_folded(passes, _join(columns, folds=True))
        keyed = [
            Keyed(table, [key[place] for key in keys], passes[place]).without_blanks()
            for place, table in enumerate(tables)
        ]
        return keyed, sum((Account.of(own.table, own.columns, "ID") for own in keyed), Account())


def as_list(given: str | list[str] | None) -> list[str]:
    """An empty text counts as none."""
    return [*filter(None, [given] if isinstance(given, str) else given or [])]


def count_blanks(tables: Mapping[str, Keyed]) -> dict[str, object]:
    """The key `blank_ids` of a result. Nothing if no table was used."""
    counts = {name: len(own.blank_lines) for name, own in tables.items()}
    return {"blank_ids": counts} if counts else {}


def advice_on_keys(tables: Mapping[str, Keyed], shared_count: int) -> str:
    """A sentence to add to the summary, if even the smallest table has many unlinked rows."""
    rows = min((len(own.ids) for own in tables.values()), default=0)
    if rows < _LEAST_ROWS_FOR_ADVICE or shared_count >= _LOW_MATCH_RATE * rows:
        return ""
    return " Many rows stay unlinked: if keys have typing errors, --else-id links by another key."


def _keys(tables: Sequence[Table], texts: list[str]) -> list[list[str]]:
    """`texts` are `--id`: once for all tables, or once for each."""
    if not texts:
        raise BadInput("--owner needs --id, the column that holds the IDs.")
    if len(texts) not in (1, len(tables)):
        raise BadInput(
            f"--id is given {len(texts)} times, for {len(tables)} tables. Give it once for all, or "
            "once for each in order, with the labels' last. A key of two columns is --id A,B."
        )
    keys = [*map(_key_of, tables, texts * len(tables) if len(texts) == 1 else texts)]
    if len(set(map(len, keys))) > 1:
        raise BadInput("--id must name as many columns in each table, in the same order.")
    names = [*dict.fromkeys(name for key in keys for name in key)]
    if len(names) > len(keys[0]) and all(table.has(name) for table in tables for name in names):
        warn(
            "--id is given once for each table, so they are linked by different columns, though "
            "each has them all. For one key of several columns, give --id A,B.",
            public=True,
        )
    return keys


def _read_columns(tables: Sequence[Table], key: list[list[str]]) -> list[list[IdColumn]]:
    """For each part of a key, its column in each table. `key` has each table's names."""
    return [
        [
            IdColumn(table, name, read_ids(table, name))
            for table, name in zip(tables, names, strict=True)
        ]
        for names in zip(*key, strict=True)
    ]


def _join(columns_by_pass: list[list[list[IdColumn]]], folds: bool) -> list[list[list[str]]]:
    """For each table and pass, each row's key."""
    by_pass = []
    for parts in columns_by_pass:
        cells = [_fold(part) if folds else [own.cells for own in part] for part in parts]
        by_pass.append([join_parts(own) for own in zip(*cells, strict=True)])
    return [list(own) for own in zip(*by_pass, strict=True)]


def _fold(columns: Sequence[IdColumn]) -> list[list[str]]:
    try:
        return fold_alike(columns)
    except BadInput as error:
        raise BadInput(f"{error} Or give --no-fold-ids, to compare them as text.") from None


def _compare_with_folded(as_given: Sequence[Keys], as_folded: Sequence[Keys]) -> None:
    """No party could tell this, but the scenario sees every table."""
    if as_folded == as_given:
        return
    plain, folded = _count_shared(as_given), _count_shared(as_folded)
    cause = "Some IDs differ only in letter case or separators, or in how a number or date is spelt"
    advice = f"{cause}: with --fold-ids the parties would share"
    if folded > 1.05 * plain:
        raise BadInput(
            f"{advice} {folded:,}, not {plain:,}. Give --fold-ids if those are the same, and "
            "--no-fold-ids if they are not."
        )
    if folded > plain:
        warn(f"{advice} {folded:,}, not {plain:,}.", public=f"{advice} more.")


def _count_shared(tables: Sequence[Keys]) -> int:
    return len(TrueLinks({str(place): own for place, own in enumerate(tables)}).shared)


def _key_of(table: Table, text: str, flag: str = "--id") -> list[str]:
    # A column's own name may hold a comma.
    key = [text] if table.has(text) else [name.strip() for name in split_names(text)] or [text]
    for name in key:
        try:
            table.column(name)
        except BadInput as error:
            if flag != "--id":
                raise BadInput(
                    f"{error} Every table needs the columns of {flag}. To do without those that a "
                    f'saved model names, give {flag} "".'
                ) from None
            raise BadInput(
                f"{error} If the tables name their IDs differently, give --id once for each. "
                "If a file has no header, give --no-header."
            ) from None
    if len(set(map(table.column, key))) < len(key):
        raise BadInput(f"{flag} {quote(text)} names a column twice.")
    return key
