"""Ask and tell: a study hands out tests and takes their values, from whoever runs them."""

import dataclasses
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
from tuning.core import validation
from tuning.core.history import Event, History
from tuning.core.ledger import Budget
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
        timeout: float | None = None,
        path: str | PathLike[str] | None = None,
        target: Any = None,
        accept_changed_target: bool = False,
    ) -> None:
        space = arguments.space_of(space)
        tuner, estimator = arguments.method_of(tuner, estimator, instances)
        budget = checks.whole("budget", budget)
        validation = None if validation is None else checks.whole("validation", validation, 0)
        training = arguments.instances_of("instances", instances)
        held_out = arguments.instances_of("test_instances", test_instances)
        self._target = target
        self._has_run = False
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
            tuner=identity.of_settings(tuner),
            estimator=identity.of_settings(estimator),
            target=identity.of_target(target, training, held_out, stored=path is not None, space=space),
            forbidding=tuple(identity.of_function(rule) for rule in space.forbidden if callable(rule)),
            timeout=arguments.timeout_of(timeout),
            overlap=identity.overlap(target, training, held_out),
        )
        if setup.test_instances and not setup.instances:
            raise TuningError("test_instances needs instances too: the ones to tune on.")
        space.draw(np.random.default_rng(0))  # refuses a space that is all forbidden
        self._budget = Budget(setup, validation, getattr(tuner, "final_share", 0.1))
        self._budget.require(budget, Planner(History(setup), tuner, estimator, self._budget).first_cost())

        self._journal = None if path is None else Journal(path)
        self._refusal: TuningError | None = None
        try:
            self.history = History(setup)
            self._open(budget, seed is not None, accept_changed_target)
        except BaseException:
            self._release()
            raise
        fixed = {key: value for key, value in self.history.setup.dump().items() if key not in _CHANGEABLE}
        self._digest = labels.digest(repr(fixed).encode())
        self._planner = Planner(self.history, tuner, estimator, self._budget)

    def _open(self, budget: int, seeded: bool, accept_changed_target: bool) -> None:
        """Go on from the stored study, if there is one. Nothing is written until all is found in order."""
        journal, setup = self._journal, self.history.setup
        found = None if journal is None else resuming.resume(journal, setup, seeded, accept_changed_target)
        if found is not None:
            self.history = found
        elif journal is not None:
            journal.start(setup.dump())
        history = self.history
        stage = self._budget.stage(budget, len(history.tests))
        new = not history.stages or budget != history.stage.budget
        if history.stages and budget < history.stage.budget:
            raise TuningError(
                f"The stored study has a budget of {history.stage.budget}; it cannot fall to {budget}."
            )
        if history.stages and new:
            self._budget.require(budget, 0, len(history.tests))
        elif not new and self._budget.validation not in (None, history.stage.validation):
            raise TuningError(
                f"The stored study has validation={history.stage.validation}. Only a new budget changes it."
            )
        # A study that has died at this test before will probably die at it again.
        self.suspect = history.deaths > 0 and bool(history.pending)
        if found is not None and (new or not history.stage.finished):
            self._record(
                {
                    "event": "resume",
                    "target": identity.on_resume(history.target, setup.target),
                    "timeout": labels.dump(setup.timeout or history.setup.timeout),
                    "changed": bool(resuming.changes_to(history, setup)),
                }
            )
        if new:
            self._record({"event": "stage", "budget": stage.budget, "validation": stage.validation})

    @shielded()
    def ask(self) -> list[Test]:
        """The tests that await a value, or an empty list when the study is over."""
        history = self.history
        if self._refusal is not None:
            raise self._refusal
        while not history.pending and not history.stage.finished:
            self._record(event := self._planner.next_event())
            if event["event"] == "halt":
                self._give_up([history.tests[number] for number in event["void"]])
        if history.stage.finished:
            self.close()
        pending = (history.tests[number] for number in history.pending)
        # Their receiver may change the params.
        return [dataclasses.replace(t, params=dict(t.params), receipt=self._receipt(t)) for t in pending]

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

    def tell(self, test: Test, value: Any) -> None:
        """Record a test's value. An exception, None or anything else but a finite number is a failure."""
        if not self._is_ours(test):
            raise TuningError(f"tell takes a test that this study's ask gave, not {test!r}.")
        if (number := test.number) not in self.history.pending:
            raise TuningError(f"Test {number} has been told already.")
        outcome = value if isinstance(value, Outcome) else Outcome.of(value)
        event = {"event": "result", "test": number, "value": outcome.value, "status": outcome.status}
        event["seconds"] = round(outcome.seconds, 6)
        if outcome.value is None:
            event |= {"error": outcome.error, "rejects": outcome.rejects}
        self._record(event)

    def result(self) -> Result:
        """The study so far. Once every test is told, it has the winner's estimate."""
        history = self.history
        if self._refusal is None and validation.checks_of(history) is not None:
            self.ask()  # only the end remains to be recorded
        return Result.of(history, None if self._journal is None else self._journal.folder)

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

    def _release(self) -> None:
        if self._journal is not None:
            self._journal.close()

    def _record(self, event: Event) -> None:
        if self._journal is not None:
            # The first value shows what the target changes by running, also if the study is then killed.
            first_value = event.get("status") == "ok" and not self._has_run
            if first_value or event["event"] in ("pause", "halt", "end"):
                self._has_run, setup = True, self.history.setup
                target = identity.after_running(
                    self.history.target, self._target, setup.all_instances, setup.space
                )
                event = event | {"target": target}
            self._journal.append(event)
        self.history.apply(event)

    def _give_up(self, failed: list[Test]) -> None:
        """Stop, with the cause of a failure that is not its vector's fault."""
        history = self.history
        kind: type[TuningError]
        if history.successes:
            test = next(test for test in failed if test.number in history.repeats)
            kind, reason = (
                Outage,
                f"its last {len(failed)} tests failed, and so did one that had worked before",
            )
        else:
            test = (failed or history.tests)[0]
            kind, reason = TuningError, f"all of its {len(history.tests)} tests failed"
        advice = (
            "A study with path= can be resumed once the cause is mended."
            if self._journal is None
            else "Mend the cause and run it again: these failures will not count."
        )
        where = "" if test.instance_index is None else f", instance {test.instance!r}"
        self._refusal = kind(
            f"The study stops because {reason}. {advice}\n"
            f"With {test.params}, seed {test.seed}{where}:\n{printable(test.error or '')}"
        )
        self._refusal.result = self.result()
        self.close()
        raise self._refusal
