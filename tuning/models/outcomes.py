"""Which values a metric takes. One vector's few tests may all be alike, so all of a study's are asked."""

from collections.abc import Callable, Iterable
from functools import cached_property
from statistics import median

import numpy as np

from tuning._base.records import Test

_FEWEST_REPEATS = 4  # tests that repeat a vector on an instance with another seed, before they show anything


class Outcomes:
    """`known` gives the tests that have a value, each with that value."""

    def __init__(self, known: Callable[[], Iterable[tuple[Test, float]]]) -> None:
        self._known = known

    @cached_property
    def levels(self) -> tuple[float, float] | None:
        """For a metric that says yes or no: 0 and 1, or the only two values between which seeds decide."""
        values = set()
        for _, value in self._known():
            values.add(value)
            if len(values) > 2:
                return None
        if values and values <= {0, 1}:
            return 0.0, 1.0
        is_by_chance = self._repeats >= _FEWEST_REPEATS and self.range_over_seeds > 0
        return (min(values), max(values)) if is_by_chance else None

    @cached_property
    def ignore_seed(self) -> bool:
        first: dict[tuple[int, int | None], float] = {}
        for test, value in self._known():
            if first.setdefault((test.candidate, test.instance_index), value) != value:
                return False
        return self._repeats >= _FEWEST_REPEATS

    @cached_property
    def range_over_seeds(self) -> float:
        """How far seeds typically move the value of one vector on one instance, where they move it at all."""
        return median([found for own in self._groups if (found := max(own) - min(own))] or [0.0])

    @cached_property
    def variation(self) -> float:
        """The pooled coefficient of variation of run times over seeds; if unknown, an exponential's."""
        ratios = [np.array(own) / np.mean(own) for own in self._groups if len(own) > 1 and min(own) > 0]
        if (freedom := sum(len(own) - 1 for own in ratios)) < _FEWEST_REPEATS:
            return 1.0
        return float(np.sqrt(sum(((own - 1) ** 2).sum() for own in ratios) / freedom))

    def distances(self, value: float) -> np.ndarray:
        """From a value down to the lowest known, and up to the highest."""
        values = [value, *(one for own in self._groups for one in own)]
        return np.array([value - min(values), max(values) - value])

    @cached_property
    def _groups(self) -> list[list[float]]:
        """The values of each vector on each instance, one for each seed."""
        groups: dict[tuple[int, int | None], dict[int, float]] = {}
        for test, value in self._known():
            groups.setdefault((test.candidate, test.instance_index), {})[test.seed] = value
        return [list(own.values()) for own in groups.values()]

    @property
    def _repeats(self) -> int:
        return sum(len(own) - 1 for own in self._groups)
