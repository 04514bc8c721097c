"""The unit of a comparison's work: one repeat's search, and the scoring of what it found."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tuning._base.errors import Outage, TuningError
from tuning._base.records import Outcome, Test
from tuning.api.answers import MIXED_TIMES
from tuning.api.batches import run_batch
from tuning.api.study import Study
from tuning.comparison.plan import Plan, ScoringRound
from tuning.comparison.sheet import Sheet, found, given, score_of
from tuning.core.history import Event, History
from tuning.execution import Executor, open_executor
from tuning.space import stored
from tuning.storage.journal import FORMAT, Journal, Reader

Record = Callable[[Event], None]
Watcher = Callable[[History], None]

PATIENCE = 30.0  # seconds
_CPU_STEP = 0.05  # seconds between records of the tuner's CPU, which is all that a kill can lose of it


@dataclass
class Job:
    variant: str | None  # None for the defaults
    number: int  # of the repeat, from 1
    folder: Path | None  # the search's study, with the sheet in `scores` under it
    round: ScoringRound = "first"
    sheet: Sheet = field(default_factory=Sheet)
    error: str | None = None
    searched: Sheet | None = None  # of another job, for one that has no search

    def __post_init__(self) -> None:
        if self.folder is not None:
            self.sheet = _read(Reader(self.folder / "scores"))


def _read(reader: Reader) -> Sheet:
    return Sheet.of(reader if reader.file.exists() else ())


def perform(plan: Plan, job: Job, tell: Watcher = lambda history: None) -> Sheet:
    """Fill in what the job's sheet lacks. `tell` gets the search's history after each test."""
    settings, instances = plan.settings, plan.settings.all_instances or None
    with (
        _recording(job) as (record, died),
        # A test can be stopped at its limit only in a process of its own.
        open_executor(
            plan.target,
            instances=instances,
            timeout=plan.timeout,
            timed=settings.timed,
            apart=died or settings.caps,
        ) as executor,
    ):
        sheet = job.sheet
        if not sheet.vectors and job.variant is None:
            record(given(settings.space, settings.defaults or {}))
        elif not sheet.vectors:
            _search(plan, job, executor, record, tell)
        for vector, count in sheet.wanted(plan, job.round).items():
            _score(plan, job, vector, sheet.tests(plan, job.round, vector, count), executor, record)
    return sheet


def _score(plan: Plan, job: Job, vector: int, tests: list[Test], executor: Executor, record: Record) -> None:
    """Scoring takes its times from where the search took them: the target's reports, or the clock."""
    settings, searched, worked = plan.settings, job.searched or job.sheet, []
    if searched.worked is not None:
        params, seed, index = searched.worked
        instance = None if index is None else settings.all_instances[index]
        restored = stored.restore_params(settings.space, params)
        worked.append(Test(0, -1, restored, seed, instance, index, value=0))

    def judge(given: Outcome) -> Outcome:
        outcome = settings.judge(given, searched.reports_time)
        is_reported = "time" in outcome.metrics and not settings.is_measured
        if settings.timed and is_reported and not searched.reports_time:
            raise TuningError(MIXED_TIMES)
        return outcome

    try:
        for test in run_batch(executor, tests, judge, worked):
            place = {"sitting": job.round, "vector": vector, "test": test.number, "seed": test.seed}
            record({"event": "score", **place, **score_of(test)})
    except Outage as outage:
        failed = (test for test in job.sheet.tests(plan, job.round, vector) if test.failed)
        record({"event": "void", "scores": [[job.round, vector, test.number] for test in failed]})
        advice = "Mend the cause and run it again: with path=, it goes on and these failures will not count."
        raise Outage(f"The comparison stops. {advice} {outage}") from None


@contextmanager
def _recording(job: Job) -> Iterator[tuple[Record, bool]]:
    """Give a function that records an event, and whether the last work on the job died."""
    if job.folder is None:
        yield job.sheet.apply, False
        return
    # A cluster retries the job of a lost worker at once, whose process may have yet to end.
    with closing(Journal(job.folder / "scores", PATIENCE)) as journal:
        job.sheet = _read(journal.reader)  # That try may have added to it.
        died = job.sheet.died

        def record(event: Event) -> None:
            journal.append(event)
            job.sheet.apply(event)

        record({"event": "start", "format": FORMAT})
        try:
            yield record, died
        finally:
            if journal.writable:
                record({"event": "stop"})


def _search(plan: Plan, job: Job, executor: Executor, record: Record, tell: Watcher) -> None:
    """Run the study, and time its decisions: the tuner's, the estimator's and its own."""
    assert job.variant is not None
    cpu, has_deadline = 0.0, plan.budget.wall_time < math.inf
    if has_deadline:  # The check pays for the tuner's imports, or else the first repeat's time would.
        plan.check(job.variant, job.number)
    with Study(plan.settings.space, **plan.keywords(job.variant, job.number) | {"path": job.folder}) as study:
        while True:
            began = time.process_time()
            test = study.next()  # One at a time, since the deadline may skip a test or shorten its limit.
            cpu += time.process_time() - began
            if cpu >= _CPU_STEP or test is None:
                record({"event": "cpu", "seconds": round(cpu, 6)})
                cpu = 0.0
            if has_deadline:
                for tests, _ in study.history.incumbents:
                    if tests not in job.sheet.clock:
                        record({"event": "clock", "tests": tests, "seconds": round(study.elapsed, 6)})
            if test is None:
                record(found(study.result(), job.sheet.clock))
                return
            [(_, outcome)] = executor.run([test])
            study.settle(test, outcome)
            tell(study.history)
