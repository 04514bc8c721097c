"""Keeps an executor's workers supplied with a study's tests.

With several workers, the calling thread plans, and a second one records each result and gives its worker the
next planned test. So a slow model fit neither idles a worker nor keeps a result from the disk.
"""

import threading
import time
from collections.abc import Callable

from tuning._base.records import Outcome, Test
from tuning.api.study import Study
from tuning.execution import Executor

_RECHECK = 0.25  # seconds after which a cluster may have new workers, or a deadline may have passed
_MARGIN = 1.5  # tests to have planned for each that finished during a slow decision
_FADING = 0.9  # of the memory of a slow decision, with each later one


class Dispatcher:
    """`on_plan` is called after each decision, and `on_result` after each result."""

    def __init__(
        self,
        study: Study,
        executor: Executor,
        started: float,
        on_plan: Callable[[], None],
        on_result: Callable[[], None],
    ) -> None:
        self._study, self._executor, self._on_plan, self._on_result = study, executor, on_plan, on_result
        self._clock = started  # when the last result came, by `time.monotonic`
        self._change = threading.Condition()  # guards the three below
        self._running = self._results = 0
        self._errors: list[BaseException] = []

    def run_alone(self) -> None:
        """For one worker, which may be this very thread."""
        while self._study.queued or self._plan(demand=0):
            self._supply()
            if self._running:  # or the deadline has skipped them all
                result = self._executor.next_result()
                assert result is not None
                self._settle(*result)
                if self._study.is_asked_to_finish():
                    self._study.finish()

    def run(self) -> None:
        recorder = threading.Thread(target=self._record, name="evotune-recorder", daemon=True)
        recorder.start()
        try:
            self._keep_planning()
        finally:
            self._executor.close()  # The recorder still gets the results that have come.
            recorder.join()

    def _keep_planning(self) -> None:
        study, ahead = self._study, float(self._executor.size)
        while not study.history.stage.finished:
            # A test that is planned early knows less, so the queue is only as long as decisions are slow.
            results, size = self._results, self._executor.size
            lacking = size + round(ahead) - self._running - study.queued
            # A decision must also give as many tests as end while it is made.
            if planned := lacking > 0 and self._plan(max(lacking, round(ahead / _MARGIN))):
                ended = self._results - results
                missed = ended and ended + max(0, size - self._running)
                most = max(4 * size, min(study.history.stage.end, 10 * len(study.history.tests)) // 10)
                ahead = min(max(_MARGIN * missed, _FADING * ahead), most)
            wants_end = study.is_asked_to_finish()
            with self._change:
                if wants_end:
                    study.finish()
                self._supply()
                if not planned and self._results == results and self._running and not self._errors:
                    self._change.wait(_RECHECK)
                if self._errors:
                    raise self._errors[0]

    def _record(self) -> None:
        while True:
            try:
                if (result := self._executor.next_result()) is None:
                    return
                with self._change:
                    self._settle(*result)
                    self._supply()
                    self._change.notify()
            except BaseException as error:
                with self._change:
                    self._errors.append(error)
                    self._change.notify()

    def _plan(self, demand: int) -> bool:
        planned = self._study.plan(self._executor.size, demand)
        self._on_plan()
        return planned

    def _supply(self) -> None:
        # A worker gets a test only once its last is recorded, so a kill costs at most one test a worker.
        while self._running < self._executor.capacity and not self._errors and (test := self._study.take()):
            self._executor.submit(test)
            self._running += 1

    def _settle(self, test: Test, outcome: Outcome) -> None:
        before, self._clock = self._clock, time.monotonic()
        self._study.settle(test, outcome, workers=self._executor.size, elapsed=round(self._clock - before, 6))
        self._running, self._results = self._running - 1, self._results + 1
        self._on_result()
