"""Unix sockets among the processes of a play on one machine, in a folder that only the user enters.

A call from one Ray actor to another costs about a millisecond of CPU, and a frame on a socket a
hundredth of that. As with calls, frames between two ends keep their order, and sending never waits
for the receiver.
"""

import select
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

_HEADER_BYTES = 8
_MOST_JOINED_BYTES = 2**16
_RETRY_S = 0.01


class _Line:
    """To one other end. If that is dead, no frame gets there: Ray tells the driver of the loss."""

    def __init__(self, path: Path) -> None:
        self._thread = ThreadPoolExecutor(1)
        """Sends what the socket has no room for, while the parties compute."""
        self._closed = Event()
        self._backlog: Future[None] | None = None
        if not self._connect(path):
            self._backlog = self._thread.submit(self._keep_connecting, path)

    def send(self, *parts: bytes) -> None:
        """One frame. Large parts are not joined, which would copy them."""
        size = sum(map(len, parts))
        parts = size.to_bytes(_HEADER_BYTES), *parts
        for data in parts if size > _MOST_JOINED_BYTES else [b"".join(parts)]:
            self._send(data)

    def _send(self, data: bytes) -> None:
        if self._backlog and not self._backlog.done():
            self._backlog = self._thread.submit(self._send_all, memoryview(data), Event())
            return
        try:
            sent = self._socket.send(data)
        except (BlockingIOError, ConnectionError):
            sent = 0
        if sent < len(data):
            started = Event()
            self._backlog = self._thread.submit(self._send_all, memoryview(data)[sent:], started)
            started.wait()  # The receiver waits for the rest, and a kernel may soon hold the GIL.

    def flush(self) -> None:
        if self._backlog:
            self._backlog.result()

    def close(self) -> None:
        self._closed.set()
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._socket.close()

    def _connect(self, path: Path) -> bool:
        """False if too many wait for that end to answer. On macOS, that looks as if it is dead."""
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)  # macOS ignores MSG_DONTWAIT in a send.
        try:
            self._socket.connect(str(path))
        except (BlockingIOError, ConnectionRefusedError):
            self._socket.close()
            return False
        return True

    def _keep_connecting(self, path: Path) -> None:
        while not self._closed.wait(_RETRY_S) and not self._connect(path):
            pass

    def _send_all(self, data: memoryview, started: Event) -> None:
        try:
            self._socket.setblocking(True)  # One call then sends it all, without the GIL.
        finally:
            started.set()
        with suppress(ConnectionError):
            self._socket.sendall(data)
        self._socket.setblocking(False)


class Lines:
    """One end. All ends must exist before any sends."""

    def __init__(self, folder: Path, own: int) -> None:
        self._folder = folder
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / str(own)))
        self._listener.listen(socket.SOMAXCONN)
        self._poll = select.poll()
        self._poll.register(self._listener, select.POLLIN)
        self._incoming: dict[int, socket.socket] = {}
        self._outgoing: dict[int, _Line] = {}

    def to(self, end: int) -> _Line:
        if end not in self._outgoing:
            self._outgoing[end] = _Line(self._folder / str(end))
        return self._outgoing[end]

    def receive(self, timeout_s: float | None) -> list[bytes]:
        """The frames that have come. If there are none, it waits so long for something to."""
        frames = []
        ready = self._poll.poll(None if timeout_s is None else 1000 * max(timeout_s, 0))
        while ready:
            for descriptor, _ in ready:
                if (line := self._incoming.get(descriptor)) is None:
                    self._answer()
                    continue
                try:
                    frames.append(_read(line, int.from_bytes(_read(line, _HEADER_BYTES))))
                except (EOFError, ConnectionError):
                    self._poll.unregister(descriptor)
                    self._incoming.pop(descriptor).close()
            ready = self._poll.poll(0)
        return frames

    def close(self) -> None:
        for incoming in (self._listener, *self._incoming.values()):
            incoming.close()
        for outgoing in self._outgoing.values():
            outgoing.close()

    def _answer(self) -> None:
        line, _ = self._listener.accept()
        line.settimeout(None)
        self._incoming[line.fileno()] = line
        self._poll.register(line, select.POLLIN)


def _read(line: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:  # One round, unless a signal comes.
        if not (more := line.recv(size - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += more
    return data
