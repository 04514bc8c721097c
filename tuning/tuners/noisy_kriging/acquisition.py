"""The next vectors, by a lower confidence bound."""

import dataclasses
from typing import NamedTuple

import numpy as np

from tuning.models.basins import Basin
from tuning.models.kriging import features
from tuning.models.surrogate import Predicted, Surrogate
from tuning.planning.protocols import Search
from tuning.tuners.noisy_kriging import design, sampling
from tuning.tuners.noisy_kriging.costs import Costs

_KAPPA = 3.2  # standard deviations in the lower confidence bound
_LAST_KAPPA = 1.2  # It falls to this when time is tuned, since bold vectors get stopped and teach little.
_SAMPLE = 120  # points scored in each generation, for a batch of up to 40
_MOST_VECTORS = 100  # that a batch needs, if they can be repeated
_MOST_OUT = 128  # the latest tests out that are allowed for, since the cost is cubic in them
CAUTION = 0.5  # standard deviations added to the mean, when a vector is to be named the best


class Acquisition(NamedTuple):
    """The surrogate's utility at points of the unit cube, with charges for risky or costly tests."""

    search: Search
    model: Surrogate
    costs: Costs | None = None
    cost_weight: float = 0.0  # what is added to the latent value for each unit of log(time)
    basin: Basin | None = None  # to which the points are confined

    @property
    def kappa(self) -> float:
        last = _LAST_KAPPA if self.search.settings.timed else _KAPPA
        return _KAPPA + (last - _KAPPA) * design.progress(self.search)

    def predict(self, points: np.ndarray) -> Predicted:
        inputs = features(self.search.space, points)
        return self._charged(self.model.with_deviations(inputs), inputs)

    def ranked(self) -> np.ndarray:
        """The places of the model's rows, the best predicted first."""
        return np.argsort(
            self._charged(self.model.predict_rows(), self.model.rows.features).losses(), kind="stable"
        )

    def bounds(self, points: np.ndarray) -> np.ndarray:
        """Three rows: the lower confidence bound, the mean, and the cautious estimate."""
        predicted = self.predict(points)
        return predicted.losses(predicted.deviations[:, None] * [[-self.kappa], [0], [CAUTION]])

    def _charged(self, predicted: Predicted, inputs: np.ndarray) -> Predicted:
        charges = self.cost_weight * self.costs.logarithms(inputs) if self.costs else 0.0
        # The lower bound lets a failure's price count only once the risk is proven. Until then it counts as a
        # poor value.
        charges += predicted.scores.clip(0, 1) * (self.model.transform.values.max() + 1 - predicted.latent)
        return dataclasses.replace(predicted, latent=predicted.latent + charges)


