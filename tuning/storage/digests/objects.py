"""Walks from a Python target through the user's code and data, and gives each part a name and a digest.

A *part* is a function's code, a variable or an attribute. Its digest covers the lists, dicts and arrays in
it. A function or an object in it counts by its name there, and has parts of its own. Parts that share a name,
such as one attribute of a thousand nodes, share a digest.
"""

import argparse
import array
import datetime
import enum
import functools
import hashlib
import importlib.util
import inspect
import numbers
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import PurePath
from types import (
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from tuning._base import labels
from tuning.programs import Command
from tuning.storage.digests.code import Step, Use, is_own, is_own_file, package_of, summarise

SOURCE = "the source of"  # begins the name of a part that is code

_MOST_OBJECTS = 200_000  # containers and objects; further ones are known by their type
_DEEPEST = 100  # containers within containers
_ARRAY_BYTES = 2**30  # read of one array; a larger one is sampled
_NUMBERS = {type(None), bool, int, float, complex}
_KNOWN_BY_REPR = (numbers.Number, np.generic, range, slice, datetime.date, datetime.timedelta, re.Pattern)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_REFLECTION = {"getattr", "vars", "__dict__", "asdict", "astuple", "attrgetter", "methodcaller", "model_dump"}
_CONSTRUCTORS = {"__init__", "__new__", "__post_init__", "__setstate__"}
_ABSENT = object()

Slot = tuple[int, Any]  # where a value is kept: its holder's id, and its name or key there


class Walk:
    """Call `add` for each starting point, then `parts`."""

    def __init__(self) -> None:
        self.commands: list[Command] = []  # met on the way
        self._code: deque[Callable[[], None]] = deque()  # goes first, since it tells which data is state
        self._data: deque[Callable[[], None]] = deque()
        self._found: list[tuple[str, tuple[Slot, ...], str, list[str]]] = []
        self._written: set[Slot] = set()
        self._read: set[str] = set()  # the attribute names that the code reads
        self._unread: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._reflects = False  # whether the code may read attributes without naming them
        self._seen: dict[Any, Any] = {}  # keeps each object alive, so that its id stays its own
        self._digests: dict[int, tuple[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._part = ""  # the one being digested
        self._paths: list[str] = []  # its texts that may hold a path
        self._temporary = re.compile(re.escape(os.path.join(tempfile.gettempdir(), "tmp")) + r"\w{8}\b")  # noqa: PTH118

    def add(self, name: str, value: Any, slots: tuple[Slot, ...] = ()) -> None:
        def digest() -> None:
            if self._written.isdisjoint(slots):
                self._part, self._paths = name, []
                self._found.append((name, slots, self._digest(value), self._paths))

        (self._code if callable(value) else self._data).append(digest)

    def parts(self) -> dict[str, str]:
        """For each part a text to digest. Paths stand in it as they are, for the caller to make relative."""
        while self._code or self._data:
            (self._code or self._data).popleft()()
        texts: dict[str, list[str]] = defaultdict(list)
        for name, slots, digest, paths in self._found:
            if self._written.isdisjoint(slots):
                texts[name] += [digest, *paths]
        return {name: "\0".join(text) for name, text in texts.items()}

    def _is_new(self, key: Any, kept: Any = None) -> bool:
        new = key not in self._seen
        self._seen.setdefault(key, kept)
        return new

    # Code

    def _function(self, function: FunctionType, holder: Any, given: dict[str, tuple[str, Any]]) -> None:
        """`given` has the name to show and the value of each parameter that `holder` binds."""
        code = function.__code__
        summary, title = summarise(code), code.co_qualname
        if self._is_new(("code", id(function)), function):
            place = f" in {self._part[:100]}" if code.co_name == "<lambda>" else ""
            self._found.append((f"{SOURCE} the function {title}{place}", (), summary.digest, []))
            self._note_reads(summary.attributes, {use.name for use in summary.uses if use.is_global})
            for module in summary.imports:
                self._import(function, *module)
        if not self._is_new(("call", id(function), id(holder)), holder):
            return
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        defaults |= function.__kwdefaults__ or {}
        bound = {name: (f"the default argument {name}", value) for name, value in defaults.items()} | given
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        reassigned = {use.name for use in summary.uses if use == Use(use.name, False, assigns=True)}
        for use in summary.uses:
            name = use.name
            if use.is_global and not name.startswith("__"):
                value = function.__globals__.get(name, _ABSENT)
                self._follow(f"the variable {name}", "", value, (id(function.__globals__), name), use)
            elif not use.is_global and name in cells and name != "__class__":
                value = _content(cells[name])
                self._follow(f"the variable {name}", f" of {title}", value, (id(cells[name]), None), use)
            elif not use.is_global and name in bound:
                if name in reassigned:  # as in `cities = list(cities)`, after which it writes to a copy
                    use = Use(name, False, use.steps)
                shown, value = bound[name]
                self._follow(shown, f" of {title}", value, (id(holder), (title, name)), use)
        if given and "__class__" in cells:  # `super()` hands the object on without naming it
            self.add(f"the object of {title}", next(iter(given.values()))[1])

    def _follow(self, name: str, place: str, value: Any, slot: Slot, use: Use) -> None:
        """Add only what the code takes from a variable, so that `args.noise` does not bring `args.budget`."""
        slots, steps, kinds = [slot], list(use.steps), []
        while steps and (inner := _take(value, steps[0])) is not NotImplemented:
            step = steps.pop(0)
            kinds.append((name + place, tuple(slots), type(value).__qualname__))
            slots += [(id(holder), step.key) for holder in reversed(_holders(value))]
            name, value = f"{name}{step}", inner
        is_container = issubclass(type(value), list | dict | set | deque)
        if (use.assigns and not (steps and steps[0].is_attribute)) or (use.mutates and is_container):
            self._written.add(slots[-1])
            return
        # `len` or `np` is one part, however many of the user's modules name it.
        shared = value is _ABSENT or issubclass(type(value), ModuleType)
        if self._is_new(("use", name + place, id(value) if shared else slots[-1]), value):
            self._found += [(*kind, []) for kind in kinds if self._is_new(kind)]
            self.add(name + place, value, tuple(slots))

    def _import(self, function: FunctionType, name: str, taken: Any, dots: int) -> None:
        """Import a module of the user's that the function imports when it runs."""
        with suppress(Exception):  # A test that reaches this import will report the error.
            spec = None if dots else importlib.util.find_spec(name.partition(".")[0])
            file = spec and (spec.origin or next(iter(spec.submodule_search_locations or ())))
            if dots or (file and os.path.isabs(file) and is_own_file(file)):  # noqa: PTH117
                self.add(f"the module {name}", __import__(name, function.__globals__, None, taken, dots))

    def _note_reads(self, attributes: Iterable[str], variables: set[str]) -> None:
        self._read.update(attributes)
        self._reflects |= not _REFLECTION.isdisjoint([*attributes, *variables])
        for name in list(self._unread) if self._reflects else attributes:
            for add in self._unread.pop(name, ()):
                add()

    def _attributes(self, title: str, holder: Any, values: dict[str, Any], *, every: bool = False) -> None:
        """Add the attributes that the code reads. With `every` a library may read them: all public ones."""
        for name, value in values.items():
            slots = tuple((id(one), name) for one in _holders(holder))
            add = functools.partial(self.add, f"the attribute {title}.{name}", value, slots)
            if str(name).startswith("__") and name.endswith("__"):
                if isinstance(value, FunctionType):
                    add()
            elif name in self._read or self._reflects or (every and (callable(value) or name[:1] != "_")):
                add()
            else:
                self._unread[name].append(add)

    def _class(self, kind: type, *, constructed: bool) -> None:
        for base in filter(is_own, kind.__mro__):
            for constructors in {False, constructed}:
                if self._is_new(("class", id(kind), id(base), constructors), kind):
                    members = {
                        name: value
                        for name, value in vars(base).items()
                        if (name in _CONSTRUCTORS) == constructors
                    }
                    self._attributes(kind.__qualname__, base, members, every=_extends_library(kind))

    # Data

    def _digest(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if kind in _NUMBERS:
            return hex(value) if kind is int else repr(value)  # `repr` refuses huge integers
        if issubclass(kind, str | PurePath):
            text = self._temporary.sub("a temporary folder", str(value))
            if os.sep not in text:
                return repr(text)
            self._paths.append(text)
            return "a path"
        if id(value) in self._digests:
            return self._digests[id(value)][0]
        if depth > _DEEPEST or (len(self._digests) > _MOST_OBJECTS and not callable(value)):
            return kind.__qualname__
        self._digests[id(value)] = "itself", value
        try:
            text = self._describe(value, lambda inner: self._digest(inner, depth + 1))
        except Exception:  # Any object can turn up here, and one that cannot be read must not end the study.
            text = kind.__qualname__
        self._digests[id(value)] = labels.digest(text.encode(errors="backslashreplace")), value
        return self._digests[id(value)][0]

    def _describe(self, value: Any, digest: Callable[[Any], str]) -> str:
        kind = type(value)
        if isinstance(value, enum.Enum):
            return f"{value!s} {digest(value.value)}"
        if isinstance(value, _KNOWN_BY_REPR):
            return repr(value)
        if isinstance(value, bytes | bytearray | array.array):
            return labels.digest(bytes(value))
        if isinstance(value, np.ndarray):
            content = digest(value.ravel().tolist()) if value.dtype.hasobject else _array_digest(value)
            return f"{value.dtype} {value.shape} {content}"
        if package_of(kind) in ("pandas", "torch") and hasattr(kind, "__array__"):
            axes = [getattr(value, axis, ()) for axis in ("columns", "index") if package_of(kind) == "pandas"]
            return " ".join(digest(np.asarray(one)) for one in (value, *axes))
        if isinstance(value, Command):
            self.commands.append(value)
            self._class(kind, constructed=False)
            return digest(value.identity())
        if isinstance(value, ModuleType):
            if not is_own(value):
                return value.__name__
            self._attributes(value.__name__, value, dict(vars(value)))
            return "module"
        if isinstance(value, type):
            self._class(value, constructed=True)
            return value.__qualname__ + (digest(list(value)) if issubclass(value, enum.Enum) else "")
        return self._callable(value, digest) or self._object(value) + self._items(value, digest)

    def _items(self, value: Any, digest: Callable[[Any], str]) -> str:
        # The order of a set, and of a dict made from one, differs from one process to the next.
        if isinstance(value, dict | MappingProxyType):
            pairs = [pair for pair in list(value.items()) if (id(value), pair[0]) not in self._written]
            items = [item for pair in sorted(pairs, key=lambda pair: _order(pair[0])) for item in pair]
        elif isinstance(value, set | frozenset):
            items = sorted(value, key=_order)
        elif isinstance(value, list | tuple | deque):
            items = list(value)
        else:
            return ""
        return repr(items) if set(map(type, items)) <= _NUMBERS else ",".join(map(digest, items))

    def _callable(self, value: Any, digest: Callable[[Any], str]) -> str:
        """Describe a function, or what wraps one. For anything else the answer is empty."""
        if isinstance(value, FunctionType) and is_own(value):
            self._function(value, value, {})
            return value.__qualname__
        if isinstance(value, functools.partial):
            return self._partial(value, digest)
        if isinstance(value, MethodType):
            if (function := _own_function(value.__func__)) and function.__code__.co_argcount:
                first = function.__code__.co_varnames[0]
                self._function(function, value.__self__, {first: (f"the attribute {first}", value.__self__)})
                return f"{function.__qualname__} of {type(value.__self__).__qualname__}"
            return f"{digest(value.__func__)} {digest(value.__self__)}"
        if isinstance(value, property | functools.cached_property | staticmethod | classmethod):
            return digest(_unwrap_descriptor(value))
        if callable(value) and not is_own(type(value)):
            if (wrapped := _variables(value).get("__wrapped__")) is not None:  # lru_cache, numba.njit, ...
                return digest(wrapped)
            if inspect.isroutine(value) or isinstance(value, np.ufunc):
                held = [
                    getattr(value, "__self__", None),
                    *map(_content, getattr(value, "__closure__", None) or ()),
                ]
                return f"{package_of(value)} {value.__name__} {digest(held)}"
        return ""

    def _partial(self, partial: functools.partial[Any], digest: Callable[[Any], str]) -> str:
        function = partial.func
        if isinstance(function, FunctionType) and is_own(function):
            signature = inspect.signature(function, follow_wrapped=False)
            arguments = signature.bind_partial(*partial.args, **partial.keywords).arguments
            given = {name: (f"the bound argument {name}", value) for name, value in arguments.items()}
            self._function(function, partial, given)
            return f"{function.__qualname__} {sorted(given)}"
        title = getattr(function, "__qualname__", type(function).__qualname__)
        for name, value in [*enumerate(partial.args, 1), *sorted(partial.keywords.items())]:
            self.add(f"the bound argument {name} of {title}", value)
        return f"{digest(function)} {len(partial.args)} {sorted(partial.keywords)}"

    def _object(self, value: Any) -> str:
        kind = type(value)
        title, values = kind.__qualname__, _variables(value)
        if _is_open(value):
            self._class(kind, constructed=False)
            self._attributes(title, value, values, every=_extends_library(kind))
            if callable(value):
                self.add(f"the attribute {title}.__call__", _take(value, Step(True, "__call__")))
        elif (
            package_of(kind) in sys.stdlib_module_names
            or hasattr(kind, "close")
            or hasattr(kind, "__enter__")
        ):
            return title  # a logger, a lock, a file, a connection, a progress bar or the like
        else:
            # A library's private attributes are bookkeeping, except in a callable or a collection.
            hidden = "__" if callable(value) or isinstance(value, Collection) else "_"
            for name, item in values.items():
                if not name.startswith(hidden):
                    self.add(f"the attribute {title}.{name}", item)
        self._counts[title] += 1
        return f"{title} {self._counts[title]}"


def _take(holder: Any, step: Step) -> Any:
    """An attribute or an item, found without running any code. NotImplemented if all of `holder` counts."""
    kind = type(holder)
    if not step.is_attribute:
        return holder.get(step.key, _ABSENT) if kind in (dict, defaultdict, Counter) else NotImplemented
    has_code = issubclass(kind, FunctionType | ModuleType | type)
    if not (is_own(holder) if has_code else _is_open(holder)) or step.key == "__dict__":
        return NotImplemented
    value = inspect.getattr_static(holder, step.key, _ABSENT)
    if value is _ABSENT:
        return NotImplemented if issubclass(kind, type) or hasattr(kind, "__getattr__") else value
    member = inspect.getattr_static(kind, step.key, None)
    if has_code and value is not member:
        return MethodType(value.__func__, holder) if type(value) is classmethod else value
    if type(member) is functools.cached_property:
        value = member
    if value is not member or not hasattr(type(value), "__get__") or type(value) is staticmethod:
        return value
    if type(value) is MemberDescriptorType:
        return getattr(holder, step.key, _ABSENT)
    function = _own_function(_unwrap_descriptor(value))
    return MethodType(function, holder) if function else NotImplemented


def _is_open(value: Any) -> bool:
    """Whether the user's code, and not a library's, decides which of an object's attributes matter."""
    return issubclass(type(value), _NAMESPACES) or (is_own(type(value)) and not isinstance(value, Command))


def _extends_library(kind: type) -> bool:
    return any(not is_own(base) and package_of(base) not in sys.stdlib_module_names for base in kind.__mro__)


def _holders(value: Any) -> list[Any]:
    """Where a value's attributes or items may be kept, the nearest first."""
    if issubclass(type(value), ModuleType):
        return [vars(value)]
    return list(value.__mro__) if issubclass(type(value), type) else [value, *type(value).__mro__[:-1]]


def _variables(value: Any) -> dict[str, Any]:
    """An object's own attributes, with its slots and without its cached properties."""
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for base in type(value).__mro__:
        if "__slots__" in vars(base):
            slots = [name for name, member in vars(base).items() if type(member) is MemberDescriptorType]
            found |= {name: getattr(value, name, _ABSENT) for name in slots}
    return {
        name: item
        for name, item in found.items()
        if type(getattr(type(value), name, None)) is not functools.cached_property
    }


def _own_function(value: Any) -> FunctionType | None:
    return value if type(value) is FunctionType and is_own(value) else None


def _unwrap_descriptor(value: Any) -> Any:
    if isinstance(value, property):
        return value.fget
    return value.func if isinstance(value, functools.cached_property) else getattr(value, "__func__", value)


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return _ABSENT


def _order(value: Any, shallow: bool = False) -> str:
    """A sort key that is the same in every process."""
    if type(value) in _NUMBERS or isinstance(value, (str, bytes, PurePath, enum.Enum, *_KNOWN_BY_REPR)):
        return repr(value)
    if isinstance(value, tuple | frozenset):
        keys = [_order(item, shallow) for item in value]
        return repr(keys if isinstance(value, tuple) else sorted(keys))
    inner = [] if shallow else [_order(item, True) for item in _variables(value).values()]
    return f"{getattr(value, '__qualname__', type(value).__qualname__)} {inner}"


def _array_digest(values: np.ndarray) -> str:
    flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
    block, hashed = 2**16, hashlib.sha256()
    for start in range(0, values.size, block * (1 + values.nbytes // (_ARRAY_BYTES + 1))):
        hashed.update(flat[start : start + block].tobytes())
    return hashed.hexdigest()
