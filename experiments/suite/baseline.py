"""Tasks that tune the algorithms of `baseline_ea`."""

import math

import baseline_ea
import problems
from baseline_ea.binary.simple_ga import SimpleGA
from baseline_ea.binary.solve import solve
from experiments import tasks
from experiments.suite.task import Task
from problems.binary_landscapes import nk_landscape
from tuning import Integer, Real, Space
from tuning._base.records import Params

_PAPER = tasks.rastrigin()
RASTRIGIN = Task("ea_rastrigin", _PAPER.target, _PAPER.space, runs=500)

_PROBLEMS = {
    name: getattr(problems, name)(10, shift_seed=1)
    for name in ("sphere", "rastrigin", "rosenbrock", "ackley", "schwefel")
}
_LOG_SPACE = Space(
    population_size=Integer(2, 400, log=True),
    tournament_proportion=Real(0.01, 1, log=True),
    generation_gap=Real(0, 1),
    crossover_probability=Real(0, 1),
    mutation_probability=Real(0.005, 1, log=True),
    mutation_size=Real(0.0005, 0.5, log=True),  # as a share of the problem's range
)


def _evolve(name: str, params: Params, seed: int, target: float | None = None) -> baseline_ea.Evolution:
    problem = _PROBLEMS[name]
    settings = params | {"mutation_size": params["mutation_size"] * (problem.upper[0] - problem.lower[0])}
    return baseline_ea.evolve(problem, **settings, evaluations=4_000, seed=seed, target=target)


def _best_fitness(params: Params, seed: int, problem: str) -> float:
    return _evolve(problem, params, seed).value


def _evaluations_to_target(params: Params, seed: int) -> float:
    run = _evolve("ackley", params, seed, target=3.0)
    return run.evaluations if run.solved else math.nan


PROBLEMS = Task("ea_problems", _best_fitness, _LOG_SPACE, tuple(_PROBLEMS))
SPEED = Task("ea_speed", _evaluations_to_target, _LOG_SPACE, penalty=40_000.0)

_LANDSCAPES = {number: nk_landscape(60, 3, seed=number) for number in range(1, 6)}


def _percent_below_optimum(params: Params, seed: int, landscape: int) -> float:
    problem = _LANDSCAPES[landscape]
    assert problem.target is not None
    run = solve(problem, SimpleGA(**params), evaluations=3_000, seed=seed, progress=False)
    return 100 * (1 - run.value / problem.target)


SIMPLE_GA = Task(
    "simple_ga",
    _percent_below_optimum,
    Space(
        population_size=Integer(10, 500, log=True),
        tournament_size=Integer(1, 10),
        crossover_probability=Real(0, 1),
        mutation_probability=Real(0.0001, 0.5, log=True),
    ),
    tuple(_LANDSCAPES),
)
