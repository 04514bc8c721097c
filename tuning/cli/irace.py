"""`evotune irace`."""

import dataclasses
import math
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning import irace
from tuning._base.display import Table, as_text
from tuning._base.errors import TuningError
from tuning._base.text import show
from tuning.api.result import Result
from tuning.cli import other_tuners, run
from tuning.core.keywords import seed_of
from tuning.core.step import Step
from tuning.execution.slurm.queue import adopting_jobs
from tuning.execution.system import commands
from tuning.irace import read_scenario, words
from tuning.irace.configurations import read_configurations
from tuning.irace.options import OPTIONS
from tuning.irace.runner import Runner
from tuning.space import numerals

_MOST_SHOWN = 4


@other_tuners.replacing_keys(OPTIONS)
def main(
    context: typer.Context,
    place: other_tuners.ScenarioArgument = None,
    scenario: Annotated[
        Path | None, typer.Option("--scenario", "-s", help="The scenario file, as irace takes it.")
    ] = None,
    only_check: Annotated[
        bool, typer.Option("--check", "-c", help="Read the files and try the runner once. Nothing is stored.")
    ] = False,
    only_test: Annotated[
        Path | None, typer.Option(help="Run this file's configurations on the test instances, and no study.")
    ] = None,
    init: Annotated[bool, typer.Option("--init", "-i", help="Write a small scenario to start from.")] = False,
    finish: other_tuners.FinishOption = False,
    test: other_tuners.TestOption = False,
    path: other_tuners.PathOption = None,
    earlier: other_tuners.EarlierOption = None,
    scheduler: run.SchedulerOption = None,
    slurm: run.SlurmOption = None,
    accept_changed_target: run.AcceptOption = False,
    reproducible: run.ReproducibleOption = None,
    lookahead: run.LookaheadOption = None,
    quiet: other_tuners.QuietOption = False,
    version: Annotated[bool, typer.Option("--version", "-v", help="Show Evotune's version.")] = False,
    show_help: Annotated[bool, typer.Option("-h", hidden=True)] = False,
    **keys: Any,
) -> None:
    """Tune an irace scenario as it is. Run it again to resume."""
    if show_help or version:
        typer.echo(context.get_help() if show_help else f"Evotune {metadata.version('evotune')}")
        return
    if init:
        typer.echo(_init())
        return
    file = other_tuners.scenario_file(place, scenario, "irace")
    optional = not (place or scenario or file.exists())
    if optional and not any(keys[key] for key in ("maxExperiments", "minExperiments", "maxTime")):
        raise TuningError(f"There is no {file} here. Name the scenario file with --scenario.")
    read = read_scenario(None if optional else file, quiet=quiet or None, **keys)
    other_tuners.show_notes(read.notes)
    if read.target.submits:
        if slurm:
            raise TuningError("With batchmode the runner submits its own jobs, so leave out --slurm.")
        context.with_resource(adopting_jobs())
    if only_test is not None:
        _test(read, only_test)
        return
    ours = other_tuners.as_ours(
        read,
        file,
        path,
        slurm,
        reproducible=reproducible,
        lookahead=lookahead,
        earlier=other_tuners.sources_of(earlier),
    )
    if only_check:
        other_tuners.check(ours)
        return
    if test:
        other_tuners.test(
            dataclasses.replace(ours, target=read.runner_for_tests()), scheduler, accept_changed_target
        )
        return
    result, settings = (
        other_tuners.tune(ours, finish, scheduler, accept_changed_target, context),
        read.settings,
    )
    highest = max((test.metrics.get("cost", 0) for test in result.tests), default=0)
    if highest >= 2 * settings.get("penalty", math.inf):
        typer.echo(
            f"Note: The runner printed costs up to {highest:g}, but a run that did not finish counts as "
            f"boundPar times boundMax, here {settings['penalty']:g}. For a higher penalty, raise boundPar.",
            err=True,
        )
    run.announce(result)
    typer.echo(f"\n{_best(result, read.target)}")


def _init() -> str:
    """Copy the starter's files to the current folder, and say so."""
    runner = "target-runner.py" if sys.platform == "win32" else "target-runner"
    names = ("instances.txt", "parameters.txt", "scenario.txt", runner)
    starter = [Path(irace.__file__).with_name("starter") / name for name in names]
    if taken := [file.name for file in starter if Path(file.name).exists()]:
        raise TuningError(f"{taken[0]} exists already. Run this in another folder.")
    try:
        for file in starter:
            shutil.copyfile(file, file.name)
        Path(runner).chmod(0o755)
    except OSError as error:
        raise TuningError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return (
        f"Wrote {', '.join(file.name for file in starter)}. Next:\n  evotune irace --check\n  evotune irace"
    )


def _test(scenario: irace.Scenario, file: Path) -> None:
    """Show the estimate of each configuration in `file`. All get the same seed on a test instance."""
    configurations, notes = read_configurations(file, scenario.space)
    if not (unseen := scenario.settings["test_instances"]):
        raise TuningError("--only-test needs testInstancesDir or testInstancesFile.")
    other_tuners.show_notes(notes)
    seed = seed_of("seed", scenario.settings["seed"])
    for number, params in enumerate(configurations, 1):
        typer.echo(f"{number}  {commands.join(words.switched(params, scenario.target.labels))}")
        typer.echo(f"   {scenario.estimate(params, len(unseen), seed, number)}")


def _best(result: Result, runner: Runner) -> str:
    """The winner and those that it beat last, as a table and as switches."""
    history = result.history
    ranked = [history.incumbent, *(number for step in history.steps[::-1] for number in _leaders(step))]
    leaders = {
        number + 1: candidate.params
        for number in ranked
        if number is not None
        and not (candidate := history.candidates[number]).rejected
        and not all(map(math.isnan, candidate.losses.values()))
    }
    leaders = dict(list(leaders.items())[:_MOST_SHOWN])
    table = [[str(number), *(_cell(p.get(name)) for name in result.space)] for number, p in leaders.items()]
    lines = [f"{number}  {commands.join(words.switched(p, runner.labels))}" for number, p in leaders.items()]
    ranking = Table("Best configurations, the winner first:", ["ID", *result.space], table)
    return as_text([ranking, "Best configurations as command lines, each after its ID:", "\n".join(lines)])


def _leaders(step: Step) -> list[int]:
    """A model's favourites rest on all tests, where the ranking of its contest rests on one for each."""
    return step.favourites if step.kind == "tuner" and step.favourites else step.ranking


def _cell(value: Any) -> str:
    """As in a configurations file."""
    if not isinstance(value, str):
        return "NA" if value is None else numerals.plain(value)
    return show(value if value.split() == [value] else f'"{value}"')
