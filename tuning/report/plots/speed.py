"""The two usual figures of a solver's speed, from the validation tests of a study that tunes time."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning._base.records import Test
from tuning.report.plots import style
from tuning.report.plots.style import BLUE, GREY, RED
from tuning.results.result import ResultData


def solved(result: ResultData) -> Figure:
    """The empirical run-time distributions. A curve ends below 100% where tests failed or timed out."""
    figure, axes = style.panel()
    sides = [[test.value for test in tests if test.value is not None] for tests in result.checks]
    low, high = _view([*sides[0], *sides[1], *_cutoff(result)])
    curves = zip(sides, result.checks, (BLUE, RED), ("-", "--"), ("winner", "defaults"), strict=True)
    for times, tests, colour, line, label in curves:
        if tests:
            shares = np.append(np.arange(len(times) + 1), len(times)) / len(tests)
            ends = [low, *np.clip(sorted(times), low, high), *(_cutoff(result) or [high])]
            axes.step(ends, shares, line, where="post", color=colour, label=label)
    for cutoff in _cutoff(result):
        axes.axvline(cutoff, color=GREY, ls=":", lw=1, label="cutoff")
    axes.set(ylim=(0, 1.02), xlabel=time_label(result), ylabel="Tests solved")
    style.log_axis(axes.xaxis, [low, high], margin=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend(axes)
    return figure


def against_defaults(result: ResultData) -> Figure:
    """A point for each instance or, without several instances, for each seed."""
    points, has_failures = _points(result)
    figure, axes = style.panel(style.WIDTH - 0.3)
    view = _view([*points.ravel(), *_cutoff(result)])
    winner, defaults = points.clip(*view).T
    axes.plot(view, view, color="black", lw=0.7, label="equal")
    for cutoff in _cutoff(result):
        axes.axvline(cutoff, color=GREY, ls=":", lw=1, label="cutoff")
        axes.axhline(cutoff, color=GREY, ls=":", lw=1)
    style.dots(axes, defaults[~has_failures], winner[~has_failures], BLUE, "solved", 3.5)
    if has_failures.any():
        axes.plot(
            defaults[has_failures], winner[has_failures], "x", color=RED, ms=4, label="not always solved"
        )
    unit = time_label(result)
    axes.set(xlabel=f"{unit}, defaults", ylabel=f"{unit}, winner")
    for axis in (axes.xaxis, axes.yaxis):
        style.log_axis(axis, view, margin=0)
    axes.set_box_aspect(1)
    style.legend(axes, 4)
    return figure


def time_label(result: ResultData) -> str:
    if (result.settings.target or {}).get("measure") == "cpu":
        return "CPU seconds"
    return "Time" if any("time" in test.metrics for test in result.tests) else "Seconds"


def _points(result: ResultData) -> tuple[np.ndarray, np.ndarray]:
    """A row of the winner's and the defaults' time for each point, and whether a test of either failed.

    A failure counts at its price, as in the estimate. Without one, a side that always failed has no point.
    """
    if len(table := result.by_instance) > 1:
        sides = [(row.estimate, row.baseline) for row in table]
        rows = [(a.utility, b.utility, a.failures + b.failures) for a, b in sides if a and b]
    else:

        def time(test: Test) -> float | None:
            return result.settings.price if test.value is None else test.value

        pairs = zip(*result.checks, strict=False)
        rows = [(time(a), time(b), a.failed or b.failed) for a, b in pairs]  # type: ignore[misc]
    found = np.array(rows, dtype=float).reshape(-1, 3)
    found = found[~np.isnan(found).any(1)]
    return found[:, :2], found[:, 2] > 0


def _cutoff(result: ResultData) -> list[float]:
    """The study's timeout, if it has one."""
    timeout = result.settings.timeout
    return [] if timeout is None or timeout == math.inf else [timeout]


def _view(times: list[float]) -> tuple[float, float]:
    """The ends of a logarithmic axis. A time of 0 is drawn at the lower one."""
    positive = style.clipped([time for time in times if time > 0] or [1.0])
    return positive.min() / 1.5, positive.max() * 1.5
