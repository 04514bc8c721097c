"""The page's figures, nearly all of them the report's."""

import itertools
from collections.abc import Iterator

from tuning._base.errors import TuningError
from tuning._base.text import counted, show
from tuning.api.result import Result
from tuning.report.page import Picture, Section, picture
from tuning.report.plots import style
from tuning.report.plots.study import on_training_instances

_MOST_METRICS = 4
_MOST_EFFECTS = 4  # or half as many for each of several metrics


def sections(result: Result) -> Iterator[Section]:
    if not result.history.has_value:
        return
    after, names = f"after {counted(len(result.tests))}", result.settings.needed[:_MOST_METRICS]
    if len(names) < 2:
        yield _landscape(f"Search and landscape {after}", result, None)
        return
    scatters = [_scatter(result, *pair) for pair in itertools.combinations(names, 2)]
    yield Section(f"Search {after}", [], scatters)
    for name in names:
        yield _landscape(f"Landscape of {show(name)}", result, name)


def _landscape(title: str, result: Result, metric: str | None) -> Section:
    """`metric` is None where only one counts. That leaves room for more figures."""
    try:
        landscape = result.landscape(metric)
    except TuningError as error:
        return Section(title, [str(error)])
    plot, found, pictures = result.plot if metric is None else result.plot.on(metric), landscape.found, []
    if metric is None:
        caption = "Every test, and the best vector so far. Noise can mislead it."
        pictures.append(picture(plot.progress(modelled=found), caption))
    if found:
        pictures.append(picture(plot.importance(), "What matters, with 95% intervals."))
    names = landscape.importance().modelled[: _MOST_EFFECTS if metric is None else _MOST_EFFECTS // 2]
    pictures += [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]
    if found and metric is None:
        caption = "The two parameters that interact most, with the others at the best vector."
        pictures += [picture(plot.contour(*pair), caption) for pair in landscape.pairs(1)]
    return Section(title, [str(landscape.quality)], pictures)


def _scatter(result: Result, first: str, second: str) -> Picture:
    """The trade-off between two metrics, as single tests show it before any front is validated."""
    figure, axes = style.panel()
    tests = [test for test in on_training_instances(result) if test.status == "ok"]
    x, y = (
        style.clipped([result.settings.measure(test, name) for test in tests]) for name in (first, second)
    )
    for axis, name, values in (axes.xaxis, first, x), (axes.yaxis, second, y):
        style.value_axis(axis, values)
        axis.set_label_text(style.short(name))
    latest = len(tests) * 3 // 4
    style.dots(axes, x[:latest], y[:latest], label="earlier tests")
    style.dots(axes, x[latest:], y[latest:], style.BLUE, "the latest quarter")
    style.legend(axes)
    return picture(figure, f"Each test's {show(second)} against its {show(first)}.")
