"""The tail correction: what rare terrible runs add to the mean, and a model of logarithms does not show.

A test's *tail* is how far its loss lies above a fence, which is well above its prediction. Tails that are
alike everywhere are part of the residuals, and do not change which vector is best. So only their dependence
on the vector is modelled: a log-linear regression with a quasi-Poisson likelihood, and a prior under which at
most a few features have an effect. Those are found one at a time, each by weighing every feature at a range
of slopes against no effect at all.
"""

from typing import NamedTuple, Self

import numpy as np

_FEWEST = 40  # rows
_SLOPES = np.outer([1, -1], [1.5, 3, 6, 12, 24]).ravel()  # rises in log(tail) over a feature's range
_EFFECTS = 2
CERTAIN = 0.8  # the posterior probability at which an effect may decide the winner
_MATERIAL = 0.2  # of the leaders' mean; smaller tails are left out, since their estimate only adds noise


class Tails(NamedTuple):
    """size * exp(slopes @ features), with each feature scaled from 0 at `low` to 1 at `high`."""

    size: float
    slopes: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray  # whether each test's tail is part of the fit

    @classmethod
    def of(
        cls,
        features: np.ndarray,
        typical: np.ndarray,
        tails: np.ndarray,
        certain: float,
        rng: np.random.Generator | None,
    ) -> Self | None:
        """None unless an effect has the probability `certain`. With `rng`, effects are drawn instead.

        `typical` has the tests' usual losses, from an origin that lies a little below the best.
        """
        if len(tails) < _FEWEST:
            return None
        # The tails of poor vectors would drown the rest. So keep the better 60%, and all whose typical value
        # is below the leaders' mean with their tails: such a vector beats them if it has no tail itself.
        leading, better = (typical <= np.quantile(typical, share) for share in (0.2, 0.6))
        # Under capping nearly all long runs are the leaders', though the model may rank their rows low.
        added = max(tails[leading].mean(), tails[better].mean(), 0.0 if certain else 2 * tails.mean())
        rows = better | (typical <= typical[leading].max() + added)
        tails = np.minimum(tails, np.sort(tails[rows])[-2])[rows]  # one run alone is no evidence of a size
        if not tails.any():
            return None

        fit = cls(1.0, np.zeros(features.shape[1]), features[rows].min(0), features[rows].max(0), rows)
        covariates, shares = fit._covariates(features[rows]), tails / tails.max()
        counts = shares * shares.sum() / (shares @ shares)  # divided by their dispersion
        for _ in range(_EFFECTS):
            fit.slopes[:] += _single_effect(covariates, counts, covariates @ fit.slopes, rng, certain)
        fit = fit._replace(size=float(tails.sum() / fit.added(features[rows]).sum()))
        is_material = fit.added(features[leading]).mean() > _MATERIAL * typical[leading].mean()
        return fit if fit.slopes.any() and is_material else None

    def added(self, features: np.ndarray) -> np.ndarray:
        return self.size * np.exp(self._covariates(features) @ self.slopes)

    def _covariates(self, features: np.ndarray) -> np.ndarray:
        return (features.clip(self.low, self.high) - self.low) / np.maximum(self.high - self.low, 1e-9)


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
