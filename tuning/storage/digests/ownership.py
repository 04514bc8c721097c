"""Tells the user's own code from installed libraries, the standard library and Evotune."""

import functools
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_LIBRARIES = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2])


def package_of(thing: Any) -> str:
    """The top-level package of a function or a class."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def is_own(thing: FunctionType | ModuleType | type) -> bool:
    if isinstance(thing, FunctionType):
        return is_own_file(thing.__globals__.get("__file__") or thing.__code__.co_filename)
    if isinstance(thing, type):
        module = sys.modules.get(thing.__module__)
        # A class made by `exec` may claim the module `builtins`, but is a heap type.
        made = thing.__module__ == "builtins" and bool(thing.__flags__ & _HEAP_TYPE)
        return made or module is None or is_own(module)
    names = vars(thing)
    if file := names.get("__file__") or next(iter(names.get("__path__", ())), None):
        return is_own_file(file)
    package = thing.__name__.partition(".")[0]
    if package != thing.__name__ and package in sys.modules:
        return is_own(sys.modules[package])
    return package not in sys.stdlib_module_names


@functools.cache
def is_own_file(file: str) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not (installed or file.startswith("<frozen") or any(map(path.is_relative_to, _LIBRARIES)))
