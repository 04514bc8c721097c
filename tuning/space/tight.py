"""Sampling where the rules forbid nearly every point of the unit cube, so that rejection is of no use.

A Markov chain walks through the allowed points. It is hit-and-run (Smith 1984), with the shrinking interval
of slice sampling (Neal 2003) to find a point on each line. That needs no more than a yes or a no for each
point, and leaves the uniform distribution unchanged.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tuning._base.errors import TuningError

Violations = Callable[[np.ndarray], int]  # the number of rules that a point breaks

_SEARCH = 20_000  # points to try for a first allowed one
_POOL = 64  # points that are kept from the chain
_BURN_IN = 16  # sweeps, each of as many steps as there are coordinates
_SHRINKS = 20  # points to try on one line
_STEPS = 12  # from a point of the pool to a new random one
_BISECTIONS, _PROJECTIONS = 12, 200
_THIN = 0.05  # the region is flat along a principal axis that has less than this share of the largest width
_DEPTH = 1.5  # with 1, repaired points would lie on the boundary; with 2, they would be mirrored in it


def _search(violations: Violations, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """An allowed point, or none: by local search on the number of broken rules, in turn with guesses."""
    best = rng.random(size)
    fewest = violations(best)
    for turn in range(_SEARCH):
        if turn % 2:
            point = np.where(rng.random(size) < 2 / size, rng.random(size), best)
        else:
            point = np.where(rng.random(size) < rng.choice([0.5, 1]), _guess(size, rng), best)
        if (count := violations(point)) == 0:
            return [point]
        if count <= fewest:
            best, fewest = point, count
    return []


def _guess(size: int, rng: np.random.Generator) -> np.ndarray:
    """A point near the cube's diagonal, as bounds on a sum need, or a sorted one, as an order does."""
    if rng.random() < 0.1:
        return np.sort(rng.random(size))[:: rng.choice([1, -1])]
    level, width = rng.beta(0.3, 0.3), 10 ** rng.uniform(-3, 0)
    return level + width * (rng.random(size) - level)


class Pool:
    """Points spread over the allowed region. They are fixed, so that a resume changes no draw."""

    def __init__(self, violations: Violations, size: int, origins: Sequence[np.ndarray]) -> None:
        """A chain starts from each of the `origins` or, if there is none, from what a search finds."""
        self._violations, rng = violations, np.random.default_rng(0)
        origins = origins or _search(violations, size, rng)
        ends = (self._walk(origin, _BURN_IN * size, rng) for origin in origins)
        # A vector on the boundary can be rounded across it when it becomes a point.
        points = [point for point in ends if not violations(point)]
        if not (chains := len(points)):
            raise TuningError(
                "The space is all forbidden, or nearly: a search has found no allowed vector to try. Give "
                "`defaults` or a `start` that is allowed, with some room around it."
            )
        for _ in range(_POOL):
            points.append(self._walk(points[-chains], size, rng))
        self.points = np.array(points[-_POOL:])
        self._centre, self._sorted = self.points.mean(0), np.sort(self.points, axis=0).T
        _, widths, axes = np.linalg.svd(self.points - self._centre, full_matrices=False)
        # A small pool would look flat in many dimensions, whatever the region's shape.
        self._thin_axes = axes[(widths < _THIN * widths[0]) & (2 * size <= _POOL)]

    def flattened(self, points: np.ndarray) -> np.ndarray:
        """Where the region is flat, as when weights must sum to 1, move forbidden points into its plane.

        Hardly any change to an allowed point would be allowed otherwise. They are projected in turn
        onto the plane and onto the cube.
        """
        if not len(self._thin_axes):
            return points
        moved = points
        for _ in range(_PROJECTIONS):
            moved = (moved - (moved - self._centre) @ self._thin_axes.T @ self._thin_axes).clip(0, 1)
        return np.where(np.array([self._violations(point) for point in points])[:, None], moved, points)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._walk(self.points[rng.integers(_POOL)], _STEPS, rng)

    def repair(self, point: np.ndarray) -> np.ndarray:
        """An allowed point for a forbidden one: close by, if that is near the region.

        Points far from it are spread over all of it, so that a tuner that starts out there can tell them
        apart. To that end a point heads for its image, which takes its coordinates as quantiles of the pool.
        """
        levels = np.linspace(0, 1, _POOL)
        image = np.array(
            [np.interp(unit, levels, row) for unit, row in zip(point, self._sorted, strict=True)]
        )
        point, image = self.flattened(np.array([point, image]))
        if not self._violations(point):
            return point
        if self._violations(image):
            inside = self._centre
            if self._violations(inside):
                inside = self.points[np.argmin(((self.points - point) ** 2).sum(1))]
            image = inside + self._reach(inside, image) * (image - inside)
        share = self._reach(image, point)
        deeper = image + share**_DEPTH * (point - image)
        return image + share * (point - image) if self._violations(deeper) else deeper

    def _reach(self, inside: np.ndarray, outside: np.ndarray) -> float:
        """The share of the way from an allowed point to a forbidden one at which the region ends."""
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_forbidden = self._violations(inside + middle * (outside - inside))
            low, high = (low, middle) if is_forbidden else (middle, high)
        return low

    def _walk(self, point: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        for _ in range(steps):
            point = self._step(point, rng)
        return point

    def _step(self, point: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move one coordinate, or two in opposite or equal directions, which keeps a sum or a difference."""
        signs = np.array([[1], [1], [1, -1], [1, 1]][rng.integers(4)][: len(point)])
        columns = rng.choice(len(point), len(signs), replace=False)
        ends = (np.array([[0.0], [1.0]]) - point[columns]) * signs
        low, high = ends.min(0).max(), ends.max(0).min()
        for _ in range(_SHRINKS):
            moved, length = point.copy(), rng.uniform(low, high)
            moved[columns] += length * signs
            if not self._violations(moved):
                return moved
            low, high = (length, high) if length < 0 else (low, length)
        return point
