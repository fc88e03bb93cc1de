"""Compiles a kernel with numba, or loads it from the cache on disk."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from parties.crypto import lanes, limbs, modular, radix

_BY_SIZE = {
    **{bits // 8: modular.Element(bits) for bits in modular.MODULI},
    **{lanes.size_in_bytes(bits): lanes.Several(bits) for bits in modular.MODULI},
}


def compile_kernel(
    function: Callable[..., None], *kinds: tuple[np.dtype[Any], int]
) -> Callable[..., None]:
    """For arrays of these dtypes and numbers of axes."""
    signature = tuple(_array_type(*kind) for kind in kinds)
    names = function.__globals__ | {"lanes": lanes, "modular": modular}
    twin = FunctionType(function.__code__, names)
    # numba names the cache's files after the function. A name for each signature also keeps
    # processes that compile different ones at once from claiming the same file.
    twin.__qualname__ = f"{function.__name__}_{_digest(signature)}"
    dispatcher = numba.njit(twin)
    with contextlib.suppress(RuntimeError):  # no folder for the cache can be written
        dispatcher._cache = _Cache(twin)
    with event.install_listener("numba:compile", _Notice()):
        compiled: Callable[..., None] = dispatcher.compile(signature)
    return compiled


class _Cache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without readying the whole compiler, which takes each actor 0.5 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _Notice(event.Listener):  # type: ignore[misc]
    """Hears only of what is not in the cache."""

    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


@functools.cache
def _announce() -> None:
    # Not a warning: it says nothing of the run, whose verdict must not depend on a cache.
    print("partysim: Compiling kernels. Later runs load them from a cache.", file=sys.stderr)


def _array_type(dtype: np.dtype[Any], ndim: int) -> Any:
    item = _BY_SIZE[dtype.itemsize] if dtype.kind == "V" else numba.from_dtype(dtype)
    return numba.types.Array(item, ndim, layout="A", aligned=False)


def _digest(signature: tuple[Any, ...]) -> str:
    files = lanes.__file__, modular.__file__, limbs.__file__, radix.__file__, __file__
    shared_source = b"".join(Path(file).read_bytes() for file in files)
    return hashlib.sha256(shared_source + str(signature).encode()).hexdigest()[:12]
