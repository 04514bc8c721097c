"""Scores the repeats' winners, in the user's own sign and scale, and ranks them."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.comparison import significance
from tuning.comparison.jobs import Job
from tuning.comparison.plan import DEFAULTS, Plan
from tuning.core.budget import Budget
from tuning.core.failures import surcharge, worst_losses
from tuning.core.settings import Settings
from tuning.models.utility import statistic
from tuning.space import Choice, Space

_BEST = 10  # winners that span the box


@dataclass(frozen=True)
class Trial:
    """One repeat of one variant. If it failed it has an `error`, and no winner."""

    variant: str
    number: int  # from 1
    seed: int  # of its search
    path: Path | None = field(default=None, compare=False)  # its search, for `load`
    error: str | None = field(default=None, compare=False)  # the cause in one line, then any detail
    best: Params = field(default_factory=dict)
    utility: float | None = None  # of `best` on the scoring tests, with a penalty for each that failed
    rescored: float | None = None  # the same on other seeds, if it is among the ten best
    believed: float | None = None  # the same in the search
    failures: int = 0  # among the scoring tests
    curve: dict[float, float] = field(default_factory=dict)  # the incumbent's utility by tests or time spent
    searched: int = 0  # tests in the search
    capped: int = 0  # among them
    scored: list[Test] = field(default_factory=list, repr=False)  # all tests outside the search
    cpu: float = field(default=0.0, compare=False)  # seconds that the tuner took for its decisions
    seconds: float = field(default=0.0, compare=False)  # that the search's tests took
    times: dict[str, float] = field(default_factory=dict, compare=False)  # spent of each budget of time


@dataclass(frozen=True)
class Box:
    """Smit and Eiben's "target area" (section V.C): the box that the best vectors span."""

    space: Space
    vectors: Sequence[Params]

    def holds(self, params: Params, name: str | None = None) -> bool:
        """Whether a vector lies inside, for one parameter or for all.

        An unordered choice must be one that a spanning vector has, and so must being inactive.
        """
        if name is None:
            return all(self.holds(params, name) for name in self.space)
        if name not in params:
            return any(name not in vector for vector in self.vectors)
        places, place = self.places(name), self.place(params, name)
        if self.is_unordered(name):
            return place in places
        return bool(places) and min(places) <= place <= max(places)

    def share(self, name: str) -> float | None:
        """How much of a parameter's range the box takes, on the scale that is searched."""
        parameter, places = self.space[name], self.places(name)
        if not places:
            return None
        if isinstance(parameter, Choice):
            taken = max(places) - min(places) + 1 if parameter.ordered else len(set(places))
            return taken / len(parameter.values)
        units = [parameter.encode(vector[name], vector) for vector in self.vectors if name in vector]
        return max(units) - min(units)

    def place(self, params: Params, name: str) -> float:
        """A number's value, or a choice's place in its list."""
        parameter = self.space[name]
        return (parameter.index(params[name]) or 0) if isinstance(parameter, Choice) else params[name]

    def places(self, name: str) -> list[float]:
        return [self.place(vector, name) for vector in self.vectors if name in vector]

    def is_unordered(self, name: str) -> bool:
        parameter = self.space[name]
        return isinstance(parameter, Choice) and not parameter.ordered


