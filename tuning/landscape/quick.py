"""The landscape's model, cut down so that a summary can afford it: fewer vectors, and screened parameters."""

import dataclasses
from collections import Counter

import numpy as np

from tuning._base.records import Params
from tuning.core.result import ResultData
from tuning.landscape.observations import Observations
from tuning.landscape.surface import Surface
from tuning.models import kriging
from tuning.space import Real, Space

_MOST_VECTORS = 250  # in the model
_MOST_SCREENED = 1_000  # vectors from which features are selected
_MOST_FEATURES = 16


class QuickModel:
    """Of many features, it keeps those that show an effect. One more stands for all the rest: their
    distance from the best vector. So many small effects still count, though the model cannot name them.
    """

    def __init__(self, result: ResultData) -> None:
        self._space, self._kept = result.space, None
        best = self._space.encode(result.best)[None]
        self._best = kriging.features(self._space, best)[0]
        setup, data = result.setup, _sample(result, _MOST_VECTORS)
        if len(self._best) > _MOST_FEATURES:
            many = _sample(result, _MOST_SCREENED)
            features = kriging.features(self._space, many.points)
            self._kept = forward_selection(features, many.means(_ranks(many)), _MOST_FEATURES - 1)
            self._furthest = self._distances(features).max() or 1.0
            data = dataclasses.replace(data, points=self._reduced(data.points))
            columns = Space({str(column): Real(0, 1) for column in range(data.points.shape[1])})
            setup = dataclasses.replace(setup, space=columns)
        self._surface = Surface(setup, data)
        self.found, self.to_loss = self._surface.quality.found, self._surface.to_loss

    def samples(self, points: np.ndarray) -> np.ndarray:
        """A row for each point: its latent mean, then its value in each sample from the posterior."""
        return self._surface.samples(self._reduced(points))

    def at(self, vectors: list[Params]) -> np.ndarray:
        """As `samples`, for vectors."""
        return self.samples(np.array([self._space.encode(params) for params in vectors]))

    def deviations(self, points: np.ndarray) -> np.ndarray:
        """The latent standard deviations. Unlike the samples, they include the nugget."""
        return self._surface.predict(self._reduced(points))[1]

    def _reduced(self, points: np.ndarray) -> np.ndarray:
        if self._kept is None:
            return points
        features = kriging.features(self._space, self._space.snap(points))
        rest = np.minimum(self._distances(features) / self._furthest, 1)
        return np.column_stack([features[:, self._kept], rest])

    def _distances(self, features: np.ndarray) -> np.ndarray:
        return np.delete((features - self._best) ** 2, self._kept or [], axis=1).sum(1)


def _sample(result: ResultData, size: int) -> Observations:
    """The tests of the best, the defaults, and vectors that are drawn in proportion to their tests."""
    counts = Counter(test.candidate for test in result.tests)
    numbers = np.array(list(counts))
    keys = np.random.default_rng(0).exponential(size=len(counts)) / list(counts.values())
    history = result.history
    drawn = {
        *numbers[keys.argsort()[:size]].tolist(),
        *history.enter([result.best])[0],
        *history.default_numbers,
    }
    return Observations.of(history, [test for test in result.tests if test.candidate in drawn])


def _ranks(data: Observations) -> np.ndarray:
    """For each test, the share of its instance's tests that are better. Capped ones count as the worst."""
    losses, ranks = np.where(data.capped, np.inf, data.losses), np.empty(len(data.losses))
    for instance in np.unique(data.instances):
        own = losses[data.instances == instance]
        ranks[data.instances == instance] = (np.searchsorted(np.sort(own), own) + 0.5) / len(own)
    return ranks


def forward_selection(features: np.ndarray, values: np.ndarray, most: int) -> list[int]:
    """The features whose linear or square term helps to explain the values, by stepwise regression.

    It stops where the best of p terms has a squared t statistic below 2 log p, as that of pure noise would
    (the risk inflation criterion).
    """
    centred = features - features.mean(0)
    terms = np.hstack([centred, centred**2 - (centred**2).mean(0)])
    residuals, kept = values - values.mean(), set[int]()
    for step in range(len(values) // 4):
        sizes = (terms**2).sum(0)
        gains = np.where(sizes > 1e-9, (residuals @ terms) ** 2 / np.maximum(sizes, 1e-9), 0)
        term = int(gains.argmax())
        noise = max((residuals @ residuals - gains[term]) / (len(values) - step - 2), 1e-12)
        if len(kept) == most or gains[term] <= 2 * np.log(len(gains)) * noise:
            break
        kept.add(term % features.shape[1])
        direction = terms[:, term] / np.sqrt(sizes[term])
        residuals = residuals - direction * (direction @ residuals)
        terms -= np.outer(direction, direction @ terms)
    return sorted(kept)
