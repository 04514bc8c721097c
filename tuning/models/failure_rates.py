"""How often a vector's tests fail.

A Gaussian process of the tests' outcomes, 1 for a failure and else 0, gives each vector a *score*. The search
takes that for the failure rate, and so avoids vectors that are only near some that have failed.

But scores ripple around 0, and in a reported figure a ripple times a high price would outweigh all values. So
there they are `calibrated` by isotonic regression (Zadrozny and Elkan, 2002). Below the lowest score of a
failed test, the rate is then exactly 0.
"""

import copy
import dataclasses
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from tuning.models.posterior import Posterior
from tuning.models.process import Process
from tuning.models.rows import Rows

_SIGNIFICANT = 5  # standard deviations; so many, since theta has been fitted to the same tests


def outcomes(rows: Rows, failed: np.ndarray) -> Rows:
    """The rows for a process of failures."""
    none = np.zeros(len(rows), dtype=bool)
    return dataclasses.replace(rows, losses=1.0 * failed, capped=none, timed_out=none)


class FailureRates:
    """`process` is of `outcomes`. The rates are linear between the scores `nodes`."""

    def __init__(self, process: Process) -> None:
        rows = process.rows
        self.posterior = Posterior(process, rows.losses)
        self.mixture = np.full(len(rows.indices), 1 / len(rows.indices))
        self.nodes = self.rates = np.array([0.0, 1.0])

    def calibrated(self) -> Self:
        rows, found = self.posterior.process.rows, copy.copy(self)
        found.nodes, places = np.unique(self.posterior.means_at_rows.mean(1).round(9), return_inverse=True)
        weights = 1 / np.bincount(rows.places)[rows.places]  # Every instance weighs the same.
        totals = np.bincount(places, weights)
        found.rates = isotonic_regression(
            np.bincount(places, weights * rows.losses) / totals, weights=totals
        ).x
        return found

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.posterior.means(features).mean(1)

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores and their standard deviations."""
        means, variances = self.posterior.predict(features, self.mixture)
        return means.mean(1), np.sqrt(variances)

    @property
    def has_pattern(self) -> bool:
        """Whether the other tests predict which ones fail, by Mann and Whitney's test."""
        failed, count = self.posterior.values > 0, len(self.posterior.values)
        ranks = (self.posterior.left_out - self.posterior.effects).argsort().argsort() - (count - 1) / 2
        return bool(ranks[failed].sum() > _SIGNIFICANT * np.sqrt(failed.sum() * (~failed).sum() * count / 12))
