"""Figures of several metrics at once: convergence curves, the front of trade-offs, and requirements."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tuning._base.metrics import Curve, PairedCurve
from tuning._base.text import counted
from tuning.core import scores
from tuning.landscape.along_front import units_along
from tuning.report.plots import style
from tuning.report.plots.style import BLUE, FONT, GREEN, GREY, RED
from tuning.results.result import ResultData
from tuning.results.verdict import Verdict

_STAR: dict[str, Any] = {"marker": "*", "ms": 12, "color": GREEN}  # marks the winner or the compromise
_STEPS = 150

Pair = tuple[str, str]  # the metrics on the horizontal and the vertical axis


def convergence(result: ResultData, names: Sequence[str]) -> Figure:
    winner, defaults = result.checks
    sides = [(winner, BLUE, "-", _title(result))]
    if defaults != winner:
        sides.append((defaults, RED, "--", "defaults"))

    def draw(axes: Axes, name: str) -> None:
        shown = [np.empty(0)]
        for tests, colour, line, label in sides:
            if curves := [one for test in tests if isinstance(one := test.metrics.get(name), Curve)]:
                steps = steps_of(curves)
                runs = style.clipped([curve.at(steps) for curve in curves])
                low, median, high = np.quantile(runs, [0.25, 0.5, 0.75], axis=0)
                axes.fill_between(steps, low, high, color=colour, alpha=0.18, lw=0)
                marker = "o" if len(steps) < 3 else None
                legend = f"{label}, {counted(len(curves), 'run')}"
                axes.plot(steps, median, line, color=colour, marker=marker, label=legend)
                shown += [low, high]
        style.value_axis(axes.yaxis, np.concatenate(shown))
        steps_axis(
            axes, [one for test in winner + defaults if isinstance(one := test.metrics.get(name), Curve)]
        )
        axes.set_ylabel(style.short(name))
        if axes.lines:
            style.legend(axes)

    return style.panels(names, draw)


def steps_of(curves: Sequence[Curve]) -> np.ndarray:
    """Where to draw curves. Evaluations are evenly spaced on a log axis."""
    if not isinstance(curves[0], PairedCurve):
        return np.array(max(curves, key=lambda curve: curve.length).steps)
    paired = [curve for curve in curves if isinstance(curve, PairedCurve)]
    last = max(curve[-1][0] for curve in paired)
    first = min((spent for curve in paired for spent, _ in curve[:2] if spent > 0), default=1.0)
    return np.geomspace(first, max(first, last), _STEPS)


def steps_axis(axes: Axes, curves: Sequence[Curve], most_ticks: int = 7) -> None:
    if curves and isinstance(curves[0], PairedCurve):
        style.log_axis(axes.xaxis, steps_of(curves), 0.02, most_ticks)
        axes.set_xlabel("Evaluations")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(most_ticks - 1, integer=True, steps=[1, 2, 5, 10]))
        axes.set_xlabel("Step (place in the list)")


def front(result: ResultData) -> Figure:
    """A panel for each pair of objectives. The trade-offs are numbered as in the result's table."""
    pairs = list(itertools.combinations([one.name for one in result.settings.objectives], 2))

    def draw(axes: Axes, pair: Pair) -> None:
        points = [style.with_intervals(map(one.estimates.get, pair)) for one in result.front]
        ties = [
            (place, other) for place, one in enumerate(result.front) for other in one.ties if other > place
        ]
        for tie in ties:
            ends = np.array([points[place][0] for place in tie]).T
            axes.plot(*ends, ":", color="black", lw=1.2, label="tie", zorder=2.5)
        for place, (one, point) in enumerate(zip(result.front, points, strict=True)):
            is_best = one.params == result.best
            look = _STAR if is_best else {"marker": "o", "ms": 5, "color": BLUE}
            label = "compromise" if is_best else "trade-off"
            if one.feasible is False:
                look, label = look | {"mfc": "white"}, f"{label}, misses a bound"
            _mark(axes, point, label, **look)
            axes.annotate(str(place + 1), point[0], (5, 5), textcoords="offset points", size=FONT)
        _surround(axes, result, pair, points)

    figure = style.panels(pairs, draw) if len(pairs) > 1 else style.panels(pairs, draw, (5.2, 3.8))
    style.figure_legend(figure, 5 if len(pairs) > 1 else 4)
    return figure


def requirements(result: ResultData) -> Figure:
    """A panel for each required metric, against the first other metric that steers the search."""
    settings, verdict = result.settings, Verdict.of(result)

    def draw(axes: Axes, name: str) -> None:
        pair = name, next((other for other in settings.needed if other != name), name)
        point = style.with_intervals(map(result.estimates.get, pair))
        _mark(axes, point, _title(result), **_STAR)
        axes.set_title(f"Requirement: {verdict.requirements[name]}", size=FONT, loc="left")
        _surround(axes, result, pair, [point], with_tested=True)

    figure = style.panels([one.name for one in settings.requirements], draw)
    style.figure_legend(figure, 2 if len(settings.requirements) == 1 else 4)
    return figure


