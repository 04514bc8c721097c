"""A monotone warp that makes values of any scale and tail fit for t-intervals and Kriging."""

import numpy as np


def warp(values: np.ndarray) -> np.ndarray:
    return close_gaps(log_excess(values))


def log_excess(values: np.ndarray) -> np.ndarray:
    """log(1 + (v - min) / warp_scale(values))."""
    if not (scale := warp_scale(values)):
        return np.zeros(np.shape(values))
    return log_above(values - np.min(values), scale)


def log_above(excess: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """log(1 + excess / scale). The quotient makes it the same in any unit, and is capped against overflow."""
    with np.errstate(over="ignore"):
        return np.log1p(np.minimum(excess / scale, 1e300))


def warp_scale(values: np.ndarray) -> float:
    """The distance from the minimum to the distinct values' lower quartile; 0 if all are equal."""
    distinct = np.unique(values)
    return float(distinct[max(1, len(distinct) // 4)] - distinct[0]) if len(distinct) > 1 else 0.0


def close_gaps(values: np.ndarray) -> np.ndarray:
    """Cap the gaps between neighbouring values at 1, so that a value like 1e300 cannot flatten the rest."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.concatenate([[0.0], np.cumsum(np.minimum(np.diff(distinct), 1.0))])[places]


def floors_and_scales(
    losses: np.ndarray, failed: np.ndarray, instances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each instance's best loss and its scale. `instances` numbers each test's instance, without gaps.

    An instance's spread is the distance from its best loss to its lower quartile. From a few tests that is
    mostly noise. So a power law in the size of the losses is fitted to all spreads. The scale is that law's
    value, but within a few standard errors of the spread (Efron and Morris's limited translation rule).
    """
    groups = np.split(np.argsort(instances, kind="stable"), np.cumsum(np.bincount(instances))[:-1])
    floors = np.array([losses[rows].min() for rows in groups])
    values = [np.unique(losses[rows[~failed[rows]]]) for rows in groups]
    counts = np.array([len(distinct) for distinct in values])
    if counts.any():  # An instance with only failures borrows a floor, so that they do not count as its best.
        floors[counts == 0] = np.minimum(floors[counts == 0], np.median(floors[counts > 0]))
    spreads = np.array([v[max(len(v) // 4, min(2, len(v) - 1))] - v[0] if len(v) else 0.0 for v in values])
    if not (unit := spreads.max()):
        return floors, np.full(len(groups), np.abs(floors).max() or 1.0)

    def logarithm(sizes: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.log((np.where(sizes > 0, sizes, unit) / unit).clip(1e-100, 1e100))

    weights = np.minimum(counts, 30) * (spreads > 0)
    y, x = logarithm(spreads), logarithm(np.maximum(np.abs(floors), spreads))
    x, intercept = x - np.average(x, weights=weights), np.average(y, weights=weights)
    # The power is 0 if instances shift the losses, and 1 if they multiply them. A weak prior is centred on 1.
    power = np.clip((weights @ (x * (y - intercept)) + 1) / (weights @ x**2 + 1), 0, 1)
    limits = 4 / np.sqrt(np.maximum(counts, 1))
    scales = np.maximum(unit * np.exp(np.clip(intercept + power * x, y - limits, y + limits)), 1e-300)
    # An instance whose values are all equal cannot carry the mean's differences, however large they are.
    return floors, np.where(spreads > 0, scales, np.quantile(scales[spreads > 0], 0.5, method="lower"))


def hardness(times: np.ndarray, instances: np.ndarray, count: int) -> np.ndarray:
    """The geometric mean of finished times on each of `count` instances, shrunk by empirical Bayes.

    An instance where no test has finished is taken to be a rather hard one.
    """
    if not times.any():
        return np.ones(count)
    logs, counts = np.log(np.maximum(times, times[times > 0].min())), np.bincount(instances, minlength=count)
    met, counts = counts > 0, np.maximum(counts, 1)
    means = np.bincount(instances, logs, count) / counts
    within = (((logs - means[instances]) ** 2).sum() + 1) / (len(logs) - met.sum() + 1)
    between = max(means[met].var() - (within / counts[met]).mean(), 0.05)
    centre = means[met].mean()
    shrunk = centre + (means - centre) * between / (between + within / counts)
    return np.exp(np.where(met, shrunk, centre + np.sqrt(between)))
