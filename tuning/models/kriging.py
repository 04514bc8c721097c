"""Kriging: SPO's model on scikit-learn's Gaussian process, and the parts that other kernels share.

    features  (n, k)  points of the unit cube, with unordered choices one-hot
    values    (n,)    each point's mean, warped by the caller
    counts    (n,)    the tests behind each mean; its noise is tau^2 / count
    kernel    (k+2,)  the logarithms of the signal's variance, k length scales and tau^2

Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
Importing this module loads scipy, so import it where it is used.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from tuning.space import Choice, Space

JITTER = 1e-8

# The number of BLAS threads changes the last bits of a fit, and with them a study's history.
one_thread = ThreadpoolController().wrap(limits=1)


def features(space: Space, points: np.ndarray) -> np.ndarray:
    """What the model sees of points, which `space.snap` or `space.encode` gave."""
    columns = []
    for parameter, units in zip(space.values(), points.T, strict=True):
        if isinstance(parameter, Choice) and not parameter.ordered and len(parameter.values) > 2:
            columns.append(np.eye(len(parameter.values))[parameter.places(units)] / 2)
        else:
            columns.append(units[:, None])
    return np.hstack(columns)


class Kriging:
    """A Matern 5/2 model with a length scale for each feature.

    The kernel starts from `kernel`, an earlier model's, and is fitted unless `refit` is off.
    """

    @one_thread
    def __init__(
        self,
        features: np.ndarray,
        values: np.ndarray,
        counts: np.ndarray,
        kernel: Sequence[float] | None = None,
        refit: bool = True,
    ) -> None:
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import ConstantKernel, Matern

        self._level, self._scale = values.mean(), values.std() or 1.0
        standard, size = (values - self._level) / self._scale, features.shape[1]
        # Length scales grow as distances in the cube do.
        centres = np.log([1.0, *[0.3 * np.sqrt(size)] * size, 0.05])
        theta = centres if kernel is None else np.array(kernel)
        if refit:
            spreads = np.array([1.5, *[1.25] * size, 3.0])
            theta = most_probable(
                lambda t: surprise(t, features, standard, counts), theta, centres, spreads, size
            )
        self.kernel: list[float] = theta.tolist()
        signal, *lengths, noise = np.exp(theta)
        self.noise = float(noise * self._scale**2)  # the variance of one test
        covariance = ConstantKernel(signal, "fixed") * Matern(np.array(lengths), "fixed", nu=2.5)
        self._process = GaussianProcessRegressor(covariance, alpha=noise / counts + JITTER, optimizer=None)
        self._process.fit(features, standard)

    # These read the fitted process directly: its own `predict` spends half its time checking its input.

    @one_thread
    def means(self, features: np.ndarray) -> np.ndarray:
        process = self._process
        return self._level + self._scale * (process.kernel_(features, process.X_train_) @ process.alpha_)

    @one_thread
    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations of the noiseless values."""
        process = self._process
        across = process.kernel_(features, process.X_train_)
        explained = solve_triangular(process.L_, across.T, lower=True, check_finite=False)
        deviations = np.sqrt(np.maximum(process.kernel_.diag(features) - (explained**2).sum(0), 0))
        return self._level + self._scale * (across @ process.alpha_), self._scale * deviations

    @one_thread
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training value as predicted from the others (5.12): means, and deviations with its noise."""
        process = self._process
        precisions = (lapack.dtrtri(process.L_, lower=True)[0] ** 2).sum(0)
        means = process.y_train_ - process.alpha_ / precisions
        return self._level + self._scale * means, self._scale / np.sqrt(precisions)


def most_probable(
    likelihood: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    size: int,
) -> np.ndarray:
    """The best kernel under log-normal priors, without which a few noisy points give wild length scales.

    It has the signal's variance, `size` length scales, and then any number of variances.
    """

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(theta)
        distances = (theta - centres) / spreads
        return value + distances @ distances / 2, gradient + distances / spreads

    bounds = np.log([(1e-3, 1e3)] * (size + 1) + [(1e-6, 1e3)] * (len(start) - size - 1))
    options = {"maxiter": 40, "ftol": 1e-4}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def misfit(covariance: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log likelihood less its constant (5.8), and twice its gradient by the covariance (5.9)."""
    factor, failed = lapack.dpotrf(covariance, lower=True)
    if failed:
        return np.inf, np.zeros(covariance.shape)
    weights = lapack.dpotrs(factor, values, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    value = values @ weights / 2 + np.log(np.diag(factor)).sum()
    return value, inverse + np.tril(inverse, -1).T - np.outer(weights, weights)


def stretches(pull: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """For each feature, half the sum over all pairs of `pull` times their squared distance."""
    return pull.sum(1) @ scaled**2 - (scaled * (pull @ scaled)).sum(0)


def surprise(
    theta: np.ndarray, features: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log likelihood of a kernel, less its constant, and its gradient.

    scikit-learn's own builds an n x n x k array for the gradient, which then takes most of a study's time.
    """
    natural = np.exp(theta)
    scaled, noises = features / natural[1:-1], natural[-1] / counts
    reach = np.sqrt(5) * cdist(scaled, scaled)
    decay = natural[0] * np.exp(-reach)
    slope = (1 + reach) * decay
    covariance = slope + reach**2 / 3 * decay
    value, pull = misfit(covariance + np.diag(noises + JITTER), values)
    lengths = 10 / 3 * stretches(pull * slope, scaled)
    return value, np.array([np.vdot(pull, covariance), *lengths, np.diag(pull) @ noises]) / 2
