"""The outcome of `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuning._base.display import Block, Table, Tabled
from tuning.comparison import tables
from tuning.comparison.scoring import ComparisonData

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(ComparisonData, Tabled):
    """What `compare` gives. It prints as a table of the variants, and says who beats whom.

    `utilities` has each repeat's score by variant, `best_found` the best winners, and `failures` the repeats
    that failed. `save` and `report` write its `tables` and figures.
    """

    target_check: str = ""  # how the call that resumed the comparison found the target unchanged

    @cached_property
    def tables(self) -> dict[str, Table]:
        return tables.of(self)

    @property
    def verdicts(self) -> list[str]:
        """Sentences on who beats whom, who cannot be told apart, and what failed."""
        return tables.verdicts(self)

    def plot_utilities(self) -> "Figure":
        """Each winner's utility, with each variant's median and its interval."""
        return _plots().utilities(self)

    def plot_anytime(self, variants: Sequence[str] | None = None) -> "Figure":
        """The incumbents' utility on fresh seeds against the tests or the time spent."""
        return _plots().anytime(self, variants or self.variants)

    def plot_beliefs(self) -> "Figure":
        """What the searches believed of their winners, beside what fresh tests gave."""
        return _plots().beliefs(self)

    def plot_parameters(self, variants: Sequence[str] | None = None) -> "Figure":
        """The winners' values over the box of the ten best, like Smit and Eiben's Figure 2."""
        return _plots().parameters(self, variants or self.variants)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write every table as CSV, Markdown and LaTeX, and every figure as PNG and PDF."""
        from tuning.report.plots import style  # matplotlib is slow to import

        folder = Path(folder).expanduser()
        for name, table in self.tables.items():
            table.save(folder / name)
        style.save(self.plot_utilities(), folder / "utilities")
        style.save(self.plot_beliefs(), folder / "beliefs")
        style.save(self.plot_parameters(), folder / "parameters")
        if self.tables["anytime"].rows:
            style.save(self.plot_anytime(), folder / "anytime")

    def report(self, path: str | PathLike[str]) -> Path:
        """Write it all as one HTML page."""
        from tuning.comparison.page import write_report  # matplotlib is slow to import

        return write_report(self, path)

    def blocks(self) -> list[Block]:
        return [self.tables["summary"], *self.verdicts, self.target_check]


def _plots() -> Any:
    from tuning.comparison import plots  # matplotlib is slow to import

    return plots
