"""Runs jobs, in this process or in workers.

The workers are those that `tune` uses, to which a whole job looks like one test of a program. Unlike
joblib's, one that dies takes no other job with it, and none outlives a killed comparison.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from tuning._base.errors import Outage, TuningError
from tuning._base.progress import Advance
from tuning._base.records import Outcome, Test
from tuning.comparison import budgets
from tuning.comparison.jobs import Job, perform
from tuning.comparison.plan import Plan
from tuning.core.history import History
from tuning.execution import Executor, open_executor
from tuning.execution.shipping import ShippingError

T = TypeVar("T")
Dispatch = Callable[[list[Job], Advance], None]


@dataclass(frozen=True)
class _Finished(Outcome):
    result: Any = None


class _Halted(Outcome):
    """The job met an outage, which all other jobs would meet too."""


@dataclass(frozen=True)
class Performer:
    """Makes a function of a job look like a program."""

    work: Callable[..., Any]

    def __call__(self, job: Any, *more: Any) -> Outcome:
        try:
            return _Finished(0.0, result=self.work(job, *more))
        except Outage as outage:
            return _Halted.failure(str(outage))
        except TuningError as error:
            return Outcome.failure(str(error))
        except (Exception, SystemExit) as error:
            return Outcome.of(error)

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        """The jobs are checked already."""

    def run_test(self, test: Test, timeout: float) -> Outcome:
        return self(test.params["job"])


def performed(executor: Executor, jobs: Sequence[T]) -> Iterator[tuple[T, Outcome]]:
    """Each job as it ends, on the executor of a `Performer`."""
    tests = [Test(number, 0, {"job": job}, 1) for number, job in enumerate(jobs)]
    return ((jobs[test.number], outcome) for test, outcome in executor.run(tests))


def result_of(outcome: Outcome) -> tuple[Any, str | None]:
    """A job's result, or else None and its error. An outage is raised."""
    if isinstance(outcome, _Halted):
        raise Outage(outcome.error)
    if isinstance(outcome, _Finished):
        return outcome.result, None
    return None, f"Its process {outcome.death}." if outcome.death else outcome.error or ""


@contextmanager
def open_dispatch(plan: Plan, workers: Any) -> Iterator[Dispatch]:
    """Give a function that leaves each job with a complete sheet or an error."""
    performer = Performer(functools.partial(perform, plan))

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
            for job, outcome in performed(executor, away):
                _settle(job, outcome, advance)
        for job in jobs:
            if job.error is None and not job.sheet.is_complete(plan, job.round):
                _settle(job, performer(job, functools.partial(_note, job, advance)), advance)

    with ExitStack() as stack:
        yield dispatch


def _note(job: Job, advance: Advance, history: History) -> None:
    advance(0, f"{job.variant!r}, repeat {job.number}: {budgets.progress(history)}")


def _settle(job: Job, outcome: Outcome, advance: Advance) -> None:
    sheet, job.error = result_of(outcome)
    if sheet is not None:
        job.sheet = sheet
        advance()
    else:
        advance(1, f"{job.variant!r}, repeat {job.number} failed.")
