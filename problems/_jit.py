"""The numba decorators of the two lower layers."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, cached on disk where a folder is writable. Use as `@jit` or `@jit(**options)`.

    Division by zero follows numpy and does not raise.
    """
    if function is None:
        return partial(jit, **options)
    kernel = numba.njit(function, **{"error_model": "numpy", **options})
    if is_jitted(kernel):  # It is not under NUMBA_DISABLE_JIT.
        with contextlib.suppress(RuntimeError):  # No folder is writable: each process compiles.
            kernel.enable_caching()
            _watch_imports(kernel)
    return kernel


def step(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`jit` for a small piece of an inner loop. It is inlined, and cannot allocate or return arrays.

    In return it counts no references, which would cost more than most steps do.
    """
    return jit(function, **{"forceinline": True, "_nrt": False, **options})


def _watch_imports(kernel: Any) -> None:
    """Let a kernel's cache expire when a file changes from which its module imports kernels by name.

    Their code is compiled into it, but numba watches only the kernel's own file.
    """
    files = {Path(kernel.py_func.__code__.co_filename), Path(__file__)}
    for other in kernel.py_func.__globals__.values():
        if is_jitted(other):
            files |= getattr(other, "source_files", set())
    kernel.source_files = files
    stamps = [(file.stat().st_mtime, file.stat().st_size) for file in sorted(files) if file.is_file()]
    index = kernel._cache._cache_file
    index._source_stamp = (index._source_stamp, stamps)
