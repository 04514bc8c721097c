"""All of a study's figures, as `result.plot`."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from matplotlib.figure import Figure

from tuning._base.errors import TuningError
from tuning.landscape import Region
from tuning.landscape.landscape import Through
from tuning.plots import landscape, revac, search
from tuning.tuners.revac import REVAC, Trace

if TYPE_CHECKING:
    from tuning.api.result import Result

_MOST_PANELS = 9  # unless the parameters are named


class Plots:
    """Each method gives a new matplotlib Figure."""

    def __init__(self, result: "Result") -> None:
        self._result = result

    def progress(self) -> Figure:
        """Every test's value, and the utility of the best vector so far."""
        return search.progress(self._result)

    def races(self) -> Figure:
        """A line for each vector, which climbs with its tests and ends where it was dropped."""
        return search.races(self._result)

    def tests_per_vector(self) -> Figure:
        """The tests that sharpening allowed a vector in each contest, and those that racing gave."""
        return search.tests_per_vector(self._result)

    def failures(self, *names: str) -> Figure:
        """The share of tests that failed, along each parameter."""
        return search.failures(
            self._result, self._known(names) or search.suspects(self._result)[:_MOST_PANELS]
        )

    def importance(
        self, within: Region | None = None, scale: Literal["values", "model"] = "values"
    ) -> Figure:
        """The shares that `Landscape.importance` gives, with their intervals."""
        return landscape.importance(self._result.landscape().importance(within, scale))

    def effects(self, *names: str) -> Figure:
        """The utility along each parameter, averaged and through the best, over the tested vectors."""
        names, model = self._known(names), self._result.landscape()
        return landscape.effects(model, names or list(model.importance())[:_MOST_PANELS])

    def contour(self, *names: str, through: Through = "best") -> Figure:
        """The utility over two parameters: by default those that interact most."""
        names, model = self._known(names), self._result.landscape()
        if len(pair := names or next(iter(model.pairs(1)), ())) != 2:
            raise TuningError(f"A contour needs two parameters. The space has: {', '.join(model.space)}.")
        return landscape.contour(model, pair[0], pair[1], through)

    def parallel(self) -> Figure:
        """A line for each vector across the parameters' ranges; the better, the darker."""
        return landscape.parallel(self._result.landscape())

    def entropy(self) -> Figure:
        """REVAC's entropy for each parameter over time."""
        return revac.entropy(self._trace)

    def densities(self, *names: str) -> Figure:
        """REVAC's density for each parameter over time."""
        space = self._result.space
        return revac.densities(self._trace, space, self._known(names) or list(space)[:_MOST_PANELS])

    @cached_property
    def _trace(self) -> Trace:
        return REVAC.trace(self._result)

    def _known(self, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            self._result.space.require(name, "The plot")
        return names
