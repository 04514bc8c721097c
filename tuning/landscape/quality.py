"""Whether a model knows anything.

An effect counts as found if the parameters help to predict tests that were left out, beyond what instances
and seeds predict. Capped times are first filled in as if no parameter mattered, so no model confirms its
guesses.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr

from tuning._base.text import counted
from tuning.models.kernel import Kernel
from tuning.models.posterior import Posterior
from tuning.models.process import Process
from tuning.models.rows import Rows, group_means
from tuning.models.surrogate import Surrogate

_FOLDS, _STEPS = 3, 25
_FEWEST = 6  # vectors that can be cross-validated
_SIGNIFICANCE = 1e-4  # strict, since leave-one-out errors are not independent, which makes p-values too low
_LEAST_EXPLAINED = 0.02
FAIR_FIT, _GOOD_FIT = 0.5, 0.8  # cross-validated R^2
_ENOUGH_COVERAGE = 0.8


@dataclass(frozen=True)
class Quality:
    """Whether a model knows anything, judged on vectors that it was not fitted to."""

    found: bool  # whether the tests show any effect of the parameters
    explained: float  # cross-validated R^2 of the tested vectors' means on `scale`; noise keeps it below 1
    coverage: float  # the share of the space in which the model is nearly as sure as at tested vectors
    scale: str  # on which the model was fitted
    vectors: int
    tests: int
    capped: int = 0  # of those tests

    def __str__(self) -> str:
        evidence = f"{counted(self.tests)} of {counted(self.vectors, 'vector')}"
        if not self.found:
            return (
                f"Nothing was found: the results of {evidence} differ no more than noise would make them. "
                "Either the parameters make no difference, or these tests are too few to show it."
            )
        sentences = [f"The model is fitted to {evidence}.", self.fit]
        if _LEAST_EXPLAINED <= self.explained < _GOOD_FIT:
            sentences.append("Noise in the results lowers that figure too, since no model can predict it.")
        if self.coverage < _ENOUGH_COVERAGE:
            sentences.append(
                f"The model is unsure in {1 - self.coverage:.0%} of the space, where too few vectors were "
                "tested; survey() would test evenly everywhere."
            )
        if self.capped:
            sentences.append(
                f"{self.capped} of the tests were capped (stopped early), so only a lower bound on their "
                "time is known. Where all tests were capped, the true times may be far above the predicted "
                "ones."
            )
        return " ".join(sentences)

    @property
    def fit(self) -> str:
        """How well the model predicts, in a sentence."""
        if self.explained < _LEAST_EXPLAINED:
            return "The tested vectors differ by more than noise, but the model cannot predict untested ones."
        grade = "good" if self.explained >= _GOOD_FIT else "fair" if self.explained >= FAIR_FIT else "poor"
        figure = "over 0.99" if self.explained > 0.99 else f"{self.explained:.2f}"
        caveat = " It may be far worse elsewhere." if self.coverage < _ENOUGH_COVERAGE else ""
        return f"Model fit among the tested vectors: cross-validated R² of {figure} ({grade}).{caveat}"


def cross_validated(kernel: Kernel, flat: Surrogate, sample: np.ndarray) -> tuple[float, bool]:
    """The R^2 of the vectors' means, and whether the kernel predicts them better than `flat` does.

    Each vector is predicted with a theta that is fitted to the rows of `sample` outside its fold.
    """
    values, none = flat.posterior.expected, np.zeros(len(flat.rows), dtype=bool)
    rows = dataclasses.replace(flat.rows, capped=none, timed_out=none)
    vectors = np.unique(rows.candidates, return_inverse=True)[1]
    if vectors.max() + 1 < _FEWEST:
        return 0.0, False
    folds, (predicted, effects) = vectors % _FOLDS, np.empty((2, len(values)))
    start = kernel.with_theta(kernel.prior.centres)

    def predict(held: np.ndarray) -> None:  # One fold's matrices are freed before the next one's are made.
        process = Process(rows, start).fitted(
            values, sample[~held[sample]], _STEPS, flat.transform.least_noise
        )
        posterior = Posterior(process, values)
        predicted[held] = posterior.left_out[held]
        effects[held] = (posterior.effects - posterior.effects.mean())[held]

    for fold in range(_FOLDS):
        predict(folds == fold)
    errors, variance = group_means(vectors, values - predicted), group_means(vectors, values - effects).var()
    explained = float(1 - (errors**2).mean() / variance) if variance else 0.0
    blind = Posterior(Process(rows, flat.kernel), values).left_out
    is_better = _correlated(
        group_means(rows.cells, values - blind), group_means(rows.cells, predicted - blind)
    )
    return explained, explained >= _LEAST_EXPLAINED and is_better


def _correlated(errors: np.ndarray, corrections: np.ndarray) -> bool:
    """A t test of whether one model's corrections follow a simpler one's errors (Clark and West, 2007).

    Both are winsorised, so that two outliers side by side make no pattern.
    """
    left, right = (one.clip(*np.quantile(one, [0.03, 0.97])) for one in (errors, corrections))
    left, right, freedom = left - left.mean(), right - right.mean(), len(left) - 2
    if left @ right <= 0:
        return False
    squared = min((left @ right) ** 2 / (left @ left) / (right @ right), 1 - 1e-12)
    return bool(stdtr(freedom, -np.sqrt(freedom * squared / (1 - squared))) < _SIGNIFICANCE)


def means_differ(rows: Rows, values: np.ndarray) -> bool:
    """An F test of whether the vectors' means lie further apart than their repeats explain."""
    vectors = np.unique(rows.candidates, return_inverse=True)[1]
    fitted = group_means(vectors, values)[vectors]
    between, within = vectors.max(), len(values) - vectors.max() - 1
    if not between or not within:
        return False
    noise = max(((values - fitted) ** 2).sum() / within, 1e-300)
    ratio = ((fitted - values.mean()) ** 2).sum() / between / noise
    return bool(fdtrc(between, within, ratio) < 10 * _SIGNIFICANCE)


def all_tied(rows: Rows) -> bool:
    """Whether vectors that met on an instance-seed pair always got the same value."""
    _, firsts, pairs = np.unique(rows.seeds, return_index=True, return_inverse=True)
    return bool((rows.losses == rows.losses[firsts][pairs]).all())
