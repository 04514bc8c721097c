"""A monotone warp that makes values of any scale and tail fit for t-intervals and Kriging."""

import numpy as np


def warp(values: np.ndarray) -> np.ndarray:
    """log(v - min + s), with s the distance from the minimum to the lower quartile of the distinct values.

    Gaps between neighbours are then capped at 1, so that a value like 1e300 cannot flatten the rest.
    """
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(np.shape(values))
    above = distinct - distinct[0]
    logs = np.log(above + above[max(1, len(above) // 4)])
    return np.concatenate([[0.0], np.cumsum(np.minimum(np.diff(logs), 1.0))])[places]
