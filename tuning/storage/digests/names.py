"""The user's code and data that a target names, as *parts*: each has a name, and a text to digest.

A function names variables. A module, a class or an object of the user's counts by the attributes that the
code mentions, and a small dict by its items. All other data is hashed whole, as `joblib.hash` does.
"""

import argparse
import functools
import hashlib
import importlib.util
import io
import json
import logging
import os
import random
import re
import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from types import (
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

from tuning._base import labels
from tuning.programs import Command, environment
from tuning.storage.digests.code import is_own, is_own_file, summarise
from tuning.storage.targets import HASHED, SOURCE

_LEVELS = 3  # of attributes and items that are parts of their own
_MOST_PARTS = 1_000  # beyond these, objects and dicts are hashed whole
_MOST_ITEMS = 100  # of a dict whose items are parts, and of the texts in a part that may name files
_MOST_OBJECTS = 200_000  # that are pickled of one part
_DEEPEST = 50  # pickling is recursive, so what lies deeper is put off
_ARRAY_BYTES = 2**30  # a larger array is sampled
_NUMBERS = {type(None), bool, int, float, complex}
_REFLECTION = {"getattr", "vars", "__dict__", "asdict", "astuple", "attrgetter", "methodcaller"}
_CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_NO_DATA = (*_GENERATORS, logging.Logger, io.IOBase, os._Environ, MemberDescriptorType)


class Parts:
    """Call `add` for each starting point, then `texts`."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.words: set[str] = set()  # texts that may name files
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._waiting: deque[tuple[str, Any, int]] = deque()
        self._unread: list[tuple[str, str, Any, int]] = []  # attributes that no code has mentioned yet
        self._mentioned: set[str] = set()
        self._seen: dict[Any, Any] = {}  # keeps each object alive, so that its id stays its own

    def add(self, name: str, value: Any, holder: Any = None, level: int = 0) -> None:
        if self._is_new(value if holder is None else holder, name):
            self._waiting.append((name, value, level))

    def texts(self) -> dict[str, str]:
        """Paths stand in the texts as they are, for the caller to make relative."""
        while self._waiting:
            while self._waiting:
                self._take(*self._waiting.popleft())
            unread, self._unread = self._unread, []
            for attribute in unread:
                is_read = attribute[0] in self._mentioned or not _REFLECTION.isdisjoint(self._mentioned)
                if is_read:
                    self._waiting.append(attribute[1:])
                else:
                    self._unread.append(attribute)
        return {name: "\0".join(texts) for name, texts in self._texts.items()}

    def _is_new(self, thing: Any, role: object = None) -> bool:
        is_new = (id(thing), role) not in self._seen
        self._seen[id(thing), role] = thing
        return is_new

    def _take(self, name: str, value: Any, level: int) -> None:
        kind, may_split = type(value), level < _LEVELS and len(self._texts) < _MOST_PARTS
        if kind is MethodType:
            self.add(name, value.__func__)
            self.add(name, value.__self__, level=level)
            return
        if may_split and kind is functools.partial:
            title = getattr(value.func, "__qualname__", "a function")
            for key, argument in [*enumerate(value.args, 1), *value.keywords.items()]:
                self.add(f"the bound argument {key} of {title}", argument, value, level + 1)
            self.add(name, value.func, level=level)
            value = len(value.args), sorted(value.keywords)
        elif may_split and _is_record(kind):
            self._class(kind, is_called=False)
            state: Any = object.__getstate__(value)  # a pair, if there are slots
            for attributes in state if isinstance(state, tuple) else [state]:
                self._attributes(name, attributes or {}, level + 1, every=False)
            value = kind.__qualname__
        elif may_split and kind is dict and len(value) <= _MOST_ITEMS and set(map(type, value)) == {str}:
            for key in sorted(value):  # A key may be a secret.
                self.add(
                    f"{name}[item {labels.digest(ascii(key).encode())[:6]}]", value[key], value, level + 1
                )
            value = sorted(value)
        hasher = _Hasher()
        self._texts[name] += [hasher.text(value), *hasher.paths]
        self.words.update(hasher.words)
        for found in hasher.code.values():
            if isinstance(found, FunctionType):
                self._function(found, name)
            elif isinstance(found, type):
                self._class(found, is_called=found not in hasher.kinds)
            elif isinstance(found, Command):
                self.commands.append(found)
                self._class(type(found), is_called=False)
            elif self._is_new(found):
                self._attributes(f"the variable {found.__name__}", vars(found), 0, every=False)

    def _function(self, function: FunctionType, place: str) -> None:
        if not self._is_new(function):
            return
        code, summary = function.__code__, summarise(function.__code__)
        title = code.co_qualname
        where = f" in {place.removeprefix('the variable ')}" if code.co_name == "<lambda>" else ""
        self._texts[f"{SOURCE} the function {title}{where}"].append(summary.digest)
        self._mentioned |= summary.attributes | _REFLECTION.intersection(
            name for name, _ in summary.variables
        )
        self.words |= summary.texts
        for name, key in summary.variables:
            if name in function.__globals__ and not name.startswith("__"):
                value = function.__globals__[name]
                if key is not None and type(value) is dict:  # so that `config["size"]` brings no other item
                    name, value = f"{name}[{key!r}]", value.get(key)
                self.add(f"the variable {name}", value, function.__globals__)
        for name, value in _closure(function).items():
            self.add(f"the variable {name} of {title}", value, function)
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        for name, value in (defaults | (function.__kwdefaults__ or {})).items():
            self.add(f"the default argument {name} of {title}", value, function)
        if {"environ", "getenv"} & {*summary.attributes, *code.co_names}:
            for name in filter(re.compile(r"[A-Z][A-Z_\d]+").fullmatch, summary.texts):
                self._texts[f"the value of ${name}"] = [environment.slow_digest(name, os.getenv(name, ""))]
        for name, taken, dots in summary.imports:
            with suppress(Exception):  # A test that reaches this import will report the error.
                spec = None if dots else importlib.util.find_spec(name.partition(".")[0])
                file = spec and (spec.origin or next(iter(spec.submodule_search_locations or ())))
                if dots or (file and os.path.isabs(file) and is_own_file(file)):  # noqa: PTH117
                    self.add(f"the module {name}", __import__(name, function.__globals__, None, taken, dots))

    def _class(self, kind: type, is_called: bool) -> None:
        """Constructors count only where the code may call them. Otherwise their work is in the data."""
        for base in filter(is_own, kind.__mro__):
            for constructors in {False, is_called}:
                if self._is_new(base, constructors):
                    members = {
                        k: one for k, one in vars(base).items() if (k in _CONSTRUCTORS) == constructors
                    }
                    self._attributes(f"the variable {base.__qualname__}", members, 0, _extends_library(kind))

    def _attributes(self, owner: str, values: Mapping[str, Any], level: int, every: bool) -> None:
        """With `every`, a library may read the public ones without any mention in the user's code."""
        for name, value in list(values.items()):
            if re.fullmatch(r"__\w+__", name):  # Python calls such a method unasked.
                is_read = isinstance(value, FunctionType)
            elif not (is_read := every and (callable(value) or not name.startswith("_"))):
                self._unread.append((name, f"{owner}.{name}", value, level))
            if is_read:
                self._waiting.append((f"{owner}.{name}", value, level))


class _Hasher(NumpyHasher):
    """`joblib.hash`, but code counts by its name, and what cannot be pickled by its type."""

    def __init__(self) -> None:
        super().__init__()
        self.code: dict[int, Any] = {}  # the user's functions, classes, modules and commands, by id
        self.kinds: set[type] = set()  # of the objects
        self.paths: list[str] = []  # left out of the hash, since they may move
        self.words: list[str] = []
        self._depth = self._count = 0
        self._deep: dict[int, Any] = {}
        self._waiting: list[Any] = []

    def text(self, value: Any) -> str:
        """Numbers, texts, arrays and lists of numbers have the same text as in studies of release 0.2.0."""
        kind = type(value)
        if kind in _NUMBERS:
            return hex(value) if kind is int else repr(value)  # `repr` refuses huge integers
        if isinstance(value, str | PurePath):
            return self._stand_in(value)
        if kind is np.ndarray and not value.dtype.hasobject and value.nbytes <= _ARRAY_BYTES:
            content = hashlib.sha256(value.ravel().view(np.uint8).data).hexdigest()
            return labels.digest(f"{value.dtype} {value.shape} {content}".encode())
        if kind in (list, tuple) and _NUMBERS.issuperset(map(type, value)):
            with suppress(ValueError):  # a huge integer
                return labels.digest(f"{kind.__name__}{list(value)}".encode())
        self._waiting.append(value)
        while self._waiting:
            self.save(self._waiting.pop())
        return HASHED + self.hash(None)

    def save(self, obj: Any) -> None:
        self._count += 1
        if self._count > _MOST_OBJECTS:
            return
        if self._depth == _DEEPEST:
            if id(obj) not in self._deep:
                self._waiting.append(self._deep.setdefault(id(obj), obj))
            obj = None
        self._depth += 1
        try:
            super().save(self._stand_in(obj))
        except Exception:  # Any object can turn up here, and pickling it can raise anything.
            super().save(type(obj).__qualname__)
        finally:
            self._depth -= 1

    def _stand_in(self, obj: Any) -> Any:
        self.kinds.add(kind := type(obj))
        if issubclass(kind, str | PurePath):
            if len(self.words) < _MOST_ITEMS:
                self.words.append(str(obj))
            if os.sep not in str(obj):
                return repr(str(obj))
            self.paths.append(str(obj))
            return "a path"
        if kind in (list, tuple, dict, set) and len(obj) > _MOST_ITEMS:
            with suppress(TypeError, ValueError):  # For plain data this is much faster than pickling.
                items = sorted(obj.items()) if kind is dict else sorted(obj) if kind is set else obj
                if os.sep not in (text := json.dumps(items, sort_keys=True)):
                    return labels.digest(text.encode())
        if issubclass(kind, np.ndarray) and obj.nbytes > _ARRAY_BYTES:
            return obj.flat[:: 16 * obj.nbytes // _ARRAY_BYTES + 1]
        if issubclass(kind, Command):
            return self.code.setdefault(id(obj), obj).identity()
        if issubclass(kind, FunctionType | ModuleType | type):
            if is_own(obj):
                return self.code.setdefault(id(obj), obj).__name__
            return [obj.__name__, _closure(obj)] if kind is FunctionType else obj.__name__
        if issubclass(kind, _NO_DATA):
            return kind.__qualname__
        if kind in (frozenset, MappingProxyType):
            return set(obj) if kind is frozenset else dict(obj)
        if kind is MethodType:
            return obj.__func__, obj.__self__
        if kind in (property, classmethod):
            return [obj.fget if kind is property else obj.__func__]
        if callable(obj) and not is_own(kind) and hasattr(obj, "__wrapped__"):  # lru_cache, numba.njit, ...
            return [obj.__wrapped__]
        return obj


def _closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    found.pop("__class__", None)  # by which `super()` works
    return found


def _is_record(kind: type) -> bool:
    """Whether an object is nothing but its attributes, and the user's code decides which of them matter."""
    if kind in (argparse.Namespace, SimpleNamespace):
        return True
    bases = kind.__mro__[:-1]
    return bool(bases) and all(is_own(base) or base.__module__ in ("abc", "typing") for base in bases)


def _extends_library(kind: type) -> bool:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__ if not is_own(base))
    return not sys.stdlib_module_names.issuperset(packages)
