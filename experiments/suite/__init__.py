"""The tasks on which tuners are compared. Changing one voids the peers' stored results for it.

task                    parameters  instances  what makes it hard
ea_rastrigin                     6             values over four orders of magnitude; rare terrible runs
ea_speed                         6             log scales; runs that fail to reach the goal
annealing                        2          5  instances a thousandfold apart; a wide plateau; noise
ant_colony                      10          5  conditions; instances differ more than good vectors do
particle_swarm                  14             5 unused parameters; over half the space diverges and fails
evolution_strategy              30             9 unused parameters; choices, conditions, rare stuck runs

Set aside by a hash of their names; a loss on the first shaped the tuner of 0.1.0, so two are not unseen:
ea_problems                      6          5  instances of very different scale
simple_ga                        4          5  noise; log scales
differential_evolution           9             rival strategies and crossovers; conditions

Set aside, and written without sight of the default tuner:
iterated_greedy                  7          8  choices, conditions; instances differ more than vectors do
neural_network                  10             choices, log scales; training that diverges fails
sat_search                       6         12  conditions; a heavy tail; runs that time out
graph_colouring                 12        240  many instances, of varied size and hardness
vehicle_routing                 61         10  mostly choices and conditions; the only task with defaults
k_means                          9             the seed shifts all vectors alike, by more than they differ

`hill_climber`, with 50 parameters, serves only the comparison with random search. A test takes about 5 ms on
the paper's task, and 0.5 to 2 ms on the others.
"""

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
from experiments.suite.task import Task, picked_by_hash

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
_PICKED = picked_by_hash(TASKS.keys() - {PAPER.name}, 3)
OPEN = tuple(name for name in TASKS if name not in _PICKED)
TASKS |= {
    module.TASK.name: module.TASK
    for module in (greedy, network, satisfiability, colouring, routing, clustering)
}
SET_ASIDE = tuple(name for name in TASKS if name not in OPEN)

# Those whose tests take least time, three of them set aside. Only these are tuned with 20,000 tests.
CHEAP = ("ea_speed", "annealing", "differential_evolution", "particle_swarm", "sat_search", "k_means")

WIDE = climber.TASK  # 50 parameters, for the comparison with random search alone

__all__ = ["CHEAP", "OPEN", "PAPER", "SET_ASIDE", "TASKS", "WIDE", "Task"]
