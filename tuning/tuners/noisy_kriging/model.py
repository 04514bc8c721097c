"""A Gaussian process of the tests, with instances and seeds in its kernel, and the utility that it predicts.

The warped value of a test of the vector x, on instance i and with seed s, is

    common(x) + main effects(x) + trend(x) + own_i(x) + level_i + shift_s + noise.

    common, own_i    Matern 3/2 processes with the same length scales, one for each feature
    main effects     a cubic in each feature alone, whose size falls as the feature's length scale grows
    trend            a multiple of the squared distance from the defaults, or else from the centre
    level_i, shift_s independent normal effects

The fit finds out how far instances agree, and so how much a test on one says of the others. A capped test
is a censored observation: its value is imputed above its bound.

Earlier rows are a second task (Bonilla, Chai and Williams, 2008). The first three terms of the two tasks are
correlated by their *agreement*, from 0 to 1, and the earlier task has a level of its own.

    n, k, m   the numbers of rows, features and instances
    theta     (k+6,)  the logarithms of the fields of `Hyperparameters`
    alpha     (n,)    the inverse of the rows' covariance matrix, times their standardised values

Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from tuning.models.kriging import (
    JITTER,
    Solver,
    impute_censored,
    length_scale_gradient,
    matern_map_fit,
    negative_log_likelihood,
)
from tuning.tuners.noisy_kriging.rows import Rows

REFIT_GROWTH = 1.3  # the hyperparameters are fitted again once the tests have grown by this factor
_FITTED_ROWS = 280  # a random sample of this many gives theta
_FEWEST_TO_LEAD = 20  # with fewer rows, predictions are too poor to pick the leading ones
_AGREEMENTS = 1.0, 0.9, 0.7, 0.4, 0.0
_NEAR = 0.25  # on the warped scale; about two thirds more time
_SHORTEST = 0.12  # length scale; with shorter ones, the surface would pass through every outlier


class Hyperparameters(NamedTuple):
    """All but `lengths` are variances, of values that are standardised."""

    common: float
    lengths: np.ndarray
    noise: float
    own: float
    level: float
    shift: float
    main: float

    @classmethod
    def of(cls, theta: np.ndarray) -> Self:
        natural = np.exp(theta)
        return cls(natural[0], natural[1:-5], *natural[-5:])


class Inputs(NamedTuple):
    """What the covariances of some rows depend on."""

    features: np.ndarray  # (n, k)
    trend: np.ndarray  # (n,)
    same_instance: np.ndarray  # (n, n); all false if there is only one instance
    same_seed: np.ndarray  # (n, n)
    is_earlier: np.ndarray  # (n,)
    agreement: float

    @property
    def across_tasks(self) -> np.ndarray | float:
        """The factor on each covariance of the signal."""
        if not self.is_earlier.any():
            return 1.0
        return np.where(np.equal.outer(self.is_earlier, self.is_earlier), 1.0, self.agreement)

    def take(self, rows: np.ndarray) -> "Inputs":
        both = np.ix_(rows, rows)
        same = self.same_instance[both], self.same_seed[both]
        return Inputs(self.features[rows], self.trend[rows], *same, self.is_earlier[rows], self.agreement)


class Model:
    """`theta` is an earlier model's, or None. `fit_with` draws the rows to fit it to; None keeps it as it is.

    Utilities are on the warped scale, where lower is better. `anchor` has the features of the trend's centre.
    `seen` may end with earlier rows. Public arrays have an entry for each of the others.
    """

    def __init__(
        self,
        seen: Rows,
        quantile: float | None,
        anchor: np.ndarray,
        theta: list[float] | None,
        fit_with: np.random.Generator | None,
        agreement: float = 1.0,
    ) -> None:
        self._seen, self._quantile, self._anchor = seen, quantile, anchor
        self._mean_distance = ((seen.features - anchor) ** 2).sum(1).mean()
        self._several = len(seen.indices) > 1
        same_instance = np.equal.outer(seen.instances, seen.instances) & self._several
        same_seed, is_earlier = np.equal.outer(seen.seeds, seen.seeds), seen.instances < 0
        trend = self._trend(seen.features)
        self._inputs = Inputs(seen.features, trend, same_instance, same_seed, is_earlier, agreement)
        self._fresh = slice(np.count_nonzero(~is_earlier))
        size = len(anchor)
        centres, spreads = self._priors(size)
        self._factorise(centres if theta is None else np.array(theta))
        self._warp()
        if fit_with is not None:
            rows = np.sort(fit_with.permutation(len(seen.losses))[:_FITTED_ROWS])
            fitted = partial(likelihood, inputs=self._inputs.take(rows), values=self._standardised[rows])
            self._factorise(matern_map_fit(fitted, self.theta, centres, spreads, size, _SHORTEST))
            if is_earlier.any():
                likeliest = min(_AGREEMENTS, key=self._negative_log_likelihood)
                self._inputs = self._inputs._replace(agreement=likeliest)
                self._factorise(self.theta)
            self._condition(self._values)
        self.agreement = self._inputs.agreement

        on_instances = self._on_instances(self._correlations, self._basis)
        utilities = self._pooled(on_instances)  # of the rows' vectors
        self.utilities, self.earlier_utilities = utilities[self._fresh], utilities[is_earlier]
        self._weights = self._variance_weights(on_instances[self.utilities.argmin()])

    @property
    def noise(self) -> float:
        """The variance of one test around its vector's utility."""
        return float(self._scale**2 * (self._hyper.noise + self._several * self._hyper.own))

    @property
    def residuals(self) -> np.ndarray:
        """Each row's logarithm, before gaps were closed, less the posterior mean of its noiseless value."""
        imputed = self._scale * self._standardised + self._centre - self._values
        noise = self._scale * self._hyper.noise * self._alpha
        return (self._logs - self._values - imputed * self._seen.capped + noise)[self._fresh]

    @property
    def shifts(self) -> np.ndarray:
        """What each row's seed adds to its value."""
        return (self._scale * self._hyper.shift * (self._inputs.same_seed @ self._alpha))[self._fresh]

    def surprising_caps(self, deviations: float) -> np.ndarray:
        """The capped rows whose limit was three times their typical time, as the other rows predict it.

        Where tests are noisy it must be more: enough to lie `deviations` above the leaders' typical value.
        """
        ratio = max(3.0, np.expm1(np.log(2) + deviations * np.sqrt(self.noise)))
        typical = np.expm1(self._left_out[self._fresh] - self.shifts)
        return self._seen.capped[self._fresh] & (np.expm1(self._logs[self._fresh]) > ratio * typical)

    @property
    def near_best(self) -> np.ndarray:
        """The rows whose vectors the other rows predict to be not much slower than the best."""
        return (self._left_out - self._effects)[self._fresh] <= self.utilities.min() + _NEAR

    @property
    def shortest_time(self) -> float:
        """When the mean time is tuned: the best vector's typical time on an instance of median hardness."""
        seen, row = self._seen, self._logs[self._fresh].argsort()[len(self.utilities) // 2]
        unit = seen.losses[row] / (np.expm1(self._logs[row]) or 1.0) / seen.shares[seen.instances[row]]
        return float(unit * np.median(seen.shares) * np.expm1(max(self.utilities.min(), self._logs.min())))

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The utilities' posterior means and standard deviations (2.25 and 2.26)."""
        means, basis, explained = self._posterior_terms(features)
        variances = self._prior(np.ones(1), (basis**2).sum(1)) - np.einsum("ij,ij->j", explained, explained)
        return means, self._scale * np.sqrt(np.maximum(variances, 0))

    def predict_jointly(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The utilities' posterior means and covariance matrix (2.23 and 2.24)."""
        means, basis, explained = self._posterior_terms(features)
        prior = self._prior(_matern(features, features, self._hyper.lengths), basis @ basis.T)
        return means, self._scale**2 * (prior - explained.T @ explained)

    def _priors(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The means and deviations of theta. A length scale grows with the root of k, as distances do."""
        centres = np.log([1.0, *[0.25 * np.sqrt(size)] * size, 0.1, 0.05, 0.03, 0.02, 0.3])
        return centres, np.array([1.5, *[1.0] * size, 3.0, 1.5, 2.0, 2.0, 1.5])

    def _factorise(self, theta: np.ndarray) -> None:
        self.theta, inputs = theta, self._inputs
        self._hyper = hyper = Hyperparameters.of(theta)
        self._correlations = _matern(inputs.features, inputs.features, hyper.lengths)
        self._basis = _basis(inputs.features, inputs.trend, hyper)
        self._solver = Solver(_covariance(inputs, hyper, self._correlations, self._basis))

    def _negative_log_likelihood(self, agreement: float) -> float:
        inputs = self._inputs._replace(agreement=agreement)
        solver = Solver(_covariance(inputs, self._hyper, self._correlations, self._basis))
        return float(np.sum(solver.whiten(self._standardised) ** 2) + solver.log_determinant) / 2

    def _warp(self) -> None:
        """The warp depends on which rows lead, so a plain one comes first, to find them."""
        seen = self._seen
        self._logs, values = seen.for_mean()
        self._condition(values)
        if len(values) < _FEWEST_TO_LEAD:
            return
        leading, quantile = self._leading(), self._quantile
        if quantile is None:
            self._logs, values = seen.for_mean(leading)
            self._condition(values)
            return
        self._condition(seen.for_quantile(quantile, leading))
        # Other rows may lead under that warp. If their quantile is better, it is the one to beat.
        others = self._leading()
        if np.quantile(seen.losses[others], quantile) < np.quantile(seen.losses[leading], quantile):
            self._condition(seen.for_quantile(quantile, others))

    def _condition(self, values: np.ndarray) -> None:
        self._values, self._centre, self._scale = values, np.median(values), values.std() or 1.0
        standardised = (values - self._centre) / self._scale
        self._standardised = impute_censored(self._solver, standardised, self._seen.capped)
        self._alpha = self._solver.solve(self._standardised)

    @property
    def _left_out(self) -> np.ndarray:
        """Each row's leave-one-out prediction (5.12), in which its own luck plays no part."""
        return self._centre + self._scale * (self._standardised - self._alpha / self._solver.precisions)

    @property
    def _effects(self) -> np.ndarray:
        """What each row's instance and seed add to its value."""
        inputs, hyper, alpha = self._inputs, self._hyper, self._alpha
        effects = hyper.level * (inputs.same_instance @ alpha) + hyper.shift * (inputs.same_seed @ alpha)
        return self._scale * (effects + inputs.is_earlier * (inputs.is_earlier @ alpha))

    def _leading(self) -> np.ndarray:
        """The best quarter of the rows, by leave-one-out prediction."""
        predicted = self._left_out - self._effects
        return predicted <= np.quantile(predicted, 0.25)

    def _posterior_terms(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Means, basis functions, and the whitened covariances with the rows."""
        hyper, is_earlier = self._hyper, self._inputs.is_earlier
        weights = self._several * self._weights[self._seen.instances.clip(0)] * ~is_earlier
        correlations = _matern(features, self._seen.features, hyper.lengths)
        basis = _basis(features, self._trend(features), hyper)
        across = correlations * (hyper.common + hyper.own * weights)
        across += basis @ self._basis.T
        across += hyper.level * weights
        across[:, is_earlier] *= self.agreement
        return self._pooled(self._on_instances(correlations, basis)), basis, self._solver.whiten(across.T)

    def _prior(self, correlations: np.ndarray, of_basis: np.ndarray) -> np.ndarray:
        """The prior covariances of the instances' weighted average."""
        hyper, squared_weights = self._hyper, self._several * (self._weights @ self._weights)
        smooth = (hyper.common + squared_weights * hyper.own) * correlations
        return smooth + of_basis + squared_weights * hyper.level

    def _on_instances(self, correlations: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """Posterior means, with a column for each instance."""
        hyper, instances = self._hyper, self._seen.instances
        alpha = np.where(self._inputs.is_earlier, self.agreement * self._alpha, self._alpha)
        means = (hyper.common * (correlations @ alpha) + basis @ (alpha @ self._basis))[:, None]
        if self._several:
            alphas = alpha[:, None] * (instances[:, None] == np.arange(len(self._seen.indices)))
            means = means + hyper.own * (correlations @ alphas) + hyper.level * alphas.sum(0)
        return self._centre + self._scale * means

    def _pooled(self, on_instances: np.ndarray) -> np.ndarray:
        """The instances' average. For the mean it is taken on the user's scale, not on the logarithms."""
        if self._quantile is not None:
            return on_instances @ self._seen.shares
        largest = on_instances.max(1)
        return largest + np.log(np.exp(on_instances - largest[:, None]) @ self._seen.shares)

    def _variance_weights(self, best: np.ndarray) -> np.ndarray:
        """An instance's variance matters as much as that instance adds to the `best` vector's utility."""
        if self._quantile is not None:
            return self._seen.shares
        weights = self._seen.shares * np.exp(best - best.max())
        return weights / weights.sum()

    def _trend(self, features: np.ndarray) -> np.ndarray:
        """The squared distance from the anchor, scaled to vary by about as much in any space."""
        distances = ((features - self._anchor) ** 2).sum(1)
        return 3 * (distances - self._mean_distance) / np.sqrt(self._seen.points.shape[1])


def likelihood(theta: np.ndarray, inputs: Inputs, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood, less its constant (5.8), and its gradient by theta (5.9)."""
    hyper = Hyperparameters.of(theta)  # Below, a name like by_x is twice the derivative by x.
    scaled = inputs.features / hyper.lengths
    distances = _distances(scaled, scaled)
    decay = np.exp(-distances)
    correlations, basis = (1 + distances) * decay, _basis(inputs.features, inputs.trend, hyper)
    value, by_covariance = negative_log_likelihood(_covariance(inputs, hyper, correlations, basis), values)

    by_signal = by_covariance * inputs.across_tasks
    by_variances = by_signal * correlations
    by_main = ((by_signal @ basis) * basis).sum(0)[1:].reshape(3, -1).sum(0)  # for each feature
    # By a log length scale, a correlation changes by 3 * decay * the squared distance along that feature.
    slopes = by_signal * decay * (hyper.common + hyper.own * inputs.same_instance)
    by_lengths = 6 * length_scale_gradient(slopes, scaled) - 2 * by_main * (1 - _sizes(hyper) ** 2 / 4)
    gradient = (
        hyper.common * by_variances.sum(),
        *by_lengths,
        hyper.noise * np.trace(by_covariance),
        hyper.own * np.vdot(by_variances, inputs.same_instance),
        hyper.level * np.vdot(by_covariance, inputs.same_instance),
        hyper.shift * by_covariance[inputs.same_seed].sum(),
        by_main.sum(),
    )
    return value, np.array(gradient) / 2


def _covariance(
    inputs: Inputs, hyper: Hyperparameters, correlations: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """Of the rows' values."""
    covariance = basis @ basis.T.copy()  # the copy spares numpy a slow symmetric product
    covariance += hyper.common * correlations
    if inputs.is_earlier.any():
        covariance = covariance * inputs.across_tasks + np.outer(inputs.is_earlier, inputs.is_earlier)
    if inputs.same_instance[0, 0]:
        covariance += inputs.same_instance * (hyper.own * correlations + hyper.level)
    np.add(covariance, hyper.shift, out=covariance, where=inputs.same_seed)
    covariance[np.diag_indices_from(covariance)] += hyper.noise + JITTER
    return covariance


def _basis(features: np.ndarray, trend: np.ndarray, hyper: Hyperparameters) -> np.ndarray:
    """The trend and the main effects' Legendre polynomials, scaled so that their coefficients are N(0, 1)."""
    x = 2 * features - 1
    squares, sizes = x * x, np.sqrt(hyper.main) * _sizes(hyper)
    polynomials = x / 2, (3 * squares - 1) / 4, 0.15 * x * (5 * squares - 3)
    return np.hstack([trend[:, None], *(sizes * polynomial for polynomial in polynomials)])


def _sizes(hyper: Hyperparameters) -> np.ndarray:
    """Of the features' main effects: the inverse of the length scale, levelling off at 2."""
    return 1 / np.sqrt(hyper.lengths**2 + 1 / 4)


def _matern(left: np.ndarray, right: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Matern 3/2 correlations (4.17)."""
    distances = _distances(left / lengths, right / lengths)
    correlations = np.exp(-distances)
    distances += 1
    correlations *= distances
    return correlations


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Euclidean distances times the root of 3, by a matrix product, which is far quicker than `cdist`."""
    squares = left @ (-6 * right.T)
    squares += 3 * (left**2).sum(1)[:, None]
    squares += 3 * (right**2).sum(1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
