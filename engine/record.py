"""`run.json`: its values, its folder, and the hashes of the files that a run read."""

import contextlib
import dataclasses
import enum
import hashlib
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from engine.errors import BadInput

FORMAT = 1
FILE_NAME = "run.json"
REPORT_NAME = "report.html"
Record = dict[str, Any]


def plain(value: object, *, is_option: bool = False, folder: Path | None = None) -> Any:
    """As strict JSON holds it. An option must read back, and a result not depend on `folder`."""

    def convert(value: object) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return convert(value.tolist())
        if isinstance(value, enum.Enum):
            return convert(value.value)
        if isinstance(value, float) and not math.isfinite(value):
            return str(value) if is_option else None
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, Path):
            return str(
                value.relative_to(folder) if folder and folder in (value, *value.parents) else value
            )
        if isinstance(value, bytes) and not is_option:
            return value.hex()
        if isinstance(value, Mapping):
            return {_key(convert(key)): convert(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [convert(item) for item in value]
        if isinstance(value, set | frozenset):
            return [convert(item) for item in sorted(value)]
        if dataclasses.is_dataclass(value):
            return {f.name: convert(getattr(value, f.name)) for f in dataclasses.fields(value)}
        try:
            return msgspec.to_builtins(value)  # Dates, decimals and the like.
        except TypeError:
            raise TypeError(f"A record cannot hold a {type(value).__name__}.") from None

    return convert(value)


def _key(key: object) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def input_files(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from input_files(item)


def fingerprint(path: Path) -> str:
    """The SHA-256 of a file, or of the names and hashes of the files in a folder."""
    require_rereadable(path)
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file())
        listing = [(file.relative_to(path).as_posix(), fingerprint(file)) for file in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_rereadable(path: Path) -> None:
    try:
        if path.is_dir():
            for file in filter(Path.is_file, path.rglob("*")):
                require_rereadable(file)
        elif path.exists() and not path.is_file():
            raise BadInput(f"{path} is a pipe or a device, which a replay could not read again.")
        else:
            path.open("rb").close()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None


class RunFolder:
    """Made at its first use, so that a run that is refused leaves nothing behind."""

    def __init__(self, out: Path | None, scenario: str) -> None:
        if out is not None and (out / FILE_NAME).exists():
            raise BadInput(f"--out {out} already holds a run. Choose another folder.")
        self._wanted = out and out.absolute()
        self._runs = Path("runs").absolute()
        self._scenario = scenario
        self._is_new = out is None or not out.exists()
        self.path: Path | None = None

    def make(self) -> Path:
        if self.path is None:
            parent = self._wanted or self._runs
            try:
                parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=parent).close()
                prefix = f"{self._scenario}-{time.strftime('%Y%m%d-%H%M%S')}-"
                self.path = self._wanted or Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            except OSError as error:
                raise BadInput(
                    f"Cannot keep the run in {parent}: {error.strerror}. Choose another --out."
                ) from None
        return self.path

    def discard_if_empty(self) -> None:
        if self.path is not None and self._is_new:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def write(self, record: Record) -> None:
        write_whole(self.make() / FILE_NAME, to_json(record))


def write_whole(path: Path, text: str) -> None:
    """A reader finds all of the old content or all of the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(text.encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
