"""Figures of the utility over the space, modelled or measured. A model that found nothing draws no curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter

from tuning.core.settings import Settings
from tuning.landscape import Effect, Importance, Landscape
from tuning.landscape.landscape import Through
from tuning.models.estimate import Estimate
from tuning.report.plots import style
from tuning.report.plots.style import BLUE, FONT, GREY, RED
from tuning.space import Choice

_MOST_BARS, _MOST_AXES, _MOST_LINES = 15, 10, 150

_LEVELS = 14  # of a contour plot
_MOST_FADING = 0.85  # the share of white in a map's colours where the model knows nothing
_BLUR = 0.06  # of a range


def importance(shares: Importance) -> Figure:
    if not shares.found:
        return style.notice(str(shares))
    names = shares.modelled[:_MOST_BARS]
    figure, axes = style.panel(max(1.8, 1 + 0.28 * len(names)))
    rows = np.arange(len(names))
    for kind, shift, colour, label in (("main", -0.2, BLUE, "alone"), ("total", 0.2, "#9CC7E4", "total")):
        middle, low, high = ([getattr(shares[n], kind + end) for n in names] for end in ("", "_low", "_high"))
        axes.barh(rows + shift, middle, 0.4, color=colour, label=label)
        axes.hlines(rows + shift, low, high, color="black", lw=0.7)
    if shares[names[0]].relevance is not None:
        axes.plot([shares[name].relevance or 0 for name in names], rows, "D", color=RED, ms=3, label="REVAC")
    axes.set_yticks(rows, [style.short(name, 24) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="Share of variance")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    style.legend(axes)
    return figure


def effects(landscape: Landscape, names: Sequence[str]) -> Figure:
    space, settings = landscape.space, landscape.result.settings
    tested = style.clipped(settings.values(landscape.surface.tested(at_least=True)))
    capped = np.bincount(landscape.surface.vectors, landscape.surface.rows.capped) > 0

    def draw(axes: Axes, name: str) -> None:
        used, units = _tested_at(landscape, name)
        style.value_axis(axes.yaxis, tested)
        style.dots(axes, units[used & ~capped], tested[used & ~capped], label="tested")
        style.lower_bounds(axes, units[used & capped], tested[used & capped], "at least")
        if landscape.found:
            curves = {
                "others averaged": landscape.effect(name),
                "others at best": landscape.effect(name, "best"),
            }
            for (label, effect), colour in zip(curves.items(), (BLUE, RED), strict=True):
                _curve(axes, effect, colour, label, isinstance(space[name], Choice))
            # Above capped tests, the model may rightly lie higher than anything that was measured.
            modelled = [effect.mean for effect in curves.values() if capped.any()]
            style.frame(axes.yaxis, style.clipped(np.concatenate([tested, *modelled])))
            if len(names) == 1 or name == names[0]:
                style.legend(axes, 2 if capped.any() else 3)
        else:
            axes.set_title("Nothing was found", size=FONT, loc="left")
        style.parameter_axis(axes.xaxis, space, name)
        axes.set_ylabel(style.utility_label(settings))

    return style.panels(names, draw)


def _curve(axes: Axes, effect: Effect, colour: str, label: str, separate: bool) -> None:
    """Solid where the prediction is known; dotted, or hollow, where the model is unsure."""
    mean, low, high = style.clipped([effect.mean, effect.low, effect.high])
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


def contour(landscape: Landscape, first: str, second: str, through: Through) -> Figure:
    grid = landscape.interaction(first, second, through)
    if not landscape.found:
        return style.notice(str(landscape.quality))
    figure, axes = style.panel(2.9)
    settings = landscape.result.settings
    tested = settings.values(landscape.surface.tested())
    # The model's wildest guesses must not use up the colours.
    shades = shading(settings, grid.mean.clip(tested.min(), tested.max()))
    paint(axes, settings, grid.names, grid.units, grid.mean, shades, grid.certainty)
    colour_bar(axes, settings, shades)
    (uses_first, x), (uses_second, y) = (_tested_at(landscape, name) for name in grid.names)
    style.dots(axes, x[uses_first & uses_second], y[uses_first & uses_second], "black", size=1.6)
    if first in (best := landscape.best) and second in best:
        star = [landscape.space[name].encode(best[name], best) for name in grid.names]
        axes.plot(*star, "*", color=RED, mec="white", mew=0.6, ms=11, clip_on=False, zorder=5)
    return figure


def parallel(landscape: Landscape) -> Figure:
    """Each parameter has a horizontal axis, with its values written where they lie."""
    space = landscape.space
    names = landscape.importance().modelled[:_MOST_AXES]
    ticks = [style.parameter_ticks(space[name], most=12) for name in names]
    letters = [len(labels) * max(map(len, labels), default=0) for _, labels in ticks]  # that an axis must fit
    figure, axes = style.panel(max(1.6, 0.7 + 0.45 * len(names)), style.PAGE if max(letters) > 60 else 5.2)
    order = np.argsort(-landscape.surface.tested(), kind="stable")  # the best are drawn last
    shown = order[np.unique(np.linspace(0, len(order) - 1, _MOST_LINES).astype(int))]
    units = np.column_stack([np.where(*_tested_at(landscape, name), np.nan) for name in names])[shown]
    rows = np.arange(len(names))
    if len(names) == 1:  # a line needs two ends
        units, rows = units.repeat(2, 1), np.array([-0.2, 0.2])
    lines = [np.column_stack([vector, rows]) for vector in units]
    shades = np.linspace(0, 1, len(shown))
    axes.add_collection(LineCollection(lines, array=shades, cmap="Blues", clim=(-0.3, 1), lw=0.6, alpha=0.6))
    best = space.encode(landscape.best)[[list(space).index(name) for name in names]]
    best[[name not in landscape.best for name in names]] = np.nan
    axes.plot(best, range(len(names)), "o-", color=RED, ms=4, lw=1.4)
    backing = {"boxstyle": "round,pad=0.12", "fc": "white", "lw": 0, "alpha": 0.85}
    for row, (places, labels) in enumerate(ticks):
        axes.plot([0, 1], [row, row], color=GREY, lw=0.7)
        axes.plot(places, [row] * len(places), "|", color="black", ms=4, mew=0.7)
        for number, (place, label) in enumerate(zip(places, labels, strict=True)):
            shift = -10 if letters[row] > 100 and number % 2 else 5  # in a crowd, every other one goes below
            options: Any = {"textcoords": "offset points", "ha": "center", "size": FONT - 1, "bbox": backing}
            axes.annotate(label, (place, row), (0, shift), **options)
    axes.set_yticks(range(len(names)), [style.short(name, 28) for name in names])
    axes.set(xlim=(-0.04, 1.04), ylim=(len(names) - 0.7, -0.4), xticks=[])
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
    return figure


def _tested_at(landscape: Landscape, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tested vector uses a parameter, and where to draw it."""
    space, surface = landscape.space, landscape.surface
    units = style.jittered(space, name, surface.points[:, list(space).index(name)])
    return np.array([name in params for params in surface.params]), units


