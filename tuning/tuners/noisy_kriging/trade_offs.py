"""A step of the search with several objectives or with requirements.

Each metric has its own model. Each test of a batch is given a direction to the front, and goes to the point
that is best in that direction, and meets the requirements, in a draw from the models (Thompson sampling).
"""

from collections.abc import Sequence

import numpy as np

from tuning.core import selection
from tuning.core.selection import Predictions
from tuning.models import pareto
from tuning.models.kriging import one_thread
from tuning.planning.protocols import Contest, Search
from tuning.tuners.noisy_kriging import design, sampling
from tuning.tuners.noisy_kriging.metrics import Metrics

_AT_MEMBERS = 0.25  # the share of directions that lead to a vector that would be chosen now
_ALONE = 0.08  # and of those that heed one objective alone
_CONCENTRATION = 3.0  # of the other directions around the middle, where most hypervolume is to be gained
_JITTER = 0.05  # of a direction to a chosen vector, on the front's own scale
# The draws' deviations, in turn, as multiples of the posterior's. Plain draws explore too little, since a
# model is too sure of a plateau.
_SPREADS = 1.0, 2.0, 3.0
_KAPPA = 3.0  # of the confidence bound that shortlists points for Thompson sampling
_POLISHES = 6  # generations in which the chosen vectors are improved on the models, to refine the front
_SAMPLE = 200  # points scored in each generation
_MOST_POINTS = 300  # at which to draw, since the cost is cubic in them
_INFEASIBLE = 1e3  # times an objective: what a missed requirement weighs


@one_thread
def predict(search: Search, candidates: Sequence[int]) -> Predictions:
    return Metrics(search).predict(candidates)


