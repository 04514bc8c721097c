"""Chooses the next batch: the model's own minimum, a rival choice, and the rest by lower confidence bound."""

from typing import NamedTuple

import numpy as np

from tuning.core.protocols import Search
from tuning.models.kriging import features
from tuning.space import Choice, Space
from tuning.tuners.noisy_kriging.belief import Belief

_OPTIMISM = 4  # standard deviations in the lower confidence bound
_SPREAD = 4  # a pick counts as this many tests, or under heavy noise a whole batch would go to one spot
_MOST_OUT = 128  # the latest candidates that are allowed for, since the cost is cubic in them
_SAMPLE = 120  # points scored in each of three rounds, for a batch of up to 20


class Pool(NamedTuple):
    points: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    def best(self, count: int, optimism: float = _OPTIMISM) -> np.ndarray:
        return self.points[np.argsort(self.means - optimism * self.deviations, kind="stable")[:count]]


def choose(
    search: Search, belief: Belief, known: np.ndarray, size: int, out: list[int], only_new: bool
) -> np.ndarray:
    """Up to `size` distinct points. `known` holds the modelled ones, best predicted first.

    `out` holds the candidates whose tests have not come back.
    """
    space, pool = search.space, _explore(search, belief, known, _SAMPLE * max(1, size // 20))
    # A batch of one or two cannot spare a place for the minimum every time.
    certain = list(pool.best(1, optimism=0)) if size > 2 or search.room < 3 else []
    certain += rival(search, belief, known, pool) if size > 2 else []
    hopeful = pool.best(160 + 4 * size)[::2]  # the very best are much alike
    shortlist = {point.tobytes(): point for point in (*certain, *hopeful, *pool.best(20, optimism=0))}
    if only_new:
        anywhere = _scored(space, belief, search.rng.random((_SAMPLE, len(space)))).best(size + 20)
        shortlist |= {point.tobytes(): point for point in anywhere}
        shortlist = {key: point for key, point in shortlist.items() if not search.tested(space.decode(point))}
    points = np.array(list(shortlist.values())).reshape(-1, len(space))
    first = len({point.tobytes() for point in certain} & shortlist.keys())
    return points if len(points) <= size else points[_fill(search, belief, points, first, size, out)]


def _fill(
    search: Search, belief: Belief, points: np.ndarray, first: int, size: int, out: list[int]
) -> list[int]:
    """The places of the `first` points, then of those with the lowest confidence bound in turn."""
    count, noise = len(points), belief.model.noise / search.tests_per_vector
    points = np.vstack([points, *(search.candidates[number].point for number in out[-_MOST_OUT:])])
    means, joint = belief.jointly(features(search.space, points))
    # Whatever the tests that are out will give, the variance around them shrinks by a known amount.
    across, among = joint[count:, :count], joint[count:, count:] + noise * np.eye(len(points) - count)
    means, covariance = means[:count], joint[:count, :count] - across.T @ np.linalg.solve(among, across)
    picks: list[int] = []
    for turn in range(size):
        # What counts is the doubt about a point's lead over the minimum, whose neighbours have little of it.
        doubts = np.diag(covariance) + (covariance[0, 0] - 2 * covariance[0]) * bool(first)
        bounds = means - _OPTIMISM * np.sqrt(np.maximum(doubts, 0))
        bounds[picks] = np.inf
        picks.append(pick := turn if turn < first else int(np.argmin(bounds)))
        doubt = covariance[pick, pick] + noise / _SPREAD  # the same holds for this test
        covariance = covariance - np.outer(covariance[pick], covariance[pick] / doubt)
    return picks


def _explore(search: Search, belief: Belief, known: np.ndarray, count: int) -> Pool:
    """A short evolution on the model, from the ten best known points and from anywhere."""
    space, rng = search.space, search.rng
    start = [known[:10], _near(search, known[:10], count), rng.random((count // 5, len(space)))]
    pool = _scored(space, belief, np.vstack(start))
    for _ in range(2):
        parents = np.vstack([pool.best(3, optimism=0), pool.best(6)])
        mothers, fathers = parents[rng.integers(len(parents), size=(2, count // 5))]
        crossed = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        children = _scored(space, belief, np.vstack([crossed, _near(search, parents, 3 * count // 5)]))
        pool = Pool(*map(np.concatenate, zip(pool, children, strict=True)))
    return pool


def rival(search: Search, belief: Belief, known: np.ndarray, pool: Pool) -> list[np.ndarray]:
    """The most promising point with another choice than the leader's, unless the data rule that choice out.

    Its best values for the other parameters may lie far from the leader's, where no other point would go.
    """
    space, rng = search.space, search.rng
    choices = [
        (column, p) for column, p in enumerate(space.values()) if isinstance(p, Choice) and len(p.values) > 1
    ]
    if not choices or 2 * search.room * search.tests_per_vector < len(
        search.history.tests
    ):  # too late to switch
        return []
    column, choice = choices[rng.integers(len(choices))]
    count, places = len(choice.values), choice.places(known[:, column])
    neglect = (np.arange(count) != places[0]) / (1 + np.bincount(places, minlength=count)) ** 2
    place = rng.choice(count, p=neglect / neglect.sum())
    parents = np.vstack([known[places == place][:2], known[:1]])
    points = np.vstack([_near(search, parents, 80), rng.random((20, len(space)))])
    points[:, column] = (place + 0.5) / count
    rivals = _scored(space, belief, points)
    # The model judges a choice by where it has been tried, so it may rule one out only after a fair trial.
    tried = np.count_nonzero(places == place) >= 3 * len(space)
    hopeless = (rivals.means - _OPTIMISM * rivals.deviations > pool.means.min()).all()
    return [] if tried and hopeless else list(rivals.best(1))


def _near(search: Search, parents: np.ndarray, count: int) -> np.ndarray:
    """Mutants at many scales, in anything from one coordinate to all."""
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
    return np.where(unordered, redrawn, points)


def _scored(space: Space, belief: Belief, points: np.ndarray) -> Pool:
    """The distinct, allowed vectors among `points`, with the model's opinion of them."""
    points = np.array(list({point.tobytes(): point for point in space.snap(points)}.values()))
    if space.forbidden or any(not isinstance(p, Choice) and p.dependent for p in space.values()):
        points = points[[space.allows(space.decode(point)) for point in points]]
    return Pool(points, *belief.predict(features(space, points)))
