"""The Gaussian process of a study's tests. A test of the vector x on instance i and seed s is modelled as

    shared(x) + own_i(x) + level_i + shift_s + noise.

`shared` and each `own_i` have the same kernel, up to a factor. The fit finds that factor, and so how much a
test on one instance says of the others. Levels and shifts are independent normal effects.

Where time is modelled, instances of similar hardness have correlated surfaces of their own. What makes a
solver fast on easy instances often differs from what does so on hard ones, and this pools the few tests
that the hard ones get.

Earlier tests are a second task (Bonilla, Chai and Williams, 2008). Its shared surface is correlated with the
study's own by their *agreement*, from 0 to 1, and it has a level of its own.

A vector's finished tests on one instance make one *cell*, of which the process sees the mean. So repeats
cost nothing. Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
"""

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from tuning.models import censoring
from tuning.models.kernel import Hyperparameters, Kernel, Terms
from tuning.models.kriging import JITTER, Solver, map_fit, negative_log_likelihood
from tuning.models.rows import Rows, group_means

_AGREEMENTS = 1.0, 0.9, 0.7, 0.4, 0.0
_NOISE, _LEVEL = map(Hyperparameters._fields.index, ["noise", "level"])  # their places in theta
_MOST_UNMERGED = 400  # rows in a fit of theta; apart, they tell the shifts from the noise better
_ROUNDS = 4  # of a fit to censored values, each with new sites
_POOLED = 0.7  # the correlation between the own surfaces of two equally hard instances
_KNOTS = np.linspace(-3, 3, 7)  # of the standardised hardness
_FURTHEST_LEVEL = 10  # standard deviations; what lies beyond is subtracted first, for the sake of precision


