"""`evotune test`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base import labels
from tuning._base.display import Table
from tuning._base.errors import TuningError
from tuning.api.evaluation import Evaluation
from tuning.api.result import Result, load
from tuning.cli import files, run
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.finish import scenario_like
from tuning.cli.scenario import Scenario
from tuning.cli.studies import StudyArgument, advised, protocol_of, scenario_for, study_at
from tuning.core import keywords
from tuning.execution.system import commands


def main(
    study: StudyArgument = DEFAULT_FILE,
    path: run.PathOption = None,
    instances: Annotated[
        list[str] | None,
        typer.Option(help="A file, a folder or a pattern; else the study's own. It may be repeated."),
    ] = None,
    instances_file: Annotated[
        Path | None, typer.Option(help="A file that lists instances, one a line.")
    ] = None,
    tests: Annotated[
        int | None, typer.Option(help="For each vector; else 50, or one for each instance.")
    ] = None,
    runners_up: Annotated[int, typer.Option(min=0, help="How many of the next best vectors to test.")] = 2,
    seed: Annotated[int | None, typer.Option(help="Else it follows from the study's.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for a test; else as in the study.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write every test to this file.")] = None,
    workers: run.WorkersOption = None,
    scheduler: run.SchedulerOption = None,
    slurm: run.SlurmOption = None,
    accept_changed_target: run.AcceptOption = False,
) -> None:
    """Test a study's winner, defaults, runners-up and simplified vector on new seeds and any instances."""
    stored = load(study_at(path or study))
    if protocol_of(stored):
        raise TuningError(
            f"This study is tested by its own command: {advised(stored, study).commands.test()}"
        )
    if (file := scenario_for(stored, study)) is None:
        raise TuningError(
            "The tests need the study's target. Name its scenario file, as in\n"
            f"  evotune test SCENARIO.toml --path {commands.join([str(stored.path)])}\n"
            "If it was started from Python, call load(path).evaluate(target)."
        )
    scenario = scenario_like(stored, file, workers=workers, slurm=slurm)
    found = (file for one in instances or [] for file in keywords.instances_of("--instances", one))
    given = [str(Path(file).absolute()) for file in found]
    if instances_file is not None:
        given += files.read_instances(instances_file.absolute(), scenario.folder)
    if given and not stored.settings.instances:
        raise TuningError("The study's target takes no instances.")
    options = {
        "seed": seed,
        "timeout": timeout,
        "instances": [_shortened(one, scenario.folder) for one in given],
    }
    options = {key: value for key, value in options.items() if value not in (None, [])}
    paired = tested(
        stored, scenario, scheduler, accept_changed_target, options, tests=tests, runners_up=runners_up
    )
    if csv is not None:
        rows = paired.to_rows()
        Table("", list(rows[0]), [list(row.values()) for row in rows]).to_csv(csv)


def tested(
    stored: Result,
    scenario: Scenario,
    scheduler: str | None,
    accept_changed_target: bool,
    options: dict[str, Any],
    **more: Any,
) -> Evaluation:
    """Run and print the tests. Each choice of `options` has a folder of its own, within the study's."""
    options = {"seed": stored.seed, "timeout": scenario.timeout} | options
    folder = scenario.path / f"test-{labels.digest(json.dumps(labels.dump(options)).encode())[:8]}"
    with run.running(scenario, scheduler, run.stopped_in(folder)) as workers:
        more |= {"workers": workers, "path": folder, "accept_changed_target": accept_changed_target}
        paired = stored.evaluate(scenario.target, **options, **more)
    typer.echo(f"{paired}\n\n{paired.vector_table()}")
    return paired


def _shortened(instance: Any, folder: Path) -> Any:
    """The target runs in the scenario's folder, so a file there is named from there."""
    is_inside = isinstance(instance, str) and Path(instance).is_relative_to(folder)
    return str(Path(instance).relative_to(folder)) if is_inside else instance
