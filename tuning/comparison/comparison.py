"""The outcome of `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.text import Block, as_html, as_text
from tuning.comparison import scoring, significance, tables, verdicts
from tuning.comparison.box import Box
from tuning.comparison.jobs import Job
from tuning.comparison.plan import Plan
from tuning.comparison.scoring import Trial
from tuning.comparison.table import File, Table
from tuning.core.setup import Setup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BEST = 10  # winners that span the box


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    variants: list[str]  # in the order given
    repeats: list[Trial]  # failed ones included
    baseline: Trial | None  # the defaults on the same scoring tests
    setup: Setup  # the task: its space, direction, instances and seed
    budget: int
    scoring: int  # tests behind each winner's utility
    curve_tests: int  # and behind each point of an anytime curve
    path: Path | None

    @classmethod
    def of(cls, plan: Plan, jobs: Sequence[Job], path: Path | None) -> Self:
        trials = scoring.trials(plan, jobs)
        repeats = [trial for trial in trials if trial.number]
        baseline = next((trial for trial in trials if not trial.number), None)
        sizes = plan.budget, plan.scoring, plan.curve_tests
        return cls(list(plan.variants), repeats, baseline, plan.setup, *sizes, path)

    @property
    def seed(self) -> int:
        """The comparison's seed: the one given, or the one drawn."""
        return self.setup.seed

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.repeats if trial.error is not None]

    def finished(self, variant: str) -> list[Trial]:
        """A variant's repeats that have a winner."""
        if variant not in self.variants:
            raise TuningError(f"There is no variant {variant!r}. {checks.suggestion(variant, self.variants)}")
        return [trial for trial in self.repeats if trial.variant == variant and trial.error is None]

    @cached_property
    def utilities(self) -> dict[str, list[float]]:
        """For each variant, its winners' utilities on the scoring tests."""
        return {
            name: [trial.utility for trial in self.finished(name) if trial.utility is not None]
            for name in self.variants
        }

    @cached_property
    def failures_decide(self) -> bool:
        """Whether failures have no price, and strike some winners more often than chance explains."""
        counts = [trial.failures for trial in self._scored]
        return self.setup.price is None and significance.rates_differ(counts, self.scoring)

    @cached_property
    def _scored(self) -> list[Trial]:
        return [trial for trial in (*self.repeats, self.baseline) if trial and trial.utility is not None]

    @cached_property
    def _failure_loss(self) -> float:
        utilities = [trial.utility or 0.0 for trial in self._scored]
        return 2 * (max(utilities) - min(utilities)) + 1 if self.failures_decide else 0.0

    def loss(self, trial: Trial) -> float:
        """What winners are ranked by, the lowest first. If failures decide, one outweighs any utility."""
        return self.setup.sign * (trial.utility or 0.0) + trial.failures * self._failure_loss

    @cached_property
    def losses(self) -> dict[str, list[float]]:
        """For each variant that has winners, their losses."""
        return {
            name: list(map(self.loss, trials)) for name in self.variants if (trials := self.finished(name))
        }

    @cached_property
    def best_found(self) -> list[Trial]:
        """The ten best winners of all variants, best first."""
        scored = [trial for trial in self.repeats if trial.utility is not None]
        return sorted(scored, key=self.loss)[:_BEST]

    @cached_property
    def box(self) -> Box:
        return Box(self.setup.space, [trial.best for trial in self.best_found])

    @cached_property
    def pairs(self) -> list[significance.Pair]:
        return significance.pairwise(self.losses)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {name: build(self) for name, build in tables.BUILDERS.items()}

    @property
    def verdicts(self) -> list[str]:
        """Sentences on who beats whom, who cannot be told apart, and what failed."""
        return verdicts.of(self)

    def to_rows(self) -> list[dict[str, Any]]:
        """The summary, as a dict for each variant. This and the next three are those of a `Table`."""
        return self.tables["summary"].to_rows()

    def to_csv(self, path: File = None) -> str:
        return self.tables["summary"].to_csv(path)

    def to_markdown(self, path: File = None) -> str:
        return self.tables["summary"].to_markdown(path)

    def to_latex(self, path: File = None) -> str:
        return self.tables["summary"].to_latex(path)

    def plot_utilities(self) -> "Figure":
        """Each winner's utility, with each variant's median and its interval."""
        return _plots().utilities(self)

    def plot_anytime(self, variants: Sequence[str] | None = None) -> "Figure":
        """The incumbents' utility on fresh seeds against the tests spent."""
        return _plots().anytime(self, variants or self.variants)

    def plot_beliefs(self) -> "Figure":
        """What the searches believed of their winners, beside what fresh tests gave."""
        return _plots().beliefs(self)

    def plot_parameters(self, variants: Sequence[str] | None = None) -> "Figure":
        """The winners' values over the box of the ten best, like Smit and Eiben's Figure 2."""
        return _plots().parameters(self, variants or self.variants)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write every table as CSV, Markdown and LaTeX, and every figure as PNG and PDF."""
        from tuning.plots import style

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
        from tuning.report import write_comparison_report

        return write_comparison_report(self, path)

    def _blocks(self) -> list[Block]:
        summary = self.tables["summary"]
        return [summary.caption, summary.cells(), *self.verdicts]

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def _plots() -> Any:
    from tuning.comparison import plots  # matplotlib is slow to import

    return plots
