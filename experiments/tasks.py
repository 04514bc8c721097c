"""Ready tuning tasks: a target, its space and a hand-set vector."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import baseline_ea
import problems
from experiments.paper_vectors import HAND_SET
from tuning import Integer, Real, Space

# The ranges follow from the last row of Smit and Eiben's Table VIII.
EA_SPACE = Space(
    population_size=Integer(2, 800),
    tournament_proportion=Real(0, 1),
    generation_gap=Real(0, 1),
    crossover_probability=Real(0, 1),
    mutation_probability=Real(0, 1),
    mutation_size=Real(0, 1),
)
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Task:
    target: Callable[..., Any]
    space: Space
    defaults: dict[str, Any]


def best_fitness(problem: problems.Continuous, evaluations: int = 20_000) -> Task:
    """Tune the six-parameter EA for the best fitness that it reaches on `problem`."""

    def target(params: dict[str, Any], seed: int) -> float:
        return baseline_ea.evolve(problem, **params, evaluations=evaluations, seed=seed).value

    return Task(target, EA_SPACE, dict(HAND_SET))


def time_to_goal(problem: problems.Continuous, goal: float) -> Task:
    """Tune the six-parameter EA to reach a fitness of `goal` soon, with `objective="time"`.

    The time that a run reports is its number of evaluations, and so `timeout` is in evaluations too.
    """

    def target(params: dict[str, Any], seed: int, *, limit: float) -> dict[str, float]:
        run = baseline_ea.evolve(problem, **params, evaluations=math.ceil(limit), seed=seed, target=goal)
        return {"time": min(run.evaluations, limit)}

    return Task(target, EA_SPACE, dict(HAND_SET))


def fitness_against_evaluations(problem: problems.Continuous, goal: float, evaluations: int = 20_000) -> Task:
    """Tune the six-parameter EA with `objective=["fitness", "evaluations"]`.

    A run stops at a fitness of `goal`, or when it has spent `max_evaluations`. That is a seventh parameter,
    which ranges from a twentieth of `evaluations` to all of them. The metrics are Smit and Eiben's three
    measures, and a convergence curve:

    - "fitness": the best that the run found.
    - "evaluations": how many it spent.
    - "success": 1 if it reached `goal`, else 0.
    - "curve": the best fitness after each hundredth of `evaluations`, so that all curves share one axis.
    """
    marks = np.linspace(1, evaluations, _CURVE_POINTS + 1)[1:]

    def target(params: dict[str, Any], seed: int) -> dict[str, Any]:
        settings = {name: params[name] for name in EA_SPACE}
        limit = params["max_evaluations"]
        run = baseline_ea.evolve(problem, **settings, evaluations=limit, seed=seed, target=goal, curve=True)
        assert run.curve is not None
        spent, best = run.curve.T
        return {
            "fitness": run.value,
            "evaluations": run.evaluations,
            "success": int(run.solved),
            "curve": best[np.searchsorted(spent, marks, side="right") - 1].tolist(),
        }

    space = Space(**EA_SPACE, max_evaluations=Integer(math.ceil(evaluations / 20), evaluations, log=True))
    return Task(target, space, HAND_SET | {"max_evaluations": evaluations})


def rastrigin(dimension: int = 20, evaluations: int = 20_000) -> Task:
    """Smit and Eiben's task."""
    return best_fitness(problems.rastrigin(dimension), evaluations)
