"""Compares candidates on the tests of the search. All figures are losses: lower is better."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tuning.core import failures, tails
from tuning.core.observations import Observations
from tuning.models import utility
from tuning.models.warp import floors_and_scales

_PRIOR_TESTS = 10  # the failure rate of a vector's part of the space counts as this many tests of its own
_POOL = 100, 300  # of a long study, the first and the latest candidates are looked at again


class Table(NamedTuple):
    """A row for each candidate, a column for each pair."""

    losses: np.ndarray  # a failure's price where a test failed, an estimate where it was capped, else NaN
    failed: np.ndarray
    instances: np.ndarray  # of each column


def table(observations: Observations, candidates: Sequence[int], pairs: Sequence[int] | None = None) -> Table:
    """The candidates' losses on `pairs`, by default on all that any of them has met."""
    return _table(observations, candidates, pairs)[0]


def weighted_table(observations: Observations, candidates: Sequence[int], pairs: Sequence[int]) -> Table:
    """The same by the study's weights, if it has any."""
    own, columns = _table(observations, candidates, pairs)

    def losses(view: Observations) -> np.ndarray:
        found, met = _table(view, candidates, pairs)
        # A required metric lacks the pairs where all have failed.
        aligned = np.full(own.losses.shape, np.nan)
        aligned[:, np.searchsorted(columns, met)] = found.losses
        return aligned

    return own if observations.weights is None else own._replace(losses=observations.combined(losses))


def _table(
    observations: Observations,
    candidates: Sequence[int],
    pairs: Sequence[int] | None,
    as_bounds: bool = False,
) -> tuple[Table, list[int]]:
    rows = [observations.candidates[number].losses for number in candidates]
    if pairs is not None:
        rows = [{pair: row[pair] for pair in pairs if pair in row} for row in rows]
    met = np.fromiter(chain.from_iterable(rows), dtype=int)
    values = np.fromiter(chain.from_iterable(row.values() for row in rows), dtype=float)
    columns, places = np.unique(met, return_inverse=True)
    cells = np.repeat(np.arange(len(rows)), [len(row) for row in rows]), places
    instances = np.array([observations.pairs.known[pair][1] or 0 for pair in columns.tolist()], dtype=int)
    losses = np.full((len(rows), len(columns)), np.nan)
    failed = np.zeros(losses.shape, dtype=bool)
    losses[cells], failed[cells] = values, np.isnan(values)
    records = [observations.candidates[number] for number in candidates]
    if not as_bounds and any(one.capped for one in records):
        capped = np.array([np.isin(columns, list(one.capped)) for one in records])
        losses = np.where(capped, _above_caps(observations, losses, instances), losses)
    losses[failed] = failures.price(observations)
    return Table(losses, failed, instances), columns.tolist()


