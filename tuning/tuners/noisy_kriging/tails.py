"""The tail correction: what rare terrible runs add to the mean, and a model of logarithms does not show.

If f is a vector's mean logarithm and e a test's residual, the vector's mean is exp(f) + E[tail], where

    tail = exp(f) * (exp(e) - 1 - e).

Tails that are alike everywhere do not change which vector is best. So only their dependence on the vector is
modelled: a log-linear regression with a quasi-Poisson likelihood, and a prior under which at most a few
features have an effect. Those are found one at a time, each by weighing every feature at a range of
slopes against no effect at all.
"""

import numpy as np

from tuning.tuners.noisy_kriging.model import Model
from tuning.tuners.noisy_kriging.rows import Rows

_FEWEST = 40  # rows
_SLOPES = np.outer([1, -1], [1.5, 3, 6, 12, 24]).ravel()  # rises in log(tail) over a feature's range
_EFFECTS = 2
_CERTAIN = 0.8  # the posterior probability at which an effect may decide the winner
_MATERIAL = 0.2  # of the leaders' mean; smaller tails are left out, since their estimate only adds noise
_LARGEST = 30  # exponent, so that nothing overflows


class Tails:
    """With `rng` the effects are drawn from their posterior (Thompson sampling), else only the near certain
    ones count. Acting on a suspicion tests the vectors that seem safer, which proves or refutes it.

    `overrun` is what a good vector's capped test adds to twice its limit on average, once it is run again.
    It is None unless time is tuned.
    """

    def __init__(
        self, seen: Rows, model: Model, overrun: float | None, rng: np.random.Generator | None
    ) -> None:
        self._log_size, self._lowest = -np.inf, model.utilities.min()
        if len(seen.losses) < _FEWEST:
            return
        typical = np.exp((model.utilities - self._lowest).clip(max=_LARGEST))
        residuals = model.residuals
        if overrun is not None:
            surprises = model.surprising_caps(deviations=3)
            # A seed on which a vector times out is part of its tail, and no excuse for it.
            residuals += model.shifts * (surprises | seen.failed)
            residuals[surprises] += np.log(2 + overrun / seen.losses[surprises])
        residuals = residuals.clip(0, _LARGEST)
        # The weights undo the uneven testing of the instances.
        weights = (len(typical) * seen.shares / np.bincount(seen.instances))[seen.instances]
        tails = weights * typical * (np.expm1(residuals) - residuals)
        # The tails of poor vectors would drown the rest. So keep the better 60%, and all whose typical value
        # is below the leaders' mean with their tails: such a vector beats them if it has no tail itself.
        leading, better = (typical <= np.quantile(typical, share) for share in (0.2, 0.6))
        # Under capping nearly all long runs are the leaders', though the model may rank their rows low.
        added = max(tails[leading].mean(), tails[better].mean(), 2 * tails.mean() if overrun else 0.0)
        rows = better | (typical <= typical[leading].max() + added)
        tails = np.minimum(tails, np.sort(tails[rows])[-2])[rows]  # one run alone is no evidence of a size
        if not tails.any():
            return

        self._bounds = seen.features[rows].min(0), seen.features[rows].max(0)
        covariates = self._covariates(seen.features[rows])
        counts = tails * tails.sum() / (tails @ tails)  # divided by their dispersion
        self._slopes = np.zeros(covariates.shape[1])
        # One timeout outweighs many fast runs, so there the posterior mean decides, however unsure.
        certain = 0.0 if overrun else _CERTAIN
        for _ in range(_EFFECTS):
            self._slopes += _single_effect(covariates, counts, covariates @ self._slopes, rng, certain)
        rates = np.exp(covariates @ self._slopes)
        size = tails.sum() / rates.sum()
        if self._slopes.any() and size * rates[leading[rows]].mean() > _MATERIAL * typical[leading].mean():
            self._log_size = np.log(size)

    def corrected(self, features: np.ndarray, utilities: np.ndarray) -> np.ndarray:
        """The logarithms of the means, from the means of the logarithms."""
        if self._log_size == -np.inf:
            return utilities
        log_tails = self._log_size + self._covariates(features) @ self._slopes
        return np.logaddexp(utilities, self._lowest + log_tails)

    def _covariates(self, features: np.ndarray) -> np.ndarray:
        """The features, each from 0 to 1 over the range in which it was seen."""
        low, high = self._bounds
        return (features.clip(low, high) - low) / np.maximum(high - low, 1e-9)


def _single_effect(
    covariates: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
    rng: np.random.Generator | None,
    certain: float,
) -> np.ndarray:
    """A slope for each covariate, from the posterior of a model in which at most one has an effect."""
    # Given their sum, Poisson counts are multinomial, so the intercept drops out of the likelihood.
    exposures = np.exp(offsets) / np.exp(offsets).sum()
    totals = np.array([exposures @ np.exp(slope * covariates) for slope in _SLOPES])
    log_ratios = np.multiply.outer(_SLOPES, counts @ covariates) - counts.sum() * np.log(totals)
    # No effect is as likely beforehand as all the others together.
    log_odds = np.append(log_ratios.ravel() - np.log(log_ratios.size), 0)
    posterior = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    if rng is not None:
        posterior = np.arange(len(posterior)) == rng.choice(len(posterior), p=posterior)
    elif posterior[-1] > 1 - certain:
        return np.zeros(covariates.shape[1])
    return _SLOPES @ posterior[:-1].reshape(log_ratios.shape)
