"""The tasks on which tuners are compared. Changing one voids the peers' stored results for it."""

import hashlib

from experiments.suite import (
    annealing,
    ants,
    baseline,
    climber,
    differential,
    greedy,
    network,
    satisfiability,
    strategy,
    swarm,
)
from experiments.suite.task import Task

PAPER = baseline.RASTRIGIN
TASKS = {
    task.name: task
    for task in (
        PAPER,
        baseline.PROBLEMS,
        baseline.SPEED,
        baseline.SIMPLE_GA,
        annealing.TASK,
        ants.TASK,
        differential.TASK,
        swarm.TASK,
        strategy.TASK,
    )
}

# Never develop a tuner on these. A hash picks them, so that nobody's choice does.
SET_ASIDE = tuple(sorted(TASKS.keys() - {PAPER.name}, key=lambda n: hashlib.sha256(n.encode()).digest())[:3])
OPEN = tuple(name for name in TASKS if name not in SET_ASIDE)

# Nor on these, written blind to the tuners. They join last, so that the hash picks among the nine above.
_ADDED = {task.name: task for task in (greedy.TASK, network.TASK, satisfiability.TASK)}
ADDED = tuple(_ADDED)
TASKS |= _ADDED

WIDE = climber.TASK  # 50 parameters, for the comparison with random search alone

__all__ = ["ADDED", "OPEN", "PAPER", "SET_ASIDE", "TASKS", "WIDE", "Task"]
