"""Figures of REVAC's own model over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from tuning.plots import panels
from tuning.plots.style import COLOURS
from tuning.space import Space
from tuning.tuners.revac import Trace

_CELLS = 100


def entropy(trace: Trace) -> Figure:
    ranked = sorted(trace.entropy.items(), key=lambda item: item[1][-1])
    figure, axes = panels.panel(panels.HEIGHT + 0.5)
    lines = [
        axes.plot(trace.tests, bits, color=COLOURS[min(place, len(COLOURS) - 1)], lw=1.2, zorder=-place)[0]
        for place, (_, bits) in enumerate(ranked)
    ]
    names = [panels.short(name, 24) for name, _ in ranked[: len(COLOURS) - 1]]
    figure.legend(lines[: len(names)], names, loc="outside upper center", ncols=2, fontsize=7, frameon=False)
    axes.set(xlabel="Tests spent", ylabel="Entropy in bits")
    return figure


def densities(trace: Trace, space: Space, names: Sequence[str]) -> Figure:
    cuts = np.linspace(0, 1, _CELLS + 1)

    def draw(axes: Axes, name: str) -> None:
        masses = [
            np.diff(np.interp(cuts, edges, np.append(0, np.cumsum(heights * np.diff(edges)))))
            for edges, heights in trace.densities[name]
        ]
        times = np.append(0, trace.tests)
        axes.pcolormesh(
            times, cuts, np.transpose(masses), cmap="Blues", norm=PowerNorm(0.5, 0), rasterized=True
        )
        panels.parameter_axis(axes.yaxis, space, name)
        axes.set_xlabel("Tests spent")

    return panels.panels(names, draw)
