"""What a sample of tests says about one vector."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuning.records import Test
from tuning.statistics.digits import figure, interval
from tuning.statistics.utility import statistic

_TAIL = 0.025  # each side of a 95% interval


@dataclass(frozen=True)
class Estimate:
    """The figures describe the tests that gave a value, with every instance weighing the same."""

    mean: float
    low: float  # the mean's 95% interval, which allows for skew
    high: float
    median: float
    median_low: float  # the median's exact 95% interval, which is unbounded below six values
    median_high: float
    worst: float
    utility: float  # the mean, median or quantile that was asked for
    n: int  # failed tests included
    failures: int

    def __str__(self) -> str:
        failed = f", of which {self.failures} failed and are left out" if self.failures else ""
        return (
            f"mean {interval(self.mean, self.low, self.high)}, "
            f"median {interval(self.median, self.median_low, self.median_high)}, with 95% intervals; "
            f"worst {figure(self.worst)}; {self.n} tests{failed}"
        )


def summarise(
    tests: Sequence[Test], *, maximize: bool = False, quantile: float | None = None, exact: bool = False
) -> Estimate | None:
    """The estimate from finished tests, or None if all failed. `exact`: no other test is possible."""
    good = [test for test in tests if test.value is not None]
    if not good:
        return None
    values = np.array([test.value for test in good], dtype=float)
    visits = Counter(test.instance_index for test in good)
    weights = np.array([1 / visits[test.instance_index] for test in good])
    mean, median = statistic(values, weights, None), statistic(values, weights, 0.5)
    below, above = (0.0, 0.0) if exact else _margins(values, weights, [t.instance_index for t in good])
    return Estimate(
        mean,
        mean - below,
        mean + above,
        median,
        *((median, median) if exact else _median_interval(values, median)),
        worst=float(values.min() if maximize else values.max()),
        utility=statistic(values, weights, quantile),
        n=len(tests),
        failures=len(tests) - len(good),
    )


def _margins(values: np.ndarray, weights: np.ndarray, instances: list[int | None]) -> tuple[float, float]:
    """How far the mean's interval reaches below and above it.

    Each side is the longer of Student's and Hall's (1992, "On the removal of skewness by transformation"):
    a sample's skew is too unsure to shorten a side by.
    """
    from scipy.special import stdtrit

    if len(values) < 2:
        return math.inf, math.inf
    size = float(np.abs(values).max()) or 1.0  # dividing by it keeps cubes finite
    values, weights = values / size, weights / weights.sum()
    _, strata, counts = np.unique(
        [index or 0 for index in instances], return_inverse=True, return_counts=True
    )
    if counts.min() < 2:  # an instance's level cannot be told from its noise, so count both as noise
        strata, counts = np.zeros_like(strata), np.array([len(values)])
    centres = np.bincount(strata, weights * values) / np.bincount(strata, weights)
    parts = weights * (values - centres[strata])
    variances = np.bincount(strata, parts**2) * counts / (counts - 1)
    error = math.sqrt(variances.sum())
    if error < 1e-15:
        return 0.0, 0.0
    shares = variances / variances.sum()
    t = float(stdtrit(1 / (shares**2 / (counts - 1)).sum(), 1 - _TAIL))  # Welch and Satterthwaite
    skew = float(((parts / error) ** 3).sum())  # of the mean itself

    def hall(level: float) -> float:
        return level if abs(skew) < 1e-9 else 3 / skew * (math.cbrt(1 + skew * (level - skew / 6)) - 1)

    return size * error * max(t, hall(t)), size * error * max(t, -hall(-t))


def _median_interval(values: np.ndarray, median: float) -> tuple[float, float]:
    """The order statistics between which the sign test accepts a median."""
    from scipy.special import bdtr

    count = len(values)
    outside = int((bdtr(np.arange(count // 2 + 1), count, 0.5) <= _TAIL).sum())
    if outside == 0:
        return -math.inf, math.inf
    ordered = np.sort(values)
    return min(float(ordered[outside - 1]), median), max(float(ordered[-outside]), median)