def _above_caps(observations: Observations, losses: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """What a capped test counts as in each column: more than any time or limit on its instance.

    Limits differ from test to test, and a low one must not make a vector look fast.
    """
    settings, longest = observations.settings, np.full(instances.max(initial=0) + 1, np.nan)
    np.fmax.at(longest, instances, np.fmax.reduce(losses))
    price = settings.loss(settings.price or np.inf)
    return np.minimum(settings.scale.doubled(longest[instances]) + overrun(observations), price)


def overrun(observations: Observations) -> float:
    """How far a good vector's loss lies above twice its cap on average, by the tests that were run again."""
    total, reruns, doubled = 0.0, observations.capping.reruns, observations.settings.scale.doubled
    for (number, pair), limit in reruns.items():
        loss = observations.candidates[number].losses[pair]
        total += max(0.0, (failures.price(observations) if math.isnan(loss) else loss) - doubled(limit))
    return total / (len(reruns) + 1)


def lower_bounds(
    observations: Observations,
    candidates: Sequence[int],
    pairs: Sequence[int],
    weights: Mapping[int, float] | None,
) -> np.ndarray:
    """The utilities if each capped test had ended at its limit."""
    (losses, _, instances), _ = _table(observations, candidates, pairs, as_bounds=True)
    return _statistic(observations, losses, instances, weights)


def observed(observations: Observations, candidates: Sequence[int], priced: bool = True) -> np.ndarray:
    """Utilities as the user is told them: a failure counts as the penalty, and without one is left out."""
    losses, failed, instances = table(observations, candidates)
    if observations.settings.price is None or not priced:
        losses[failed] = np.nan
    found = _statistic(observations, losses, instances)
    tested = ~np.isnan(losses)
    met = np.array([len(set(instances[row].tolist())) for row in tested])
    lacks = met < len(observations.pairs.instance_tests)
    if (rows := lacks & (tested & ~failed).any(1)).any():
        found[rows] = _on_all_instances(observations, Table(losses[rows], failed[rows], instances))
    return found


def _on_all_instances(observations: Observations, own: Table) -> list[float]:
    """Utilities of candidates that have met only some instances.

    A test that lies so many scales above its instance's best is taken to do so on every instance.
    """
    worked = ~np.isnan(own.losses) & ~own.failed
    tests = [test for test in observations.sample() if test.value is not None]
    losses = np.append([observations.settings.loss(test.value) for test in tests], own.losses[worked])
    instances = np.append([test.instance_index for test in tests], own.instances[worked.nonzero()[1]])
    met, places = np.unique(instances, return_inverse=True)
    floors, scales = floors_and_scales(losses, np.zeros(len(losses), dtype=bool), places)
    found, quantile = [], observations.settings.loss_quantile
    for row, values, failed in zip(own.losses, worked, own.failed, strict=True):
        at, prices = np.searchsorted(met, own.instances[values]), row[failed & ~np.isnan(row)]
        # Tests on an instance of a large scale say most about the mean.
        weights = scales[at] / scales[at].mean() if quantile is None else np.ones(len(at))
        excess = ((row[values] - floors[at]) / np.maximum(scales[at], 1e-100 * scales.max()))[:, None]
        everywhere = np.append(floors + scales * excess, prices)
        weights = np.append(np.repeat(weights / len(met), len(met)), np.ones(len(prices)))
        found.append(utility.statistic(everywhere, weights, quantile))
    return found


def utilities(
    observations: Observations,
    candidates: Sequence[int],
    pairs: Sequence[int] | None = None,
    weights: Mapping[int, float] | None = None,
) -> np.ndarray:
    """Utilities as the search judges them, with instance effects removed; infinite without a test.

    `weights` says for how many instances each one stands, if not for one.
    """
    if observations.weights is not None:
        return observations.combined(lambda view: utilities(view, candidates, pairs, weights))
    (losses, failed, instances), columns = _table(observations, candidates, pairs)
    settings, (charged, extra_rates) = observations.settings, failures.risk(observations, candidates)
    tested, excused = ~np.isnan(losses), np.zeros(failed.shape, dtype=bool)
    if failed.any():
        excused = failed & (~charged[:, None] | [observations.fails_for_all(pair) for pair in columns])
        excused &= (tested & ~excused).any(1, keepdims=True)  # or a row would have no test left
    scores = _statistic(observations, np.where(excused, np.nan, losses), instances, weights)

    # A vector with few tests may have been lucky. So its failure rate is shrunk towards that of its part of
    # the space, as by a prior of `_PRIOR_TESTS` tests, and the failures that this adds are charged to it.
    counts, own = (tested & ~excused).sum(1), (failed & ~excused).sum(1)
    prior = np.clip(observations.pairs.untested(tested.sum(1)), 0, _PRIOR_TESTS)
    prior_weight, rates = prior / np.maximum(counts + prior, 1), own / np.maximum(counts, 1)
    added = prior_weight * np.maximum(extra_rates - rates, 0)
    if settings.quantile is not None:  # A quantile ignores a few failures. Only a penalty makes that right.
        added = (added + rates) * (settings.price is None)
    rows = (counts > 0) & (added > 0)
    scores[rows] += added[rows] * (failures.price(observations) - scores[rows])
    if observations.search_is_over:
        scores += prior_weight * tails.shortfall(observations, candidates)
    return scores


def failure_rates(observations: Observations, candidates: Sequence[int]) -> np.ndarray:
    """The share of each one's tests that fail through its own fault, with the prior that `utilities` has."""
    charged, extra_rates = failures.risk(observations, candidates)
    records = [observations.candidates[number] for number in candidates]
    counts = np.array([max(1, len(record.losses)) for record in records])
    rates = charged * np.array([len(observations.failing_pairs(number)) for number in candidates]) / counts
    return rates + _PRIOR_TESTS / (counts + _PRIOR_TESTS) * np.maximum(extra_rates - rates, 0)


def _statistic(
    observations: Observations,
    losses: np.ndarray,
    instances: np.ndarray,
    weights: Mapping[int, float] | None = None,
) -> np.ndarray:
    tested = ~np.isnan(losses)
    rows, columns = tested.any(1), tested.any(0)
    scores = np.full(len(losses), np.inf)
    if rows.any():
        quantile = observations.settings.loss_quantile
        scores[rows] = utility.utilities(losses[rows][:, columns], instances[columns], quantile, weights)
    return scores


def rank(
    observations: Observations,
    candidates: Sequence[int],
    pairs: Sequence[int] | None = None,
    weights: Mapping[int, float] | None = None,
) -> list[int]:
    """Best first; last if rejected or never successful. A tie goes to fewer failures, then to the first."""
    mantissas, exponents = np.frexp(utilities(observations, candidates, pairs, weights))
    scores = np.ldexp(mantissas.round(14), exponents)  # equal means of unequal counts differ in the last bit
    records = [observations.candidates[number] for number in candidates]
    rates = [record.failures / max(1, len(record.losses)) for record in records]
    order = np.lexsort((rates, scores, [not record.works for record in records]))
    return [candidates[place] for place in order]


def pool(observations: Observations) -> list[int]:
    """The candidates that have given a value, or a bounded sample of them."""
    count, (first, latest) = len(observations.candidates), _POOL
    numbers = [*range(min(count, first)), *range(max(first, count - latest), count)]
    return [number for number in numbers if observations.candidates[number].works]


def blamed(observations: Observations, candidates: Sequence[int]) -> np.ndarray:
    """Whether failures count against each candidate: its own, or those in its part of the space."""
    charged, extra_rates = failures.risk(observations, candidates)
    failed = [bool(observations.failing_pairs(number)) for number in candidates]
    return (charged & np.array(failed, dtype=bool)) | (extra_rates > 0)


def lost_by_failures(observations: Observations, incumbent: int) -> int | None:
    """A candidate whose values beat those of all that do not fail, if such a one has lost."""
    if not observations.failures or observations.settings.has_trade_offs:
        return None
    numbers = list(dict.fromkeys([incumbent, *pool(observations)]))
    marked, values = blamed(observations, numbers), observed(observations, numbers, priced=False)
    best = int(values.argmin())
    if not marked[best] or marked[0]:
        return None
    # A slow vector may have finished only on the easy instances, so it must also lead on those very ones.
    (rival, holder), _, instances = table(observations, [numbers[best], numbers[0]])
    worked = ~np.isnan(rival) & (rival != failures.price(observations))
    alike = ~np.isnan(holder) & np.isin(instances, instances[worked])
    return numbers[best] if alike.any() and rival[worked].mean() < holder[alike].mean() else None
