"""A step of the search with several objectives or with requirements.

Each metric has its own model. Each test of a batch is given a direction to the front, and goes to the point
that is best in that direction, and meets the requirements, in a draw from the models (Thompson sampling).
"""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tuning.core import selection, views
from tuning.core.protocols import Contest, Search
from tuning.core.selection import Predictions
from tuning.models import pareto
from tuning.models.kriging import features, one_thread
from tuning.tuners.noisy_kriging import design, sampling
from tuning.tuners.noisy_kriging.metric_model import MetricModel
from tuning.tuners.noisy_kriging.model import REFIT_GROWTH
from tuning.tuners.noisy_kriging.observations import Observations

_AT_MEMBERS = 0.25  # the share of directions that lead to a vector that would be chosen now
_ALONE = 0.08  # and of those that heed one objective alone
_CONCENTRATION = 3.0  # of the other directions around the middle, where most hypervolume is to be gained
_JITTER = 0.05  # of a direction to a chosen vector, on the front's own scale
# The draws' deviations, in turn, as multiples of the posterior's. Plain draws explore too little, since a
# model is too sure of a plateau.
_SPREADS = 1.0, 2.0, 3.0
_KAPPA = 3.0  # standard deviations of hope, while the points to draw at are sought
_POLISHES = 6  # generations in which the chosen vectors are improved on the models
_SAMPLE = 200  # points scored in each generation
_MOST_POINTS = 300  # at which to draw, since the cost is cubic in them
_FAILURE = 2.0  # front ranges that a failure costs in the search, if it has no penalty
_INFEASIBLE = 1e3


