"""Chooses the front, or the best vector that meets the requirements. See docs/methods/default-tuner.md.

All choices rest on predictions of the vectors' means: those of the tuner's model, or else their own tests'.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tuning.core import failures, scores
from tuning.core.objectives import Requirement
from tuning.core.observations import Observations
from tuning.models import pareto

_MARGIN = 2.0  # standard errors to keep from a bound, so that validation can show it to hold
_CAUTION = 0.5  # standard errors that are added to the objectives
_TIED_ERRORS, _TIED_SHARE = 2.0, 0.03  # A lead below both, of standard errors and of the range, is a tie.
_RESOLUTION = 4  # standard errors below which a front's range is taken for noise
_LEAST_VIOLATING = 20  # vectors that stand for the feasible ones, while there are none
_NEARLY = 1.05  # times the least violation is as good, so that the objectives still count
# A smooth model never predicts that a requirement always holds, so it may give a miss this chance.
_TOLERATED = 0.05


class Predictions(NamedTuple):
    """Losses, with a row for each vector and a column for each of `Settings.needed`."""

    means: np.ndarray
    errors: np.ndarray  # their standard errors
    deviations: np.ndarray  # of a single test around its mean

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(*(array[rows] for array in self))

    @classmethod
    def of_tests(cls, observations: Observations, candidates: Sequence[int]) -> Self:
        """From each vector's own tests."""
        metrics = [observations.of(name) for name in observations.settings.needed]
        means = np.column_stack([scores.utilities(view, candidates) for view in metrics])
        deviations = np.column_stack([_deviations(view, candidates) for view in metrics])
        counts = np.array([[len(observations.candidates[number].losses)] for number in candidates])
        errors = deviations / np.sqrt(counts)
        errors *= ~observations.pairs.is_exact(counts)
        return cls(means, errors, deviations)


def _deviations(view: Observations, candidates: Sequence[int]) -> np.ndarray:
    """Of each candidate's tests, without the instances' levels. The typical one counts as two more tests."""
    losses, failed, instances = scores.table(view, candidates)
    losses[failed] = np.nan
    for instance in np.unique(instances):
        if not np.isnan(block := losses[:, instances == instance]).all():
            losses[:, instances == instance] -= np.nanmedian(block)
    freedom = np.count_nonzero(~np.isnan(losses), axis=1) - 1
    if not (freedom > 0).any():
        return np.full(len(losses), np.nanstd(losses))
    variances = np.nanvar(losses, axis=1) * (freedom + 1) / np.maximum(freedom, 1)
    return np.sqrt((freedom * variances + 2 * np.median(variances[freedom > 0])) / (freedom + 2))


def with_failures(
    observations: Observations, candidates: Sequence[int], predictions: Predictions
) -> Predictions:
    """Add the price of failures to a model's predictions, which are for the tests that work."""
    rates, means = scores.failure_rates(observations, candidates), predictions.means.copy()
    for column, objective in enumerate(observations.settings.objectives):
        means[:, column] += rates * (failures.price(observations.of(objective.name)) - means[:, column])
    return predictions._replace(means=means)


def spreads(means: np.ndarray) -> np.ndarray:
    """A positive unit for each metric: the distance between the vectors' quartiles, or their ends."""
    found = np.ptp(np.quantile(means, [0.25, 0.75], axis=0), axis=0)
    found = np.where(found > 0, found, np.ptp(means, axis=0))
    return np.where(found > 0, found, 1.0)


