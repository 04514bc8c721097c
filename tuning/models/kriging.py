"""Gaussian process regression (Kriging): the algebra that any kernel needs, and the model of the paper's SPO.

    features  (n, k)  points of the unit cube, with unordered choices one-hot
    values    (n,)    each point's mean, warped by the caller
    counts    (n,)    the tests behind each mean; its noise is tau^2 / count
    theta             a kernel's hyperparameters, on the scale on which they are fitted

Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
Importing this module loads scipy, so import it where it is used.

scikit-learn's process is only the oracle in tests: its gradient builds an (n, n, k) array, which would take
most of a study's time.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from tuning.space import Choice, Parameter, Space

# From theta to the negative log marginal likelihood and its gradient.
Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]

JITTER = 1e-8


@contextmanager
def _limited(pools: ThreadpoolController) -> Iterator[None]:
    """Unlike `pools.wrap` before threadpoolctl 3.8, this restores the user's threads after nested calls."""
    with pools.limit(limits=1):
        yield


# The number of BLAS threads changes the last bits of a fit, and with them a study's history.
one_thread = _limited(ThreadpoolController())


def width(parameter: Parameter) -> int:
    """Its number of features: one, or one for each value of an unordered choice among three or more."""
    if isinstance(parameter, Choice) and not parameter.ordered and len(parameter.values) > 2:
        return len(parameter.values)
    return 1


def features(space: Space, points: np.ndarray) -> np.ndarray:
    """The model's inputs for points that `space.snap` or `space.encode` gave."""
    columns = []
    for parameter, units in zip(space.values(), points.T, strict=True):
        if isinstance(parameter, Choice) and width(parameter) > 1:
            columns.append(np.eye(len(parameter.values))[parameter.places(units)] / 2)
        else:
            columns.append(units[:, None])
    return np.hstack(columns)


class Solver:
    """A covariance matrix K, by its Cholesky factor L (algorithm 2.1). The matrix is overwritten."""

    def __init__(self, covariance: np.ndarray) -> None:
        # K is its own transpose, which has the memory layout that LAPACK works on.
        self._factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(self, values: np.ndarray) -> np.ndarray:
        """The inverse of K, times `values`."""
        return cho_solve((self._factor, True), values, check_finite=False)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """The inverse of L, times `columns`."""
        return solve_triangular(self._factor, columns, lower=True, check_finite=False)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(np.diag(self._factor)).sum())

    @cached_property
    def precisions(self) -> np.ndarray:
        """The diagonal of the inverse of K."""
        inverse = lapack.dtrtri(self._factor, lower=True)[0]
        return np.einsum("ij,ij->j", inverse, inverse)


