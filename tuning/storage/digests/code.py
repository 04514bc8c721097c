"""What can be told of code: its digest, the names in it, and whether it is the user's.

The first two come from bytecode. Unlike source text, it is what really runs, exists for code typed at a
prompt, and holds no comments.
"""

import bisect
import dis
import functools
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from tuning._base import labels

_PADDING = {"NOP", "EXTENDED_ARG", "PUSH_NULL", "COPY"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_LIBRARIES = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2])


class Summary(NamedTuple):
    digest: str
    variables: list[tuple[str, str | None]]  # the globals that it reads, each with any key that follows it
    attributes: set[str]  # the names of those that it reads, on any object
    texts: set[str]  # its constants
    imports: list[tuple[str, Any, int]]  # the module, the names taken from it, and the leading dots


@functools.lru_cache(maxsize=4096)
def summarise(code: CodeType) -> Summary:
    """The summary of a function, with the functions and comprehensions inside it."""
    kept = [one for one in dis.get_instructions(code) if one.opname not in _PADDING]
    variables = [
        (one.argval, _key(kept[place + 1 : place + 5]))
        for place, one in enumerate(kept)
        if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    ]
    attributes = {one.argval for one in kept if one.opname in _ATTRIBUTE_LOADS}
    texts = {constant for constant in code.co_consts if isinstance(constant, str)}
    imports = [
        (one.argval, kept[place - 1].argval, kept[place - 2].argval)
        for place, one in enumerate(kept)
        if one.opname == "IMPORT_NAME"
    ]
    for inner in (summarise(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        variables += inner.variables
        attributes |= inner.attributes
        texts |= inner.texts
        imports += inner.imports
    return Summary(_digest(code, kept), variables, attributes, texts, imports)


def _key(following: list[dis.Instruction]) -> str | None:
    """The key, if the instructions after a variable are `["size"]`, `.get("size")` or `.get("size", 0)`."""
    match [one.argval if one.opname in _ATTRIBUTE_LOADS else one.opname for one in following]:
        case ["LOAD_CONST", operation, *_] if operation == "BINARY_SUBSCR" or following[1].argrepr == "[]":
            key = following[0].argval
        case ["get", "LOAD_CONST", *rest] if {"CALL", "PRECALL"} & set(rest):
            key = following[1].argval
        case _:
            return None
    return key if isinstance(key, str) else None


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
