"""Rare terrible runs. A vector that has not had one yet is charged those of its part of the space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuning._base.records import Test
from tuning.core import failures
from tuning.core.observations import Observations
from tuning.models.failure_tree import Regions

_FEWEST = 4  # tests of one vector on one instance, among which a terrible one can stand out
_GAP = 10  # it lies this many times the range of the vector's better tests above them


class _Model(NamedTuple):
    limits: dict[int | None, float]  # by instance: the loss above which a run is terrible
    regions: Regions
    size: float  # a terrible run's mean overshoot of the limit
    own: dict[int, float]  # by candidate: what its terrible runs add to its mean


def shortfall(observations: Observations, candidates: Sequence[int]) -> np.ndarray:
    """What terrible runs add to the mean around each candidate, less what they add to its own."""
    around, own = _added(observations, candidates)
    return np.maximum(around - own, 0)


def marked(observations: Observations, candidates: Sequence[int]) -> np.ndarray:
    """Whether terrible runs weigh on each candidate: its own, or those in its part of the space."""
    return np.add(*_added(observations, candidates)) > 0


def terrible_pairs(observations: Observations, candidate: int) -> list[int]:
    limits = model.limits if (model := _model(observations)) else {}
    losses, known = observations.candidates[candidate].losses, observations.pairs.known
    return [pair for pair, loss in losses.items() if loss > limits.get(known[pair][1], np.inf)]


def _added(observations: Observations, candidates: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    if (model := _model(observations)) is None:
        return np.zeros(len(candidates)), np.zeros(len(candidates))
    rates = np.nan_to_num(model.regions.extra_rates(failures.features(observations, candidates)))
    return model.size * rates, np.array([model.own.get(number, 0.0) for number in candidates])


def _model(observations: Observations) -> _Model | None:
    if observations.settings.quantile is not None:
        return None
    return observations.cached("tails", len(observations.seen), lambda: _fit(observations))


def _fit(observations: Observations) -> _Model | None:
    tests = [test for test in observations.sample() if test.value is not None]
    losses = [observations.settings.loss(test.value) for test in tests]
    limits = _limits(tests, losses)
    overshoots = np.subtract(losses, [limits.get(test.instance_index, np.inf) for test in tests]).clip(0)
    if not overshoots.any():
        return None
    vectors, seeds = np.array([(test.candidate, test.seed) for test in tests]).T
    features = failures.features(observations, vectors.tolist())
    # A suspicion is enough, since the charge is only what such runs really cost.
    regions = Regions.of(features, overshoots > 0, seeds, vectors, final=False)
    numbers, places, counts = np.unique(vectors, return_inverse=True, return_counts=True)
    own = dict(zip(numbers.tolist(), np.bincount(places, overshoots) / counts, strict=True))
    return _Model(limits, regions, float(overshoots[overshoots > 0].mean()), own)


def _limits(tests: list[Test], all_losses: list[float]) -> dict[int | None, float]:
    """For each instance, the loss above which a run is terrible. The best vector with such a run sets it."""
    groups: dict[tuple[int, int | None], list[float]] = {}
    for test, loss in zip(tests, all_losses, strict=True):
        groups.setdefault((test.candidate, test.instance_index), []).append(loss)
    limits = {}
    repeated = [(np.sort(losses), key[1]) for key, losses in groups.items() if len(losses) >= _FEWEST]
    for losses, instance in sorted(repeated, key=lambda group: -np.median(group[0])):
        usual = losses[: 1 + int(0.7 * len(losses))]
        if losses[-1] - usual[-1] > _GAP * np.ptp(usual):
            limits[instance] = float(usual[-1] + (losses[-1] - usual[-1]) / 10)
    return limits
