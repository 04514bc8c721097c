"""Randomised backtracking with restarts, which completes 20 Latin squares with holes.

Without restarts its times have a heavy tail. Time is the number of cells looked at.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from baseline_ea._random import Random, generator, uniform
from experiments.suite.speed.task import SpeedTask
from experiments.suite.task import coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_CUTOFF = 4_000_000
_HOLES = 0.42  # the share of the cells
_OPTIONS = {"restarts": ("never", "fixed", "geometric", "luby")}
_NEVER, _FIXED, _GEOMETRIC, _LUBY = range(4)


class Backtracking(NamedTuple):
    """The next cell is the one with the least
    values left + degree_weight * open cells in its row and column - failure_weight * its failures + noise.
    """

    restarts: int  # a place in `_OPTIONS`
    degree_weight: float
    failure_weight: float
    noise: float  # the range of the random term
    value_weight: float  # above 0, prefer values that few cells in the row and column could take
    first_run: int = 0  # dead ends before the first restart
    growth: float = 1.0  # of that number, from one restart to the next


@functools.cache
def square(number: int) -> np.ndarray:
    """A Latin square of order 15 to 17, with -1 in the holes. Each row and column has about as many."""
    rng, order = np.random.default_rng([16, number]), 15 + number % 3
    return np.where(_latin(rng, order) < round(_HOLES * order), -1, _latin(rng, order))


def _latin(rng: np.random.Generator, order: int) -> np.ndarray:
    """Each row is a random matching of the columns with values that they lack. One always exists."""
    used, rows = np.zeros((order, order)), []
    for _ in range(order):
        columns, values = linear_sum_assignment(rng.random((order, order)) + order * used)
        used[columns, values] = 1
        rows.append(values)
    return np.array(rows)


@jit
def complete(random: Random, cells: np.ndarray, search: Backtracking, limit: int) -> int:
    """Fill the holes of `cells`, and return the time taken. If that is `limit` or more, some may be left."""
    order, holes = len(cells), np.argwhere(cells < 0)
    # Rows come first and then columns, each with the set of values that it lacks, as bits.
    lacking = np.full(2 * order, (1 << order) - 1)
    for row, column in np.argwhere(cells >= 0):
        _toggle(lacking, row, column, cells[row, column])
    failures = np.zeros((order, order))
    untried = np.zeros(len(holes), np.int64)  # by depth. `holes[:depth]` are filled, in that order.
    depth, spent, dead_ends, restarts = 0, 0, 0, 0
    while depth < len(holes) and spent < limit:
        spent += len(holes) - depth
        _bring_forward(random, holes[depth:], lacking, failures, search)
        row, column = holes[depth]
        untried[depth] = lacking[row] & lacking[order + column]
        if untried[depth] == 0:
            failures[row, column] += 1
            dead_ends += 1
            restart = dead_ends >= _run_length(search, restarts)
            while depth and (restart or untried[depth] == 0):
                depth -= 1
                row, column = holes[depth]
                _toggle(lacking, row, column, cells[row, column])
                cells[row, column] = -1
            if restart:
                dead_ends, restarts = 0, restarts + 1
                continue
        value = _pick_value(random, cells, lacking, row, column, untried[depth], search.value_weight)
        spent += 2 * order if untried[depth] != 1 << value else 1
        untried[depth] ^= 1 << value
        cells[row, column] = value
        _toggle(lacking, row, column, value)
        depth += 1
    return spent


@step
def _toggle(lacking: np.ndarray, row: int, column: int, value: int) -> None:
    lacking[row] ^= 1 << value
    lacking[len(lacking) // 2 + column] ^= 1 << value


@step
def _size(values: int) -> int:
    count = 0
    while values:
        values, count = values & (values - 1), count + 1
    return count


@step
def _bring_forward(
    random: Random, holes: np.ndarray, lacking: np.ndarray, failures: np.ndarray, search: Backtracking
) -> None:
    """Swap the hole to fill next to the front. One with no value left goes first, as in forward checking."""
    order, chosen, least = len(failures), 0, math.inf
    for place in range(len(holes)):
        row, column = holes[place, 0], holes[place, 1]
        left = _size(lacking[row] & lacking[order + column])
        if left == 0:
            chosen = place
            break
        degree = _size(lacking[row]) + _size(lacking[order + column])
        key = left + search.degree_weight * degree - search.failure_weight * math.sqrt(failures[row, column])
        key += search.noise * uniform(random)
        if key < least:
            chosen, least = place, key
    for axis in range(2):
        holes[0, axis], holes[chosen, axis] = holes[chosen, axis], holes[0, axis]


@step
def _pick_value(
    random: Random, cells: np.ndarray, lacking: np.ndarray, row: int, column: int, values: int, weight: float
) -> int:
    order, chosen, least = len(cells), 0, math.inf
    for value in range(order):
        if values == 1 << value:
            return value
        if values >> value & 1:
            rivals = 0
            for other in range(order):
                rivals += lacking[order + other] >> value & 1 if cells[row, other] < 0 else 0
                rivals += lacking[other] >> value & 1 if cells[other, column] < 0 else 0
            key = weight * rivals + uniform(random)
            if key < least:
                chosen, least = value, key
    return chosen


@step
def _run_length(search: Backtracking, restarts: int) -> float:
    """The dead ends that end the run after so many restarts."""
    if search.restarts == _NEVER:
        return math.inf
    return search.first_run * (luby(restarts + 1) if search.restarts == _LUBY else search.growth**restarts)


@step
def luby(place: int) -> int:
    """Luby's sequence, from place 1: 1, 1, 2, 1, 1, 2, 4, 1, ..."""
    while True:
        power = 1
        while 2 * power <= place:
            power *= 2
        if place == 2 * power - 1:
            return power
        place -= power - 1


def _target(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    search = Backtracking(**coded(params, _OPTIONS))
    return {"time": min(complete(generator(seed), square(number).copy(), search, math.ceil(limit)), limit)}


TASK = SpeedTask(
    "quasigroup",
    _target,
    Space(
        restarts=Choice(_OPTIONS["restarts"]),
        degree_weight=Real(-1, 1),
        failure_weight=Real(0.001, 10, log=True),
        noise=Real(0.1, 30, log=True),
        value_weight=Real(-2, 2),
        first_run=Integer(1, 10_000, log=True, when={"restarts": ["fixed", "geometric", "luby"]}),
        growth=Real(1.01, 4, log=True, when={"restarts": ["geometric"]}),
    ),
    tuple(range(20)),
    cutoff=_CUTOFF,
    total_time=120 * _CUTOFF,
)
