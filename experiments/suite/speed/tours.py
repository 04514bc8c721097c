"""Iterated local search to an optimal tour, on 12 travelling salesman problems, with defaults.

Time is the number of moves looked at and cities moved.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.cities import distances, tour_length
from experiments.suite.speed.task import SpeedTask
from experiments.suite.task import coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_CUTOFF = 3_000_000
# By the number of cities: the length of the shortest tour, proved by integer programming.
OPTIMA = {
    40: 52161,
    42: 51667,
    44: 51991,
    46: 53902,
    48: 59894,
    50: 54870,
    52: 57362,
    54: 60093,
    56: 60253,
    58: 60799,
    60: 65405,
    62: 62429,
}
OPTIONS = {
    "start": ("random", "nearest"),
    "improvement": ("first", "best"),
    "dont_look": ("off", "on"),
    "insertion": ("off", "on"),
    "kick": ("double_bridge", "reversal", "shuffle"),
    "escalation": ("off", "on"),
    "acceptance": ("better", "annealing", "threshold", "walk"),
    "stagnation": ("go_on", "restart", "back_to_best"),
}
_DOUBLE_BRIDGE, _REVERSAL, _SHUFFLE = range(3)
_BETTER, _ANNEALING, _THRESHOLD, _WALK = range(4)
_GO_ON, _RESTART, _BACK_TO_BEST = range(3)


class Search(NamedTuple):
    start: int  # This and the next seven are places in `OPTIONS`.
    improvement: int
    dont_look: int  # If on, only cities whose edges have changed are looked at again.
    insertion: int  # If on, moving one city is a move, besides 2-opt.
    kick: int
    escalation: int
    acceptance: int
    stagnation: int
    neighbours: int  # the nearest cities to which a move may join a city
    kicks: int  # in one perturbation
    span: float  # the share of the tour within which a kick falls
    greed: float = 0.0  # the chance that the first tour goes on to the nearest city, not to a random one
    escalate_after: int = 1  # iterations without a new best for each further kick
    temperature: float = 0.0  # as a share of the tour's length
    cooling: float = 0.0  # the share of the temperature that an iteration takes off
    threshold: float = 0.0  # how far above the best an accepted tour may be, as a share of it
    walk: float = 0.0  # the chance of accepting a worse tour
    patience: int = 0  # iterations without a new best that count as stagnation


@functools.cache
def problem(cities: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole distances between random points in a square, and each city's others from the nearest on."""
    distance = distances(cities, 10_000, seed=cities).round().astype(np.int64)
    return distance, np.ascontiguousarray(distance.argsort(axis=1, kind="stable")[:, 1:])


