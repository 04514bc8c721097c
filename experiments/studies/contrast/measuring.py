"""Tune an EA, count what that cost, and run it on fresh seeds beside its rivals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from baseline_ea import ECGA, GOMEA, ILS, Method, Run, SimpleGA, evolve, solve
from experiments import tasks
from experiments.studies._lima_lobo import HAND_TUNED, LIMIT, PROBLEMS
from experiments.studies._solves import Solves, repeat
from problems import Binary, rastrigin
from tuning import Choice, Integer, Real, Space, Tuner, tune
from tuning.api.break_even import expected_cost

Params = dict[str, Any]

STANDARD, TUNED, BY_HAND = "Standard", "Tuned", "Hand-tuned"
PARAMETERLESS: dict[str, list[Method]] = {"ILS+ECGA": [ILS(), ECGA()], "GOMEA": [GOMEA()]}

# One space for all five problems. It holds the standard settings and all of the paper's hand-tuned ones.
GA_SPACE = Space(
    population_size=Integer(16, 100_000, log=True),
    tournament_size=Integer(2, 16, log=True),
    crossover_probability=Real(0.1, 1),
    mutation=Choice([True, False]),
    mutation_probability=Real(1e-4, 0.25, log=True, when={"mutation": [True]}),
)
GA_DEFAULTS = {
    "population_size": 100,
    "tournament_size": 2,
    "crossover_probability": 0.6,
    "mutation": True,
    "mutation_probability": 0.001,
}

REAL_EVALUATIONS = 20_000
REAL_TARGET = 0.1

# A study's test seeds lie below this.
_FIRST_FRESH_SEED = 2**31


class Effort(NamedTuple):
    tuner: Tuner | None
    budget: int
    tuning_seeds: range
    runs: int

    @property
    def fresh_seeds(self) -> range:
        return range(_FIRST_FRESH_SEED, _FIRST_FRESH_SEED + self.runs)


class Tuning(NamedTuple):
    params: Params
    cost: int
    """Every evaluation that the tuning spent."""
    solves: Solves


@dataclass(frozen=True)
class Contrast:
    problem: str
    tunings: list[Tuning]
    rivals: dict[str, Solves]

    @property
    def typical(self) -> Tuning:
        """The tuning whose winner is the median; of two in the middle, the worse."""
        ranked = sorted(
            self.tunings, key=lambda one: expected_cost(one.solves.evaluations, one.solves.solved)
        )
        return ranked[len(ranked) // 2]


def _run(problem: Any, methods: Any, seed: int, evaluations: int = LIMIT, target: float | None = None) -> Run:
    return solve(problem, methods, evaluations=evaluations, target=target, seed=seed, progress=False)


def simple_ga(params: Params) -> SimpleGA:
    return SimpleGA(
        params["population_size"],
        params["crossover_probability"],
        params.get("mutation_probability", 0),
        params["tournament_size"],
    )


def tune_ga(problem: Binary, budget: int, seed: int, tuner: Tuner | None = None) -> tuple[Params, int]:
    """Tune the simple GA for evaluations to the target. Return the winner and the evaluations spent."""
    spent = 0

    def target(params: Params, seed: int) -> float:
        nonlocal spent
        run = _run(problem, simple_ga(params), seed)
        spent += run.evaluations
        # A failure counts as ten limits, and more the farther it ended from the target: else most would tie.
        return run.evaluations if run.solved else 10 * LIMIT * (1 + abs(run.value - (problem.target or 0)))

    best = tune(
        target, GA_SPACE, defaults=GA_DEFAULTS, tuner=tuner, budget=budget, validation=0, seed=seed
    ).best
    return best, spent


def binary_contrast(name: str, effort: Effort) -> Contrast:
    problem = PROBLEMS[name]()

    def fresh(label: str, methods: Any) -> Solves:
        return repeat(f"{name}, {label}", partial(_run, problem, methods), effort.fresh_seeds)

    found = [tune_ga(problem, effort.budget, seed, effort.tuner) for seed in effort.tuning_seeds]
    rivals = {STANDARD: SimpleGA(), BY_HAND: HAND_TUNED[name], **PARAMETERLESS}
    return Contrast(
        name,
        [Tuning(params, cost, fresh(TUNED, simple_ga(params))) for params, cost in found],
        {label: fresh(label, methods) for label, methods in rivals.items()},
    )


def real_contrast(effort: Effort) -> tuple[Contrast, dict[str, Solves]]:
    """Contrast the six-parameter EA on 20-dimensional Rastrigin, and give runs of equal length too.

    It is tuned for its best value in 20,000 evaluations. On the way to the target, every algorithm may then
    use as many evaluations as the tuning and one such run together.
    """
    task, problem = tasks.rastrigin(evaluations=REAL_EVALUATIONS), rastrigin(20)
    whole = {"evaluations": (effort.budget + 1) * REAL_EVALUATIONS, "target": REAL_TARGET}

    def evolving(params: Params) -> Callable[..., Any]:
        return lambda seed, **limits: evolve(problem, **params, seed=seed, **limits)

    def tuned(seed: int) -> Tuning:
        result = tune(
            task.target,
            task.space,
            defaults=task.defaults,
            tuner=effort.tuner,
            budget=effort.budget,
            validation=0,
            seed=seed,
        )
        solves = repeat(TUNED, partial(evolving(result.best), **whole), effort.fresh_seeds)
        return Tuning(result.best, len(result.tests) * REAL_EVALUATIONS, solves)

    rivals = {STANDARD: evolving(task.defaults)}
    rivals |= {label: partial(_run, problem, methods) for label, methods in PARAMETERLESS.items()}
    fewer = effort.fresh_seeds[: max(2, effort.runs // 5)]  # These runs take seconds each.
    contrast = Contrast(
        "Real Rastrigin",
        [tuned(seed) for seed in effort.tuning_seeds],
        {label: repeat(label, partial(run, **whole), fewer) for label, run in rivals.items()},
    )
    return contrast, {
        label: repeat(label, partial(run, evaluations=REAL_EVALUATIONS), effort.fresh_seeds)
        for label, run in {TUNED: evolving(contrast.typical.params), **rivals}.items()
    }
