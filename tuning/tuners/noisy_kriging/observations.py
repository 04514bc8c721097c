"""The tests as the model sees them: a row for each, and values that are alike on every instance.

    excess = (loss - floor of its instance) / scale of its instance

An instance's floor is its best loss, and its scale is about how far its good tests lie above that. The
excess is then divided by its own lower quartile. *Leading* rows are the quarter that a model predicts best.

When time is tuned, the floor is 0 and the scale is the instance's hardness. A capped test has its limit
as its loss.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tuning.core import capping, failures
from tuning.core.protocols import Search
from tuning.models.kriging import features
from tuning.models.warp import close_gaps, floors_and_scales, warp_scale

# A step's cost is cubic in the rows. So a long study gives the model its first tests, which mark the poor
# regions, its latest, and an even sample of those between.
_FIRST, _BETWEEN, _LATEST = 200, 300, 500
_LARGEST = 1e300  # excess, so that nothing overflows


@dataclass(frozen=True)
class Observations:
    # For each row:
    numbers: np.ndarray  # of the tests
    candidates: np.ndarray
    points: np.ndarray
    features: np.ndarray
    instances: np.ndarray  # a place in `indices`
    seeds: np.ndarray
    losses: np.ndarray  # a failure's price where the test failed
    failed: np.ndarray
    capped: np.ndarray
    excess: np.ndarray
    # For each instance that has a row:
    indices: np.ndarray  # its place in the study's list
    shares: np.ndarray  # of the utility: in proportion to its scale for the mean, and equal for a quantile

    @classmethod
    def of(cls, search: Search) -> Self:
        history = search.history
        numbers = np.array(list(filter(history.counts, _sample(history.seen))))
        table = search.rows(numbers.tolist())
        failed = np.isnan(table.losses)
        kept = ~failed
        kept[failed] = ~search.excused(table.candidates[failed].tolist())
        candidates, failed, capped = table.candidates[kept], failed[kept], table.capped[kept]
        losses = np.where(failed, failures.price(history), table.losses[kept])
        indices, instances = np.unique(table.instances[kept], return_inverse=True)
        if history.setup.timed:
            finished = ~failed & ~capped
            floors, scales = (
                np.zeros(len(indices)),
                capping.hardness(losses[finished], instances[finished], len(indices)),
            )
        else:
            floors, scales = floors_and_scales(losses, failed, instances)
        with np.errstate(over="ignore"):
            excess = np.minimum((losses - floors[instances]) / scales[instances], _LARGEST)
            excess = np.minimum(excess / (warp_scale(excess[~failed]) or 1.0), _LARGEST)
        shares = scales if history.setup.quantile is None else np.ones(len(indices))
        points = np.array([search.candidates[number].point for number in candidates.tolist()])
        rows = numbers[kept], candidates, points, features(search.space, points), instances, table.seeds[kept]
        return cls(*rows, losses, failed, capped, excess, indices, shares / shares.sum())

    def for_mean(self, leading: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """log(1 + excess / unit); and the values to fit, which are those with no gap above 1 between them.

        Closing the gaps keeps one huge value from flattening the rest. The unit is the `leading` rows' mean
        excess, and at least 1, since finer differences do nothing for the mean. So an algorithm that either
        converges or gets stuck is tuned to get stuck less often, and not for more digits.
        """
        logs = np.log1p(self.excess)
        if leading is not None and np.count_nonzero(leading & ~self.failed) > 4:
            unit = np.expm1(close_gaps(logs)[leading & ~self.failed].clip(max=100)).mean()
            logs = np.log1p(self.excess / max(1.0, unit))
        return logs, close_gaps(logs) + logs.min()

    def for_quantile(self, quantile: float, leading: np.ndarray) -> np.ndarray:
        """Whether each loss is above the `leading` rows' quantile, as a ramp from 0 to 1, plus its rank.

        A vector that is above it less often than the leaders has a better quantile than theirs. The rank has
        a small weight, and guides the search where all losses are above it.
        """
        width = min(quantile, 1 - quantile, 0.2)
        ramp = (_ranks(self.losses, self.losses[leading]) - quantile + width) / (2 * width)
        deviation = np.sqrt(quantile * (1 - quantile))  # of the indicator, among the leaders
        return ramp.clip(0, 1) / deviation + 0.3 * _ranks(self.excess, self.excess)


def _sample(numbers: list[int]) -> list[int]:
    """The tests to model, out of those that the search has seen."""
    if len(numbers) <= _FIRST + _BETWEEN + _LATEST:
        return numbers
    between = np.linspace(_FIRST, len(numbers) - _LATEST - 1, _BETWEEN).astype(int).tolist()
    return [*numbers[:_FIRST], *(numbers[place] for place in between), *numbers[-_LATEST:]]


def _ranks(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The share of `sample` that lies below each value. Ties count half."""
    sample = np.sort(sample)
    return (np.searchsorted(sample, values) + np.searchsorted(sample, values, "right")) / (2 * len(sample))
