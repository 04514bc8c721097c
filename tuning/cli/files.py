"""Reads the text files that users write: TOML, and lists of instances. Tells scenario formats apart."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError
from tuning._base.files import read_text
from tuning.execution.system import commands
from tuning.irace import keys as irace_keys
from tuning.smac import keys as smac_keys

DEFAULT_FILE = Path("scenario.toml")

_DEEPEST = 32
_BACKSLASH = (
    "\nWrite a Windows path or a pattern between single quotes, where a backslash is only a backslash."
)
# tomllib takes quadratic time and memory in the number of a key's parts.
_DEEP_KEY = re.compile(
    rf"""(?:^|[{{,\[])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){{{_DEEPEST}}}""",
    re.MULTILINE,
)
_KEY = re.compile(r"^[ \t]*+([\w-]++)[ \t]*+(?:[=:]|<-|(?<=\s)\S)", re.MULTILINE)
_TABLE = re.compile(r"^[ \t]*+\[", re.MULTILINE)
_KINDS = {"run": "in Evotune's own format", "irace": "for irace", "smac": "for SMAC, ParamILS or AClib"}
_ONLY_IRACE = {key for key in irace_keys.USED if not key.islower()}


def check_is_for(command: str, file: Path) -> None:
    """Refuse a scenario file that another command reads, and name that one."""
    top = _TABLE.split(read_text(file, 1), maxsplit=1)[0]  # In a table, a parameter may have any name.
    keys = set(_KEY.findall(top))
    if file.suffix.lower() == ".toml":
        right = "run"
    elif keys & _ONLY_IRACE:
        right = "irace"
    elif {"algo", "paramfile"} <= set(map(smac_keys.used_as, keys)):
        right = "smac"
    else:
        right = command
    if right != command:
        line = commands.join(["evotune", right, str(file)])
        raise TuningError(f"{file} is a scenario {_KINDS[right]}. Tune it with:\n  {line}")


def study_path(file: Path, path: str | None) -> Path:
    """Where a scenario's study is stored, given its `path` key."""
    return file.absolute().parent / Path(path or f"{file.stem}.study").expanduser()


def read_toml(file: Path) -> dict[str, Any]:
    check_is_for("run", file)
    text = read_text(file, 1)
    too_deep = TuningError(f"{file} is nested too deeply. Up to {_DEEPEST} levels are read.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        level: list[Any] = [data := tomllib.loads(text)]
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        quoted = ": " + repr(text.split("\n")[int(line[1]) - 1][:100]) if line else "."
        hint = _BACKSLASH if re.match("Unescaped|Invalid hex", str(error)) else ""
        raise TuningError(f"{file} is not valid TOML. {error}{quoted}{hint}") from None
    for _ in range(_DEEPEST):
        tables = [item.values() if isinstance(item, dict) else item for item in level]
        level = [item for table in tables for item in table if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return data


def read_instances(file: Path, folder: Path) -> list[str]:
    """One instance a line. Files are named relative to the list, and returned relative to `folder`.

    Where no line names a file, the lines themselves are the instances.
    """
    lines = {}
    for number, line in enumerate(read_text(folder / file, 16).split("\n"), 1):
        if (line := line.strip()) and not line.startswith("#"):
            unquoted = line[1:-1] if re.fullmatch(r'"[^"]+"', line) else line
            lines[number] = os.fsdecode(unquoted.encode())  # the same file or argument in any locale
    if not lines:
        raise TuningError(f"{file} lists no instances.")
    paths = {number: str(file.parent / line) for number, line in lines.items()}
    missing = [number for number, path in paths.items() if not os.access(folder / path, os.F_OK)]
    if len(missing) == len(lines):
        return list(lines.values())
    if missing:
        raise TuningError(
            f"{file}, line {missing[0]}: there is no file {paths[missing[0]]!r}, though other lines name "
            "files. A line holds one path and nothing else, or starts with #."
        )
    return list(paths.values())
