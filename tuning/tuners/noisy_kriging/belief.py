"""A model of the utility, in two passes. The first learns the kernel and what each test's residual is. The
second is fitted to values corrected for what one Gaussian noise level cannot express.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from tuning.kriging import Kriging, one_thread
from tuning.tuners.noisy_kriging.observations import Observations
from tuning.tuners.protocol import Search

_TRIM, _OUTLIER = 2, 3  # standard deviations above the prediction
_PRIOR_WEIGHT = 3  # a local average starts from this many ordinary tests


@one_thread
def fit(
    search: Search, seen: Observations, kernel: list[float] | None, refit: bool
) -> tuple[Kriging, list[float]]:
    """The model, and the kernel from which the next one should start."""
    values, size = seen.means(seen.values), seen.features.shape[1]
    level = float(np.quantile(values, 0.75))  # untested ground is taken to be poor, as most of it is
    first = Kriging(seen.features, values, seen.weights, kernel, refit, level=level, groups=groups(seen))
    expected, errors = first.left_out()
    residuals = seen.values - (first.shifts + expected)[seen.rows]
    # `errors` are those of rows' means; one test is noisier by its row's count.
    deviations = np.sqrt(errors**2 + first.noise * (seen.counts - 1) / seen.weights)[seen.rows]
    # Risk and noise can hang on parameters that leave the typical value alone, so no scale is long here.
    scaled = seen.features / np.minimum(first.lengths, 0.25 * np.sqrt(size))
    nearness = np.exp(-cdist(scaled, scaled, "sqeuclidean"))

    trimmed = values - first.shifts - seen.means(excess(residuals, deviations))
    ratios = noise_ratios(nearness, (trimmed - expected) / errors)
    if (quantile := search.history.setup.loss_quantile) is not None:
        premium = ndtri(quantile) * np.sqrt(first.noise * ratios)
    else:
        tails = np.exp(np.minimum(seen.logs - first.shifts[seen.rows], 30)) * (
            residuals > _OUTLIER * deviations
        )
        premium = tail_premium(
            nearness, np.bincount(seen.rows, tails), seen.counts, first.means(seen.features)
        )
    return first.refitted(trimmed + premium, seen.weights / ratios), first.kernel


def groups(seen: Observations) -> np.ndarray | None:
    """Rows with the same slots share a shift: the seeds', and what scaling left of the instances'."""
    return seen.groups


def excess(residuals: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """What to trim from each test, so that one bad run or a cliff does not distort the ground around it."""
    return np.maximum(residuals - _TRIM * deviations, 0)


def noise_ratios(nearness: np.ndarray, standardised: np.ndarray) -> np.ndarray:
    """How much noisier than the model expects each row's neighbours are."""
    others = nearness - np.eye(len(nearness))
    return (others @ np.minimum(standardised**2, _OUTLIER**2) + _PRIOR_WEIGHT) / (
        others.sum(1) + _PRIOR_WEIGHT
    )


def tail_premium(nearness: np.ndarray, tails: np.ndarray, counts: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """What rare terrible runs add to the logarithm of the mean, which a model of logarithms hardly sees.

    `tails` is each row's sum of outliers before the logarithm. The largest share is forgiven as a stray.
    """
    shares = nearness * tails
    added = np.maximum(shares.sum(1) - shares.max(1), 0) / (nearness @ counts + _PRIOR_WEIGHT)
    return np.minimum(np.log1p(added * np.exp(-logs)), 5)
