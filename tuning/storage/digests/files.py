"""Finds the files that a command, the instances and a target's data name, and digests their content."""

import functools
import hashlib
import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tuning._base.records import Test
from tuning.execution.system import commands
from tuning.programs import Command
from tuning.programs.template import Template

NAMES = ("the file ", "the program ", "the data file ")  # how the names of files begin

_FILE_BYTES = 2**28  # read of one file; a larger one is sampled
_INSTANCES_BYTES = 2**30  # read of all instances together
_SCRIPT_BYTES = 2**18  # a larger file is not searched for the programs that it runs
_BLOCK = 2**14
_TIMESTAMP_STEP = 2  # seconds, on the coarsest file systems

# Like installed libraries these do not count, or every update of the system would stop a study.
_LAUNCHER = re.compile(
    r"((python|pypy|perl|ruby|lua)[\d.]*|(ba|da|z|k)?sh|Rscript|java|julia|node|env|nice|timeout)(\.exe)?"
    r"|(cmd|powershell|pwsh|py)\.exe"
)
_SCRIPT_SUFFIXES = {".py", ".sh", ".r", ".jl", ".js", ".jar", ".pl", ".rb", ".lua", ".m", ".awk"}
_OUTPUT_SWITCH = re.compile(r"\d?>>?|--?(o|out|output|log)([-_]?file)?", re.IGNORECASE)


class File(NamedTuple):
    name: str  # as a refusal gives it; the same after its folder has moved
    path: Path
    is_input: bool  # for certain, so that a change during the study does not make it pass for an output
    most_bytes: int = _FILE_BYTES

    def digest(self) -> str | None:
        try:
            status = self.path.stat()
            stamp = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
            # A file that has only just been written may change again and keep its timestamps.
            settled = time.time() - status.st_ctime > _TIMESTAMP_STEP
            read = _read if settled else _read.__wrapped__
            return read(self.path, status.st_size, self.most_bytes, stamp)
        except OSError:
            return None


@functools.lru_cache(maxsize=2**17)
def _read(path: Path, size: int, most_bytes: int, stamp: object) -> str:
    with path.open("rb") as stream:
        if size <= most_bytes:
            return hashlib.file_digest(stream, "sha256").hexdigest()
        hashed, blocks = hashlib.sha256(str(size).encode()), most_bytes // _BLOCK
        for block in range(blocks):
            stream.seek(block * (size - _BLOCK) // (blocks - 1))
            hashed.update(stream.read(_BLOCK))
        return hashed.hexdigest()


def folder_of(target: Any) -> Path:
    """Where a target's relative paths start."""
    return Path((isinstance(target, Command) and target.cwd) or ".").absolute()


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a long name)


def of_command(command: Command) -> Iterator[File]:
    """The program, the files in its arguments, and the programs that any of these scripts runs."""
    for file in _in_command(command):
        yield file
        if file.is_input:
            yield from _run_by(file.path, folder_of(command))


def _run_by(script: Path, folder: Path) -> Iterator[File]:
    """The executable files that a script names by a path, as in `EXE=../bin/solver` or `$HERE/solver`."""
    try:
        text = script.read_text("utf-8") if script.stat().st_size <= _SCRIPT_BYTES else ""
    except (OSError, UnicodeDecodeError):  # a compiled program
        return
    text = text.replace(os.sep, "/").replace("%~dp0", "./")  # A batch file names its own folder so.
    for word in dict.fromkeys(re.findall(r"[\w.~+-]*(?:/[\w.+-]+)+", text)):
        relative = os.path.expanduser(re.sub(r"^[A-Z_]*/", "./", word))  # noqa: PTH111 (it never raises)
        for path in (folder / word, folder / relative, script.parent / relative):
            if is_file(path) and commands.is_executable(path):
                if not _LAUNCHER.fullmatch(path.name) and not str(path).startswith(("/usr/bin/", "/bin/")):
                    yield File(f"the program {_shown(word)}", path, False)
                break


def _in_command(command: Command) -> Iterator[File]:
    folder, arguments = folder_of(command), command.fixed_arguments()
    # A launcher may start another program, as in `env A=1 timeout 60 solver`.
    for place, word in enumerate(arguments):
        if _LAUNCHER.fullmatch(Path(word).name) or (place and re.fullmatch(r"[\d.]+[smh]?|\w+=.*", word)):
            continue
        found = commands.find_program(word, folder, command.environment().get("PATH"))
        if Path(word).name == word and not (place and is_file(folder / word)):
            if found and not (found.suffix == ".exe" and _LAUNCHER.fullmatch(found.name)):
                yield File(f"the program {word}", found.absolute(), True)
        elif not place:
            yield File(f"the program {_shown(word)}", found or folder / word, True)
        break
    for word, path in _named(arguments[1:], folder):
        is_code = path.suffix.lower() in _SCRIPT_SUFFIXES or commands.is_executable(path)
        if not _LAUNCHER.fullmatch(path.name):
            yield File(f"the file {_shown(word)}", path, is_code)


def of_instances(target: Any, instances: Sequence[Any]) -> Iterator[File]:
    folder = folder_of(target)
    most_bytes = min(_FILE_BYTES, max(4 * _BLOCK, _INSTANCES_BYTES // max(1, len(instances))))
    for index, instance in enumerate(instances):
        parts = instance_parts(target, instance, index)
        words = [os.fspath(part) for part in parts if isinstance(part, str | os.PathLike)]
        first = words[:1]
        if isinstance(target, Command):  # An argument such as `data/{instance}.cnf` may name the file.
            words += _instance_arguments(target, instance, index)
        for word, path in dict(_named(words, folder)).items():
            yield File(f"the file {_shown(word)} of instance {index + 1}", path, word in first, most_bytes)


def of_data(words: Iterable[str], known: Collection[Path]) -> Iterator[File]:
    """The files among a Python target's texts, except the `known` ones and the script with the budget."""
    script = Path(getattr(sys.modules.get("__main__"), "__file__", "")).absolute()
    for word in sorted(words):
        if is_file(path := Path(word).absolute()) and path != script and path not in known:
            yield File(f"the data file {_shown(word)}", path, False)


def instance_parts(target: Any, instance: Any, index: int) -> Sequence[Any]:
    """The values in an instance that may name files."""
    if isinstance(target, Command):
        return target.instance_words(instance, index)
    if isinstance(instance, dict):
        return list(instance.values())[:100]
    return instance[:100] if isinstance(instance, list | tuple) else [instance]


def _instance_arguments(command: Command, instance: Any, index: int) -> list[str]:
    arguments = command.fixed_arguments()
    pairs = zip(["", *arguments], arguments, strict=False)
    kept = [word for before, word in pairs if "{instance}" in word and not _OUTPUT_SWITCH.fullmatch(before)]
    return Template(tuple(kept), command.switch, {}).fill(Test(0, 0, {}, 0, instance, index))


def _named(arguments: Sequence[str], folder: Path) -> Iterator[tuple[str, Path]]:
    """The files in arguments such as `a.ini`, `--settings=a.ini` or a shell's line, except outputs."""
    before = ""
    for argument in arguments:
        whole = is_file(folder / argument)
        for word in [argument] if whole else re.findall(r"""[^\s=,;'"<>]+|>+""", argument[:4096])[:100]:
            file = f"{word.replace('.', os.sep)}.py" if before == "-m" and not whole else word
            if is_file(folder / file) and not _OUTPUT_SWITCH.fullmatch(before):
                yield file, folder / file
            before = word


def _shown(word: str) -> str:
    return Path(word).name if Path(word).is_absolute() else word
