"""Chooses the front, or the best vector that meets the requirements. docs/metrics.md gives the method.

All choices rest on predictions of the vectors' means: those of the tuner's model, or else their own tests'.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from tuning.core import failures, scores, views
from tuning.core.history import Event, History
from tuning.core.objectives import Requirement
from tuning.core.pairs import Pairs
from tuning.core.weights import turns
from tuning.models import pareto
from tuning.planning.final_race import Rung

_MARGIN = 2.0  # standard errors to keep from a bound, so that validation can show it to hold
_RACED = 0.75  # of that margin is enough for a vector that the race has tested
_CAUTION = 0.5  # standard errors that are added to the objectives
_TIED_ERRORS, _TIED_SHARE = 2.0, 0.03  # A lead below both, of standard errors and of the range, is a tie.
_RESOLUTION = 4  # standard errors below which a front's range is taken for noise
_LEAST_VIOLATING = 20  # vectors that stand for the feasible ones, while there are none
_NEARLY = 1.05  # times the least violation is as good, so that the objectives still count
_RUNGS = 4
# A smooth model never predicts that a requirement always holds, so it may give a miss this chance.
_TOLERATED = 0.05
_RESCALE_GROWTH = 1.5  # the weights' scale is set again once the results have grown by this factor


class Predictions(NamedTuple):
    """Losses, with a row for each vector and a column for each of `Settings.needed`."""

    means: np.ndarray
    errors: np.ndarray  # their standard errors
    deviations: np.ndarray  # of a single test around its mean

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(*(array[rows] for array in self))

    @classmethod
    def of_tests(cls, history: History, candidates: Sequence[int]) -> Self:
        """From each vector's own tests."""
        metrics = [views.on(history, name) for name in history.settings.needed]
        means = np.column_stack([scores.utilities(view, candidates) for view in metrics])
        deviations = np.column_stack([_deviations(view, candidates) for view in metrics])
        counts = np.array([[len(history.candidates[number].losses)] for number in candidates])
        errors = deviations / np.sqrt(counts)
        if history.settings.deterministic:
            errors *= counts < len(history.settings.instances)
        return cls(means, errors, deviations)


Predictor = Callable[[Sequence[int]], Predictions]  # for some candidates


def _deviations(view: History, candidates: Sequence[int]) -> np.ndarray:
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


def with_failures(history: History, candidates: Sequence[int], predictions: Predictions) -> Predictions:
    """Add the price of failures to a model's predictions, which are for the tests that work."""
    rates, means = scores.failure_rates(history, candidates), predictions.means.copy()
    for column, objective in enumerate(history.settings.objectives):
        means[:, column] += rates * (failures.price(views.on(history, objective.name)) - means[:, column])
    return predictions._replace(means=means)


def margins(history: History, predictions: Predictions) -> np.ndarray:
    """How far within its bounds each mean should lie. Both the prediction and validation have an error."""
    tests = 0 if history.settings.deterministic else history.stage.validation
    return _MARGIN * np.hypot(predictions.errors, predictions.deviations / math.sqrt(tests or math.inf))


