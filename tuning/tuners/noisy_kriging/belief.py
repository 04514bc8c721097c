"""From the model's typical logarithm on each instance to the logarithm of the utility."""

import numpy as np
from scipy.spatial.distance import cdist

from tuning.tuners.noisy_kriging.model import Data, Model
from tuning.tuners.noisy_kriging.observations import Observations

_OUTLIER = 3  # standard deviations above the prediction
_PRIOR_WEIGHT = 3  # a local average starts from this many ordinary readings


class Belief:
    def __init__(self, seen: Observations, mean: bool, kernel: list[float] | None, refit: bool) -> None:
        data = Data(seen.features, seen.means, seen.weights, seen.batches, seen.mixes)
        # Untested ground is taken to be poor, as most of it is.
        self.model = model = Model(data, float(np.quantile(seen.means, 0.75)), kernel, refit)
        self._seen = seen
        self._tails = self._terrible() * mean  # a quantile does not feel them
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

    def _utilities(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        pooled = np.logaddexp.reduce(typical + self._seen.log_shares, axis=1)  # a mean on the user's scale
        return pooled + self.premium(features, pooled)

    def _terrible(self) -> np.ndarray:
        """The sum of each row's outliers, unwarped."""
        seen, model = self._seen, self.model
        expected, variances = model.left_out()
        # Those are of rows' means; one reading is noisier by its row's count.
        deviations = np.sqrt(variances + model.noise * (seen.counts - 1) / seen.weights)
        outliers = seen.values > (expected + _OUTLIER * deviations)[seen.rows]
        sizes = np.exp(np.minimum(seen.logs - model.shifts[seen.rows], 30))
        return seen.stakes * np.bincount(seen.rows, sizes * outliers)

    def premium(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """What the rare terrible runs nearby add to the logarithm of the mean."""
        if np.count_nonzero(terrible := self._tails > 0) < 2:
            return np.zeros(len(features))
        # Risk can hang on parameters that leave the typical value alone, so no length scale is long here.
        lengths = np.minimum(self.model.lengths, 0.25 * np.sqrt(features.shape[1]))
        nearness = np.exp(-cdist(features / lengths, self._seen.features / lengths, "sqeuclidean"))
        shares = nearness[:, terrible] * self._tails[terrible]
        added = np.maximum(shares.sum(1) - shares.max(1), 0)  # the largest is forgiven as a stray
        added /= nearness @ self._seen.counts + _PRIOR_WEIGHT
        return np.log1p(added * np.exp(-typical))
