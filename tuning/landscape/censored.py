"""A model of run times of which some are only lower bounds (right-censored), by expectation propagation.

    log time = vector + instance + instance-seed pair + noise

Each test sends each of its three terms a Gaussian message. For a finished test that is exact. For a censored
one it matches the moments of a truncated normal (Rasmussen and Williams, section 3.6), so a bound far below
the prediction says next to nothing. A term's *cavity* for a test is its posterior without that test.

`kriging.impute_censored` will not do here, since it takes what it fills in for measured. In surveys with half
the tests capped, 29% of its intervals held the truth, and 90% of these.
"""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri_exp

from tuning.landscape.anova import AnovaKriging, Data
from tuning.landscape.training_data import BlockEffects, TrainingData

_FITS, _SWEEPS = 12, 8  # of the Gaussian process, and over all messages after each fit
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-4, 1e2  # of the noise and of a term


class _Term:
    """An effect for each vector, instance or pair, with normal priors and a message from each test."""

    def __init__(self, levels: np.ndarray, mean: float, variance: float) -> None:
        self.levels = levels  # of each test
        self.prior_mean = np.full(levels.max() + 1, mean)
        self.prior_variance = np.full(levels.max() + 1, variance)
        self._precisions, self._weighted = np.zeros((2, len(levels)))  # weighted: precision * mean

    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the one observation that sums up each level's messages."""
        precisions = np.bincount(self.levels, self._precisions)
        return np.bincount(self.levels, self._weighted) / precisions, 1 / precisions

    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        precisions = 1 / self.prior_variance + np.bincount(self.levels, self._precisions)
        weighted = self.prior_mean / self.prior_variance + np.bincount(self.levels, self._weighted)
        return weighted / precisions, 1 / precisions

    def cavity(self) -> tuple[np.ndarray, np.ndarray]:
        means, variances = (figure[self.levels] for figure in self.posterior())
        precisions = 1 / variances - self._precisions
        return (means / variances - self._weighted) / precisions, 1 / precisions

    def hear(self, slopes: np.ndarray, curvatures: np.ndarray) -> None:
        """Take new messages, half way only, since all tests send theirs at once."""
        means, variances = self.cavity()
        precisions = curvatures / (1 - curvatures * variances)
        self._weighted += (precisions * (means + slopes / curvatures) - self._weighted) / 2
        self._precisions += (precisions - self._precisions) / 2

    def shift(self, amount: float) -> None:
        self._weighted += amount * self._precisions

    def fit_prior(self, level: "_Term") -> None:
        """Fit the variance of effects around 0 by MacKay's rule, and hand their mean over to `level`.

        The tests see only the sum of the terms, so the messages alone would take long to move that mean.
        """
        means, variances = self.posterior()
        freedom = max((1 - variances / self.prior_variance).sum(), 1e-9)
        mean = means.sum() / freedom
        self.shift(-mean)
        level.shift(mean)
        level.prior_mean += mean
        means = self.posterior()[0]
        self.prior_variance[:] = np.clip(means @ means / freedom, _LEAST_VARIANCE, _MOST_VARIANCE)


class CensoredTimes:
    """At first the model knows no effect of the vectors. `fit` adds it.

    A failed test counts as censored at `cutoff`.
    """

    def __init__(self, data: TrainingData, cutoff: float) -> None:
        self._data, self._censored = data, data.capped | data.failed
        times = np.where(data.failed, cutoff, data.losses)
        self.bounds = np.log(np.maximum(times, times[times > 0].min(initial=cutoff) / 2))  # of each test
        self._noise = max(float(self.bounds.var()), _LEAST_VARIANCE)
        self._vectors = _Term(np.zeros(len(times), dtype=int), self.bounds.mean(), _MOST_VARIANCE)
        self._instances = _Term(data.instances, 0.0, self._noise if data.instances.any() else _LEAST_VARIANCE)
        self._pairs = _Term(data.pairs, 0.0, self._noise / 4)
        self._propagate(4 * _SWEEPS)

    def expected(self) -> np.ndarray:
        """Each test's log time, or its expectation given the bound."""
        means, variances, slopes, _ = self._likelihood()
        return means + variances * slopes

    def fit(self, features: np.ndarray, members: np.ndarray, size: int) -> AnovaKriging:
        """The process of the vectors `members`. The first `size` of them set its hyperparameters."""
        level = self._vectors.posterior()[0][0]
        self._vectors = term = _Term(self._data.vectors, level, self._noise)
        others, theta = np.setdiff1d(np.arange(len(features)), members), None
        for _ in range(_FITS):
            self._propagate(_SWEEPS)
            means, variances = term.evidence()
            shares = variances / (means[members].var() or 1.0)
            data = Data(features, means, np.ones(len(means)), np.zeros(len(means)), shares).take(members)
            model = AnovaKriging(data, theta, np.arange(min(size, len(members))), steps=8)
            theta = model.theta
            term.prior_mean[members], deviations = model.leave_one_out()
            term.prior_variance[members] = np.maximum(deviations**2 - variances[members], 1e-9)
            if len(others):
                term.prior_mean[others], deviations = model.predict(features[others])
                term.prior_variance[others] = deviations**2 + model.nugget
        return model

    def effects(self) -> BlockEffects:
        (instances, _), (pairs, _) = self._instances.posterior(), self._pairs.posterior()
        return BlockEffects(instances, pairs[self._data.pairs], self._pairs.prior_variance[0] / len(pairs))

    def completed(self) -> np.ndarray:
        """Each test's log time. A censored one is drawn above its bound, so that the scatter stays true."""
        means = sum(term.posterior()[0][term.levels] for term in self._terms())
        deviation, draws = self._noise**0.5, np.random.default_rng(0).exponential(size=len(self.bounds))
        drawn = means - deviation * ndtri_exp(log_ndtr((means - self.bounds) / deviation) - draws)
        return np.where(self._censored, drawn, self.bounds)

    def _terms(self) -> tuple[_Term, ...]:
        return self._vectors, self._instances, self._pairs

    def _propagate(self, sweeps: int) -> None:
        for _ in range(sweeps):
            for term in self._terms():
                *_, slopes, curvatures = self._likelihood()
                term.hear(slopes, curvatures)
            self._instances.fit_prior(self._vectors)
            self._pairs.fit_prior(self._vectors)
            step = np.sqrt(slopes @ slopes / curvatures.sum())  # 1 where the likelihood is highest
            self._noise = float(np.clip(self._noise * step, _LEAST_VARIANCE, _MOST_VARIANCE))

    def _likelihood(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each test: its predictive mean and variance without it, and the first and the negated second
        derivative of its log likelihood by that mean.
        """
        means, variances = np.sum([term.cavity() for term in self._terms()], axis=0)
        variances += self._noise
        z = (self.bounds - means) / np.sqrt(variances)
        hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))  # the standard normal's density over its tail
        slopes = np.where(self._censored, hazard, z) / np.sqrt(variances)
        curvatures = np.where(self._censored, (hazard * (hazard - z)).clip(1e-4, 1), 1) / variances
        return means, variances, slopes, curvatures
