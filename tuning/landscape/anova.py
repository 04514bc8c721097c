"""Kriging with a kernel that suits the analysis of variance.

A tuner's model must be right near the optimum. A landscape's must say what a parameter does everywhere,
from tests that mostly lie in one corner. So its kernel is a product over the features,

    signal * prod(1 - weight + weight * exp(-(distance / length)^2 / 2)),

which expands into a constant, main effects and interactions (an ANOVA kernel): an effect
seen in the crowd carries over to the rest of the space unless the tests speak against it. Each feature is
first bent, so that a narrow valley at one end of its range can have a short length scale to itself.

    theta  (3k+3,)  k log lengths, k logit weights, k bends; then the logarithms of three variances:
                    the signal's, one test's noise, and the *roughness* that repeats do not average away

Importing this module loads scikit-learn, so import it where it is used.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Kernel

from tuning.models.kriging import Kriging, misfit, one_thread

_ROWS = 1_024  # of a covariance matrix at a time, which bounds memory
_BLOCK = 128  # rows that fit the processor's cache


class AnovaKriging(Kriging):
    """As `Kriging`. The kernel is fitted in at most `steps` steps from `kernel`, on the rows `fitted`."""

    @one_thread
    def __init__(
        self,
        features: np.ndarray,
        values: np.ndarray,
        counts: np.ndarray,
        squares: np.ndarray,  # the sum of squares among each point's repeats
        slack: np.ndarray,  # variance that each point has besides, as a share of that of all values
        kernel: list[float] | None,
        fitted: np.ndarray,
        steps: int,
    ) -> None:
        self._level, self._scale = values.mean(), values.std() or 1.0
        standard = (values - self._level) / self._scale
        theta = _prior(features.shape[1])[0] if kernel is None else np.array(kernel)
        if steps:
            data = features[fitted], standard[fitted], counts[fitted], squares[fitted] / self._scale**2
            theta = _most_probable(theta, *data, slack[fitted], steps)
        self.kernel = theta.tolist()
        noise, roughness = np.exp(theta[-2:])
        self.noise, self.roughness = float(noise * self._scale**2), float(roughness * self._scale**2)
        self._process = GaussianProcessRegressor(
            _Product(theta), alpha=noise / counts + roughness + slack, optimizer=None
        ).fit(features, standard)

    @one_thread
    def draws(
        self, anchors: np.ndarray, count: int, rng: np.random.Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from features to a column of means and `count` columns of plausible surfaces.

        Each surface is a draw from the prior, fixed at the data and `anchors`, and corrected by the data
        (Matheron's rule). It is smooth between those points.
        """
        process = self._process
        kernel, known = process.kernel_, len(process.X_train_)
        basis = np.vstack([process.X_train_, anchors])
        prior = kernel(basis)
        factor = cholesky(prior + 1e-7 * prior[0, 0] * np.eye(len(basis)), lower=True)
        weights = solve_triangular(factor.T, rng.standard_normal((len(basis), count)))
        noises = np.sqrt(process.alpha)[:, None] * rng.standard_normal((known, count))
        weights[:known] -= cho_solve((process.L_, True), prior[:known] @ weights + noises)
        weights = np.column_stack([np.zeros(len(basis)), weights])
        weights[:known] += process.alpha_[:, None]

        @one_thread
        def surfaces(features: np.ndarray) -> np.ndarray:
            blocks = [
                kernel(features[at : at + _ROWS], basis) @ weights for at in range(0, len(features), _ROWS)
            ]
            return self._level + self._scale * np.vstack(blocks)

        return surfaces


