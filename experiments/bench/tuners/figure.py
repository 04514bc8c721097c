"""The headline figure: each tuner's median winner against its budget, with a panel for each task."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from experiments import suite
from experiments.bench.tuners.records import BUDGETS
from experiments.bench.tuners.scores import RIVALS, Scores
from tuning.report.plots.style import COLOURS, MARKERS, PAGE, new_figure

# So that close contests show, an axis ends at this multiple of the best median, unless that hides a tuner.
_CEILING = 5


def draw(scores: Scores, tuner: str, tasks: Sequence[str]) -> Figure:
    columns = min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    figure = new_figure(PAGE, 1.9 * rows + 0.9)
    lines: dict[str, Artist] = {}
    for place, task in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, columns, place)
        _panel(axes, scores, tuner, task)
        lines |= {str(line.get_label()): line for line in axes.lines}
    figure.supxlabel("Tests spent on tuning", fontsize=9)
    figure.supylabel("Median winner's score (lower is better)", fontsize=9)
    figure.legend(handles=lines.values(), loc="outside upper center", ncols=4, frameon=False, fontsize=8)
    return figure


def _panel(axes: Axes, scores: Scores, tuner: str, task: str) -> None:
    styles = dict(zip((tuner, *RIVALS), zip(COLOURS, MARKERS, strict=True), strict=False))
    styles["random-5"] = COLOURS[-1], MARKERS[-1]
    shown, ends = [], []
    for name, (colour, marker) in styles.items():
        if not (budgets := [b for b in BUDGETS if scores.of(name, task, b)]):
            continue
        medians = [scores.median(name, task, budget) for budget in budgets]
        width, layer = (2.2, 3) if name == tuner else (1, 2)
        axes.plot(budgets, medians, color=colour, marker=marker, ms=3.5, lw=width, zorder=layer, label=name)
        if name == tuner:
            low, high = np.transpose([scores.interval(name, task, budget) for budget in budgets])
            axes.fill_between(budgets, low, high, color=colour, alpha=0.15, lw=0)
        shown += medians
        ends.append(min(medians))
    if best := scores.best(task):
        axes.axhline(best.median, color="black", ls=":", lw=1, label=f"best peer at {BUDGETS[-1]:,}")
    axes.set_title(task + ("" if task in suite.OPEN else " (set aside)"), fontsize=8.5)
    axes.set(xscale="log", yscale="log", xlim=(0.88 * BUDGETS[0], 1.13 * BUDGETS[-1]))
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    if shown:
        span = max(min(max(shown) / min(shown), _CEILING), max(ends) / min(shown), 1.01)
        axes.set_ylim(min(shown) / span**0.12, min(shown) * span**1.08)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if span > 4.9 else MaxNLocator(5))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.tick_params(labelsize=7.5)
    axes.spines[["top", "right"]].set_visible(False)
