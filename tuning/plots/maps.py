"""The utility over two parameters, in colour. Bright is good in either direction."""

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from tuning.core.setup import Setup
from tuning.plots import panels
from tuning.space import Choice

_LEVELS = 14


def shading(setup: Setup, utilities: np.ndarray) -> ScalarMappable:
    """Colours for the range of `utilities`."""
    finite = utilities[np.isfinite(utilities)].clip(-panels.LARGEST, panels.LARGEST)
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    name, settings = panels.value_scale(finite)
    norm = {"linear": colors.Normalize, "log": colors.LogNorm, "symlog": colors.SymLogNorm}[name]
    return ScalarMappable(norm(**settings, vmin=low, vmax=high), "viridis" if setup.maximize else "viridis_r")


def paint(
    axes: Axes,
    setup: Setup,
    names: tuple[str, ...],
    units: tuple[np.ndarray, ...],
    utilities: np.ndarray,
    shades: ScalarMappable,
    known: np.ndarray | None = None,
) -> None:
    """Contours of a model, hatched outside `known`; without `known`, a cell for each measured vector."""
    heights = np.ma.masked_invalid(shades.norm(utilities.T.ravel())).reshape(utilities.T.shape).clip(0, 1)
    edges = [cell_edges(one) for one in units]
    stepped = any(isinstance(setup.space[name], Choice) for name in names) or min(map(len, units)) < 10
    if known is None or stepped:
        axes.pcolormesh(*edges, heights, cmap=shades.cmap, vmin=0, vmax=1, rasterized=True)
    else:
        axes.contourf(*units, heights, np.linspace(-1e-9, 1 + 1e-9, _LEVELS + 1), cmap=shades.cmap)
    if known is not None and not known.all():
        fine = np.linspace(0, 1, 120)
        rows, columns = (np.searchsorted(one[1:-1], fine) for one in edges)
        gaps = ~known[np.ix_(rows, columns)].T
        axes.contourf(fine, fine, gaps.astype(float), [0.5, 1.5], colors=[(1, 1, 1, 0.45)], hatches=["//"])
    for axis, name, cuts in zip((axes.xaxis, axes.yaxis), names, edges, strict=True):
        panels.parameter_axis(axis, setup.space, name, cuts[[0, -1]])


def cell_edges(units: np.ndarray) -> np.ndarray:
    """Halfway between the coordinates, and as far again beyond the ends, within the unit interval."""
    if len(units) == 1:
        return np.array([0.0, 1.0])
    padded = np.pad(units, 1, "reflect", reflect_type="odd")
    return ((padded[1:] + padded[:-1]) / 2).clip(0, 1)


def key(axes: Axes, setup: Setup, shades: ScalarMappable) -> None:
    bar = axes.figure.colorbar(shades, ax=axes, pad=0.03)
    bar.set_label(panels.utility_label(setup), size=panels.FONT)
    bar.ax.tick_params(labelsize=panels.FONT)
    if type(shades.norm) is not colors.Normalize:
        panels.plain_numbers(bar.ax.yaxis)
