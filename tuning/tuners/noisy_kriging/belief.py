"""Kriging on the logarithms gives a typical value. A *premium* turns that into the utility asked for."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from tuning.kriging import Kriging, one_thread
from tuning.tuners.noisy_kriging.observations import Observations

_OUTLIER = 3  # standard deviations above the prediction
_PRIOR_WEIGHT = 3  # a local average starts from this many ordinary tests


class Belief:
    def __init__(
        self, seen: Observations, quantile: float | None, kernel: list[float] | None, refit: bool
    ) -> None:
        values = seen.means(seen.values)
        level = float(np.quantile(values, 0.75))  # untested ground is taken to be poor, as most of it is
        model = Kriging(seen.features, values, seen.weights, kernel, refit, level=level, groups=groups(seen))
        self.model, self._seen, self._quantile = model, seen, quantile
        expected, errors = model.left_out()
        # `errors` are those of rows' means; one test is noisier by its row's count.
        deviations = np.sqrt(errors**2 + model.noise * (seen.counts - 1) / seen.weights)
        surprises = (seen.values - (model.shifts + expected)[seen.rows]) / deviations[seen.rows]
        sizes = np.exp(np.minimum(seen.logs - model.shifts[seen.rows], 30))
        # Summed over each row's tests:
        self._tails = np.bincount(seen.rows, sizes * (surprises > _OUTLIER))
        self._squares = np.bincount(seen.rows, np.minimum(surprises**2, _OUTLIER**2))

    @one_thread
    def utilities(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """The utility at points whose typical values the model has given."""
        if self._quantile is not None:
            return typical + self.spread_premium(features, self._quantile)
        return typical + self.tail_premium(features, typical)

    def tail_premium(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """What rare terrible runs nearby add to the logarithm of the mean. The model hardly sees them."""
        if np.count_nonzero(terrible := self._tails > 0) < 2:
            return np.zeros(len(features))
        nearness = self._nearness(features)
        shares = nearness[:, terrible] * self._tails[terrible]
        added = np.maximum(shares.sum(1) - shares.max(1), 0)  # the largest is forgiven as a stray
        added /= nearness @ self._seen.counts + _PRIOR_WEIGHT
        return np.log1p(added * np.exp(-typical))

    def spread_premium(self, features: np.ndarray, quantile: float) -> np.ndarray:
        """How far the quantile lies from the typical value, given how noisy the tests nearby are."""
        nearness = self._nearness(features)
        ratios = (nearness @ self._squares + _PRIOR_WEIGHT) / (nearness @ self._seen.counts + _PRIOR_WEIGHT)
        return ndtri(quantile) * np.sqrt(self.model.noise * ratios)

    def _nearness(self, features: np.ndarray) -> np.ndarray:
        """Risk and noise can hang on parameters that leave the typical value alone, so no scale is long."""
        lengths = np.minimum(self.model.lengths, 0.25 * np.sqrt(features.shape[1]))
        return np.exp(-cdist(features / lengths, self._seen.features / lengths, "sqeuclidean"))


def groups(seen: Observations) -> np.ndarray | None:
    """Rows with the same slots share a shift: the seeds', and what scaling left of the instances'."""
    return seen.groups
