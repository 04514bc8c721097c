"""PyVRP's iterated local search, on vehicle routing with capacities, and with time windows in half the cases.

A run ends after a fixed number of evaluated moves, so a wider neighbourhood leaves fewer iterations. The
cost is the routes' length, as a percentage of a rough estimate of the optimum. Without feasible routes, a
run fails. `extra_perturbations` is PyVRP's `max_perturbations` less its `min_perturbations`.
"""

import functools
import math
import warnings
from typing import Any

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import distance_matrix

from experiments.suite.solvers.common import Options, fields, size, switch
from experiments.suite.task import Task
from tuning import Choice, Integer, Real
from tuning._base.records import Params

PACKAGES = ("pyvrp",)
_MOVES = 130_000
_MOVES_PER_SEARCH = 1_000  # charged for the work around each local search
_SIDE, _DAY, _SERVICE = 1_000, 6_000, 100

_SEARCH: Options = {
    "num_iters_no_improvement": (Integer(2, 150_000, log=True), 150_000),
    "history_length": (Integer(1, 1_000, log=True), 300),
    "exhaustive_on_best": (Choice((False, True)), True),
}
_PENALTY: Options = {
    "solutions_between_updates": (Integer(1, 1_000, log=True), 500),
    "penalty_increase": (Real(1, 5, log=True), 1.5),
    "penalty_decrease": (Real(0.1, 1), 0.9),
    "target_feasible": (Real(0.05, 0.95), 0.65),
    "feas_tolerance": (Real(0, 0.3), 0.05),
    "min_penalty": (Real(0.01, 10, log=True), 0.1),
    "max_penalty": (Real(10, 1e6, log=True), 1e5),
}
_NEIGHBOURHOOD: Options = {
    "weight_wait_time": (Real(0, 2), 0.2),
    "num_neighbours": (Integer(2, 100, log=True), 50),
    "symmetric_proximity": (Choice((False, True)), True),
}
_PERTURBATION: Options = {
    "min_perturbations": (Integer(1, 20, log=True), 1),
    "extra_perturbations": (Integer(0, 40), 24),
}
# The other operators do not apply to these problems.
_OPERATORS: Options = {
    name: switch(1) for name in ("Relocate1", "Relocate2", "Swap11", "Swap21", "Swap22", "SwapTails")
}


@functools.cache
def problem(number: int) -> tuple[Any, float]:
    """PyVRP's data, and the estimate: a spanning tree, plus each load's share of a trip from the depot."""
    import pyvrp

    rng, clients = np.random.default_rng([31, number]), size(number, 25, 60)
    places = rng.uniform(0, _SIDE, (clients + 1, 2))
    if number % 3 == 0:  # in clusters
        places[1:] = 0.8 * places[rng.integers(1, 6, clients)] + 0.2 * places[1:]
    distances = distance_matrix(places, places).round().astype(int)
    loads, capacity = rng.integers(1, 20, clients), int(rng.integers(50, 150))
    opens = rng.integers(_DAY // 4, 3 * _DAY // 4, clients).tolist()
    windows = [{"tw_early": time, "tw_late": time + _DAY // 6} if number % 2 else {} for time in opens]
    data = pyvrp.ProblemData(
        [pyvrp.Location(*place) for place in places],
        [
            pyvrp.Client(place, [load], service_duration=_SERVICE, **window)
            for place, (load, window) in enumerate(zip(loads.tolist(), windows, strict=True), 1)
        ],
        [pyvrp.Depot(0)],
        [pyvrp.VehicleType(clients // 3, [capacity])],
        [distances],
        [distances],
    )
    return data, minimum_spanning_tree(distances).sum() + 2 * distances[0, 1:] @ loads / capacity


def routes(params: Params, seed: int, data: Any, moves: int = _MOVES) -> Any:
    """The result of the steps of `pyvrp.solve`, which itself cannot stop after a number of moves."""
    import pyvrp
    from pyvrp import search

    def part(options: Options) -> Params:
        return {name: params[name] for name in options}

    rng, least = pyvrp.RandomNumberGenerator(seed=seed % 2**32), params["min_perturbations"]
    perturbation = search.PerturbationParams(least, least + params["extra_perturbations"])
    neighbours = search.compute_neighbours(data, search.NeighbourhoodParams(**part(_NEIGHBOURHOOD)))
    local = search.LocalSearch(data, rng, neighbours, search.PerturbationManager(perturbation))
    for operator in search.OPERATORS:
        if params.get(operator.__name__, True) and operator.supports(data):
            local.add_operator(operator(data))

    def counted(*arguments: Any, **options: Any) -> Any:
        nonlocal moves
        solution = local(*arguments, **options)
        moves -= local.statistics.num_moves + _MOVES_PER_SEARCH
        return solution

    penalty = pyvrp.PenaltyParams(**part(_PENALTY))
    penalties = pyvrp.PenaltyManager(penalty.midpoint_penalties(data), penalty)
    first = counted(pyvrp.Solution.make_random(data, rng), penalties.max_cost_evaluator(), exhaustive=True)
    settings = pyvrp.IteratedLocalSearchParams(**part(_SEARCH))
    iterated = pyvrp.IteratedLocalSearch(data, penalties, counted, first, settings)
    with warnings.catch_warnings(action="ignore", category=pyvrp.exceptions.PenaltyBoundWarning):
        return iterated.run(lambda cost: moves <= 0, collect_stats=False)


def _target(params: Params, seed: int, number: int) -> float:
    data, estimate = problem(number)
    best = routes(params, seed, data).best
    return 100 * best.distance() / estimate if best.is_feasible() else math.nan


TASK = Task(
    "pyvrp",
    _target,
    penalty=300.0,
    runs=240,
    **fields({**_SEARCH, **_PENALTY, **_NEIGHBOURHOOD, **_PERTURBATION, **_OPERATORS}),
)
