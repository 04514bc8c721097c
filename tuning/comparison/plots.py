"""The figures of a comparison. Each is a matplotlib Figure that pyplot does not know of."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from tuning._base.records import Params
from tuning._base.text import show
from tuning.comparison import tables
from tuning.comparison.scoring import Box, ComparisonData
from tuning.report.plots import style
from tuning.report.plots.style import BLUE, COLOURS, COLUMN, FONT, GREY, MARKERS, PAGE, RED, direction
from tuning.space import Choice

_ROW = 0.24  # inches for each variant
_LINES = ("-", "--", ":", "-.")


def utilities(comparison: ComparisonData) -> Figure:
    figure, axes = _by_variant(comparison)
    for row, values in enumerate(comparison.utilities.values()):
        if values:
            of = tables.over_repeats(values)
            axes.plot(values, row + jitter(len(values)), "o", color=BLUE, ms=3, alpha=0.5, mew=0)
            axes.plot(of.median, row, "|", color="black", ms=11, mew=1.5)
            if math.isfinite(of.median_low):
                axes.plot([of.median_low, of.median_high], [row, row], color="black", lw=1.2)
    shown = [value for values in comparison.utilities.values() for value in values]
    axes.plot([], [], "o", color=BLUE, ms=3, label="winner")
    axes.plot([], [], "|-", color="black", label="median, 95% interval")
    if comparison.baseline is not None and (value := comparison.baseline.utility) is not None:
        # Far from the winners, a line for the defaults would squeeze them into a corner.
        near = bool(shown) and min(shown) - np.ptp(shown) <= value <= max(shown) + np.ptp(shown)
        if near:
            axes.axvline(value, color=RED, ls="--", lw=1, label="defaults")
            shown.append(value)
        else:
            axes.set_title(f"The defaults score {value:.4g}", loc="right", size=FONT)
    fit_scale(axes.xaxis, shown)
    style.figure_legend(figure, 3)
    return figure


def beliefs(comparison: ComparisonData) -> Figure:
    figure, axes = _by_variant(comparison)
    rows = [(place, *row[1:3]) for place, row in enumerate(tables.beliefs(comparison).rows)]
    places, believed, fresh = np.array([row for row in rows if None not in row]).reshape(-1, 3).T
    axes.hlines(places, believed, fresh, color=GREY, lw=1)
    axes.plot(believed, places, "s", color=RED, mfc="white", ms=4, label="in the search")
    axes.plot(fresh, places, "o", color=BLUE, ms=4, label="on fresh tests")
    axes.set_xlabel(f"Median utility {direction(comparison.settings)}")
    fit_scale(axes.xaxis, [*believed, *fresh])
    style.figure_legend(figure, 2)
    return figure


def anytime(comparison: ComparisonData, variants: Sequence[str]) -> Figure:
    figure, axes = style.panel(2.5 + 0.16 * math.ceil(len(variants) / 2), COLUMN)
    curves, lines, shown = tables.anytime(comparison).rows, [], list[float]()
    for place, name in enumerate(variants):
        comparison.finished(name)  # refuses an unknown name
        rows = [row[1:] for row in curves if row[0] == name]
        spent, median, lower, upper = np.array(rows).reshape(-1, 4).T
        lines += axes.plot(spent, median, **(look := look_of(place)))
        if len(variants) <= 5:  # more bands would hide the lines
            axes.fill_between(spent, lower, upper, color=look["color"], alpha=0.15, lw=0)
        shown += [*lower, *upper]
    title = tables.axis_title(comparison) if comparison.budgets.has_time else "Tests spent"
    axes.set_xlabel(title, size=FONT)
    axes.set_ylabel(f"Median utility {direction(comparison.settings)}", size=FONT)
    fit_scale(axes.xaxis, [row[1] for row in curves])
    fit_scale(axes.yaxis, shown)
    name_lines(figure, lines, variants, 2)
    return figure


def parameters(comparison: ComparisonData, variants: Sequence[str]) -> Figure:
    space = comparison.settings.space
    columns = min(3, len(space))
    rows = math.ceil(len(space) / columns)
    figure = style.new_figure(COLUMN if columns == 1 else PAGE, 0.3 + rows * (0.55 + _ROW * len(variants)))
    winners = [[trial.best for trial in comparison.finished(name)] for name in variants]
    for place, name in enumerate(space):
        axes = style.plain(figure.add_subplot(rows, columns, place + 1))
        name_rows(axes, variants)
        axes.tick_params(labelleft=place % columns == 0)
        _parameter(axes, comparison.box, name, winners)
    key = "Dots: the winners. Grey band: the range of the ten best winners. Line: their mean."
    figure.supxlabel(key, size=FONT)
    return figure


def _parameter(axes: Axes, box: Box, name: str, winners: list[list[Params]]) -> None:
    parameter, best = box.space[name], box.places(name)
    if isinstance(parameter, Choice):
        for place in set(best) if box.is_unordered(name) or not best else np.arange(min(best), max(best) + 1):
            axes.axvspan(place - 0.5, place + 0.5, color=GREY, alpha=0.3, lw=0)
        names = [label_of(value, 12) for value in parameter.values]
        axes.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 24 else 0)
        axes.set_xlim(-0.5, len(names) - 0.5)
    else:
        if best:
            axes.axvspan(min(best), max(best), color=GREY, alpha=0.3, lw=0)
            axes.axvline(float(np.mean(best)), color="black", lw=0.8)
        if parameter.log:
            found = [vector[name] for vectors in winners for vector in vectors if name in vector]
            style.log_axis(axes.xaxis, [*best, *found] if parameter.dependent else parameter.bounds({}))
        if not parameter.dependent and parameter.low < parameter.high:
            axes.set_xlim(parameter.low, parameter.high)
    for row, vectors in enumerate(winners):
        if values := [box.place(vector, name) for vector in vectors if name in vector]:
            rows = row + jitter(len(values))
            axes.plot(values, rows, "o", color=BLUE, ms=3, alpha=0.7, mew=0, clip_on=False)
    axes.set_title(label_of(name), size=FONT)


def critical_difference(mean_ranks: dict[str, float], groups: list[list[str]], basis: str) -> Figure:
    """Each variant hangs from its mean rank, and a bar joins those that cannot be told apart."""
    count = len(mean_ranks)
    depth = 0.4 * len(groups) + count
    figure, axes = style.panel(0.8 + 0.17 * depth, COLUMN)
    rows = [0.4 * len(groups) + place + 1 for place in range(count)]
    for row, rank in zip(rows, mean_ranks.values(), strict=True):
        axes.plot([rank, rank, 0.8], [0, row, row], color=GREY, lw=0.8)
        axes.plot(rank, 0, "o", color="black", ms=3, clip_on=False)
    for place, group in enumerate(groups):
        ends = [mean_ranks[group[0]], mean_ranks[group[-1]]]
        axes.plot(ends, [0.4 * (place + 1)] * 2, color=BLUE, lw=2.5)
    axes.set_yticks(rows, list(map("{} ({:.2f})".format, labels_of(mean_ranks), mean_ranks.values())))
    axes.set(xlim=(0.8, count + 0.2), ylim=(depth + 0.4, 0), xticks=range(1, count + 1))
    axes.xaxis.tick_top()
    axes.tick_params(left=False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.set_title("Mean rank", size=FONT)
    figure.supxlabel(f"Bars join what cannot be told apart. {basis}", size=FONT - 1)
    return figure


def look_of(place: int) -> dict[str, Any]:
    """Of one line among several, which must stay apart in grey too."""
    colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
    return {
        "color": colour,
        "marker": marker,
        "ls": _LINES[place // len(COLOURS) % len(_LINES)],
        "ms": 3.5,
        "lw": 1,
    }


def name_lines(figure: Figure, lines: Sequence[Any], names: Sequence[str], columns: int) -> None:
    labels = [f" {label}" for label in labels_of(names, 24)]  # a legend may drop what starts with "_"
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, fontsize=FONT - 1, frameon=False)


def _by_variant(comparison: ComparisonData) -> tuple[Figure, Axes]:
    figure, axes = style.panel(1.0 + _ROW * len(comparison.variants), COLUMN)
    name_rows(axes, comparison.variants)
    axes.set_xlabel(f"Utility {direction(comparison.settings)}", size=FONT)
    return figure, axes


def name_rows(axes: Axes, variants: Sequence[str]) -> None:
    axes.set_yticks(range(len(variants)), labels_of(variants, 24))
    axes.set_ylim(len(variants) - 0.5, -0.5)
    for row in range(1, len(variants)):
        axes.axhline(row - 0.5, color=GREY, lw=0.3, alpha=0.6)


def fit_scale(axis: Axis, values: Sequence[float]) -> None:
    """Make the axis logarithmic if the values are positive and span an order of magnitude."""
    if not len(values) or min(values) <= 0 or max(values) < 10 * min(values):
        axis.set_major_locator(ticker.MaxNLocator(4))
    else:
        style.log_axis(axis, values, margin=0.05)


def jitter(count: int) -> np.ndarray:
    return np.linspace(-0.25, 0.25, count) if count > 1 else np.zeros(count)


def label_of(value: object, width: int = 32) -> str:
    """A user's text on at most two lines. A longer one keeps its end, where names often differ."""
    lines = textwrap.wrap(text := show(value), width)
    return style.literal("\n".join(lines if len(lines) < 3 else [f"{lines[0]}…", text[-width:]]))


def labels_of(names: Iterable[str], width: int = 32) -> list[str]:
    """Those that would still look alike are numbered, in the order given."""
    labels = [label_of(name, width) for name in names]
    return [f"{one} ({n})" if labels.count(one) > 1 else one for n, one in enumerate(labels, start=1)]
