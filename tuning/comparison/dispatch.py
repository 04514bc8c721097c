"""Runs jobs, in this process or in workers.

The workers are those that `tune` uses, to which a whole job looks like one test of a program. Unlike
joblib's, one that dies takes no other job with it, and none outlives a killed comparison.
"""

import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from tuning._base.errors import Outage, TuningError
from tuning._base.progress import Advance
from tuning._base.records import Outcome, Test
from tuning.comparison import budgets
from tuning.comparison.jobs import Job, Watcher, perform
from tuning.comparison.plan import Plan
from tuning.comparison.sheet import Sheet
from tuning.core.history import History
from tuning.execution import Executor, open_executor
from tuning.execution.shipping import ShippingError

Dispatch = Callable[[list[Job], Advance], None]


@dataclass(frozen=True)
class _Finished(Outcome):
    sheet: Sheet | None = None


class _Halted(Outcome):
    """The job met an outage, which all other jobs would meet too."""


@dataclass(frozen=True)
class _Performer:
    plan: Plan

    def __call__(self, job: Job, tell: Watcher = lambda history: None) -> Outcome:
        try:
            return _Finished(0.0, sheet=perform(self.plan, job, tell))
        except Outage as outage:
            return _Halted.failure(str(outage))
        except TuningError as error:
            return Outcome.failure(str(error))
        except (Exception, SystemExit) as error:
            return Outcome.of(error)

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        """The plan is checked already."""

    def run_test(self, test: Test, timeout: float) -> Outcome:
        return self(test.params["job"])


@contextmanager
def open_dispatch(plan: Plan, workers: Any) -> Iterator[Dispatch]:
    """Give a function that leaves each job with a complete sheet or an error."""
    performer = _Performer(plan)

    @functools.cache
    def pool() -> Executor | None:
        try:
            return stack.enter_context(open_executor(performer, workers=workers))
        except ShippingError:
            if workers != 1:
                raise
            return None

    def dispatch(jobs: list[Job], advance: Advance) -> None:
        # A job during which the process died before is kept away from this one.
        away = [job for job in jobs if (workers != 1 or job.sheet.died) and pool()]
        if away and (executor := pool()):
            for test, outcome in executor.run([Test(n, 0, {"job": job}, 1) for n, job in enumerate(away)]):
                _settle(away[test.number], outcome, advance)
        for job in jobs:
            if job.error is None and not job.sheet.is_complete(plan, job.round):
                _settle(job, performer(job, functools.partial(_note, job, advance)), advance)

    with ExitStack() as stack:
        yield dispatch


def _note(job: Job, advance: Advance, history: History) -> None:
    advance(0, f"{job.variant!r}, repeat {job.number}: {budgets.progress(history)}")


def _settle(job: Job, outcome: Outcome, advance: Advance) -> None:
    if isinstance(outcome, _Halted):
        raise Outage(outcome.error)
    if isinstance(outcome, _Finished) and outcome.sheet is not None:
        job.sheet = outcome.sheet
        advance()
    else:
        job.error = f"Its process {outcome.death}." if outcome.death else outcome.error or ""
        advance(1, f"{job.variant!r}, repeat {job.number} failed.")
