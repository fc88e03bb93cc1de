"""Keeps unread mail on disk, once a host holds more of it than flow control meant to allow.

A party that waits for a deadline can learn that it has run out only when all senders have gone as
far as they can. All that they send meanwhile has to wait somewhere, and may be gigabytes.
"""

import tempfile
import weakref
from contextlib import suppress
from typing import IO

IN_MEMORY_BYTES = 12 * 2**20
_SMALLEST_BYTES = 256
"""Keeping track of a smaller payload would take as much memory as it does."""
_FILE_BYTES = 2**28


class _File:
    """A temporary file, which is deleted once the last of its payloads has been read."""

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self.file.close)


class Spooled:
    __slots__ = ("_file", "_offset", "_size")

    def __init__(self, file: _File, data: bytes) -> None:
        self._file, self._offset, self._size = file, file.size, len(data)
        file.file.seek(file.size)
        if file.file.write(data) < len(data):
            raise OSError("the disk is full")
        file.size += len(data)

    def __len__(self) -> int:
        return self._size

    def __bytes__(self) -> bytes:
        self._file.file.seek(self._offset)
        return self._file.file.read(self._size)


class Spool:
    def __init__(self, most_in_memory_bytes: int) -> None:
        self._most_in_memory_bytes = most_in_memory_bytes
        self._in_memory_bytes = 0
        self._file: _File | None = None
        self._last: tuple[bytes, Spooled] | None = None

    def keep(self, data: bytes) -> bytes | Spooled:
        if self._in_memory_bytes > self._most_in_memory_bytes and len(data) >= _SMALLEST_BYTES:
            with suppress(OSError):  # On a full disk, memory may still do.
                return self._write(data)
        self._in_memory_bytes += len(data)
        return data

    def release(self, kept: bytes | Spooled) -> None:
        if isinstance(kept, bytes):
            self._in_memory_bytes -= len(kept)

    def _write(self, data: bytes) -> Spooled:
        if self._last is None or self._last[0] != data:  # A broadcast is written once.
            if self._file is None or self._file.size > _FILE_BYTES:
                self._file = _File()
            self._last = data, Spooled(self._file, data)
        return self._last[1]
