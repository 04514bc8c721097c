"""What a sample of tests says about one vector."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from tuning._base.records import Test
from tuning._base.text import figure, interval
from tuning.models.utility import statistic

# What the intervals are intervals for.
Scope = Literal["exact", "these instances", "similar instances", "other seeds"]

_TAIL = 0.025  # each side of a 95% interval


class Share(NamedTuple):
    share: float
    low: float  # Clopper and Pearson's 95% interval
    high: float


class Ratio(NamedTuple):
    ratio: float
    low: float  # its 95% interval
    high: float


@dataclass(frozen=True)
class Estimate:
    """Every instance weighs the same. A failed test counts as `penalty`, and without one is left out."""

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
    penalty: float | None = None
    scope: Scope = "other seeds"
    lost_instances: int = 0  # left out because all their tests failed

    @property
    def solved(self) -> Share:
        """The share of the tests that gave a value."""
        count = self.n - self.failures
        return Share(*[count / self.n] * 3) if self.scope == "exact" else _share(count, self.n)

    def __str__(self) -> str:
        scope = "exact" if self.scope == "exact" else f"with 95% intervals for {self.scope}"
        fate = "are left out" if self.penalty is None else f"count as {figure(self.penalty)}"
        failed = f", of which {self.failures} failed and {fate}" if self.failures else ""
        if self.lost_instances:
            failed += f", as is every test on {self.lost_instances} of the instances"
        return (
            f"mean {interval(self.mean, self.low, self.high)}, "
            f"median {interval(self.median, self.median_low, self.median_high)}, {scope}; "
            f"worst {figure(self.worst)}; {self.n} tests{failed}"
        )


def _share(count: float, total: int) -> Share:
    from scipy.special import betaincinv

    low = betaincinv(count, total - count + 1, _TAIL) if count > 0 else 0.0
    high = betaincinv(count + 1, total - count, 1 - _TAIL) if count < total else 1.0
    return Share(count / total, float(low), float(high))


def as_rate(estimate: Estimate) -> Estimate:
    """For values of 0 and 1. Twenty ones in a row have no spread, yet do not show that the rate is 1."""
    if estimate.scope == "exact":
        return estimate
    total = estimate.n - estimate.failures * (estimate.penalty is None)
    _, low, high = _share(round(estimate.mean * total, 9), total)
    if estimate.scope == "similar instances":  # The instances are a sample too.
        low, high = max(0.0, min(low, estimate.low)), min(1.0, max(high, estimate.high))
    return replace(estimate, low=low, high=high)


def summarise(
    tests: Sequence[Test],
    *,
    maximize: bool = False,
    quantile: float | None = None,
    penalty: float | None = None,
    deterministic: bool = False,
    sampled: bool = False,
) -> Estimate | None:
    """The estimate from finished tests, or None if there is no value.

    `sampled` says that the tests' instances stand for others, so that their differences count as chance.
    """
    counted = [test for test in tests if test.value is not None or penalty is not None]
    if not counted:
        return None
    values = np.array([penalty if test.value is None else test.value for test in counted], dtype=float)
    visits = Counter(test.instance_index for test in counted)
    instances = np.unique([test.instance_index or 0 for test in counted], return_inverse=True)[1]
    weights = 1 / np.bincount(instances)[instances]
    mean, median = statistic(values, weights, None), statistic(values, weights, 0.5)

    scope: Scope = "other seeds" if None in visits else "these instances"
    # With one test on an instance, its level cannot be told from its noise.
    if len(visits) > 1 and (sampled or (min(visits.values()) < 2 and not deterministic)):
        scope, means = "similar instances", np.bincount(instances, weights * values)
        below, above = _margins(means, np.zeros(len(means), dtype=int))
        medians = _median_interval(values, weights, len(means))
    elif deterministic:
        scope, (below, above), medians = "exact", (0.0, 0.0), (median, median)
    else:
        (below, above), medians = _margins(values, instances), _median_interval(values, weights, len(values))
    return Estimate(
        mean,
        mean - below,
        mean + above,
        median,
        *medians,
        worst=float(values.min() if maximize else values.max()),
        utility=statistic(values, weights, quantile),
        n=len(tests),
        failures=sum(test.value is None for test in tests),
        penalty=penalty,
        scope=scope,
        lost_instances=len({test.instance_index for test in tests}) - len(visits),
    )


def ratio_of_means(values: np.ndarray, instances: np.ndarray, sampled: bool, deterministic: bool) -> Ratio:
    """Of two rows of paired times. The interval is the delta method's, on the logarithm of the ratio."""
    _, strata, counts = np.unique(instances, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(strata, row) / counts for row in values])
    top, bottom = means.mean(1)
    if len(counts) > 1 and (sampled or (counts.min() < 2 and not deterministic)):
        values, strata = means, np.zeros(len(counts), dtype=int)
    elif deterministic or not top:
        return Ratio(*[float(top / bottom)] * 3)
    below, above = _margins(values[0] / top - values[1] / bottom, strata)
    ratio = float(top / bottom)
    return Ratio(ratio, ratio * math.exp(-below), ratio * math.exp(above) if above < 700 else math.inf)


def _margins(values: np.ndarray, strata: np.ndarray) -> tuple[float, float]:
    """How far the interval for the mean of the strata's means reaches below and above it.

    Each side is the longer of Student's and Hall's (1992, "On the removal of skewness by transformation"):
    a sample's skew is too unsure to shorten a side by.
    """
    from scipy.special import stdtrit

    if len(values) < 2:
        return math.inf, math.inf
    size = float(np.abs(values).max()) or 1.0  # dividing by it keeps cubes finite
    values, counts = values / size, np.bincount(strata)
    parts = (values - (np.bincount(strata, values) / counts)[strata]) / (len(counts) * counts[strata])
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


def _median_interval(values: np.ndarray, weights: np.ndarray, count: int) -> tuple[float, float]:
    """The order statistics between which the sign test accepts a median, for `count` independent draws."""
    from scipy.special import bdtr

    outside = int((bdtr(np.arange(count // 2 + 1), count, 0.5) <= _TAIL).sum())
    if outside == 0:
        return -math.inf, math.inf
    order = np.argsort(values)
    ranks = count * np.cumsum(weights[order]) / weights.sum()
    low, high = np.searchsorted(ranks, [outside - 0.5, count - outside + 0.5])
    return float(values[order[low]]), float(values[order[high]])
