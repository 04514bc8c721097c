"""Whether the incumbent has reached the user's goal. One lucky test does not count, so it gets more first."""

import itertools
import math

import numpy as np

from tuning.core import scores
from tuning.core.history import History, Wanted
from tuning.core.pairs import Pairs

_FEWEST = 10, 30  # tests that confirm a goal; in between, one for each instance
_RECENT = 3  # incumbents that are followed up, since a model may name another before their tests are back


def check(history: History, pairs: Pairs, goal: float) -> tuple[int | None, Wanted]:
    """The vector that has reached the goal, or else the tests that would show whether one has."""
    bound, setup = history.loss(goal), history.setup
    enough = pairs.limit or int(np.clip(len(setup.instances), *_FEWEST))
    for number in dict.fromkeys(number for _, number in reversed(history.incumbents[-_RECENT:])):
        candidate = history.candidates[number]
        count = len(candidate.losses)
        if count < len(candidate.tests):
            return None, []
        if not candidate.works or (
            candidate.failures and setup.price is None and scores.blamed(history, [number])[0]
        ):
            continue
        if (utility := float(scores.observed(history, [number])[0])) > bound:
            continue
        is_clear = pairs.limit or count >= 3 * enough or utility + _standard_error(history, number) <= bound
        if count >= enough and is_clear:
            return number, []
        untested = (pair for pair in pairs.onwards(history.next_pair) if pair not in candidate.tests)
        more = min(2 * count, enough - count) if count < enough else enough
        return None, [(number, pair) for pair in itertools.islice(untested, more)]
    return None, []


def _standard_error(history: History, number: int) -> float:
    """Of a vector's mean. Where it has met instances more than once, their differences are left out."""
    losses, failed, instances = scores.table(history, [number])
    values, groups = losses[~failed], np.unique(instances[~failed[0]], return_inverse=True)[1]
    counts = np.bincount(groups)
    if len(values) < 2 * len(counts):
        return float(values.std() / math.sqrt(len(values)))
    residuals = values - (np.bincount(groups, values) / counts)[groups]
    return math.sqrt(residuals @ residuals / (len(values) - len(counts)) / len(values))
