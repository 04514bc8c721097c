"""Describes the user's code as JSON, so that a resumed study can tell when it has changed."""

import dataclasses
import functools
import inspect
from typing import Any

from tuning import labels


def of_settings(settings: Any) -> dict[str, Any]:
    """A tuner or an estimator: its class and its public attributes."""
    if dataclasses.is_dataclass(settings):
        values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    else:
        values = {name: value for name, value in getattr(settings, "__dict__", {}).items() if name[0] != "_"}
    nested = {name: of_settings(value) for name, value in values.items() if hasattr(value, "allot")}
    plain = {name: labels.dump(value) for name, value in values.items()}
    return {"name": type(settings).__name__, "settings": plain | nested}


def of_target(
    target: Any, instances: tuple[Any, ...], test_instances: tuple[Any, ...], *, stored: bool
) -> dict[str, Any] | None:
    """What decides a study's values."""
    return None if target is None else of_function(target)


def after_running(described: dict[str, Any] | None, target: Any) -> dict[str, Any] | None:
    """The description to store when a study stops."""
    return described


def of_function(function: Any) -> dict[str, Any]:
    """A function's own `identity()`, or else its name and a digest of its source."""
    if callable(getattr(function, "identity", None)):
        return dict(function.identity())
    if isinstance(function, functools.partial):
        bound = labels.dump([*function.args, dict(sorted(function.keywords.items()))])
        return of_function(function.func) | {"bound": labels.digest(repr(bound).encode())}
    code = inspect.unwrap(function if hasattr(function, "__qualname__") else type(function).__call__)
    name = getattr(function, "__qualname__", type(function).__qualname__)
    try:
        return {"name": name, "source": labels.digest(_source(code).encode())}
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
