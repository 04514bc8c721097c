"""The tasks on which tuners are compared. Changing one voids the peers' stored results for it."""

import hashlib

from experiments.suite import (
    annealing,
    ants,
    baseline,
    climber,
    clustering,
    colouring,
    differential,
    greedy,
    network,
    routing,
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

# Never develop a tuner on the tasks set aside. A hash picks three of those above, so that nobody's choice
# does, and the others were written blind to the tuners.
_PICKED = sorted(TASKS.keys() - {PAPER.name}, key=lambda name: hashlib.sha256(name.encode()).digest())[:3]
OPEN = tuple(name for name in TASKS if name not in _PICKED)
TASKS |= {
    module.TASK.name: module.TASK
    for module in (greedy, network, satisfiability, colouring, routing, clustering)
}
SET_ASIDE = tuple(name for name in TASKS if name not in OPEN)

WIDE = climber.TASK  # 50 parameters, for the comparison with random search alone

__all__ = ["OPEN", "PAPER", "SET_ASIDE", "TASKS", "WIDE", "Task"]
