"""Reads what users pass as `earlier=`. docs/guides/earlier.md lists the sources, and what carries over."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError, at
from tuning.api.earlier import runhistory, spreadsheets, studies, tables
from tuning.api.earlier.conversion import Source, convert
from tuning.core.earlier import Earlier
from tuning.core.settings import Settings
from tuning.results.result import ResultData
from tuning.storage import resuming
from tuning.storage.journal import FILE_NAME, exists, folder_of


def _read_all(sources: list[Any], settings: Settings, defaults: Mapping[str, Any] | None) -> Earlier:
    earlier, known = Earlier(), Counter[str]()
    for place, one in enumerate(sources):
        with at("earlier" if len(sources) == 1 else f"earlier[{place}]"):
            part = convert(_open(one, settings), settings, {**(defaults or {}), **(settings.defaults or {})})
        if len(sources) == 1:
            return part
        # A study holds the rows of its own sources, so two sources can overlap.
        earlier.unused += part.unused
        own = Counter[str]()
        for row in part.rows:
            own[key := repr(row.dump(settings.space))] += 1
            if own[key] > known[key]:
                earlier.rows.append(row)
            else:
                earlier.unused["repeat those of another source"] += 1
        known |= own
    return earlier


def _listed(source: Any) -> list[Any]:
    if isinstance(source, str | bytes | Mapping) or _is_frame(source) or not isinstance(source, Iterable):
        return [source]
    items = list(source)
    dicts = [item for item in items if isinstance(item, Mapping)]
    return [item for item in items if not isinstance(item, Mapping)] + ([dicts] if dicts else [])


def _open(source: Any, settings: Settings) -> Source:
    if isinstance(source, str | PathLike):
        return _open_path(source, settings)
    if isinstance(source, ResultData):
        return studies.of_history(source.history, source.path, settings)
    if _is_instance(source, "optuna", "Study"):
        return studies.of_optuna(source, settings)
    if _is_frame(source):
        return tables.of_frame(source, settings)
    if isinstance(source, Mapping):
        return tables.of_columns(source, settings)
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return tables.of_dicts(source, settings)
    raise TuningError(
        "give a stored study's path, a Result, an Optuna study, the path of a CSV file or a runhistory.json, "
        f"a DataFrame or a list of dicts, not {source!r:.100}."
    )


def _open_path(source: str | PathLike[str], settings: Settings) -> Source:
    path = Path(source).expanduser()
    if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long name)
        raise TuningError(f"there is no study or file {os.fspath(source)!r:.300}.")
    if os.path.isfile(path / runhistory.FILE_NAME) and not exists(path):  # noqa: PTH113
        path /= runhistory.FILE_NAME
    if path.is_dir() or path.name == FILE_NAME:
        return studies.of_history(*resuming.read(path), settings)
    return (runhistory if path.suffix.lower() == ".json" else spreadsheets).read(path, settings)


def _is_frame(source: Any) -> bool:
    return _is_instance(source, "pandas", "DataFrame")


def _is_instance(source: Any, module: str, kind: str) -> bool:
    """Whoever holds such an object has imported its module, so we never need to."""
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


def read_for_study(
    source: Any, settings: Settings, defaults: Mapping[str, Any] | None, path: str | PathLike[str] | None
) -> Earlier:
    """The tests of one source, or of a list of them, as rows of the study that `settings` describes.

    `defaults` are those that the user gave. Unlike `settings.defaults`, they may name inactive parameters.
    A study at `path` holds the rows that it has read, so it goes on when their file or folder has gone.
    """
    sources = [] if source is None else _listed(source)
    files = {place: folder_of(one) for place, one in enumerate(sources) if isinstance(one, str | PathLike)}
    if path is not None and {folder_of(path), folder_of(path) / FILE_NAME} & set(files.values()):
        raise TuningError(f"earlier and path both name {path}. Give the new study a path of its own.")
    gone = {place: file.name for place, file in files.items() if not os.path.exists(file)}  # noqa: PTH110
    known = resuming.read(path)[0].earlier.files if gone and path is not None and exists(path) else set()
    unread = [one for place, one in enumerate(sources) if gone.get(place) not in known]
    found = _read_all(unread, settings, defaults)
    found.files = {file.name for file in files.values()}
    return found