@jit
def solve(
    random: Random, distance: np.ndarray, nearest: np.ndarray, search: Search, goal: int, limit: int
) -> tuple[np.ndarray, int]:
    """The last tour and the time taken. If that is below `limit`, the tour is no longer than `goal`."""
    cities = len(distance)
    tour, current, best = np.arange(cities), np.arange(cities), np.arange(cities)
    places, awake = np.arange(cities), np.ones(cities, np.bool_)
    spent, stalled, fresh = 0, 0, True
    current_length, best_length, temperature = math.inf, math.inf, 0.0
    while spent < limit:
        if fresh:
            spent += _construct(random, distance, tour, search.greed)
            awake[:] = True
            best_length, current_length, temperature = math.inf, math.inf, search.temperature
        else:
            _copy(current, tour)
            for _ in range(min(search.kicks + search.escalation * stalled // search.escalate_after, cities)):
                spent += _kick(random, tour, awake, search)
        spent += cities + _descend(distance, nearest, tour, places, awake, search)
        length = tour_length(distance, tour)
        if length <= goal:
            break
        stalled, temperature = stalled + 1, temperature * (1 - search.cooling)
        if length < best_length:
            _copy(tour, best)
            best_length, stalled = length, 0
        if _accepted(random, search, length / current_length - 1, length / best_length - 1, temperature):
            _copy(tour, current)
            current_length = length
        stagnant = search.stagnation != _GO_ON and stalled >= search.patience
        fresh = stagnant and search.stagnation == _RESTART
        if stagnant:
            _copy(best, current)
            current_length, stalled = best_length, 0
    return tour, spent


@step
def _copy(source: np.ndarray, into: np.ndarray) -> None:
    for place in range(len(source)):
        into[place] = source[place]


@step
def _construct(random: Random, distance: np.ndarray, tour: np.ndarray, greed: float) -> int:
    """Put `tour` in a new order, and return the time taken."""
    spent = len(tour)
    for place in range(len(tour)):
        chosen = place + below(random, len(tour) - place)
        if place and uniform(random) < greed:
            spent += len(tour) - place
            for other in range(place, len(tour)):
                if distance[tour[place - 1], tour[other]] < distance[tour[place - 1], tour[chosen]]:
                    chosen = other
        tour[place], tour[chosen] = tour[chosen], tour[place]
    return spent


@step
def _kick(random: Random, tour: np.ndarray, awake: np.ndarray, search: Search) -> int:
    """Disturb a random stretch of `tour`, wake the cities whose edges change, and return the time taken."""
    cities = len(tour)
    first, size = below(random, cities), 2 + below(random, int(search.span * (cities - 2)))
    last = first + size - 1
    _wake(tour, awake, first)
    _wake(tour, awake, last + 1)
    if search.kick == _SHUFFLE:
        for place in range(first, last):
            one, other = place % cities, (place + below(random, last + 1 - place)) % cities
            tour[one], tour[other] = tour[other], tour[one]
            awake[tour[one]] = True
        return size
    _reverse(tour, first, last)
    if search.kick == _REVERSAL:
        return size
    cut = first + 1 + below(random, size - 1)  # Reversing both parts again leaves them swapped.
    _wake(tour, awake, cut)
    _reverse(tour, first, cut - 1)
    _reverse(tour, cut, last)
    return 2 * size


@step
def _wake(tour: np.ndarray, awake: np.ndarray, place: int) -> None:
    """Both ends of the edge that leads to `place`."""
    awake[tour[(place - 1) % len(tour)]] = awake[tour[place % len(tour)]] = True


@step
def _reverse(tour: np.ndarray, first: int, last: int) -> None:
    """Places past the end of the tour wrap round."""
    for offset in range((last + 1 - first) // 2):
        one, other = (first + offset) % len(tour), (last - offset) % len(tour)
        tour[one], tour[other] = tour[other], tour[one]


@step
def _descend(
    distance: np.ndarray,
    nearest: np.ndarray,
    tour: np.ndarray,
    places: np.ndarray,
    awake: np.ndarray,
    search: Search,
) -> int:
    """Apply improving moves until there is none, and return the time taken."""
    cities, spent, improved = len(tour), 0, True
    for place in range(cities):
        places[tour[place]] = place
    while improved:
        improved = False
        for city in range(cities):
            if search.dont_look and not awake[city]:
                continue
            awake[city] = False
            here = places[city]
            there, side, inserts, looked = _move(distance, nearest[city], tour, places, here, search)
            spent += looked
            if there < 0:
                continue
            for place in (here, here + 1, there, there + 1):
                _wake(tour, awake, place)
            # The edges that lead to the places `first` and `last + 1` are cut.
            first, last = min(here, there) + side, max(here, there) + side - 1
            if not inserts:
                _reverse(tour, first, last)
            elif here < there:
                first = here
                _reverse(tour, first, last)
                _reverse(tour, first, last - 1)
            else:
                last = here
                _reverse(tour, first, last)
                _reverse(tour, first + 1, last)
            for place in range(first, last + 1):
                places[tour[place]] = place
            spent, improved = spent + last + 1 - first, True
    return spent


@step
def _move(
    distance: np.ndarray, nearest: np.ndarray, tour: np.ndarray, places: np.ndarray, here: int, search: Search
) -> tuple[int, int, bool, int]:
    """An improving move that joins the city at `here` to a near one, and the number of moves looked at.

    The move is that city's place or -1, whether the edge after it (1) or before it (0) is cut, and whether
    it is an insertion.
    """
    cities, city = len(tour), tour[here]
    before, after = tour[here - 1], tour[here + 1 - cities]
    saved = distance[before, city] + distance[city, after] - distance[before, after]
    most, chosen, chosen_side, inserts, looked = 0, -1, 0, False, 0
    for near in nearest[: search.neighbours]:
        there = places[near]
        for side in range(2):
            own, other = (after, tour[there + 1 - cities]) if side else (before, tour[there - 1])
            looked += 1 + search.insertion
            joined = distance[near, other] - distance[city, near]
            gain = joined + distance[city, own] - distance[own, other]
            if gain > most:
                most, chosen, chosen_side, inserts = gain, there, side, False
            gain = joined + saved - distance[city, other]
            if search.insertion and other != city and gain > most:
                most, chosen, chosen_side, inserts = gain, there, side, True
        if most and not search.improvement:
            break
    return chosen, chosen_side, inserts, looked


@step
def _accepted(random: Random, search: Search, worse: float, above_best: float, temperature: float) -> bool:
    """`worse` and `above_best` are the new tour's excess over the current and the best one, as shares."""
    if search.acceptance == _ANNEALING:
        return worse <= -temperature * math.log(1 - uniform(random))
    if search.acceptance == _THRESHOLD:
        return above_best <= search.threshold
    return worse <= 0 or uniform(random) < search.walk


def _target(params: Params, seed: int, cities: int, *, limit: float) -> dict[str, float]:
    search = Search(**coded(params, OPTIONS))
    _, spent = solve(generator(seed), *problem(cities), search, OPTIMA[cities], math.ceil(limit))
    return {"time": min(spent, limit)}


TASK = SpeedTask(
    "tours",
    _target,
    Space(
        **{name: Choice(options) for name, options in OPTIONS.items()},
        neighbours=Integer(2, 40, log=True),
        kicks=Integer(1, 30, log=True),
        span=Real(0.05, 1, log=True),
        greed=Real(0.5, 1, when={"start": ["nearest"]}),
        escalate_after=Integer(1, 1_000, log=True, when={"escalation": ["on"]}),
        temperature=Real(0.0001, 1, log=True, when={"acceptance": ["annealing"]}),
        cooling=Real(0.00001, 0.1, log=True, when={"acceptance": ["annealing"]}),
        threshold=Real(0.0001, 1, log=True, when={"acceptance": ["threshold"]}),
        walk=Real(0.001, 1, log=True, when={"acceptance": ["walk"]}),
        patience=Integer(2, 5_000, log=True, when={"stagnation": ["restart", "back_to_best"]}),
    ),
    tuple(OPTIMA),
    defaults={  # the textbook's: 2-opt, one double bridge, and only better tours accepted
        "start": "nearest",
        "improvement": "first",
        "dont_look": "on",
        "insertion": "off",
        "kick": "double_bridge",
        "escalation": "off",
        "acceptance": "better",
        "stagnation": "go_on",
        "neighbours": 20,
        "kicks": 1,
        "span": 1.0,
        "greed": 1.0,
    },
    cutoff=_CUTOFF,
    total_time=240 * _CUTOFF,
)
