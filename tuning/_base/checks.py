"""Checks on arguments, whose errors name the argument, the value and the remedy."""

import difflib
import functools
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from tuning._base.errors import CallError, TuningError

Checked = TypeVar("Checked", bound=Callable[..., Any])


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_finite(name: str, value: Any) -> bool:
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise TuningError(f"{name} is too large: numbers can be at most {sys.float_info.max:.1e} in size.")
    return is_number(value) and math.isfinite(value)


def number(name: str, value: Any) -> float:
    """`value` as a finite float."""
    if not _is_finite(name, value):
        raise TuningError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def whole(name: str, value: Any, least: int | None = None) -> int:
    """`value` as an int; a float such as 1e4 will do."""
    if not _is_finite(name, value) or value != int(value):
        raise TuningError(f"{name} must be a whole number, not {value!r}.")
    if least is not None and value < least:
        raise TuningError(f"{name} must be at least {least}, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise TuningError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def counts(settings: object, **least: int) -> None:
    """Make the named fields of a frozen dataclass ints of at least the given size.

    None is allowed where it is the field's default.
    """
    for name, bound in least.items():
        if (value := getattr(settings, name)) is not None or getattr(type(settings), name, 0) is not None:
            object.__setattr__(settings, name, whole(f"{type(settings).__name__}'s {name}", value, bound))


def suggestion(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(str(word), known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(known)}."


def keywords(caller: str, given: Iterable[str], known: Collection[str]) -> None:
    for word in given:
        if word not in known:
            raise CallError(f"{caller} has no keyword {word!r}. {suggestion(word, known)}")


def signature_with(function: Callable[..., Any], defaults: Mapping[str, Any]) -> inspect.Signature:
    """The signature for `help` to show, with these keywords in place of the function's `**keywords`."""
    *named, _ = inspect.signature(function).parameters.values()
    kind = inspect.Parameter.KEYWORD_ONLY
    parameters = [*named, *(inspect.Parameter(n, kind, default=one) for n, one in defaults.items())]
    return inspect.Signature(parameters)


def spellchecked(function: Checked) -> Checked:
    """Have a function or class answer a wrong call with a TuningError that suggests the keyword meant."""
    inner = function.__init__ if inspect.isclass(function) else function
    signature = inspect.signature(inner)
    known = [name for name in signature.parameters if name != "self"]

    @functools.wraps(inner)
    def checked(*arguments: Any, **given: Any) -> Any:
        keywords(function.__name__, given, known)
        try:
            signature.bind(*arguments, **given)
        except TypeError as error:
            raise CallError(f"{function.__name__}: {error}.") from None
        return inner(*arguments, **given)

    if inspect.isclass(function):
        function.__init__ = checked  # type: ignore[method-assign]
        return function
    return checked  # type: ignore[return-value]
