"""Control tests, which find out whether the vectors or a seed are to blame for failures."""

from collections.abc import Sequence

import numpy as np

from tuning._base.records import Test
from tuning.core import scores
from tuning.core.observations import Observations
from tuning.core.step import Wanted
from tuning.space import Choice

_CONTROLS = 2  # for a pair
_ESTABLISHED = 6  # pairs that failed for all, after which it is known that seeds or instances can do that


def for_failed_pairs(
    observations: Observations, pairs: Sequence[int], entrants: Sequence[int], rng: np.random.Generator
) -> Wanted:
    """Where all the entrants failed on a pair, tests of unlike vectors show whether anything works on it."""
    records = [observations.candidates[number].losses for number in entrants]
    counts = {pair: observations.on_pair(pair) for pair in pairs}
    failed = [
        p for p, (tests, failures) in counts.items() if 0 < failures == tests == sum(p in r for r in records)
    ]
    if not failed or len(observations.hopeless_pairs() - set(failed)) >= _ESTABLISHED:
        return []
    return [(number, pair) for pair in failed[:3] for number in choose(observations, pair, _CONTROLS, rng)]


def choose(observations: Observations, pair: int, count: int, rng: np.random.Generator) -> list[int]:
    """Vectors that work, drawn with a strong preference for those far from the ones that failed on `pair`."""
    pool = scores.pool(observations)
    untested = [number for number in pool if pair not in observations.candidates[number].tests]
    failed = [test.candidate for test in observations.tests[-300:] if _failed_on(observations, test, pair)]
    if not untested or not failed:
        return []
    keys = rng.exponential(size=len(untested)) / (distances(observations, untested, failed) ** 3 + 1e-30)
    return [untested[place] for place in np.argsort(keys)[:count]]


def _failed_on(observations: Observations, test: Test, pair: int) -> bool:
    return test.failed and test.seed == observations.pairs.known[pair][0]


def distances(observations: Observations, candidates: Sequence[int], others: Sequence[int]) -> np.ndarray:
    """Squared distances from the nearest of `others`. Another choice is as far as a whole range."""
    left = np.array([observations.candidates[number].point for number in candidates])
    right = np.array([observations.candidates[number].point for number in others])
    unordered = [isinstance(one, Choice) and not one.ordered for one in observations.settings.space.values()]
    gaps = left[:, None] - right
    return np.where(unordered, gaps != 0, gaps**2).sum(2).min(1)
