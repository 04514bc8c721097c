"""Kriging on the logarithms gives a typical value. A *premium* for rare terrible runs makes that a mean."""

import numpy as np
from scipy.spatial.distance import cdist

from tuning.kriging import Kriging, one_thread
from tuning.tuners.noisy_kriging.observations import Observations

_OUTLIER = 3  # standard deviations above the prediction
_PRIOR_WEIGHT = 3  # a local average starts from this many ordinary readings


class Belief:
    def __init__(self, seen: Observations, mean: bool, kernel: list[float] | None, refit: bool) -> None:
        values = seen.means(seen.values)
        level = float(np.quantile(values, 0.75))  # untested ground is taken to be poor, as most of it is
        # Rows with the same slots share a shift: the seeds', and what is left of the instances' levels.
        model = Kriging(seen.features, values, seen.weights, kernel, refit, level=level, groups=seen.groups)
        self.model, self._seen = model, seen
        expected, errors = model.left_out()
        # `errors` are those of rows' means; one reading is noisier by its row's count.
        deviations = np.sqrt(errors**2 + model.noise * (seen.counts - 1) / seen.weights)
        outliers = seen.values > (model.shifts + expected + _OUTLIER * deviations)[seen.rows]
        sizes = np.exp(np.minimum(seen.logs - model.shifts[seen.rows], 30))
        self._tails = np.bincount(seen.rows, sizes * outliers * mean)  # a quantile does not feel them

    def utilities(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """The utility at points whose typical values the model has given."""
        return typical + self.premium(features, typical)

    @one_thread
    def premium(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """What the outliers nearby add to the logarithm of the mean."""
        if np.count_nonzero(terrible := self._tails > 0) < 2:
            return np.zeros(len(features))
        # Risk can hang on parameters that leave the typical value alone, so no length scale is long here.
        lengths = np.minimum(self.model.lengths, 0.25 * np.sqrt(features.shape[1]))
        nearness = np.exp(-cdist(features / lengths, self._seen.features / lengths, "sqeuclidean"))
        shares = nearness[:, terrible] * self._tails[terrible]
        added = np.maximum(shares.sum(1) - shares.max(1), 0)  # the largest is forgiven as a stray
        added /= nearness @ self._seen.counts + _PRIOR_WEIGHT
        return np.log1p(added * np.exp(-typical))
