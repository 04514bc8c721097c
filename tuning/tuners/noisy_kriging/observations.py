"""The tests that the model sees, warped."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuning.history import scores
from tuning.statistics.utility import statistic
from tuning.statistics.warp import close_gaps, log_excess
from tuning.tuners.protocol import Search


class Row(NamedTuple):
    """A candidate's tests in one contest."""

    step: int
    candidate: int


@dataclass(frozen=True)
class Observations:
    # For each reading, which is a test or, where a vector needs a block of them, its block's utility:
    rows: np.ndarray  # its row's place
    logs: np.ndarray  # its warped loss
    values: np.ndarray  # the same without wide gaps
    # For each row:
    counts: np.ndarray  # of readings
    weights: np.ndarray  # its tests
    groups: np.ndarray  # equal for rows with the same seeds and instances
    points: np.ndarray
    features: np.ndarray

    def means(self, per_reading: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, per_reading) / self.counts


def observe(search: Search, rows: list[Row]) -> Observations:
    from tuning.kriging import features

    history, setup, numbers = search.history, search.history.setup, _test_numbers(search, rows)
    sizes = np.array([len(row) for row in numbers])
    tests = [history.tests[number] for row in numbers for number in row]
    losses = np.array(
        [
            scores.penalty(history, t.instance_index) if t.value is None else history.loss(t.value)
            for t in tests
        ]
    )
    places = np.repeat(np.arange(len(rows)), sizes)
    whole = sizes.min() >= len(setup.instances)  # every row has met every instance
    if len(setup.instances) > 1 or setup.quantile not in (None, 0.5):
        instances = np.array([test.instance_index or 0 for test in tests])
        for instance in np.unique(instances):
            losses[instances == instance] -= np.quantile(losses[instances == instance], 0.25, method="lower")
        blocks = np.split(losses, np.cumsum(sizes)[:-1])
        losses = np.array([statistic(block, np.ones(len(block)), setup.loss_quantile) for block in blocks])
        places = np.arange(len(rows))
    logs = log_excess(losses) if whole else _linear_below(losses)
    points = np.array([search.candidates[row.candidate].point for row in rows])
    return Observations(
        rows=places,
        logs=logs,
        values=close_gaps(logs),
        counts=np.bincount(places),
        weights=sizes,
        groups=np.array([search.steps[row.step].first_slot for row in rows]),
        points=points,
        features=features(search.space, points),
    )


def _linear_below(losses: np.ndarray) -> np.ndarray:
    """A warp, nearly linear over the better half so as not to dig a pit at each block's own optimum."""
    distinct = np.unique(losses)
    middle = distinct[len(distinct) // 2]
    scale = float(middle - distinct[0]) or 1.0
    return np.arcsinh(np.minimum(losses - middle, 1e150 * scale) / scale) + np.arcsinh(1)


def _test_numbers(search: Search, rows: list[Row]) -> list[list[int]]:
    known: dict[Row, list[int]] = search.cache.get("tests", {})
    for index in {row.step for row in rows if row not in known}:
        step, found = search.steps[index], dict[Row, list[int]]()
        for test in search.history.tests[step.start : step.end]:
            found.setdefault(Row(index, test.candidate), []).append(test.number)
        known |= found
    search.cache["tests"] = {row: known[row] for row in rows}
    return [known[row] for row in rows]
