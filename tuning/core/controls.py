"""Control tests, which find out what is to blame for failures: the vectors, the seed or the machine."""

from collections.abc import Sequence

import numpy as np

from tuning._base.records import Test
from tuning.core import scores
from tuning.core.history import History
from tuning.space import Choice

_CONTROLS = 2  # for a slot
_ESTABLISHED = 6  # slots that failed for all, after which it is known that seeds or instances can do that
_SHORTEST, _LONGEST = 3, 12  # a run of failures is never, and always, worth a check
_UNLIKELY = 1e-3  # between those, it is if the failure rate so far gives it less than this chance
_REPEATS = 3  # of tests that worked, all of which must fail to show an outage


def for_failed_slots(
    history: History, slots: Sequence[int], entrants: Sequence[int], rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Where all the entrants failed on a slot, tests of unlike vectors show whether anything works on it."""
    records = [history.candidates[number].losses for number in entrants]
    failed = [
        slot
        for slot in slots
        if 0 < history.slot_failures[slot] == history.slot_tests[slot] == sum(slot in r for r in records)
    ]
    if (
        not failed
        or sum(map(history.fails_for_all, set(history.slot_failures) - set(failed))) >= _ESTABLISHED
    ):
        return []
    return [(number, slot) for slot in failed[:3] for number in choose(history, slot, _CONTROLS, rng)]


def choose(history: History, slot: int, count: int, rng: np.random.Generator) -> list[int]:
    """Vectors that work, drawn with a strong preference for those far from the ones that failed on `slot`."""
    pool = scores.pool(history)
    untested = [number for number in pool if slot not in history.candidates[number].tests]
    failed = [test.candidate for test in history.tests[-300:] if _failed_on(history, test, slot)]
    if not untested or not failed:
        return []
    keys = rng.exponential(size=len(untested)) / (distances(history, untested, failed) ** 3 + 1e-30)
    return [untested[place] for place in np.argsort(keys)[:count]]


def _failed_on(history: History, test: Test, slot: int) -> bool:
    return test.value is None and test.seed == history.slots[slot][0]


def distances(history: History, candidates: Sequence[int], others: Sequence[int]) -> np.ndarray:
    """Squared distances from the nearest of `others`. Another choice is as far as a whole range."""
    left, right = (np.array([history.candidates[n].point for n in side]) for side in (candidates, others))
    unordered = [isinstance(one, Choice) and not one.ordered for one in history.setup.space.values()]
    gaps = left[:, None] - right
    return np.where(unordered, gaps != 0, gaps**2).sum(2).min(1)


def failing_run(history: History) -> list[Test]:
    """The tests after the last one that gave a value."""
    return history.tests[history.last_success + 1 :]


def to_repeat(history: History) -> Test | None:
    """A test that worked and should be run again, because so many have failed since that all may be down."""
    run = failing_run(history)
    repeated = sum(test.number in history.repeats for test in run)
    if repeated >= _REPEATS or not (repeated or _is_unlikely(history, run)):
        return None
    recent = history.tests[max(0, history.last_success - 200) : history.last_success + 1]
    worked = [test for test in recent if test.value is not None][-20:]
    # The best values are the least likely to fail by chance, as the fastest runs are to time out.
    worked.sort(key=lambda test: history.loss(test.value))
    return worked[repeated % len(worked)]


def _is_unlikely(history: History, run: list[Test]) -> bool:
    # A vector that has never worked may be unable to, so its failures count once.
    works = [history.candidates[test.candidate].works for test in run]
    length = sum(works) + len({test.candidate for test, ok in zip(run, works, strict=True) if not ok})
    earlier = history.last_success + 1
    rate = (earlier - history.successes + 1) / (earlier + 2)
    return length >= _LONGEST or (length >= _SHORTEST and rate**length < _UNLIKELY)
