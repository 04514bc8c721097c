"""The benchmark's figure: each tuner's regret against the tests spent."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from experiments.bench.tuners.peers import COMPARED
from experiments.bench.tuners.records import BUDGETS
from experiments.bench.tuners.regret import RANDOM, Results, geometric_mean
from tuning.report.plots.style import COLOURS, MARKERS, PAGE, new_figure, plain_numbers

# Ours has the first colour, and random search the last, which is grey.
_STYLES = {name: place for place, name in enumerate(sorted(COMPARED, key=lambda name: name == RANDOM), 1)}


def draw(results: Results, tuners: Sequence[str], tasks: Sequence[str]) -> Figure:
    figure = new_figure(PAGE, 4.2)
    axes = figure.add_subplot(xscale="log", yscale="log", xlim=(0.93 * BUDGETS[0], 1.15 * BUDGETS[-1]))
    lone = 0
    for tuner in tuners:
        samples = {budget: results.regrets(tuner, tasks, budget) for budget in BUDGETS}
        if not (budgets := [float(budget) for budget in BUDGETS if samples[budget]]):
            continue
        value, low, high = np.transpose([geometric_mean(sample) for sample in samples.values() if sample])
        place = _STYLES.get(tuner, 0)
        if len(budgets) > 1:
            axes.fill_between(budgets, low, high, color=COLOURS[place], alpha=0.12, lw=0)
        else:  # A band would have no width. The bar stands a little to the right, clear of the others.
            lone += 1
            budgets[0] *= 1.03**lone
            axes.vlines(budgets, low, high, color=COLOURS[place], lw=1.2)
        width = 1.2 if place else 2.6
        axes.plot(budgets, value, color=COLOURS[place], marker=MARKERS[place], ms=5, lw=width, label=tuner)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    plain_numbers(axes.yaxis)
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.set(xlabel="Tests spent on tuning", ylabel="Regret (lower is better)")
    axes.set_title(f"Geometric mean over {len(tasks)} tasks, with 95% intervals", fontsize=10)
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure
