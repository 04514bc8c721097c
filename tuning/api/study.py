"""Ask and tell: a study hands out tests and takes their values, from whoever runs them."""

import dataclasses
import math
import threading
import time
from typing import Any, Self

from tuning._base import checks, labels
from tuning._base.errors import TuningError
from tuning._base.numerics import shielded
from tuning._base.records import Outcome, Test
from tuning.api import answers, stages
from tuning.api.arguments import DEFAULTS, Call
from tuning.api.queue import Queue
from tuning.api.receipts import Receipts
from tuning.api.result import Result
from tuning.core import gate
from tuning.core.history import Event, History
from tuning.planning.planner import Planner
from tuning.planning.time_budgets import WallTime
from tuning.space import Space
from tuning.storage import identity, reruns, resuming
from tuning.storage.journal import Journal

_EVERY_RESULT = 1_000  # tests up to which a callback hears of each result; later, of each further thousandth


class Study:
    """A study whose tests you run yourself: get them from `ask` or `next`, and `tell` their values.

    It takes the keywords of `tune`, except `workers` and `progress`.

    `target` is not called and `timeout` is not enforced: the study only notes them, to price failures and to
    refuse a resume with others. With a `path`, the study holds its folder until it ends or is closed.
    """

    clock = staticmethod(time.monotonic)  # a subclass may simulate one

    def __init__(self, space: Space, **keywords: Any) -> None:
        self._opened = self.clock()
        checks.keywords("Study", keywords, DEFAULTS)
        with shielded():
            self._open(Call.of(space, **keywords))

    def _open(self, call: Call) -> None:
        """Start or resume the study. Nothing is written until all is found in order."""
        call.check_budget()
        rows, method = call.read_earlier(), call.method
        self._call, self._has_run, self._watched, self._target_check = call, False, 0, ""
        self._gate_is_for: tuple[int | None, bool] | None = None  # the workers, and `history.is_clocked`
        self._refusal: TuningError | None = None
        self._recording = threading.Lock()
        self._told, self._most_out, self._workers = -math.inf, 0, 1
        self._journal = journal = None if call.path is None else Journal(call.path)
        try:
            found = journal and resuming.resume(journal, call.settings, method.own_estimator)
            self.history = history = found or History(call.settings)
            self._opened -= history.wall_time
            self._planner = Planner(history, method.tuner, method.estimator)
            self._queue = Queue(history, self._deadline, self._record)
            stage, winds_up = stages.change(self._planner.ledger())
            if winds_up:
                self._require_value()
            self.is_apart = history.needs_own_process
            if journal and found:
                self._resume(journal, is_finished=not stage and history.stage.finished)
            elif journal:
                journal.start(call.settings.dump())
            if winds_up:
                self.finish()
            elif stage:
                if history.stages and history.stage.budget.exceeds(call.settings.budget):
                    self._queue.skip_all()
                self._record(stage)
            if not history.stage.finished and (event := rows.event(call.settings.space, history.earlier)):
                self._record(event)
        except BaseException:
            self._release()
            raise
        self._receipts = Receipts(history)

    def _resume(self, journal: Journal, is_finished: bool) -> None:
        history, settings, began = self.history, self._call.settings, self.clock()
        changes, self._target_check = self._check_target(is_finished)
        self._opened += self.clock() - began  # The check is outside the budget.
        # A target that has never given a value can be mended freely.
        if changes and history.has_value and not self._call.given["accept_changed_target"]:
            raise resuming.refusal("study", journal.folder, changes)
        if not is_finished:
            target = identity.on_resume(history.settings.target, settings.target, bool(changes))
            timeout = labels.dump(settings.timeout or history.settings.timeout)
            self._record({"event": "resume", "target": target, "timeout": timeout, "changed": bool(changes)})

    def _check_target(self, is_finished: bool) -> reruns.TargetCheck:
        return resuming.changes_to(self.history, self._call.settings, None, is_finished)

    def next(self) -> Test | None:
        """A test that has not been handed out yet; None if a result must be told first, or at the end."""
        out = len(self.history.tests.pending) - self.queued
        while (test := self.take()) is None:
            if not self.plan(max(self._most_out, out + 1)):
                return None
        self._most_out = max(self._most_out, out + 1)
        return self._receipts.attach(test)

    def ask(self) -> list[Test]:
        """The tests that await a value, or an empty list when the study is over."""
        self.set_gate(workers=1)  # Like one worker, it has every result before it needs new tests.
        while not self.finished:
            while self.take():
                pass
            if pending := self.history.tests.pending:
                return [self._receipts.attach(self._queue.handed_out(n, self.clock())[0]) for n in pending]
        return []

    @property
    def finished(self) -> bool:
        """Whether the study is over. If not, a test awaits its value or `next` gives one."""
        while not self.history.tests.pending and self.plan(self._most_out):
            self._queue.skip_late()
        return self.history.stage.finished

    def tell(self, test: Test, value: Any) -> None:
        """Record a test's value, or a dict of named numbers. An exception, None or NaN is a failure."""
        if not self._receipts.is_ours(test):
            raise TuningError(f"tell takes a test that this study's ask gave, or its next, not {test!r}.")
        if test.number not in self.history.tests.pending:
            raise TuningError(f"Test {test.number} has been told already.")
        test, began = self._queue.handed_out(test.number, now := self.clock())
        # The tests of one `ask` are taken to run one after the other.
        seconds, self._told = now - (began if self._most_out else max(began, self._told)), now
        outcome = value if isinstance(value, Outcome) else answers.told(self.history, test, value, seconds)
        self.settle(test, outcome)
        if self.is_asked_to_finish():
            self.finish()

    def finish(self) -> None:
        """End the search now. The final race and validation still need tests."""
        stage = self.history.stage
        self._require_value()
        if not stage.finished and not stage.is_wound_up:
            if stage.winner is None:
                self._queue.skip_all()
            self._record({"event": "finish", **self._planner.ledger().winding_up()})

    def _require_value(self) -> None:
        if not self.history.has_value:
            raise TuningError("The study cannot be wound up, since none of its tests has given a value yet.")

    def result(self) -> Result:
        """The study so far. Once every test is told, it has the winner's estimate."""
        history, is_open = self.history, self._journal is None or self._journal.writable
        if self._refusal is None and is_open and history.stage.front and not history.tests.pending:
            self.plan(self._most_out)  # Perhaps only the end remains to be recorded.
        return self._so_far()

    def _so_far(self) -> Result:
        result = Result.of(self.history, None if self._journal is None else self._journal.folder)
        return dataclasses.replace(result, target_check=self._target_check)

    def close(self, cause: str = "") -> None:
        """Give up a stored study's folder. Another Study with the same arguments goes on from here.

        `cause` says why it stops, for the live page.
        """
        try:
            if self._journal is not None and self._journal.writable and not self.history.stage.finished:
                self._record({"event": "pause"} | ({"cause": cause} if cause else {}))
        finally:
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self.close(str(error).partition("\n")[0] if isinstance(error, TuningError) else "")

    # For `tune`, which calls `plan` in one thread while another calls `take` and `settle`.

    def set_gate(self, workers: int | None) -> None:
        """Choose the lookahead once the workers are known, and again if the clock turns out to count."""
        history, before = self.history, self._gate_is_for
        self._gate_is_for = before[0] if before else workers, history.is_clocked
        if history.stage.finished or before == self._gate_is_for:
            return
        if history.gates[-1:] != [chosen := gate.choose(history, self._gate_is_for[0])]:
            self._record({"event": "gate", **chosen._asdict()})

    def is_asked_to_finish(self) -> bool:
        """Whether `evotune finish` or the callback wants that. The callback is called if there is news."""
        history, count = self.history, len(self.history.tests.arrivals) - self.history.tests.skipped
        is_wanted = self._journal is not None and self._journal.is_asked_to_finish
        if self._call.callback and history.has_value and count > self._watched + count // _EVERY_RESULT:
            self._watched = count
            is_wanted |= bool(self._call.callback(self._so_far()))
        return is_wanted and history.has_value

    @shielded()
    def plan(self, workers: int = 1, demand: int = 0) -> bool:
        """Make decisions until there are new tests. False if a result must arrive first, or at the end."""
        history = self.history
        if self._refusal is not None:
            raise self._refusal
        while not history.stage.finished:
            self.set_gate(None)
            self._workers, history.wall_time = workers, self.elapsed
            if (event := self._planner.next_event(workers, demand)) is None:
                return False
            self._record(event)
            if event["event"] == "halt":
                self._give_up()
            if event["event"] == "tests":
                self._queue.numbers.extend(range(event["first"], len(history.tests)))
                return True
        self.close()
        return False

    @property
    def queued(self) -> int:
        return len(self._queue.numbers)

    @property
    def elapsed(self) -> float:
        """Seconds of wall time, over all resumes."""
        return self.clock() - self._opened

    def take(self) -> Test | None:
        """The next test that is planned already, and that the deadline still allows."""
        return self._queue.take(self.clock())

    def _deadline(self) -> WallTime | None:
        if self.history.stage.budget.wall_time == math.inf:
            return None
        self.history.wall_time = self.elapsed
        return self._planner.ledger(self._workers).deadline

    def settle(self, test: Test, outcome: Outcome, **clock: float) -> None:
        """Record a result. `clock` has the number of `workers`, and the seconds `elapsed` since the last."""
        event = answers.result_event(self.history, test, outcome)
        self._record(event | {"clock": round(self.elapsed, 6), **clock})
        self._queue.forget(test.number)

    def note_time(self, **more: int) -> None:
        """Store the wall time, from any thread, so that a kill during a long test does not lose it."""
        with self._recording:
            if self._journal is not None and self._journal.writable and not self.history.stage.finished:
                self._journal.append({"event": "clock", "clock": round(self.elapsed, 6), **more})

    def _release(self) -> None:
        if self._journal is not None:
            with self._recording:
                self._journal.close()

    def _record(self, event: Event) -> None:
        if event["event"] in ("pause", "halt", "end"):
            event = event | {"clock": round(self.elapsed, 6)}
        with self._recording:
            if self._journal is not None:
                # The first value shows what the target changes by running, also if the study is then killed.
                is_first_value = event.get("status") == "ok" and not self._has_run
                if is_first_value or event["event"] in ("pause", "halt", "end"):
                    self._has_run = True
                    target = identity.after_running(self.history.settings, self._call.target)
                    event = event | {"target": target}
                self._journal.append(event)
            self.history.apply(event)

    def _give_up(self) -> None:
        """Stop, with the cause of a failure that is not its vector's fault."""
        self._refusal = answers.halting_error(self.history, is_stored=self._journal is not None)
        self._refusal.result = self._so_far()
        self.close()
        raise self._refusal


Study.__init__.__signature__ = checks.signature_with(Study.__init__, DEFAULTS)  # type: ignore[attr-defined]
