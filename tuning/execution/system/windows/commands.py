"""Command lines. Windows passes a program one line of text, which the program splits itself.

Compiled programs and Python split it by the C runtime's rules, under which any text can be quoted. A batch
file is run by cmd.exe, which has other rules and cannot pass on every character.
"""

import errno
import os
import re
import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from tuning.execution.resources import ResourceError

_BATCH = (".bat", ".cmd")
_SUFFIXES = (".exe", ".com", *_BATCH, ".py")
_LONGEST_BATCH_LINE = 8_000  # characters; cmd.exe takes 8,191 in all
_PLAIN = re.compile(r"[\w.:/\\+@#-]+")  # needs no quotes in cmd.exe, which also splits at , ; and =
# Even between quotes, cmd.exe expands %NAME%, and ends the command at a line break.
_UNQUOTABLE = re.compile(r'["%\x00-\x08\x0a-\x1f]|\\$')


def find_program(name: str, folder: Path, search_path: str | None = None) -> Path | None:
    """As in cmd.exe, the suffix may be left out, and a bare name is looked for in the folder first."""
    places = [] if os.path.dirname(name) else (search_path or os.environ.get("PATH", "")).split(os.pathsep)  # noqa: PTH120
    for place in ["", *filter(None, places)]:
        for suffix in ("", *_SUFFIXES):
            path = folder / place.strip('"') / f"{name}{suffix}"
            if os.path.isfile(path) and is_executable(path):  # noqa: PTH113 (Path.is_file raises on a long name)
                return path
    return None


def why_not_runnable(name: str) -> str:
    return (
        "is no .exe, .bat or Python script, so Windows cannot run it. Put its interpreter before it "
        "(in an irace scenario, as targetRunnerLauncher)."
    )


def check_arguments(program: Path, arguments: Sequence[str]) -> None:
    """The error stops a study at once, and no test is blamed."""
    if program.suffix.lower() not in _BATCH:
        return
    remedy = "Run an .exe or a Python script in its place, which can receive any text."
    for word in (str(program), *arguments):
        if not _PLAIN.fullmatch(word) and (found := _UNQUOTABLE.search(word)):
            raise ResourceError(
                f"The batch file {program.name} cannot receive {word!r:.200} unchanged, because cmd.exe "
                f"would interpret its {found[0]!r}. {remedy}"
            )
    if sum(len(word) + 3 for word in (str(program), *arguments)) > _LONGEST_BATCH_LINE:
        raise ResourceError(
            f"The command line of {program.name} is above a batch file's limit of {_LONGEST_BATCH_LINE:,} "
            f"characters. {remedy}"
        )


def is_executable(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES or _is_python(path)


def command_line(arguments: Sequence[str], folder: Path, search_path: str | None) -> str:
    """What CreateProcess gets. By itself it would look for the program in our folder and on our PATH."""
    name, *rest = arguments
    if (program := find_program(name, folder, search_path)) is None:
        raise FileNotFoundError(errno.ENOENT, "There is no such program", name)
    check_arguments(program, rest)
    if program.suffix.lower() in _BATCH:
        # /d skips the user's start-up commands, /v:off leaves ! alone, and /s removes only the outer quotes.
        return f'"{os.environ["COMSPEC"]}" /d /v:off /s /c "{" ".join(map(_quoted, [str(program), *rest]))}"'
    interpreter = [sys.executable] if _is_python(program) else []
    return subprocess.list2cmdline([*interpreter, program, *rest])


def join(words: Sequence[str]) -> str:
    return " ".join(map(_typed, words))


def for_shell(words: Sequence[str], folder: str | None, variables: Collection[str]) -> str:
    """The program inherits the `variables` from the shell that the line is pasted into."""
    program = find_program(words[0], Path(folder or ".")) or Path(words[0])
    interpreter = [sys.executable] if _is_python(program) else []
    line = join([*interpreter, words[0].replace("/", "\\"), *words[1:]])  # cmd.exe takes / for a switch
    return f"cd /d {_typed(folder)} && {line}" if folder else line


def _is_python(path: Path) -> bool:
    """By its suffix or, if it has none, by its #! line."""
    if not path.suffix:
        with suppress(OSError), path.open("rb") as script:
            return re.match(rb"#!.*\bpython", script.readline(200)) is not None
    return path.suffix.lower() == ".py"


def _quoted(word: str) -> str:
    return word if _PLAIN.fullmatch(word) else f'"{word}"'


def _typed(word: str) -> str:
    """A word at cmd.exe's prompt, where ^ escapes what quotes cannot."""
    if _PLAIN.fullmatch(word) or not _UNQUOTABLE.search(word):
        return _quoted(word)
    return re.sub(r'[\^"%!&|<>()\n]', r"^\g<0>", subprocess.list2cmdline([word])).replace("\n", "\n\n")