@dataclass(frozen=True, repr=False, eq=False)
class ComparisonData:
    """The scored repeats and their ranking. `Comparison` adds the tables, the figures and the report."""

    variants: list[str]  # in the order given
    repeats: list[Trial]  # failed ones included
    baseline: Trial | None  # the defaults on the same scoring tests
    settings: Settings  # the task: its space, direction, instances and seed
    budgets: Budget  # of each search
    reports_time: bool  # whether compute time is in a unit of the target's
    scoring: int  # tests behind each winner's utility
    curve_tests: int  # and behind each point of an anytime curve
    path: Path | None

    @classmethod
    def of(cls, plan: Plan, jobs: Sequence[Job], path: Path | None) -> Self:
        trials = _trials(plan, jobs)
        repeats = [trial for trial in trials if trial.number]
        baseline = next((trial for trial in trials if not trial.number), None)
        sizes = plan.budget, any(job.sheet.reports_time for job in jobs), plan.scoring, plan.curve_tests
        return cls(list(plan.variants), repeats, baseline, plan.settings, *sizes, path)

    @property
    def budget(self) -> int | None:
        """The tests for each search, if those are limited."""
        return self.budgets.keywords().get("budget")

    @property
    def seed(self) -> int:
        """The comparison's seed: the one given, or the one drawn."""
        return self.settings.seed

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
        return self.settings.price is None and significance.rates_differ(counts, self.scoring)

    @cached_property
    def _scored(self) -> list[Trial]:
        return [trial for trial in (*self.repeats, self.baseline) if trial and trial.utility is not None]

    @cached_property
    def _failure_loss(self) -> float:
        utilities = [trial.utility or 0.0 for trial in self._scored]
        return surcharge(min(utilities), max(utilities)) if self.failures_decide else 0.0

    def loss(self, trial: Trial) -> float:
        """What winners are ranked by, the lowest first. If failures decide, one outweighs any utility."""
        return self.settings.sign * (trial.utility or 0.0) + trial.failures * self._failure_loss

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
        return Box(self.settings.space, [trial.best for trial in self.best_found])

    @cached_property
    def pairs(self) -> list[significance.Pair]:
        return significance.pairwise(self.losses)


def _trials(plan: Plan, jobs: Sequence[Job]) -> list[Trial]:
    """A trial for each job that is scored or has failed."""
    scored = [job for job in jobs if job.sheet.is_complete(plan, "first")]
    penalties = _penalties(plan, scored)
    done = {id(job) for job in scored}
    return [_trial(plan, job, penalties, id(job) in done) for job in jobs if id(job) in done or job.error]


def _trial(plan: Plan, job: Job, penalties: dict[int | None, float], scored: bool) -> Trial:
    sheet, name = job.sheet, DEFAULTS if job.variant is None else job.variant
    trial = Trial(name, job.number, plan.seed("repeat", job.number), job.folder)
    if not scored or not penalties:
        return dataclasses.replace(trial, error=job.error or "Every test failed.")

    def utility(tests: list[Test]) -> float:
        values = [penalties[test.instance_index] if test.failed else test.value for test in tests]
        visits = Counter(test.instance_index for test in tests)
        weights = [1 / visits[test.instance_index] for test in tests]
        forward, back = plan.settings.scale
        return float(back(statistic(forward(np.array(values)), np.array(weights), plan.settings.quantile)))

    first = {
        vector: sheet.tests(plan, "first", vector, n) for vector, n in sheet.wanted(plan, "first").items()
    }
    again = job.round == "second" and sheet.is_complete(plan, "second")
    second = sheet.tests(plan, "second", sheet.winner) if again else []
    own = first[sheet.winner]
    return dataclasses.replace(
        trial,
        best=dict(own[0].params),
        utility=utility(own),
        rescored=utility(second) if second else None,
        believed=sheet.believed,
        failures=sum(test.failed for test in own),
        curve={
            mark: utility(first[vector][: plan.curve_tests])
            for mark in plan.marks
            if (vector := sheet.incumbent(mark)) is not None
        },
        searched=sheet.searched,
        capped=sheet.capped,
        times=sheet.times,
        scored=[test for tests in (*first.values(), second) for test in tests],
        cpu=sheet.cpu,
        seconds=sheet.search_seconds,
    )


def _penalties(plan: Plan, jobs: Sequence[Job]) -> dict[int | None, float]:
    """What a failed scoring test counts as, by instance.

    Leaving it out would flatter a winner that fails on the hard cases. Unless the user names a penalty, it
    is the worst value in any search or first set of scoring tests: the same for all variants.
    """
    settings, tests = plan.settings, plan.tests["first"]
    indices = {test.instance_index for test in tests + plan.tests["second"]}
    if settings.price is not None:
        return dict.fromkeys(indices, settings.price)
    losses = [entry for job in jobs for entry in job.sheet.worst.items()]
    losses += [
        (tests[number].instance_index, settings.sign * value)
        for job in jobs
        for vector, count in job.sheet.wanted(plan, "first").items()
        for number in range(count)
        if (value := job.sheet.scores["first", vector, number]["value"]) is not None
    ]
    worst = worst_losses(losses)
    return {index: settings.sign * worst.get(index, max(worst.values())) for index in indices if worst}
