"""From what the user names to a stored study and its scenario, and to the commands that go on with it."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tuning._base.errors import TuningError
from tuning._base.files import unused_beside
from tuning.api.result import Result, load
from tuning.cli import files
from tuning.cli.files import DEFAULT_FILE, study_path
from tuning.execution.system import commands
from tuning.results.commands import Commands

StudyArgument = Annotated[Path, typer.Argument(help="The study's folder, or its scenario file.")]

_BUDGET_OPTIONS = {
    "irace": {"budget": "--max-experiments", "compute_time": "--max-time"},
    "smac": {
        "budget": "--runcount-limit",
        "compute_time": "--cputime-limit",
        "wall_time": "--wallclock-limit",
    },
}


def study_at(place: Path) -> Path:
    """A study's folder, given that, its scenario file or that file's folder. The target is not needed."""
    is_other = place.suffix.lower() == ".txt" or (place == DEFAULT_FILE and not place.exists())
    if is_other and study_path(place, None).is_dir():  # as irace's and SMAC's scenarios have it
        return study_path(place, None)
    file = scenario_at(place)
    return place if file is None else _path_of(file)


def _path_of(file: Path) -> Path:
    return study_path(file, str(files.read_toml(file).get("path", "")))


def scenario_at(place: Path) -> Path | None:
    """The scenario file that `place` is or holds; None if it names a study."""
    if place.is_dir() and (place / DEFAULT_FILE).is_file() and not any(place.glob("*.jsonl")):
        return place / DEFAULT_FILE
    return place if place.suffix.lower() == ".toml" and not place.is_dir() else None


def protocol_of(stored: Result) -> str | None:
    """The command that runs another tuner's scenario: "irace" or "smac"."""
    return (stored.settings.target or {}).get("protocol")


def scenario_for(stored: Result, place: Path) -> Path | None:
    """The scenario file that `place` names, or else one that leads to the study or has its parameters.

    It is sought beside the study and in the current folder.
    """
    if (named := scenario_at(place)) or stored.path is None:
        return named
    own, alike = [], []
    for file in sorted({*stored.path.parent.glob("*.toml"), *Path.cwd().glob("*.toml")}):
        with suppress(TuningError):  # Not every TOML file is a scenario.
            names = files.read_toml(file).get("parameters")  # a table, or the name of a file
            is_alike = isinstance(names, dict) and list(names) == list(stored.space)
            if is_alike:
                alike.append(file)
            if (is_alike or isinstance(names, str)) and _path_of(file).resolve() == stored.path.resolve():
                own.append(file)
    return found[0] if len(found := own or alike) == 1 else None


def opened(place: Path) -> Result:
    """The stored study, with advice for the command line if it has a scenario."""
    return advised(load(study_at(place)), place)


def advised(stored: Result, place: Path, options: Sequence[str] = ()) -> Result:
    """`options` are those with which the study was run, if they are known."""
    if protocol := protocol_of(stored):
        beside = stored.path.with_suffix(".txt") if stored.path else place
        given = options or [shortened(beside) if beside.is_file() else "SCENARIO"]
        return dataclasses.replace(stored, commands=_OtherTuner(protocol, given))
    if stored.path is None or (file := scenario_for(stored, place)) is None:
        return stored
    return dataclasses.replace(stored, commands=_Scenario(file, stored.path, list(options)))


def shortened(path: Path) -> str:
    path = path.absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@dataclasses.dataclass(frozen=True)
class _Scenario(Commands):
    file: Path
    study: Path
    options: list[str]
    folder = "the scenario file's folder"

    def _line(self, command: str, *more: str, with_path: bool = True) -> str:
        words = [] if (file := shortened(self.file)) == str(DEFAULT_FILE) else [file]
        if with_path and _path_of(self.file).resolve() != self.study.resolve():
            words += ["--path", shortened(self.study)]
        return commands.join(["evotune", command, *words, *more])

    def test(self) -> str:
        return self._line("test")

    def extend(self, budgets: Mapping[str, float]) -> str:
        words = list(self.options)
        for name, amount in budgets.items():
            if (option := f"--{name.replace('_', '-')}") in words:
                del words[(place := words.index(option)) : place + 2]
            words += [option, str(amount)]
        return self._line("run", *words)

    def reuse(self, path: Path | None) -> str:
        new = shortened(unused_beside(self.study))
        return self._line(
            "run", *self.options, "--earlier", shortened(self.study), "--path", new, with_path=False
        )


@dataclasses.dataclass(frozen=True)
class _OtherTuner(Commands):
    """`given` has the words of the user's command, if they are known. A later option replaces an earlier."""

    protocol: str
    given: Sequence[str]
    folder = "the folder from which the scenario's paths start"

    def _line(self, *more: str) -> str:
        return commands.join(["evotune", self.protocol, *self.given, *more])

    def test(self) -> str:
        return self._line("--test")

    def extend(self, budgets: Mapping[str, float]) -> str:
        options = _BUDGET_OPTIONS[self.protocol]
        return self._line(*(word for name, one in budgets.items() for word in (options[name], str(one))))

    def reuse(self, path: Path | None) -> str:
        assert path is not None
        return self._line("--earlier", shortened(path), "--path", shortened(unused_beside(path)))
