"""Runs a plan of tests as a study that picks and validates no winner."""

from collections.abc import Iterable
from typing import Any

from tuning import checks
from tuning.errors import CallError
from tuning.estimators import Repeat
from tuning.execution import Target
from tuning.results.result import Result
from tuning.space import Space
from tuning.statistics.estimate import Estimate, summarise
from tuning.study import arguments
from tuning.study.running import tune
from tuning.tuners import Tuner

_OPTIONS = (
    *("seed", "maximize", "instances", "deterministic", "utility", "penalty"),
    *("workers", "timeout", "path", "accept_changed_target", "progress"),
)
# Room in a plan's budget for outage checks, which would otherwise push out its last tests.
SPARE = 10


def run(
    target: Target, space: Space, plan: Tuner, tests: int, budget: int, options: dict[str, Any]
) -> Result:
    for word in options:
        if word not in _OPTIONS:
            raise CallError(f"There is no keyword {word!r} here. {checks.suggestion(word, _OPTIONS)}")
    return tune(target, space, budget=budget, tuner=plan, estimator=Repeat(tests), validation=0, **options)


def tests_per_vector(tests: int | None, usual: int, options: dict[str, Any]) -> int:
    """As many as were asked for, or else the usual number, raised to visit every instance."""
    if tests is not None:
        return checks.whole("tests", tests, 1)
    instances = len(arguments.instances_of("instances", options.get("instances")))
    return max(1 if options.get("deterministic") else usual, instances)


def measure(result: Result, numbers: Iterable[int]) -> Estimate | None:
    """The estimate from some of a study's tests."""
    tests, setup = [result.history.tests[number] for number in numbers], result.setup
    return summarise(tests, maximize=setup.maximize, quantile=setup.quantile, penalty=setup.price)
