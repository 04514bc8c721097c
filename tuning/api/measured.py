"""Runs a plan of tests as a study that picks and validates no winner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from tuning._base import checks
from tuning._base.errors import CallError
from tuning.api import arguments
from tuning.api.result import Result
from tuning.api.running import tune
from tuning.core.protocols import Contest, Search, Tuner
from tuning.estimators import Repeat
from tuning.execution import Target
from tuning.models.estimate import Estimate, summarise
from tuning.space import Space, cube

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


_ROUNDS = 12  # at least, each with a seed of its own


def survey(target: Target, space: Space, *, budget: int, **options: Any) -> Result:
    """Spend `budget` tests along a Sobol sequence; the result's `landscape()` models them.

    `options` are those of `tune`. A larger budget extends a stored survey.
    """
    return run(target, space, Survey(), 1, budget, options)


@dataclass(frozen=True)
class Survey:
    final_share: ClassVar[float] = 0.0

    def propose(self, search: Search) -> Contest:
        setup = search.history.setup
        batch, done = search.state or (max(4, search.room // max(_ROUNDS, len(setup.instances))), 0)
        # The study runs its incumbent in every round. A second such vector tells seeds' effects from noise.
        again = search.steps[0].entrants[:1] if search.steps and batch >= 10 else []
        count = max(1, min(batch, search.room - len(again) - bool(search.steps)))
        points = cube.sobol(done + count, len(search.space), setup.seed)[done:]
        allowed = cube.made_allowed(search.space, points, search.rng)
        return Contest(allowed, again, fresh=True, state=[batch, done + count])
