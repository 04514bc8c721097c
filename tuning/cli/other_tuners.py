"""What `evotune irace` and `evotune smac` share."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import TuningError
from tuning.api.result import Result, load
from tuning.cli import check as checking
from tuning.cli import evaluate, files, run
from tuning.cli.files import study_path
from tuning.cli.scenario import Scenario
from tuning.cli.studies import advised
from tuning.execution.slurm.cluster import Request
from tuning.scenarios.assignments import Option
from tuning.scenarios.scenario import BaseScenario, of_study

_DEFAULT_FILE = Path("scenario.txt")

ScenarioArgument = Annotated[
    Path | None,
    typer.Argument(metavar="SCENARIO", help="The scenario file or its folder, by default scenario.txt."),
]
FinishOption = Annotated[
    bool, typer.Option("--finish", help="Stop searching now, then pick the winner and measure it.")
]
PathOption = Annotated[Path | None, typer.Option(help="The study's folder. NAME.txt gets NAME.study.")]
TestOption = Annotated[
    bool,
    typer.Option(
        "--test", help="Test the stored study's winner, defaults and runners-up on the test instances."
    ),
]
EarlierOption = Annotated[
    list[Path] | None,
    typer.Option(
        help="Reuse the tests of a stored study, a CSV file or a runhistory.json. It may be repeated."
    ),
]
QuietOption = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress bar.")]

Main = Callable[..., None]


def replacing_keys(options: Iterable[Option]) -> Callable[[Main], Main]:
    """Give a command these options, in place of its `**keys`. typer reads the signature."""

    def with_options(command: Main) -> Main:
        own = list(inspect.signature(command).parameters.values())[:-1]
        for key, names, meaning in options:
            panel = "Options that replace the scenario's keys" if meaning else "Options without effect here"
            option = typer.Option(*names, help=meaning, metavar="VALUE", rich_help_panel=panel)
            annotation = Annotated[str | None, option]
            own.append(
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        vars(command)["__signature__"] = inspect.Signature(own)
        return command

    return with_options


def scenario_file(argument: Path | None, option: Path | None, command: str) -> Path:
    """The file that the user means. One that is for another command is refused."""
    if argument and option:
        raise TuningError(f"Name one scenario file, not both {argument} and {option}.")
    file = (argument or option or _DEFAULT_FILE).expanduser()
    file = file / _DEFAULT_FILE if file.is_dir() else file
    if file.exists():
        files.check_is_for(command, file)
    return file


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}", err=True)


def as_ours(
    read: BaseScenario[Any], file: Path, path: Path | None, slurm: bool | None, **keywords: Any
) -> Scenario:
    """The scenario as `evotune run` has one, with further keywords of `tune`."""
    settings = read.settings | keywords
    workers, timeout = settings.pop("workers"), settings.pop("timeout") or math.inf
    place = study_path(file, None if path is None else str(path.expanduser().absolute()))
    jobs = Request(workers) if slurm else None
    return Scenario(file.absolute().parent, place, read.target, read.space, settings, workers, timeout, jobs)


def check(scenario: Scenario) -> None:
    checking.check(dataclasses.replace(scenario, settings=of_study(scenario.settings)))


def tune(
    scenario: Scenario,
    finish: bool,
    scheduler: str | None,
    accept_changed_target: bool,
    context: typer.Context,
) -> Result:
    if finish:
        scenario = dataclasses.replace(scenario, settings=scenario.settings | {"finish": True})
    given = [word for word in context.obj[1:] if word != "--finish"]  # `obj` has the command's words.
    return advised(run.run(scenario, scheduler, accept_changed_target), scenario.path, given)


def test(scenario: Scenario, scheduler: str | None, accept_changed_target: bool) -> None:
    instances = scenario.settings["test_instances"] or scenario.settings["instances"]
    evaluate.tested(load(scenario.path), scenario, scheduler, accept_changed_target, {"instances": instances})


def sources_of(earlier: list[Path] | None) -> list[Path] | None:
    return [source.expanduser().absolute() for source in earlier] if earlier else None
