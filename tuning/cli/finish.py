"""`evotune finish`."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import TuningError
from tuning.api.result import Result, load
from tuning.cli import run
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.scenario import CLEARED, Scenario, read_scenario
from tuning.cli.studies import StudyArgument, advised, protocol_of, scenario_for, study_at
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
        if command := protocol_of(stored):
            raise TuningError(
                f"The study is not running. To end it, repeat its `evotune {command}` with --finish."
            )
        if (file := scenario_for(stored, study)) is None:
            raise TuningError(
                "The study is not running, and its last tests need the target. Name its scenario file, as "
                "in\n"
                f"  evotune finish SCENARIO.toml --path {commands.join([str(folder)])}\n"
                "If it was started from Python, repeat that call with finish=True."
            )
        scenario = scenario_like(stored, file, workers=workers, slurm=slurm)
        typer.echo(f"Running the final race and validation, with the target of {file}.", err=True)
        stored = run.run(scenario, scheduler, accept_changed_target)
    run.announce(advised(stored, study))


def _awaited(folder: Path) -> Result:
    typer.echo("Waiting for its result. Ctrl-C stops only the waiting.", err=True)
    while ask_to_finish(folder):
        time.sleep(_RECHECK)
    if not (result := load(folder)).finished:
        raise TuningError("The study stopped before it had a result. Run this again to finish it here.")
    return result


def scenario_like(stored: Result, file: Path, **overrides: Any) -> Scenario:
    """The scenario without a budget, and with what options of `evotune run` may have set for the study."""
    settings = stored.settings
    return read_scenario(
        file,
        finish=True,
        path=str(stored.path),
        seed=settings.seed,
        timeout=CLEARED if settings.timeout == math.inf else settings.timeout,
        objective=[objective.name for objective in settings.objectives],
        require={name: list(bounds) for name, *bounds in settings.requirements} or None,
        capping=settings.capping,
        **overrides,
    )
