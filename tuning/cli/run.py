"""`evotune run`."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base.errors import TuningError
from tuning.api.arguments import gate_of
from tuning.api.result import Result
from tuning.api.running import tune
from tuning.cli.scenario import DEFAULT_FILE, Scenario, ScenarioArgument, read_scenario
from tuning.cli.show import summary

_INTERRUPTED = 130  # the shell's status for Ctrl-C

ReproducibleOption = Annotated[
    bool | None,
    typer.Option(help="Give one history for one seed, although workers then wait for slow tests."),
]
LookaheadOption = Annotated[
    int | None, typer.Option(help="Tests by which a reproducible study may run ahead of its results.")
]


def main(
    scenario: ScenarioArgument = DEFAULT_FILE,
    budget: Annotated[
        int | None, typer.Option(help="Tests in all. A larger budget extends the study.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Tests to run at once.")] = None,
    seed: Annotated[int | None, typer.Option(help="The study's seed.")] = None,
    reproducible: ReproducibleOption = None,
    lookahead: LookaheadOption = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for one test.")] = None,
    path: Annotated[Path | None, typer.Option(help="The study's folder.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run the tests on this Dask scheduler.")] = None,
    accept_changed_target: Annotated[
        bool, typer.Option("--accept-changed-target", help="Resume although the target has changed.")
    ] = False,
) -> None:
    """Tune a scenario's target. The study is stored, and goes on when this is run again."""
    gate_of(reproducible, lookahead)  # before the scenario file gets the blame
    place = None if path is None else str(path.expanduser().absolute())
    read = read_scenario(
        scenario,
        budget=budget,
        workers=workers,
        seed=seed,
        reproducible=reproducible,
        lookahead=lookahead,
        timeout=timeout,
        path=place,
    )
    result = run(read, scheduler, accept_changed_target)
    typer.echo(f"{summary(result)}\n\nThe study is stored in {read.path}")


def run(scenario: Scenario, scheduler: str | None = None, accept_changed_target: bool = False) -> Result:
    try:
        with chdir(scenario.folder), _cluster(scheduler) as client:
            return tune(
                scenario.target,
                scenario.space,
                **scenario.settings,
                workers=scenario.workers if client is None else client,
                timeout=scenario.timeout,
                path=scenario.path,
                accept_changed_target=accept_changed_target,
            )
    except KeyboardInterrupt:
        typer.echo(
            f"Stopped. Finished tests are in {scenario.path}. Run the same command to go on.", err=True
        )
        raise typer.Exit(_INTERRUPTED) from None
    except TuningError as error:
        raise TuningError(
            str(error).replace("accept_changed_target=True", "--accept-changed-target")
        ) from None


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(scheduler)
    except ImportError:
        raise TuningError("--scheduler needs Dask. In Evotune's folder, run: pip install '.[dask]'") from None
    except (OSError, ValueError) as error:
        raise TuningError(f"Cannot reach the Dask scheduler {scheduler}: {error}") from None
    with client:
        yield client
