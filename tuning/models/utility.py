"""Utilities of candidates that may have met different seeds and instances.

Throughout, `values` has a row for each candidate and a column for each instance-seed pair, and NaN
where the candidate has no test. `instances` gives each column's instance.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

_FEWEST_SHARED = 3  # candidates that two columns must share before they say anything of seeds or scale


class Scale(NamedTuple):
    """On which values are averaged. Both functions take a number or an array."""

    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]

    def doubled(self, scaled: Any) -> Any:
        return self.forward(2 * self.back(scaled))


def _same(values: Any) -> Any:
    return values


def _exp(logs: Any) -> Any:
    return np.exp(np.minimum(logs, 700))


LINEAR, LOGARITHMIC = Scale(_same, _same), Scale(np.log, _exp)  # for the mean, and the geometric mean


def statistic(values: np.ndarray, weights: np.ndarray, quantile: float | None) -> float:
    """The weighted mean, or a weighted quantile that is Hazen's where the weights are equal."""
    weights = weights / weights.sum()
    if quantile is None:
        return float(weights @ values)
    order = np.argsort(values)
    return float(np.interp(quantile, np.cumsum(weights[order]) - weights[order] / 2, values[order]))


def utilities(
    values: np.ndarray,
    instances: np.ndarray,
    quantile: float | None,
    shares: Mapping[int, float] | None = None,
) -> np.ndarray:
    """Each row's mean or quantile. An instance weighs 1 unless `shares` has it. Every row needs a value.

    A full table gives the plain statistic. With gaps, it is estimated for all columns from those at hand.
    """
    tested = ~np.isnan(values)
    groups = [np.flatnonzero(instances == instance) for instance in np.unique(instances)]
    weights = np.zeros(values.shape)
    for columns in groups:
        weights[:, columns] = tested[:, columns] / np.maximum(tested[:, columns].sum(1, keepdims=True), 1)
    if not tested.all():
        values = values.copy()
        for columns in groups:
            values[:, columns] = _without_seed_effects(values[:, columns])
        if len(groups) > 1:
            values, weights = _on_an_average_instance(values, weights, groups)
    if shares:
        weights = weights * [shares.get(instance, 1.0) for instance in instances.tolist()]
    if quantile is None:
        return (np.nan_to_num(values) * (weights / weights.sum(1, keepdims=True))).sum(1)
    rows = zip(values, weights, tested, strict=True)
    return np.array([statistic(row[mask], weight[mask], quantile) for row, weight, mask in rows])


def _without_seed_effects(values: np.ndarray) -> np.ndarray:
    """Take from each column the shift that nearly all of its candidates show against their other tests.

    Only that common part is safe to remove: a mean shift would carry the noise of poor candidates, which
    can exceed the good ones' whole values, into every row.
    """
    tested = ~np.isnan(values)
    sizes = tested.sum(0)
    means, counts = np.zeros(len(values)), np.zeros(len(values))
    for column in np.argsort(-sizes, kind="stable")[: (sizes >= _FEWEST_SHARED).sum()]:
        rows = tested[:, column]
        shifts = np.sort((values[:, column] - means)[rows & (counts > 0)])
        if len(shifts) >= _FEWEST_SHARED:
            trimmed = len(shifts) // 8
            values[:, column] -= min(max(0.0, shifts[trimmed]), shifts[-1 - trimmed])
        counts[rows] += 1
        means[rows] += (values[rows, column] - means[rows]) / counts[rows]
    return values


def _on_an_average_instance(
    values: np.ndarray, weights: np.ndarray, groups: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit value = level + scale * quality for each instance, and put all values on the mean level and scale.

    An instance is equated with those before it through the candidates that it shares with them, so it does
    not look easy merely because good candidates met it. Weights grow with the scale, which leaves the mean
    of a row that met every instance as it was.
    """
    deviations, scale_sums = np.zeros(len(values)), np.zeros(len(values))  # quality is their ratio
    levels: list[float] = []
    scales: list[float] = []
    for columns in sorted(groups, key=lambda columns: -np.count_nonzero(weights[:, columns].any(1))):
        rows = weights[:, columns].any(1)
        means = (np.nan_to_num(values[:, columns]) * weights[:, columns]).sum(1)
        shared = rows & (scale_sums > 0)
        level, scale = _lower_median(means[rows]), float(np.mean(scales)) if scales else 1.0
        if shared.any():
            quality = deviations[shared] / scale_sums[shared]
            if shared.sum() >= _FEWEST_SHARED and _spread(quality) > 0 and _spread(means[shared]) > 0:
                scale = float(np.clip(_spread(means[shared]) / _spread(quality), 1e-100, 1e100))
            level = _lower_median(means[shared] - scale * quality)
        deviations[rows] += means[rows] - level
        scale_sums[rows] += scale
        values[:, columns] = (values[:, columns] - level) / scale
        weights[:, columns] *= scale
        levels.append(level)
        scales.append(scale)
    return np.mean(levels) + np.mean(scales) * values, weights


def _lower_median(values: np.ndarray) -> float:
    """Unlike the usual median, it is never halfway to a huge penalty."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def _spread(values: np.ndarray) -> float:
    """The range of the better half, which failures and outliers leave alone."""
    return _lower_median(values) - float(values.min())
