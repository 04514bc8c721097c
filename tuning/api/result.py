"""A study's result with its landscape, figures and report, and how a stored one is read."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tuning._base.numerics import shielded
from tuning.core.result import ResultData
from tuning.storage import resuming

if TYPE_CHECKING:
    from tuning.landscape import Landscape
    from tuning.report.plots.study import Plots


class Result(ResultData):
    """docs/reference.md lists the attributes."""

    def landscape(self) -> "Landscape":
        """A model of the utility over the whole space, from these tests. It is fitted once."""
        return self._landscape

    @cached_property
    @shielded()
    def _landscape(self) -> "Landscape":
        from tuning.landscape import Landscape  # scipy is slow to import

        return Landscape(self)

    @property
    def plot(self) -> "Plots":
        """The study's figures, as in `result.plot.progress()`."""
        from tuning.report.plots.study import Plots  # matplotlib is slow to import

        return Plots(self, self.landscape)

    @shielded()
    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the result, its landscape and its figures as one HTML page that works offline."""
        from tuning.report.study import write_report  # matplotlib is slow to import

        return write_report(self, self.landscape, path)


def load(path: str | PathLike[str]) -> Result:
    """The result so far of a finished or running study. It needs no user code, and writes nothing."""
    return Result.of(*resuming.read(path))