@one_thread
def next_contest(search: Search, size: int) -> Contest | None:
    metrics = Metrics(search)
    rows = metrics.models[0].rows
    known = [
        n for n in dict.fromkeys(rows.candidates[~rows.is_earlier].tolist()) if search.candidates[n].works
    ]
    if not known:
        return design.contest(search, size)
    predictions = metrics.predict(known)
    chosen = search.selector.choose(predictions)
    points, explorers = np.array([search.candidates[n].point for n in known]), design.explorers(search, size)
    first = points[:0]
    if not len(search.selector.feasible(predictions, 0)):  # The models may not know where to look.
        first = search.hypercube(size // 2) if size > 1 else first
    elif not design.is_early(search):  # Only a vector that has been tested can be chosen in the end.
        polished = _polished(metrics, points[chosen], search.selector.frame(predictions))
        first = polished[search.rng.permutation(len(polished))[: (size + 1) // 2]]
    aim = Directions(metrics, predictions, chosen, max(1, size - explorers - len(first)))
    picks = aim.picks(np.vstack([points, rows.points[rows.is_earlier]]))
    order = np.argsort(aim.scores(points, 0).min(0), kind="stable")
    redrawn = sampling.redrawn(search, points[order], explorers)
    points = sampling.worth_testing(search, np.vstack([first, picks, redrawn]))[:size]
    if not len(points):
        return None
    return Contest(
        points,
        fresh=True,
        instances=design.instances(search, len(points), rows, metrics.influences),
        favourites=[known[row] for row in chosen],
        state=metrics.state,
    )


def _polished(metrics: Metrics, points: np.ndarray, frame: pareto.Frame) -> np.ndarray:
    """The points that would be chosen if all near these had been tested."""
    search = metrics.search
    for _ in range(_POLISHES):
        pool = sampling.distinct(search, np.vstack([points, sampling.mutants(search, points, _SAMPLE)]))
        low, means, high, deviations = metrics.bounds(pool, 1)
        means[:, : len(frame.ideal)] += frame.ranges * metrics.failure_costs(pool, means, frame)
        predictions = Predictions(means, (high - low) / 2, deviations)
        points = pool[search.selector.choose(predictions, on=frame)]
    return points


class Directions:
    """One for each of `count` tests. It leads from the hypervolume's reference point to the front."""

    def __init__(self, metrics: Metrics, known: Predictions, chosen: list[int], count: int) -> None:
        self._metrics, search = metrics, metrics.search
        rng = search.rng
        self._frame, self._spreads = search.selector.frame(known), selection.spreads(known.means)
        self._errors = np.median(known.errors[chosen], axis=0)
        size = len(search.settings.objectives)
        members = np.resize(rng.permutation(chosen), count)
        near = self._frame.scaled(known.means[members, :size]) + _JITTER * rng.standard_normal((count, size))
        anywhere = pareto.REFERENCE * (1 - rng.dirichlet(np.full(size, _CONCENTRATION), count))
        kinds = rng.random((count, 1))
        ways = (pareto.REFERENCE - np.where(kinds < _AT_MEMBERS, near, anywhere)).clip(min=0.03)
        # The front may go on beyond its known ends, so some directions heed one objective alone.
        alone = np.eye(size)[rng.integers(size, size=count)]
        self._weights = np.where(kinds > 1 - _ALONE, alone, ways.max(1, keepdims=True) / ways)

    def picks(self, known: np.ndarray) -> np.ndarray:
        """A point for each direction, all distinct."""
        search, count = self._metrics.search, len(self._weights)
        points = self._promising(known)
        if not len(points):
            return points
        spreads = np.resize(search.rng.permutation(_SPREADS), count)
        draws = self._metrics.draws(points, spreads)
        scores = self._scores(points, draws, draws, self._metrics.bounds(points, 0)[3])
        picks: list[int] = []
        for row in scores[: len(points)]:
            row[picks] = np.inf
            picks.append(int(row.argmin()))
        return points[picks]

    def scores(self, points: np.ndarray, kappa: float) -> np.ndarray:
        """A row for each direction, with the best that each point can be hoped to be."""
        low, _, high, deviations = self._metrics.bounds(points, kappa)
        return self._scores(points, low[None], high[None], deviations)

    def _scores(
        self, points: np.ndarray, low: np.ndarray, high: np.ndarray, deviations: np.ndarray
    ) -> np.ndarray:
        search, size = self._metrics.search, len(self._frame.ideal)
        settings = search.settings
        scaled = self._frame.scaled(low[..., :size]) + self._metrics.failure_costs(points, low, self._frame)
        scores = pareto.chebyshev(scaled - pareto.REFERENCE, self._weights[:, None])
        margins = search.selector.margins(Predictions(deviations, self._errors, deviations))
        missed = search.selector.violations(low, high, margins).clip(min=0)
        units = self._spreads[[settings.needed.index(one.name) for one in settings.requirements]]
        return scores + _INFEASIBLE * (missed / units).sum(-1)

    def _promising(self, known: np.ndarray) -> np.ndarray:
        """Three generations of an evolution on the models, and then its best points in each direction."""
        search, rng = self._metrics.search, self._metrics.search.rng
        pool, scores = known, self._both_scores(known)
        for generation in range(3):
            parents = pool[_best(scores, max(12, len(scores)))]
            if generation:
                others = sampling.crossed(search, parents, _SAMPLE // 5)
            else:
                others = rng.random((_SAMPLE // 5, len(search.space)))
            mutants = sampling.mutants(search, parents, _SAMPLE)
            children = sampling.distinct(search, np.vstack([others, mutants]))
            pool, scores = np.vstack([pool, children]), np.hstack([scores, self._both_scores(children)])
        best = pool[_best(scores, _MOST_POINTS if search.observations.pairs.is_random else len(pool))]
        return sampling.worth_testing(search, best)[:_MOST_POINTS]

    def _both_scores(self, points: np.ndarray) -> np.ndarray:
        low, means, high, deviations = self._metrics.bounds(points, _KAPPA)
        sides = (means, means), (low, high)
        return np.vstack([self._scores(points, a[None], b[None], deviations) for a, b in sides])


def _best(scores: np.ndarray, count: int) -> list[int]:
    """Columns: the best of each row, then the second best of each, and so on."""
    order = np.argsort(scores, axis=1, kind="stable")[:, :count]
    return list(dict.fromkeys(order.T.ravel().tolist()))[:count]
