"""`evotune smac`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import TuningError
from tuning._base.text import some_of
from tuning.cli import other_tuners, run
from tuning.execution.system import commands
from tuning.smac import answers, keys, read_scenario


@other_tuners.replacing_keys(keys.OPTIONS)
def main(
    place: other_tuners.ScenarioArgument = None,
    scenario: Annotated[
        Path | None,
        typer.Option("--scenario-file", help="The scenario file, as SMAC takes it."),
    ] = None,
    aclib: Annotated[
        bool | None, typer.Option(help="Call the wrapper as AClib2 does: --instance ... --config ...")
    ] = None,
    only_check: Annotated[
        bool, typer.Option("--check", help="Read the files and try the wrapper once. Nothing is stored.")
    ] = False,
    finish: other_tuners.FinishOption = False,
    path: other_tuners.PathOption = None,
    earlier: Annotated[
        list[Path] | None,
        typer.Option(help="Reuse the tests of a runhistory.json or a stored study. It may be repeated."),
    ] = None,
    scheduler: run.SchedulerOption = None,
    slurm: run.SlurmOption = None,
    accept_changed_target: run.AcceptOption = False,
    quiet: other_tuners.QuietOption = False,
    **overrides: Any,
) -> None:
    """Tune a scenario of SMAC, ParamILS or AClib as it is. Run it again to resume."""
    file = other_tuners.scenario_file(place, scenario, "smac")
    if not file.exists():
        raise TuningError(f"There is no scenario file {file}. Name it, as in: evotune smac my-scenario.txt")
    read = read_scenario(file, aclib=aclib, **overrides)
    other_tuners.show_notes(read.notes)
    sources = [source.expanduser().absolute() for source in earlier] if earlier else None
    ours = other_tuners.as_ours(read, file, path, slurm, earlier=sources, progress=not quiet)
    if only_check:
        other_tuners.check(ours)
        return
    result = other_tuners.tune(ours, finish, scheduler, accept_changed_target)
    run.announce(result)
    typer.echo(f"\nThe winner as the wrapper's options:\n{commands.join(read.target.options(result.best))}")
    if disputed := answers.contradictions(result.tests):
        typer.echo(
            f"Warning: runs reported both SAT and UNSAT for {some_of(disputed, 3)}, so some configuration "
            "gives wrong answers. Check the winner's, in the column metrics.satisfiable of "
            "`evotune show --csv`.",
            err=True,
        )
