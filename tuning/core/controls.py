"""Control tests, which find out what is to blame for failures: the vectors, the seed or the machine."""

import itertools
from collections.abc import Sequence

import numpy as np

from tuning._base.records import Test
from tuning.core import scores
from tuning.core.history import Event, History
from tuning.core.step import Wanted
from tuning.space import Choice

_CONTROLS = 2  # for a pair
_ESTABLISHED = 6  # pairs that failed for all, after which it is known that seeds or instances can do that
SHORTEST_RUN, _LONGEST_RUN = 3, 12  # failures in a row from which a check may, and must, start
_UNLIKELY = 1e-3  # between those, it is if the failure rate so far gives it less than this chance
_REPEATS = 3  # of tests that worked, all of which must fail to show an outage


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
    unordered = [isinstance(one, Choice) and not one.ordered for one in history.setup.space.values()]
    gaps = left[:, None] - right
    return np.where(unordered, gaps != 0, gaps**2).sum(2).min(1)


def suspects_outage(history: History, left: int) -> bool:
    """Whether a check for an outage is under way, or should start and has `left` tests for it."""
    if _repeated(history):
        return True
    if not left or len(history.later_failures) < SHORTEST_RUN:
        return False
    # A crash is often quicker than a success, so only failures with no unseen test between them make a run.
    numbered = enumerate(sorted(history.later_failures))
    runs = itertools.groupby(numbered, key=lambda item: item[1] - item[0])
    return any(_is_unlikely(history, [history.tests[number] for _, number in run]) for _, run in runs)


def to_repeat(history: History) -> Test | None:
    """A test that worked and should be run again; None once enough of those have failed."""
    if (repeated := _repeated(history)) >= _REPEATS:
        return None
    recent = history.tests[max(0, history.last_success - 200) : history.last_success + 1]
    worked = [test for test in recent if test.value is not None][-20:]
    # The best values are the least likely to fail by chance, as the fastest runs are to time out.
    worked.sort(key=lambda test: history.loss(test.value))
    return worked[repeated % len(worked)]


def halt(history: History, workers: int) -> Event:
    """Void the failures of an outage, also of the tests that were running when it began."""
    later = set(history.later_failures)
    failed = [history.tests[number].value is None for number, _ in history.arrivals]
    first = next(
        (place for place, (number, _) in enumerate(history.arrivals) if number in later), len(failed)
    )
    after_last_value = len(failed) - [*reversed(failed), False].index(False)
    start = max(0, min(first - max(0, workers - 1), after_last_value))
    # A resume drops the decisions made after a void result, so none of those may have led to a value.
    recent = (number for number, planned in history.arrivals[start:] if planned > history.last_success)
    return {"event": "halt", "void": sorted(n for n in recent if history.tests[n].value is None)}


def _repeated(history: History) -> int:
    """The tests that have checked for an outage since the last value."""
    return sum(number > history.last_success for number in history.repeats)


def _is_unlikely(history: History, run: list[Test]) -> bool:
    # A vector that has never worked may be unable to, so its failures count once.
    works = [history.candidates[test.candidate].works for test in run]
    length = sum(works) + len({test.candidate for test, ok in zip(run, works, strict=True) if not ok})
    earlier = len(history.tests) - len(history.unseen) - len(history.later_failures)
    rate = (earlier - history.successes + 1) / (earlier + 2)
    return length >= _LONGEST_RUN or (length >= SHORTEST_RUN and rate**length < _UNLIKELY)
