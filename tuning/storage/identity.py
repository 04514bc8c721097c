"""Describes the user's code as JSON, so that a resumed study can tell when it has changed."""

import dataclasses
import functools
import inspect
import numbers
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tuning._base import labels
from tuning.core.settings import Settings
from tuning.programs import Command, environment
from tuning.space import Choice, Space
from tuning.storage import targets
from tuning.storage.digests import files
from tuning.storage.digests.code import is_own_file
from tuning.storage.targets import Description

_HEIGHTS = 3  # a script's folder, and the two above it


def of_settings(settings: Any) -> dict[str, Any]:
    """A tuner or an estimator: its public attributes, and its `stored_name` or else its class's."""
    if dataclasses.is_dataclass(settings):
        values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    else:
        values = {name: value for name, value in getattr(settings, "__dict__", {}).items() if name[0] != "_"}
    nested = {name: of_settings(value) for name, value in values.items() if hasattr(value, "allot")}
    plain = {name: labels.dump(value) for name, value in values.items()}
    return {"name": getattr(settings, "stored_name", type(settings).__name__), "settings": plain | nested}


def of_target(
    target: Any,
    instances: tuple[Any, ...],
    test_instances: tuple[Any, ...],
    *,
    stored: bool,
    space: Space,
) -> Description | None:
    """What decides a study's values. Only a `stored` study needs the digests, which take time."""
    if target is None:
        return None
    if not stored:
        while isinstance(target, functools.partial):
            target = target.func
        return of_function(target)
    described = of_function(target)
    folders = _folders(target)
    parts, _ = _parts(target, instances + test_instances, space, folders)
    lists = {"instances": instances, "test_instances": test_instances}
    if isinstance(target, Command):
        lists["arguments"] = tuple(target.arguments)
    covered = {"source": _is_own_code(target), "bound": isinstance(target, functools.partial)}
    digests = {
        "hash": "joblib",
        "python": sys.implementation.cache_tag,
        "replaces": [key for key, replaced in covered.items() if replaced],
        "lists": {key: _digests(repr(labels.dump(list(items))), folders) for key, items in lists.items()},
        "parts": parts,
    }
    return described | {"digests": digests}


def after_running(settings: Settings, target: Any) -> Description | None:
    """The description, in which whatever has changed while the study ran is marked as the target's state."""
    described = settings.target
    if described is None or target is None:
        return described
    before = targets.parts_of(described)
    now, inputs = _parts(target, settings.all_instances, settings.space, _folders(target))
    changed = {name for name, digest in now.items() if not targets.match(before.get(name), digest)}
    return targets.with_state(described, changed - inputs)


def on_resume(stored: Description | None, present: Description | None, changed: bool) -> Description | None:
    """The description to go on with. An unchanged target keeps what is known about its state."""
    if present is None or changed:
        return present or stored
    # A file that cannot be read at the moment stays guarded for when it is back.
    known = targets.parts_of(stored).items()
    of_files = {name: digest for name, digest in known if name.startswith(files.NAMES)}
    parts = of_files | targets.parts_of(present)
    digests = present["digests"] | {"parts": parts}
    return targets.with_state(present | {"digests": digests}, targets.state_of(stored))


