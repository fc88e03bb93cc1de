"""A play's events in a temporary database, which sorts any number of them in little memory."""

import json
import sqlite3
from collections.abc import Container, Iterator
from fnmatch import fnmatchcase

from engine.core.trace import Downloaded, Event, Sent, Span

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE sent (sender, number, receiver, topic, size, sent_ns, arrival_ns, faults);
    CREATE TABLE downloaded (
        sender, number, arrival_ns, PRIMARY KEY (sender, number, arrival_ns)
    ) WITHOUT ROWID;
    CREATE TABLE spans (party, members, phase, start_ns, end_ns);
"""
_MESSAGES = """
    SELECT sender, number, receiver, topic, size, sent_ns, faults, coalesce(
        (SELECT min(arrival_ns) FROM downloaded WHERE sender = s.sender AND number = s.number),
        arrival_ns
    )
    FROM sent AS s WHERE is_chosen(sender, receiver) ORDER BY sent_ns, sender, number
"""


class EventLog:
    """Keeps the messages whose topic matches a glob, and that a fault struck if that is asked."""

    def __init__(self, topic: str | None, only_struck: bool) -> None:
        self._topic = topic
        self._only_struck = only_struck
        self._database = sqlite3.connect("")  # A file that is gone once the process is.
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def add(self, events: list[Event]) -> None:
        self._database.executemany(
            "INSERT INTO sent VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (_stored(each) for each in events if isinstance(each, Sent) and self._wants(each)),
        )
        self._database.executemany(
            "INSERT OR IGNORE INTO downloaded VALUES (?, ?, ?)",
            (
                (each.sender, each.number, _packed(each.arrival_ns))
                for each in events
                if isinstance(each, Downloaded)
            ),
        )
        self._database.executemany(
            "INSERT INTO spans VALUES (?, ?, ?, ?, ?)",
            (
                (*each[:2], json.dumps(each.phase), _packed(each.start_ns), _packed(each.end_ns))
                for each in events
                if isinstance(each, Span)
            ),
        )

    def cut_short(self, time_ns: int) -> None:
        """Forget what parties did after a failure."""
        end = {"end": _packed(time_ns)}
        self._database.execute("DELETE FROM sent WHERE sent_ns > :end", end)
        self._database.execute("DELETE FROM spans WHERE start_ns > :end", end)
        self._database.execute("UPDATE spans SET end_ns = :end WHERE end_ns > :end", end)

    def messages(self, parties: Container[int] | None) -> Iterator[Sent]:
        """Those from or to these parties, in order of sending, each with its first true arrival."""
        self._database.create_function(
            "is_chosen", 2, lambda a, b: parties is None or a in parties or b in parties
        )
        rows = self._database.execute(_MESSAGES)
        for sender, number, receiver, topic, size, sent, faults, arrival in rows:
            arrival_ns = None if arrival is None else int.from_bytes(arrival)
            struck_by = json.loads(faults) if faults else []
            yield Sent(
                sender, number, receiver, topic, size, int.from_bytes(sent), arrival_ns, struck_by
            )

    def spans(self) -> Iterator[Span]:
        """By party and start, with an outer phase before those inside it."""
        query = "SELECT * FROM spans ORDER BY party, start_ns, end_ns DESC, rowid DESC"
        for party, members, phase, start, end in self._database.execute(query):
            yield Span(party, members, json.loads(phase), *map(int.from_bytes, (start, end)))

    def _wants(self, message: Sent) -> bool:
        if self._only_struck and not message.faults:
            return False
        return self._topic is None or fnmatchcase(message.topic, self._topic)


def _stored(message: Sent) -> tuple[object, ...]:
    arrival = None if message.arrival_ns is None else _packed(message.arrival_ns)
    faults = json.dumps(message.faults) if message.faults else None
    return *message[:5], _packed(message.sent_ns), arrival, faults


def _packed(time_ns: int) -> bytes:
    """A virtual time may pass SQLite's 64 bits. These bytes sort as the numbers do."""
    return time_ns.to_bytes(16)
