"""The tests as the model sees them: a row for each, and values that are alike on every instance.

    excess = (loss - floor of its instance) / scale of its instance

An instance's floor is its best loss, and its scale is about how far its good tests lie above that. The
excess is then divided by its own lower quartile. *Leading* rows are the quarter that a model predicts best.

When time is tuned, the floor is 0 and the scale is the instance's hardness. A capped test has its limit
as its loss.
"""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from tuning.core import failures
from tuning.core.observations import Observations
from tuning.models.kriging import features
from tuning.models.warp import close_gaps, warp_scale
from tuning.planning.protocols import Search
from tuning.tuners.noisy_kriging import aims

# A step's cost is cubic in the rows. So a long study gives the model its first tests, which mark the poor
# regions, its latest, and an even sample of those between.
_FIRST, _BETWEEN, _LATEST = 200, 300, 500
_EARLIER = 200  # earlier rows of each kind
_LARGEST = 1e300  # excess, so that nothing overflows


@dataclass(frozen=True)
class Rows:
    # For each row:
    numbers: np.ndarray  # of the tests; for earlier rows, their places among those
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
    def of(cls, search: Search, observations: Observations) -> Self:
        numbers = np.array(list(filter(observations.is_current, _sample(observations.seen))))
        table = observations.columns([observations.tests[number] for number in numbers.tolist()])
        failed = np.isnan(table.losses)
        kept = ~failed
        kept[failed] = failures.risk(observations, table.candidates[failed].tolist()).charged
        candidates, failed, capped = table.candidates[kept], failed[kept], table.capped[kept]
        losses = np.where(failed, failures.price(observations), table.losses[kept])
        points = np.array([search.candidates[number].point for number in candidates.tolist()])
        rows = numbers[kept], candidates, points, table.instances[kept], table.seeds[kept]
        return cls._scaled(search, *rows, losses, failed, capped)

    @classmethod
    def earlier(cls, search: Search) -> Self:
        """The earlier rows, on a scale of their own. Of many: the best, and an even sample of the rest."""
        settings = search.settings
        order = np.argsort(search.earlier.ranks(settings.sign), kind="stable")
        if len(order) > 2 * _EARLIER:
            rest = np.linspace(_EARLIER, len(order) - 1, _EARLIER).astype(int)
            order = np.append(order[:_EARLIER], order[rest])
        rows = [search.earlier.rows[place] for place in order.tolist()]
        losses = np.array([search.settings.loss(row.value) for row in rows])
        failed, none = np.isnan(losses), np.full(len(rows), -1)
        unnamed = -1 if settings.instances else 0  # Such rows count as an instance of their own.
        losses[failed] = failures.price_among(search.observations, losses[~failed])
        return cls._scaled(
            search,
            *(order, none, np.array([settings.space.encode(row.params) for row in rows])),
            np.array([unnamed if row.instance is None else row.instance for row in rows]),
            np.array(
                [2**31 + place if row.seed is None else row.seed % 2**31 for place, row in enumerate(rows)]
            ),
            *(losses, failed, np.array([row.is_bound for row in rows])),
        )

    @classmethod
    def _scaled(cls, search: Search, *columns: np.ndarray) -> Self:
        numbers, candidates, points, indexed, seeds, losses, failed, capped = columns
        settings = search.settings
        indices, instances = np.unique(indexed, return_inverse=True)
        excess, scales = _excess(search, losses, failed, capped, instances)
        shares = scales if settings.quantile is None else np.ones(len(indices))
        rows = numbers, candidates, points, features(search.space, points), instances, seeds
        return cls(*rows, losses, failed, capped, excess, indices, shares / shares.sum())

    def worked(self) -> Self:
        """The rows that have a value, with only the instances that those have."""
        rows = ~self.failed & ~self.capped
        places, instances = np.unique(self.instances[rows], return_inverse=True)
        kept = {name: getattr(self, name)[rows] for name in _BY_ROW} | {"instances": instances}
        return dataclasses.replace(self, **kept, indices=self.indices[places], shares=self.shares[places])

    def followed_by(self, earlier: "Rows", search: Search) -> "Rows":
        """With the earlier rows after its own. Their instances and seeds get negative numbers."""
        marked = dataclasses.replace(earlier, instances=-1 - earlier.instances, seeds=-1 - earlier.seeds)
        rows = {name: np.concatenate([getattr(self, name), getattr(marked, name)]) for name in _BY_ROW}
        if self._has_scale_of(earlier):
            indexed = np.append(self.indices[self.instances], earlier.indices[earlier.instances])
            instances = np.unique(indexed, return_inverse=True)[1]
            columns = rows["losses"], rows["failed"], rows["capped"], instances
            rows["excess"] = _excess(search, *columns)[0]
        return dataclasses.replace(self, **rows)

    def _has_scale_of(self, earlier: "Rows") -> bool:
        """Whether most fresh tests of earlier vectors have given values in the range of the old tests."""
        known = {point.tobytes() for point in earlier.points}
        is_known = np.array([point.tobytes() in known for point in self.points])
        is_alike = []
        for row in np.flatnonzero(is_known & ~self.failed):
            same = earlier.indices[earlier.instances] == self.indices[self.instances[row]]
            if len(old := earlier.losses[same & ~earlier.failed]) > 2:
                best, median, poor = np.quantile(old, [0, 0.5, 0.9])
                is_alike.append(2 * best - median <= self.losses[row] <= poor)
        return 2 * sum(is_alike) > len(is_alike)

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
        # Caps bound all values but the failures' price, and a gap between times is real.
        if self.capped.any():
            return logs, np.minimum(logs, logs[~self.failed].max() + 1)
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


_BY_ROW = [field.name for field in dataclasses.fields(Rows) if field.name not in ("indices", "shares")]


def _excess(
    search: Search, losses: np.ndarray, failed: np.ndarray, capped: np.ndarray, instances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's excess, and each instance's scale."""
    floors, scales = aims.of(search).floors_and_scales(losses, failed, capped, instances)
    with np.errstate(over="ignore"):
        excess = np.minimum((losses - floors[instances]) / scales[instances], _LARGEST)
        return np.minimum(excess / (warp_scale(excess[~failed]) or 1.0), _LARGEST), scales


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
