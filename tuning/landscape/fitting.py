"""Fits the model on one scale, within limits that keep a large study as quick as one of 1,000 vectors."""

import numpy as np

from tuning.landscape.anova import AnovaKriging
from tuning.landscape.observations import Observations
from tuning.landscape.scales import Scale
from tuning.landscape.shifts import shifts

_MOST_VECTORS = 1_000  # in a model
_WORK = 250_000  # vectors^2 * features in a trial fit of the kernel; the final fit gets four times as much
_FOLDS = 3
_SLACK = 0.25  # A penalty is no measurement. Made to meet it exactly, the model would ring around the cliff.


def representatives(seen: Observations) -> np.ndarray:
    """The vectors to model, in an order of which every start is a fair sample.

    It takes turns between the vector furthest from those taken, which covers the space, and one drawn in
    proportion to its tests, which follows the crowd. Values play no part, so they are not biased.
    """
    lots = np.random.default_rng(0).exponential(size=len(seen.points)) / seen.counts
    distances, order = np.full(len(lots), np.inf), []
    for turn in range(min(len(lots), _MOST_VECTORS)):
        order.append(vector := distances.argmax() if turn % 2 else lots.argmin())
        distances = np.minimum(distances, ((seen.points - seen.points[vector]) ** 2).sum(1))
        lots[vector], distances[vector] = np.inf, -1
    return np.array(order)


class Fit:
    """The vectors' means on a scale, free of what instances and seeds add, and a trial model of them."""

    def __init__(self, seen: Observations, scale: Scale, features: np.ndarray, members: np.ndarray) -> None:
        self.scale, self.shifts = scale, shifts(seen, scale.scaled)
        self.values = scale.scaled - self.shifts.instances[seen.instances] - self.shifts.seeds
        means = seen.means(self.values)
        squares = np.bincount(seen.vectors, (self.values - means[seen.vectors]) ** 2)
        slack = _SLACK * seen.means(seen.failed)
        self.means, self._slopes = means[members], seen.means(scale.slopes)[members]
        self._data = features[members], self.means, seen.counts[members], squares[members], slack[members]
        self._size = max(100, int((_WORK / max(1, features.shape[1])) ** 0.5))
        self._kernel: list[float] | None = None

    def score(self) -> float:
        """The mean log density of left-out vectors, on the user's scale, where all scales compare."""
        model = self._model(2 * self._size, None, np.arange(len(self.means))[: self._size], steps=30)
        self._kernel = model.kernel
        predicted, deviations = model.left_out()
        errors = (self.means[: len(predicted)] - predicted) / deviations
        return float((self._slopes[: len(predicted)] - np.log(deviations) - errors**2 / 2).mean())

    def cross_validate(self) -> np.ndarray:
        """Each mean as predicted from the others, by a kernel that was also fitted without it."""
        folds, predicted = np.arange(len(self.means)) % _FOLDS, np.empty(len(self.means))
        for fold in range(_FOLDS):
            model = self._model(len(folds), None, np.flatnonzero(folds != fold)[: self._size], steps=25)
            predicted[folds == fold] = model.left_out()[0][folds == fold]
        return predicted

    def final(self) -> AnovaKriging:
        count = len(self.means)
        return self._model(count, self._kernel, np.arange(count)[: 2 * self._size], steps=40)

    def _model(self, count: int, kernel: list[float] | None, fitted: np.ndarray, steps: int) -> AnovaKriging:
        features, means, counts, squares, slack = (array[:count] for array in self._data)
        return AnovaKriging(features, means, counts, squares, slack, kernel, fitted, steps)
