"""Ask and tell: a study hands out tests and takes their values, from whoever runs them."""

import dataclasses
import threading
from collections import deque
from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

import numpy as np

from tuning._base import checks, labels
from tuning._base.errors import Outage, TuningError
from tuning._base.numerics import shielded
from tuning._base.records import Outcome, Test
from tuning._base.text import printable
from tuning.api import arguments
from tuning.api.result import Result
from tuning.core import gate, validation
from tuning.core.history import Event, History
from tuning.core.ledger import Ledger
from tuning.core.planner import Planner
from tuning.core.protocols import Estimator, Tuner
from tuning.core.setup import Setup
from tuning.space import Space, stored
from tuning.storage import identity, resuming
from tuning.storage.journal import Journal

_CHANGEABLE = ("target", "timeout", "overlap")


@checks.spellchecked
class Study:
    """A search for the best vector of `space` within `budget` tests. docs/reference.md explains the keywords.

    `target` is not called and `timeout` is not enforced: the study only notes them, to price failures and to
    refuse a resume with others. With a `path`, the study holds its folder until it ends or is closed.
    """

    @shielded()
    def __init__(
        self,
        space: Space,
        *,
        budget: int,
        seed: int | None = None,
        tuner: Tuner | None = None,
        estimator: Estimator | None = None,
        maximize: bool = False,
        defaults: Mapping[str, Any] | None = None,
        instances: Any = None,
        test_instances: Any = None,
        deterministic: bool = False,
        validation: int | None = None,
        utility: str | float = "mean",
        penalty: float | None = None,
        reproducible: bool | None = None,
        lookahead: int | None = None,
        timeout: float | None = None,
        path: str | PathLike[str] | None = None,
        target: Any = None,
        accept_changed_target: bool = False,
    ) -> None:
        space = arguments.space_of(space)
        method = arguments.method_of(tuner, estimator, instances)
        budget = checks.whole("budget", budget)
        validation = None if validation is None else checks.whole("validation", validation, 0)
        training = arguments.instances_of("instances", instances)
        held_out = arguments.instances_of("test_instances", test_instances)
        self._gate_settings: tuple[Any, ...] | None = (
            *arguments.gate_of(reproducible, lookahead),
            seed is not None,
        )
        setup = Setup(
            space=space,
            seed=arguments.seed_of(seed),
            maximize=checks.flag("maximize", maximize),
            quantile=arguments.quantile_of(utility),
            penalty=None if penalty is None else checks.number("penalty", penalty),
            deterministic=checks.flag("deterministic", deterministic),
            defaults=None if defaults is None else space.check(defaults, "defaults"),
            instances=training,
            test_instances=held_out,
            **method.describe(),
            target=identity.of_target(target, training, held_out, stored=path is not None, space=space),
            forbidding=tuple(identity.of_function(rule) for rule in space.forbidden if callable(rule)),
            timeout=arguments.timeout_of(timeout),
            overlap=identity.overlap(target, training, held_out),
        )
        if setup.test_instances and not setup.instances:
            raise TuningError("test_instances needs instances too: the ones to tune on.")
        space.draw(np.random.default_rng(0))  # refuses a space that is all forbidden
        self.history = History(setup)
        ledger = Ledger(self.history, validation, getattr(method.tuner, "final_share", 0.1))
        ledger.require(budget, Planner(self.history, method.tuner, method.estimator, ledger).first_cost())

        self._target, self._has_run = target, False
        self._refusal: TuningError | None = None
        self._recording = threading.Lock()
        self._journal = None if path is None else Journal(path)
        try:
            found = self._journal and resuming.resume(
                self._journal, setup, seed is not None, accept_changed_target, method.own_estimator
            )
            self.history = found or self.history
            ledger = dataclasses.replace(ledger, history=self.history)
            self._open(setup, ledger, budget, is_resumed=found is not None)
        except BaseException:
            self._release()
            raise
        fixed = {key: value for key, value in self.history.setup.dump().items() if key not in _CHANGEABLE}
        self._digest = labels.digest(repr(fixed).encode())
        self._planner = Planner(self.history, method.tuner, method.estimator, ledger)
        self._queue = deque(self.history.pending)  # planned, and not handed out yet
        self._most_out = 0

    def _open(self, setup: Setup, ledger: Ledger, budget: int, is_resumed: bool) -> None:
        """Nothing is written until all is found in order."""
        history = self.history
        is_new_stage = not history.stages or budget != history.stage.budget
        if history.stages and budget < history.stage.budget:
            raise TuningError(
                f"The stored study has a budget of {history.stage.budget}; it cannot fall to {budget}."
            )
        if history.stages and is_new_stage:
            ledger.require(budget, 0)
        elif not is_new_stage and ledger.validation not in (None, history.stage.validation):
            raise TuningError(
                f"The stored study has validation={history.stage.validation}. Only a new budget changes it."
            )
        # A study that has died at this test before will probably die at it again.
        self.suspect = history.deaths > 0 and bool(history.pending)
        if self._journal is not None and not is_resumed:
            self._journal.start(setup.dump())
        if is_resumed and (is_new_stage or not history.stage.finished):
            self._record(
                {
                    "event": "resume",
                    "target": identity.on_resume(history.setup.target, setup.target),
                    "timeout": labels.dump(setup.timeout or history.setup.timeout),
                    "changed": bool(resuming.changes_to(history, setup)),
                }
            )
        if is_new_stage:
            self._record({"event": "stage", "budget": budget, "validation": ledger.stage(budget).validation})

    def next(self) -> Test | None:
        """A test that has not been handed out yet; None if a result must be told first, or at the end."""
        out = len(self.history.pending) - len(self._queue)
        if not self._queue:
            self.plan(self._most_out)
        test = self.take()
        self._most_out = max(self._most_out, out + (test is not None))
        return test and self._with_receipt(test)

    def ask(self) -> list[Test]:
        """The tests that await a value, or an empty list when the study is over."""
        self.set_gate(workers=1)  # Like one worker, it has every result before it needs new tests.
        if self.finished:
            return []
        self._queue.clear()
        return [self._with_receipt(self.history.tests[number]) for number in self.history.pending]

    @property
    def finished(self) -> bool:
        """Whether the study is over. If not, a test awaits its value or `next` gives one."""
        if not self.history.pending:
            self.plan(self._most_out)
        return self.history.stage.finished

    def tell(self, test: Test, value: Any) -> None:
        """Record a test's value. An exception, None or anything else but a finite number is a failure."""
        if not self._is_ours(test):
            raise TuningError(f"tell takes a test that this study's ask gave, or its next, not {test!r}.")
        if test.number not in self.history.pending:
            raise TuningError(f"Test {test.number} has been told already.")
        self.settle(test, value if isinstance(value, Outcome) else Outcome.of(value))
        if test.number in self._queue:  # It was handed out before a resume.
            self._queue.remove(test.number)

    def result(self) -> Result:
        """The study so far. Once every test is told, it has the winner's estimate."""
        if self._refusal is None and validation.checks_of(self.history) is not None:
            self.plan()  # only the end remains to be recorded
        return Result.of(self.history, None if self._journal is None else self._journal.folder)

    def close(self) -> None:
        """Give up a stored study's folder. Another Study with the same arguments goes on from here."""
        try:
            if self._journal is not None and self._journal.writable and not self.history.stage.finished:
                self._record({"event": "pause"})
        finally:
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # For `tune`, which calls `plan` in one thread while another calls `take` and `settle`.

    def set_gate(self, workers: int | None) -> None:
        """Choose the lookahead, once the number of workers is known."""
        history, settings, self._gate_settings = self.history, self._gate_settings, None
        if history.stage.finished:
            return
        if settings and history.gates[-1:] != [chosen := gate.choose(history, *settings, workers)]:  # type: ignore[call-arg]
            self._record({"event": "gate", **chosen._asdict()})

    @shielded()
    def plan(self, workers: int = 1, demand: int = 0) -> bool:
        """Make decisions until there are new tests. False if a result must arrive first, or at the end."""
        history = self.history
        if self._refusal is not None:
            raise self._refusal
        while not history.stage.finished:
            self.set_gate(None)
            if (event := self._planner.next_event(workers, demand)) is None:
                return False
            self._record(event)
            if event["event"] == "halt":
                self._give_up([history.tests[number] for number in event["void"]])
            if event["event"] == "tests":
                self._queue.extend(range(event["first"], len(history.tests)))
                return True
        self.close()
        return False

    @property
    def queued(self) -> int:
        return len(self._queue)

    def take(self) -> Test | None:
        """The next test that is planned already."""
        return self.history.tests[self._queue.popleft()] if self._queue else None

    def settle(self, test: Test, outcome: Outcome, **clock: float) -> None:
        """Record a result. `clock` has the number of `workers`, and the seconds `elapsed` since the last."""
        event = {"event": "result", "test": test.number, "value": outcome.value, "status": outcome.status}
        if outcome.value is None:
            event |= {"error": outcome.error, "rejects": outcome.rejects}
        self._record(event | {"seconds": round(outcome.seconds, 6), **clock})

    def _with_receipt(self, test: Test) -> Test:
        # Its receiver may change the params.
        return dataclasses.replace(test, params=dict(test.params), receipt=self._receipt(test))

    def _receipt(self, test: Test) -> str:
        vector = stored.dump_params(self.history.setup.space, test.params)
        return labels.digest(repr((self._digest, test.number, test.seed, vector)).encode())

    def _is_ours(self, test: Any) -> bool:
        if not isinstance(test, Test) or not 0 <= test.number < len(self.history.tests):
            return False
        ours = self.history.tests[test.number]
        if test.receipt:
            return test.receipt == self._receipt(ours)
        return len({repr(labels.dump([t.seed, t.params, t.instance])) for t in (test, ours)}) == 1

    def _release(self) -> None:
        if self._journal is not None:
            self._journal.close()

    def _record(self, event: Event) -> None:
        with self._recording:
            if self._journal is not None:
                # The first value shows what the target changes by running, also if the study is then killed.
                is_first_value = event.get("status") == "ok" and not self._has_run
                if is_first_value or event["event"] in ("pause", "halt", "end"):
                    self._has_run = True
                    event = event | {"target": identity.after_running(self.history.setup, self._target)}
                self._journal.append(event)
            self.history.apply(event)

    def _give_up(self, failed: list[Test]) -> None:
        """Stop, with the cause of a failure that is not its vector's fault."""
        history = self.history
        if history.successes:
            test = next(test for test in failed if test.number in history.repeats)
            reason = f"its last {len(failed)} tests failed, and so did one that had worked before"
        else:
            test = next((test for test in failed if test.number not in history.repeats), failed[0])
            reason = f"all of its {len(history.tests)} tests failed"
        advice = (
            "A study with path= can be resumed once the cause is mended."
            if self._journal is None
            else "Mend the cause and run it again: these failures will not count."
        )
        where = "" if test.instance_index is None else f", instance {test.instance!r}"
        self._refusal = (Outage if history.successes else TuningError)(
            f"The study stops because {reason}. {advice}\n"
            f"With {test.params}, seed {test.seed}{where}:\n{printable(test.error or '')}"
        )
        self._refusal.result = self.result()
        self.close()
        raise self._refusal
