"""The one model of a study's tests. The default tuner searches on it, and the landscape asks it questions.

    utility = (1 - failure rate) * (usual loss + tail) + failure rate * price

The usual loss comes from a Gaussian process of the tests that did not fail (`process`), on the scale of a
transform (`transforms`), and is taken back from there by `smearing`. The other two terms have small models of
their own (`tails`, `failure_rates`), since a few terrible runs would spoil a Gaussian process.
"""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tuning.models import censoring
from tuning.models.failure_rates import FailureRates
from tuning.models.kernel import Kernel
from tuning.models.posterior import Posterior
from tuning.models.process import Process
from tuning.models.smearing import Smearing
from tuning.models.tails import CERTAIN, Tails
from tuning.models.transforms import Transform, Transforms
from tuning.models.utility import LINEAR, Scale

_TRIAL_ROWS, _TRIAL_STEPS = 150, 15
_LEAST_FENCE = 0.5  # above a test's latent prediction; under a logarithm, two thirds more
_LEAST_SURPRISE = np.log(3)  # times a vector's typical time, below which no limit can be a surprise
_SURPRISE = 2.2  # the same in standard deviations, for a cap. A timeout needs as many as a tail does.
RATES = np.linspace(0, 1, 101)


class Utility(NamedTuple):
    """What is to be predicted."""

    transforms: Transforms
    quantile: float | None  # of the losses; None for their mean
    price: float  # the loss of a failure
    overrun: float = 0.0  # what a good vector's capped test adds to twice its limit, once it is run again
    scale: Scale = LINEAR  # of the losses


@dataclass(frozen=True)
class Predicted:
    """For some points, which are in the last axis of any array.

    `errors` say how far the truth might lie from the prediction: first in latent values, then in scores.
    """

    latent: np.ndarray
    tails: np.ndarray
    scores: np.ndarray  # of failures
    model: "Surrogate"
    table: np.ndarray  # of `model.smearing`
    deviations: Any = None  # if they were asked for, two rows: of the latent values, and of the scores

    def losses(self, errors: Any = (0.0, 0.0)) -> np.ndarray:
        """The utilities."""
        if self.model.failures is None:
            return self.without_failures(errors[0])
        rates, by_rate = self.rates(errors[1]), self.model.smearing.effects_of_failures(RATES)
        added, weights = (np.interp(rates, RATES, one) for one in by_rate)
        usual = self.without_failures(errors[0] + added)
        return usual + weights * (self.model.utility.price - usual)

    def without_failures(self, error: np.ndarray | float = 0.0) -> np.ndarray:
        """The tails are taken to be as uncertain as the logarithm of the usual loss."""
        usual = np.interp(self.latent + error, self.model.smearing.nodes, self.table)
        return usual + self.tails * np.exp(np.minimum(error, 10))

    def rates(self, error: np.ndarray | float = 0.0) -> np.ndarray:
        """Of failures."""
        failures = self.model.failures
        return np.interp(self.scores + error, failures.nodes, failures.rates) if failures else self.scores


def fit(process: Process, transforms: Transforms, sample: np.ndarray, steps: int) -> Process:
    """Fit theta to the rows `sample`. Of several transforms, each first gets a quick fit to a few of them."""

    def trial(transform: Transform) -> tuple[float, Transform, Kernel]:
        rows, values, first = (
            process.rows[sample],
            transform.values[sample],
            np.arange(len(sample))[:_TRIAL_ROWS],
        )
        kernel = Process(rows, process.kernel).fitted_kernel(
            values, first, _TRIAL_STEPS, transform.least_noise
        )
        density = Process(rows, kernel, merges=False).profile_likelihood(values)
        return density + transform.log_slopes[sample].sum(), transform, kernel

    transform, *others = transforms(process)
    if others:
        _, transform, kernel = max(map(trial, [transform, *others]), key=lambda found: found[0])
        process = Process(process.rows, kernel, process.agreement)
    values = transform.values
    if process.censored.any():
        values = _fenced(Posterior(process, values), transform.tail_deviations)
    return process.fitted(values, sample, steps, transform.least_noise)


def likeliest(process: Process, transforms: Transforms) -> tuple[Process, Transform]:
    """The transform under which the losses themselves have the highest density, and the process for it."""
    if len(found := transforms(process)) == 1:
        return process, found[0]
    transform = max(found, key=lambda one: process.profile_likelihood(one.values) + one.log_slopes.sum())
    return process.with_levels_of(transform.values), transform