class Surrogate:
    """The models of the needed metrics, fitted to the tests that worked, and one of whether a test fails."""

    def __init__(self, search: Search) -> None:
        history, setup = search.history, search.history.setup
        self.search = search
        self.seen = Observations.of(dataclasses.replace(search, history=views.on(history, setup.objective)))
        self._old: Any = search.state if "models" in (search.state or ()) else {"fitted": 0, "models": {}}
        self._refit = len(history.seen) >= REFIT_GROWTH * self._old["fitted"]
        self.state: Any = {"fitted": len(history.seen) if self._refit else self._old["fitted"], "models": {}}
        self.models = [self._of_metric(name) for name in setup.needed]
        self.failures = None
        if self.seen.failed.any():
            self.failures = self._fit("", dataclasses.replace(self.seen, losses=1.0 * self.seen.failed), None)

    def _of_metric(self, name: str) -> MetricModel:
        history = self.search.history
        view, worked = views.on(history, name), self.seen.worked()
        losses = [view.loss(history.setup.measure(history.tests[n], name)) for n in worked.numbers.tolist()]
        rows = dataclasses.replace(worked, losses=np.array(losses))
        has_disagreed = self._old["models"].get(name, {}).get("agreement") == 0
        if self.earlier is not None and (self._refit or not has_disagreed):
            known = (history.earlier.rows[place] for place in self.earlier.numbers.tolist())
            losses = [view.loss((row.metrics or {}).get(name, row.value)) for row in known]
            earlier = dataclasses.replace(self.earlier, losses=np.array(losses))
            model = self._fit(name, rows.followed_by(earlier, self.search), view.setup.loss_quantile)
            if not (has_disagreed := model.agreement == 0):
                return model
        model = self._fit(name, rows, view.setup.loss_quantile)
        self.state["models"][name] |= {"agreement": 0} if has_disagreed else {}
        return model

    @cached_property
    def earlier(self) -> Observations | None:
        rows = self.search.history.earlier.rows
        earlier = Observations.earlier(self.search).worked() if rows else None
        return earlier if earlier is not None and len(earlier.losses) else None

    @property
    def shares(self) -> Observations:
        """The rows that worked. Each instance has the largest share that it has of any metric's mean."""
        shares = np.max([model.shares for model in self.models], axis=0)
        return dataclasses.replace(self.seen.worked(), shares=shares / shares.sum())

    def _fit(self, key: str, rows: Observations, quantile: float | None) -> MetricModel:
        old, search = self._old["models"].get(key, {}), self.search
        model = MetricModel(
            rows, quantile, design.anchor(search), old, search.rng if self._refit or not old else None
        )
        self.state["models"][key] = model.state
        return model

    def bounds(self, points: np.ndarray, kappa: float, candidates: np.ndarray | None = None) -> np.ndarray:
        """Losses `kappa` standard errors below the posterior mean, at it and above; then deviations."""
        inputs, columns = features(self.search.space, points), []
        for model in self.models:
            latent, spread = model.predict(inputs)
            losses = model.to_loss(latent + kappa * np.outer([-1, 0, 1], spread))
            columns.append([*losses + model.added(inputs, candidates), model.to_deviation(latent)])
        return np.moveaxis(np.array(columns), 0, -1)

    def predict(self, candidates: Sequence[int]) -> Predictions:
        history = self.search.history
        points = np.array([history.candidates[number].point for number in candidates])
        low, means, high, deviations = self.bounds(points, 1, np.array(candidates))
        predictions = Predictions(means, (high - low) / 2, deviations)
        predictions = selection.with_failures(history, candidates, predictions)
        if history.setup.deterministic:  # A vector that has met every instance needs no model.
            counts = np.array([len(history.candidates[number].losses) for number in candidates])
            rows = counts >= len(history.setup.instances)
            for ours, exact in zip(predictions, Predictions.of_tests(history, candidates), strict=True):
                ours[rows] = exact[rows]
        return predictions

    def draws(self, points: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """Losses at all points together, in one draw for each of `spreads`."""
        inputs, columns = features(self.search.space, points), []
        for model in self.models:
            latent, covariance = model.predict_jointly(inputs)
            jitter = 1e-6 * np.diag(covariance).max(initial=0) + 1e-12
            root = np.linalg.cholesky(covariance + jitter * np.eye(len(points)))
            noise = self.search.rng.standard_normal((len(spreads), len(points))) @ root.T
            columns.append(model.to_loss(latent + spreads[:, None] * noise) + model.added(inputs))
        return np.stack(columns, axis=-1)

    def failure_costs(
        self, points: np.ndarray, losses: np.ndarray, frame: pareto.Frame
    ) -> np.ndarray | float:
        """What failures add to the objectives among `losses`, on the frame's scale."""
        if self.failures is None:
            return 0.0
        history, inputs = self.search.history, features(self.search.space, points)
        rates = self.failures.to_loss(self.failures.predict(inputs)[0]).clip(0, 1)
        aims = [views.on(history, objective.name) for objective in history.setup.objectives]
        prices = np.array([view.loss(view.setup.price) for view in aims])  # NaN without a penalty
        costs = np.nan_to_num((prices - losses[..., : len(aims)]) / frame.ranges, nan=_FAILURE)
        return rates[:, None] * costs.clip(max=10 * _FAILURE)


@one_thread
def predict(search: Search, candidates: Sequence[int]) -> Predictions:
    return Surrogate(search).predict(candidates)


@one_thread
def next_contest(search: Search, size: int) -> Contest | None:
    surrogate, history = Surrogate(search), search.history
    known = [n for n in dict.fromkeys(surrogate.seen.candidates.tolist()) if search.candidates[n].works]
    if not known:
        return design.contest(search, size)
    predictions = surrogate.predict(known)
    chosen = selection.choose(history, predictions)
    points, explorers = np.array([search.candidates[n].point for n in known]), design.explorers(search, size)
    first = points[:0]
    if not len(selection.feasible(history, predictions, 0)):  # The models may not know where to look.
        first = search.hypercube(size // 2) if size > 1 else first
    elif not design.is_early(search):  # Only a vector that has been tested can be chosen in the end.
        polished = _polished(surrogate, points[chosen], selection.frame(history, predictions))
        first = polished[search.rng.permutation(len(polished))[: (size + 1) // 2]]
    aim = Directions(surrogate, predictions, chosen, max(1, size - explorers - len(first)))
    picks = aim.picks(points if surrogate.earlier is None else np.vstack([points, surrogate.earlier.points]))
    redrawn = sampling.redrawn(
        search, points[np.argsort(aim.scores(points, 0).min(0), kind="stable")], explorers
    )
    points = sampling.distinct(search, np.vstack([first, picks, redrawn]), history.setup.deterministic)[:size]
    if not len(points):
        return None
    return Contest(
        points,
        fresh=True,
        instances=design.instances(search, len(points), surrogate.shares),
        favourites=[known[row] for row in chosen],
        state=surrogate.state,
    )


def _polished(surrogate: Surrogate, points: np.ndarray, frame: pareto.Frame) -> np.ndarray:
    """The points that would be chosen if all near these had been tested."""
    search = surrogate.search
    for _ in range(_POLISHES):
        pool = sampling.distinct(search, np.vstack([points, sampling.mutants(search, points, _SAMPLE)]))
        low, means, high, deviations = surrogate.bounds(pool, 1)
        means[:, : len(frame.ideal)] += frame.ranges * surrogate.failure_costs(pool, means, frame)
        points = pool[
            selection.choose(search.history, Predictions(means, (high - low) / 2, deviations), on=frame)
        ]
    return points


class Directions:
    """One for each of `count` tests. It leads from the hypervolume's reference point to the front."""

    def __init__(self, surrogate: Surrogate, known: Predictions, chosen: list[int], count: int) -> None:
        self._surrogate, search = surrogate, surrogate.search
        history, rng = search.history, search.rng
        self._frame, self._spreads = selection.frame(history, known), selection.spreads(known.means)
        self._errors = np.median(known.errors[chosen], axis=0)
        size = len(history.setup.objectives)
        members = self._frame.scaled(known.means[chosen, :size])[
            np.resize(rng.permutation(len(chosen)), count)
        ]
        near = members + _JITTER * rng.standard_normal((count, size))
        anywhere = pareto.REFERENCE * (1 - rng.dirichlet(np.full(size, _CONCENTRATION), count))
        kinds = rng.random((count, 1))
        ways = (pareto.REFERENCE - np.where(kinds < _AT_MEMBERS, near, anywhere)).clip(min=0.03)
        # The front may go on beyond its known ends, so some directions heed one objective alone.
        alone = np.eye(size)[rng.integers(size, size=count)]
        self._weights = np.where(kinds > 1 - _ALONE, alone, ways.max(1, keepdims=True) / ways)

    def picks(self, known: np.ndarray) -> np.ndarray:
        """A point for each direction, all distinct."""
        search, count = self._surrogate.search, len(self._weights)
        points = self._promising(known)
        if not len(points):
            return points
        spreads = np.resize(search.rng.permutation(_SPREADS), count)
        draws = self._surrogate.draws(points, spreads)
        scores = self._scores(points, draws, draws, self._surrogate.bounds(points, 0)[3])
        picks: list[int] = []
        for row in scores[: len(points)]:
            row[picks] = np.inf
            picks.append(int(row.argmin()))
        return points[picks]

    def scores(self, points: np.ndarray, kappa: float) -> np.ndarray:
        """A row for each direction, with the best that each point can be hoped to be."""
        low, _, high, deviations = self._surrogate.bounds(points, kappa)
        return self._scores(points, low[None], high[None], deviations)

    def _scores(
        self, points: np.ndarray, low: np.ndarray, high: np.ndarray, deviations: np.ndarray
    ) -> np.ndarray:
        history, size = self._surrogate.search.history, len(self._frame.ideal)
        setup = history.setup
        scaled = self._frame.scaled(low[..., :size]) + self._surrogate.failure_costs(points, low, self._frame)
        scores = pareto.chebyshev(scaled - pareto.REFERENCE, self._weights[:, None])
        margins = selection.margins(history, Predictions(deviations, self._errors, deviations))
        missed = selection.violations(history, low, high, margins).clip(min=0)
        units = self._spreads[[setup.needed.index(requirement.name) for requirement in setup.requirements]]
        return scores + _INFEASIBLE * (missed / units).sum(-1)

    def _promising(self, known: np.ndarray) -> np.ndarray:
        """Three generations of an evolution on the models, and then its best points in each direction."""
        search, rng = self._surrogate.search, self._surrogate.search.rng
        is_exact = search.history.setup.deterministic
        pool, scores = known, self._both_scores(known)
        for generation in range(3):
            parents = pool[_best(scores, max(12, len(scores)))]
            others = (
                rng.random((_SAMPLE // 5, len(search.space)))
                if not generation
                else sampling.crossed(search, parents, _SAMPLE // 5)
            )
            children = sampling.distinct(
                search, np.vstack([others, sampling.mutants(search, parents, _SAMPLE)])
            )
            pool, scores = np.vstack([pool, children]), np.hstack([scores, self._both_scores(children)])
        best = pool[_best(scores, len(pool) if is_exact else _MOST_POINTS)]
        return sampling.distinct(search, best, is_exact)[:_MOST_POINTS]

    def _both_scores(self, points: np.ndarray) -> np.ndarray:
        low, means, high, deviations = self._surrogate.bounds(points, _KAPPA)
        sides = (means, means), (low, high)
        return np.vstack([self._scores(points, a[None], b[None], deviations) for a, b in sides])


def _best(scores: np.ndarray, count: int) -> list[int]:
    """Columns: the best of each row, then the second best of each, and so on."""
    return list(dict.fromkeys(np.argsort(scores, axis=1, kind="stable")[:, :count].T.ravel().tolist()))[
        :count
    ]
