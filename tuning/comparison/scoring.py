"""Turns score sheets into utilities, in the user's own sign and scale."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tuning._base.records import Params, Test
from tuning.comparison.jobs import Job
from tuning.comparison.plan import DEFAULTS, Plan
from tuning.models.utility import statistic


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
    curve: dict[int, float] = field(default_factory=dict)  # from tests spent to the incumbent's utility
    searched: int = 0  # tests in the search
    scored: list[Test] = field(default_factory=list, repr=False)  # all tests outside the search
    cpu: float = field(default=0.0, compare=False)  # seconds that the tuner took for its decisions
    seconds: float = field(default=0.0, compare=False)  # that the search's tests took


def trials(plan: Plan, jobs: Sequence[Job]) -> list[Trial]:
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
        values = [penalties[test.instance_index] if test.value is None else test.value for test in tests]
        visits = Counter(test.instance_index for test in tests)
        weights = [1 / visits[test.instance_index] for test in tests]
        return statistic(np.array(values), np.array(weights), plan.setup.quantile)

    first = {
        vector: sheet.tests(plan, "first", vector, n) for vector, n in sheet.wanted(plan, "first").items()
    }
    again = job.sitting == "second" and sheet.is_complete(plan, "second")
    second = sheet.tests(plan, "second", sheet.winner) if again else []
    own = first[sheet.winner]
    return dataclasses.replace(
        trial,
        best=dict(own[0].params),
        utility=utility(own),
        rescored=utility(second) if second else None,
        believed=sheet.believed,
        failures=sum(test.value is None for test in own),
        curve={
            mark: utility(first[vector][: plan.curve_tests])
            for mark in plan.marks
            if (vector := sheet.incumbent(mark)) is not None
        },
        searched=sheet.searched,
        scored=[test for tests in (*first.values(), second) for test in tests],
        cpu=sheet.cpu,
        seconds=sheet.search_seconds,
    )


def _penalties(plan: Plan, jobs: Sequence[Job]) -> dict[int | None, float]:
    """What a failed scoring test counts as, by instance.

    Leaving it out would flatter a winner that fails on the hard cases. Unless the user names a penalty, it
    is the worst value in any search or first sitting: the same for all variants.
    """
    setup, tests = plan.setup, plan.tests["first"]
    indices = {test.instance_index for test in tests + plan.tests["second"]}
    if setup.price is not None:
        return dict.fromkeys(indices, setup.price)
    worst: dict[int | None, float] = {}
    for sheet in (job.sheet for job in jobs):
        losses = [
            (tests[number].instance_index, setup.sign * value)
            for vector, count in sheet.wanted(plan, "first").items()
            for number in range(count)
            if (value := sheet.scores["first", vector, number]["value"]) is not None
        ]
        for index, loss in (*sheet.worst.items(), *losses):
            worst[index] = max(loss, worst.get(index, loss))
    return {index: setup.sign * worst.get(index, max(worst.values())) for index in indices} if worst else {}
