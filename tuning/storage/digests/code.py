"""What can be told of code: its digest, the variables that it reads and writes, and whether it is the user's.

The first two come from bytecode. Unlike source text, it is what really runs, exists for code typed at a
prompt, and holds no comments.
"""

import bisect
import dis
import functools
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from tuning._base import labels

_PADDING = {"NOP", "EXTENDED_ARG", "PUSH_NULL", "COPY"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_ITEM_STORES = {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"}
_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT"}
_MUTATORS = {"add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"}
_MUTATORS |= {"popleft", "remove", "setdefault", "update"}

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_LIBRARIES = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2])


class Step(NamedTuple):
    """`.key` if `is_attribute`, else `[key]`."""

    is_attribute: bool
    key: Any

    def __str__(self) -> str:
        return f".{self.key}" if self.is_attribute else f"[{self.key!r}]"


class Use(NamedTuple):
    """A variable with the attributes and constant keys that follow it, such as `settings.limits["time"]`."""

    name: str
    is_global: bool
    steps: tuple[Step, ...] = ()
    assigns: bool = False  # to it, or to an item of it
    mutates: bool = False  # calls a method such as `append`


@dataclass(frozen=True)
class Summary:
    digest: str
    uses: tuple[Use, ...]
    attributes: tuple[str, ...]  # the names of those that it reads, on any object
    imports: tuple[tuple[str, Any, int], ...]  # the module, the names taken from it, and the leading dots


@functools.lru_cache(maxsize=4096)
def summarise(code: CodeType) -> Summary:
    """The summary of a function, with the functions and comprehensions inside it."""
    every = list(dis.get_instructions(code))
    kept = [one for one in every if one.opname not in _PADDING]
    uses = list(_uses(kept))
    attributes = [one.argval for one in kept if one.opname in _ATTRIBUTE_LOADS]
    imports = [
        (one.argval, kept[place - 1].argval, kept[place - 2].argval)
        for place, one in enumerate(kept)
        if one.opname == "IMPORT_NAME"
    ]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            summary = summarise(inner)
            uses += [use for use in summary.uses if use.is_global or use.name in inner.co_freevars]
            attributes += summary.attributes
            imports += summary.imports
    return Summary(_digest(code, kept), tuple(dict.fromkeys(uses)), tuple(attributes), tuple(imports))


def _digest(code: CodeType, instructions: list[dis.Instruction]) -> str:
    # Padding depends on the line breaks, so a jump's target is counted in instructions, not in bytes.
    place = functools.partial(bisect.bisect_left, [one.offset for one in instructions])
    steps = [
        (
            one.opname.replace("LOAD_METHOD", "LOAD_ATTR"),  # which one depends on where an import stands
            place(one.argval) if one.opcode in dis.hasjrel else _argument(code, one),
        )
        for one in instructions
    ]
    handlers = [
        [place(offset) for offset in entry[:3]]
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return labels.digest(ascii([parameters, steps, handlers]).encode())


def _argument(code: CodeType, instruction: dis.Instruction) -> str:
    # For KW_NAMES, Python 3.11's `dis` does not look the constant up.
    value = code.co_consts[instruction.arg or 0] if instruction.opcode in dis.hasconst else instruction.argval
    if isinstance(value, CodeType):
        return summarise(value).digest
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _uses(instructions: list[dis.Instruction]) -> Iterator[Use]:
    # In `cache[f(x)] = y`, other code lies between loading and storing, but both begin at the same column.
    stores = {_start(one) for one in instructions if one.opname in _ITEM_STORES}
    mutations = {
        _start(one) for one in instructions if one.opname in _ATTRIBUTE_LOADS and one.argval in _MUTATORS
    }
    assigned = {(_start(one), one.argval) for one in instructions if one.opname == "STORE_ATTR"}
    for place, one in enumerate(instructions):
        verb, _, scope = one.opname.partition("_")
        if not scope.startswith(("FAST", "DEREF", "GLOBAL", "NAME")) or verb not in ("LOAD", "STORE"):
            continue
        is_global = scope in ("GLOBAL", "NAME")
        if one.opcode in dis.hasfree + dis.haslocal and isinstance(one.argval, tuple):
            first, name = one.argval  # Python 3.13 joins two instructions, as in STORE_FAST_LOAD_FAST.
            yield Use(first, False, assigns=verb == "STORE")
            verb = "LOAD" if "LOAD" in scope else "STORE"
        else:
            name = one.argval
        if verb == "STORE":
            yield Use(name, is_global, assigns=True)
            continue
        steps, last = _steps(instructions, place)
        start = _start(instructions[last])
        assigns = start in stores or (bool(steps) and (start, steps[-1].key) in assigned)
        yield Use(name, is_global, steps, assigns, start in mutations)


def _steps(instructions: list[dis.Instruction], place: int) -> tuple[tuple[Step, ...], int]:
    """The steps after the load at `place`, and the place of their last instruction."""
    steps: list[Step] = []
    while len(ahead := instructions[place + 1 : place + 3]) == 2:
        first, second = ahead
        subscripts = second.opname.endswith("_SUBSCR") or second.argrepr == "[]"
        if first.opname in _ATTRIBUTE_LOADS and first.argval == "get" and _gets_constant(instructions, place):
            return (*steps, Step(False, second.argval)), place + 1
        if first.opname in _ATTRIBUTE_LOADS | {"STORE_ATTR"}:
            steps.append(Step(True, first.argval))
            place += 1
        elif first.opname in _CONSTANTS and subscripts and isinstance(first.argval, str | int):
            steps.append(Step(False, first.argval))
            place += 2
        else:
            break
        if instructions[place].opname.startswith(("STORE", "DELETE")):
            break
    return tuple(steps), place


def _gets_constant(instructions: list[dis.Instruction], place: int) -> bool:
    """Whether `.get("key")` or `.get("key", 0)` follows `place`."""
    names = [one.opname for one in instructions[place + 2 : place + 5]]
    shape = "".join("k" if name in _CONSTANTS else ")" if name.endswith("CALL") else "?" for name in names)
    return shape.startswith(("k)", "kk)"))


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None]:
    positions = instruction.positions or dis.Positions()
    return positions.lineno, positions.col_offset


def package_of(thing: Any) -> str:
    """The top-level package of a function or a class."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def is_own(thing: FunctionType | ModuleType | type) -> bool:
    """Whether it is the user's own, and not from an installed library, the standard library or Evotune."""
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
