"""The landscape study's figures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.paper_vectors import BEST_FOUND
from tuning import Ablation, Result, Scan
from tuning.landscape import Region
from tuning.report.plots import landscape, style


def write(
    result: Result,
    region: Region,
    measured: Scan,
    predicted: np.ndarray,
    path: Ablation,
    output: Path,
    docs: Path | None,
) -> None:
    leaders = list(result.landscape().importance())[:2]
    for_docs = {
        "effects": result.plot.effects(*leaders, "population_size"),
        "scan": _side_by_side(measured, predicted),
        "ablation": path.plot(),
    }
    others = {
        "importance": result.plot.importance(),
        "importance-good-region": result.plot.importance(region),
        "contour": result.plot.contour(),
        "parallel": result.plot.parallel(),
        "progress": result.plot.progress(),
    }
    for name, figure in (for_docs | others).items():
        style.save(figure, output / name)
    if docs is not None:
        docs.mkdir(parents=True, exist_ok=True)
        for name, figure in for_docs.items():
            figure.savefig(docs / f"landscape-{name}.png", dpi=100)


def _side_by_side(measured: Scan, predicted: np.ndarray) -> Figure:
    figure, settings = style.new_figure(height=3), measured.result.settings
    shades = landscape.shading(settings, measured.utility)
    papers = np.array([[row.params[name] for name in measured.names] for row in BEST_FOUND])
    grids = {"Predicted from the tuning's tests": predicted, "Measured by a scan": measured.utility}
    for axes, (title, utilities) in zip(figure.subplots(1, 2, sharey=True), grids.items(), strict=True):
        axes.pcolormesh(*measured.values, utilities.T, norm=shades.norm, cmap=shades.cmap)
        axes.plot(*papers.T, "+", color=style.RED, ms=5, label="Table VIII")
        axes.set(xlabel=measured.names[0], ylabel=measured.names[1])
        axes.set_title(title, size=10)
        axes.label_outer()
    axes.legend(loc="upper right", fontsize=style.FONT)
    landscape.colour_bar(axes, settings, shades)
    return figure
