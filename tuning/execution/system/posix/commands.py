"""Command lines. A program receives its arguments as a list, so any text arrives unchanged."""

import os
import shlex
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

join = shlex.join


def find_program(name: str, folder: Path, search_path: str | None = None) -> Path | None:
    found = shutil.which(folder / name if os.sep in name else name, path=search_path)
    return Path(found) if found else None


def why_not_runnable(name: str) -> str:
    if os.sep not in name:
        return f"is not on the PATH. Write './{name}'."
    return "is not executable. Try chmod +x on it."


def check_arguments(program: Path, arguments: Sequence[str]) -> None:
    """There is nothing to refuse."""


def is_executable(path: Path) -> bool:
    return os.access(path, os.X_OK)


def for_shell(words: Sequence[str], folder: str | None, variables: Collection[str]) -> str:
    """The `variables` take their values from the shell that the line is pasted into."""
    line = " ".join([*(["env", *map(_assignment, variables)] if variables else []), join(words)])
    return f"cd {shlex.quote(folder)} && {line}" if folder else line


def _assignment(name: str) -> str:
    if name.isascii() and name.isidentifier():
        return f'{name}="${name}"'
    return f'{shlex.quote(name)}="$(printenv {shlex.quote(name)})"'
