"""`evotune finish`."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tuning._base.errors import TuningError
from tuning.api.result import Result, load
from tuning.cli import files, run
from tuning.cli.scenario import CLEARED, DEFAULT_FILE, read_scenario, study_path
from tuning.cli.show import StudyArgument, scenario_at, study_at
from tuning.execution.system import commands
from tuning.storage.journal import ask_to_finish

_RECHECK = 0.2  # seconds


def main(
    study: StudyArgument = DEFAULT_FILE,
    path: run.PathOption = None,
    wait: Annotated[bool, typer.Option(help="Wait for a running study's result, and print it.")] = True,
    workers: run.WorkersOption = None,
    scheduler: run.SchedulerOption = None,
    slurm: run.SlurmOption = None,
    accept_changed_target: run.AcceptOption = False,
) -> None:
    """End a running or stopped study now: pick its winner, and measure it on fresh seeds."""
    stored = load(study_at(path or study))
    folder = stored.path
    assert folder is not None
    if stored.finished:
        typer.echo("The study has ended already.", err=True)
    elif ask_to_finish(folder):
        typer.echo(f"Asked the running study in {folder} to end with a final race and validation.", err=True)
        if not wait:
            return
        stored = _awaited(folder)
    else:
        file, settings = scenario_at(study) or _scenario_of(stored, folder), stored.settings
        # These may have come from options of `evotune run`, which need not be given again.
        scenario = read_scenario(
            file,
            finish=True,
            path=str(folder),
            workers=workers,
            slurm=slurm,
            seed=settings.seed,
            timeout=CLEARED if settings.timeout == math.inf else settings.timeout,
            objective=[objective.name for objective in settings.objectives],
            require={name: list(bounds) for name, *bounds in settings.requirements} or None,
            capping=settings.capping,
        )
        typer.echo(f"Running the final race and validation, with the target of {file}.", err=True)
        stored = run.run(scenario, scheduler, accept_changed_target)
    run.announce(stored)


def _awaited(folder: Path) -> Result:
    typer.echo("Waiting for its result. Ctrl-C stops only the waiting.", err=True)
    while ask_to_finish(folder):
        time.sleep(_RECHECK)
    if not (result := load(folder)).finished:
        raise TuningError("The study stopped before it had a result. Run this again to finish it here.")
    return result


def _scenario_of(stored: Result, folder: Path) -> Path:
    """The scenario file beside the study or in the current folder that leads to it, or has its parameters."""
    if command := (stored.settings.target or {}).get("protocol"):
        raise TuningError(
            f"The study is not running. To end it, repeat its `evotune {command}` with --finish."
        )
    own, alike = [], []
    for file in sorted({*folder.parent.glob("*.toml"), *Path.cwd().glob("*.toml")}):
        with suppress(TuningError):  # Not every TOML file is a scenario.
            data = files.read_toml(file)
            names = data.get("parameters")  # a table, or the name of a file
            is_alike = isinstance(names, dict) and list(names) == list(stored.space)
            if is_alike:
                alike.append(file)
            path = str(data.get("path", ""))
            if (is_alike or isinstance(names, str)) and study_path(file, path).resolve() == folder.resolve():
                own.append(file)
    if len(found := own or alike) == 1:
        return found[0]
    raise TuningError(
        "The study is not running, and its last tests need the target. Name its scenario file, as in\n"
        f"  evotune finish SCENARIO.toml --path {commands.join([str(folder)])}\n"
        "If it was started from Python, repeat that call with finish=True."
    )
