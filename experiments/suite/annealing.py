"""Simulated annealing with 2-opt moves on the travelling salesman problem."""

import math

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.cities import distances, tour_length
from experiments.suite.task import Task
from problems._jit import jit, step
from tuning import Real, Space
from tuning._base.records import Params

_MOVES = 25_000
# By number of cities. Lengths differ a thousandfold.
MAPS = {
    cities: distances(cities, side, seed=cities)
    for cities, side in [(50, 1), (60, 1000), (70, 10), (80, 500), (90, 100)]
}


@jit
def anneal(random: Random, distance: np.ndarray, first: float, last: float, moves: int) -> np.ndarray:
    """The tour after cooling geometrically from the `first` temperature to the `last`."""
    cities = len(distance)
    tour = np.arange(cities)
    temperature, cooling = first, (last / first) ** (1 / moves)
    for _ in range(moves):
        one, other = 1 + below(random, cities - 1), 1 + below(random, cities - 1)
        start, end = min(one, other), max(one, other)
        before, after = tour[start - 1], tour[(end + 1) % cities]
        change = distance[before, tour[end]] + distance[tour[start], after]
        change -= distance[before, tour[start]] + distance[tour[end], after]
        if change <= 0 or (change < 20 * temperature and uniform(random) < math.exp(-change / temperature)):
            _reverse(tour, start, end)
        temperature *= cooling
    return tour


@step
def _reverse(tour: np.ndarray, start: int, end: int) -> None:
    while start < end:
        tour[start], tour[end] = tour[end], tour[start]
        start, end = start + 1, end - 1


def _target(params: Params, seed: int, cities: int) -> float:
    distance = MAPS[cities]
    first = params["temperature"] * distance.mean()
    return tour_length(distance, anneal(generator(seed), distance, first, first * params["cooling"], _MOVES))


TASK = Task(
    "annealing",
    _target,
    Space(temperature=Real(1e-6, 1e4, log=True), cooling=Real(1e-12, 1, log=True)),
    tuple(MAPS),
    runs=400,
)
