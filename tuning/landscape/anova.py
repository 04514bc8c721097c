"""Kriging with a kernel that suits the analysis of variance.

A tuner's model must be right near the optimum. A landscape's must say what a parameter does everywhere,
from tests that mostly lie in one corner. So its kernel is a product over the features,

    signal * prod(1 - weight + weight * exp(-(distance / length)^2 / 2)),

which expands into a constant, main effects and interactions (an ANOVA kernel): an effect seen where tests
are dense carries over to the rest of the space unless the tests speak against it. Input warping lets a
narrow valley at one end of a feature's range have a shorter length scale than the rest.

    theta  (3k+3,)  k log lengths, k logit weights, k input warps; then the logarithms of three variances:
                    the signal's, one test's noise, and the nugget, which repeats do not average away
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tuning.models.kriging import (
    GaussianProcess,
    Prior,
    map_fit,
    negative_log_likelihood,
    one_thread,
    standardise,
)

_BLOCK = 128  # rows that fit the processor's cache


class Data(NamedTuple):
    """A row for each vector."""

    features: np.ndarray
    values: np.ndarray  # the mean of its tests
    counts: np.ndarray  # of its tests
    squares: np.ndarray  # the sum of their squared deviations from that mean
    extra_noise: np.ndarray  # a known variance of its value, as a share of the variance of all values

    def take(self, rows: np.ndarray | slice) -> "Data":
        return Data(*(array[rows] for array in self))


class AnovaKriging(GaussianProcess):
    """Theta is fitted to the rows `fitted`, in at most `steps` steps from `start` or the prior's centre."""

    @one_thread
    def __init__(self, data: Data, start: np.ndarray | None, fitted: np.ndarray, steps: int) -> None:
        standard, _, scale = standardise(data.values)
        prior = _prior(data.features.shape[1])
        self.theta = prior.centres if start is None else start
        if steps:
            subset = data._replace(values=standard, squares=data.squares / scale**2).take(fitted)
            of_subset = partial(likelihood, data=subset)
            self.theta = map_fit(of_subset, self.theta, prior, steps, 1e-5, len(fitted))
        noise, nugget = np.exp(self.theta[-2:])
        self.nugget = float(nugget * scale**2)
        noises = noise / data.counts + nugget + data.extra_noise
        super().__init__(partial(_kernel, self.theta), data.features, data.values, noises)

    def terms(self) -> dict[str, object]:
        """With the features, all that the report's explorer needs to repeat `predict` in the browser."""
        lengths, weights, warps = _unpack(self.theta)
        kernel = {"signal": np.exp(self.theta[-3]), "lengths": lengths, "weights": weights, "warps": warps}
        fit = {"noises": self._noises, "alpha": self._alpha, "mean": self._mean, "scale": self._scale}
        return kernel | fit | {"nugget": self.nugget}


def _kernel(theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    lengths, weights, warps = _unpack(theta)
    left, right = _warped(left, warps) / lengths, (_warped(right, warps) / lengths).T.copy()
    covariance = np.full((len(left), right.shape[1]), np.exp(theta[-3]))
    for at in range(0, len(left), _BLOCK):
        block = left[at : at + _BLOCK]
        for rows, columns, weight in zip(block.T, right, weights, strict=True):
            distinct, places = np.unique(rows, return_inverse=True)  # a grid's rows share most coordinates
            covariance[at : at + _BLOCK] *= _factor(distinct, columns, weight)[places]
    return covariance


def _unpack(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lengths, weights, warps = theta[:-3].reshape(3, -1)
    return np.exp(lengths), expit(weights), warps


def _warped(features: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Map [0, 1] onto itself, with a slope that is exp(warp) times as steep at 0 as at 1."""
    warps = np.where(np.abs(warps) < 1e-9, 1e-9, warps)
    return np.log1p(np.expm1(warps) * features) / warps


def _factor(rows: np.ndarray, columns: np.ndarray, weight: float) -> np.ndarray:
    """One feature's factor in the kernel, from coordinates that are warped and divided by its length."""
    factor = np.subtract.outer(rows, columns)
    factor *= factor
    factor *= -0.5
    np.exp(np.maximum(factor, -50, out=factor), out=factor)  # exp is slow where it underflows
    factor *= weight
    factor += 1 - weight
    return factor


def _prior(size: int) -> Prior:
    table = np.repeat(
        [  # centre, standard deviation, lower and upper bound
            (np.log(0.3), 1.0, -4.0, 3.0),
            (-np.log(size), 2.5, -12.0, 7.0),  # the more features, the less weight for each
            (0.0, 1.0, -7.0, 7.0),
            (0.5, 1.5, -7.0, 7.0),
            (-2.0, 3.0, -14.0, 14.0),
            (-5.0, 3.0, -14.0, 2.0),
        ],
        [size, size, size, 1, 1, 1],
        axis=0,
    )
    return Prior(table[:, 0], table[:, 1], table[:, 2:])


def likelihood(theta: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """The negative log likelihood of the means and of the repeats' scatter, and its gradient by theta."""
    value, gradient = marginal_likelihood(theta, data)
    # A vector gives at most four degrees of freedom, or the winner's many repeats would set the noise for
    # the whole space.
    freedoms = np.minimum(data.counts - 1, 4)
    chi_square = (data.squares / np.maximum(data.counts - 1, 1)) @ freedoms * np.exp(-theta[-2])
    gradient[-2] += (freedoms.sum() - chi_square) / 2
    return value + (freedoms.sum() * theta[-2] + chi_square) / 2, gradient


def marginal_likelihood(theta: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood of the means, less its constant, and its gradient by theta."""
    lengths, weights, warps = _unpack(theta)
    signal, noise, nugget = np.exp(theta[-3:])
    inputs = (_warped(data.features, warps) / lengths).T
    differences = _warped(data.features, warps + 1e-4) - _warped(data.features, warps - 1e-4)
    by_warps = (differences / 2e-4 / lengths).T
    factors = [_factor(x, x, weight) for x, weight in zip(inputs, weights, strict=True)]
    covariance = np.full(factors[0].shape, signal)
    for factor in factors:
        covariance *= factor
    noises = noise / data.counts + nugget + data.extra_noise
    value, by_covariance = negative_log_likelihood(covariance + np.diag(noises), data.values)

    by_log_covariance = by_covariance * covariance
    by_signal, by_feature = by_log_covariance.sum(), []
    for x, x_by_warp, weight, factor in zip(inputs, by_warps, weights, factors, strict=True):
        by_factor = np.divide(by_log_covariance, factor, out=factor)
        powers = np.column_stack([np.ones(len(x)), x])
        sums, moments = (by_log_covariance @ powers - (1 - weight) * (by_factor @ powers)).T
        by_x = moments - sums * x  # the length and the warp act through x
        by_feature.append((-by_x @ x, (1 - weight) * (by_signal - by_factor.sum()) / 2, by_x @ x_by_warp))
    by_noise = noise * np.diag(by_covariance) @ (1 / data.counts)
    by_variances = by_signal, by_noise, nugget * np.trace(by_covariance)
    return value, np.concatenate([np.array(by_feature).T.ravel(), np.array(by_variances) / 2])
