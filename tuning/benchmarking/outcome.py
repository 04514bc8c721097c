"""The outcome of `benchmark`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuning._base import checks, latex
from tuning._base.display import Block, Table, Tabled, as_frame, written
from tuning._base.errors import TuningError
from tuning._base.text import show
from tuning.api.evaluation import rows_of
from tuning.benchmarking import tables
from tuning.benchmarking.scores import Scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tuning.benchmarking.curves import Curves


@dataclass(frozen=True, repr=False, eq=False)
class Benchmark(Scores, Tabled):
    """What `benchmark` gives. It prints as the ranking and its verdicts.

    `report` writes one page, and `save` the `tables`, the figures, the `methods` and every run.
    """

    target_checks: dict[str, str]  # after a resume, how each algorithm's target was found unchanged

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Named "summary", "pairs", "gains", "instances" and "winners"."""
        return tables.of(self)

    @property
    def verdicts(self) -> list[str]:
        """Sentences on who beats whom, who cannot be told apart, and what failed."""
        return tables.verdicts(self)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, which states what was done."""
        return tables.methods(self)

    def run_rows(self) -> list[dict[str, Any]]:
        """A dict for each run outside the searches.

        Its `tuning` is 0 for defaults and for an algorithm that is not tuned. `counted` is the value that the
        statistics use, which a failed run has too.
        """
        tests, firsts = [], []
        for name, entry in self.entries.items():
            for tuning, own in [
                *enumerate(entry.runs, start=1 if entry.tunings else 0),
                (0, entry.defaults or []),
            ]:
                tests += own
                firsts += [
                    {"algorithm": name, "tuning": tuning, "counted": self.counted(test)} for test in own
                ]
        return rows_of(tests, firsts)

    def to_frame(self) -> Any:
        """`run_rows` as a pandas DataFrame."""
        return as_frame(self.run_rows())

    def plot_utilities(self) -> "Figure":
        """Each algorithm's utility with its interval, beside those of its tunings and its defaults."""
        return _plots().utilities(self)

    def plot_ranks(self) -> "Figure":
        """The mean ranks. A bar joins algorithms that cannot be told apart."""
        return _plots().ranks(self)

    def plot_convergence(self, instances: Sequence[Any] | None = None, curve: str | None = None) -> "Figure":
        """The median and quartiles of the best value so far, on the instances given or on up to 24."""
        return _plots().convergence(self, self._curves(curve), instances)

    def plot_ecdf(self, targets: Sequence[float] | None = None, curve: str | None = None) -> "Figure":
        """The share of targets reached, over all runs. By default each instance has 51 targets of its own."""
        if targets is not None and not (targets := [checks.number("A target", one) for one in targets]):
            raise TuningError("targets is empty: list at least one value, or leave it out.")
        return _plots().ecdf(self, self._curves(curve), targets)

    @cached_property
    def curves(self) -> list[str]:
        """The names of the metrics that are curves. The figures show the first, unless `curve` names one."""
        runs = (test for entry in self.entries.values() for tests in entry.runs for test in tests)
        return list(
            dict.fromkeys(n for test in runs for n, one in test.metrics.items() if isinstance(one, list))
        )

    def _curves(self, name: str | None) -> "Curves":
        from tuning.benchmarking.curves import Curves  # matplotlib is slow to import

        if not self.curves:
            raise TuningError(
                "No run has a curve. Return {'value': ..., 'curve': [(evaluations, value), ...]}."
            )
        if (name := name or self.curves[0]) not in self.curves:
            raise TuningError(f"There is no curve {name!r}. {checks.suggestion(name, self.curves)}")
        if name not in self._by_curve:
            self._by_curve[name] = Curves.of(self, name)
        return self._by_curve[name]

    @cached_property
    def _by_curve(self) -> dict[str, "Curves"]:
        return {}

    def figures(self) -> dict[str, "Figure"]:
        """All that there are, by name."""
        figures = {"utilities": self.plot_utilities(), "ranks": self.plot_ranks()}
        return figures | (
            {"ecdf": self.plot_ecdf(), "convergence": self.plot_convergence()} if self.curves else {}
        )

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the tables (CSV, Markdown, LaTeX), the figures (PNG, PDF), the methods and the runs."""
        from tuning.report.plots import style  # matplotlib is slow to import

        folder = Path(folder).expanduser()
        for name, table in self.tables.items():
            if table.rows:
                table.save(folder / name)
        written(self.methods + "\n", folder / "methods.txt")
        written(latex.text(self.methods) + "\n", folder / "methods.tex")
        rows = self.run_rows()
        header = [name for name in rows[0] if name.removeprefix("metrics.") not in self.curves]
        Table("", header, [[row[name] for name in header] for row in rows]).to_csv(folder / "runs.csv")
        for name, figure in self.figures().items():
            style.save(figure, folder / name)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write it all as one HTML page."""
        from tuning.benchmarking.page import write_report  # matplotlib is slow to import

        return write_report(self, self.figures, path)

    def blocks(self) -> list[Block]:
        gains = [table] if (table := self.tables["gains"]).rows else []
        checked = "\n".join(f"{show(name)}: {check}" for name, check in self.target_checks.items())
        return [self.tables["summary"], *self.verdicts, *gains, checked]


def _plots() -> Any:
    from tuning.benchmarking import plots  # matplotlib is slow to import

    return plots