class Surrogate:
    """`process` has the rows that did not fail, and any earlier ones. `failures` is None if none did."""

    def __init__(self, process: Process, failures: FailureRates | None, utility: Utility) -> None:
        process, transform = likeliest(process, utility.transforms)
        self.rows, self.kernel, self.failures, self.utility = process.rows, process.kernel, failures, utility
        self.transform = transform
        self.posterior = posterior = Posterior(process, transform.values)
        self._first = posterior  # which takes every bound at its word
        if (fenced := _fenced(posterior, transform.tail_deviations)) is not transform.values:
            self.posterior = posterior = Posterior(process, fenced)

        self._is_own, on_instances = ~self.rows.is_earlier, posterior.means_at_rows
        self._levels = on_instances[self._is_own].mean(0)
        self._levels -= self._levels.mean()
        self._average = on_instances.mean(1)
        self._plain = self._smearing(self.residuals)
        self.latent = self._plain.pooled(on_instances)  # of the rows' vectors
        best = on_instances[self._is_own][self.latent[self._is_own].argmin()]
        # An instance that has met only poor vectors would seem to have nothing left to gain, and would get no
        # more tests. So its influence is taken no lower than at its own best test.
        lowest, finished = np.full(len(posterior.levels), np.nan), ~self.rows.censored
        np.fmin.at(lowest, self.rows.places[finished], transform.values[finished])
        best = np.fmax(best, lowest[: len(best)])
        step = max(np.sqrt(posterior.noise) / 2, 1e-3 * posterior.scale)
        self.influences = self._plain.influences(best, step)  # of each instance on the best vector's utility
        self._set_tails(None)
        scores = failures.scores(process.features) if failures else np.zeros(len(process.counts))
        self._row_scores = scores[process.cells]

    @cached_property
    def completed(self) -> np.ndarray:
        """Each row's latent value. A censored one is drawn above its bound, to keep the scatter true."""
        posterior, values, censored = self.posterior, self.transform.values.copy(), self.rows.censored
        if censored.any():
            means, deviations = posterior.left_out[censored], posterior.left_out_deviations[censored]
            values[censored] = censoring.drawn_above(values[censored], means, deviations)
        return values

    @cached_property
    def residuals(self) -> np.ndarray:
        """Each row's noise and seed effect. A fit follows its own rows, for which the leverages make up."""
        posterior = self.posterior
        noise = self.completed - np.where(self.rows.censored, posterior.left_out, posterior.noiseless)
        shrunk = np.sqrt((1 - posterior.leverages).clip(0.05, 1))
        stretched = np.sqrt(posterior.noise) / posterior.left_out_deviations
        return noise * np.where(self.rows.censored, stretched, 1 / shrunk) + posterior.shifts

    @property
    def left_out(self) -> np.ndarray:
        """As `latent`, but each as predicted from the other rows."""
        posterior = self.posterior
        return posterior.left_out - posterior.effects + posterior.levels[: len(self._levels)].mean()

    def misfit(self, candidate: int) -> float:
        """How far a vector's own tests lie from the surface, on average, if that is more than chance.

        A smooth surface cannot follow a lone good or bad vector. Their mean residual is shrunk by Breiman's
        garrote, which gives 0 within two standard errors.
        """
        own = self.rows.candidates == candidate
        if not own.any() or not (mean := (self.completed - self.posterior.noiseless)[own].mean()):
            return 0.0
        return float(mean * max(0, 1 - 4 * self.posterior.noise / own.sum() / mean**2))

    @property
    def best_time(self) -> float:
        """On the log scale: the best vector's typical time on an instance of median hardness."""
        return float(np.median(np.exp(self.latent[self._is_own].min() + self._levels)))

    def _smearing(self, residuals: np.ndarray) -> Smearing:
        own = self._is_own
        tests = self._average[own], residuals[own], self.rows.places[own]
        return Smearing(self.utility.quantile, self.transform, *tests, self._levels)

    # Rare terrible runs.

    def surprising(self, deviations: float = _SURPRISE) -> np.ndarray:
        """The rows that were stopped at a limit far above their typical time."""
        return self.transform.values > _fences(self._first, deviations)

    def with_tails_drawn(self, rng: np.random.Generator) -> "Surrogate":
        """The same, with the tails' effects drawn from their posterior (Thompson sampling)."""
        drawn = copy.copy(self)
        drawn._set_tails(rng)
        return drawn

    def _set_tails(self, rng: np.random.Generator | None) -> None:
        self.tails, self.smearing = None, self._plain
        if self.utility.quantile is not None or not self.kernel.signal:
            return
        own, (typical, tails, fence) = self._is_own, self._tail_data
        # One timeout outweighs many fast runs, so there the posterior mean decides, however unsure.
        certain = 0.0 if self.utility.overrun else CERTAIN
        if found := Tails.of(self.rows.features[own], typical[own], tails[own], certain, rng):
            residuals, counted = self.residuals.copy(), np.flatnonzero(own)[found.rows]
            residuals[counted] = residuals[counted].clip(max=fence)
            self.tails, self.smearing = found, self._smearing(residuals)

    @cached_property
    def _tail_data(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Each row's usual loss and its tail, and how far above its latent prediction the tail begins."""
        rows, utility, transform = self.rows, self.utility, self.transform
        fence = max(_LEAST_FENCE, transform.tail_deviations * _spread(self.residuals[~rows.censored]))
        losses = np.where(rows.censored, -np.inf, rows.losses)
        losses[rows.timed_out & self.surprising(transform.tail_deviations)] = utility.price
        caps = rows.capped & self.surprising()
        losses[caps] = utility.scale.doubled(rows.losses[caps]) + utility.overrun
        tails = (losses - transform.inverse(self.posterior.noiseless + fence, rows.places)).clip(0)
        even = self._is_own.sum() / len(self._levels)  # The weights undo the uneven testing of the instances.
        tails *= even / np.bincount(rows.places)[rows.places]
        # Usual losses are counted from the point where the tangent at the best falls by one latent unit.
        lowest, places = self.latent[self._is_own].min(), np.arange(len(self._levels))
        at = np.append(self.latent, [lowest, lowest + 0.1])[:, None]
        *usual, best, above = transform.inverse(at + self._levels, places).mean(1)
        return np.array(usual) - best + 10 * (above - best), tails, fence

    # Predictions.

    def predict(self, features: np.ndarray, instance: int | None = None) -> Predicted:
        """For the utility over all instances, or on one of `rows.indices`, by its place there."""
        scores = self.failures.scores(features) if self.failures else np.zeros(len(features))
        return self.predicted(features, self.posterior.means(features), scores, instance)

    def predict_rows(self) -> Predicted:
        return self.predicted(self.rows.features, self.posterior.means_at_rows, self._row_scores, None)

    def with_deviations(self, features: np.ndarray, instance: int | None = None) -> Predicted:
        """As `predict`, but it takes far longer."""
        on_instances, variances = self.posterior.predict(features, self.mixture(instance))
        scores, of_scores = self.failures.predict(features) if self.failures else np.zeros((2, len(features)))
        predicted = self.predicted(features, on_instances, scores, instance)
        return replace(predicted, deviations=np.array([np.sqrt(variances), of_scores]))

    def predicted(
        self, features: np.ndarray, on_instances: np.ndarray, scores: np.ndarray, instance: int | None
    ) -> Predicted:
        """From the means of the two processes at the features."""
        tails, smearing = self.tails.added(features) if self.tails else np.zeros(len(features)), self.smearing
        if instance is None:
            return Predicted(smearing.pooled(on_instances), tails, scores, self, smearing.table)
        latent = on_instances[:, instance] - self._levels[instance]
        return Predicted(latent, tails, scores, self, smearing.tables[instance])

    def latent_of(self, losses: np.ndarray) -> np.ndarray:
        """The latent values that would give these utilities, if there were no tails and no failures."""
        return np.interp(losses, self.smearing.table, self.smearing.nodes)

    def mixture(self, instance: int | None = None) -> np.ndarray:
        """The instances' weights in the uncertainty of a prediction."""
        return self.influences if instance is None else 1.0 * (np.arange(len(self.influences)) == instance)

    def covariances(self, features: np.ndarray) -> np.ndarray:
        return self.posterior.covariances(features, self.influences)


def _fences(posterior: Posterior, deviations: float) -> np.ndarray:
    """The bound above which a censored row is a surprise, by the other rows. It is infinite for the rest."""
    rows = posterior.process.rows
    if rows.censored.all() or not rows.censored.any():
        return np.full(len(rows), np.inf)
    z = ((posterior.values - posterior.left_out) / posterior.left_out_deviations)[~rows.censored]
    # Runs that hang raise the predictions and their deviations, so those are rescaled by the finished runs.
    margins = np.maximum(_LEAST_SURPRISE, deviations * _spread(z) * posterior.left_out_deviations)
    typical = posterior.left_out - posterior.shifts + np.median(z) * posterior.left_out_deviations
    return np.where(rows.censored, typical + margins, np.inf)


def _fenced(posterior: Posterior, deviations: float) -> np.ndarray:
    """The values with each surprising bound lowered to its fence. What lies above is left to the tails."""
    fences = _fences(posterior, deviations)
    return np.minimum(posterior.values, fences) if (posterior.values > fences).any() else posterior.values


def _spread(values: np.ndarray) -> float:
    """A standard deviation that outliers do not move, from the quartiles."""
    return float(np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349) if len(values) else 0.0
