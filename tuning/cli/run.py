"""`evotune run`."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import CarryOverError, FlagError, TuningError
from tuning.api.result import Result
from tuning.api.running import tune
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.scenario import BUDGET_KEYS, CLEARED, Scenario, ScenarioArgument, read_scenario
from tuning.cli.show import summary
from tuning.cli.slurm import SlurmOption, slurm_workers
from tuning.cli.studies import advised, shortened
from tuning.core.keywords import seconds_of
from tuning.core.settings import check_gate
from tuning.execution.system import commands
from tuning.irace.runner import Runner
from tuning.smac.wrapper import Wrapper

_INTERRUPTED = 130  # the shell's status for Ctrl-C

ReproducibleOption = Annotated[
    bool | None,
    typer.Option(help="Make the same seed give the same tests. Workers then wait for slow tests."),
]
LookaheadOption = Annotated[
    int | None,
    typer.Option(help="In a reproducible study, how many tests may start after one that has not ended."),
]
ObjectiveOption = Annotated[
    list[str] | None,
    typer.Option(help="The metric to tune, or 'time' for speed. Repeat it for several objectives."),
]
RequireOption = Annotated[
    list[str] | None,
    typer.Option(help="A bound on a metric's mean, such as 'memory<=2e9'. It may be repeated."),
]
WorkersOption = Annotated[int | None, typer.Option(help="Tests to run at once.")]
PathOption = Annotated[Path | None, typer.Option(help="The study's folder.")]
SchedulerOption = Annotated[str | None, typer.Option(help="Run the tests on this Dask scheduler.")]
AcceptOption = Annotated[
    bool, typer.Option("--accept-changed-target", help="Resume although the target has changed.")
]


def _limit(kind: Callable[[str], Any], metavar: str, meaning: str) -> Any:
    """An option that also takes `none`, to remove the scenario's key."""

    def parse(text: str) -> Any:
        try:
            return CLEARED if text.strip().lower() == "none" else kind(text)
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise typer.BadParameter(f"{text!r} is neither {wanted} nor none.") from None

    return typer.Option(
        parser=parse,
        metavar=f"{metavar}|none",
        help=meaning,
        rich_help_panel="When to end: whichever comes first",
    )


def main(
    scenario: ScenarioArgument = DEFAULT_FILE,
    budget: Annotated[
        Any, _limit(int, "TESTS", "Runs of the target. A larger budget extends the study.")
    ] = None,
    wall_time: Annotated[Any, _limit(str, "TIME", "Time on the clock over all resumes, such as 90m.")] = None,
    compute_time: Annotated[Any, _limit(str, "TIME", "The sum of the tests' times, such as 500h.")] = None,
    goal: Annotated[Any, _limit(float, "VALUE", "Stop searching once the best mean reaches this.")] = None,
    finish: Annotated[
        bool | None, typer.Option(help="Stop searching now, then pick the winner and measure it.")
    ] = None,
    objective: ObjectiveOption = None,
    require: RequireOption = None,
    capping: Annotated[
        bool | None, typer.Option(help="When time is tuned, stop tests that are far slower than the best.")
    ] = None,
    workers: WorkersOption = None,
    seed: Annotated[int | None, typer.Option(help="The study's seed.")] = None,
    reproducible: ReproducibleOption = None,
    lookahead: LookaheadOption = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds after which a test is killed.")] = None,
    path: PathOption = None,
    earlier: Annotated[
        list[Path] | None,
        typer.Option(help="Reuse the tests of a stored study or a CSV file. It may be repeated."),
    ] = None,
    scheduler: SchedulerOption = None,
    slurm: SlurmOption = None,
    accept_changed_target: AcceptOption = False,
) -> None:
    """Tune the program or function in a scenario file. Run it again to resume."""
    # These are checked before the scenario file gets the blame.
    check_gate(reproducible, lookahead)
    for name, time in (("--wall-time", wall_time), ("--compute-time", compute_time)):
        seconds_of(name, None if time is CLEARED else time)
    budgets = dict(zip(BUDGET_KEYS, (budget, wall_time, compute_time), strict=True))
    options: dict[str, Any] = budgets | {
        "goal": goal,
        "objective": objective or None,
        "capping": capping,
        "workers": workers,
        "seed": seed,
        "reproducible": reproducible,
        "lookahead": lookahead,
        "timeout": timeout,
        "slurm": slurm,
    }
    read = read_scenario(
        scenario,
        **options,
        require=requirements(require),
        finish=finish,
        path=None if path is None else str(path.expanduser().absolute()),
        earlier=[str(source.expanduser().absolute()) for source in earlier] if earlier else None,
    )
    _note_other_budgets(read, budgets)
    command = _command(scenario, options | {"require": require, "scheduler": scheduler})
    result = run(read, scheduler, accept_changed_target, command)
    announce(advised(result, scenario, command[2 if scenario == DEFAULT_FILE else 3 :]))


