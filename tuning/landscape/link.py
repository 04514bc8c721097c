"""From a level on the model's scale to a utility on the user's.

The mean of the values is not the mean of their logarithms, undone. So the tests' own scatter is added to the
level on each instance, all is undone, and the mean or quantile is taken of that (Duan's smearing).
"""

from collections.abc import Callable

import numpy as np

from tuning.core.setup import Setup
from tuning.landscape.scales import Scale

_BANDS = 4  # of levels, each with a scatter of its own: good vectors often vary less than poor ones
_PIECES = 20  # that stand for a band's scatter, each by its mean


def link(
    setup: Setup, scale: Scale, levels: np.ndarray, residuals: np.ndarray, instances: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """The rising function from levels to utilities, given each test's level and each instance's shift."""
    pieces = min(_PIECES, len(levels), max(2, 2_000 // len(instances)))
    bands = np.array_split(np.argsort(levels), min(_BANDS, max(1, len(levels) // (2 * _PIECES))))
    scatters = np.array(
        [[part.mean() for part in np.array_split(np.sort(residuals[b]), pieces)] for b in bands]
    )
    scatters -= scatters.mean(1, keepdims=True)
    middles = [levels[band].mean() for band in bands]

    low, high = scale.scaled.min(), scale.scaled.max()
    reach = 10 * (high - low) or 1.0
    grid = np.interp(np.arange(1_201), [0, 200, 1_000, 1_200], [low - reach, low, high, high + reach])
    smeared = grid + np.array([np.interp(grid, middles, piece) for piece in scatters.T])
    losses = np.vstack([scale.undo(smeared + shift, instance) for instance, shift in enumerate(instances)])
    if setup.quantile is None:
        utilities = losses.mean(0)
    else:
        quantile = 1 - setup.quantile if setup.maximize else setup.quantile
        utilities = np.quantile(losses, quantile, axis=0, method="hazen")
    rising = np.maximum.accumulate(utilities)
    return lambda levels: np.interp(levels, grid, rising)
