"""What a process knows once it is given its values. Equations are numbered as in `process`."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from tuning.models import censoring
from tuning.models.kernel import Terms
from tuning.models.kriging import JITTER, Solver, draws
from tuning.models.process import Process, standardised
from tuning.models.rows import group_means

_BLOCK = 256  # points at a time, which bounds memory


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
        self._correlations = process.correlations[:, :count]
        of_own = self._correlations[process.places]
        self._weights = self.scale * alpha[:, None] * (self.tasks[:, None] + self.own * of_own)

    def means(self, features: np.ndarray) -> np.ndarray:
        """The posterior means, with a column for each instance (2.25)."""
        return np.vstack([self._means(signal) for _, signal in self._blocks(features)])

    def predict(self, features: np.ndarray, mixture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same, and the variances of the instances' weighted average (2.26)."""
        means, variances = [], []
        for terms, signal in self._blocks(features):
            means.append(self._means(signal))
            explained = self._explained(signal, mixture)
            prior = self._mixed(self.kernel.variances(terms), mixture)
            variances.append(prior - np.einsum("ij,ij->j", explained, explained))
        return np.vstack(means), self.scale**2 * np.maximum(np.hstack(variances), 0)

    def _means(self, signal: np.ndarray) -> np.ndarray:
        return signal @ self._weights + self.levels[: self._weights.shape[1]]

    def _blocks(
        self, features: np.ndarray, others: Terms | None = None
    ) -> Iterator[tuple[Terms, np.ndarray]]:
        """A few points at a time, with their covariances with the cells or `others`."""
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
        prior = self._mixed(self.kernel.between(terms, terms), mixture)
        return self.scale**2 * (prior - explained.T @ explained)

    def _mixed(self, signal: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        of_own = mixture @ self._correlations[: len(mixture)] @ mixture
        return signal * (1 + self.own * of_own) + 1 + self.level * (mixture @ mixture)

    def _explained(self, signal: np.ndarray, mixture: np.ndarray) -> np.ndarray:
        """It overwrites `signal`."""
        overlaps = np.append(mixture, np.zeros(len(self.levels) - len(mixture)))[self.process.places]
        signal *= self.tasks + self.own * (self._correlations @ mixture)[self.process.places]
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

    def sampler(
        self, extra: np.ndarray, mixture: np.ndarray, count: int, rng: np.random.Generator
    ) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """From features to their `means`, and `count` columns of how far samples lie from the mixture's mean.

        The samples are drawn at the cells and the `extra` features, and interpolated between those. So one
        evaluation of the kernel serves both.
        """
        cells = self.process.features
        anchors, places = np.unique(np.vstack([cells, extra]), axis=0, return_inverse=True)
        known, of_means = self.kernel.terms(anchors), np.zeros((len(anchors), self._weights.shape[1]))
        np.add.at(of_means, places[: len(cells)], self._weights)
        prior = self._mixed(self.kernel.between(known, known), mixture)
        prior[np.diag_indices_from(prior)] *= 1 + 1e-9
        of_errors = Solver(prior).solve(draws(self.covariances(anchors, mixture), count, rng))

        def sample(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            signals = (signal for _, signal in self._blocks(features, known))
            parts = [(signal @ of_means, self._mixed(signal, mixture) @ of_errors) for signal in signals]
            means, errors = map(np.vstack, zip(*parts, strict=True))
            return means + self.levels[: means.shape[1]], errors

        return sample
