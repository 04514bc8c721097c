"""A model of one metric over its whole range, and in its own unit.

With one objective only the order of the best vectors matters. A front and a bound need true means. So the
scale is the one under which the tests are most likely, and predictions are taken back from it by smearing.
"""

import dataclasses
from typing import Any

import numpy as np

from tuning.models.failure_tree import Regions
from tuning.models.scales import scales
from tuning.models.smearing import Smearing
from tuning.tuners.noisy_kriging.model import Model
from tuning.tuners.noisy_kriging.observations import Observations

_FENCE = 3  # ranges of the better 90% above which a loss is an outlier, and is modelled apart
_OWN_TESTS = 10  # tests of a vector's own that weigh as much as the outlier rate around it


class MetricModel(Model):
    """`seen` has the metric as its losses. `state` is an earlier model's, or empty."""

    def __init__(
        self,
        seen: Observations,
        quantile: float | None,
        anchor: np.ndarray,
        state: dict[str, Any],
        fit_with: np.random.Generator | None,
    ) -> None:
        self._groups = np.unique(seen.instances, return_inverse=True)[1]  # those of earlier rows come first
        fenced = _fenced(seen.losses, self._groups)
        self._scales = scales(fenced, self._groups)
        self._scale_name = None if fit_with else state.get("scale")
        super().__init__(seen, None, anchor, state.get("theta"), fit_with, state.get("agreement") or 0.9)
        if fit_with is not None:  # The hyperparameters may now favour another scale.
            self._scale_name = None
            self._warp()
            self.utilities = self._pooled(self._on_instances(self._correlations, self._basis))[self._fresh]
        self.state = {"theta": self.theta.tolist(), "scale": self._scale_name, "agreement": self.agreement}

        instances, first = seen.instances[self._fresh], self._groups[self._fresh].min()
        residuals = self._chosen.scaled[self._fresh] - self.utilities
        effects = np.bincount(instances, residuals) / np.bincount(instances)
        inverse = self._chosen.inverse
        scale = dataclasses.replace(self._chosen, inverse=lambda z, instance: inverse(z, instance + first))
        smearing = Smearing(quantile, scale, self.utilities, residuals - effects[instances], effects)
        self._to_loss, self.to_deviation = smearing.table(), smearing.deviations()
        self._outliers = Outliers(seen, (seen.losses - fenced)[self._fresh] * (quantile is None))

    @property
    def shares(self) -> np.ndarray:
        """Of the metric's mean, for each instance."""
        return self._seen.shares

    def to_loss(self, latent: np.ndarray) -> np.ndarray:
        return self._to_loss(latent)

    def _warp(self) -> None:
        known = [scale for scale in self._scales if scale.name == self._scale_name]
        self._chosen = known[0] if known else min(self._scales, key=self._negative_log_density)
        self._scale_name = self._chosen.name
        # An instance counts in the mean by how much its losses change with the scaled values.
        seen, slopes = self._seen, -self._chosen.log_jacobian[self._fresh]
        shares = np.bincount(seen.instances[self._fresh], slopes) / np.bincount(seen.instances[self._fresh])
        shares = np.exp(shares - shares.max())
        self._seen = dataclasses.replace(seen, shares=shares / shares.sum())
        self._condition(self._centred(self._chosen.scaled))

    def _centred(self, scaled: np.ndarray) -> np.ndarray:
        """Without the instances' levels, which may dwarf all else."""
        return scaled - (np.bincount(self._groups, scaled) / np.bincount(self._groups))[self._groups]

    def _negative_log_density(self, scale: Any) -> float:
        """Of the losses themselves, so that scales can be compared. Ties would favour the steepest."""
        if len(np.unique(self._seen.losses)) < 6:
            return 0.0
        squares = np.sum(self._solver.whiten(self._centred(scale.scaled)) ** 2)
        return float(len(scale.scaled) / 2 * np.log(squares + 1e-300) - scale.log_jacobian.sum())

    def _pooled(self, on_instances: np.ndarray) -> np.ndarray:
        return on_instances @ self._seen.shares

    def _variance_weights(self, best: np.ndarray) -> np.ndarray:
        return self._seen.shares

    def outliers(self, features: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        return self._outliers.added(features, candidates)


class Outliers:
    """What the losses above the fence add to a vector's mean. `excess` has each row's part above it."""

    def __init__(self, seen: Observations, excess: np.ndarray) -> None:
        rows = slice(len(excess))
        self._candidates, self._excess = seen.candidates[rows], excess
        self._regions = None
        if excess.any():
            self._regions = Regions.of(
                seen.features[rows], excess > 0, seen.seeds[rows], self._candidates, False
            )

    def added(self, features: np.ndarray, candidates: np.ndarray | None) -> np.ndarray:
        if (regions := self._regions) is None:
            return np.zeros(len(features))
        # In the safest part of the space, one or two outliers are too few to tell a rate from.
        everywhere = regions.failures / regions.tests if regions.failures > 2 else 0.0
        added = (everywhere + np.nan_to_num(regions.excess(features))) * np.median(
            self._excess[self._excess > 0]
        )
        if candidates is None:
            return added
        own = candidates[:, None] == self._candidates
        return (_OWN_TESTS * added + own @ self._excess) / (_OWN_TESTS + own.sum(1))


def _fenced(losses: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """The losses, with those far above the others of their instance lowered to a fence."""
    fenced = losses.copy()
    for instance in range(instances.max() + 1):
        own = losses[instances == instance]
        if (spread := np.quantile(own, 0.9, method="lower") - own.min()) > 0 and len(own) >= 10:
            fenced[instances == instance] = np.minimum(own, own.min() + (1 + _FENCE) * spread)
    return fenced
