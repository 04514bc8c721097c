"""The tests as the model sees them: a row for each, and values that are alike on every instance.

    excess = (loss - floor of its instance) / scale of its instance

An instance's floor is its best loss, and its scale is about how far its good tests lie above that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tuning.core import failures
from tuning.core.protocols import Search
from tuning.models.kriging import features
from tuning.models.warp import close_gaps, warp_scale

# A step's cost is cubic in the rows. So a long study gives the model its first tests, which mark the poor
# regions, its latest, and an even sample of those between.
_FIRST, _BETWEEN, _LATEST = 200, 300, 500
_LARGEST = 1e300  # excess, so that nothing overflows


@dataclass(frozen=True)
class Observations:
    # For each row:
    candidates: np.ndarray
    points: np.ndarray
    features: np.ndarray
    instances: np.ndarray  # a place in `met`
    seeds: np.ndarray
    losses: np.ndarray  # a failure's price where the test failed
    failed: np.ndarray
    excess: np.ndarray
    # For each instance that has a row:
    met: np.ndarray  # its place in the study's list
    shares: np.ndarray  # of the utility: in proportion to its scale for the mean, and equal for a quantile

    @classmethod
    def of(cls, search: Search) -> Self:
        history = search.history
        table = search.rows(_sample(history.seen))
        failed = np.isnan(table.losses)
        kept = ~failed
        kept[failed] = ~search.excused(table.candidates[failed].tolist())
        candidates, failed = table.candidates[kept], failed[kept]
        losses = np.where(failed, failures.price(history), table.losses[kept])
        met, instances = np.unique(table.instances[kept], return_inverse=True)
        floors, scales = floors_and_scales(losses, failed, instances)
        with np.errstate(over="ignore"):
            excess = np.minimum((losses - floors[instances]) / scales[instances], _LARGEST)
            excess = np.minimum(excess / (warp_scale(excess[~failed]) or 1.0), _LARGEST)
        shares = scales if history.setup.quantile is None else np.ones(len(met))
        points = np.array([search.candidates[number].point for number in candidates.tolist()])
        rows = candidates, points, features(search.space, points), instances, table.seeds[kept]
        return cls(*rows, losses, failed, excess, met, shares / shares.sum())

    def for_mean(self, leading: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """log(1 + excess / stretch), and the same with wide gaps closed, which is what the model fits.

        The stretch is the `leading` rows' mean excess, and at least 1, since finer differences do nothing for
        the mean. So an algorithm that either converges or gets stuck is tuned to get stuck less often, and
        not for more digits.
        """
        logs = np.log1p(self.excess)
        if leading is not None and np.count_nonzero(leading & ~self.failed) > 4:
            stretch = np.expm1(close_gaps(logs)[leading & ~self.failed].clip(max=100)).mean()
            logs = np.log1p(self.excess / max(1.0, stretch))
        return logs, close_gaps(logs)

    def for_quantile(self, quantile: float, leading: np.ndarray) -> np.ndarray:
        """Whether each loss is above the `leading` rows' quantile, as a ramp from 0 to 1, plus its rank.

        A vector that is above it less often than the leaders has a better quantile than theirs. The rank is
        there to guide the search where all losses are above it.
        """
        width = min(quantile, 1 - quantile, 0.2)
        ramp = (_ranks(self.losses, self.losses[leading]) - quantile + width) / (2 * width)
        deviation = np.sqrt(quantile * (1 - quantile))  # of the indicator, among the leaders
        return ramp.clip(0, 1) / deviation + _ranks(self.excess, self.excess)


def floors_and_scales(
    losses: np.ndarray, failed: np.ndarray, instances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each instance, its best loss and its scale.

    An instance's own estimate of its scale is the distance from its best loss to its lower quartile. From a
    few tests that is mostly noise. So it is shrunk towards a power law in the size of the losses, fitted to
    all instances, by at most a few standard errors (Efron and Morris's limited translation rule).
    """
    groups = np.split(np.argsort(instances, kind="stable"), np.cumsum(np.bincount(instances))[:-1])
    floors = np.array([losses[rows].min() for rows in groups])
    values = [np.unique(losses[rows[~failed[rows]]]) for rows in groups]
    counts = np.array([len(distinct) for distinct in values])
    if counts.any():  # or the failures on an instance without a value would be its best tests
        floors[counts == 0] = np.minimum(floors[counts == 0], np.median(floors[counts > 0]))
    own = np.array([v[max(len(v) // 4, min(2, len(v) - 1))] - v[0] if len(v) else 0.0 for v in values])
    if not (unit := own.max()):
        return floors, np.full(len(groups), np.abs(floors).max() or 1.0)

    def logarithm(sizes: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.log((np.where(sizes > 0, sizes, unit) / unit).clip(1e-100, 1e100))

    weights = np.minimum(counts, 30) * (own > 0)
    y, x = logarithm(own), logarithm(np.maximum(np.abs(floors), own))
    x, intercept = x - np.average(x, weights=weights), np.average(y, weights=weights)
    # The power lies between 0 (instances shift the losses) and 1 (they multiply them), and 1 is assumed.
    power = np.clip((weights @ (x * (y - intercept)) + 1) / (weights @ x**2 + 1), 0, 1)
    limits = 4 / np.sqrt(np.maximum(counts, 1))
    scales = np.maximum(unit * np.exp(np.clip(intercept + power * x, y - limits, y + limits)), 1e-300)
    # An instance whose values are all equal cannot carry the mean's differences, however large they are.
    return floors, np.where(own > 0, scales, np.quantile(scales[own > 0], 0.5, method="lower"))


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
