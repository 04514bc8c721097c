"""The models of all the metrics that steer a study with several objectives or with requirements."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tuning.core import selection
from tuning.core.selection import Predictions
from tuning.models import pareto
from tuning.models.kriging import features
from tuning.planning.protocols import Search
from tuning.tuners.noisy_kriging import design
from tuning.tuners.noisy_kriging.metric_model import MetricModel
from tuning.tuners.noisy_kriging.model import REFIT_GROWTH
from tuning.tuners.noisy_kriging.rows import Rows

_FAILURE = 2.0  # front ranges that a failure costs in the search, if it has no penalty


class Surrogate:
    """The models of the needed metrics, fitted to the tests that worked, and one of whether a test fails."""

    def __init__(self, search: Search) -> None:
        settings = search.settings
        self.search = search
        self.seen = Rows.of(search, search.observations.of(settings.objective))
        self._old: Any = search.state if "models" in (search.state or ()) else {"fitted": 0, "models": {}}
        self._refit = len(search.observations.seen) >= REFIT_GROWTH * self._old["fitted"]
        fitted = len(search.observations.seen) if self._refit else self._old["fitted"]
        self.state: Any = {"fitted": fitted, "models": {}}
        self.models = [self._of_metric(name) for name in settings.needed]
        self.failures = None
        if self.seen.failed.any():
            self.failures = self._fit("", dataclasses.replace(self.seen, losses=1.0 * self.seen.failed), None)

    def _of_metric(self, name: str) -> MetricModel:
        search = self.search
        view, worked = search.observations.of(name), self.seen.worked()
        tests = (search.observations.tests[number] for number in worked.numbers.tolist())
        losses = [view.settings.loss(search.settings.measure(test, name)) for test in tests]
        rows = dataclasses.replace(worked, losses=np.array(losses))
        has_disagreed = self._old["models"].get(name, {}).get("agreement") == 0
        if self.earlier is not None and (self._refit or not has_disagreed):
            known = (search.earlier.rows[place] for place in self.earlier.numbers.tolist())
            losses = [view.settings.loss((row.metrics or {}).get(name, row.value)) for row in known]
            earlier = dataclasses.replace(self.earlier, losses=np.array(losses))
            model = self._fit(name, rows.followed_by(earlier, self.search), view.settings.loss_quantile)
            if not (has_disagreed := model.agreement == 0):
                return model
        model = self._fit(name, rows, view.settings.loss_quantile)
        self.state["models"][name] |= {"agreement": 0} if has_disagreed else {}
        return model

    @cached_property
    def earlier(self) -> Rows | None:
        rows = self.search.earlier.rows
        earlier = Rows.earlier(self.search).worked() if rows else None
        return earlier if earlier is not None and len(earlier.losses) else None

    @property
    def with_shares(self) -> Rows:
        """The rows that worked. Each instance has the largest share that it has of any metric's mean."""
        shares = np.max([model.shares for model in self.models], axis=0)
        return dataclasses.replace(self.seen.worked(), shares=shares / shares.sum())

    def _fit(self, key: str, rows: Rows, quantile: float | None) -> MetricModel:
        old, search = self._old["models"].get(key, {}), self.search
        rng = search.rng if self._refit or not old else None
        model = MetricModel(rows, quantile, design.anchor(search), old, rng)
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
        search = self.search
        points = np.array([search.candidates[number].point for number in candidates])
        low, means, high, deviations = self.bounds(points, 1, np.array(candidates))
        predictions = Predictions(means, (high - low) / 2, deviations)
        predictions = selection.with_failures(search.observations, candidates, predictions)
        counts = np.array([len(search.candidates[number].losses) for number in candidates])
        if (rows := search.observations.pairs.is_exact(counts)).any():  # Those need no model.
            of_tests = Predictions.of_tests(search.observations, candidates)
            for ours, exact in zip(predictions, of_tests, strict=True):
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
        search, inputs = self.search, features(self.search.space, points)
        rates = self.failures.to_loss(self.failures.predict(inputs)[0]).clip(0, 1)
        aims = [search.observations.of(objective.name) for objective in search.settings.objectives]
        prices = np.array([view.settings.loss(view.settings.price) for view in aims])  # NaN without a penalty
        costs = np.nan_to_num((prices - losses[..., : len(aims)]) / frame.ranges, nan=_FAILURE)
        return rates[:, None] * costs.clip(max=10 * _FAILURE)