def overlap(target: Any, instances: Sequence[Any], test_instances: Sequence[Any]) -> int:
    """How many test instances are also tuned on, as an equal value or as the same file."""
    if not test_instances:
        return 0
    folder = files.folder_of(target)

    def plain(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            path = os.path.join(folder, value)  # noqa: PTH118
            return os.path.realpath(path) if os.fspath(value) and os.path.exists(path) else os.fspath(value)  # noqa: PTH110
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return sorted(repr((key, plain(item))) for key, item in value.items())
        if isinstance(value, numbers.Real):
            return int(value) if isinstance(value, float) and value.is_integer() else labels.dump(value)
        attributes = getattr(value, "__dict__", None)
        if inspect.isroutine(value) or (not attributes and type(value).__repr__ is object.__repr__):
            return f"object {id(value)}"
        return labels.dump(value), labels.dump(attributes) if not isinstance(value, type) else None

    listed = [*instances, *test_instances]
    if isinstance(target, Command):
        listed = [target.instance_words(instance, index) for index, instance in enumerate(listed)]
    keys = [ascii(plain(instance)) for instance in listed]
    tuned_on = set(keys[: len(instances)])
    return sum(key in tuned_on for key in keys[len(instances) :])


def _parts(
    target: Any, instances: tuple[Any, ...], space: Space, folders: list[tuple[int, Path]]
) -> tuple[dict[str, str], set[str]]:
    """The digests of each part by its name, and the names of those that a target never changes itself."""
    from tuning.storage.digests.names import Parts  # joblib is slow to import

    found = Parts()
    if isinstance(target, Command) or not _describes_itself(target):
        found.add("the target", target)
    found.add("the instances", instances)
    found.add("the choices", [one.values for one in space.values() if isinstance(one, Choice)])
    texts = found.texts()
    if isinstance(target, Command):  # Its settings are compared one by one.
        texts = {name: text for name, text in texts.items() if name.startswith(targets.SOURCE)}
    named = [file for command in found.commands for file in files.of_command(command)]
    named += files.of_instances(target, instances)
    if not _describes_itself(target):
        named += files.of_data(found.words, {file.path for file in named})
    for file in named:
        if digest := file.digest():
            texts[file.name] = texts.get(file.name, "") + digest
    parts = {name: _digests(text, folders) for name, text in texts.items()}
    variables = defaultdict(list)
    for command in found.commands:
        for name, value in command.environment().items():
            variables[name].append(value)
    for name, values in variables.items():
        slowly = functools.partial(environment.slow_digest, name)
        parts[environment.part_name(name)] = _digests("\0".join(values), folders, slowly)
    return parts, {file.name for file in named if file.is_input}


def _describes_itself(target: Any) -> bool:
    return callable(getattr(target, "identity", None))


def _code_of(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(function if hasattr(function, "__qualname__") else type(function).__call__)


def _file_of(target: Any) -> str | None:
    return getattr(getattr(_code_of(target), "__code__", None), "co_filename", None)


def _is_own_code(target: Any) -> bool:
    return not _describes_itself(target) and is_own_file(_file_of(target) or __file__)


def _folders(target: Any) -> list[tuple[int, Path]]:
    """The folders that may move with a study, each with its height above the folder that led to it."""
    scripts = [_file_of(target), getattr(sys.modules.get("__main__"), "__file__", None)]
    starts = [
        Path.cwd(),
        files.folder_of(target),
        *(Path(file).absolute().parent for file in scripts if file),
    ]
    starts += [start.resolve() for start in starts]
    found = [pair for start in starts for pair in enumerate([start, *start.parents][:-1][:_HEIGHTS])]
    return list(dict.fromkeys(found))


def _digests(text: str, folders: list[tuple[int, Path]], digest: Callable[[str], str] | None = None) -> str:
    """The digest of a text as it is, and of each spelling that leaves a folder unnamed which may move."""
    spellings = [text]
    if os.sep in text:
        for height, folder in folders:
            # A repr doubles the backslashes of a Windows path.
            name = re.escape(str(folder)).replace(r"\\", r"\\{1,2}")
            spellings.append(re.sub(rf"{name}(?![\w.-])", f"<folder {height}>", text))
        temporary = re.escape(str(Path(tempfile.gettempdir(), "tmp"))) + r"\w{8}\b"
        spellings.append(re.sub(temporary, "a temporary folder", text))
    mark = targets.HASHED if targets.HASHED in text else ""
    digest = digest or (lambda text: mark + labels.digest(text.encode(errors="backslashreplace")))
    return " ".join(map(digest, dict.fromkeys(spellings)))


def of_function(function: Any) -> dict[str, Any]:
    """A function's own `identity()`, or else its name and a digest of its source."""
    if _describes_itself(function):
        return dict(function.identity())
    if isinstance(function, functools.partial):
        bound = labels.dump([*function.args, dict(sorted(function.keywords.items()))])
        return of_function(function.func) | {"bound": labels.digest(repr(bound).encode())}
    name = getattr(function, "__qualname__", type(function).__qualname__)
    try:
        return {"name": name, "source": labels.digest(_source(_code_of(function)).encode())}
    except (OSError, TypeError):  # typed at a prompt, or not written in Python
        return {"name": name, "source": None}


def _source(function: Any) -> str:
    """The function's own text. For a lambda, `inspect` gives the whole line, budget and all."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_name != "<lambda>":
        return inspect.cleandoc(inspect.getsource(function))
    lines = inspect.findsource(code)[0]
    spans = [span for span in code.co_positions() if None not in span and span[2:] != (0, 0)]
    if not spans:
        return repr(code.co_consts)
    first, start = min((line, column) for line, _, column, _ in spans)
    last, end = max((line, column) for _, line, _, column in spans)
    text = [line.encode() for line in lines[first - 1 : last]]  # columns count bytes
    text[-1] = text[-1][:end]
    return b"".join(text)[start:].decode(errors="replace")
