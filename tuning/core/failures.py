"""Which failures count against a vector, and at what price.

A tree (`models.failure_tree`) splits the space by the rate of failures. In a riskier part failures count, and
a vector with few tests is also charged those to expect: its part's rate counts as ten tests of its own. In
the safest part they are put down to chance, unless one vector fails significantly more often than the rest.
With a mild penalty, that takes good evidence that failures strike everywhere alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuning._base.records import Test
from tuning.core.candidate import Candidate
from tuning.core.history import History
from tuning.models.failure_tree import COMMON, Regions

_PRICE = 20  # ranges of the values by which a failure without a penalty is worse than the worst value
_SAMPLE = 2_000  # tests at most in a fit: the first and the latest
_FEWEST = 30  # tests below which nothing can be told, so that every failure counts
_SUSPICIOUS = 0.05  # a vector's failures count if the others' rate gives as many with less than this chance
_NO_HINT = 0.2  # the p-value above which failures are taken to strike anywhere alike despite a penalty


class Risk(NamedTuple):
    """An entry for each of some candidates."""

    charged: np.ndarray  # whether its own failures count against it
    excess: np.ndarray  # how much more often its part of the space fails now and then than the safest part


def price(history: History) -> float:
    """The loss that a failure counts as."""
    if history.settings.price is not None:
        return history.loss(history.settings.price)
    return _default_price(history)


def _default_price(history: History) -> float:
    return _above(history.lowest, history.highest)


def price_among(history: History, losses: np.ndarray) -> float:
    """The same for a failure among other losses than the study's own."""
    if history.settings.price is not None:
        return price(history)
    return _above(losses.min(initial=np.inf), losses.max(initial=-np.inf))


def _above(lowest: float, highest: float) -> float:
    return 0.0 if highest < lowest else highest + _PRICE * (highest - lowest or abs(highest) or 1.0)


def risk(history: History, candidates: Sequence[int]) -> Risk:
    if not history.failures or not len(candidates) or (regions := _regions(history)) is None:
        return Risk(np.ones(len(candidates), dtype=bool), np.zeros(len(candidates)))
    excess = regions.excess(features(history, candidates))
    charged = ~np.isnan(excess) | (not _strike_by_chance(history, regions))
    for place in np.flatnonzero(~charged).tolist():
        charged[place] = _stands_out(history, regions, history.candidates[candidates[place]])
    return Risk(charged, np.nan_to_num(excess))


def _strike_by_chance(history: History, regions: Regions) -> bool:
    """Whether the failures in the safest part of the space say nothing of the vectors there."""
    settings = history.settings
    if (
        regions.tests < _FEWEST
        or settings.deterministic
        or settings.timed
        or history.lowest == history.highest
    ):
        return False
    if regions.riskier and regions.failures > COMMON * regions.tests:  # the rate may well fall further
        return False
    if price(history) >= _default_price(history):
        return True
    # A milder penalty makes failures outcomes like any other, so it takes good evidence to overlook them.
    return not regions.riskier and regions.tree.p > _NO_HINT and regions.failures >= 5


def _stands_out(history: History, regions: Regions, candidate: Candidate) -> bool:
    """Whether a vector has failed too often for the rate on the pairs where it has not."""
    from scipy.special import bdtrc

    failed = history.failing_pairs(candidate)
    tests = len(candidate.losses) - candidate.failures + len(failed)
    if not failed or tests < 3:  # one or two tests tell nothing
        return False
    elsewhere = regions.tests - sum(history.pair_tests[pair] for pair in failed)
    others = max(0, regions.failures - sum(history.pair_failures[pair] for pair in failed))
    rate = others / elsewhere if elsewhere >= _FEWEST else regions.failures / regions.tests
    return bool(bdtrc(len(failed) - 1, tests, min(rate, 1.0)) < _SUSPICIOUS)


def features(history: History, candidates: Sequence[int]) -> np.ndarray:
    from tuning.models import kriging  # scipy is slow to import

    return kriging.features(
        history.settings.space, np.array([history.candidates[n].point for n in candidates])
    )


def sample(history: History, count: int) -> list[Test]:
    """The first `count` tests that the search has seen; of very many, the first and the latest."""
    half = _SAMPLE // 2
    numbers = history.seen[: min(count, half)] + history.seen[max(half, count - half) : count]
    return [history.tests[number] for number in numbers]


def _regions(history: History) -> Regions | None:
    """Fitted again when the tests have grown by about a tenth, and for every decision after the search."""
    count, final = len(history.seen), history.stage.closing
    if not final:
        count -= count % 2 ** max(0, count.bit_length() - 4)
    key = count, final
    if history.cache.get("failures", (None,))[0] != key:
        if not (tests := sample(history, count)):
            return None
        vectors, seeds, failed = np.array([(t.candidate, t.seed, t.failed) for t in tests]).T
        regions = Regions.of(features(history, vectors.tolist()), failed > 0, seeds, vectors, final)
        history.cache["failures"] = key, regions
    return history.cache["failures"][1]
