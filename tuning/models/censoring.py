"""Values of which only a lower bound is known (right-censored), by expectation propagation.

Each bound is replaced by a *site*: a value with a variance of its own, under which the normal posterior has
the moments of the truncated one (Rasmussen and Williams, section 3.6). A bound far below the prediction gets
a huge variance, and so says next to nothing. Merely filling in expected values would take them for measured.
"""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri_exp

from tuning.models.kriging import Solver

_SWEEPS = 9
_DAMPING = 0.6  # All sites move at once, so each goes only part of the way.


def sites(covariance: np.ndarray, values: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values with a site's in place of each bound, and the variances to add to `covariance`."""
    values, variances = values.copy(), np.zeros(len(values))
    if not censored.any():
        return values, variances
    # The sweeps need only the censored values' distribution given the exact ones.
    exact, means, among = ~censored, np.zeros(censored.sum()), covariance[np.ix_(censored, censored)]
    if exact.any():
        solver = Solver(covariance[np.ix_(exact, exact)])
        across = solver.whiten(covariance[np.ix_(exact, censored)])
        means, among = across.T @ solver.whiten(values[exact]), among - across.T @ across
    bounds, precisions = values[censored] - means, 1 / np.diag(among)
    weighted = precisions * bounds.clip(min=0)  # precision times value
    for _ in range(_SWEEPS):
        solver = Solver(among + np.diag(1 / precisions))
        # The cavity: each value's distribution without its own site.
        spread = np.maximum(1 / solver.precisions - 1 / precisions, 1e-12)
        centre = weighted / precisions - solver.solve(weighted / precisions) / solver.precisions
        z = ((bounds - centre) / np.sqrt(spread)).clip(-20, 20)
        hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))  # the standard normal's density over its tail
        shrinkage = (hazard * (hazard - z)).clip(1e-4, 1 - 1e-4)  # of the variance, by the truncation
        wanted = shrinkage / (1 - shrinkage) / spread
        weighted += _DAMPING * (wanted * (centre + np.sqrt(spread) * hazard / shrinkage) - weighted)
        precisions += _DAMPING * (wanted - precisions)
    values[censored], variances[censored] = means + weighted / precisions, 1 / precisions
    return values, variances


def drawn_above(bounds: np.ndarray, means: np.ndarray, deviations: np.ndarray | float) -> np.ndarray:
    """Draws from normal distributions that are truncated at the bounds. They are the same at every call."""
    draws = np.random.default_rng(0).exponential(size=len(bounds))
    return means - deviations * ndtri_exp(log_ndtr((means - bounds) / deviations) - draws)
