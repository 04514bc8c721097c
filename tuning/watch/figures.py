"""The page's figures: a few of the report's."""

from collections.abc import Iterator

from tuning._base.errors import TuningError
from tuning._base.text import show
from tuning.api.result import Result
from tuning.report.page import Section, picture

_MOST_EFFECTS = 4


def sections(result: Result) -> Iterator[Section]:
    if not result.history.has_value:
        return
    plot, title = result.plot, f"Search and landscape after {len(result.tests)} tests"
    search = [picture(plot.progress(), "Every test, and the best vector so far.")]
    try:
        landscape = result.landscape()
    except TuningError as error:
        yield Section(title, [str(error)], search)
        return
    names = list(landscape.importance())[:_MOST_EFFECTS]
    pictures = [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]
    if landscape.found:
        pictures.insert(0, picture(plot.importance(), "What matters, with 95% intervals."))
        pictures += [
            picture(plot.contour(*pair), "The two that interact most, with the others at the best vector.")
            for pair in landscape.pairs(1)
        ]
    yield Section(title, [str(landscape.quality)], search + pictures)
