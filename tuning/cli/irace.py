"""`evotune irace`."""

import math
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import TuningError
from tuning._base.text import as_text, show
from tuning.api.result import Result
from tuning.cli import check, run
from tuning.cli.scenario import Scenario, study_path
from tuning.cli.show import summary
from tuning.core.history import Step
from tuning.irace import read_scenario, words
from tuning.irace.runner import Runner
from tuning.space import numerals

_DEFAULT_FILE = Path("scenario.txt")
_MOST_SHOWN = 4


def _key(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Options that replace the scenario's keys")


def main(
    context: typer.Context,
    scenario: Annotated[
        Path | None, typer.Option("--scenario", "-s", help="The scenario file, by default scenario.txt.")
    ] = None,
    only_check: Annotated[
        bool, typer.Option("--check", "-c", help="Read the files and try the runner once. Nothing is stored.")
    ] = False,
    path: Annotated[Path | None, typer.Option(help="The study's folder, by default scenario.study.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run the tests on this Dask scheduler.")] = None,
    accept_changed_target: Annotated[
        bool,
        typer.Option("--accept-changed-target", help="Resume although the runner's command has changed."),
    ] = False,
    reproducible: run.ReproducibleOption = None,
    lookahead: run.LookaheadOption = None,
    max_experiments: Annotated[int | None, _key("Runs in all. A larger number extends the study.")] = None,
    max_time: Annotated[float | None, _key("Only 0, which clears the scenario's maxTime.")] = None,
    parallel: Annotated[int | None, _key("Runs at once.")] = None,
    seed: Annotated[int | None, _key("The study's seed.")] = None,
    deterministic: Annotated[int | None, _key("1 if the seed makes no difference.")] = None,
    parameter_file: Annotated[str | None, _key("The parameters.", "--parameter-file", "-p")] = None,
    forbidden_file: Annotated[str | None, _key("Further forbidden rules.")] = None,
    digits: Annotated[int | None, _key("Decimal places, unless the parameter file sets them.")] = None,
    configurations_file: Annotated[str | None, _key("Configurations to start from.")] = None,
    train_instances_dir: Annotated[str | None, _key("The folder of the training instances.")] = None,
    train_instances_file: Annotated[str | None, _key("The list of the training instances.")] = None,
    test_instances_dir: Annotated[str | None, _key("The folder of the test instances.")] = None,
    test_instances_file: Annotated[str | None, _key("The list of the test instances.")] = None,
    exec_dir: Annotated[str | None, _key("Where the runner runs.")] = None,
    target_runner: Annotated[str | None, _key("The runner.")] = None,
    target_runner_launcher: Annotated[str | None, _key("The program that starts the runner.")] = None,
    target_cmdline: Annotated[str | None, _key("The runner's arguments.")] = None,
    target_runner_retries: Annotated[int | None, _key("Further tries after a failure.")] = None,
    target_runner_timeout: Annotated[float | None, _key("Seconds for one run; 0 is no limit.")] = None,
    bound_max: Annotated[float | None, _key("The bound to pass to the runner.")] = None,
    log_file: Annotated[str | None, _key("Not used: see --path.", "--log-file", "-l")] = None,
    debug_level: Annotated[int | None, _key("Not used.")] = None,
) -> None:
    """Tune an irace scenario as it is. The study is stored, and goes on when this is run again."""
    own = (
        "scenario",
        "only_check",
        "path",
        "scheduler",
        "accept_changed_target",
        "reproducible",
        "lookahead",
    )
    overrides = {_as_key(name): value for name, value in context.params.items() if name not in own}
    file = scenario or _DEFAULT_FILE
    file = file / _DEFAULT_FILE if file.is_dir() else file
    optional = scenario is None and not file.exists()
    if optional and max_experiments is None:
        raise TuningError(f"There is no {file} here. Name the scenario file with --scenario.")
    read = read_scenario(None if optional else file, **overrides)
    for note in read.notes:
        typer.echo(f"Note: {note}", err=True)
    settings: dict[str, Any] = read.settings | {"reproducible": reproducible, "lookahead": lookahead}
    workers, timeout = settings.pop("workers"), settings.pop("timeout") or math.inf
    place = study_path(file, None if path is None else str(path.expanduser().absolute()))
    ours = Scenario(file.absolute().parent, place, read.target, read.space, settings, workers, timeout)
    if only_check:
        check.check(ours)
        return
    result = run.run(ours, scheduler, accept_changed_target)
    typer.echo(f"{summary(result)}\n\nThe study is stored in {place}\n\n{_best(result, read.target)}")


def _as_key(option: str) -> str:
    first, *others = option.split("_")
    return first + "".join(map(str.capitalize, others))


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
    lines = [f"{number}  {shlex.join(words.switched(p, runner.labels))}" for number, p in leaders.items()]
    return as_text(
        [
            "Best configurations, the winner first:",
            [["ID", *result.space], *table],
            "Best configurations as command lines, each after its ID:",
            "\n".join(lines),
        ]
    )


def _leaders(step: Step) -> list[int]:
    """A model's favourites rest on all tests, where the ranking of its contest rests on one for each."""
    return step.favourites if step.kind == "tuner" and step.favourites else step.ranking


def _cell(value: Any) -> str:
    """As in a configurations file."""
    if not isinstance(value, str):
        return "NA" if value is None else numerals.plain(value)
    return show(value if value.split() == [value] else f'"{value}"')
