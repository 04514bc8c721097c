"""Points of the unit cube for a model to judge."""

import numpy as np

from tuning.planning.protocols import Search
from tuning.space import Choice


def redrawn(search: Search, known: np.ndarray, count: int) -> np.ndarray:
    """Points from the better half of `known`, with up to half of their coordinates drawn anew."""
    rng = search.rng
    parents = known[rng.integers(1 + len(known) // 2, size=count)]
    is_new = rng.random(parents.shape) < min(0.5, 6 / parents.shape[1])
    return np.where(is_new, rng.random(parents.shape), parents)


def crossed(search: Search, parents: np.ndarray, count: int) -> np.ndarray:
    couples = parents[search.rng.integers(len(parents), size=(2, count))]
    return np.where(search.rng.random(couples[0].shape) < 0.5, couples[0], couples[1])


def mutants(search: Search, parents: np.ndarray, count: int) -> np.ndarray:
    """At many scales, and in anything from one coordinate to all."""
    rng, size = search.rng, len(search.space)
    origins = parents[rng.integers(len(parents), size=count)]
    scales = np.exp(rng.uniform(np.log(0.01), np.log(0.4), (count, 1)))
    moved = rng.random((count, size)) < np.exp(rng.uniform(np.log(min(1, 1.5 / size)), 0, (count, 1)))
    moved[np.arange(count), rng.integers(size, size=count)] = True
    points = origins + moved * scales * rng.standard_normal((count, size))
    # Clipping reaches an optimum on a bound; reflecting keeps the faces from getting more than their share.
    points = np.where(rng.random((count, 1)) < 0.5, points, 1 - np.abs(1 - np.abs(points))).clip(0, 1)
    unordered = np.array([isinstance(p, Choice) and not p.ordered for p in search.space.values()])
    redrawn = np.where(moved & (rng.random((count, size)) < 0.3), rng.random((count, size)), origins)
    points = np.where(unordered, redrawn, points)
    if search.settings.defaults is None:
        return points
    # Half of them also get some defaults back, or changes that do nothing would pile up.
    is_reset = rng.random((count, size)) < rng.uniform(-0.6, 0.6, (count, 1))
    return np.where(is_reset & ~moved, search.candidates[0].point, points)


def distinct(search: Search, points: np.ndarray) -> np.ndarray:
    """A point for each distinct, allowed vector among `points`, in their order."""
    space = search.space
    points = np.array(list({point.tobytes(): point for point in space.snap(points)}.values()))
    if space.forbidden or any(not isinstance(p, Choice) and p.dependent for p in space.values()):
        points = points[space.allows_each(points)]
    return points


def worth_testing(search: Search, points: np.ndarray) -> np.ndarray:
    """The same, without the tested vectors if a repeat would say little or nothing."""
    points = distinct(search, points)
    if search.observations.pairs.is_random:
        return points
    return points[np.array([not search.tested(search.space.decode(point)) for point in points], dtype=bool)]
