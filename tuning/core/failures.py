"""Which failures count against a vector, and at what price.

A tree (`models.failure_tree`) splits the space by the rate of failures. In a riskier part failures count, and
a vector with few tests is also charged those to expect: its part's rate counts as ten tests of its own. In
the safest part they are put down to chance, unless one vector fails significantly more often than the rest.
With a mild penalty, that takes good evidence that failures strike everywhere alike.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tuning.core.observations import Observations
from tuning.core.settings import Settings
from tuning.models.failure_tree import COMMON, Regions

_PRICE = 20  # ranges of the values by which a failure without a penalty is worse than the worst value
_FEWEST = 30  # tests below which nothing can be told, so that every failure counts
_SUSPICIOUS = 0.05  # a vector's failures count if the others' rate gives as many with less than this chance
_NO_HINT = 0.2  # the p-value above which failures are taken to strike anywhere alike despite a penalty


class Risk(NamedTuple):
    """An entry for each of some candidates."""

    charged: np.ndarray  # whether its own failures count against it
    extra_rate: np.ndarray  # how much more often its part of the space fails by chance than the safest part


def price(observations: Observations) -> float:
    """The loss that a failure counts as."""
    if observations.settings.price is not None:
        return observations.settings.loss(observations.settings.price)
    return _default_price(observations)


def _default_price(observations: Observations) -> float:
    return _above(observations.lowest, observations.highest)


def price_among(settings: Settings, losses: np.ndarray) -> float:
    """The same for a failure among other losses than the study's own."""
    if settings.price is not None:
        return settings.loss(settings.price)
    return _above(losses.min(initial=np.inf), losses.max(initial=-np.inf))


def _above(lowest: float, highest: float) -> float:
    return 0.0 if highest < lowest else highest + surcharge(lowest, highest)


def surcharge(lowest: float, highest: float) -> float:
    """How much worse a failure without a penalty is than the worst of some losses. It outweighs them all."""
    return _PRICE * (highest - lowest or abs(highest) or 1.0)


def worst_losses(losses: Iterable[tuple[int | None, float]]) -> dict[int | None, float]:
    """The highest loss on each instance. A comparison shows it for a failure without a price."""
    return dict(sorted(losses, key=lambda entry: entry[1]))


def risk(observations: Observations, candidates: Sequence[int]) -> Risk:
    if not observations.failures or not len(candidates) or (regions := _regions(observations)) is None:
        return Risk(np.ones(len(candidates), dtype=bool), np.zeros(len(candidates)))
    extra_rates = regions.extra_rates(features(observations, candidates))
    charged = ~np.isnan(extra_rates) | (not _strike_by_chance(observations, regions))
    for place in np.flatnonzero(~charged).tolist():
        charged[place] = _stands_out(observations, regions, candidates[place])
    return Risk(charged, np.nan_to_num(extra_rates))


def has_pattern(observations: Observations) -> bool:
    """Whether the tree has found that failures depend on the parameters."""
    regions = _regions(observations) if observations.failures else None
    return regions is not None and regions.tree.children is not None


def _strike_by_chance(observations: Observations, regions: Regions) -> bool:
    """Whether the failures in the safest part of the space say nothing of the vectors there."""
    is_random = observations.pairs.is_random and observations.settings.aim.fails_by_chance
    if regions.tests < _FEWEST or not is_random or observations.lowest == observations.highest:
        return False
    if regions.riskier and regions.failures > COMMON * regions.tests:  # the rate may well fall further
        return False
    if price(observations) >= _default_price(observations):
        return True
    # A milder penalty makes failures outcomes like any other, so it takes good evidence to overlook them.
    return not regions.riskier and regions.tree.p > _NO_HINT and regions.failures >= 5


def _stands_out(observations: Observations, regions: Regions, number: int) -> bool:
    """Whether a vector has failed too often for the rate on the pairs where it has not."""
    from scipy.special import bdtrc

    candidate, failed = observations.candidates[number], observations.failing_pairs(number)
    tests = len(candidate.losses) - candidate.failures + len(failed)
    if not failed or tests < 3:  # one or two tests tell nothing
        return False
    there, failed_there = map(sum, zip(*map(observations.on_pair, failed), strict=True))
    elsewhere, others = regions.tests - there, max(0, regions.failures - failed_there)
    rate = others / elsewhere if elsewhere >= _FEWEST else regions.failures / regions.tests
    return bool(bdtrc(len(failed) - 1, tests, min(rate, 1.0)) < _SUSPICIOUS)


def features(observations: Observations, candidates: Sequence[int]) -> np.ndarray:
    from tuning.models import kriging  # scipy is slow to import

    points = np.array([observations.candidates[number].point for number in candidates])
    return kriging.features(observations.settings.space, points)


def _regions(observations: Observations) -> Regions | None:
    """Fitted again when the tests have grown by about a tenth, and for every decision after the search."""
    count, final = len(observations.seen), observations.search_is_over
    if not final:
        count -= count % 2 ** max(0, count.bit_length() - 4)

    def fit() -> Regions | None:
        if not (tests := observations.sample(count)):
            return None
        vectors, seeds, failed = np.array([(t.candidate, t.seed, t.failed) for t in tests]).T
        return Regions.of(features(observations, vectors.tolist()), failed > 0, seeds, vectors, final)

    return observations.cached("failures", (count, final), fit)