def draws(covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` columns from a normal distribution. The pivoted factor allows a singular matrix."""
    factor, pivots, rank, _ = lapack.dpstrf(covariance, lower=True)
    return (np.tril(factor)[:, :rank] @ rng.standard_normal((len(factor), count))[:rank])[pivots.argsort()]


def negative_log_likelihood(covariance: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The marginal one, less its constant (5.8), and twice its gradient by the covariance matrix (5.9)."""
    factor, failed = lapack.dpotrf(covariance, lower=True)
    if failed:
        return 1e10, np.zeros(covariance.shape)  # Infinity would end a line search, where this shortens it.
    alpha = lapack.dpotrs(factor, values, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    value = values @ alpha / 2 + np.log(np.diag(factor)).sum()
    return value, inverse + np.tril(inverse, -1).T - np.outer(alpha, alpha)


class Prior(NamedTuple):
    """Independent Student's t priors on theta, without which a few noisy points give wild length scales."""

    centres: np.ndarray
    spreads: np.ndarray
    bounds: np.ndarray  # a row of two for each hyperparameter
    freedom: float = 1e9  # So many degrees make them normal.


def map_fit(
    likelihood: Likelihood, start: np.ndarray, prior: Prior, steps: int, tolerance: float, divisor: int = 1
) -> np.ndarray:
    """The maximum a posteriori theta, by L-BFGS-B.

    Its first step is as long as the gradient, and could end where no covariance matrix can be factorised. So
    the negative log posterior is divided by `divisor`.
    """

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(theta)
        z, freedom = (theta - prior.centres) / prior.spreads, prior.freedom
        value += (freedom + 1) / 2 * np.log1p(z**2 / freedom).sum()
        return value / divisor, (gradient + (freedom + 1) * z / (freedom + z**2) / prior.spreads) / divisor

    options = {"maxiter": steps, "ftol": tolerance}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=prior.bounds, options=options).x


def length_scale_gradient(weights: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """For each feature f, the sum of weights[i, j] * (scaled[i, f] - scaled[j, f])^2 / 2 over all i and j.

    A gradient by log length scales has this form. Matrix products give it without an n x n x k array.
    """
    return weights.sum(1) @ scaled**2 - (scaled * (weights @ scaled)).sum(0)


class Kriging:
    """SPO's model: a Matern 5/2 kernel with a length scale for each feature.

    Its theta is the logarithms of the signal's variance, the length scales and tau^2. It begins at `start`,
    an earlier model's `log_hyperparameters`, and is fitted unless `refit` is off.
    """

    @one_thread
    def __init__(
        self,
        features: np.ndarray,
        values: np.ndarray,
        counts: np.ndarray,
        start: Sequence[float] | None = None,
        refit: bool = True,
    ) -> None:
        self._features, self._mean, self._scale = features, values.mean(), values.std() or 1.0
        standard, size = (values - self._mean) / self._scale, features.shape[1]
        # Length scales grow as distances in the cube do.
        centres = np.log([1.0, *[0.3 * np.sqrt(size)] * size, 0.05])
        theta = centres if start is None else np.array(start)
        if refit:
            bounds = np.log([*[(1e-3, 1e3)] * (size + 1), (1e-6, 1e3)])
            prior = Prior(centres, np.array([1.5, *[1.25] * size, 3.0]), bounds)
            theta = map_fit(
                lambda t: matern_likelihood(t, features, standard, counts), theta, prior, 40, 1e-4
            )
        self.log_hyperparameters: list[float] = theta.tolist()
        self._signal, *self._lengths, noise = np.exp(theta)
        self.noise = float(noise * self._scale**2)  # the variance of one test
        self._solver = Solver(self._covariances(features) + np.diag(noise / counts + JITTER))
        self._alpha = self._solver.solve(standard)

    @one_thread
    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior means and standard deviations of the noiseless values."""
        across = self._covariances(features)
        variances = np.maximum(self._signal - (self._solver.whiten(across.T) ** 2).sum(0), 0)
        return self._mean + self._scale * (across @ self._alpha), self._scale * np.sqrt(variances)

    def _covariances(self, features: np.ndarray) -> np.ndarray:
        distance = np.sqrt(5) * cdist(features / self._lengths, self._features / self._lengths)
        return self._signal * ((1 + distance + distance**2 / 3) * np.exp(-distance))


def matern_likelihood(
    theta: np.ndarray, features: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood of `Kriging`, less its constant, and its gradient by theta."""
    natural = np.exp(theta)
    scaled, noises = features / natural[1:-1], natural[-1] / counts
    distance = np.sqrt(5) * cdist(scaled, scaled)
    decay = natural[0] * np.exp(-distance)
    slope = (1 + distance) * decay
    covariance = slope + distance**2 / 3 * decay
    value, by_covariance = negative_log_likelihood(covariance + np.diag(noises + JITTER), values)
    by_signal, by_noise = np.vdot(by_covariance, covariance), np.diag(by_covariance) @ noises
    by_lengths = 10 / 3 * length_scale_gradient(by_covariance * slope, scaled)
    return value, np.array([by_signal, *by_lengths, by_noise]) / 2