def violations(history: History, lowest: np.ndarray, highest: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The least by which losses from `lowest` to `highest` miss each requirement; below 0 if they meet it.

    The last axis of the arguments follows `Settings.needed`, and that of the result the requirements.
    """
    settings = history.settings
    missed = np.zeros((*lowest.shape[:-1], len(settings.requirements)))
    for place, requirement in enumerate(settings.requirements):
        column, sign = settings.needed.index(requirement.name), settings.on(requirement.name).sign
        low, high = sorted(sign * bound for bound in requirement.bounds)
        missed[..., place] = np.maximum(low - highest[..., column], lowest[..., column] - high)
        if misses := _misses(history, requirement):
            missed[..., place] -= _TOLERATED * min(misses.values())
        else:
            missed[..., place] += np.minimum(margins[..., column], (high - low) / 3)
    return missed


def _misses(history: History, requirement: Requirement) -> dict[int, float]:
    """For a requirement that must always hold: the candidates that have missed it, with their least miss."""
    view = views.on(history, requirement.name)
    if not requirement.must_always_hold(*sorted(map(view.value, (view.lowest, view.highest)))):
        return {}
    if view.cache.get("misses", (None,))[0] != len(view.seen):
        misses = {}
        for number, candidate in enumerate(view.candidates):
            missed = requirement.violation(view.settings.sign * np.array([*candidate.losses.values()]))
            if (missed > 0).any():
                misses[number] = float(missed[missed > 0].min())
        view.cache["misses"] = len(view.seen), misses
    return view.cache["misses"][1]


def feasible(history: History, predictions: Predictions, share: float) -> np.ndarray:
    """The rows that meet every requirement with this share of their margins to spare."""
    spare = share * margins(history, predictions)
    return np.flatnonzero((violations(history, predictions.means, predictions.means, spare) <= 0).all(1))


def eligible(history: History, predictions: Predictions, at_least: int = 1) -> np.ndarray:
    """The rows that meet the requirements, with their margins if any do. If none does, the nearest."""
    for share in (1.0, 0.5, 0.0):
        if len(rows := feasible(history, predictions, share)):
            return rows
    means = predictions.means
    columns = [
        history.settings.needed.index(requirement.name) for requirement in history.settings.requirements
    ]
    missed = violations(history, means, means, predictions.errors).clip(min=0) / spreads(means)[columns]
    order = np.argsort(total := missed.sum(1), kind="stable")
    return order[: max(at_least, np.count_nonzero(total <= _NEARLY * total.min()))]


def spreads(means: np.ndarray) -> np.ndarray:
    """A positive unit for each metric: the distance between the vectors' quartiles, or their ends."""
    found = np.ptp(np.quantile(means, [0.25, 0.75], axis=0), axis=0)
    found = np.where(found > 0, found, np.ptp(means, axis=0))
    return np.where(found > 0, found, 1.0)


def frame(history: History, predictions: Predictions) -> pareto.Frame:
    """The scale of the front that is predicted."""
    count = len(history.settings.objectives)
    means, errors, _ = predictions.take(eligible(history, predictions, _LEAST_VIOLATING))
    if count == 1:
        return pareto.Frame(means[:, :1].min(0), spreads(predictions.means)[:1])
    means, errors = means[:, :count], errors[:, :count]
    resolution = _RESOLUTION * errors[pareto.nondominated(means)].min(0)
    ideal, ranges = pareto.Frame.of(means, resolution)
    # At an end of the front, a tiny lead that may be the predictions' error must not earn a vector its place.
    floors = np.minimum((means + _TIED_ERRORS * errors).min(0), ideal + _TIED_SHARE * ranges)
    return pareto.Frame.of(np.maximum(means, floors), resolution)


def choose(
    history: History, predictions: Predictions, rows: np.ndarray | None = None, on: pareto.Frame | None = None
) -> list[int]:
    """The rows of the front, the compromise first, or the one best row.

    By default they come from all eligible `rows`, and are judged `on` the scale of their own front.
    """
    rows, count = eligible(history, predictions) if rows is None else rows, len(history.settings.objectives)
    cautious = (predictions.means + _CAUTION * predictions.errors)[rows, :count]
    if count == 1:
        return [int(rows[cautious.argmin()])]
    scaled = (on or frame(history, predictions)).scaled(cautious).clip(min=0)
    return rows[pareto.subset(scaled, history.settings.front_size)].tolist()


def new_weights(history: History, share: float) -> Event | None:
    """The event that changes the weights, if it is time for that. `share` of the search is spent."""
    settings, old, results = history.settings, history.weights, len(history.seen)
    count = len(turns(len(settings.objectives)))
    turn = min(int(share * count), count - 1)
    if old is not None and old.turn >= turn and results < _RESCALE_GROWTH * old.results:
        return None
    if not (pool := scores.pool(history)):
        return None
    predictions = Predictions.of_tests(history, pool)
    ideal, ranges = frame(history, predictions)
    ranges = np.append(ranges, spreads(predictions.means)[len(ranges) :])
    return {
        "event": "weights",
        "turn": turn,
        "results": results,
        "ideal": ideal.tolist(),
        "ranges": ranges.tolist(),
    }


class FinalSelection:
    """Takes the place of the final race. Each rung tests the vectors that would be chosen now.

    One that was lucky, or that fails now and then, so gives way to another in the next rung.
    """

    def __init__(self, history: History, pairs: Pairs, left: int, predict: Predictor) -> None:
        self._history, self._pairs, self._left = history, pairs, left
        self._done = history.steps[history.stage.closed_at :] if history.stage.closing else []
        earlier = (number for stage in history.stages for number in stage.front)
        self._raced = {number for step in self._done for number in step.entrants}
        self._raced |= set() if history.stage.leader is None else {history.stage.leader}
        known = dict.fromkeys([*scores.pool(history), *earlier, *sorted(self._raced)])
        working = [n for n in known if history.candidates[n].works] or [history.incumbent or 0]
        missed = {n for requirement in history.settings.requirements for n in _misses(history, requirement)}
        self._pool = np.array([n for n in working if n not in missed] or working)
        self._predictions = predict(self._pool.tolist())

    def next_rung(self) -> Rung | None:
        """None once the tests are spent."""
        if self._left < 1 or (self._done and not self._done[-1].tests):
            return None
        entrants = self._pool[choose(self._history, self._predictions)].tolist()
        if self._pairs.limit:  # A deterministic target's vectors are tested on all instances.
            pairs = list(self._pairs.onwards(0))
            return Rung("screening", entrants, 1, pairs) if self._pairs.missing(entrants, pairs) else None
        count = math.ceil(self._left / max(1, _RUNGS - len(self._done)) / len(entrants))
        # Where one vector has failed, its successor must show that it does not.
        failing = (
            pair
            for n in sorted(self._raced)
            for pair in self._history.failing_pairs(self._history.candidates[n])
        )
        pairs = [*itertools.islice(dict.fromkeys(failing), count // 2), *self._pairs.unused(count)][:count]
        return Rung("screening", entrants, 1, pairs)

    def front(self) -> list[int]:
        """The candidates to validate, the winner first. Those that have stood the race are preferred."""
        history, predictions = self._history, self._predictions
        is_proven = np.isin(self._pool, list(self._raced))
        if history.settings.price is None:
            is_proven &= ~scores.blamed(history, self._pool.tolist())
        rows = np.intersect1d(np.flatnonzero(is_proven), feasible(history, predictions, _RACED))
        of_all = choose(history, predictions)
        if not len(rows) or (history.settings.deterministic and len(history.settings.instances) < 2):
            return self._pool[of_all].tolist()
        if len(chosen := choose(history, predictions, rows)) < len(of_all):
            chosen = choose(history, predictions, np.union1d(rows, of_all))
        return self._pool[chosen].tolist()
