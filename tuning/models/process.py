"""The Gaussian process of a study's tests. A test of the vector x on instance i and seed s is modelled as

    shared(x) + own_i(x) + level_i + shift_s + noise.

`shared` and each `own_i` have the same kernel, up to a factor. The fit finds that factor, and so how much a
test on one instance says of the others. Levels and shifts are independent normal effects.

Earlier tests are a second task (Bonilla, Chai and Williams, 2008). Its shared surface is correlated with the
study's own by their *agreement*, from 0 to 1, and it has a level of its own.

A vector's finished tests on one instance make one *cell*, of which the process sees the mean. So repeats
cost nothing. Equations are Rasmussen and Williams's, in "Gaussian Processes for Machine Learning".
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from tuning.models import censoring
from tuning.models.kernel import Kernel, Terms
from tuning.models.kriging import JITTER, Solver, draws, map_fit, negative_log_likelihood
from tuning.models.rows import Rows, group_means

_AGREEMENTS = 1.0, 0.9, 0.7, 0.4, 0.0
_BLOCK = 256
_ROUNDS = 4  # of a fit to censored values, each with new sites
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

    def _factors(self, kernel: Kernel) -> np.ndarray | float:
        """On the kernel, for each two cells."""
        factors = 1 + kernel.hyper.own * self._masks[0] if self.has_instances else 1.0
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
        self, theta: np.ndarray, values: np.ndarray, extra: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log marginal likelihood of the cells' `values`, less its constant (5.8), and its
        gradient by theta (5.9). `extra` is added to the values' variances.
        """
        kernel = self.kernel.with_theta(theta)
        hyper, (same_instance, same_seed), factors = kernel.hyper, self._masks, self._factors(kernel)
        signal, of_kernel = kernel.with_gradient(self.features)
        covariance = self._with_effects(signal * factors, kernel, extra)
        value, by_covariance = negative_log_likelihood(covariance, values)
        within = by_covariance[same_instance]
        gradient = (
            hyper.noise * np.diag(by_covariance) @ (1 / self.weights),
            hyper.own * within @ signal[same_instance],
            hyper.level * within.sum(),
            hyper.shift * np.vdot(by_covariance, same_seed),
        )
        return value, np.append(gradient, of_kernel(by_covariance * factors)) / 2

    def fitted_kernel(self, values: np.ndarray, sample: np.ndarray, steps: int, least_noise: float) -> Kernel:
        """The kernel with the maximum a posteriori theta for the rows `sample`."""
        standard, kernel, prior = standardised(self.rows, values)[0], self.kernel, self.kernel.prior
        prior.bounds[0, 0] = np.log(least_noise)
        # The levels' variance starts from the data. From too low a start, `own` would take its place.
        prior.centres[2] = np.log(np.exp(prior.centres[2]) + group_means(self.rows.places, standard).var())
        kernel = kernel.with_theta(np.where(np.arange(len(kernel.theta)) == 2, prior.centres, kernel.theta))
        # Copies would pass for an absence of noise, and the noise between other tests for a signal.
        sample = sample[np.unique(self.rows.runs[sample], return_index=True)[1]]
        rounds = _ROUNDS if self.censored.any() else 1
        for _ in range(rounds):
            few = Process(self.rows[sample], kernel, self.agreement, merges=False)
            known = group_means(few.cells, standard[sample])
            known, extra = censoring.sites(few.covariance(), known, few.censored)
            likelihood = partial(few.likelihood, values=known, extra=extra)
            kernel = kernel.with_theta(
                map_fit(likelihood, kernel.theta, prior, steps // rounds, 2e-5, len(sample))
            )
        return kernel

    def fitted(self, values: np.ndarray, sample: np.ndarray, steps: int, least_noise: float) -> "Process":
        """With that kernel, and the agreement that is likeliest for all rows."""
        kernel = self.fitted_kernel(values, sample, steps, least_noise)
        if not self.is_earlier.any():
            return Process(self.rows, kernel)
        standard = standardised(self.rows, values)[0]
        return min(
            (Process(self.rows, kernel, one) for one in _AGREEMENTS), key=lambda one: one._misfit(standard)
        )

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


class Posterior:
    """A process given a value for each row. All that it gives is in the unit of those values.

    A *mixture* has a weight for each of the study's own instances, and they sum to 1.
    """

    def __init__(self, process: Process, values: np.ndarray) -> None:
        self.process, self.kernel, self.values = process, process.kernel, values
        standard, self._offsets, self.scale = standardised(process.rows, values)
        self._known, self._extra = group_means(process.cells, standard), np.zeros(len(process.counts))
        if process.censored.any():
            covariance = process.covariance()
            self._known, self._extra = censoring.sites(covariance, self._known, process.censored)
            self._solver = Solver(covariance + np.diag(self._extra))
        else:
            self._solver = process.solver
        self.alpha = alpha = self._solver.solve(self._known)

        hyper, count = self.kernel.hyper, len(process.rows.indices)
        self.own, self.level = (hyper.own, hyper.level) if process.has_instances else (0.0, 0.0)
        self.tasks = np.where(process.is_earlier, process.agreement, 1.0)
        levels = self.level * np.bincount(process.places, alpha) + alpha.sum()
        levels[count:] += alpha @ process.is_earlier
        self.levels = self._offsets + self.scale * levels  # of each instance
        is_on = process.places[:, None] == np.arange(count)
        self._weights = self.scale * alpha[:, None] * (self.tasks[:, None] + self.own * is_on)

    def means(self, features: np.ndarray) -> np.ndarray:
        """The posterior means, with a column for each instance (2.25)."""
        return np.vstack([self._means(signal) for _, signal in self._blocks(features)])

    def predict(self, features: np.ndarray, mixture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same, and the variances of the instances' weighted average (2.26)."""
        means, variances = [], []
        for terms, signal in self._blocks(features):
            means.append(self._means(signal))
            explained, prior = (
                self._explained(signal, mixture),
                self._mixed(self.kernel.variances(terms), mixture),
            )
            variances.append(prior - np.einsum("ij,ij->j", explained, explained))
        return np.vstack(means), self.scale**2 * np.maximum(np.hstack(variances), 0)

    def _means(self, signal: np.ndarray) -> np.ndarray:
        return signal @ self._weights + self.levels[: self._weights.shape[1]]

    def _blocks(
        self, features: np.ndarray, others: Terms | None = None
    ) -> Iterator[tuple[Terms, np.ndarray]]:
        """A few points at a time, which bounds memory, with their covariances with the cells or `others`."""
        for at in range(0, max(1, len(features)), _BLOCK):
            terms = self.kernel.terms(features[at : at + _BLOCK])
            yield terms, self.kernel.between(terms, others or self.process.terms)

    @cached_property
    def means_at_rows(self) -> np.ndarray:
        return self._means(self.process.signal)[self.process.cells]

    def covariances(self, features: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        """Of the instances' weighted average, among the features (2.24)."""
        terms = self.kernel.terms(features)
        explained = self._explained(self.kernel.between(terms, self.process.terms), mixture)
        return self.scale**2 * (
            self._mixed(self.kernel.between(terms, terms), mixture) - explained.T @ explained
        )

    def _mixed(self, signal: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        overlap = mixture @ mixture
        return signal * (1 + self.own * overlap) + 1 + self.level * overlap

    def _explained(self, signal: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        """It overwrites `signal`."""
        overlaps = np.append(mixture, np.zeros(len(self.levels) - len(mixture)))[self.process.places]
        signal *= self.tasks + self.own * overlaps
        signal += 1 + self.level * overlaps
        return self._solver.whiten(signal.T)

    @property
    def noise(self) -> float:
        """The variance of one test around its vector's value on its instance and seed."""
        return float(self.scale**2 * self.kernel.hyper.noise)

    @property
    def own_variance(self) -> float:
        """Of an instance's own surface, among the tested vectors."""
        signal = self.process.signal
        return float(self.scale**2 * self.own * (signal.diagonal().mean() - signal.mean()))

    @property
    def cell_noises(self) -> np.ndarray:
        """The variance that each cell has alone, standardised."""
        return self.kernel.hyper.noise / self.process.weights + self._extra + JITTER

    # The rest has an entry for each row.

    @cached_property
    def shifts(self) -> np.ndarray:
        """What its seed adds."""
        by_seed = self.process.seed_shares.T @ self.alpha
        return self.scale * self.kernel.hyper.shift * by_seed[self.process.seeds]

    @property
    def effects(self) -> np.ndarray:
        """What its instance and its seed add."""
        return self.levels[self.process.rows.places] + self.shifts

    @cached_property
    def left_out(self) -> np.ndarray:
        """Its value as predicted from the other cells (5.12), in which its own luck plays no part."""
        return self._for_rows(self._known - self.alpha / self._solver.precisions)

    @cached_property
    def left_out_deviations(self) -> np.ndarray:
        variances = np.maximum(1 / self._solver.precisions - self._extra, 1e-12)
        return self.scale * np.sqrt(variances)[self.process.cells]

    @cached_property
    def noiseless(self) -> np.ndarray:
        """The posterior mean of its value without the noise."""
        return self._for_rows(self._known - self.cell_noises * self.alpha)

    @property
    def expected(self) -> np.ndarray:
        """Its value or, if it is censored, the posterior mean of that."""
        means = self._for_rows(self._known - self._extra * self.alpha)
        return np.where(self.process.rows.censored, means, self.values)

    @property
    def leverages(self) -> np.ndarray:
        """How far its own value moves `noiseless`."""
        process = self.process
        return ((1 - self.cell_noises * self._solver.precisions) / process.counts)[process.cells]

    def _for_rows(self, by_cell: np.ndarray) -> np.ndarray:
        """Within a cell, rows differ by their seeds' shifts."""
        cells, shifts = self.process.cells, self.shifts
        within = shifts - group_means(cells, shifts)[cells]
        return self._offsets[self.process.rows.places] + self.scale * by_cell[cells] + within

    def sample_errors(
        self, anchors: np.ndarray, mixture: np.ndarray, count: int, rng: np.random.Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """From features to `count` columns: how far samples from the posterior lie from its mean.

        They are drawn at the `anchors`, and interpolated between them.
        """
        known = self.kernel.terms(anchors)
        prior = self._mixed(self.kernel.between(known, known), mixture)
        prior[np.diag_indices_from(prior)] *= 1 + 1e-9
        weights = Solver(prior).solve(draws(self.covariances(anchors, mixture), count, rng))
        return lambda features: np.vstack(
            [self._mixed(one, mixture) @ weights for _, one in self._blocks(features, known)]
        )
