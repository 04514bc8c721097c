"""The landscape's model, cut down so that a summary can afford it: fewer vectors, and screened parameters.

The whole model takes 2 to 6 times as long on 1,000 to 10,000 tests, and calls small effects idle. Where each
of 60 parameters mattered alike, `changes` on it gave up 65 to 76% of the gain. This one says it cannot tell.
"""

import dataclasses
from collections import Counter
from itertools import zip_longest

import numpy as np

from tuning._base.records import Params
from tuning.landscape.screening import forward_selection
from tuning.landscape.surface import Surface
from tuning.landscape.training_data import TrainingData
from tuning.models import kriging
from tuning.results.result import ResultData
from tuning.space import Real, Space

_MOST_VECTORS = 250  # in the model
_MOST_SCREENED = 1_000  # vectors from which features are selected
_MOST_FEATURES = 16


class QuickModel:
    """Of many features, it keeps those that show an effect. One more is the squared distance
    from the best vector. So many small effects still count, though the model cannot name them.
    """

    def __init__(self, result: ResultData) -> None:
        self._space, self._kept = result.space, None
        self.is_complete = True  # whether it has room for every feature that shows an effect
        best = self._space.encode(result.best)[None]
        self._best = kriging.features(self._space, best)[0]
        # The model needs no forbidden rules, and tight ones would make it slow to find random vectors.
        modelled, data = Space(self._space), _sample(result, _MOST_VECTORS)
        if len(self._best) > _MOST_FEATURES:
            many = _sample(result, _MOST_SCREENED)
            features = kriging.features(self._space, many.points)
            # Ranks show what sets the good vectors apart, and values what made the poor ones poor.
            responses = map(many.means, _by_instance(many))
            selected = [forward_selection(features, response, _MOST_FEATURES) for response in responses]
            in_turn = (one for pair in zip_longest(*selected) for one in pair if one is not None)
            self._kept = list(dict.fromkeys(in_turn))[: _MOST_FEATURES - 1]
            self.is_complete = max(map(len, selected)) < _MOST_FEATURES
            self._furthest = self._distances(features).max() or 1.0
            data = dataclasses.replace(data, points=self._reduced(data.points))
            modelled = Space({str(column): Real(0, 1) for column in range(data.points.shape[1])})
        self._surface = Surface(dataclasses.replace(result.settings, space=modelled), data)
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
        distances = np.minimum(self._distances(features) / self._furthest, 1)
        return np.column_stack([features[:, self._kept], distances])

    def _distances(self, features: np.ndarray) -> np.ndarray:
        return ((features - self._best) ** 2).sum(1)


def _sample(result: ResultData, size: int) -> TrainingData:
    """The tests of the best, the defaults, and vectors that are drawn in proportion to their tests."""
    counts = Counter(test.candidate for test in result.tests)
    numbers = np.array(list(counts))
    keys = np.random.default_rng(0).exponential(size=len(counts)) / list(counts.values())
    history = result.history
    best = history.candidates.enter([result.best])[0]
    drawn = {*numbers[keys.argsort()[:size]].tolist(), *best, *history.settings.default_numbers}
    return TrainingData.of(result.observations, [test for test in result.tests if test.candidate in drawn])


def _by_instance(data: TrainingData) -> np.ndarray:
    """Each test's rank and standardised loss among its instance's tests. Capped ones count as the worst."""
    losses, found = np.where(data.capped, data.losses.max(), data.losses), np.empty((2, len(data.losses)))
    for instance in np.unique(data.instances):
        own = losses[data.instances == instance]
        ranks = (np.searchsorted(np.sort(own), own) + 0.5) / len(own)
        found[:, data.instances == instance] = ranks, kriging.standardise(own)[0]
    return found
