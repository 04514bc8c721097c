"""Rare terrible runs, which a model of logarithms hardly feels and the mean does."""

import numpy as np
from scipy.spatial.distance import cdist

from tuning.tuners.noisy_kriging.model import Model
from tuning.tuners.noisy_kriging.observations import Observations

_OUTLIER = 3  # standard deviations above the prediction
_PRIOR_WEIGHT = 3  # a local average starts from this many ordinary readings
# The log likelihood ratio at which risk is taken to depend on the place. Only a search that acts on a
# suspicion finds the safer ground that would prove it, so the bar starts below 0 and rises with each outlier.
_FIRST_BAR, _RISE = -2.5, 0.2


class Risk:
    def __init__(self, seen: Observations, model: Model) -> None:
        # Risk can hang on parameters that leave the typical value alone, so no length scale is long here.
        self._lengths = np.minimum(model.lengths, 0.25 * np.sqrt(seen.features.shape[1]))
        self._features, self._counts = seen.features, seen.counts
        expected, variances = model.left_out()
        # Those are of rows' means; one reading is noisier by its row's count.
        deviations = np.sqrt(variances + model.noise * (self._counts - 1) / seen.weights)
        limits = (expected + _OUTLIER * deviations)[seen.rows]
        sizes = np.exp(np.minimum(seen.logs - model.shifts[seen.rows], 30))  # capped against overflow
        self._tails = seen.stakes * np.bincount(seen.rows, sizes * (seen.values > limits))
        # Crashes that strike anywhere alike would only chase the search onto poor ground, where they do not
        # stand out once the gaps are closed. So the evidence counts them with the gaps open.
        hits = np.bincount(seen.rows, seen.logs > limits)
        needed = _FIRST_BAR + _RISE * hits.sum()
        self._local = np.count_nonzero(self._tails) > 1 and self.evidence(hits) >= needed

    def evidence(self, hits: np.ndarray) -> float:
        """How much better its neighbours foretell each row's outliers than all the other rows do."""
        nearness, counts = self._nearness(self._features), self._counts
        np.fill_diagonal(nearness, 0)
        overall = (hits.sum() - hits + 0.5) / (counts.sum() - counts + 1)
        local = (nearness @ hits + _PRIOR_WEIGHT * overall) / (nearness @ counts + _PRIOR_WEIGHT)
        return hits @ np.log(local / overall) + (counts - hits) @ np.log((1 - local) / (1 - overall))

    def premium(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """What the terrible runs nearby add to the logarithm of the mean."""
        if not self._local:
            return np.zeros(len(features))
        nearness = self._nearness(features)
        shares = nearness * self._tails
        added = np.maximum(shares.sum(1) - shares.max(1), 0)  # the largest is forgiven as a stray
        added /= nearness @ self._counts + _PRIOR_WEIGHT
        return np.log1p(added * np.exp(-typical))

    def _nearness(self, features: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(features / self._lengths, self._features / self._lengths, "sqeuclidean"))
