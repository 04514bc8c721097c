"""What a sample of tests says about one vector, or about one vector against another.

`Summariser` makes every interval that Evotune reports. docs/methods/tuners.md gives the methods.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from tuning._base.records import Test
from tuning._base.text import counted, figure, interval, percent
from tuning.models import intervals
from tuning.models.outcomes import Outcomes
from tuning.models.utility import statistic

# What the intervals are intervals for.
Scope = Literal["exact", "these instances", "similar instances", "other seeds", "the model"]

_SIDES = np.array([-1.0, 1.0])  # turns margins into an interval's ends


class Share(NamedTuple):
    share: float
    low: float  # Clopper and Pearson's 95% interval
    high: float


class Ratio(NamedTuple):
    ratio: float
    low: float  # its 95% interval
    high: float


class RelativeGain(NamedTuple):
    """A gain as a share of the other vector's utility: 0.2 is 20% better."""

    value: float
    low: float  # its 95% interval
    high: float

    def __str__(self) -> str:
        value, low, high = (percent(share, self.high - self.low) for share in self)
        return f"{value} ({low} to {high})" if -math.inf < self.low < self.high < math.inf else value


@dataclass(frozen=True)
class Estimate:
    """What some tests show of a vector, or of the gain of one vector over another.

    `mean` has the 95% interval `low` to `high`, and `median` and `utility` (the statistic that was tuned)
    have theirs. `scope` says what luck the intervals allow for. Every instance weighs the same. Of the `n`
    tests, the `failures` count as `penalty`, and without one are left out.
    """

    mean: float
    low: float  # the mean's 95% interval
    high: float
    median: float
    median_low: float  # the median's exact 95% interval, which is unbounded below six values
    median_high: float
    worst: float
    utility: float  # the mean, geometric mean, median or quantile that was asked for
    utility_low: float  # its 95% interval
    utility_high: float
    n: int  # failed tests included
    failures: int
    penalty: float | None = None
    scope: Scope = "other seeds"
    lost_instances: int = 0  # left out because all their tests failed
    ignores_seed: bool = False  # whether no seed ever changed a value, so that the intervals show no noise
    relative: RelativeGain | None = None  # of a gain; None if the values have both signs
    geometric: bool = False  # whether the utility is the geometric mean

    @classmethod
    def predicted(cls, figure: tuple[float, float, float], quantile: float | None) -> "Estimate":
        """A model's utility with its 95% interval. It has no tests, and other statistics are NaN."""
        mean, median = (figure if quantile == one else (math.nan,) * 3 for one in (None, 0.5))
        return cls(*mean, *median, math.nan, *figure, n=0, failures=0, scope="the model")

    @property
    def with_interval(self) -> tuple[float, float, float]:
        """The utility, and the ends of its 95% interval."""
        return self.utility, self.utility_low, self.utility_high

    @property
    def solved(self) -> Share:
        """The share of the tests that gave a value."""
        share = (self.n - self.failures) / self.n
        margins = np.zeros(2) if self.scope == "exact" else intervals.share_margins(share, self.n)
        return Share(share, *(share + _SIDES * margins).clip(0, 1).tolist())

    def __str__(self) -> str:
        if self.scope == "the model":
            return f"{interval(*self.with_interval)}, predicted by the model"
        scope = "exact" if self.scope == "exact" else f"with 95% intervals for {self.scope}"
        if self.ignores_seed:
            scope = "but the target seems to ignore its seed"
        fate = "are left out" if self.penalty is None else f"count as {figure(self.penalty)}"
        failed = f", of which {self.failures} failed and {fate}" if self.failures else ""
        if self.lost_instances:
            failed += f", as is every test on {self.lost_instances} of the instances"
        geometric = f"geometric mean {interval(*self.with_interval)}, " if self.geometric else ""
        return (
            f"{geometric}mean {interval(self.mean, self.low, self.high)}, "
            f"median {interval(self.median, self.median_low, self.median_high)}, {scope}; "
            f"worst {figure(self.worst)}; {counted(self.n)}{failed}"
        )


