"""From the model's typical logarithm on each instance to the logarithm of the utility."""

import numpy as np
from scipy.spatial.distance import cdist

from tuning.tuners.noisy_kriging.model import Data, Model
from tuning.tuners.noisy_kriging.observations import Observations
from tuning.tuners.noisy_kriging.risk import Risk

_CLEARLY = 1.3  # a smaller ratio of two plain means is mostly noise


class Belief:
    def __init__(self, seen: Observations, mean: bool, kernel: list[float] | None, refit: bool) -> None:
        data = Data(seen.features, seen.means, seen.weights, seen.batches, seen.mixes)
        # Untested ground is taken to be poor, as most of it is.
        self.model = model = Model(data, float(np.quantile(seen.means, 0.75)), kernel, refit)
        self._seen = seen
        self._risk = Risk(seen, model) if mean else None  # a quantile does not feel it
        self.utilities = self._utilities(seen.features, model.fitted)  # of the rows

        # Doubt about an instance matters as much as that instance adds to the leader's mean.
        leader = model.fitted[self.utilities.argmin()] + seen.log_shares
        self._mix = np.exp(leader - np.logaddexp.reduce(leader))

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Utilities and their standard deviations."""
        typical, deviations = self.model.predict(features, self._mix)
        return self._utilities(features, typical), deviations

    def jointly(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Utilities and their covariance matrix."""
        typical, covariance = self.model.jointly(features, self._mix)
        return self._utilities(features, typical), covariance

    def safer(self, leader: int) -> list[int]:
        """A row to race the leader, if its neighbours' plain mean is much lower than the leader's.

        Logarithms flatter a vector that is often very good and often very bad, which has no outliers.
        """
        if self._risk is None:
            return []
        seen, places = self._seen, self._seen.features / self.model.lengths
        count = max(1, len(places) // 5)
        near = np.argsort(cdist(places, places), axis=1, kind="stable")[:, :count]
        sums = seen.stakes * np.bincount(seen.rows, np.exp(np.minimum(seen.logs, 30)))
        means = sums[near].sum(1) / seen.counts[near].sum(1)
        return [int(means.argmin())] if means[leader] > _CLEARLY * means.min() else []

    def _utilities(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        pooled = np.logaddexp.reduce(typical + self._seen.log_shares, axis=1)  # a mean on the user's scale
        return pooled + self._risk.premium(features, pooled) if self._risk else pooled
