"""Tuning for speed (Smit and Eiben, section V.B): a run's value is the evaluations that it needs."""

import math
from typing import Any

import baseline_ea
import problems
from experiments.paper_vectors import HAND_SET
from experiments.tasks import EA_SPACE, Task


def evaluations_to_goal(problem: problems.Continuous, goal: float, evaluations: int = 20_000) -> Task:
    """Tune the six-parameter EA to reach a fitness of `goal` soon, in at most `evaluations`."""

    def target(params: dict[str, Any], seed: int) -> float:
        run = baseline_ea.evolve(problem, **params, evaluations=evaluations, seed=seed, target=goal)
        return run.evaluations if run.solved else penalty(run.value - goal, evaluations)

    return Task(target, EA_SPACE, dict(HAND_SET))


def penalty(shortfall: float, evaluations: int) -> float:
    """The value of a run that ends `shortfall` above the goal: twice its evaluations, and more if far off.

    Most vectors never reach the goal. With one value for them all, a tuner would have no slope to follow.
    """
    return evaluations * (2 + math.log10(1 + shortfall))