class Selector:
    """`validation` is the number of tests that each chosen vector will get."""

    def __init__(self, observations: Observations, validation: int) -> None:
        self._observations, self._settings, self._validation = observations, observations.settings, validation

    def margins(self, predictions: Predictions) -> np.ndarray:
        """How far within its bounds each mean should lie, for the errors of prediction and validation."""
        tests = self._observations.pairs.useful(self._validation)
        return _MARGIN * np.hypot(predictions.errors, predictions.deviations / math.sqrt(tests or math.inf))

    def violations(self, lowest: np.ndarray, highest: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The least by which losses from `lowest` to `highest` miss each requirement; below 0 if met.

        The last axis of the arguments follows `Settings.needed`, and that of the result the requirements.
        """
        settings = self._settings
        missed = np.zeros((*lowest.shape[:-1], len(settings.requirements)))
        for place, requirement in enumerate(settings.requirements):
            column, sign = settings.needed.index(requirement.name), settings.on(requirement.name).sign
            low, high = sorted(sign * bound for bound in requirement.bounds)
            missed[..., place] = np.maximum(low - highest[..., column], lowest[..., column] - high)
            if misses := self.misses(requirement):
                missed[..., place] -= _TOLERATED * min(misses.values())
            else:
                missed[..., place] += np.minimum(margins[..., column], (high - low) / 3)
        return missed

    def misses(self, requirement: Requirement) -> dict[int, float]:
        """For a requirement that must always hold: the least miss of each candidate that has one."""
        view = self._observations.of(requirement.name)
        if not requirement.must_always_hold(*sorted(map(view.settings.value, (view.lowest, view.highest)))):
            return {}

        def find() -> dict[int, float]:
            values = (view.settings.sign * np.array([*one.losses.values()]) for one in view.candidates)
            missed = enumerate(map(requirement.violation, values))
            return {number: float(own[own > 0].min()) for number, own in missed if (own > 0).any()}

        return view.cached("misses", len(view.seen), find)

    def feasible(self, predictions: Predictions, share: float) -> np.ndarray:
        """The rows that meet every requirement with this share of their margins to spare."""
        spare = share * self.margins(predictions)
        return np.flatnonzero((self.violations(predictions.means, predictions.means, spare) <= 0).all(1))

    def eligible(self, predictions: Predictions, at_least: int = 1) -> np.ndarray:
        """The rows that meet the requirements, with their margins if any do. If none does, the nearest."""
        for share in (1.0, 0.5, 0.0):
            if len(rows := self.feasible(predictions, share)):
                return rows
        means = predictions.means
        columns = [self._settings.needed.index(one.name) for one in self._settings.requirements]
        missed = self.violations(means, means, predictions.errors).clip(min=0) / spreads(means)[columns]
        order = np.argsort(total := missed.sum(1), kind="stable")
        return order[: max(at_least, np.count_nonzero(total <= _NEARLY * total.min()))]

    def frame(self, predictions: Predictions) -> pareto.Frame:
        """The scale of the front that is predicted."""
        count = len(self._settings.objectives)
        means, errors, _ = predictions.take(self.eligible(predictions, _LEAST_VIOLATING))
        if count == 1:
            return pareto.Frame(means[:, :1].min(0), spreads(predictions.means)[:1])
        means, errors = means[:, :count], errors[:, :count]
        resolution = _RESOLUTION * errors[pareto.nondominated(means)].min(0)
        ideal, ranges = pareto.Frame.of(means, resolution)
        # At an end of the front, a tiny lead that may be the predictions' error must not earn a place.
        floors = np.minimum((means + _TIED_ERRORS * errors).min(0), ideal + _TIED_SHARE * ranges)
        return pareto.Frame.of(np.maximum(means, floors), resolution)

    def choose(
        self, predictions: Predictions, rows: np.ndarray | None = None, on: pareto.Frame | None = None
    ) -> list[int]:
        """The rows of the front, the compromise first, or the one best row.

        By default they come from all eligible `rows`, and are judged `on` the scale of their own front.
        """
        rows, count = self.eligible(predictions) if rows is None else rows, len(self._settings.objectives)
        cautious = (predictions.means + _CAUTION * predictions.errors)[rows, :count]
        if count == 1:
            return [int(rows[cautious.argmin()])]
        scaled = (on or self.frame(predictions)).scaled(cautious).clip(min=0)
        return rows[pareto.subset(scaled, self._settings.front_size)].tolist()
