"""Figures of a landscape's model. Where it found nothing, none draws a curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning.landscape import Effect, Importance, Landscape
from tuning.landscape.landscape import Through
from tuning.plots import maps, panels
from tuning.plots.panels import BLUE, FONT, GREY, RED
from tuning.space import Choice, cube

_MOST_BARS, _MOST_AXES, _MOST_LINES = 15, 10, 400


def importance(shares: Importance) -> Figure:
    if not shares.found:
        return panels.notice(str(shares))
    names = list(shares)[:_MOST_BARS]
    figure, axes = panels.panel(max(1.8, 1 + 0.28 * len(names)))
    rows = np.arange(len(names))
    for kind, shift, colour, label in (("main", -0.2, BLUE, "alone"), ("total", 0.2, "#9CC7E4", "in all")):
        middle, low, high = ([getattr(shares[n], kind + end) for n in names] for end in ("", "_low", "_high"))
        axes.barh(rows + shift, middle, 0.4, color=colour, label=label)
        axes.hlines(rows + shift, low, high, color="black", lw=0.7)
    if shares[names[0]].relevance is not None:
        axes.plot([shares[name].relevance or 0 for name in names], rows, "D", color=RED, ms=3, label="REVAC")
    axes.set_yticks(rows, [panels.short(name, 24) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="Share of variance")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    panels.legend(axes)
    return figure


def effects(landscape: Landscape, names: Sequence[str]) -> Figure:
    space, setup = landscape.space, landscape.result.setup
    tested = setup.sign * landscape.surface.tested.clip(-panels.LARGEST, panels.LARGEST)

    def draw(axes: Axes, name: str) -> None:
        used, units = _tested_at(landscape, name)
        panels.value_axis(axes.yaxis, tested)
        panels.dots(axes, units[used], tested[used], label="tested")
        if landscape.found:
            curves = {"averaged": landscape.effect(name), "through the best": landscape.effect(name, "best")}
            for (label, effect), colour in zip(curves.items(), (BLUE, RED), strict=True):
                _curve(axes, effect, colour, label, isinstance(space[name], Choice))
            _frame(axes, tested)
            if len(names) == 1 or name == names[0]:
                panels.legend(axes)
        else:
            axes.set_title("Nothing was found", size=FONT, loc="left")
        panels.parameter_axis(axes.xaxis, space, name)
        axes.set_ylabel(panels.utility_label(setup))

    return panels.panels(names, draw)


def _curve(axes: Axes, effect: Effect, colour: str, label: str, separate: bool) -> None:
    """Solid where the model has data; dotted, or hollow, where it has none."""
    mean, low, high = np.clip([effect.mean, effect.low, effect.high], -panels.LARGEST, panels.LARGEST)
    units, solid = effect.units, np.where(effect.known, mean, np.nan)
    if separate or len(units) < 3:
        units = units + (0.08 if effect.through else -0.08) / len(units)
        axes.vlines(units, low, high, color=colour, lw=1.2)
        axes.plot(units, mean, "o", color=colour, mfc="white", ms=4.5)
        axes.plot(units, solid, "o", color=colour, ms=4.5, label=label)
    else:
        axes.fill_between(units, low, high, color=colour, alpha=0.16, lw=0)
        axes.plot(units, mean, ":", color=colour, lw=1.2)
        axes.plot(units, solid, color=colour, lw=1.6, label=label)


def _frame(axes: Axes, values: np.ndarray) -> None:
    """Keep the view to the tested values: a wide band must not squeeze them."""
    transform = axes.yaxis.get_transform()
    low, high = transform.transform(np.array([values.min(), values.max()]))
    if high > low:
        axes.set_ylim(
            *transform.inverted().transform(np.array([low, high]) + np.array([-0.1, 0.1]) * (high - low))
        )


def contour(landscape: Landscape, first: str, second: str, through: Through) -> Figure:
    grid = landscape.interaction(first, second, through)
    if not landscape.found:
        return panels.notice(str(landscape.quality))
    figure, axes = panels.panel(2.9)
    setup, tested = landscape.result.setup, landscape.result.setup.sign * landscape.surface.tested
    # The model's wildest guesses must not use up the colours.
    shades = maps.shading(setup, grid.mean.clip(tested.min(), tested.max()))
    maps.paint(axes, setup, grid.names, grid.units, grid.mean, shades, grid.known)
    maps.key(axes, setup, shades)
    (uses_first, x), (uses_second, y) = (_tested_at(landscape, name) for name in grid.names)
    panels.dots(axes, x[uses_first & uses_second], y[uses_first & uses_second], "black", size=1.6)
    if first in (best := landscape.best) and second in best:
        star = [landscape.space[name].encode(best[name], best) for name in grid.names]
        axes.plot(*star, "*", color=RED, mec="white", mew=0.6, ms=11, clip_on=False, zorder=5)
    return figure


def parallel(landscape: Landscape) -> Figure:
    space = landscape.space
    names = list(landscape.importance())[:_MOST_AXES]
    figure, axes = panels.panel(max(1.8, 0.7 + 0.36 * len(names)))
    order = np.argsort(-landscape.surface.tested, kind="stable")  # the best are drawn last
    shown = order[np.unique(np.linspace(0, len(order) - 1, _MOST_LINES).astype(int))]
    units = np.column_stack([np.where(*_tested_at(landscape, name), np.nan) for name in names])[shown]
    rows = np.arange(len(names))
    if len(names) == 1:  # a line needs two ends
        units, rows = units.repeat(2, 1), np.array([-0.2, 0.2])
    lines = [np.column_stack([vector, rows]) for vector in units]
    ranks = np.linspace(0, 1, len(shown))
    axes.add_collection(LineCollection(lines, array=ranks, cmap="Blues", lw=0.6, alpha=0.7, rasterized=True))
    best = space.encode(landscape.best)[[list(space).index(name) for name in names]]
    best[[name not in landscape.best for name in names]] = np.nan
    axes.plot(best, range(len(names)), "o-", color=RED, ms=3, lw=1.2)
    for row, name in enumerate(names):
        axes.hlines(row, 0, 1, color=GREY, lw=0.6)
        ends = cube.values_at(space, name, np.array([0.0, 1.0]))
        for x, value, side in zip((-0.02, 1.02), ends, ("right", "left"), strict=True):
            axes.text(x, row, panels.short(value, 7), ha=side, va="center", size=FONT - 2, color="#555555")
    axes.set_yticks(range(len(names)), [panels.short(name, 22) for name in names])
    axes.set(xlim=(-0.2, 1.2), ylim=(len(names) - 0.6, -0.4), xticks=[])
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
    return figure


def _tested_at(landscape: Landscape, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tested vector uses a parameter, and where to draw it."""
    space, data = landscape.space, landscape.surface.observations
    units = panels.jittered(space, name, data.points[:, list(space).index(name)])
    return np.array([name in params for params in data.params]), units
