"""The benchmark's figure: each tuner's regret against the tests spent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from experiments.bench.tuners.peers import COMPARED
from experiments.bench.tuners.records import BUDGETS
from experiments.bench.tuners.regret import RANDOM, Results
from tuning.report.plots.style import COLOURS, MARKERS, PAGE, new_figure, plain_numbers

# Ours has the first colour, and random search the last, which is grey.
# There are too few colours for all, so TPE has one for both its forms, and is dashed with the pruner.
_PRUNED = "optuna-wilcoxon"
_COLOURED = sorted((name for name in COMPARED if name != _PRUNED), key=lambda name: name == RANDOM)
_STYLES = {name: place for place, name in enumerate(_COLOURED, 1)}
_STYLES[_PRUNED] = _STYLES["optuna-tpe"]


def draw(
    results: Results, tuners: Sequence[str], tasks: Sequence[str], ticks: Sequence[int] = BUDGETS
) -> Figure:
    figure = new_figure(PAGE, 4.2)
    axes = figure.add_subplot(xscale="log", yscale=results.scale, xlim=(0.93 * ticks[0], 1.15 * ticks[-1]))
    lone = 0
    for tuner in tuners:
        samples = {budget: results.regrets(tuner, tasks, budget) for budget in ticks}
        if not (budgets := [float(budget) for budget in ticks if samples[budget]]):
            continue
        value, low, high = np.transpose([results.average(sample) for sample in samples.values() if sample])
        place = _STYLES.get(tuner, 0)
        if len(budgets) > 1:
            axes.fill_between(budgets, low, high, color=COLOURS[place], alpha=0.12, lw=0)
        else:  # A band would have no width. The bar stands a little to the right, clear of the others.
            lone += 1
            budgets[0] *= 1.03**lone
            axes.vlines(budgets, low, high, color=COLOURS[place], lw=1.2)
            axes.axhline(value[0], color=COLOURS[place], lw=0.8, linestyle=":")  # to read off crossings
        style: dict[str, Any] = {
            "color": COLOURS[place],
            "marker": MARKERS[place],
            "lw": 1.2 if place else 2.6,
        }
        if tuner == _PRUNED:
            style |= {"linestyle": "--", "markerfacecolor": "white"}
        axes.plot(budgets, value, ms=5, label=tuner, **style)
    if results.scale == "log":
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        plain_numbers(axes.yaxis)
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.minorticks_off()
    axes.set(xlabel="Tests spent on tuning", ylabel="Regret (lower is better)")
    axes.set_title(
        f"{results.average_name.capitalize()} over {len(tasks)} tasks, with 95% intervals", fontsize=10
    )
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure
