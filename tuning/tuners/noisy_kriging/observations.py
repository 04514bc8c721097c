"""The tests that the model sees, put on one scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuning.core import failures
from tuning.core.protocols import Search
from tuning.models.kriging import features
from tuning.models.utility import statistic
from tuning.models.warp import close_gaps, log_above, warp_scale


class Row(NamedTuple):
    """A candidate's tests in one contest."""

    step: int
    candidate: int


@dataclass(frozen=True)
class Observations:
    # For each reading, which is a test or, with instances or a quantile, the utility of a row's tests:
    rows: np.ndarray  # its row's place
    logs: np.ndarray  # log(1 + its loss above the best, in its instances' yardsticks)
    values: np.ndarray  # the same without wide gaps
    # For each row:
    weights: np.ndarray  # the tests that it is worth
    batches: np.ndarray  # equal for rows with the same seeds
    mixes: np.ndarray  # each instance's share in it
    stakes: np.ndarray  # its instances' yardstick, against the average instance's
    points: np.ndarray
    features: np.ndarray
    # For each instance met, the logarithm of its share in the sum of all yardsticks:
    log_shares: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """Each row's readings."""
        return np.bincount(self.rows)

    @property
    def means(self) -> np.ndarray:
        return np.bincount(self.rows, self.values) / self.counts


def observe(search: Search, rows: list[Row], leaders: int) -> Observations:
    """The first `leaders` rows are those that the last model predicted best."""
    setup = search.history.setup
    places, instances, losses, failed = _tests(search, rows)
    kept = places >= 0
    met, columns = np.unique(instances[kept], return_inverse=True)
    # Tests whose rows were dropped count in this, or what is left of a poor batch would look good.
    bests = np.array([losses[instances == instance].min() for instance in met])
    sticks = np.array([warp_scale(losses[(instances == instance) & ~failed]) for instance in met])
    sticks = np.maximum(sticks, max(1e-100 * sticks.max(), 1e-300)) if sticks.any() else np.ones(len(met))
    places, excess = places[kept], losses[kept] - bests[columns]
    if setup.quantile is None:
        sticks *= stretch(log_above(excess, sticks[columns]), (places < leaders) & ~failed[kept])

    sizes, totals = np.bincount(places), np.bincount(places, sticks[columns])
    shares, units = sticks[columns] / totals[places], totals / sizes
    mixes, weights = np.zeros((len(rows), len(met))), 1 / np.bincount(places, shares**2)
    np.add.at(mixes, (places, columns), shares)
    if sizes.max() > 1 and (len(met) > 1 or setup.quantile not in (None, 0.5)):
        blocks = np.split(excess[np.argsort(places, kind="stable")], np.cumsum(sizes)[:-1])
        excess = np.array([statistic(block, np.ones(len(block)), setup.loss_quantile) for block in blocks])
        places = np.arange(len(rows))
    logs = log_above(excess, units[places])
    points = np.array([search.candidates[row.candidate].point for row in rows])
    return Observations(
        rows=places,
        logs=logs,
        values=close_gaps(logs),
        weights=weights,
        batches=np.array([search.steps[row.step].first_pair for row in rows]),
        mixes=mixes,
        stakes=units / sticks.mean(),
        points=points,
        features=features(search.space, points),
        log_shares=np.log(sticks / sticks.sum()),
    )


def stretch(logs: np.ndarray, leading: np.ndarray) -> float:
    """How many yardsticks the `leading` tests lie above the best on average, and at least 1.

    Finer differences do nothing for the mean. Without this, an algorithm that either converges or gets stuck
    would be tuned for more digits, and not for getting stuck less often.
    """
    excess = np.expm1(np.minimum(close_gaps(logs)[leading], 100))  # capped against overflow
    return max(1.0, excess.mean()) if len(excess) > 4 else 1.0


def informative(search: Search, rows: list[Row]) -> list[Row]:
    """The rows that have a test left once the failures that are put down to chance are taken out."""
    places = set(_tests(search, rows)[0].tolist()) if search.history.failures and rows else range(len(rows))
    return [row for place, row in enumerate(rows) if place in places]


def _tests(search: Search, rows: list[Row]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each test that counts in the rows' contests: its row or -1, instance, loss, and if it failed."""
    history, known = search.history, search.cache.get("tests", {})
    wanted: dict[int, dict[int, int]] = {}
    for place, row in enumerate(rows):
        wanted.setdefault(row.step, {})[row.candidate] = place
    tables = {step: known.get(step) or _table(search, step) for step in wanted}
    search.cache["tests"] = {step: table for step, table in tables.items() if search.steps[step].ranking}
    places = [wanted[step].get(number, -1) for step, (numbers, _) in tables.items() for number in numbers]
    candidates = np.concatenate([numbers for numbers, _ in tables.values()])
    instances, losses = np.vstack([table for _, table in tables.values()]).T
    failed, kept = np.isnan(losses), np.ones(len(losses), dtype=bool)
    kept[failed] = ~search.excused(candidates[failed].tolist())
    losses[failed] = failures.price(history)
    return np.array(places)[kept], instances[kept], losses[kept], failed[kept]


def _table(search: Search, index: int) -> tuple[list[int], np.ndarray]:
    """A contest's ended tests: their candidates, and each one's instance and loss (NaN for a failure)."""
    table = search.table([search.steps[index]])
    return table.candidates[~table.out].tolist(), np.column_stack([table.instances, table.losses])[~table.out]
