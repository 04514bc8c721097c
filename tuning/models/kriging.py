"""Gaussian process regression (Kriging): one solver for any kernel, and SPO's model on it.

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
from scipy.special import erfcx
from threadpoolctl import ThreadpoolController

from tuning.space import Choice, Parameter, Space

# The covariances between two sets of features. A point's own variance must be the same everywhere.
Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]
# From theta to the negative log marginal likelihood and its gradient.
Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]

JITTER = 1e-8
_ROWS = 1_024  # of a covariance matrix at a time, which bounds memory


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


def standardise(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The values with mean 0 and variance 1, and the mean and scale that were taken out."""
    mean, scale = values.mean(), values.std() or 1.0
    return (values - mean) / scale, mean, scale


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


def impute_censored(solver: Solver, values: np.ndarray, censored: np.ndarray) -> np.ndarray:
    """Standardised values, with each lower bound replaced by its expectation above that bound.

    Each is predicted from the others (5.12), and the normal distribution is truncated at the bound. That is
    repeated, as by Schmee and Hahn (1979), in half steps so that neighbours do not overshoot together.
    """
    imputed = values.copy()
    if censored.any():
        bounds, deviations = values[censored], solver.precisions[censored] ** -0.5
        for _ in range(8):
            means = imputed[censored] - solver.solve(imputed)[censored] * deviations**2
            hazards = np.sqrt(2 / np.pi) / erfcx(((bounds - means) / deviations).clip(-30) / np.sqrt(2))
            imputed[censored] = (imputed[censored] + np.minimum(means + deviations * hazards, bounds + 3)) / 2
    return imputed


class GaussianProcess:
    """The posterior under a fixed kernel.

    `kernel` and the `noises`, a variance for each value, apply to the standardised values. Predictions are
    in the units of `values`.
    """

    @one_thread
    def __init__(self, kernel: Kernel, features: np.ndarray, values: np.ndarray, noises: np.ndarray) -> None:
        self._kernel, self._features, self._noises = kernel, features, noises
        self._values, self._mean, self._scale = standardise(values)
        covariance = kernel(features, features)
        self._prior_variance = covariance[0, 0]
        self._solver = Solver(covariance + np.diag(noises))
        self._alpha = self._solver.solve(self._values)

    @one_thread
    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior means and standard deviations of the noiseless values."""
        means, variances = [], []
        for across in self._covariances(features, self._features):
            explained = self._solver.whiten(across.T)
            means.append(across @ self._alpha)
            variances.append(np.maximum(self._prior_variance - (explained**2).sum(0), 0))
        return self._mean + self._scale * np.hstack(means), self._scale * np.sqrt(np.hstack(variances))

    @one_thread
    def means(self, features: np.ndarray) -> np.ndarray:
        return self._mean + self._scale * (self._kernel(features, self._features) @ self._alpha)

    @one_thread
    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training value as predicted from the others (5.12): means, and deviations with its noise."""
        precisions = self._solver.precisions
        means = self._values - self._alpha / precisions
        return self._mean + self._scale * means, self._scale / np.sqrt(precisions)

    @one_thread
    def coefficients(self, basis: np.ndarray) -> np.ndarray:
        """What each column of `basis` adds to the values, by generalised least squares (2.41).

        Beforehand, a coefficient is taken to vary as much as the values do.
        """
        information = basis.T @ self._solver.solve(basis) + np.eye(basis.shape[1])
        return self._scale * np.linalg.solve(information, basis.T @ self._alpha)

    @one_thread
    def sample_paths(
        self, anchors: np.ndarray, count: int, rng: np.random.Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from features to a column of posterior means and `count` columns of posterior samples.

        Each sample is drawn from the prior at the training points and `anchors`, interpolated between them,
        and then conditioned on the data by Matheron's rule.
        """
        known, basis = len(self._features), np.vstack([self._features, anchors])
        prior = self._kernel(basis, basis)
        factor = cholesky(prior + 1e-7 * self._prior_variance * np.eye(len(basis)), lower=True)
        weights = solve_triangular(factor.T, rng.standard_normal((len(basis), count)))
        noises = np.sqrt(self._noises)[:, None] * rng.standard_normal((known, count))
        weights[:known] -= self._solver.solve(prior[:known] @ weights + noises)
        weights = np.column_stack([np.zeros(len(basis)), weights])
        weights[:known] += self._alpha[:, None]

        @one_thread
        def paths(features: np.ndarray) -> np.ndarray:
            blocks = [across @ weights for across in self._covariances(features, basis)]
            return self._mean + self._scale * np.vstack(blocks)

        return paths

    def _covariances(self, features: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
        return (self._kernel(features[at : at + _ROWS], others) for at in range(0, len(features), _ROWS))


def negative_log_likelihood(covariance: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The marginal one, less its constant (5.8), and twice its gradient by the covariance matrix (5.9)."""
    factor, failed = lapack.dpotrf(covariance, lower=True)
    if failed:
        return np.inf, np.zeros(covariance.shape)
    alpha = lapack.dpotrs(factor, values, lower=True)[0]
    inverse = lapack.dpotri(factor, lower=True)[0]
    value = values @ alpha / 2 + np.log(np.diag(factor)).sum()
    return value, inverse + np.tril(inverse, -1).T - np.outer(alpha, alpha)


class Prior(NamedTuple):
    """Independent normal priors on theta, without which a few noisy points give wild length scales."""

    centres: np.ndarray
    spreads: np.ndarray  # standard deviations
    bounds: np.ndarray  # a row of two for each hyperparameter


def map_fit(
    likelihood: Likelihood, start: np.ndarray, prior: Prior, steps: int, tolerance: float, divisor: int = 1
) -> np.ndarray:
    """The maximum a posteriori theta, by L-BFGS-B on the negative log posterior over `divisor`."""

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(theta)
        z = (theta - prior.centres) / prior.spreads
        return (value + z @ z / 2) / divisor, (gradient + z / prior.spreads) / divisor

    options = {"maxiter": steps, "ftol": tolerance}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=prior.bounds, options=options).x