def along_front(result: ResultData, names: Sequence[str]) -> Figure:
    numbers = np.arange(len(result.front)) + 1
    is_best = np.array([one.params == result.best for one in result.front])
    defaults = result.settings.defaults or {}

    def draw(axes: Axes, name: str) -> None:
        units = units_along(result, name)
        axes.plot(numbers, units, "o-", color=BLUE, ms=4, lw=1, clip_on=False)
        axes.plot(numbers[is_best], units[is_best], ls="", label="compromise", clip_on=False, **_STAR)
        if name in defaults:
            unit = result.space[name].encode(defaults[name], defaults)
            axes.axhline(unit, color=RED, ls="--", lw=1, label="default")
        style.parameter_axis(axes.yaxis, result.space, name, (-0.05, 1.07))
        axes.set(xticks=numbers, xlim=(0.6, len(numbers) + 0.4))
        axes.set_xlabel(f"Trade-off (1 has the best {style.short(result.settings.objective, 20)})")
        style.legend(axes)

    return style.panels(names, draw)


def _title(result: ResultData) -> str:
    return "compromise" if result.settings.further_objectives else "winner"


def _mark(axes: Axes, point: np.ndarray, label: str, **look: Any) -> None:
    (x, y), ends = point[0], point[1:]
    axes.plot(ends[:, 0], [y, y], [x, x], ends[:, 1], color="black", lw=0.8, zorder=5)
    axes.plot(x, y, ls="", label=label, zorder=4, **look)


def _surround(
    axes: Axes, result: ResultData, pair: Pair, points: list[np.ndarray], with_tested: bool = False
) -> None:
    """Add the defaults, the tested vectors and the required bounds, and frame what matters of it all."""
    settings, tested = result.settings, _tested(result, pair)
    if result.baselines:
        points = [*points, style.with_intervals(map(result.baselines.get, pair))]
        _mark(axes, points[-1], "defaults", marker="s", ms=5, color=RED)
    if len(tested):
        style.dots(axes, tested[:, 0], tested[:, 1], label="tested in the search")
    for column, (axis, name) in enumerate(zip((axes.xaxis, axes.yaxis), pair, strict=True)):
        bounds = next((one.bounds for one in settings.requirements if one.name == name), (-np.inf, np.inf))
        values = np.array(points)[:, :, column]
        centres = [*values[:, 0], *filter(np.isfinite, bounds)]
        if len(tested) and (with_tested or len(points) < 3):
            centres += np.quantile(tested[:, column], [0.1, 0.9]).tolist()
        ends = values[:, 1:][np.abs(values[:, 1:]) < style.LARGEST]  # a few tests give an unbounded interval
        # On a linear axis, poor defaults would squeeze the front into a corner.
        if 0 < 8 * np.nanmin([np.inf, *centres]) < np.nanmax([0, *centres]):
            style.log_axis(axis, [*centres, *ends[ends > 0]])
        else:
            style.frame(axis, [*centres, *ends])
        is_objective = any(one.name == name for one in settings.objectives)
        axis.set_label_text(
            style.utility_label(settings.on(name), is_upright=column == 1)
            if is_objective
            else f"Mean {style.short(name)}"
        )
        _shade_outside(axes, column, bounds)


def _shade_outside(axes: Axes, column: int, bounds: tuple[float, float]) -> None:
    view = (axes.get_xlim, axes.get_ylim)[column]()
    for bound, end in zip(bounds, view, strict=True):
        if np.isfinite(bound):
            look: Any = {"color": GREY, "alpha": 0.2, "lw": 0, "zorder": 0, "label": "outside the bounds"}
            (axes.axvspan, axes.axhspan)[column](bound, end, **look)
            (axes.axvline, axes.axhline)[column](bound, color="black", lw=0.7)
    (axes.set_xlim, axes.set_ylim)[column](view)


def _tested(result: ResultData, pair: Pair) -> np.ndarray:
    """A row for each vector of the search. There are none if validation used other instances."""
    numbers = style.thinned([n for n, one in enumerate(result.history.candidates) if one.works])
    if result.settings.test_instances or not numbers:
        return np.empty((0, 2))
    seen = [result.history.observations.of(name) for name in pair]
    found = np.column_stack([view.settings.values(scores.observed(view, numbers)) for view in seen])
    return style.clipped(found[np.isfinite(found).all(1)])
