"""Runs scenarios under irace and under Evotune, and compares the arguments that their programs get."""

import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track
from rich.table import Table

from tuning import TuningError, tune
from tuning.irace import read_scenario

# It takes a program's place, and notes each call on one line: the role, the output and the arguments.
_RECORDER = """#!/bin/sh
output=$({program} "$@") || exit
printf '%s\\n' "$(printf '%s\\t' {role} "$output" "$@")" >> {log}
echo "$output"
"""


class Call(NamedTuple):
    role: str  # runner or evaluator
    output: str
    arguments: list[str]

    @property
    def forms(self) -> set[str]:
        """The call with N for each whole number, X for a switch's number and IDS for a valid list of IDs.

        The switches are a form of their own, since the two tools need not test the same winner.
        """
        words = self.arguments
        if self.role == "evaluator":
            counts = (at for at in range(4, len(words)) if words[at] == str(len(words) - at - 1))
            if (at := next(counts, None)) and words[0] in words[at + 1 :]:
                words = [*words[:at], "COUNT", "IDS"]
        line = re.sub(r"(--\w+) [\d.]+", r"\1 X", " ".join([self.role, *words]))
        start, dashes, switches = re.sub(r"(?<= )\d+(?=t?( |$))", "N", line).partition(" --")
        return {f"{start} SWITCHES", f"--{switches}"} if dashes else {start}


def forms_of(calls: list[Call]) -> set[str]:
    return {form for call in calls for form in call.forms}


def recorded(file: Path, rscript: str | None, **overrides: Any) -> list[Call]:
    """The calls of one study, in a copy of the scenario's folder; irace's if there is an `rscript`."""
    with tempfile.TemporaryDirectory() as place:
        folder = shutil.copytree(
            file.parent, Path(place, "scenario"), ignore=shutil.ignore_patterns("*.study")
        )
        scenario, log = read_scenario(folder / file.name, seed=1, quiet=1, **overrides), Path(place, "calls")
        for role, name in (("runner", scenario.target.runner), ("evaluator", scenario.target.evaluator)):
            if name:
                _record(Path(name), folder, role, log)
        if rscript is None:
            tune(scenario.target, scenario.space, **scenario.settings)
        else:
            command = [
                rscript,
                "-e",
                "irace::irace_cmdline(commandArgs(TRUE))",
                "-s",
                file.name,
                "--seed",
                "1",
            ]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise TuningError(f"irace failed on {file}:\n{done.stderr}")
        lines = log.read_text("utf-8").replace(place, "").splitlines()
    return [Call(role, output, words) for role, output, *words, _ in (line.split("\t") for line in lines)]


def _record(program: Path, folder: Path, role: str, log: Path) -> None:
    if not program.is_relative_to(folder):
        raise TuningError(f"The {role} {program} must be in the scenario's folder, of which a copy is run.")
    moved = program.rename(program.with_name(f"recorded-{program.name}"))
    script = _RECORDER.format(program=shlex.quote(str(moved)), role=role, log=shlex.quote(str(log)))
    program.write_text(script, "utf-8")
    program.chmod(0o755)


def agree(folder: Path, rscript: str | None) -> bool:
    """Print what each tool did with each scenario. True unless one of them made a call of its own form."""
    if not (files := sorted(folder.glob("scenario*.txt"))):
        raise TuningError(f"There is no file named scenario*.txt in {folder}.")
    tools = {"irace": rscript, "Evotune": None} if rscript else {"Evotune": None}
    table = Table("Scenario", "Tool", "Runs", "Time", "Evaluations", "Forms", "Unmatched")
    table.caption = "Time: the sum of the last numbers that the runner printed"
    lines, unmatched = [], 0
    for file in track(files, "Running", transient=True):
        calls = {tool: recorded(file, program) for tool, program in tools.items()}
        forms = {tool: forms_of(made) for tool, made in calls.items()}
        shared = set.intersection(*forms.values())
        lines += [file.name, *(f"  {form}" for form in sorted(shared))]
        for tool, made in calls.items():
            runs, own = [call for call in made if call.role == "runner"], forms[tool] - shared
            time = sum(float(word) for call in runs for word in call.output.split()[-1:])
            counts = len(runs), round(time), len(made) - len(runs), len(forms[tool]), len(own)
            table.add_row(file.name, tool, *map(str, counts))
            lines += [f"  only {tool}: {form}" for form in sorted(own)]
            unmatched += len(own)
    print("\n".join(lines))
    Console().print(table)
    return unmatched == 0
