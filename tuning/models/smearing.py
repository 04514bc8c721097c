"""From latent values back to losses, by Duan's smearing estimate.

The mean of the values is not exp of the mean of their logarithms. So the tests' residuals and an instance's
level are added to a latent value, the transform is inverted, and only then is the mean or quantile taken.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from tuning.models.transforms import Transform

_BANDS = 4  # of latent values, each with its own residuals: good vectors often vary less than poor ones
_FEWEST_IN_BAND = 40
# A band's residuals are put in bins that end at these quantiles. The top ones are fine, for rare timeouts.
_EDGES = np.array([0, 0.03, *np.linspace(0.1, 0.9, 9), 0.94, 0.97, 0.985, 0.993, 0.997, 1])
_PRIOR_TESTS = 12  # of an instance, that weigh as much as the scale of all residuals
_NODES = 160  # of a table, within the tests' range


class Smearing:
    """Tables from latent values to losses, which are linear between their `nodes`.

    `latent`, `residuals` and `places` have an entry for each test, and `levels` one for each instance.
    """

    def __init__(
        self,
        quantile: float | None,
        transform: Transform,
        latent: np.ndarray,
        residuals: np.ndarray,
        places: np.ndarray,
        levels: np.ndarray,
    ) -> None:
        self._quantile, self._inverse, self.levels = quantile, transform.inverse, levels
        self._bounds = transform.bounds
        self.pools_latent_values = quantile is not None or len(levels) == 1
        low, high = (
            min(latent.min(), (latent + residuals).min()),
            max(latent.max(), (latent + residuals).max()),
        )
        beyond = (high - low or 1.0) * np.geomspace(0.01, 10, 24)
        self.nodes = np.concatenate(
            [low - beyond[::-1], np.linspace(low, high + beyond[0] / 2, _NODES), high + beyond]
        )

        # Runs vary more on some instances than on others. Each one's scale is shrunk towards the common one.
        self._scatter, sizes = (
            np.sqrt(residuals.var() + levels.var()),
            np.abs(residuals - np.median(residuals)),
        )
        sizes = sizes / (sizes.mean() or 1.0)
        self._scales = (np.bincount(places, sizes) + _PRIOR_TESTS) / (np.bincount(places) + _PRIOR_TESTS)
        residuals = residuals / self._scales[places]
        count = min(_BANDS, max(1, len(latent) // _FEWEST_IN_BAND)) if np.ptp(latent) > 1e-9 else 1
        bands = np.array_split(np.argsort(latent), count)
        errors = np.array([_binned(residuals[band] - residuals[band].mean()) for band in bands])
        middles = [latent[band].mean() for band in bands]
        self._errors = np.array([np.interp(self.nodes, middles, error) for error in errors.T])

    @cached_property
    def _losses(self) -> np.ndarray:
        """By instance, bin and node."""
        places = np.arange(len(self.levels))[:, None, None]
        return self._inverse(self.nodes + self.levels[places] + self._scales[places] * self._errors, places)

    @cached_property
    def tables(self) -> np.ndarray:
        """A row for each instance."""
        return self._rising(self._statistic(self._losses), self.levels)

    @cached_property
    def table(self) -> np.ndarray:
        """For the utility over all instances."""
        if self._quantile is None:
            return self.tables.mean(0)
        return self._rising(self._statistic(self._losses.reshape(1, -1, len(self.nodes))), np.zeros(1))[0]

    def _statistic(self, losses: np.ndarray) -> np.ndarray:
        """Over the middle axis, which holds the bins of one or more instances."""
        weights = np.resize(np.diff(_EDGES), losses.shape[1]) * (len(_EDGES) - 1) / losses.shape[1]
        if self._quantile is None:
            return weights @ losses
        order = np.argsort(losses, axis=1)
        ranks, losses = (
            np.cumsum(weights[order], 1) - weights[order] / 2,
            np.take_along_axis(losses, order, 1),
        )
        above = (ranks < self._quantile).sum(1, keepdims=True).clip(1, len(weights) - 1)
        (left, right), (low, high) = (
            [np.take_along_axis(array, at, 1)[:, 0] for at in (above - 1, above)] for array in (ranks, losses)
        )
        return low + ((self._quantile - left) / (right - left)).clip(0, 1) * (high - low)

    def _rising(self, tables: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The bands' scatter can make a table fall. There it is made to rise, if only by a trifle."""
        plain = self._inverse(self.nodes + levels[:, None], np.arange(len(levels))[:, None])
        return (np.maximum.accumulate(tables, axis=1) + 1e-6 * (plain - plain[:, :1])).clip(*self._bounds)

    def pooled(self, on_instances: np.ndarray) -> np.ndarray:
        """The latent value at which `table` gives the utility of these, one for each instance.

        A mean is taken over the instances' losses. A quantile is that of their average latent value.
        """
        own = on_instances - self.levels
        if self.pools_latent_values:
            return own.mean(1)
        pooled = np.interp(self._on_instances(own).mean(1), self.table, self.nodes)
        return pooled.clip(own.min(1), own.max(1))

    def influences(self, on_instances: np.ndarray, step: float) -> np.ndarray:
        """Each instance's share in the change of one vector's utility, as latent values move by `step`."""
        low, high = self._on_instances(on_instances - self.levels + np.array([[-step], [step]]))
        if self._quantile is not None or not (high > low).any():
            return np.full(len(low), 1 / len(low))
        return (high - low) / (high - low).sum()

    def _on_instances(self, own: np.ndarray) -> np.ndarray:
        tables = zip(own.T, self.tables, strict=True)
        return np.column_stack([np.interp(column, self.nodes, table) for column, table in tables])

    @cached_property
    def deviations(self) -> np.ndarray:
        """A table of a test's standard deviation around its instance's mean, pooled over the instances."""
        unit = np.abs(self._losses).max((0, 1)) + 1e-300  # dividing by it keeps squares finite
        scaled, weights = self._losses / unit, np.diff(_EDGES)
        return unit * np.sqrt((weights @ (scaled - (weights @ scaled)[:, None]) ** 2).mean(0))

    def effects_of_failures(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each of these failure rates: what is added to the latent value, and the weight of the price.

        If a share p of the runs fail, their quantile q is the quantile q / (1 - p) of the others.
        """
        if self._quantile is None:
            return np.zeros(len(rates)), rates
        levels = self._quantile / np.maximum(1 - rates, 1e-9)
        return self._scatter * (ndtri(levels.clip(max=0.999)) - ndtri(min(self._quantile, 0.999))), 1.0 * (
            levels >= 1
        )


def _binned(residuals: np.ndarray) -> np.ndarray:
    """The mean of each bin. A residual that an edge divides counts on both sides, in proportion."""
    sums = np.append(0, np.cumsum(np.sort(residuals))) / len(residuals)
    return np.diff(np.interp(_EDGES, np.linspace(0, 1, len(sums)), sums)) / np.diff(_EDGES)
