"""`evotune check`."""

import dataclasses
import itertools
import math
from contextlib import chdir

import typer

from tuning._base.errors import TuningError
from tuning._base.metrics import Curve
from tuning._base.text import printable
from tuning.api.study import Study
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.run import ObjectiveOption, RequireOption, requirements
from tuning.cli.scenario import BUDGET_KEYS, Scenario, ScenarioArgument, read_scenario
from tuning.execution import open_executor
from tuning.programs import Command
from tuning.storage.journal import exists


def main(
    scenario: ScenarioArgument = DEFAULT_FILE,
    objective: ObjectiveOption = None,
    require: RequireOption = None,
) -> None:
    """Run one test, and show its command, output, value and metrics. Nothing is stored."""
    check(read_scenario(scenario, objective=objective or None, require=requirements(require)))


def check(scenario: Scenario) -> None:
    """Run the study's first test, with the defaults if there are any, and uncapped."""
    keywords = scenario.settings | {"timeout": scenario.timeout, "target": scenario.target}
    if keywords.pop("finish", False) or exists(scenario.path):  # Any budget will do; sources may be gone.
        keywords |= dict.fromkeys((*BUDGET_KEYS, "earlier")) | {"budget": 10**6}
    with chdir(scenario.folder):
        study = Study(scenario.space, **keywords)
    settings, test = study.history.settings, study.ask()[0]
    limit = None if scenario.timeout == math.inf else scenario.timeout
    test = dataclasses.replace(test, params=settings.defaults or test.params, limit=limit)
    instance = "" if test.instance_index is None else f", instance {test.instance!r}"
    seed = "" if settings.deterministic else f", seed {test.seed}"
    typer.echo(f"Test: {test.params}{seed}{instance}")
    transcript = ""
    with chdir(scenario.folder):
        if isinstance(scenario.target, Command):
            run = scenario.target.run(test, scenario.timeout)
            outcome, transcript = run.outcome, run.transcript
        else:
            with open_executor(
                scenario.target, instances=settings.instances, timeout=scenario.timeout, timed=settings.timed
            ) as executor:
                [(_, outcome)] = executor.run([test])
    outcome = settings.judge(outcome)
    if outcome.status != "ok":
        raise TuningError(f"The test failed. {outcome.error}")
    if transcript:  # A failure's cause holds it too.
        typer.echo(transcript)
    meaning = " (its time)" if settings.timed else ""
    typer.echo(f"Value: {outcome.value!r}{meaning}, after {outcome.seconds:.3g} s")
    if outcome.metrics:
        typer.echo(printable(f"Metrics: {', '.join(itertools.starmap(_metric, outcome.metrics.items()))}"))


def _metric(name: str, metric: float | Curve) -> str:
    return f"{name} = a curve" if isinstance(metric, Curve) else f"{name} = {metric:.12g}"
