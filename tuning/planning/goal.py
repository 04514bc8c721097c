"""Whether the incumbent has reached the user's goal. One lucky test does not count, so it gets more first."""

import math

import numpy as np

from tuning.core import scores, views
from tuning.core.history import History
from tuning.core.pairs import Pairs
from tuning.core.step import Wanted

_FEWEST = 10, 30  # tests that confirm a goal; in between, one for each instance
_RECENT = 12  # incumbents that are followed up, since a model may name another before their tests are back


def check(history: History, pairs: Pairs, goal: float) -> tuple[int | None, Wanted]:
    """The vector that has reached the goal, or else the tests that would show whether one has."""
    bound, enough = history.loss(goal), pairs.limit or int(np.clip(len(history.settings.instances), *_FEWEST))
    if (number := _contender(history, bound)) is None:
        return None, []
    candidate = history.candidates[number]
    if (count := len(candidate.losses)) < len(candidate.tests):
        return None, []
    if count >= enough and _reaches(history, number, bound, not pairs.limit and count < 3 * enough):
        return number, []
    more = min(2 * count, enough - count) if count < enough else enough
    return None, pairs.further(number, more)


def _contender(history: History, bound: float) -> int | None:
    """Of the latest incumbents whose tests so far meet the goal, the one with the most tests."""
    numbers = [number for _, number in reversed(history.incumbents[-_RECENT:])]
    if not history.contests or not history.contests[0].ranking:  # The first contest may be a long one.
        numbers = scores.rank(history, scores.pool(history))[:_RECENT]
    for number in sorted(dict.fromkeys(numbers), key=lambda number: -len(history.candidates[number].tests)):
        is_sound = history.candidates[number].works
        if is_sound and history.settings.price is None and history.candidates[number].failures:
            is_sound = not scores.blamed(history, [number])[0]
        if is_sound and _reaches(history, number, bound, with_margin=False):
            return number
    return None


def _reaches(history: History, number: int, bound: float, with_margin: bool) -> bool:
    """Whether a vector's tests reach the goal and meet the requirements, if asked by a standard error."""

    def margin(view: History) -> float:
        return _standard_error(view, number) if with_margin else 0.0

    for requirement in history.settings.requirements:
        view = views.on(history, requirement.name)
        if requirement.violation(view.settings.sign * scores.observed(view, [number]))[0] + margin(view) > 0:
            return False
    return bool(scores.observed(history, [number])[0] + margin(history) <= bound)


def _standard_error(history: History, number: int) -> float:
    """Of a vector's mean. Where it has met instances more than once, their differences are left out."""
    losses, failed, instances = scores.table(history, [number])
    values, groups = losses[~failed], np.unique(instances[~failed[0]], return_inverse=True)[1]
    counts = np.bincount(groups)
    if len(values) < 2 * len(counts):
        return float(values.std() / math.sqrt(len(values)))
    residuals = values - (np.bincount(groups, values) / counts)[groups]
    return math.sqrt(residuals @ residuals / (len(values) - len(counts)) / len(values))
