"""Undoes what a target changes in place, in an instance or in the value of a choice.

The target gets the user's own object and no deep copy, since it may know the object by identity, or as a key
of a dict. So the object's contents are saved before the test, and put back after it if they differ.
"""

import array
import copy
import enum
import operator
import sys
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

IMMUTABLE = frozenset({bool, int, float, complex, str, bytes, type(None), range})

_CONTAINERS = (list, OrderedDict, dict, set, deque)
# The modules of locks, files and connections. Their state in the operating system cannot be put back.
_HANDLES = {"_thread", "threading", "queue", "_io", "tempfile", "mmap", "socket", "ssl", "sqlite3", "ctypes"}
_HANDLES |= {"subprocess", "multiprocessing", "concurrent", "asyncio"}
# A random generator that was put back would give every test the same noise.
_LEFT_ALONE = {*_HANDLES, "logging", "random"}
_ABSENT = object()


class Snapshot:
    """The contents of an object and of all that it holds. `size` is roughly the bytes that they take."""

    def __init__(self, root: Any) -> None:
        self.size = 0
        self._root = root
        self._restorers: list[Callable[[], None]] = []
        self._containers: list[tuple[Any, Any, list[Any]]] = []  # each with its base class and its items
        self._views: list[Any] = []  # live views of all the containers' items
        seen: dict[int, Any] = {}  # The objects are kept, so that their ids stay theirs.
        waiting = [root]
        while waiting:
            if id(thing := waiting.pop()) not in seen:
                seen[id(thing)] = thing
                waiting += [part for part in self._save(thing) if type(part) not in IMMUTABLE]
        self._lengths = list(map(len, self._views))
        self._items = list(chain.from_iterable(self._views))
        self.size += 16 * len(self._items) + 200 * len(self._views)

    def restore(self) -> None:
        for restore in self._restorers:
            restore()
        # One pass over all items, at the speed of C, settles the usual case that none has changed.
        if list(map(len, self._views)) == self._lengths and _identical(self._views, self._items):
            return
        for container, base, items in self._containers:
            views = _views(container, base)
            if sum(map(len, views)) != len(items) or not _identical(views, items):
                _refill(container, base, items)

    def _save(self, thing: Any) -> Iterable[Any]:
        """Save what the object itself holds, and give the objects in it."""
        kind = type(thing)
        if kind in (tuple, frozenset):
            return thing
        if kind in _CONTAINERS:
            return self._save_container(thing, kind)
        if issubclass(kind, type | types.ModuleType | types.FunctionType | enum.Enum):
            return ()
        np = sys.modules.get("numpy")  # A worker starts faster if it need not import this.
        if _package(thing) in _LEFT_ALONE or (np and issubclass(kind, np.memmap)):
            return ()
        if (pandas := sys.modules.get("pandas")) and issubclass(kind, pandas.DataFrame | pandas.Series):
            return self._save_table(thing, copy_on_write=int(pandas.__version__.split(".")[0]) >= 3)
        contents: Iterable[Any] = ()
        if np and issubclass(kind, np.ndarray):
            contents = self._save_array(thing)
        elif issubclass(kind, bytearray | array.array):
            saved = copy.copy(thing)
            self._restorers.append(lambda: None if thing == saved else thing.__setitem__(slice(None), saved))
        elif issubclass(kind, tuple | frozenset):
            contents = thing
        elif base := next((base for base in _CONTAINERS if issubclass(kind, base)), None):
            contents = self._save_container(thing, base)
        return chain(contents, self._save_attributes(thing))

    def _save_container(self, container: Any, base: Any) -> list[Any]:
        self._views += (views := _views(container, base))
        self._containers.append((container, base, items := list(chain.from_iterable(views))))
        return items

    def _save_attributes(self, thing: Any) -> list[Any]:
        attributes = vars(thing) if type(thing).__dictoffset__ else {}
        slots = {
            slot: _read(slot, thing)
            for kind in type(thing).__mro__
            if "__slots__" in vars(kind)
            for slot in vars(kind).values()
            if isinstance(slot, types.MemberDescriptorType)
        }
        # An object with a finaliser or a handle is likely a client of something else, and must keep in step.
        holds_handle = any(_package(part) in _HANDLES for part in (*attributes.values(), *slots.values()))
        if hasattr(type(thing), "__del__") or (holds_handle and thing is not self._root):
            return []
        if "__wrapped__" in attributes:  # a compiled or cached function
            return []

        def restore() -> None:
            for slot, value in slots.items():
                if _read(slot, thing) is not value:
                    slot.__delete__(thing) if value is _ABSENT else slot.__set__(thing, value)

        if slots:
            self._restorers.append(restore)
        return [attributes, *slots.values()]

    def _save_array(self, given: Any) -> Iterable[Any]:
        import numpy as np

        objects = given.dtype.hasobject
        if given.flags.writeable and given.size:
            order: Any = "F" if given.flags.f_contiguous else "C"

            def raw() -> memoryview:
                return np.asarray(given).ravel(order).view(np.uint8).data

            # A bytearray compares by memcmp, which is fast, and takes NaN as equal to itself.
            memory = bytearray(b"" if objects else raw())
            saved = np.array(given) if objects else np.ndarray(given.shape, given.dtype, memory, order=order)

            def restore() -> None:
                if given.shape != saved.shape:
                    given.resize(saved.shape, refcheck=False)
                if objects or memory != raw():
                    given.flags.writeable = True
                    np.asarray(given)[...] = saved

            self._restorers.append(restore)
            self.size += given.nbytes
        return np.asarray(given).flat if given.dtype == object else ()

    def _save_table(self, table: Any, copy_on_write: bool) -> Iterable[Any]:
        """pandas hides its storage, so a copy's state is put in its place, as unpickling does it."""
        saved = table.copy(deep=not copy_on_write)
        self._restorers.append(lambda: table.__setstate__(saved.copy(deep=not copy_on_write).__getstate__()))
        self.size += 0 if copy_on_write else int(sys.modules["numpy"].sum(table.memory_usage()))
        columns = [column for _, column in saved.items()] if saved.ndim == 2 else [saved]
        return chain.from_iterable(column for column in columns if column.dtype == object)


def _package(thing: Any) -> str:
    return str(type(thing).__module__).partition(".")[0]


def _read(slot: Any, thing: Any) -> Any:
    with suppress(AttributeError):
        return slot.__get__(thing)
    return _ABSENT


def _views(container: Any, base: Any) -> tuple[Any, ...]:
    return (base.keys(container), base.values(container)) if issubclass(base, dict) else (container,)


def _identical(views: Iterable[Any], items: list[Any]) -> bool:
    return all(map(operator.is_, chain.from_iterable(views), items))


def _refill(container: Any, base: Any, items: list[Any]) -> None:
    """Use the base class's methods, since a subclass such as Counter gives them another meaning."""
    base.clear(container)
    if issubclass(base, dict):
        for key, value in zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True):
            base.__setitem__(container, key, value)
    else:
        (set.update if base is set else base.extend)(container, items)
