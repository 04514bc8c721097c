"""The response surface: the surrogate's predictions at any point, with their intervals and samples."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tuning._base.errors import TuningError
from tuning.core import training
from tuning.landscape import fitting, quality
from tuning.models import kriging
from tuning.models.rows import group_means
from tuning.models.surrogate import Predicted
from tuning.models.transforms import LOG, VALUES
from tuning.results.result import ResultData
from tuning.space import cube

Z = 1.96  # standard deviations in each half of a 95% interval

_SAMPLES = 64  # from the posterior, for intervals


class Surface:
    """`tests` has all that count, and `rows` those in the model. `points` has each of their vectors."""

    @kriging.one_thread
    def __init__(self, result: ResultData, stored_fit: dict[str, Any] | None = None) -> None:
        observations = result.observations.of(result.settings.objective, result.settings.maximize)
        self.settings = settings = result.settings
        # Tests on held-out instances measure another utility than the one that was tuned.
        tests = observations.telling(result.tests)
        self.tests = [test for test in tests if test.phase == "search" or not settings.test_instances]
        if all(test.value is None for test in self.tests):
            raise TuningError("There is no landscape yet: no test of this study has given a value.")
        rows = training.rows_of(observations, self.tests, every_failure=settings.price is not None)
        winner = result.history.candidates.enter([result.best])[0] if result.best else []
        self.rows = rows = fitting.representatives(rows, [*winner, *settings.default_numbers])
        numbers, firsts, self.vectors = np.unique(rows.candidates, return_index=True, return_inverse=True)
        self.points, self.params = rows.points[firsts], [observations.candidates[n].params for n in numbers]
        self.space = space = settings.space.prepared(self.params)
        self.held, self.fixed = rows.features[0], np.ptp(rows.features, axis=0) == 0
        self.sample = cube.made_allowed(space, cube.sobol(256, len(space)), np.random.default_rng(0))

        tested = {point.round(9).tobytes() for point in self.points}
        share_tested = np.mean([point.round(9).tobytes() in tested for point in space.snap(self.sample)])
        self.fitted = fitting.fit(observations, rows, bool(share_tested >= 0.5), stored_fit)
        self.model = self.fitted.model
        model, posterior = self.model, self.model.posterior
        self.found = not self.is_flat or bool(model.failures and model.failures.posterior.kernel.signal)
        # Each test's latent value on an average instance and seed.
        self._values = model.completed - posterior.effects + posterior.levels.mean()
        self.spread = float(self._by_vector(self._values).std())
        margin = np.inf if model.transform.name.startswith(VALUES) else 0.0
        self._range = self._values.min() - margin, self._values.max() + margin
        # The tests of a deterministic target have no noise. What looks like it is too rugged to predict.
        self.nugget = posterior.noise / len(model.rows.indices) if settings.deterministic else 0.0
        self._limits: dict[int | None, tuple[float, float]] = {}

    @cached_property
    def quality(self) -> quality.Quality:
        coverage = float(self.known(self.deviations(self.sample)).mean())
        counts = len(self.points), len(self.rows), int(self.rows.capped.sum())
        return quality.Quality(
            self.found, self.fitted.explained, coverage, self.named(self.model.transform.name), *counts
        )

    def named(self, scale: str) -> str:
        """The name of a scale of the losses, for the user. Under the geometric mean, they are logarithms."""
        if not self.settings.geometric or (self.settings.timed and scale == LOG):
            return scale
        return scale.replace(VALUES, LOG).replace("the best", "the best logarithm")

    # The tested vectors.

    def _by_vector(self, values: np.ndarray) -> np.ndarray:
        return group_means(np.unique(self.model.rows.candidates, return_inverse=True)[1], values)

    def tested(self, at_least: bool = False) -> np.ndarray:
        """Each vector's loss by its own tests. With `at_least`, a capped test counts as its limit."""
        model, rows = self.model, self.rows
        values = self._values + (model.transform.values - model.completed if at_least else 0)
        losses = np.full(len(self.points), model.utility.price)
        smearing, worked = model.smearing, np.unique(self.vectors[~rows.failed])
        losses[worked] = np.interp(self._by_vector(values), smearing.nodes, smearing.table)
        return losses + group_means(self.vectors, rows.failed) * (model.utility.price - losses)

    # Predictions at points of the unit cube.

    @kriging.one_thread
    def predict(self, points: np.ndarray, instance: int | None = None) -> Predicted:
        return self.model.predict(self._features(points), instance)

    @kriging.one_thread
    def by_instance(self, points: np.ndarray) -> np.ndarray:
        """A column of latent values for each instance, weighted by its influence on the utility."""
        return self.model.posterior.means(self._features(points)) * self.model.influences

    def deviations(self, points: np.ndarray, instance: int | None = None) -> np.ndarray:
        """The latent standard deviations, less the part that all predictions share."""
        return np.sqrt(np.maximum(self._variances(points, instance) - self.limits(instance)[0], 0))

    @kriging.one_thread
    def _variances(self, points: np.ndarray, instance: int | None) -> np.ndarray:
        variances = self.model.posterior.predict(self._features(points), self.model.mixture(instance))[1]
        features = kriging.features(self.space, self.space.snap(points))
        is_untested = (np.abs(features - self.held)[:, self.fixed] > 1e-9).any(1)
        return variances + self.nugget + (is_untested | self.is_flat) * self.spread**2

    @property
    def is_flat(self) -> bool:
        return not self.model.kernel.signal

    def limits(self, instance: int | None = None) -> tuple[float, float]:
        """The variance that all predictions share, since the study drew only so many seeds; and the deviation
        below which a prediction is *known*, which is little more than at the measured vectors.
        """
        if instance not in self._limits:
            rows = self.model.rows
            measured = rows[np.flatnonzero(~rows.censored)]
            firsts = np.sort(np.unique(measured.candidates, return_index=True)[1])[:100]
            variances = self._variances(measured.points[firsts], instance)
            shared = 0.9 * variances.min()
            at_tests = np.sqrt(np.quantile(variances, 0.9) - shared)
            known_below = np.clip(1.5 * at_tests, 0.15 * self.spread, 0.7 * self.spread)
            self._limits[instance] = float(shared), 0.0 if self.is_flat else float(known_below)
        return self._limits[instance]

    def interval(self, points: np.ndarray, instance: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Three rows of losses: the predictions, and the ends of their 95% intervals. Then `deviations`."""
        deviations, failures = self.deviations(points, instance), self.model.failures
        of_scores = failures.predict(self._features(points))[1] if failures else 0 * deviations
        errors = np.array([np.sqrt(deviations**2 + self.limits(instance)[0]), of_scores])
        return self.predict(points, instance).losses(errors[:, None] * [[0], [-Z], [Z]]), deviations

    def known(self, deviations: np.ndarray, instance: int | None = None) -> np.ndarray:
        """Whether predictions with these standard deviations are nearly as sure as at tested vectors."""
        return deviations < self.limits(instance)[1]

    def certainty(self, deviations: np.ndarray) -> np.ndarray:
        """1 where a prediction is `known`. It falls to 0 at 2.5 times the largest such standard deviation."""
        known_below = self.limits()[1]
        return np.interp(deviations / known_below, [1, 2.5], [1, 0]) if known_below else 0 * deviations

    @kriging.one_thread
    def samples(self, points: np.ndarray, clipped: bool = False) -> "Samples":
        """For averaging, latent values on a log scale can be `clipped` to the tests' range: one extrapolation
        could otherwise dominate once the logarithm is inverted.
        """
        features = self._features(points)
        means, errors = [np.zeros((len(points), 1))] * 2, np.zeros((2, 1 + _SAMPLES, len(points)))
        for part, sample in enumerate(self._samplers):
            means[part], errors[part].T[:, 1:] = sample(features)
        predicted = self.model.predicted(features, means[0], means[1].mean(1), None)
        latent, rates = predicted.latent + errors[0], predicted.rates(errors[1])
        if clipped:
            errors[0] = latent.clip(*self._range) - predicted.latent
        latent += rates * (self._values.max() + self.spread - latent)
        usual = predicted.without_failures(errors[0, 0])
        return Samples(latent.T, predicted.losses(errors).T, usual, predicted.rates())

    @cached_property
    def _samplers(self) -> list[Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]]:
        """Of the latent values, and of any scores of failures."""
        model, rng = self.model, np.random.default_rng(0)
        extra = self._features(self.sample[:128])
        parts = [(model.posterior, model.mixture())]
        parts += [(model.failures.posterior, model.failures.mixture)] if model.failures else []
        return [posterior.sampler(extra, mixture, _SAMPLES, rng) for posterior, mixture in parts]

    def _features(self, points: np.ndarray) -> np.ndarray:
        """A feature that no test has varied is taken to have no effect."""
        return np.where(self.fixed, self.held, kriging.features(self.space, self.space.snap(points)))


class Samples(NamedTuple):
    """A row for each point. The first two have its posterior mean, then its value in each sample."""

    latent: np.ndarray  # on which a failure counts as worse than any value
    losses: np.ndarray
    usual: np.ndarray  # the loss of the tests that do not fail
    failure_rates: np.ndarray


def sampled_interval(samples: np.ndarray) -> np.ndarray:
    """From rows as `Samples` has them, three rows: the means, and their 95% intervals' ends."""
    low, high = np.quantile(samples[:, 1:], [0.025, 0.975], axis=1, method="weibull")
    means = samples[:, 0]
    return np.array([means, np.minimum(low, means), np.maximum(high, means)])
