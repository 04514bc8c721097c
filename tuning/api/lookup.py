"""What the user says of each instance, such as its group, in a function or a dict."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from tuning._base.errors import TuningError
from tuning._base.text import show, some_of
from tuning.api.earlier.cells import Numbers, Options, moved_files

Lookup = Callable[[Sequence[Any]], list[Any]]  # gives an entry for each of some instances


def lookup_of(name: str, given: Any) -> Lookup:
    """`name` is the keyword or the file that errors blame."""
    if hasattr(given, "items"):
        return _Entries(name, dict(given.items()))
    if not callable(given):
        raise TuningError(
            f"{name} must be a function of the instance, or a dict by instance, not {given!r:.100}."
        )

    def call(instance: Any) -> Any:
        try:
            return given(instance)
        except TuningError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise TuningError(f"{name} failed on the instance {show(instance)}, with {cause}") from error

    return lambda instances: list(map(call, instances))


def groups_of(given: Any) -> Lookup:
    lookup = lookup_of("groups", given)

    def checked(instances: Sequence[Any]) -> list[Any]:
        groups = lookup(instances)
        try:
            set(groups)
        except TypeError as error:
            raise TuningError(f"groups must give each instance a name or a number ({error}).") from None
        return groups

    return checked


class _Entries:
    """An instance is found by its value, by how it is written, or by the end of its file's path."""

    def __init__(self, name: str, entries: Mapping[Any, Any]) -> None:
        self._name, self._entries, self._keys = name, entries, list(entries)

    @cached_property
    def _options(self) -> Options:
        return Options(self._keys, Numbers())

    def __call__(self, instances: Sequence[Any]) -> list[Any]:
        found = list(map(self._find, instances))
        paths = {
            place: os.fspath(instance)
            for place, instance in enumerate(instances)
            if not found[place] and isinstance(instance, str | os.PathLike)
        }
        if paths:
            names = {os.fspath(key): key for key in self._keys if isinstance(key, str | os.PathLike)}
            pairs = {new: old for old, new in moved_files(names, paths.values()).items()}
            for place, path in paths.items():
                found[place] = [names[pairs[path]]] if path in pairs else []
        if missing := [instance for instance, keys in zip(instances, found, strict=True) if not keys]:
            raise TuningError(
                f"{self._name} has no entry for the instance{'s' if len(missing) > 1 else ''} "
                f"{some_of(missing, 5)}. Its entries are for {some_of(self._keys, 3) or 'none'}."
            )
        return [self._entries[keys[0]] for keys in found]

    def _find(self, instance: Any) -> list[Any]:
        with suppress(TypeError):  # Not every instance has a hash.
            if instance in self._entries:
                return [instance]
        return [self._keys[place] for place in self._options.find(instance)]
