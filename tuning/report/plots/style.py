"""What all figures share: small panels, and axes that show parameters and values as the user knows them.

The look is legible in a paper's column, and to colour-blind readers.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from tuning._base.text import capitalised, show
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate
from tuning.results import summary
from tuning.space import Choice, Integer, Parameter, Space

# Okabe and Ito's palette. Pair colours with markers or line styles where there are many.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
COLUMN, PAGE = 3.5, 7.2  # widths in inches

BLUE, RED, GREEN, ORANGE, GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[4], COLOURS[-1]
FONT = 8  # points
WIDTH, HEIGHT = 3.7, 2.7  # of a panel, in inches
LARGEST = 1e100  # matplotlib overflows on margins around values near the largest float

_MOST_TICKS = 16
_MOST_DOTS = 2_000
_Item = TypeVar("_Item")

_TRUE_TYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}
# Text stays text, so that the browser's fonts draw scripts that matplotlib's lack. The salt fixes the ids.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "evotune", "svg.image_inline": True}


class PaperFigure(Figure):
    """A figure that can be submitted as it is saved. In all else it follows the user's matplotlibrc."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Embed TrueType fonts. matplotlib's default is Type 3, which IEEE and ACM reject.

        PdfPages embeds its fonts later, when it closes, so all of its pages must keep the user's setting.
        """
        is_pdf_pages = hasattr(fname, "savefig")  # Its class is slow to import.
        with matplotlib.rc_context({} if is_pdf_pages else _TRUE_TYPE):
            super().savefig(fname, **options)

    def draw(self, renderer: Any) -> None:
        """Ignore `text.usetex`: LaTeX would read the % or & in a label as markup, and stop."""
        if matplotlib.rcParams["text.usetex"]:
            for text in self.findobj(Text):
                text.set_usetex(False)
        with matplotlib.rc_context({"text.usetex": False}):
            super().draw(renderer)


def new_figure(width: float = PAGE, height: float = 3.2) -> Figure:
    return PaperFigure(figsize=(width, height), layout="constrained")


def default_settings() -> Any:
    """A context, or a decorator, that sets the user's matplotlibrc aside: a report looks the same for all."""
    return matplotlib.style.context("default")


def as_svg(figure: Figure) -> bytes:
    """The figure as a page shows it."""
    file = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        layout = figure.get_layout_engine()
        if layout is not None and not matplotlib.rcParams["text.usetex"]:
            layout.execute(figure)  # savefig would draw everything twice for it
            figure.set_layout_engine(None)
        figure.savefig(file, format="svg", dpi=170, metadata={"Date": None, "Creator": None})
    return file.getvalue()


def literal(text: object) -> str:
    """A user's text, safe from matplotlib's reading of `$...$` as mathematics."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, stem: str | PathLike[str]) -> None:
    """Write `stem.png` and `stem.pdf`."""
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(f"{stem}.png", dpi=160)
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def panel(height: float = HEIGHT, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    return figure, plain(figure.add_subplot())


def panels(
    items: Sequence[_Item], draw: Callable[[Axes, _Item], None], size: tuple[float, float] = (WIDTH, HEIGHT)
) -> Figure:
    """A panel for each item, such as a parameter's name, in rows of three."""
    columns = min(3, len(items))
    rows = math.ceil(len(items) / columns)
    figure = new_figure(size[0] * columns, size[1] * rows)
    for place, item in enumerate(items, start=1):
        draw(plain(figure.add_subplot(rows, columns, place)), item)
    return figure


def notice(text: str) -> Figure:
    """Words in place of a figure that would have nothing to show."""
    figure, axes = panel(1.2)
    axes.set_axis_off()
    axes.text(0.5, 0.5, textwrap.fill(text, 56), ha="center", va="center", size=FONT)
    return figure


def plain(axes: Axes) -> Axes:
    """Give axes small fonts and an open frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(which="both", labelsize=FONT)
    axes.ticklabel_format(useOffset=False)  # An offset is easily missed, and runs into the axis label.
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set_fontsize(FONT + 1)
    return axes


def legend(axes: Axes, columns: int = 3) -> None:
    options: Any = {"fontsize": FONT - 1, "frameon": False, "columnspacing": 1, "handletextpad": 0.4}
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0, **options)


def figure_legend(figure: Figure, columns: int) -> None:
    """One legend below all panels, with each label once."""
    entries = {
        label: mark
        for axes in figure.axes
        for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=FONT - 1, frameon=False
    )


def short(value: Any, width: int = 32) -> str:
    """A user's name or value as a label."""
    text, tail = show(value), width // 3  # names often differ only at their ends
    return literal(text if len(text) <= width else f"{text[: width - tail - 1]}…{text[len(text) - tail :]}")


def utility_label(settings: Settings, is_upright: bool = True) -> str:
    """Such as "Mean cost (lower is better)", on two lines if it is too long for a panel's side."""
    name = short(capitalised(summary.quantity(settings)), 36)
    return name + ("\n" if len(name) > (10 if is_upright else 26) else " ") + direction(settings)


def direction(settings: Settings) -> str:
    return f"({'higher' if settings.maximize else 'lower'} is better)"


def clipped(values: Any) -> np.ndarray:
    """The values within the size that matplotlib can draw."""
    return np.clip(values, -LARGEST, LARGEST)