def scan(
    settings: Settings,
    names: tuple[str, ...],
    units: tuple[np.ndarray, ...],
    utility: np.ndarray,
    ends: np.ndarray,
) -> Figure:
    """A measured curve with its intervals' `ends`, or for two parameters a map."""
    figure, axes = style.panel(2.9)
    if len(names) == 2:
        shades = shading(settings, utility)
        paint(axes, settings, names, units, utility, shades)
        colour_bar(axes, settings, shades)
        return figure
    (name,), (x,), utility = names, units, style.clipped(utility)
    style.value_axis(axes.yaxis, utility)
    axes.plot(x, utility, "o" if isinstance(settings.space[name], Choice) else "o-", color=BLUE, ms=4)
    axes.set_ylim(axes.get_ylim())  # the interval of a few tests can be far wider than the curve
    axes.vlines(x, *style.clipped(ends), color=BLUE, lw=1)
    style.parameter_axis(axes.xaxis, settings.space, name, _cell_edges(x)[[0, -1]] + [-0.01, 0.01])
    axes.set_ylabel(style.utility_label(settings))
    return figure


def ablation(settings: Settings, labels: Sequence[str], estimates: Sequence[Estimate | None]) -> Figure:
    """A row for each vector on an ablation's path."""
    figure, axes = style.panel(0.9 + 0.28 * len(labels), 5)
    utility, low, high = style.with_intervals(estimates)
    rows = np.arange(len(labels))
    style.value_axis(axes.xaxis, utility)
    axes.plot(utility, rows, "o-", color=BLUE, ms=4)
    axes.set_xlim(axes.get_xlim())
    axes.hlines(rows, low, high, color="black", lw=0.8)
    axes.set_yticks(rows, [style.short(label, 40) for label in labels])
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=style.utility_label(settings, is_upright=False))
    return figure