class Process:
    """The prior for some rows, none of which failed. Unless `merges` is set, each is a cell of its own."""

    def __init__(self, rows: Rows, kernel: Kernel, agreement: float = 0.9, merges: bool = True) -> None:
        self.rows, self.kernel, self.agreement = rows, kernel, agreement
        self.cells = rows.cells if merges else np.arange(len(rows))
        _, firsts, self.counts = np.unique(self.cells, return_index=True, return_counts=True)
        # Copies of one run count as one test together.
        self.weights = np.bincount(self.cells, 1 / np.bincount(rows.runs)[rows.runs])
        self.features, self.places = rows.features[firsts], rows.places[firsts]
        self.is_earlier, self.censored = rows.is_earlier[firsts], rows.censored[firsts]
        self.seeds = np.unique(rows.seeds, return_inverse=True)[1]  # of each row
        self.seed_shares = sparse.csr_array((1 / self.counts[self.cells], (self.cells, self.seeds)))
        self.has_instances = len(rows.indices) > 1

    @cached_property
    def _masks(self) -> tuple[np.ndarray, np.ndarray]:
        """For each two cells: whether they have the same instance, and how far they share their seeds."""
        same_instance = np.equal.outer(self.places, self.places) & self.has_instances
        return same_instance, (self.seed_shares @ self.seed_shares.T).toarray()

    @cached_property
    def loadings(self) -> np.ndarray:
        """A row for each instance. The product of two rows is the correlation of their own surfaces.

        It is close to _POOLED * exp(-d^2 / 2) for a difference d in hardness, and 0 if that is unknown.
        """
        hardness = self.rows.hardness[np.unique(self.rows.places, return_index=True)[1]]
        bumps = np.exp(-((hardness.clip(_KNOTS[0], _KNOTS[-1])[:, None] - _KNOTS) ** 2))
        return np.nan_to_num(np.sqrt(_POOLED) * bumps / np.linalg.norm(bumps, axis=1, keepdims=True))

    @cached_property
    def correlations(self) -> np.ndarray:
        """Of each two instances' own surfaces."""
        correlations = self.loadings @ self.loadings.T
        np.fill_diagonal(correlations, 1)
        return correlations

    @cached_property
    def _of_own(self) -> np.ndarray | float:
        """The same for each two cells. A lone instance has no surface of its own."""
        return self.correlations[self.places].take(self.places, axis=1) if self.has_instances else 0.0

    def _factors(self, kernel: Kernel) -> np.ndarray | float:
        """On the kernel, for each two cells."""
        factors = 1 + kernel.hyper.own * self._of_own
        if self.is_earlier.any():
            factors = factors * np.where(np.equal.outer(self.is_earlier, self.is_earlier), 1, self.agreement)
        return factors

    def _with_effects(
        self, covariance: np.ndarray, kernel: Kernel, extra: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Add the constant, the levels, the shifts and the noise, in place."""
        hyper, (same_instance, same_seed) = kernel.hyper, self._masks
        covariance += 1 + hyper.shift * same_seed
        np.add(covariance, hyper.level, out=covariance, where=same_instance)
        if self.is_earlier.any():
            covariance += np.outer(self.is_earlier, self.is_earlier)
        diagonal = np.einsum("ii->i", covariance)  # a view
        diagonal += hyper.noise / self.weights + JITTER + 1e-12 * diagonal + extra
        return covariance

    @cached_property
    def terms(self) -> Terms:
        return self.kernel.terms(self.features)

    @cached_property
    def signal(self) -> np.ndarray:
        """The kernel's covariances among the cells."""
        return self.kernel.between(self.terms, self.kernel.terms(self.features))

    def covariance(self) -> np.ndarray:
        return self._with_effects(self.signal * self._factors(self.kernel), self.kernel)

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.covariance())

    def likelihood(
        self, theta: np.ndarray, values: np.ndarray, extra: np.ndarray, scatter: float = 0.0
    ) -> tuple[float, np.ndarray]:
        """The negative log marginal likelihood of the cells' `values`, less its constant (5.8), and its
        gradient by theta (5.9). `extra` is added to the values' variances. `scatter` is the rows' sum of
        squares around their cells' means, which tells of the noise and the shifts.
        """
        kernel = self.kernel.with_theta(theta)
        hyper, (same_instance, same_seed), factors = kernel.hyper, self._masks, self._factors(kernel)
        signal, of_kernel = kernel.with_gradient(self.features)
        covariance = self._with_effects(signal * factors, kernel, extra)
        value, by_covariance = negative_log_likelihood(covariance, values)
        freedom, variance = len(self.cells) - len(values), hyper.noise + hyper.shift
        value += (freedom * np.log(variance) + scatter / variance) / 2
        by_variance = freedom / variance - scatter / variance**2
        gradient = (
            hyper.noise * (np.diag(by_covariance) @ (1 / self.weights) + by_variance),
            hyper.own * np.vdot(by_covariance, signal * self._of_own) if self.has_instances else 0.0,
            hyper.level * by_covariance[same_instance].sum(),
            hyper.shift * (np.vdot(by_covariance, same_seed) + by_variance),
        )
        return value, np.append(gradient, of_kernel(by_covariance * factors)) / 2

    def fitted_kernel(self, values: np.ndarray, sample: np.ndarray, steps: int, least_noise: float) -> Kernel:
        """The kernel with the maximum a posteriori theta for the rows `sample`."""
        standard, kernel, prior = standardised(self.rows, values)[0], self.kernel, self.kernel.prior
        prior.bounds[_NOISE, 0] = np.log(least_noise)
        # The levels' variance starts from the data. From too low a start, `own` would take its place.
        theta, levels = kernel.theta.copy(), group_means(self.rows.places, standard)
        theta[_LEVEL] = prior.centres[_LEVEL] = np.log(np.exp(prior.centres[_LEVEL]) + levels.var())
        kernel = kernel.with_theta(theta)
        # Copies would pass for an absence of noise, and the noise between other tests for a signal.
        sample = sample[np.unique(self.rows.runs[sample], return_index=True)[1]]
        rounds = _ROUNDS if self.censored.any() else 1
        for _ in range(rounds):
            few = Process(self.rows[sample], kernel, self.agreement, merges=len(sample) > _MOST_UNMERGED)
            means = group_means(few.cells, standard[sample])
            known, extra = censoring.sites(few.covariance(), means, few.censored)
            scatter = float(np.sum((standard[sample] - means[few.cells]) ** 2))
            likelihood = partial(few.likelihood, values=known, extra=extra, scatter=scatter)
            theta = map_fit(likelihood, kernel.theta, prior, steps // rounds, 2e-5, len(sample))
            kernel = kernel.with_theta(theta)
        return kernel

    def fitted(self, values: np.ndarray, sample: np.ndarray, steps: int, least_noise: float) -> "Process":
        """With that kernel, and the agreement that is likeliest for all rows."""
        kernel = self.fitted_kernel(values, sample, steps, least_noise)
        if not self.is_earlier.any():
            return Process(self.rows, kernel)
        standard = standardised(self.rows, values)[0]
        rivals = (Process(self.rows, kernel, agreement) for agreement in _AGREEMENTS)
        return min(rivals, key=lambda one: one._misfit(standard))

    def with_levels_of(self, values: np.ndarray) -> "Process":
        """With room for the instances' levels in these values.

        Theta may have been fitted on a scale that takes the levels out. The instances' own surfaces would
        then have to stand in for them, and would swing wildly away from the tests.
        """
        variance = group_means(self.rows.places, standardised(self.rows, values)[0]).var()
        if variance <= 1 + 10 * self.kernel.hyper.level:  # Noise alone can give a variance of 1.
            return self
        theta = self.kernel.theta.copy()
        theta[_LEVEL] = np.log(variance)
        return Process(self.rows, self.kernel.with_theta(theta), self.agreement)

    def _misfit(self, standard: np.ndarray) -> float:
        squares = np.sum(self.solver.whiten(group_means(self.cells, standard)) ** 2)
        return float(squares + self.solver.log_determinant)

    def profile_likelihood(self, values: np.ndarray) -> float:
        """The log likelihood of the rows' values, less a constant, whatever their levels and their unit."""
        values = values - group_means(self.rows.places, values)[self.rows.places] * self.has_instances
        means, hyper = group_means(self.cells, values - values.mean()), self.kernel.hyper
        within = np.sum((values - values.mean() - means[self.cells]) ** 2) / (hyper.noise + hyper.shift)
        squares = np.sum(self.solver.whiten(means) ** 2) + within + 1e-300
        return float(-len(values) * np.log(squares) - self.solver.log_determinant) / 2


def standardised(rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The values with a deviation of 1 within instances; each instance's offset; and the scale."""
    means, centre = group_means(rows.places, values), np.median(values)
    freedom = len(values) - len(means)
    scale = np.sqrt(np.sum((values - means[rows.places]) ** 2) / freedom) if freedom >= 5 else 0.0
    scale = scale or values.std() or 1.0
    offsets = means - (means - centre).clip(-_FURTHEST_LEVEL * scale, _FURTHEST_LEVEL * scale)
    return (values - offsets[rows.places]) / scale, offsets, float(scale)
