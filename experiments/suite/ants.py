"""Ant colony optimisation on the travelling salesman problem, with four rules for laying trails."""

from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.cities import random_distances, tour_length
from experiments.suite.task import Task
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_TOURS = 240
_RULES = ("all", "elitist", "ranked", "max_min")
_ALL, _ELITIST, _RANKED, _MAX_MIN = range(4)
_MAPS = {number: random_distances(36, seed=number) for number in range(1, 6)}


class Colony(NamedTuple):
    rule: int
    ants: int
    alpha: float
    beta: float
    evaporation: float
    greed: float
    first_trail: float
    elite_weight: float = 0.0
    ranks: int = 0
    floor: float = 0.0


@jit
def forage(random: Random, distance: np.ndarray, colony: Colony, count: int) -> np.ndarray:
    """The shortest of `count` tours."""
    cities = len(distance)
    closeness = (distance.mean() / (distance + 1e-9)) ** colony.beta
    trails = np.full((cities, cities), colony.first_trail)
    best = np.arange(cities)
    for built in range(0, count, colony.ants):
        appeal = trails**colony.alpha * closeness
        tours = np.empty((min(colony.ants, count - built), cities), np.int64)
        lengths = np.empty(len(tours))
        for ant in range(len(tours)):
            _build(random, appeal, colony.greed, tours[ant])
            lengths[ant] = tour_length(distance, tours[ant])
        if lengths.min() < tour_length(distance, best):
            best = tours[lengths.argmin()]
        trails *= 1 - colony.evaporation
        _reinforce(colony, trails, tours, tour_length(distance, best) / lengths, best)
    return best


@step
def _build(random: Random, appeal: np.ndarray, greed: float, tour: np.ndarray) -> None:
    """Fill `tour`, whose unfinished part holds the cities still to visit."""
    cities = len(tour)
    start = below(random, cities)
    for place in range(cities):
        tour[place] = (start + place) % cities
    for place in range(1, cities):
        row, pick = appeal[tour[place - 1]], place
        if uniform(random) < greed:
            for other in range(place + 1, cities):
                if row[tour[other]] > row[tour[pick]]:
                    pick = other
        else:
            total = 0.0
            for other in range(place, cities):
                total += row[tour[other]]
            left = total * uniform(random) - row[tour[pick]]
            while left > 0 and pick < cities - 1:
                pick += 1
                left -= row[tour[pick]]
        tour[place], tour[pick] = tour[pick], tour[place]


@jit
def _reinforce(
    colony: Colony, trails: np.ndarray, tours: np.ndarray, merits: np.ndarray, best: np.ndarray
) -> None:
    if colony.rule == _MAX_MIN:
        _lay(trails, best, 1.0)
        ceiling = 1 / colony.evaporation
        np.clip(trails, colony.floor * ceiling, ceiling, trails)
    elif colony.rule == _RANKED:
        _lay(trails, best, float(colony.ranks))
        for rank, ant in enumerate(np.argsort(-merits)[: colony.ranks - 1]):
            _lay(trails, tours[ant], (colony.ranks - 1 - rank) * merits[ant])
    else:
        _lay(trails, best, colony.elite_weight)
        for ant in range(len(tours)):
            _lay(trails, tours[ant], merits[ant])


@step
def _lay(trails: np.ndarray, tour: np.ndarray, amount: float) -> None:
    for place in range(len(tour)):
        trails[tour[place - 1], tour[place]] += amount
        trails[tour[place], tour[place - 1]] += amount


def _target(params: Params, seed: int, instance: int) -> float:
    colony = Colony(**params | {"rule": _RULES.index(params["rule"])})
    return tour_length(_MAPS[instance], forage(generator(seed), _MAPS[instance], colony, _TOURS))


TASK = Task(
    "ant_colony",
    _target,
    Space(
        rule=Choice(_RULES),
        ants=Integer(6, 120, log=True),
        alpha=Real(0, 5),
        beta=Real(0, 10),
        evaporation=Real(0.01, 0.99),
        greed=Real(0, 1),
        first_trail=Real(0.001, 1000, log=True),
        elite_weight=Real(0.1, 100, log=True, when={"rule": ["elitist"]}),
        ranks=Integer(2, 20, when={"rule": ["ranked"]}),
        floor=Real(1e-5, 0.5, log=True, when={"rule": ["max_min"]}),
    ),
    tuple(_MAPS),
)
