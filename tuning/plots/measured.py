"""Figures of scans and ablations."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from tuning.plots import maps, panels
from tuning.plots.panels import BLUE
from tuning.space import Choice

if TYPE_CHECKING:
    from tuning.api.ablation import Ablation
    from tuning.api.scan import Scan


def plot_scan(measured: "Scan") -> Figure:
    figure, axes = panels.panel(2.9)
    setup = measured.result.setup
    if len(measured.names) == 2:
        shades = maps.shading(setup, measured.utility)
        maps.paint(axes, setup, measured.names, measured.units, measured.utility, shades)
        maps.key(axes, setup, shades)
        return figure
    (name,), (units,) = measured.names, measured.units
    utility, low, high = np.clip(
        [measured.utility, measured.low, measured.high], -panels.LARGEST, panels.LARGEST
    )
    panels.value_axis(axes.yaxis, utility)
    axes.plot(units, utility, "o" if isinstance(setup.space[name], Choice) else "o-", color=BLUE, ms=4)
    if setup.quantile is None:
        axes.set_ylim(axes.get_ylim())  # the interval of a few tests can be far wider than the curve
        axes.vlines(units, low, high, color=BLUE, lw=1)
    panels.parameter_axis(axes.xaxis, setup.space, name, maps.cell_edges(units)[[0, -1]] + [-0.01, 0.01])
    axes.set_ylabel(panels.utility_label(setup))
    return figure


def plot_ablation(measured: "Ablation") -> Figure:
    path, setup = measured.path, measured.result.setup
    figure, axes = panels.panel(0.9 + 0.28 * len(path), 5)
    figures = [(e.utility, e.low, e.high) if (e := stop.estimate) else (np.nan,) * 3 for stop in path]
    utility, low, high = np.clip(figures, -panels.LARGEST, panels.LARGEST).T
    rows = np.arange(len(path))
    panels.value_axis(axes.xaxis, utility)
    axes.plot(utility, rows, "o-", color=BLUE, ms=4)
    if setup.quantile is None:
        axes.set_xlim(axes.get_xlim())
        axes.hlines(rows, low, high, color="black", lw=0.8)
    axes.set_yticks(rows, [panels.short(stop.label, 40) for stop in path])
    axes.set(ylim=(len(path) - 0.5, -0.5), xlabel=panels.utility_label(setup))
    return figure
