"""Whether the incumbent has reached the user's goal. One lucky test does not count, so it gets more first."""

import math

import numpy as np

from tuning.core import scores
from tuning.core.history import Event, History
from tuning.core.observations import Observations
from tuning.core.step import Wanted
from tuning.planning.decision import Decision, Phase

_FEWEST = 10, 30  # tests that confirm a goal; in between, one for each instance
_RECENT = 12  # incumbents that are followed up, since a model may name another before their tests are back


class GoalCheck(Phase):
    during = ("search",)

    def __init__(self, goal: float) -> None:
        self._goal = goal

    def next_event(self, now: Decision) -> Event | None:
        leader, wanted = _check(now.history, self._goal)
        if leader is not None:
            return {"event": "goal", "goal": self._goal, "leader": leader, **now.ledger.winding_up()}
        wanted = wanted and wanted[: max(0, now.room)]
        return now.contests.admitted(wanted, None) if wanted else None


def _check(history: History, goal: float) -> tuple[int | None, Wanted]:
    """The vector that has reached the goal, or else the tests that would show whether one has."""
    bound, pairs = history.settings.loss(goal), history.pairs
    enough = len(pairs.every) or int(np.clip(len(history.settings.instances), *_FEWEST))
    if (number := _contender(history, bound)) is None:
        return None, []
    candidate = history.candidates[number]
    if (count := len(candidate.losses)) < len(candidate.tests):
        return None, []
    if count >= enough and _reaches(history, number, bound, pairs.is_random and count < 3 * enough):
        return number, []
    more = min(2 * count, enough - count) if count < enough else enough
    return None, pairs.further(number, more)


def _contender(history: History, bound: float) -> int | None:
    """Of the latest incumbents whose tests so far meet the goal, the one with the most tests."""
    numbers = [number for _, number in reversed(history.incumbents[-_RECENT:])]
    if not history.contests or not history.contests[0].ranking:  # The first contest may be a long one.
        numbers = scores.rank(history.observations, scores.pool(history.observations))[:_RECENT]
    for number in sorted(dict.fromkeys(numbers), key=lambda number: -len(history.candidates[number].tests)):
        is_sound = history.candidates[number].works
        if is_sound and history.settings.price is None and history.candidates[number].failures:
            is_sound = not scores.blamed(history.observations, [number])[0]
        if is_sound and _reaches(history, number, bound, with_margin=False):
            return number
    return None


def _reaches(history: History, number: int, bound: float, with_margin: bool) -> bool:
    """Whether a vector's tests reach the goal and meet the requirements, if asked by a standard error."""

    def margin(view: Observations) -> float:
        return _standard_error(view, number) if with_margin else 0.0

    for requirement in history.settings.requirements:
        view = history.observations.of(requirement.name)
        if requirement.violation(view.settings.sign * scores.observed(view, [number]))[0] + margin(view) > 0:
            return False
    return bool(scores.observed(history.observations, [number])[0] + margin(history.observations) <= bound)


def _standard_error(observations: Observations, number: int) -> float:
    """Of a vector's mean. Where it has met instances more than once, their differences are left out."""
    losses, failed, instances = scores.table(observations, [number])
    values, groups = losses[~failed], np.unique(instances[~failed[0]], return_inverse=True)[1]
    counts = np.bincount(groups)
    if len(values) < 2 * len(counts):
        return float(values.std() / math.sqrt(len(values)))
    residuals = values - (np.bincount(groups, values) / counts)[groups]
    return math.sqrt(residuals @ residuals / (len(values) - len(counts)) / len(values))
