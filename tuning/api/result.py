"""A study's result with its landscape, advice, figures and report, and how a stored one is read."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuning._base import checks
from tuning._base.display import Block, Displayed
from tuning._base.errors import TuningError
from tuning._base.numerics import shielded
from tuning._base.text import counted, listed, show
from tuning.api import evaluation
from tuning.api.estimating import evaluate
from tuning.api.evaluation import Evaluation
from tuning.api.evaluator import keywords_like
from tuning.execution import Target
from tuning.models.estimate import Estimate
from tuning.results import answers, estimates, summary
from tuning.results.commands import Commands
from tuning.results.estimates import GroupRow
from tuning.results.findings import Findings
from tuning.results.result import ResultData
from tuning.space.rules import alike
from tuning.storage import cache, resuming

if TYPE_CHECKING:
    from tuning.landscape import Landscape
    from tuning.landscape.advice import Advice
    from tuning.landscape.bounds import Bound
    from tuning.landscape.changes import Changes
    from tuning.landscape.top import Top
    from tuning.report.plots.study import Plots


@dataclass(frozen=True, repr=False, eq=False)
class Result(ResultData, Displayed):
    """What a study has found. Print it, or write it as a page with `report`.

    best: the winner's parameters, or the best so far if the study is not `finished`.
    estimate, baseline: the winner and the defaults, measured on new seeds. Publish these.
    gain, relative_gain, speedup: how much better the winner is, with a 95% interval.
    tests, to_frame(): every finished test.
    landscape(), plot: which parameters mattered, and where the good values are.
    top(), at_bounds(), changes(), recent_gain, evaluate(): what to do next.

    docs/reference/python.md lists all members.
    """

    target_check: str = ""  # how the call that resumed the study found the target unchanged
    commands: Commands = field(default_factory=Commands)  # that the advice names

    def landscape(self, metric: str | None = None, *, maximize: bool | None = None) -> "Landscape":
        """A model of a metric over the whole space, from these tests. It is fitted once.

        By default the metric is the first objective. `maximize` says whether a side metric is better high.
        """
        return self._landscape if metric is None else self._on(metric, maximize)._landscape

    @cached_property
    @shielded()
    def _landscape(self) -> "Landscape":
        from tuning.landscape import Landscape  # scipy is slow to import

        return Landscape(self, self._cache.get("fit"))

    def _on(self, metric: str, maximize: bool | None = None) -> "Result":
        """This result as if the metric had been the only objective. The winner stays the same."""
        if metric == self.settings.objective:
            return self
        if metric not in (*self.metrics, "time"):
            cause = "is a list, not a number." if metric in self.curves else "is no metric of this study."
            raise TuningError(f"{metric!r} {cause} {checks.suggestion(metric, self.metrics)}")
        if (metric, maximize) not in self._by_metric:
            observations = self.observations.of(metric, maximize)
            self._by_metric[metric, maximize] = Result.of(self.history, self.path, observations)
        return self._by_metric[metric, maximize]

    @cached_property
    def _by_metric(self) -> dict[tuple[str, bool | None], "Result"]:
        return {}

    @shielded()
    def top(self, k: int = 5) -> "Top":
        """Up to `k` of the best tested vectors that really differ, with `best` first."""
        return self._advice.top(checks.whole("k", k, 1))

    @shielded()
    def at_bounds(self) -> list["Bound"]:
        """The bounds that `best` lies at or near, and beyond which the model expects better values."""
        return list(self._advice.bounds)

    @shielded()
    def changes(self) -> "Changes":
        """Which changes from the defaults matter, and the vector with those alone. Both are predictions."""
        return self._advice.changes()

    def by_group(self, groups: Any) -> list[GroupRow]:
        """Rows of `group`, `estimate`, `baseline` and `gain`, from the validation tests on its instances.

        `groups` is a function that gives an instance's group, or a dict from each instance to its group.
        """
        return evaluation.by_group(self._summariser, self.checks, groups)

    def evaluate(self, target: Target, *, runners_up: int = 2, **keywords: Any) -> Evaluation:
        """Test the defaults, the winner, its simplified form and the runners-up on the same new seeds.

        The keywords are those of `evaluate`, and by default as in the study. Pass `instances` to see whether
        the gain carries over to others.
        """
        settings, count = self.settings, checks.whole("runners_up", runners_up, 0)
        if not self.best:
            raise TuningError("There is nothing to test yet: no test of this study has given a value.")
        vectors = {} if settings.defaults is None else {"defaults": settings.defaults}
        vectors["winner" if self.finished else "best so far"] = self.best
        others = (
            {"simplified": self.changes().params} if settings.defaults and not settings.has_trade_offs else {}
        )
        others |= {f"runner-up {n}": one.params for n, one in enumerate(self.top(1 + count)[1:], start=1)}
        for name, params in others.items():
            if not any(alike(params, known) for known in vectors.values()):
                vectors[name] = params
        usual: Any = keywords_like(settings) | {
            "instances": settings.test_instances or settings.instances or None
        }
        return evaluate(target, vectors, **usual | keywords)

    @property
    @shielded()
    def recent_gain(self) -> Estimate | None:
        """What the latter half of the search bought, by the model; after an extension, the new winner's gain
        over the old one, on shared fresh seeds. Positive is better. None if it is not known.
        """
        return outlook.recent_gain if (outlook := self._advice.outlook) else None

    @cached_property
    def _advice(self) -> "Advice":
        from tuning.landscape.advice import Advice  # scipy is slow to import

        return Advice(self, self.landscape)

    @property
    def plot(self) -> "Plots":
        """The study's figures, as in `result.plot.progress()`."""
        from tuning.report.plots.study import Plots  # matplotlib is slow to import

        return Plots(self, self.landscape)

    @shielded()
    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the result, its landscape and its figures as one HTML page that works offline."""
        from tuning.report.study import write_report  # matplotlib is slow to import

        return write_report(self, self.landscape, self._advice, self.commands, path)

    @shielded()
    def blocks(self) -> list[Block]:
        findings, so_far = self.findings if self.finished else Findings(), list[Block]()
        if not self.finished:  # It may be printed after every test, so it fits no model.
            so_far = self._utility_so_far()
        first = answers.first_screen(self, findings, self.commands)
        return [
            *first,
            *so_far,
            summary.headline(self),
            *summary.details(self),
            *findings.details,
            self.target_check,
        ]

    @cached_property
    @shielded()
    def findings(self) -> Findings:
        """What the model adds to the summary."""
        return Findings.restore(self._cache["findings"]) if self._cache else self._advice.findings

    @cached_property
    def _cache(self) -> dict[str, Any]:
        return cache.read(self)

    def keep_findings(self) -> None:
        """Store the model and its findings with a finished study, unless they are there already."""
        if not self._cache and self.findings.mattered[0]:
            cache.write(
                self, {"findings": self.findings.dump(), "fit": self._landscape.surface.fitted.dump()}
            )

    def _utility_so_far(self) -> list[Block]:
        if self.believed is None:
            return []
        settings, best = self.settings, self.history.candidates.number_of(self.best)
        tests = [test for test in self.tests if test.candidate == best and test.phase == "search"]
        aim = summary.quantity(settings) if settings.timed else summary.aim_of(settings)
        figures = f"a {aim} of {show(self.believed)}"
        if settings.has_trade_offs:
            found = estimates.of_metrics(self.history, settings.needed, tests, tests).items()
            utilities = [f"a {summary.quantity(settings.on(n))} of {show(one.utility)}" for n, one in found]
            figures = listed(utilities)
        count = counted(len(tests))
        later = " The trade-offs are chosen when the study ends." if settings.further_objectives else ""
        return [
            f"The best so far has {figures} in {count} of the search. "
            f"That flatters it, since it was chosen for those results.{later}"
        ]


def load(path: str | PathLike[str]) -> Result:
    """The result so far of a finished or running study. It needs no user code, and writes nothing."""
    return Result.of(*resuming.read(path))