class _Product(Kernel):
    def __init__(self, settings: np.ndarray) -> None:
        self.settings = settings

    def __call__(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        right = left if right is None else right
        lengths, weights, bends = _unpack(self.settings)
        left, right = _bent(left, bends) / lengths, (_bent(right, bends) / lengths).T.copy()
        covariance = np.full((len(left), right.shape[1]), np.exp(self.settings[-3]))
        for at in range(0, len(left), _BLOCK):
            for rows, columns, weight in zip(left[at : at + _BLOCK].T, right, weights, strict=True):
                distinct, places = np.unique(rows, return_inverse=True)  # few, where neighbours are alike
                covariance[at : at + _BLOCK] *= _factor(distinct, columns, weight)[places]
        return covariance

    def diag(self, features: np.ndarray) -> np.ndarray:
        return np.full(len(features), np.exp(self.settings[-3]))

    def is_stationary(self) -> bool:
        return False


def _unpack(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lengths, weights, bends = theta[:-3].reshape(3, -1)
    return np.exp(lengths), expit(weights), bends


def _bent(features: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Map [0, 1] onto itself, with a slope that is exp(bend) times as steep at 0 as at 1."""
    bends = np.where(np.abs(bends) < 1e-9, 1e-9, bends)
    return np.log1p(np.expm1(bends) * features) / bends


def _factor(rows: np.ndarray, columns: np.ndarray, weight: float) -> np.ndarray:
    factor = np.subtract.outer(rows, columns)
    factor *= factor
    factor *= -0.5
    np.exp(np.maximum(factor, -50, out=factor), out=factor)  # exp is slow where it underflows
    factor *= weight
    factor += 1 - weight
    return factor


def _prior(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres and deviations of normal priors on theta, and bounds. More features share the variance."""
    table = np.repeat(
        [
            (np.log(0.3), 1.0, -4.0, 3.0),
            (-np.log(size), 2.5, -12.0, 7.0),
            (0.0, 1.0, -7.0, 7.0),
            (0.5, 1.5, -7.0, 7.0),
            (-2.0, 3.0, -14.0, 14.0),
            (-5.0, 3.0, -14.0, 2.0),
        ],
        [size, size, size, 1, 1, 1],
        axis=0,
    )
    return table[:, 0], table[:, 1], table[:, 2:]


def _most_probable(
    start: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    squares: np.ndarray,
    slack: np.ndarray,
    steps: int,
) -> np.ndarray:
    centres, spreads, bounds = _prior(features.shape[1])
    # The winner's many repeats must not set the noise for the whole space.
    freedoms = np.minimum(counts - 1, 4)
    freedom, scatter = freedoms.sum(), (squares / np.maximum(counts - 1, 1)) @ freedoms

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = surprise(theta, features, values, counts, slack)
        distances, repeats = (theta - centres) / spreads, scatter * np.exp(-theta[-2])
        gradient[-2] += (freedom - repeats) / 2
        value += (distances @ distances + freedom * theta[-2] + repeats) / 2
        return value / len(values), (gradient + distances / spreads) / len(values)

    options = {"maxiter": steps, "ftol": 1e-5}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def surprise(
    theta: np.ndarray, features: np.ndarray, values: np.ndarray, counts: np.ndarray, slack: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log likelihood under this kernel, less its constant, and its gradient."""
    lengths, weights, bends = _unpack(theta)
    signal, noise, roughness = np.exp(theta[-3:])
    places = (_bent(features, bends) / lengths).T
    moves = ((_bent(features, bends + 1e-4) - _bent(features, bends - 1e-4)) / 2e-4 / lengths).T
    factors = [_factor(place, place, weight) for place, weight in zip(places, weights, strict=True)]
    covariance = np.full(factors[0].shape, signal)
    for factor in factors:
        covariance *= factor
    value, strain = misfit(covariance + np.diag(noise / counts + roughness + slack), values)
    pull = strain * covariance
    total, slopes = pull.sum(), []
    for place, move, weight, factor in zip(places, moves, weights, factors, strict=True):
        others = np.divide(pull, factor, out=factor)
        probes = np.column_stack([np.ones(len(place)), place])
        sums, moments = (pull @ probes - (1 - weight) * (others @ probes)).T
        push = sums * place - moments
        slopes.append((push @ place, (1 - weight) * (total - others.sum()) / 2, -push @ move))
    variances = total, noise * np.diag(strain) @ (1 / counts), roughness * np.trace(strain)
    gradient = np.concatenate([np.array(slopes).T.ravel(), np.array(variances) / 2])
    return value, gradient
