"""Comparisons on several tasks, joined by their ranks: values on different tasks do not compare."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tuning._base.display import Block, Displayed, Table
from tuning._base.errors import TuningError
from tuning._base.text import named
from tuning.comparison import significance
from tuning.comparison.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class TaskRanks(Displayed):
    mean_ranks: dict[str, float]  # best first; 1 is the best possible
    p: float  # Friedman's test of whether any variants differ
    critical_difference: float  # Nemenyi's, at 5%
    table: Table  # each variant's rank on each task

    @property
    def groups(self) -> list[list[str]]:
        """The largest sets of variants that cannot be told apart."""
        ranks = self.mean_ranks
        if self.p > significance.LEVEL:
            return [list(ranks)]
        return significance.alike(list(ranks), lambda a, b: ranks[b] - ranks[a] >= self.critical_difference)

    def plot(self) -> "Figure":
        """The critical-difference diagram."""
        from tuning.comparison import plots  # matplotlib is slow to import

        return plots.critical_difference(
            self.mean_ranks, self.groups, f"Critical difference: {self.critical_difference:.2f}"
        )

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the table and the diagram, as `ranks` with the suffix of each format."""
        from tuning.report.plots import style  # matplotlib is slow to import

        self.table.save(stem := Path(folder).expanduser() / "ranks")
        style.save(self.plot(), stem)

    def blocks(self) -> list[Block]:
        return [
            self.table,
            f"Friedman's test of whether any variants differ gives p = {self.p:.3g}. Two variants differ if "
            f"their mean ranks are at least {self.critical_difference:.3g} apart (Nemenyi's critical "
            "difference).",
            *(f"{named(group)} cannot be told apart on these tasks." for group in self.groups),
        ]


def rank_tasks(comparisons: Mapping[str, Comparison]) -> TaskRanks:
    """Rank the variants on each task by their median utility. `comparisons` has one for each task's name."""
    from scipy.stats import rankdata

    variants = _shared_variants(comparisons)
    medians = [
        [np.median(comparison.losses.get(name, np.inf)) for name in variants]
        for comparison in comparisons.values()
    ]
    ranks = rankdata(medians, axis=1)
    means = ranks.mean(0).tolist()
    order = np.argsort(means, kind="stable")
    header = ["Variant", "Mean rank"]
    return TaskRanks(
        {variants[place]: means[place] for place in order},
        significance.friedman(ranks),
        significance.critical_difference(len(variants), len(comparisons)),
        Table(
            "Ranks by median utility; 1 is best. A variant that failed in every repeat comes last.",
            header + [f"tasks.{task}" if task in header else str(task) for task in comparisons],
            [[variants[place], means[place], *ranks[:, place].tolist()] for place in order],
        ),
    )


def _shared_variants(comparisons: Mapping[str, Comparison]) -> list[str]:
    if not isinstance(comparisons, Mapping) or not all(
        isinstance(c, Comparison) for c in comparisons.values()
    ):
        raise TuningError("rank_tasks takes a dict from each task's name to what compare gave for it.")
    if len(comparisons) < 2:
        raise TuningError(f"rank_tasks needs at least two tasks, not {len(comparisons)}.")
    variants = list(dict.fromkeys(name for one in comparisons.values() for name in one.variants))
    if len(variants) < 2:
        raise TuningError("rank_tasks needs at least two variants.")
    for task, comparison in comparisons.items():
        if missing := [name for name in variants if name not in comparison.variants]:
            raise TuningError(f"The task {task!r} lacks {named(missing)}: every task needs every variant.")
    return variants
