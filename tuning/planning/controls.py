"""Control tests, which find out what is to blame for failures: the vectors, the seed or the machine."""

from collections.abc import Sequence

import numpy as np

from tuning._base.records import Test
from tuning.core import scores
from tuning.core.history import Event, History
from tuning.core.outages import Streak, burst
from tuning.core.step import Wanted
from tuning.space import Choice

_CONTROLS = 2  # for a pair
_ESTABLISHED = 6  # pairs that failed for all, after which it is known that seeds or instances can do that


def for_failed_pairs(
    history: History, pairs: Sequence[int], entrants: Sequence[int], rng: np.random.Generator
) -> Wanted:
    """Where all the entrants failed on a pair, tests of unlike vectors show whether anything works on it."""
    records = [history.candidates[number].losses for number in entrants]
    failed = [
        pair
        for pair in pairs
        if 0 < history.pair_failures[pair] == history.pair_tests[pair] == sum(pair in r for r in records)
    ]
    if (
        not failed
        or sum(map(history.fails_for_all, set(history.pair_failures) - set(failed))) >= _ESTABLISHED
    ):
        return []
    return [(number, pair) for pair in failed[:3] for number in choose(history, pair, _CONTROLS, rng)]


def choose(history: History, pair: int, count: int, rng: np.random.Generator) -> list[int]:
    """Vectors that work, drawn with a strong preference for those far from the ones that failed on `pair`."""
    pool = scores.pool(history)
    untested = [number for number in pool if pair not in history.candidates[number].tests]
    failed = [test.candidate for test in history.tests[-300:] if _failed_on(history, test, pair)]
    if not untested or not failed:
        return []
    keys = rng.exponential(size=len(untested)) / (distances(history, untested, failed) ** 3 + 1e-30)
    return [untested[place] for place in np.argsort(keys)[:count]]


def _failed_on(history: History, test: Test, pair: int) -> bool:
    return test.failed and test.seed == history.pairs[pair][0]


def distances(history: History, candidates: Sequence[int], others: Sequence[int]) -> np.ndarray:
    """Squared distances from the nearest of `others`. Another choice is as far as a whole range."""
    left, right = (np.array([history.candidates[n].point for n in side]) for side in (candidates, others))
    unordered = [isinstance(one, Choice) and not one.ordered for one in history.settings.space.values()]
    gaps = left[:, None] - right
    return np.where(unordered, gaps != 0, gaps**2).sum(2).min(1)


def halt(history: History, workers: int, streak: Streak | None = None) -> Event:
    """Void the failures of an outage, also of the tests that were running when it began."""
    overall = history.streaks.overall
    later = {test.number for test in overall.failures}
    failed = [number not in history.valued for number, _ in history.arrivals]
    first = next(
        (place for place, (number, _) in enumerate(history.arrivals) if number in later), len(failed)
    )
    after_last_value = len(failed) - [*reversed(failed), False].index(False)
    start = max(0, min(first - max(0, workers - 1), after_last_value))
    # A resume drops the decisions made after a void result, so none of those may have led to a value.
    last_value = max(history.valued, default=-1)
    void = {number for number, planned in history.arrivals[start:] if planned > last_value} - history.valued
    event: Event = {"event": "halt", "void": sorted(void)}
    if streak is None or streak is overall:
        return event
    # Other instances have gone on giving values, so the decisions stand and only the failures are taken back.
    since = history.tests[max(0, streak.last_success - 2 * (workers - 1)) :]
    struck = {test.number for test in since if test.failed and test.instance_index in history.streaks.failing}
    return event | {"retract": sorted(struck - void - history.retracted)}


def retraction(history: History) -> Event | None:
    """Take back the failures of a burst in validation, once it is over. A second failure on a pair stands."""
    stage, streaks = history.stage, history.streaks
    if streaks.overall.successes == streaks.overall.tests or (
        streaks.overall.failures and history.last_suspect()
    ):
        return None
    records = [history.candidates[number].tests for number in (*stage.front, *history.default_numbers)]
    own = {record[pair] for record in records for pair in stage.validation_pairs if pair in record}
    own |= {number for number in streaks.checks if number >= stage.validation_start} - history.retracted
    retried = {
        (history.tests[n].candidate, history.origins[n][1]) for n in history.retracted - streaks.checks.keys()
    }
    own.difference_update(history.unseen)
    again = {
        number for number in own if (history.tests[number].candidate, history.origins[number][1]) in retried
    }
    # The search gives a rate only if nothing failed in it, since the winner was picked for failing least.
    is_alike = not (history.failures or history.settings.caps or history.settings.test_instances)
    others = [history.tests[number] for number in (*again, *(history.seen if is_alike else ()))]
    tests = [history.tests[number] for number in sorted(own - again)]
    if not (struck := [test.number for test in burst(tests, others, streaks.kinds_in_search)]):
        return None
    return {"event": "validation", "winner": stage.winner, "pairs": [], "retract": struck}
