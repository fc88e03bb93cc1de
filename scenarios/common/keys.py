"""The keys by which `psi` and `vertical` link tables, and how well they matched."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from engine import BadInput, Options, warn
from parties.tables import Table
from parties.tables.columns import quote, split_names
from parties.tables.identifiers import Duplicates, first_repeat, name_lines, read_ids, spellings
from scenarios.common.account import Account


@dataclass(frozen=True, eq=False)
class Keyed:
    """A table, its key's columns as `--id` names them, and each row's ID."""

    table: Table
    key: list[str]
    ids: list[str]
    blank_lines: list[int] = field(default_factory=list)
    """Of the rows that were left out for want of an ID."""

    def without_blanks(self) -> "Keyed":
        """Two people who both lack an ID would otherwise be linked as one."""
        if all(self.ids):
            return self
        table, rows = self.table, [row for row, each in enumerate(self.ids) if each]
        cure = "If such a value is an ID, give --schema with missingValues that lack it."
        if not rows:
            raise BadInput(f"{table.path}: every row's ID is blank or a placeholder. {cure}")
        lines = [
            line for line, each in zip(table.lines.tolist(), self.ids, strict=True) if not each
        ]
        warn(
            f"{table.path}: {len(lines):,} of {len(table):,} rows are left out, as the ID is blank "
            f"or a placeholder such as nan: {name_lines(lines)}. {cure}",
            public="Rows with a blank ID are left out.",
        )
        return Keyed(table.take(rows), self.key, [self.ids[row] for row in rows], lines)

    def spell(self, ids: Sequence[str]) -> Iterator[Sequence[str]]:
        """Each ID as this table first has it, so that an output can be joined to the table."""
        rows = self._rows_by_id(keeps_last=False)
        found = iter(spellings(self.table, self.key, [rows[each] for each in ids if each in rows]))
        for each in ids:
            if each in rows:
                yield next(found)
            else:  # An adversary made it up.
                yield (each, *[""] * (len(self.key) - 1))

    def one_row_each(self, duplicates: Duplicates) -> "Keyed":
        """Without the rows that repeat an ID."""
        rows = sorted(self._rows_by_id(keeps_last=duplicates == "last").values())
        if len(rows) == len(self.ids):
            return self
        if duplicates == "refuse":
            raise BadInput(
                f"{self.table.path}: {first_repeat(self.table, self.ids)}. Each ID may appear "
                "once: keep one row with --duplicates first or last, or name all the key's "
                "columns, as in --id A,B."
            )
        kept = f"Only the {duplicates} row of each ID is used."
        warn(
            f"{self.table.path}: {len(self.ids) - len(rows):,} of {len(self.ids):,} rows are left "
            f"out. {kept}",
            public=f"A table repeats IDs. {kept}",
        )
        return Keyed(
            self.table.take(rows), self.key, [self.ids[row] for row in rows], self.blank_lines
        )

    def _rows_by_id(self, keeps_last: bool) -> dict[str, int]:
        rows = range(len(self.ids))
        return {self.ids[row]: row for row in (rows if keeps_last else reversed(rows))}


@dataclass(frozen=True)
class KeyOptions(Options):
    """How tables are linked.

    Args:
        id: The column that holds the IDs, or several as A,B. Once, or once for each table.
        fold_ids: Letter case does not tell IDs apart, and 7, 007 and 7.0 are one. Default: no, but
            the run is refused if that would find over a twentieth more.
    """

    id: str | list[str] | None = None
    fold_ids: bool | None = None

    def read(self, tables: Sequence[Table]) -> tuple[list[Keyed], Account]:
        """Each table with its IDs, and the account of the keys' columns."""
        keyed = [
            Keyed(table, key, read_ids(table, key, bool(self.fold_ids)))
            for table, key in zip(tables, _keys(tables, self.id), strict=True)
        ]
        if self.fold_ids is None:
            _compare_with_folded(keyed)
        keyed = [own.without_blanks() for own in keyed]
        return keyed, sum((Account.of(own.table, own.key, "ID") for own in keyed), Account())


def _keys(tables: Sequence[Table], given: list[str] | str | None) -> list[list[str]]:
    """`given` is `--id`: once for all tables, or once for each."""
    texts = [given] if isinstance(given, str) else given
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


def match_rates(shared: Collection[str], ids: Mapping[str, Collection[str]]) -> dict[str, float]:
    """By party, the share of its distinct `ids` that are among those found.

    After a cheat, some of those found may not be its own.
    """
    found = set(shared)
    return {name: len(found.intersection(own)) / len(own) for name, own in ids.items()}


def _compare_with_folded(keyed: Sequence[Keyed]) -> None:
    """No party could tell this, but the scenario sees every table."""
    plain = _count_shared([own.ids for own in keyed])
    folded = _count_shared([read_ids(own.table, own.key, folds=True) for own in keyed])
    cause = "Some IDs differ only in letter case, or as 7, 007 and 7.0 do"
    advice = f"{cause}: with --fold-ids the parties would share"
    if folded > 1.05 * plain:
        raise BadInput(
            f"{advice} {folded:,}, not {plain:,}. Give --fold-ids if those are the same, and "
            "--no-fold-ids if they are not."
        )
    if folded > plain:
        warn(f"{advice} {folded:,}, not {plain:,}.", public=f"{advice} more.")


def _count_shared(ids: Sequence[Sequence[str]]) -> int:
    return len(set(ids[0]).intersection(*ids[1:]) - {""})


def _key_of(table: Table, text: str) -> list[str]:
    # A column's own name may hold a comma.
    key = [text] if table.has(text) else [name.strip() for name in split_names(text)] or [text]
    for name in key:
        try:
            table.column(name)
        except BadInput as error:
            raise BadInput(
                f"{error} If the tables name their IDs differently, give --id once for each. "
                "If a file has no header, give --no-header."
            ) from None
    if len(set(map(table.column, key))) < len(key):
        raise BadInput(f"--id {quote(text)} names a column twice.")
    return key
