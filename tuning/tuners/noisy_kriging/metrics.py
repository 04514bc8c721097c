"""The surrogates of all the metrics that steer a study with several objectives or with requirements."""

from collections.abc import Sequence

import numpy as np

from tuning.core import selection, training
from tuning.core.selection import Predictions
from tuning.models import pareto, transforms
from tuning.models.kriging import draws, features
from tuning.models.surrogate import Surrogate
from tuning.planning.protocols import Search
from tuning.tuners.noisy_kriging import fitting

_FAILURE = 2.0  # front ranges that a failure costs in the search, if it has no penalty


class Metrics:
    """A test fails for all metrics at once. So they share a failure rate, and model the other tests."""

    def __init__(self, search: Search) -> None:
        self.search, processes = search, fitting.next_state(search)
        self.state, self.models = {"processes": processes}, list[Surrogate]()
        for name in search.settings.needed:
            rows = fitting.seen(search, name)
            utility = training.utility_of(search.observations.of(name))._replace(
                transforms=transforms.general
            )
            process = fitting.of_metric(search, name, rows[~rows.failed & ~rows.censored], utility, processes)
            self.models.append(Surrogate(process, None, utility))
        rows = fitting.seen(search, search.settings.objective)
        self._failures = fitting.of_failures(search, rows, rows.failed | rows.timed_out, processes)

    @property
    def influences(self) -> np.ndarray:
        """Each instance has the largest influence that it has on any metric."""
        rows, largest = self.models[0].rows, np.zeros(len(self.search.settings.all_instances) or 1)
        for model in self.models:
            np.maximum.at(largest, model.rows.indices, model.influences)
        return largest[rows.indices]

    def bounds(self, points: np.ndarray, kappa: float) -> np.ndarray:
        """Losses `kappa` standard errors below the posterior mean, at it and above; then deviations."""
        inputs, columns = features(self.search.space, points), []
        for model in self.models:
            predicted, smearing = model.with_deviations(inputs), model.smearing
            losses = predicted.losses(kappa * predicted.deviations[:, None] * [[-1], [0], [1]])
            columns.append([*losses, np.interp(predicted.latent, smearing.nodes, smearing.deviations)])
        return np.moveaxis(np.array(columns), 0, -1)

    def predict(self, candidates: Sequence[int]) -> Predictions:
        search = self.search
        points = np.array([search.candidates[number].point for number in candidates])
        low, means, high, deviations = self.bounds(points, 1)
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
            errors = draws(model.covariances(inputs), len(spreads), self.search.rng)
            columns.append(model.predict(inputs).losses([(spreads * errors).T]))
        return np.stack(columns, axis=-1)

    def failure_costs(
        self, points: np.ndarray, losses: np.ndarray, frame: pareto.Frame
    ) -> np.ndarray | float:
        """What failures add to the objectives among `losses`, on the frame's scale."""
        if self._failures is None:
            return 0.0
        search = self.search
        rates = self._failures.scores(features(search.space, points)).clip(0, 1)
        aims = [search.observations.of(objective.name) for objective in search.settings.objectives]
        prices = np.array([view.settings.loss(view.settings.price) for view in aims])  # NaN without a penalty
        costs = np.nan_to_num((prices - losses[..., : len(aims)]) / frame.ranges, nan=_FAILURE)
        return rates[:, None] * costs.clip(max=10 * _FAILURE)
