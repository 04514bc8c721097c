"""What a study aims for: objectives to make as good as possible, and requirements to meet."""

import math
from typing import NamedTuple

import numpy as np

from tuning._base.text import figure, show

PROGRAM_METRICS = ("wall_time", "cpu_time", "memory")  # measured for every program, unasked


class Objective(NamedTuple):
    name: str  # of a metric
    maximize: bool = False
    penalty: float | None = None  # what a failed test counts as


class Requirement(NamedTuple):
    """Bounds on a metric's mean. None leaves that side open."""

    name: str
    low: float | None
    high: float | None

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def violation(self, means: np.ndarray) -> np.ndarray:
        """How far each mean lies outside the bounds; negative within them."""
        low, high = self.bounds
        return np.maximum(low - means, means - high)

    def must_always_hold(self, lowest: float, highest: float) -> bool:
        """Whether a bound is the metric's extreme value, so that no test can make up for one that misses."""
        return self.low == highest or self.high == lowest

    def __str__(self) -> str:
        low, high = map(figure, self.bounds)
        if self.low is not None and self.high is not None:
            return f"mean {show(self.name)} from {low} to {high}"
        return f"mean {show(self.name)} {f'at most {high}' if self.low is None else f'at least {low}'}"


def is_timed(objectives: tuple[Objective, ...]) -> bool:
    """Whether speed alone is tuned, so that a test's value is its time."""
    return [objective.name for objective in objectives] == ["time"]


def lowest_of(metric: str) -> float:
    """The lowest value that a metric can have."""
    return 0.0 if metric in ("time", *PROGRAM_METRICS) else -math.inf
