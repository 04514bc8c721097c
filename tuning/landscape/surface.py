"""The response surface: the surrogate of all of a study's tests, with intervals and samples at any point.

Where the tests show no effect, it is the surrogate in which no parameter matters.
"""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from tuning._base.errors import TuningError
from tuning.core import failures, training
from tuning.landscape import quality
from tuning.models import kriging, surrogate
from tuning.models.failure_rates import FailureRates, outcomes
from tuning.models.failure_tree import is_intermittent
from tuning.models.kernel import Kernel
from tuning.models.process import Process
from tuning.models.rows import Rows, group_means
from tuning.models.surrogate import Predicted, Surrogate, Utility
from tuning.models.transforms import VALUES, Transforms, general
from tuning.results.result import ResultData
from tuning.space import cube

Z = 1.96  # standard deviations in each half of a 95% interval

_SAMPLES = 64  # from the posterior, for intervals
_MOST_CELLS = 1_000  # in the process, which bounds the time that a large study takes
_FITTED_ROWS, _STEPS = 400, 60  # so many rows give theta, in so many steps
_FITTED_REPEATS = 5  # of one vector among those, or the winner's many tests would set the noise everywhere


class Surface:
    """`tests` and `rows` have all that count. `points` and the like have an entry for each tested vector."""

    @kriging.one_thread
    def __init__(self, result: ResultData) -> None:
        observations = result.observations.of(result.settings.objective, result.settings.maximize)
        self.settings = settings = result.settings
        # Tests on held-out instances measure another utility than the one that was tuned.
        tests = observations.telling(result.tests)
        self.tests = [test for test in tests if test.phase == "search" or not settings.test_instances]
        if all(test.value is None for test in self.tests):
            raise TuningError("There is no landscape yet: no test of this study has given a value.")
        self.rows = rows = training.rows_of(observations, self.tests, settings.price is not None)
        self.candidates, firsts, self.vectors = np.unique(
            rows.candidates, return_index=True, return_inverse=True
        )
        self.points = rows.points[firsts]
        self.params = [observations.candidates[number].params for number in self.candidates]
        self.space = settings.space.prepared(self.params)
        self.held, self.fixed = rows.features[0], np.ptp(rows.features, axis=0) == 0
        self.sample = cube.made_allowed(
            self.space, cube.sobol(256, len(self.space)), np.random.default_rng(0)
        )

        winner = result.history.candidates.enter([result.best])[0] if result.best else []
        modelled = representatives(rows, [*winner, *settings.default_numbers])
        process, utility, self._explained, found = self._fit(
            modelled[~modelled.failed], training.utility_of(observations)
        )
        rates = self._fit_failures(modelled, failures.has_pattern(observations))
        self.found = found or (rates is not None and bool(rates.posterior.kernel.signal))
        self.model = model = Surrogate(process, rates, utility)
        posterior = model.posterior
        # Each test's latent value on an average instance and seed.
        self._values = model.completed - posterior.effects + posterior.levels.mean()
        self.spread = float(self._by_vector(self._values).std())
        margin = np.inf if model.transform.name.startswith(VALUES) else 0.0
        self._range = self._values.min() - margin, self._values.max() + margin
        # The tests of a deterministic target have no noise. What looks like it is too rugged to predict.
        self.nugget = posterior.noise / len(model.rows.indices) if settings.deterministic else 0.0
        self._limits: dict[int | None, tuple[float, float]] = {}

    def _fitted(self, rows: Rows, suitable: Transforms, signal: float = 1.0) -> Process:
        kernel = dataclasses.replace(
            Kernel.of(self.space, rows.features, self.settings.defaults), signal=signal
        )
        return surrogate.fit(
            Process(rows, kernel), suitable, _to_fit(rows), _STEPS if signal else _STEPS // 3
        )

    def _fit(self, rows: Rows, utility: Utility) -> tuple[Process, Utility, float, bool]:
        """The values' process, the utility with its transform, the R^2, and whether any effect is found."""
        if quality.all_tied(rows) or self.fixed.all():
            return self._fitted(rows, utility.transforms, signal=0), utility, 0.0, False
        process = self._fitted(rows, utility.transforms)
        transform = surrogate.likeliest(process, utility.transforms)
        utility = utility._replace(transforms=lambda _: [transform])
        flat = Surrogate(self._fitted(rows, utility.transforms, signal=0), None, utility)
        explained, found = quality.cross_validated(process.kernel, flat, _to_fit(rows))
        # In a small space most vectors have been tested, and nothing needs predicting.
        tested = {point.round(9).tobytes() for point in self.points}
        if np.mean([point.round(9).tobytes() in tested for point in self.space.snap(self.sample)]) >= 0.5:
            values = flat.posterior.expected - flat.posterior.effects
            found = found or self.settings.deterministic or quality.means_differ(rows, values)
        return process if found else flat.posterior.process, utility, explained, found

    def _fit_failures(self, rows: Rows, has_pattern: bool) -> FailureRates | None:
        """Without a pattern they count everywhere alike, unless repeats show that others never fail."""
        if not rows.failed.any():
            return None
        rates = FailureRates(self._fitted(known := outcomes(rows, rows.failed), general))
        if has_pattern or rates.has_pattern:
            return rates.calibrated()
        return (
            FailureRates(self._fitted(known, general, signal=0))
            if is_intermittent(rows.failed, rows.candidates)
            else None
        )

    @cached_property
    def quality(self) -> quality.Quality:
        coverage = float(self.known(self.deviations(self.sample)).mean())
        counts = len(self.points), len(self.rows), int(self.rows.capped.sum())
        return quality.Quality(self.found, self._explained, coverage, self.model.transform.name, *counts)

    # The tested vectors.

    def _by_vector(self, values: np.ndarray) -> np.ndarray:
        return group_means(np.unique(self.model.rows.candidates, return_inverse=True)[1], values)

    def tested(self, at_least: bool = False) -> np.ndarray:
        """Each vector's loss by its own tests. With `at_least`, a capped test counts as its limit."""
        model, rows = self.model, self.rows
        values = self._values + (model.transform.values - model.completed if at_least else 0)
        losses = np.full(len(self.points), model.utility.price)
        smearing, worked = model.smearing, np.searchsorted(self.candidates, np.unique(model.rows.candidates))
        losses[worked] = np.interp(self._by_vector(values), smearing.nodes, smearing.table)
        return losses + group_means(self.vectors, rows.failed) * (model.utility.price - losses)

    # Predictions at points of the unit cube.

    @kriging.one_thread
    def predict(self, points: np.ndarray, instance: int | None = None) -> Predicted:
        return self.model.predict(self._features(points), instance)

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
        predicted, errors = self.model.predict(features), np.zeros((2, 1 + _SAMPLES, len(points)))
        for row, of in zip(errors, self._errors, strict=False):
            row[1:] = of(features).T
        latent, rates = predicted.latent + errors[0], predicted.rates(errors[1])
        if clipped:
            errors[0] = latent.clip(*self._range) - predicted.latent
        latent += rates * (self._values.max() + self.spread - latent)
        return Samples(
            latent.T, predicted.losses(errors).T, predicted.without_failures(errors[0, 0]), predicted.rates()
        )

    @cached_property
    def _errors(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        """Of the latent values and of any scores of failures, in each sample."""
        model, rng = self.model, np.random.default_rng(0)
        anchors = np.unique(np.vstack([model.rows.features, self._features(self.sample[:128])]), axis=0)
        parts = [(model.posterior, model.mixture())]
        parts += [(model.failures.posterior, model.failures.mixture)] if model.failures else []
        return [posterior.sample_errors(anchors, mixture, _SAMPLES, rng) for posterior, mixture in parts]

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


def _to_fit(rows: Rows) -> np.ndarray:
    """The places of the first rows, with only a few of each vector if that leaves enough."""
    _, firsts, vectors = np.unique(rows.candidates, return_index=True, return_inverse=True)
    is_spare = np.arange(len(rows)) - firsts[vectors] >= _FITTED_REPEATS
    return np.argsort(is_spare, kind="stable")[: np.clip(np.count_nonzero(~is_spare), 100, _FITTED_ROWS)]


def representatives(rows: Rows, first: list[int]) -> Rows:
    """The rows to model, ordered by vector so that the first n are a fair sample for any n.

    After the `first` candidates, it alternates between the vector furthest from those taken, which covers the
    space, and one drawn in proportion to its tests, which follows the search. Values play no part, so they
    are not biased.
    """
    numbers, firsts, vectors, counts = np.unique(rows.candidates, True, True, True)
    keys, points = np.random.default_rng(0).exponential(size=len(numbers)) / counts, rows.points[firsts]
    keys[np.isin(numbers, first)] = 0  # The lowest is drawn first.
    distances, turns = np.full(len(keys), np.inf), np.full(len(keys), len(keys))
    for turn in range(min(len(keys), _MOST_CELLS)):
        vector = distances.argmax() if turn % 2 and turn > len(first) else keys.argmin()
        distances = np.minimum(distances, cdist(points[[vector]], points, "sqeuclidean")[0])
        keys[vector], distances[vector], turns[vector] = np.inf, -1, turn
    rows = rows[np.argsort(turns[vectors], kind="stable")]
    is_new = np.zeros(len(rows), dtype=bool)
    is_new[np.unique(rows.cells, return_index=True)[1]] = True
    return rows[np.cumsum(is_new) <= _MOST_CELLS]
