"""A model of one metric over its whole range, and in its own unit.

With one objective only the order of the best vectors matters. A front and a bound need true means. So the
scale is the one under which the tests are most likely, and predictions are taken back from it by smearing.
"""

import dataclasses
from typing import Any

import numpy as np

from tuning.models.scales import Scale, scales
from tuning.models.smearing import Smearing
from tuning.tuners.noisy_kriging.model import Model
from tuning.tuners.noisy_kriging.outliers import Outliers
from tuning.tuners.noisy_kriging.rows import Rows


class MetricModel(Model):
    """`seen` has the metric as its losses. `state` is an earlier model's, or empty."""

    def __init__(
        self,
        seen: Rows,
        quantile: float | None,
        anchor: np.ndarray,
        state: dict[str, Any],
        fit_with: np.random.Generator | None,
    ) -> None:
        self._groups = np.unique(seen.instances, return_inverse=True)[1]  # those of earlier rows come first
        self._outliers = Outliers(seen)
        self._scales, self._is_mean = scales(self._outliers.fenced, self._groups), quantile is None
        self._is_binary = len(np.unique(seen.losses)) == 2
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
        scale = dataclasses.replace(
            self._chosen, scaled=self._values, inverse=lambda z, n: inverse(z, n + first)
        )
        smearing = Smearing(quantile, scale, self.utilities, residuals - effects[instances], effects)
        self.to_loss, self.to_deviation = smearing.table(), smearing.deviations()
        if self._is_binary:  # A rate ends at 0 and 1.
            self.to_loss = self.to_loss._replace(losses=self.to_loss.losses.clip(*np.unique(seen.losses)))

    @property
    def shares(self) -> np.ndarray:
        """Of the metric's mean, for each instance."""
        return self._seen.shares

    def added(self, features: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        """What outliers add to the losses from `to_loss`. A quantile ignores them."""
        return self._outliers.added(features, candidates) * self._is_mean

    def _priors(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        centres, spreads = super()._priors(size)
        if self._is_binary:  # Equal repeats would pass for an absence of noise.
            centres[size + 1], spreads[size + 1] = np.log(0.5), 0.15
        return centres, spreads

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

    def _negative_log_density(self, scale: Scale) -> float:
        """Of the losses themselves, so that scales can be compared. Ties would favour the steepest."""
        if len(np.unique(self._seen.losses)) < 6:
            return 0.0
        squares = np.sum(self._solver.whiten(self._centred(scale.scaled)) ** 2)
        return float(len(scale.scaled) / 2 * np.log(squares + 1e-300) - scale.log_jacobian.sum())

    def _pooled(self, on_instances: np.ndarray) -> np.ndarray:
        return on_instances @ self._seen.shares

    def _variance_weights(self, best: np.ndarray) -> np.ndarray:
        return self._seen.shares