def batch(acquisition: Acquisition, size: int, failed: np.ndarray, explorers: int) -> list[design.Pick]:
    """Up to `size` tests: of the best predicted point, `explorers` that ignore the model, and the points of
    lowest bound. `failed` has the points of the tests that failed.
    """
    search, rng = acquisition.search, acquisition.search.rng
    vectors = max(min(size, _MOST_VECTORS), size // design.most_repeats(search))
    known = acquisition.model.rows.points[acquisition.ranked()]
    pool = _evolve(acquisition, known, _SAMPLE * (1 + vectors // 40))
    reserved = np.vstack([pool.best(1, _CAUTIOUS), sampling.redrawn(search, known, explorers)])
    hopeful = pool.hopeful(80 + vectors)
    if not search.observations.pairs.is_random:  # The best points may all have been tested.
        anywhere = Pool.of(acquisition, rng.random((_SAMPLE, len(search.space))))
        hopeful = np.vstack([hopeful, anywhere.best(size + 20, _LOWER)])
    return _fill(acquisition, reserved, hopeful, size, failed)


def batch_within(basin: Basin, acquisition: Acquisition, size: int, failed: np.ndarray) -> list[design.Pick]:
    """The same within a basin, and without explorers."""
    pool = _evolve(
        acquisition._replace(basin=basin), acquisition.model.rows.points[basin.members], _SAMPLE // 2
    )
    return _fill(acquisition, pool.best(1, _CAUTIOUS), pool.hopeful(20 + size), size, failed)


def _fill(
    acquisition: Acquisition, reserved: np.ndarray, hopeful: np.ndarray, size: int, failed: np.ndarray
) -> list[design.Pick]:
    """The `reserved` points, then the `hopeful` ones with the lowest confidence bound in turn."""
    search, model = acquisition.search, acquisition.model
    first = len(sampling.worth_testing(search, reserved))
    points = sampling.worth_testing(search, np.vstack([reserved, hopeful]))
    if not (count := len(points)):
        return []
    posterior, tests = model.posterior, search.observations.tests
    out = dict.fromkeys(tests[number].candidate for number in list(tests.unseen)[-_MOST_OUT:])
    # Whatever a test will give, it shrinks the variance around it by a known amount. So the tests that are
    # out, and then each pick, keep the next picks away. So do failed tests, which would teach nothing again.
    tried = np.vstack([points, *(search.candidates[n].point for n in out), failed[-_MOST_OUT:]])
    joint, predicted = model.covariances(features(search.space, tried)), acquisition.predict(points)
    noise = (posterior.noise + posterior.own_variance) / search.tests_per_vector
    across, among = joint[count:, :count], joint[count:, count:] + noise * np.eye(len(tried) - count)
    covariance = joint[:count, :count] - across.T @ np.linalg.solve(among, across)
    repeats, most, kappa = dict[int, int](), design.most_repeats(search), acquisition.kappa
    while len(repeats) < count and size > 0:
        # Use the variance of f(x) - f(x*), x* being the first point. It is small near x*, which spreads
        # the batch.
        variances = np.diag(covariance) + (covariance[0, 0] - 2 * covariance[0]) * bool(first)
        bounds = predicted.losses(
            (-kappa * np.sqrt(np.maximum(variances, 0)), -kappa * predicted.deviations[1])
        )
        bounds[list(repeats)] = np.inf
        pick = len(repeats) if len(repeats) < first else int(np.argmin(bounds))
        # Repeats on one instance are worth their cost until their mean is as sure as the prediction there.
        unknown = max(covariance[pick, pick], 1e-12) + posterior.own_variance
        repeats[pick] = int(np.clip(posterior.noise / unknown, 1, min(most, size)))
        size -= repeats[pick]
        of_mean = noise - posterior.noise * (1 - 1 / repeats[pick])
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + of_mean))
    return [design.Pick(points[place], tests) for place, tests in repeats.items()]


_LOWER, _MEAN, _CAUTIOUS = range(3)  # the rows of `Acquisition.bounds`


class Pool(NamedTuple):
    """Distinct, allowed points with their bounds."""

    points: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, acquisition: Acquisition, points: np.ndarray) -> "Pool":
        points = sampling.distinct(acquisition.search, points)
        if acquisition.basin is not None:
            inputs = features(acquisition.search.space, points)
            points = points[acquisition.basin.contains(acquisition.model, inputs)]
        return cls(points, acquisition.bounds(points))

    def best(self, count: int, by: int) -> np.ndarray:
        return self.points[np.argsort(self.bounds[by], kind="stable")[:count]]

    def hopeful(self, count: int) -> np.ndarray:
        """Neighbours in the order of their bounds are often near copies, so every second one is enough."""
        return np.vstack([self.best(2 * count, _LOWER)[::2], self.best(20, _MEAN)])


def _evolve(acquisition: Acquisition, known: np.ndarray, count: int) -> Pool:
    """Three generations of an evolution on the model, from the ten best known points and from anywhere."""
    search, rng = acquisition.search, acquisition.search.rng
    mutants = sampling.mutants(search, known[:10], count)
    pool = Pool.of(acquisition, np.vstack([known[:10], mutants, rng.random((count // 5, len(search.space)))]))
    for _ in range(2):
        parents = np.vstack([pool.best(3, _MEAN), pool.best(6, _LOWER)])
        crossed = sampling.crossed(search, parents, count // 5)
        children = Pool.of(
            acquisition, np.vstack([crossed, sampling.mutants(search, parents, 3 * count // 5)])
        )
        pool = Pool(np.vstack([pool.points, children.points]), np.hstack([pool.bounds, children.bounds]))
    return pool
