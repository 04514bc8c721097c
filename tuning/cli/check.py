"""`evotune check`."""

import dataclasses
import math
from contextlib import chdir

import typer

from tuning._base.errors import TuningError
from tuning._base.text import printable
from tuning.cli.scenario import DEFAULT_FILE, Scenario, ScenarioArgument, read_scenario
from tuning.execution import open_executor
from tuning.programs import Command


def main(scenario: ScenarioArgument = DEFAULT_FILE) -> None:
    """Run one test, and show its command, output, value and metrics. Nothing is stored."""
    check(read_scenario(scenario))


def check(scenario: Scenario) -> None:
    """Run the study's first test, with the defaults if there are any, and uncapped."""
    study = scenario.rehearsal()
    setup, test = study.history.setup, study.ask()[0]
    limit = None if scenario.timeout == math.inf else scenario.timeout
    test = dataclasses.replace(test, params=setup.defaults or test.params, limit=limit)
    instance = "" if test.instance_index is None else f", instance {test.instance!r}"
    typer.echo(f"Test: {test.params}, seed {test.seed}{instance}")
    with chdir(scenario.folder):
        if isinstance(scenario.target, Command):
            run = scenario.target.run(test, scenario.timeout)
            outcome = run.outcome
            if outcome.status == "ok":  # A failure's cause holds the transcript.
                typer.echo(run.transcript)
        else:
            with open_executor(
                scenario.target, instances=setup.instances, timeout=scenario.timeout, timed=setup.timed
            ) as executor:
                [(_, outcome)] = executor.run([test])
    if outcome.status != "ok":
        raise TuningError(f"The test failed. {outcome.error}")
    if outcome.value is not None:
        typer.echo(f"Value: {outcome.value!r}{' (its time)' * setup.timed}, after {outcome.seconds:.3g} s")
    shown = [f"{name} = {number:.12g}" for name, number in outcome.metrics.items()]
    shown += [f"{name} = a list" for name in outcome.curves]
    if shown:
        typer.echo(printable(f"Metrics: {', '.join(shown)}"))
