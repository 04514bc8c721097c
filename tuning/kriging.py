"""Kriging on scikit-learn's Gaussian process: the one model behind model-based tuners and landscapes.

    features  (n, k)  points of the unit cube, with unordered choices one-hot
    values    (n,)    each point's mean, warped by the caller
    counts    (n,)    the tests behind each mean; its noise is tau^2 / count
    kernel    (k+2,)  the logarithms of the signal's variance, k length scales and tau^2

Importing this module loads scikit-learn, so import it where it is used.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from threadpoolctl import ThreadpoolController

from tuning.space import Choice, Space

_JITTER = 1e-8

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

    The kernel starts from `kernel`, an earlier model's, and is fitted unless `refit` is off. Far from the
    data the model returns to `level`, by default the values' mean. `scatter` is the sum of squares among
    repeats of the same points and its degrees of freedom: direct evidence of the noise.
    """

    @one_thread
    def __init__(
        self,
        features: np.ndarray,
        values: np.ndarray,
        counts: np.ndarray,
        kernel: Sequence[float] | None = None,
        refit: bool = True,
        *,
        level: float | None = None,
        scatter: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        self._level, self._scale = values.mean() if level is None else level, values.std() or 1.0
        standard = (values - self._level) / self._scale
        theta = _typical(features.shape[1]) if kernel is None else np.array(kernel)
        if refit:
            theta = _most_probable(
                theta, features, standard, counts, (scatter[0] / self._scale**2, scatter[1])
            )
        self.kernel: list[float] = theta.tolist()
        signal, *lengths, noise = np.exp(theta)
        self.noise = float(noise * self._scale**2)  # the variance of one test
        covariance = ConstantKernel(signal, "fixed") * Matern(np.array(lengths), "fixed", nu=2.5)
        self._process = GaussianProcessRegressor(covariance, alpha=noise / counts + _JITTER, optimizer=None)
        self._process.fit(features, standard)

    @one_thread
    def means(self, features: np.ndarray) -> np.ndarray:
        return self._level + self._scale * self._process.predict(features)

    @one_thread
    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations of the noiseless values."""
        means, deviations = self._process.predict(features, return_std=True)
        return self._level + self._scale * means, self._scale * deviations

    @one_thread
    def jointly(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and covariance matrix of the noiseless values."""
        means, covariance = self._process.predict(features, return_cov=True)
        return self._level + self._scale * means, self._scale**2 * covariance

    @one_thread
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training value as predicted from all the others: means, and deviations that include its noise.

        Rasmussen and Williams, "Gaussian Processes for Machine Learning", equation 5.12.
        """
        process = self._process
        precisions = (solve_triangular(process.L_, np.eye(len(process.L_)), lower=True) ** 2).sum(0)
        means = process.y_train_ - process.alpha_ / precisions
        return self._level + self._scale * means, self._scale / np.sqrt(precisions)


def _typical(size: int) -> np.ndarray:
    """The prior's centre. Distances grow with the root of the number of features, and so do length scales."""
    return np.log([1.0, *[0.3 * np.sqrt(size)] * size, 0.05])


def _most_probable(
    start: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    scatter: tuple[float, float],
) -> np.ndarray:
    """The best kernel under log-normal priors, without which a few noisy points give wild length scales."""
    size = features.shape[1]
    typical, spreads = _typical(size), np.array([1.5, *[1.25] * size, 3.0])
    squares, freedom = scatter

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = surprise(theta, features, values, counts)
        distances, repeats = (theta - typical) / spreads, squares * np.exp(-theta[-1])
        gradient[-1] += (freedom - repeats) / 2
        return value + (
            distances @ distances + freedom * theta[-1] + repeats
        ) / 2, gradient + distances / spreads

    bounds = np.log([(1e-3, 1e3)] * (size + 1) + [(1e-6, 1e3)])
    options = {"maxiter": 40, "ftol": 1e-4}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def surprise(
    theta: np.ndarray, features: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log likelihood, less its constant, and its gradient (Rasmussen and Williams, 5.8 and 5.9).

    scikit-learn's own builds an n x n x k array for the gradient, which then takes most of a study's time.
    """
    signal, noises, scaled = np.exp(theta[0]), np.exp(theta[-1]) / counts, features / np.exp(theta[1:-1])
    reach = np.sqrt(5) * cdist(scaled, scaled)
    decay = signal * np.exp(-reach)
    slope = (1 + reach) * decay
    covariance = slope + reach**2 / 3 * decay
    factor, failed = lapack.dpotrf(covariance + np.diag(noises + _JITTER), lower=True)
    if failed:
        return np.inf, np.zeros(len(theta))
    weights = lapack.dpotrs(factor, values, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    misfit = inverse + np.tril(inverse, -1).T - np.outer(weights, weights)
    pull = misfit * slope
    lengths = 5 / 3 * (pull.sum(1) @ scaled**2 - (scaled * (pull @ scaled)).sum(0))
    gradient = np.array([np.vdot(misfit, covariance) / 2, *lengths, np.diag(misfit) @ noises / 2])
    return values @ weights / 2 + np.log(np.diag(factor)).sum(), gradient
