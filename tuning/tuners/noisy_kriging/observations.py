"""The tests that the model sees, on a scale that all instances share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuning.history import scores
from tuning.statistics.warp import close_gaps, log_excess
from tuning.tuners.protocol import Search


class Row(NamedTuple):
    """A candidate's tests in one contest."""

    step: int
    candidate: int


@dataclass(frozen=True)
class Observations:
    # For each test:
    rows: np.ndarray  # its row's place
    instances: np.ndarray
    logs: np.ndarray  # of its loss's excess over the best on its instance
    values: np.ndarray  # the same without wide gaps
    # For each row:
    counts: np.ndarray
    weights: np.ndarray  # its count, raised or lowered with its instances' share in the utility
    groups: np.ndarray  # equal for rows with the same seeds and instances
    points: np.ndarray
    features: np.ndarray

    def means(self, per_test: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, per_test) / self.counts


def observe(search: Search, rows: list[Row]) -> Observations:
    from tuning.kriging import features

    history, tests = search.history, _test_numbers(search, rows)
    places = np.repeat(np.arange(len(rows)), [len(numbers) for numbers in tests])
    flat = [history.tests[number] for numbers in tests for number in numbers]
    losses = np.array([history.loss(test.value) for test in flat])
    instances = np.array([test.instance_index or 0 for test in flat])
    logs, scales = np.empty(len(flat)), np.empty(len(flat))
    for first in np.unique(instances, return_index=True)[1]:
        own = instances == instances[first]
        penalty = scores.penalty(history, flat[first].instance_index)
        logs[own], scales[own] = log_excess(np.nan_to_num(losses[own], nan=penalty))
    counts = np.bincount(places)
    points = np.array([search.candidates[row.candidate].point for row in rows])
    return Observations(
        rows=places,
        instances=instances,
        logs=logs,
        values=close_gaps(logs),
        counts=counts,
        weights=counts * instance_weights(np.bincount(places, scales) / counts),
        groups=np.array([search.steps[row.step].first_slot for row in rows]),
        points=points,
        features=features(search.space, points),
    )


def instance_weights(scales: np.ndarray) -> np.ndarray:
    """An instance with large values rules the mean, but the small ones are evidence too: meet halfway."""
    roots = np.sqrt(scales)
    return np.maximum(roots / roots.mean(), 0.05) if roots.any() else np.ones(len(scales))


def _test_numbers(search: Search, rows: list[Row]) -> list[list[int]]:
    known: dict[Row, list[int]] = search.cache.get("tests", {})
    for index in {row.step for row in rows if row not in known}:
        step, found = search.steps[index], dict[Row, list[int]]()
        for test in search.history.tests[step.start : step.end]:
            found.setdefault(Row(index, test.candidate), []).append(test.number)
        known |= found
    search.cache["tests"] = {row: known[row] for row in rows}
    return [known[row] for row in rows]
