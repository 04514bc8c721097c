"""The figures of a benchmark. Each is a matplotlib Figure that pyplot does not know of."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning._base.errors import TuningError
from tuning.benchmarking.curves import Curves
from tuning.benchmarking.scores import Scores
from tuning.comparison import plots, significance
from tuning.report.plots import style
from tuning.report.plots.metrics import steps_axis
from tuning.report.plots.style import BLUE, COLUMN, PAGE, RED
from tuning.space.rules import alike

MOST_PANELS = 24


def utilities(scores: Scores) -> Figure:
    figure, axes = style.panel(1.1 + 0.26 * len(scores.ranking), COLUMN)
    plots.name_rows(axes, scores.ranking)
    shown = list[float]()
    for row, name in enumerate(scores.ranking):
        own = style.clipped([one.utility for one in scores.estimates[name]])
        if scores.tunings[name]:
            axes.plot(
                own, row + plots.jitter(len(own)), "o", color=BLUE, ms=3, alpha=0.6, mew=0, label="one tuning"
            )
        centre, *ends = style.clipped(scores.utilities[name])
        axes.plot(centre, row, "|-", color="black", ms=11, mew=1.5, label="all, 95% interval")
        if np.abs(ends).max() < style.LARGEST:
            axes.plot(ends, [row, row], color="black", lw=1.2)
        if name in scores.gains:
            shown.append(float(style.clipped(scores.gains[name].baseline)))
            axes.plot(shown[-1], row, "x", color=RED, ms=5, label="defaults")
        shown += own.tolist()
    style.value_axis(axes.xaxis, shown)
    axes.set_xlabel(style.utility_label(scores.settings, is_upright=False), size=style.FONT)
    style.figure_legend(figure, 3)
    return figure


def ranks(scores: Scores) -> Figure:
    differing = {frozenset(pair[:2]) for pair in scores.pairs if pair.differs}
    groups = significance.alike(scores.ranking, lambda *names: frozenset(names) in differing)
    return plots.critical_difference(scores.mean_ranks, groups, "")


def convergence(scores: Scores, curves: Curves, instances: Sequence[Any] | None) -> Figure:
    indices = list(scores.instances)
    if instances is not None:
        indices = [_index(scores, instance) for instance in instances]
    elif len(indices) > MOST_PANELS:
        indices = [indices[place] for place in np.linspace(0, len(indices) - 1, MOST_PANELS).astype(int)]
    columns = len(indices) if len(indices) < 4 else 3 if len(indices) in (5, 6, 9) else 4
    rows = math.ceil(len(indices) / columns)
    figure = style.new_figure(COLUMN if columns == 1 else PAGE, 0.75 + rows * (2 if columns < 3 else 1.45))
    for place, index in enumerate(indices):
        axes, lines, shown = style.plain(figure.add_subplot(rows, columns, place + 1)), [], []
        for name, own in curves.losses.items():
            quartiles = curves.sign * np.quantile(
                own[index], [0.25, 0.5, 0.75], axis=0, method="inverted_cdf"
            )
            low, median, high = style.clipped(np.where(np.isfinite(quartiles), quartiles, np.nan))
            lines += axes.plot(curves.steps, median, **(look := _look(scores, name, curves)))
            if len(curves.losses) <= 5:  # more bands would hide the lines
                axes.fill_between(curves.steps, low, high, color=look["color"], alpha=0.13, lw=0)
            shown += [*low, *median, *high]
        # A run that reaches 0 leaves a log axis through its bottom.
        style.value_axis(
            axes.yaxis, [value for value in shown if value] if np.nanmin([np.inf, *shown]) >= 0 else shown
        )
        steps_axis(axes, curves.kept, most_ticks=4 if columns > 2 else 7)
        if place < len(indices) - columns:
            axes.set_xlabel("")
        if index is not None:
            axes.set_title(style.short(scores.instances[index], 26), size=style.FONT)
    figure.supylabel("Best value so far", size=style.FONT + 1)
    plots.name_lines(figure, lines, list(curves.losses), 2 if columns == 1 else 5)
    return figure


def _index(scores: Scores, instance: Any) -> int | None:
    for index, known in scores.instances.items():
        if alike(known, instance):
            return index
    raise TuningError(f"{instance!r} is not among the instances of the runs.")


def ecdf(scores: Scores, curves: Curves, targets: Sequence[float] | None) -> Figure:
    figure, axes = style.panel(2.5 + 0.16 * math.ceil(len(curves.losses) / 2), COLUMN)
    lines = []
    for name, shares in curves.reached(targets).items():
        lines += axes.plot(curves.steps, shares, drawstyle="steps-post", **_look(scores, name, curves))
    steps_axis(axes, curves.kept)
    axes.set(ylabel="Targets reached", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    plots.name_lines(figure, lines, list(curves.losses), 2)
    return figure


def _look(scores: Scores, name: str, curves: Curves) -> dict[str, Any]:
    """Each algorithm has a few markers, at other steps than its neighbours'."""
    place, every = list(scores.entries).index(name), max(1, len(curves.steps) // 5)
    return plots.look_of(place) | {"markevery": (place * every // len(scores.entries), every)}
