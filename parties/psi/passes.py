"""Links rows by several keys in turn: a set intersection for each, on the rows still unlinked.

Each pass is a whole run of the protocol, with secrets and topics of its own. Its sets are padded to
the agreed sizes less the rows linked so far. Every member knows that number, so no size shows how
many keys are blank or repeated.

A linked row goes by the key that linked it, which is the one thing that all members have of it.
Sorting by that gives them one order of rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from engine import Party
from parties.psi.intersection import find_shared_ids
from parties.psi.linkage import Linkage

Keys = Sequence[Sequence[str]]
"""For each pass, each row's key, or "" if it has none."""


async def link_rows(
    me: Party, ids: Sequence[str], else_ids: Keys, linkage: Linkage
) -> dict[str, int]:
    """This member's row for each shared ID, sorted by ID. `ids` are the keys of the first pass."""
    linked: dict[str, int] = {}
    for number, keys in enumerate([ids, *else_ids]):
        if (agreed := linkage.for_pass(number, len(linked))) is None:
            break
        rows = offered(keys, number, linked.values())
        linked |= {each: rows[each] for each in await find_shared_ids(me, list(rows), agreed)}
    return dict(sorted(linked.items()))


async def reach_last_pass(
    me: Party, keys: Keys, linkage: Linkage
) -> tuple[list[str], Linkage | None]:
    """Plays all passes but the last. Returns its IDs, and its terms unless no row is left."""
    *earlier, last = keys
    linked = await link_rows(me, earlier[0], earlier[1:], linkage) if earlier else {}
    ids = list(offered(last, len(earlier), linked.values()))
    return ids, linkage.for_pass(len(earlier), len(linked))


def offered(keys: Sequence[str], number: int, linked_rows: Iterable[int] = ()) -> dict[str, int]:
    """The IDs that a member brings to a pass, with their rows.

    A key that two rows have cannot tell them apart, even once one of them is linked.
    """
    counts, taken = Counter(keys), set(linked_rows)
    return {
        id_in_pass(key, number): row
        for row, key in enumerate(keys)
        if key and counts[key] == 1 and row not in taken
    }


def id_in_pass(key: str, number: int) -> str:
    """No key starts with a space, so those of two passes are never one ID."""
    return f" {number} {key}" if number else key


def pass_of(shared_id: str) -> int:
    return int(shared_id.split(" ")[1]) if shared_id.startswith(" ") else 0