def shading(settings: Settings, utilities: np.ndarray) -> ScalarMappable:
    """Colours for the range of `utilities`. Bright is good, whether the study minimises or maximises."""
    finite = style.clipped(utilities[np.isfinite(utilities)])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    name, options = style.value_scale(finite, ratio=20)
    norm = {"linear": colors.Normalize, "log": colors.LogNorm, "symlog": colors.SymLogNorm}[name]
    colours = "viridis" if settings.maximize else "viridis_r"
    return ScalarMappable(norm(**options, vmin=low, vmax=high), colours)


def paint(
    axes: Axes,
    settings: Settings,
    names: tuple[str, ...],
    units: tuple[np.ndarray, ...],
    utilities: np.ndarray,
    shades: ScalarMappable,
    certainty: np.ndarray | None = None,
) -> None:
    """A model's map, which fades with its `certainty`; without that, a cell for each measured vector."""
    heights = np.ma.masked_invalid(shades.norm(utilities.T.ravel())).reshape(utilities.T.shape).clip(0, 1)
    are_choices = [isinstance(settings.space[name], Choice) for name in names]
    fading = np.zeros(heights.shape)
    if certainty is not None:  # blurred along numbers, or each gap between tests would show as a patch
        widths = [
            0 if is_choice else _BLUR * len(one) for is_choice, one in zip(are_choices, units, strict=True)
        ]
        fading = _MOST_FADING * (1 - gaussian_filter(certainty, widths).T)
    if certainty is None or any(are_choices) or min(map(len, units)) < 10:
        views, cells = [_cell_edges(one) for one in units], shades.cmap(heights)
        cells[..., :3] += fading[..., None] * (1 - cells[..., :3])
        axes.pcolormesh(*views, cells, rasterized=True)
    else:
        views, steps = list(units), np.linspace(0, 1 + 1e-9, _LEVELS + 1)
        axes.contourf(*units, heights, steps, cmap=shades.cmap)
        veils = [(1, 1, 1, _MOST_FADING * step) for step in steps[1:-1]]
        axes.contourf(*units, fading, _MOST_FADING * steps[1:], colors=veils, antialiased=True)
    for axis, name, view in zip((axes.xaxis, axes.yaxis), names, views, strict=True):
        style.parameter_axis(axis, settings.space, name, view[[0, -1]])


def _cell_edges(units: np.ndarray) -> np.ndarray:
    """Halfway between the coordinates, and as far again beyond the ends, within the unit interval."""
    if len(units) == 1:
        return np.array([0.0, 1.0])
    padded = np.pad(units, 1, "reflect", reflect_type="odd")
    return ((padded[1:] + padded[:-1]) / 2).clip(0, 1)


def colour_bar(axes: Axes, settings: Settings, shades: ScalarMappable) -> None:
    bar = axes.figure.colorbar(shades, ax=axes, pad=0.03)
    bar.set_label(style.utility_label(settings), size=style.FONT)
    bar.ax.tick_params(labelsize=style.FONT)
    if isinstance(shades.norm, colors.LogNorm):
        bar.locator = style.log_ticks(*bar.ax.get_ylim())
    if type(shades.norm) is not colors.Normalize:
        style.plain_numbers(bar.ax.yaxis)