def requirements(given: list[str] | None) -> dict[str, dict[str, float]] | None:
    """The options `--require`, as a scenario file has them."""
    found: dict[str, dict[str, float]] = {}
    for text in given or []:
        parts = re.fullmatch(r"\s*(.+?)\s*([<>])=?\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*", text, re.IGNORECASE)
        try:
            name, side, bound = parts.groups() if parts else ()
            found.setdefault(name, {})["max" if side == "<" else "min"] = float(bound)
        except ValueError:
            raise TuningError(
                "--require takes a metric, <= or >=, and a number without a unit, all in quotes: "
                f"'memory<=2e9' allows 2 GB. It cannot read {text!r}."
            ) from None
    return found or None


def _command(scenario: Path, options: dict[str, Any]) -> list[str]:
    """The `evotune run` that has these options."""
    words = ["evotune", "run"] if scenario == DEFAULT_FILE else ["evotune", "run", str(scenario)]
    for key, value in options.items():
        name = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif isinstance(value, list):
            words += [word for one in value for word in (f"--{name}", one)]
        elif value is not None:
            words += [f"--{name}", "none" if value is CLEARED else str(value)]
    return words


def _note_other_budgets(scenario: Scenario, options: dict[str, Any]) -> None:
    """An option replaces only its own key, so a budget in the file may end the study sooner than expected."""
    if all(value in (None, CLEARED) for value in options.values()) or scenario.settings.get("finish"):
        return
    for key, value in options.items():
        if value is None and key in scenario.settings:
            typer.echo(
                f"Note: the scenario's {key} = {scenario.settings[key]} holds too, and the first budget to "
                f"run out ends the study. To lift it, add --{key.replace('_', '-')} none.",
                err=True,
            )


def announce(result: Result) -> None:
    typer.echo(f"{summary(result)}\n\nThe study is stored in {result.path}")


def run(
    scenario: Scenario,
    scheduler: str | None = None,
    accept_changed_target: bool = False,
    command: list[str] | None = None,
) -> Result:
    """`command` is the one that was given, if it can take `--earlier`."""
    try:
        with running(scenario, scheduler, _stopped(scenario)) as workers:
            return tune(
                scenario.target,
                scenario.space,
                **scenario.settings,
                workers=workers,
                timeout=scenario.timeout,
                path=scenario.path,
                accept_changed_target=accept_changed_target,
            )
    except CarryOverError as error:
        if command is None:
            raise TuningError(error.refusal) from None
        words = [*command, "--earlier", shortened(error.earlier), "--path", shortened(error.path)]
        line = commands.join(words)
        raise TuningError(f"{error.refusal} To carry the tests over to a new study, run:\n  {line}") from None


@contextmanager
def running(scenario: Scenario, scheduler: str | None, if_stopped: str) -> Iterator[Any]:
    """Go to the scenario's folder, and give its workers. Ctrl-C prints `if_stopped` and ends the command."""
    try:
        with chdir(scenario.folder), _workers(scenario, scheduler) as workers:
            yield workers
    except KeyboardInterrupt:
        typer.echo(if_stopped, err=True)
        raise typer.Exit(_INTERRUPTED) from None
    except FlagError as error:
        raise TuningError(f"{error.before}--{error.flag.replace('_', '-')}{error.after}") from None


def stopped_in(folder: Path) -> str:
    return f"Stopped. Finished tests are in {folder}. Run the same command to go on."


def _stopped(scenario: Scenario) -> str:
    words = stopped_in(scenario.path)
    if scenario.settings.get("finish"):
        return words
    words += "\nTo end the study now with a validated winner, add --finish"
    if isinstance(scenario.target, Runner | Wrapper):
        return f"{words}."
    return f"{words}, or run: evotune finish {commands.join([str(scenario.path)])}"


def _workers(scenario: Scenario, scheduler: str | None) -> AbstractContextManager[Any]:
    """A scheduler that is named comes before the scenario's SLURM jobs."""
    if scheduler is None:
        return (
            slurm_workers(scenario.slurm, scenario.path) if scenario.slurm else nullcontext(scenario.workers)
        )
    try:
        from distributed import Client

        return Client(scheduler)
    except ImportError:
        raise TuningError("--scheduler needs Dask. In Evotune's folder, run: pip install '.[dask]'") from None
    except (OSError, ValueError) as error:
        raise TuningError(f"Cannot reach the Dask scheduler {scheduler}: {error}") from None
