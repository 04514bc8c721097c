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