def with_intervals(estimates: Iterable[Estimate | None]) -> np.ndarray:
    """Rows of the utility and its interval's two ends, with a column for each estimate."""
    return clipped([(e.utility, e.utility_low, e.utility_high) if e else (np.nan,) * 3 for e in estimates]).T


def parameter_axis(axis: Axis, space: Space, name: str, view: Any = (-0.02, 1.02)) -> None:
    """Label the interval `view` of an axis of the unit cube with a parameter's own values."""
    parameter = space[name]
    units, labels = parameter_ticks(parameter, view)
    crowded = axis is axis.axes.xaxis and len(labels) * max(map(len, labels), default=0) > 40
    slanted: Any = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(units, labels, **slanted if crowded else {})
    is_relative = not isinstance(parameter, Choice) and parameter.dependent
    axis.set_label_text(f"{short(name)} (share of its range)" if is_relative else short(name))
    (axis.axes.set_xlim if axis is axis.axes.xaxis else axis.axes.set_ylim)(*view)


def parameter_ticks(
    parameter: Parameter, view: Any = (0, 1), most: int = _MOST_TICKS
) -> tuple[list[float], list[str]]:
    """Places in the interval `view` of the unit cube, and the values there. Of choices, at `most` so many."""
    if isinstance(parameter, Choice):
        values = parameter.values[:: math.ceil(len(parameter.values) / most)]
        return [parameter.encode(value, {}) for value in values], [short(value, 24) for value in values]
    if parameter.dependent:
        return [0, 0.5, 1], ["0%", "50%", "100%"]
    low, high = (parameter.decode(unit, {}) for unit in np.clip(view, 0, 1).tolist())
    locator: ticker.Locator = ticker.MaxNLocator(
        5, integer=isinstance(parameter, Integer), steps=[1, 2, 5, 10]
    )
    if parameter.log and high > 8 * low:
        locator = log_ticks(low, high)
    ticks: list[Any] = sorted({low, high})
    if float(low) < float(high) and max(-low, high) <= LARGEST:
        ticks = [tick for tick in locator.tick_values(float(low), float(high)) if low <= tick <= high]
    return [parameter.encode(tick, {}) for tick in ticks], [f"{tick:g}" for tick in ticks]


def value_scale(values: Any, ratio: float = 100) -> tuple[str, dict[str, float]]:
    """A matplotlib scale and its settings: logarithmic where the values span more than this `ratio`."""
    values = np.ravel(values)
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return "linear", {}
    lower = float(np.quantile(sizes, 0.25, method="lower"))
    if values.min() > 0 and sizes.max() > ratio * sizes.min():
        return "log", {}
    return ("symlog", {"linthresh": lower}) if sizes.max() > 300 * lower else ("linear", {})


def value_axis(axis: Axis, values: Any) -> None:
    name, settings = value_scale(values)
    (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)(name, **settings)
    if name != "linear":
        plain_numbers(axis)


def frame(axis: Axis, values: Any, margin: float = 0.1) -> None:
    """Keep the view to these values, so that a wide band or a far point does not squeeze them."""
    transform, values = axis.get_transform(), np.asarray(values, dtype=float)
    if len(values := values[np.isfinite(values)]) and np.ptp(ends := transform.transform(values)):
        view = np.array([ends.min(), ends.max()]) + np.array([-margin, margin]) * np.ptp(ends)
        (axis.axes.set_xlim if axis is axis.axes.xaxis else axis.axes.set_ylim)(
            *transform.inverted().transform(view)
        )


def log_axis(axis: Axis, values: Any, margin: float = 0.1, most_ticks: int = 7) -> None:
    """Make an axis logarithmic, and keep its view to these values."""
    (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)("log")
    frame(axis, values, margin)
    axis.set_major_locator(log_ticks(*axis.get_view_interval(), most=most_ticks))
    plain_numbers(axis)


def log_ticks(low: float, high: float, *, most: int = 7) -> ticker.Locator:
    """At powers of ten and, on a short axis, at 2 and 5 times those."""
    return ticker.LogLocator(subs=(1, 2, 5) if high <= 200 * low and most > 4 else (1,), numticks=most)


def plain_numbers(axis: Axis) -> None:
    """Label a logarithmic axis with 0.01 and 100, not with powers."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def dots(axes: Axes, x: Any, y: Any, colour: str = GREY, label: str | None = None, size: float = 2.5) -> None:
    """Points, or an even sample of very many, as a bitmap even in a vector file."""
    x, y = thinned(x), thinned(y)
    size *= 1.8 if len(x) < 50 else 1
    axes.plot(x, y, "o", color=colour, ms=size, mew=0, alpha=0.55, rasterized=True, label=label, zorder=1.5)


def lower_bounds(axes: Axes, x: Any, y: Any, label: str) -> None:
    """As `dots`, for values that are known only to lie above `y`."""
    marks: Any = {"color": ORANGE, "ms": 3, "mew": 0, "alpha": 0.6, "rasterized": True, "zorder": 1.4}
    if len(x):
        axes.plot(thinned(x), thinned(y), "^", label=label, **marks)


def thinned(items: Any) -> Any:
    return items[:: 1 + len(items) // _MOST_DOTS]


def jittered(space: Space, name: str, units: np.ndarray) -> np.ndarray:
    """Coordinates, with those of a choice spread out so that they can be counted."""
    parameter = space[name]
    if not isinstance(parameter, Choice):
        return units
    rng = np.random.default_rng(list(space).index(name))
    return units + rng.uniform(-0.25, 0.25, len(units)) / len(parameter.values)
