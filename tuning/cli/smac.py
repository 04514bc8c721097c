"""`evotune smac`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tuning import specialising
from tuning._base.errors import TuningError
from tuning._base.text import some_of
from tuning.cli import other_tuners, run
from tuning.execution.system import commands
from tuning.smac import answers, keys, read_scenario


@other_tuners.replacing_keys(keys.OPTIONS)
def main(
    context: typer.Context,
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
    test: other_tuners.TestOption = False,
    specialise: Annotated[
        int | None,
        typer.Option(
            metavar="RUNS",
            help="Then spend so many runs on a rule that picks a configuration by feature_file.",
        ),
    ] = None,
    path: other_tuners.PathOption = None,
    earlier: other_tuners.EarlierOption = None,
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
    ours = other_tuners.as_ours(
        read, file, path, slurm, earlier=other_tuners.sources_of(earlier), progress=not quiet
    )
    if specialise is not None:
        read.check_features()
    if test:
        other_tuners.test(ours, scheduler, accept_changed_target)
        return
    if only_check:
        other_tuners.check(ours)
        return
    result = other_tuners.tune(ours, finish, scheduler, accept_changed_target, context)
    run.announce(result)
    typer.echo(f"\nThe winner as the wrapper's options:\n{commands.join(read.target.options(result.best))}")
    if disputed := answers.contradictions(result.tests):
        typer.echo(
            f"Warning: runs reported both SAT and UNSAT for {some_of(disputed, 3)}, so some configuration "
            "gives wrong answers. Check the winner's, in the column metrics.satisfiable of "
            "`evotune show --csv`.",
            err=True,
        )
    if specialise is not None:
        folder = ours.path / "specialise"
        with run.running(ours, scheduler, run.stopped_in(folder)) as workers:
            options: Any = {"seed": result.seed, "workers": workers, "path": folder, "progress": not quiet}
            options["accept_changed_target"] = accept_changed_target
            choice = specialising.specialise(
                read.target, result, budget=specialise, features=read.features, **options
            )
        choice.to_json(folder / "rule.json")
        choice.to_python(folder / "rule.py")
        typer.echo(f"\n{choice}\n\nThe rule is in {folder}, as rule.json and rule.py.")
    elif read.feature_file is not None:
        typer.echo("\nTo see whether the features call for several configurations, add --specialise 2000")
