"""Carries what parties print to the driver's standard output and error.

An actor's two streams are named pipes, so its child processes and C code are heard too. Another
process reads them: the driver, or on a joined cluster the node's agent. So the text arrives while
the actor is busy, its last lines outlive it, and a party that prints too fast has to wait.
"""

import codecs
import io
import os
import secrets
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.backends.ray.nodes import Feed, Node, NodeLost, Nodes
from engine.util.environment import uninterrupted

Printed = tuple[str, str]
"""Output and errors."""

PAUSE_S = 0.02
"""Between two looks at the pipes."""
_QUIET_S, _QUIET_PAUSE_S = 1, 0.2
"""Once nothing has been printed for the first of these, the pause is the second."""
_BATCH_BYTES = 2**20
_FLOOD_BYTES = 2**13
_LINGER_S = 0.002
_LONGEST_READ_S = 0.1
_STREAMS = ("out", "err")


def print_into(stem: Path) -> None:
    """In an actor. Ray's own logs stay in its files."""
    for descriptor, name in enumerate(_STREAMS, 1):
        pipe = os.open(f"{stem}.{name}", os.O_WRONLY)
        os.dup2(pipe, descriptor)
        os.close(pipe)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False)),
            "utf-8",
            errors,
            line_buffering=True,
        )
        for descriptor, errors in ((1, "strict"), (2, "backslashreplace"))
    )


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(ValueError):  # A party closed it.
            stream.flush()


class _Pipe:
    def __init__(self, path: str) -> None:
        os.mkfifo(path, 0o600)
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest = ""

    def read(self) -> str:
        """The start of a line waits while more comes, so that two actors' lines do not mix."""
        try:
            data = os.read(self._descriptor, _BATCH_BYTES)
        except BlockingIOError:
            data = b""
        text = self._rest + self._decoder.decode(data)
        may_go_on = bool(data) and len(text) < _BATCH_BYTES
        end = text.rfind("\n") + 1 if may_go_on else len(text)
        self._rest = text[end:]
        return text[:end]

    def close(self) -> None:
        os.close(self._descriptor)


def read_pipes(stems: Sequence[Path], patience_s: float) -> Generator[Printed, None, None]:
    """The first step makes the pipes. Each later one waits up to `patience_s` for some text."""
    with ExitStack() as stack:
        streams = [
            [stack.enter_context(closing(_Pipe(f"{stem}.{name}"))) for stem in stems]
            for name in _STREAMS
        ]
        yield "", ""
        while True:
            yield _read_batch(streams, patience_s)


def _read_batch(streams: Sequence[Sequence[_Pipe]], patience_s: float) -> Printed:
    output, errors, started_s = "", "", time.monotonic()
    while True:
        new_output, new_errors = ("".join(pipe.read() for pipe in pipes) for pipes in streams)
        output, errors = output + new_output, errors + new_errors
        size, spent_s = len(output) + len(errors), time.monotonic() - started_s
        # A pipe holds little, so a fast writer would spend most of its time waiting for us.
        is_flood = len(new_output) + len(new_errors) > _FLOOD_BYTES
        if is_flood and size < _BATCH_BYTES and spent_s < _LONGEST_READ_S:
            time.sleep(_LINGER_S)
        elif not size and spent_s < patience_s:
            time.sleep(PAUSE_S)
        else:
            return output, errors


class Relay:
    """The driver's end. `stems` says, for each actor, what to give `print_into`."""

    def __init__(
        self,
        stems: Sequence[Path],
        here: Iterator[Printed] | None = None,
        feeds: Sequence[Feed[Printed]] = (),
    ) -> None:
        self.stems = stems
        self._here = here
        self._feeds = feeds
        self._unshown: deque[Printed] = deque()
        self._next_look_s = 0.0
        self._last_text_s = time.monotonic()

    @property
    def pause_s(self) -> float:
        """How soon `look` should be called again."""
        return _QUIET_PAUSE_S if time.monotonic() > self._last_text_s + _QUIET_S else PAUSE_S

    def look(self) -> None:
        """Show what has come, without waiting for any node."""
        if time.monotonic() < self._next_look_s:
            return
        looked_s = time.monotonic()
        self._read_here()
        for feed in self._feeds:
            if printed := feed.poll():
                self._show(printed)
        self._next_look_s = looked_s + self.pause_s

    def drain(self) -> None:
        """Show all that was printed before now."""
        # One read may be under way, one empties the pipes, and one ends an unfinished line.
        for _ in range(3):
            self._read_here()
            for feed in self._feeds:
                feed.ask()
            for feed in self._feeds:
                with suppress(NodeLost):
                    self._show(next(feed))

    def _read_here(self) -> None:
        if self._here:
            with uninterrupted():  # Ctrl-C would end the generator, and close the pipes unread.
                self._unshown.append(next(self._here))
        while self._unshown:
            self._show(self._unshown.popleft())

    def _show(self, printed: Printed) -> None:
        for stream, text in zip((sys.stdout, sys.stderr), printed, strict=True):
            if text:
                stream.write(text)
                stream.flush()
                self._last_text_s = time.monotonic()


@contextmanager
def relay(actors: int, nodes: Nodes | None, places: Sequence[Node]) -> Iterator[Relay]:
    with ExitStack() as stack:
        if nodes is None:
            folder = stack.enter_context(TemporaryDirectory(prefix="partysim-"))
            stems = [Path(folder, str(number)) for number in range(actors)]
            here = stack.enter_context(closing(read_pipes(stems, 0)))
            next(here)
            yield Relay(stems, here)
            return
        stems = [Path(node.folder, secrets.token_hex(8)) for node in places]
        feeds = []
        for node in set(places):
            own = [stem for stem, place in zip(stems, places, strict=True) if place is node]
            feeds.append(stack.enter_context(closing(Feed(nodes, node, read_pipes, own, PAUSE_S))))
        for feed in feeds:
            with suppress(NodeLost):  # The next call to an actor there says who was lost.
                next(feed)
        yield Relay(stems, feeds=feeds)
