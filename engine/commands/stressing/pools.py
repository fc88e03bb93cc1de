"""Where many runs are played: on this machine's cores, on a cluster's, or one at a time on Ray."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Protocol

from msgspec import Meta
from tqdm import tqdm

from engine.backends.ray.cluster import cluster
from engine.backends.settings import Settings
from engine.core.scheduler import HostLost
from engine.util import pickling, source_files
from engine.util.environment import ONE_THREAD, usable_cores, variables

Work = Callable[[Any, Mapping[Path, Path]], Any]
Jobs = Annotated[int, Meta(ge=1, le=1024)] | None
_AHEAD = 16
"""Items handed over for each process beforehand, so that one long run idles no other."""


class Pool(Protocol):
    losses: list[str]
    """The machines that it has carried on without."""

    @property
    def size(self) -> int: ...

    def map(self, function: Work, items: Iterable[Any]) -> Iterator[Any]:
        """In order. It reads `items` only a little ahead of its results."""


class _Here:
    size = 1

    def __init__(self) -> None:
        self.losses: list[str] = []

    def map(self, function: Work, items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items, repeat({}))


def _start_worker(files: Mapping[str, Path]) -> None:
    """Ctrl-C is for the parent, which then ends its workers. If it is killed, they notice."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    source_files.register(files)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # tqdm's own lock is a semaphore, which Python would report as leaked when a worker is ended.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=follow_parent, daemon=True).start()


def _apply(function: Work, item: bytes) -> Any:
    return function(pickle.loads(item), {})


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned worker would run the user's script again. What it defines travels by value."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Processes:
    def __init__(self, size: int) -> None:
        self.size = size
        self.losses: list[str] = []
        self._executor = ProcessPoolExecutor(
            size, multiprocessing.get_context("spawn"), _start_worker, (source_files.FILES,)
        )

    def map(self, function: Work, items: Iterable[Any]) -> Iterator[Any]:
        # A few at a time, so that none has to be cancelled: Python 3.11's executor prints a
        # traceback if its workers are ended while it holds a cancelled future.
        futures = (self._submit(function, item) for item in items)
        try:
            pending = deque(islice(futures, _AHEAD * self.size))
            while pending:
                result = pending.popleft().result()
                pending.extend(islice(futures, 1))
                yield result
        except BrokenProcessPool:
            raise HostLost("A process that played runs died. --jobs 1 plays them here.") from None

    def _submit(self, function: Work, item: Any) -> Future[Any]:
        packed = pickling.dumps(item)
        with _main_hidden():
            return self._executor.submit(_apply, function, packed)

    def close(self, is_finished: bool) -> None:
        for process in () if is_finished else self._executor._processes.values():
            process.terminate()
        self._executor.shutdown(cancel_futures=True)


@contextmanager
def open_pool(
    settings: Settings, address: str | None, jobs: int | None, inputs: Sequence[Path]
) -> Iterator[Pool]:
    if address is not None:
        from engine.backends.ray.pool import cluster_pool

        with cluster_pool(address, inputs) as pool:
            yield pool
    elif settings.backend == "ray":
        with cluster():
            yield _Here()
    elif (size := jobs or usable_cores()) == 1:
        yield _Here()
    else:
        processes, is_finished = _Processes(size), False
        try:
            with variables(ONE_THREAD):
                yield processes
            is_finished = True
        finally:
            processes.close(is_finished)
