"""A hill climber with a step size for each of 40 variables, on a sphere in badly chosen units."""

import numpy as np

from baseline_ea._random import Random, below, generator, normal
from experiments.suite.task import Task, unused
from problems._jit import jit
from tuning import Integer, Real, Space
from tuning._base.records import Params

_DIMENSION, _EVALUATIONS = 40, 4_000
_STRETCHES = 10 ** np.random.default_rng(4).uniform(-1, 1, _DIMENSION)


@jit
def climb(random: Random, steps: np.ndarray, moved: int, decay: float, evaluations: int) -> float:
    """The last fitness. Each trial moves `moved` variables, by steps that shrink by `decay` over the run."""
    point, trial = np.ones(len(steps)), np.empty(len(steps))
    best, size, shrink = float(len(steps)), 1.0, decay ** (1 / evaluations)
    for _ in range(evaluations):
        for variable in range(len(steps)):
            trial[variable] = point[variable]
        for _ in range(moved):
            variable = below(random, len(steps))
            trial[variable] += size * steps[variable] * normal(random)
        value = 0.0
        for x in trial:
            value += x * x
        if value < best:
            point, trial, best = trial, point, value
        size *= shrink
    return best


def _target(params: Params, seed: int) -> float:
    steps = _STRETCHES * [params[f"step_{1 + variable}"] for variable in range(_DIMENSION)]
    return climb(generator(seed), steps, params["moved"], params["decay"], _EVALUATIONS)


TASK = Task(
    "hill_climber",
    _target,
    Space(
        moved=Integer(1, 20, log=True),
        decay=Real(0.001, 1, log=True),
        **{f"step_{variable}": Real(0.01, 10, log=True) for variable in range(1, _DIMENSION + 1)},
        **unused(8),
    ),
)
