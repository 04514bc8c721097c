"""The numba decorators of the two lower layers."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, cached on disk where a folder is writable. Use as `@jit` or `@jit(**options)`.

    Division by zero follows numpy and does not raise.
    """
    if function is None:
        return partial(jit, **options)
    kernel: Any = numba.njit(function, **{"error_model": "numpy", **options})
    if kernel is not function:  # NUMBA_DISABLE_JIT leaves it as it was.
        with contextlib.suppress(RuntimeError, OSError):  # No folder is writable: each process compiles.
            kernel._cache = _Cache(function)
    return kernel


def step(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`jit` for a small piece of an inner loop. It is inlined, and cannot allocate or return arrays.

    In return it counts no references, which would cost more than most steps do.
    """
    return jit(function, **{"forceinline": True, "_nrt": False, **options})


class _Cache(FunctionCache):
    """numba's disk cache, made safe against what a power cut or an earlier source left in it."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # A kernel holds the code of those that it calls, but numba watches only the kernel's own file.
        # Also watch the files from which its module imports kernels, or anything else of ours, by name.
        self.files: set[Path] = {Path(function.__code__.co_filename)}
        for other in function.__globals__.values():
            module = getattr(other, "__module__", None) or ""
            if is_jitted(other) and isinstance(cache := vars(other)["_cache"], _Cache):
                self.files |= cache.files
            elif module.startswith(("problems.", "baseline_ea.")):
                self.files.add(Path(inspect.getfile(sys.modules[module])))
        stamps = [(stat.st_mtime, stat.st_size) for stat in map(Path.stat, sorted(self.files))]
        self._cache_file._source_stamp = stamps

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # A damaged pickle, or one that names a renamed class, may raise almost anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # On a full disk, the next process compiles again.
            super().save_overload(sig, data)