class _Layout(NamedTuple):
    """How some tests are spread over the instances."""

    strata: np.ndarray  # each test's instance, numbered from 0
    weights: np.ndarray
    scope: Scope

    @property
    def units(self) -> np.ndarray:
        """Each test's independent draw: its instance if those are a sample, else the test itself."""
        return self.strata if self.scope == "similar instances" else np.arange(len(self.strata))

    def statistic(self, values: np.ndarray, quantile: float | None = None) -> float:
        # Rounding must not take the mean of six wins above 1.
        return float(np.clip(statistic(values, self.weights, quantile), values.min(), values.max()))

    def margins(self, values: np.ndarray) -> np.ndarray:
        """Of the mean, as far as the values' spread shows them."""
        if self.scope == "similar instances":
            means = np.bincount(self.strata, self.weights * values)
            return intervals.mean_margins(means, np.zeros(len(means), dtype=int))
        return np.zeros(2) if self.scope == "exact" else intervals.mean_margins(values, self.strata)

    def quantile_ends(self, values: np.ndarray, quantile: float) -> np.ndarray:
        if self.scope == "exact":
            return np.full(2, self.statistic(values, quantile))
        return intervals.quantile_ends(values, self.weights, self.units.max() + 1, quantile)


@dataclass(frozen=True)
class Summariser:
    """Turns finished tests into estimates. Each method gives None if no test has a value."""

    maximize: bool = False
    quantile: float | None = None
    penalty: float | None = None
    deterministic: bool = False
    sampled: bool = False  # whether the tests' instances stand for others, so their differences are chance
    lowest: float = -math.inf  # possible value
    timeout: float = math.inf  # if the values are times, which end there
    # All tests of the study, with their values. They show which values occur.
    known: Callable[[], Iterable[tuple[Test, float]]] = tuple
    geometric: bool = False
    timed: bool = False  # whether gains are judged by the ratio of the utilities, and not by their difference

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes(self.known)

    def estimate(self, tests: Sequence[Test]) -> Estimate | None:
        if (found := self._values(tests)) is None:
            return None
        (values,), layout = found
        mean, margins, possible = layout.statistic(values), layout.margins(values), self._possible(values)
        if levels := self._levels(values, layout):
            step = levels[1] - levels[0]
            of_rate = step * intervals.share_margins((mean - levels[0]) / step, len(values))
            margins = np.maximum(margins, of_rate) if layout.scope == "similar instances" else of_rate
        else:
            usual, rare = self._split(values, layout)
            margins = np.maximum(margins, layout.margins(usual) + rare)
        estimate = self._described(tests, values, layout, margins)
        if self.geometric:
            logs = np.log(values)
            centre, low, high = np.exp(layout.statistic(logs) + np.append(0, _SIDES * layout.margins(logs)))
            estimate = _with_utility(estimate, centre, low, high, geometric=True)
        ignores_seed = layout.scope != "exact" and not levels and self._outcomes.ignore_seed
        return replace(_within(estimate, *(levels or possible)), ignores_seed=ignores_seed)

    def gain(self, ours: Sequence[Test], theirs: Sequence[Test]) -> Estimate | None:
        """Our lead in tests that are paired by their order. Its `utility` is the lead in that statistic.

        Without a penalty, a failure is worse than any value by an unknown amount. So the interval has no
        lower end if we failed more often, and no upper end if they did.
        """
        ours, sign = ours[: len(theirs)], -1 if self.maximize else 1
        if (found := self._values(theirs, ours)) is None:
            return None
        values, layout = found
        if ours == theirs:  # A vector cannot differ from itself.
            layout = layout._replace(scope="exact")
        leads = sign * (values[0] - values[1])
        margins, widest = layout.margins(leads), math.inf
        if levels := self._levels(values, layout):
            widest, won, lost = levels[1] - levels[0], *map(layout.statistic, (leads > 0, leads < 0))
            of_rates = widest * intervals.paired_share_margins(won, lost, len(leads))
            margins = np.maximum(margins, of_rates) if layout.scope == "similar instances" else of_rates
        else:
            (first, second), rare = zip(*(self._split(row, layout) for row in values), strict=True)
            of_rare = np.hypot(rare[0], rare[1][::-1])[::sign]
            margins = np.maximum(margins, layout.margins(sign * (first - second)) + of_rare)
        gain = Summariser(maximize=True)._described(ours, leads, layout, margins)
        gain = replace(gain, failures=len(ours) - len(leads))
        if self.quantile is not None:
            lead, low, high = self._of_quantiles(values, layout, lambda a, b: sign * (a - b), -math.inf)
            gain = _with_utility(gain, lead, low, high)
            if self.quantile == 0.5:
                gain = replace(gain, median=lead, median_low=low, median_high=high)
        elif self.geometric:
            gain = _with_utility(gain, *self._of_geometric_means(values, layout), geometric=True)
        more_failures = sum(test.failed for test in ours) - sum(test.failed for test in theirs)
        if self.penalty is None and more_failures:
            end, infinity = ("low", -math.inf) if more_failures > 0 else ("high", math.inf)
            gain = _with_ends(gain, end, lambda _: infinity)
        gain = _within(gain, -widest, widest)
        return replace(gain, relative=self._relative(gain, values, layout))

    def _of_geometric_means(self, values: np.ndarray, layout: _Layout) -> tuple[float, float, float]:
        """The lead, with the delta method's interval. The ratio's decides whether that includes 0."""
        logs, sign, (theirs, ours) = (
            np.log(values),
            -1 if self.maximize else 1,
            self._utilities(values, layout),
        )
        lead = sign * (theirs - ours)
        ends = lead + _SIDES * layout.margins(sign * (theirs * logs[0] - ours * logs[1]))
        low, high = _agreeing(ends, theirs * self._shares(values, layout))
        return lead, low, high

    def _relative(self, gain: Estimate, values: np.ndarray, layout: _Layout) -> RelativeGain | None:
        """A gain and its share agree on whether it may be chance."""
        if values.min() < 0 < values.max() or not (base := abs(self._utilities(values, layout)[0])):
            return None
        share, *ends = np.array(gain.with_interval) / base
        if not np.isnan(of_ratio := self._shares(values, layout)).any():
            ends = of_ratio.tolist() if self.timed else _agreeing(of_ratio, np.array(ends))
        return RelativeGain(float(share), *map(float, ends))

    def _shares(self, values: np.ndarray, layout: _Layout) -> np.ndarray:
        """The ends of the relative gain's interval, from the ratio's. The values must have one sign."""
        is_negative = bool(values.min() < 0)
        quantile = 1 - self.quantile if self.quantile is not None and is_negative else self.quantile
        mirrored = replace(self, quantile=quantile, penalty=None) if is_negative else self
        if (ratio := mirrored._ratio(np.abs(values), layout)) is None:
            return np.full(2, math.nan)
        with np.errstate(divide="ignore"):
            less = 1 - 1 / np.array(ratio[1:])
        return -less[::-1] if self.maximize != is_negative else less

    def _utilities(self, rows: np.ndarray, layout: _Layout) -> list[float]:
        if self.geometric:
            return [math.exp(layout.statistic(row)) for row in np.log(rows)]
        return [layout.statistic(row, self.quantile) for row in rows]

    def speedup(self, ours: Sequence[Test], theirs: Sequence[Test]) -> Ratio | None:
        """Their time over ours."""
        ours = ours[: len(theirs)]
        if (found := self._values(theirs, ours)) is None:
            return None
        times, layout = found
        return self._ratio(times, layout._replace(scope="exact") if ours == theirs else layout)

    def _ratio(self, times: np.ndarray, layout: _Layout) -> Ratio | None:
        """Of the first row's utility to the second's. For means, it is the delta method on the logarithm."""
        top, bottom = self._utilities(times, layout)
        if not bottom:
            return None
        if not top or layout.scope == "exact":
            return Ratio(*[top / bottom] * 3)
        with np.errstate(all="ignore"):
            if self.quantile is not None:
                return Ratio(*self._of_quantiles(times, layout, lambda a, b: np.nan_to_num(a / b, nan=1), 0))
            if self.geometric:
                margins = layout.margins(np.log(times[0]) - np.log(times[1]))
                return Ratio(top / bottom, *(top / bottom * np.exp(_SIDES * margins)).tolist())
            (first, second), rare = zip(*(self._split(row, layout) for row in times), strict=True)
            logs = np.log(np.maximum(1 + _SIDES * rare / np.array([[top], [bottom]]), 0))
            plain = layout.margins(times[0] / top - times[1] / bottom)
            with_rare = layout.margins(first / top - second / bottom) + np.hypot(logs[0], logs[1][::-1])
            margins = np.maximum(plain, with_rare)
            return Ratio(top / bottom, *(top / bottom * np.exp(_SIDES * margins)).tolist())

    def _values(self, *sides: Sequence[Test]) -> tuple[np.ndarray, _Layout] | None:
        """A row for each side, and a column for each place at which all sides have a value or a price."""
        rows = [[self.penalty if test.value is None else test.value for test in side] for side in sides]
        values = np.array(rows, dtype=float)
        if not (kept := ~np.isnan(values).any(0)).any():
            return None
        indices = np.array([test.instance_index or 0 for test in sides[0]])[kept]
        _, strata, counts = np.unique(indices, return_inverse=True, return_counts=True)
        scope: Scope = "other seeds" if sides[0][0].instance_index is None else "these instances"
        # With one test on an instance, its level cannot be told from its noise.
        if len(counts) > 1 and (self.sampled or (counts.min() < 2 and not self.deterministic)):
            scope = "similar instances"
        elif self.deterministic:
            scope = "exact"
        return values[:, kept], _Layout(strata, 1 / counts[strata], scope)

    def _levels(self, values: np.ndarray, layout: _Layout) -> tuple[float, float] | None:
        """The values of a loss and of a win, if the mean is a rate."""
        levels = None if layout.scope == "exact" else self._outcomes.levels
        return levels if levels and np.isin(values, levels).all() else None

    def _possible(self, values: np.ndarray) -> tuple[float, float]:
        lowest = self.lowest if values.min() >= self.lowest else -math.inf
        return lowest, max(self.timeout, self.penalty or 0, float(values.max()))

    def _split(self, values: np.ndarray, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
        """The values without what rare outcomes add, and margins for those, which a sample may well lack."""
        if layout.scope == "exact":
            return values, np.zeros(2)
        if (price := self.penalty or 0) > self.timeout and values.max() >= intervals.NEAR * self.timeout:
            times = np.minimum(values, self.timeout)
            shares = intervals.timeout_margins(times, layout.strata, self.timeout, self._outcomes.variation)
            return times, (price - self.timeout) * shares
        if layout.margins(values).any():
            return values, np.zeros(2)
        # Another value may be as common as so many equal draws leave open.
        distances = self._outcomes.distances(layout.statistic(values))
        chance = intervals.share_margins(0, len(values))[1]
        return values, np.minimum(chance * self._outcomes.range_over_seeds, distances)

    def _described(
        self, tests: Sequence[Test], values: np.ndarray, layout: _Layout, margins: np.ndarray
    ) -> Estimate:
        def figures(quantile: float | None, name: str, prefix: str) -> dict[str, Any]:
            centre = layout.statistic(values, quantile)
            ends = centre + _SIDES * margins if quantile is None else layout.quantile_ends(values, quantile)
            return {name: centre, f"{prefix}low": float(ends[0]), f"{prefix}high": float(ends[1])}

        return Estimate(
            **figures(None, "mean", ""),
            **figures(0.5, "median", "median_"),
            **figures(self.quantile, "utility", "utility_"),
            worst=float(values.min() if self.maximize else values.max()),
            n=len(tests),
            failures=sum(test.value is None for test in tests),
            penalty=self.penalty,
            scope=layout.scope,
            lost_instances=len({test.instance_index for test in tests}) - int(layout.strata.max()) - 1,
        )

    def _of_quantiles(
        self, rows: np.ndarray, layout: _Layout, contrast: Callable[..., np.ndarray], lowest: float
    ) -> tuple[float, float, float]:
        """A contrast of two rows' quantiles, with the interval of a paired bootstrap."""
        assert self.quantile is not None
        centre = float(contrast(*(layout.statistic(row, self.quantile) for row in rows)))
        if layout.scope == "exact":
            return centre, centre, centre
        drawn = intervals.resampled_quantiles(rows, layout.weights, layout.units, self.quantile)
        if drawn is None:
            return centre, lowest, math.inf
        low, high = intervals.percentile_ends(contrast(*drawn), centre).tolist()
        return centre, low, high


def _with_utility(estimate: Estimate, centre: float, low: float, high: float, **more: Any) -> Estimate:
    return replace(estimate, utility=float(centre), utility_low=float(low), utility_high=float(high), **more)


def _agreeing(ends: np.ndarray, deciding: np.ndarray) -> list[float]:
    """An interval's ends. One is taken from the `deciding` interval if that is open, or lies across 0."""
    return np.where((np.sign(ends) != np.sign(deciding)) | np.isinf(deciding), deciding, ends).tolist()


def _with_ends(estimate: Estimate, side: str, moved: Callable[[float], float]) -> Estimate:
    """The estimate with one side, "low" or "high", of all its intervals moved."""
    names = side, f"median_{side}", f"utility_{side}"
    ends: dict[str, Any] = {name: moved(getattr(estimate, name)) for name in names}
    return replace(estimate, **ends)


def _within(estimate: Estimate, lowest: float, highest: float) -> Estimate:
    return _with_ends(_with_ends(estimate, "low", partial(max, lowest)), "high", partial(min, highest))
