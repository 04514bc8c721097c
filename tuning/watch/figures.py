"""The page's figures, nearly all of them the report's."""

import itertools
from collections.abc import Iterator

from tuning._base.errors import TuningError
from tuning._base.text import show
from tuning.api.result import Result
from tuning.report.page import Picture, Section, picture
from tuning.report.plots import style
from tuning.report.plots.study import Plots

_MOST_METRICS = 4
_MOST_EFFECTS = 4  # or half as many for each of several metrics


def sections(result: Result) -> Iterator[Section]:
    if not result.history.has_value:
        return
    after, names = f"after {len(result.tests)} tests", result.setup.needed[:_MOST_METRICS]
    if len(names) < 2:
        search = picture(result.plot.progress(), "Every test, and the best vector so far.")
        words, pictures = _landscape(result, None)
        yield Section(f"Search and landscape {after}", [words], [search, *pictures])
        return
    yield Section(
        f"Search {after}", [], [_scatter(result, *pair) for pair in itertools.combinations(names, 2)]
    )
    for name in names:
        words, pictures = _landscape(result, name)
        yield Section(f"Landscape of {show(name)}", [words], pictures)


def _landscape(result: Result, metric: str | None) -> tuple[str, list[Picture]]:
    try:
        landscape = result.landscape(metric)
    except TuningError as error:
        return str(error), []
    plot = Plots(landscape.result, lambda: landscape)
    names = list(landscape.importance())[: _MOST_EFFECTS if metric is None else _MOST_EFFECTS // 2]
    pictures = [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]
    if landscape.found:
        pictures.insert(0, picture(plot.importance(), "What matters, with 95% intervals."))
    if landscape.found and metric is None:
        caption = "The two that interact most, with the others at the best vector."
        pictures += [picture(plot.contour(*pair), caption) for pair in landscape.pairs(1)]
    return str(landscape.quality), pictures


def _scatter(result: Result, first: str, second: str) -> Picture:
    """The trade-off between two metrics, as single tests show it before any front is validated."""
    figure, axes = style.panel()
    tests = [test for test in result.tests if test.status == "ok"]
    x, y = (style.clipped([result.setup.measure(test, name) for test in tests]) for name in (first, second))
    for axis, name, values in (axes.xaxis, first, x), (axes.yaxis, second, y):
        style.value_axis(axis, values)
        axis.set_label_text(style.short(name))
    latest = len(tests) * 3 // 4
    style.dots(axes, x[:latest], y[:latest], label="earlier tests")
    style.dots(axes, x[latest:], y[latest:], style.BLUE, "the latest quarter")
    style.legend(axes)
    return picture(figure, f"Each test's {show(second)} against its {show(first)}.")
