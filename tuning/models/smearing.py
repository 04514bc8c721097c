"""From the model's latent values back to losses, by Duan's smearing estimate.

The mean of the values is not exp of the mean of their logarithms. So the tests' residuals and the instances'
effects are added to a latent value, the scale is inverted, and only then is the mean or quantile taken.
"""

from typing import NamedTuple

import numpy as np

from tuning.models.scales import Scale

_BANDS = 4  # of latent values, each with its own residuals: good vectors often vary less than poor ones
_BINS = 20  # of a band's sorted residuals, each of which counts by its mean


class LossTable(NamedTuple):
    """A function from latent values to losses, which is linear between its nodes."""

    nodes: np.ndarray
    losses: np.ndarray

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        return np.interp(latent, self.nodes, self.losses)


class Smearing:
    """`latent` and `residuals` have an entry for each test, and `effects` one for each instance."""

    def __init__(
        self,
        quantile: float | None,
        scale: Scale,
        latent: np.ndarray,
        residuals: np.ndarray,
        effects: np.ndarray,
    ) -> None:
        self._quantile, self._inverse, self._effects = quantile, scale.inverse, effects
        self.residual_variance = float(residuals.var())
        bins = min(_BINS, len(latent), max(2, 2_000 // len(effects)))
        count = min(_BANDS, max(1, len(latent) // (2 * _BINS))) if np.ptp(latent) else 1
        bands = np.array_split(np.argsort(latent), count)
        errors = np.array([[p.mean() for p in np.array_split(np.sort(residuals[b]), bins)] for b in bands])
        errors -= errors.mean(1, keepdims=True)
        middles = [latent[band].mean() for band in bands]

        low, high = scale.scaled.min(), scale.scaled.max()
        margin = 10 * (high - low) or 1.0
        ends = [low - margin, low, high, high + margin]
        self._nodes = np.interp(np.arange(1_201), [0, 200, 1_000, 1_200], ends)
        self._smeared = self._nodes + np.array([np.interp(self._nodes, middles, error) for error in errors.T])

    def table(self, instance: int | None = None) -> LossTable:
        """For the utility over all instances, or on one."""
        numbers = range(len(self._effects)) if instance is None else [instance]
        losses = np.vstack([self._inverse(self._smeared + self._effects[n], n) for n in numbers])
        if self._quantile is None:
            utilities = losses.mean(0)
        else:
            utilities = np.quantile(losses, self._quantile, axis=0, method="hazen")
        return LossTable(self._nodes, np.maximum.accumulate(utilities))

    def deviations(self) -> LossTable:
        """The standard deviation of a test around its instance's mean, pooled over the instances."""
        by_instance = [self._inverse(self._smeared + effect, n) for n, effect in enumerate(self._effects)]
        losses = np.array(by_instance)
        unit = np.abs(losses).max((0, 1)) + 1e-300  # dividing by it keeps squares finite
        return LossTable(self._nodes, unit * np.sqrt((losses / unit).var(1).mean(0)))