def matern_map_fit(
    likelihood: Likelihood,
    start: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    size: int,
    shortest: float = 1e-3,
) -> np.ndarray:
    """`map_fit` for the logarithms of the signal's variance, `size` length scales and further variances."""
    bounds = np.log([(1e-3, 1e3), *[(shortest, 1e3)] * size, *[(1e-6, 1e3)] * (len(start) - size - 1)])
    return map_fit(likelihood, start, Prior(centres, spreads, bounds), steps=40, tolerance=1e-4)


def length_scale_gradient(weights: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """For each feature f, the sum of weights[i, j] * (scaled[i, f] - scaled[j, f])^2 / 2 over all i and j.

    A gradient by log length scales has this form. Matrix products give it without an n x n x k array.
    """
    return weights.sum(1) @ scaled**2 - (scaled * (weights @ scaled)).sum(0)


class Kriging(GaussianProcess):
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
        (standard, _, scale), size = standardise(values), features.shape[1]
        # Length scales grow as distances in the cube do.
        centres = np.log([1.0, *[0.3 * np.sqrt(size)] * size, 0.05])
        theta = centres if start is None else np.array(start)
        if refit:
            spreads = np.array([1.5, *[1.25] * size, 3.0])
            theta = matern_map_fit(
                lambda t: matern_likelihood(t, features, standard, counts), theta, centres, spreads, size
            )
        self.log_hyperparameters: list[float] = theta.tolist()
        signal, *lengths, noise = np.exp(theta)
        self.noise = float(noise * scale**2)  # the variance of one test

        def kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            distance = np.sqrt(5) * cdist(left / lengths, right / lengths)
            return signal * ((1 + distance + distance**2 / 3) * np.exp(-distance))

        super().__init__(kernel, features, values, noise / counts + JITTER)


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
