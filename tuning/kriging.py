"""Kriging on scikit-learn's Gaussian process: the one model behind model-based tuners and landscapes.

    features  (n, k)  points of the unit cube, with unordered choices one-hot
    values    (n,)    each point's mean, warped by the caller
    counts    (n,)    the tests behind each mean; its noise is tau^2 / count
    groups    (n,)    optional labels; points with one label share a random shift, as from a common seed
    kernel    (k+2,)  the logarithms of the signal's variance, k length scales and tau^2; with groups,
                      the shifts' variance follows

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
    data the model returns to `level`, by default the values' mean.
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
        groups: np.ndarray | None = None,
    ) -> None:
        self._level, self._scale = values.mean() if level is None else level, values.std() or 1.0
        standard, size = (values - self._level) / self._scale, features.shape[1]
        together = None if groups is None else groups[:, None] == groups
        theta = _prior(size, groups is not None)[0] if kernel is None else np.array(kernel)
        if refit:
            theta = _most_probable(theta, features, standard, counts, together)
        self.kernel: list[float] = theta.tolist()
        signal, *lengths, noise = np.exp(theta[: size + 2])
        self.lengths = np.array(lengths)
        self.noise = float(noise * self._scale**2)  # the variance of one test
        covariance = ConstantKernel(signal, "fixed") * Matern(self.lengths, "fixed", nu=2.5)
        self.shifts = np.zeros(len(values))  # each point's, as estimated; the model is of the rest
        if together is not None:
            shared = np.exp(theta[-1]) * together
            total = covariance(features) + shared + np.diag(noise / counts + _JITTER)
            self.shifts = self._scale * shared @ lapack.dposv(total, standard)[1]
        self._process = GaussianProcessRegressor(covariance, alpha=noise / counts + _JITTER, optimizer=None)
        self._process.fit(features, standard - self.shifts / self._scale)

    # These read the fitted process directly: its own `predict` spends half its time checking its input.

    @one_thread
    def means(self, features: np.ndarray) -> np.ndarray:
        process = self._process
        return self._level + self._scale * (process.kernel_(features, process.X_train_) @ process.alpha_)

    @one_thread
    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations of the noiseless values."""
        means, explained = self._explain(features)
        variances = self._process.kernel_.diag(features) - (explained**2).sum(0)
        return means, self._scale * np.sqrt(np.maximum(variances, 0))

    @one_thread
    def jointly(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and covariance matrix of the noiseless values."""
        means, explained = self._explain(features)
        return means, self._scale**2 * (self._process.kernel_(features, features) - explained.T @ explained)

    def _explain(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        process = self._process
        across = process.kernel_(features, process.X_train_)
        explained = solve_triangular(process.L_, across.T, lower=True, check_finite=False)
        return self._level + self._scale * (across @ process.alpha_), explained

    @one_thread
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training value as predicted from all the others: means, and deviations that include its noise.

        Rasmussen and Williams, "Gaussian Processes for Machine Learning", equation 5.12.
        """
        process = self._process
        precisions = (lapack.dtrtri(process.L_, lower=True)[0] ** 2).sum(0)
        means = process.y_train_ - process.alpha_ / precisions
        return self._level + self._scale * means, self._scale / np.sqrt(precisions)


def _prior(size: int, grouped: bool) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread of each entry of the kernel. Length scales grow as distances in the cube do."""
    centres = np.log([1.0, *[0.3 * np.sqrt(size)] * size, 0.05, *[0.02] * grouped])
    return centres, np.array([1.5, *[1.25] * size, 3.0, *[3.0] * grouped])


def _most_probable(
    start: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    together: np.ndarray | None,
) -> np.ndarray:
    """The best kernel under log-normal priors, without which a few noisy points give wild length scales."""
    size = features.shape[1]
    centres, spreads = _prior(size, together is not None)

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = surprise(theta, features, values, counts, together)
        distances = (theta - centres) / spreads
        return value + distances @ distances / 2, gradient + distances / spreads

    bounds = np.log([(1e-3, 1e3)] * (size + 1) + [(1e-6, 1e3)] * (len(start) - size - 1))
    options = {"maxiter": 40, "ftol": 1e-4}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def surprise(
    theta: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    together: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """The negative log likelihood, less its constant, and its gradient (Rasmussen and Williams, 5.8 and 5.9).

    scikit-learn's own builds an n x n x k array for the gradient, which then takes most of a study's time.
    """
    size, natural = features.shape[1], np.exp(theta)
    scaled, noises = features / natural[1 : size + 1], natural[size + 1] / counts
    reach = np.sqrt(5) * cdist(scaled, scaled)
    decay = natural[0] * np.exp(-reach)
    slope = (1 + reach) * decay
    covariance = slope + reach**2 / 3 * decay
    shared = [] if together is None else [natural[-1] * together]
    factor, failed = lapack.dpotrf(sum(shared, covariance + np.diag(noises + _JITTER)), lower=True)
    if failed:
        return np.inf, np.zeros(len(theta))
    weights = lapack.dpotrs(factor, values, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    misfit = inverse + np.tril(inverse, -1).T - np.outer(weights, weights)
    pull = misfit * slope
    lengths = 10 / 3 * (pull.sum(1) @ scaled**2 - (scaled * (pull @ scaled)).sum(0))
    doubled = [np.vdot(misfit, covariance), *lengths, np.diag(misfit) @ noises]
    gradient = np.array(doubled + [np.vdot(misfit, part) for part in shared]) / 2
    return values @ weights / 2 + np.log(np.diag(factor)).sum(), gradient
