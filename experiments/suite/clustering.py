"""Mini-batch k-means (Sculley, 2010). The seed draws the data too, so it shifts all vectors alike."""

import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, normal, uniform
from experiments.suite.task import Task, coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_POINTS, _DIMENSION, _CENTRES = 600, 4, 24
_DISTANCES = 130_000  # worked out in one run
# The seed's remainder names the data set. So a score's consecutive seeds take each once, and their
# effect, which would swamp the differences among winners, is the same in every score.
_DATA_SETS = 503
_OPTIONS = {"start": ("random", "plus_plus"), "schedule": ("constant", "linear", "count")}


class Fitting(NamedTuple):
    start: int  # This and the next are places in `_OPTIONS`.
    schedule: int
    batch: int
    rounds: int  # Between two, rarely chosen centres move to new points.
    rare: float  # as a share of the mean number of points that chose a centre in the round
    trials: int  # A new centre is the farthest of so many random points.
    sample: int = 0  # points that k-means++ chooses from
    rate: float = 0.0
    exponent: float = 0.0  # The rate of a centre with n points is n ** -exponent.


@jit
def mixture(random: Random, count: int) -> np.ndarray:
    """Points from normal clusters of unequal weight."""
    means, points = np.empty((_CENTRES, _DIMENSION)), np.empty((count, _DIMENSION))
    spread = 0.5 + uniform(random)
    for cluster in range(_CENTRES):
        for axis in range(_DIMENSION):
            means[cluster, axis] = 3.5 * normal(random)
    for point in points:
        cluster = int(_CENTRES * uniform(random) ** 2)
        for axis in range(_DIMENSION):
            point[axis] = means[cluster, axis] + spread * normal(random)
    return points


@jit
def fit(random: Random, points: np.ndarray, centres: np.ndarray, plan: Fitting, distances: int) -> float:
    """Fill `centres`, and return the points' root mean squared distance to the nearest."""
    count = len(centres)
    gaps = np.full(plan.sample, 1e9)  # squared distances to the nearest centre so far
    for centre in range(count):
        pick, total = below(random, len(points)), 0.0
        for row in range(plan.sample):
            if centre:
                gaps[row] = min(gaps[row], _squared(points[row], centres[centre - 1]))
            total += gaps[row]
            if uniform(random) * total < gaps[row]:
                pick = row
        _pull(centres[centre], points[pick], 1.0)
    batches = max(1, (distances // count - plan.sample) // (plan.rounds * plan.batch))
    rows, nearest = np.empty(plan.batch, np.int64), np.empty(plan.batch, np.int64)
    ages, hits, done = np.zeros(count), np.zeros(count), 0
    while done < plan.rounds * batches:
        for centre in range(count if done and done % batches == 0 else 0):
            if hits[centre] < plan.rare * batches * plan.batch / count:
                pick, farthest = 0, -1.0
                for _ in range(plan.trials):
                    row = below(random, len(points))
                    gap = _nearest(points[row], centres)[1]
                    if gap > farthest:
                        pick, farthest = row, gap
                _pull(centres[centre], points[pick], 1.0)
                ages[centre], distances = 0, distances - plan.trials * count
            hits[centre] = 0
        for place in range(plan.batch):
            rows[place] = below(random, len(points))
            nearest[place] = _nearest(points[rows[place]], centres)[0]
        for place in range(plan.batch):
            centre = nearest[place]
            ages[centre], hits[centre] = ages[centre] + 1, hits[centre] + 1
            rate = plan.rate * (1 - done / (plan.rounds * batches) if plan.schedule else 1.0)
            if plan.schedule == 2:
                rate = ages[centre] ** -plan.exponent
            _pull(centres[centre], points[rows[place]], rate)
        done, distances = done + 1, distances - plan.batch * count
        if distances <= plan.sample * count:
            break
    total = 0.0
    for point in points:
        total += _nearest(point, centres)[1]
    return math.sqrt(total / len(points))


@step
def _squared(point: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for axis in range(_DIMENSION):
        total += (point[axis] - other[axis]) ** 2
    return total


@step
def _nearest(point: np.ndarray, centres: np.ndarray) -> tuple[int, float]:
    best, least = 0, math.inf
    for centre in range(len(centres)):
        gap = _squared(point, centres[centre])
        if gap < least:
            best, least = centre, gap
    return best, least


@step
def _pull(centre: np.ndarray, point: np.ndarray, share: float) -> None:
    for axis in range(_DIMENSION):
        centre[axis] += share * (point[axis] - centre[axis])


def _target(params: Params, seed: int) -> float:
    points, plan = mixture(generator(seed % _DATA_SETS), _POINTS), Fitting(**coded(params, _OPTIONS))
    return fit(generator(seed + _DATA_SETS), points, np.zeros((_CENTRES, _DIMENSION)), plan, _DISTANCES)


TASK = Task(
    "k_means",
    _target,
    Space(
        **{name: Choice(options) for name, options in _OPTIONS.items()},
        batch=Integer(1, 500, log=True),
        rounds=Integer(1, 100, log=True),
        rare=Real(0.01, 1, log=True),
        trials=Integer(1, 100, log=True),
        sample=Integer(_CENTRES, _POINTS, log=True, when={"start": ["plus_plus"]}),
        rate=Real(0.001, 1, log=True, when={"schedule": ["constant", "linear"]}),
        exponent=Real(0.1, 1.5, when={"schedule": ["count"]}),
    ),
    runs=_DATA_SETS,
)
