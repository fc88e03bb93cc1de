"""`@kernel`: a loop over arrays, compiled at its first call and cached on disk.

It differs from `numba.njit` in three ways:

- An array of 8-byte or 16-byte voids is an array of field elements, with `+`, `-` and `*`.
- One compilation serves all strides and alignments, read-only or not.
- The cache follows the shared code too, where numba watches only the kernel's own file. A kernel
  may call what is in its own file, in `modular`, `lanes` and `limbs`, and nothing else of ours.

Nothing checks bounds, so each kernel is private to a function that makes the shapes agree.

numba takes tens of megabytes, so it is imported only when a kernel first runs. A party that merely
holds a task or a field is spared it. To keep it so, a file imports `modular` and `lanes` for the
type checker alone, and its kernels are given those names when they are compiled.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function that takes only arrays, and writes its result into one of them."""

    @functools.cache
    def compiled(*kinds: tuple[np.dtype[Any], int]) -> Callable[..., None]:
        from parties.crypto.compiler import compile_kernel

        return compile_kernel(function, *kinds)

    @functools.wraps(function)
    def call(*arrays: NDArray[Any]) -> None:
        compiled(*[(array.dtype, array.ndim) for array in arrays])(*arrays)

    return call
