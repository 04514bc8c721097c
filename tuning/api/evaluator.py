"""Runs named vectors on shared instances and seeds, and keeps every test.

`evaluate`, `specialise` and `benchmark` all run their tests here. A stored test is known by its vector, seed
and instance, so a later call runs only those that are missing.
"""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any, Self

from tuning._base import labels, metrics
from tuning._base.errors import Interrupted, Outage, TuningError
from tuning._base.progress import progress_bar
from tuning._base.records import NO_TIME, OUTCOME_FIELDS, Outcome, Params, Test
from tuning._base.text import printable
from tuning.api import answers, arguments
from tuning.api.batches import run_batch
from tuning.core.history import Event
from tuning.core.objectives import only_objective_of
from tuning.core.settings import Settings
from tuning.execution import Executor, check_settings, check_target, open_executor
from tuning.space import Integer, Space
from tuning.storage import identity, resuming, targets
from tuning.storage.journal import FORMAT, Journal
from tuning.storage.reruns import Runner, Stored

_MOST_TESTS = 10_000_000  # in one call
_NO_SPACE = Space(unused=Integer(0, 0))  # The vectors need not come from one space.
_FIXED = (
    "seed",
    "objective",
    "further_objectives",
    "instances",
    "test_instances",
)  # What a stored test means depends on these.

Key = tuple[int, int, int | None]  # a test's vector, seed and instance


def task_of(caller: str, target: Any, workers: Any, shown: bool, **keywords: Any) -> tuple[Settings, Runner]:
    """Check a target and keywords of `tune` that say how to test and judge it."""
    objective, timeout = keywords.get("objective"), keywords.get("timeout")
    target = arguments.target_of(target, objective)
    only_objective_of(caller, objective, keywords.get("maximize", False), keywords.get("penalty"), target)
    check_settings(workers, timeout)
    given = keywords | {"timeout": timeout or math.inf, "capping": False}
    unused: Any = {"tuner": {}, "estimator": None, "forbidding": (), "target": None, "overlap": 0}
    settings = Settings.of(_NO_SPACE, target, given, **unused)
    check_target(target, instances=bool(settings.instances), timed=settings.timed)
    lists = settings.instances, settings.test_instances
    described = identity.of_target(target, *lists, stored=False, space=_NO_SPACE)
    settings = dataclasses.replace(settings, target=described, overlap=identity.overlap(target, *lists))
    return settings, Runner(target, workers, timeout, shown)


def check_size(tests: int) -> None:
    if tests > _MOST_TESTS:
        raise TuningError(f"That makes {tests:,} tests, but the limit is {_MOST_TESTS:,}.")


def keywords_like(settings: Settings) -> dict[str, Any]:
    """The keywords by which tests are judged as in a study, by its first objective."""
    return {
        "objective": settings.objective,
        "maximize": settings.maximize,
        "utility": "geometric" if settings.geometric else settings.quantile or "mean",
        "penalty": settings.penalty,
        "deterministic": settings.deterministic,
        "timeout": None if settings.cutoff == math.inf else settings.timeout,
    }


class Evaluator:
    """With a `path`, it holds that folder until it is closed. Call `check_target` before `run`.

    `also` has further settings that must not change there, and `kind` names it in a refusal.
    """

    def __init__(
        self,
        settings: Settings,
        runner: Runner,
        path: str | PathLike[str] | None = None,
        also: Event | None = None,
        kind: str = "evaluation",
    ) -> None:
        self.settings, self.target_check, self._runner, self._kind = settings, "", runner, kind
        self._numbers: dict[str, int] = {}  # of the vectors, by their stored form
        self._outcomes: dict[Key, Outcome] = {}
        self._before: Settings | None = None  # with the target and the timeout of the stored tests
        self.has_value = self._has_run = False
        self._workers, self._executor = ExitStack(), list[Executor]()
        self._journal = None if path is None else Journal(path)
        try:
            if self._journal is not None:
                self._open(self._journal, also or {})
        except BaseException:
            self.close()
            raise

    def _open(self, journal: Journal, also: Event) -> None:
        events = iter(journal.reader if journal.reader.file.exists() else ())
        settings, old = self.settings, next(events, None)
        if old is not None and old["event"] != "evaluation":
            raise TuningError(f"{journal.folder} holds a {old['event']}. Give the {self._kind} a new path.")
        lists = settings.instances, settings.test_instances
        target = identity.of_target(self._runner.target, *lists, stored=True, space=_NO_SPACE)
        seed = settings.seed if old is None or settings.is_seeded else old["seed"]
        self.settings = settings = dataclasses.replace(settings, seed=seed, target=resuming.as_stored(target))
        dumped = settings.dump()
        self._header = {"event": "evaluation", "format": FORMAT} | also | {key: dumped[key] for key in _FIXED}
        for event in events:
            self._apply(event)
        self._is_new = old is None
        free = {
            "format",
            *targets.same_but_for_folder(self._before.target if self._before else None, settings.target),
        }
        if old is not None and (changed := resuming.changed_settings(old, self._header, free)):
            if self.has_value or also:
                raise resuming.changed_refusal(self._kind, journal.folder, changed)
            journal.set_aside()  # A mistake that let no test work can be mended without a new path.
            self._numbers, self._outcomes, self._before, self._is_new = {}, {}, None, True

    def _apply(self, event: Event) -> None:
        match event["event"]:
            case "target":
                timeout = labels.restore(event["timeout"])
                self._before = dataclasses.replace(self.settings, target=event["target"], timeout=timeout)
            case "vector":
                self._numbers[json.dumps([event["name"], event["params"]])] = len(self._numbers)
            case "test":
                named = metrics.restore(event.get("metrics", {}))
                outcome = Outcome(
                    event["value"], event["status"], event.get("error"), event["seconds"], False, named
                )
                self._outcomes[event["vector"], event["seed"], event["instance"]] = outcome
                self.has_value |= outcome.value is not None
            case "void":
                for key in event["tests"]:
                    del self._outcomes[tuple(key)]

    def _record(self, event: Event) -> None:
        if self._journal is not None:
            self._journal.append(event)
        self._apply(event)

    def check_target(self, vectors: Mapping[str, Params], accept_changed: bool) -> None:
        """Refuse a target that has changed. Stored tests of these vectors may be run again to tell."""
        if self._journal is None:
            return
        target, changes = self.settings.target, list[str]()
        if self._is_new:
            self._journal.append(self._header)
        if (before := self._before) is not None:
            runs = ((outcome.status, outcome.seconds) for outcome in self._outcomes.values())
            stored = Stored(self.settings, self._stored_tests(vectors))
            changes, self.target_check = resuming.check_target(
                before, self.settings, runs, stored, self._runner, True
            )
            if changes and self.has_value and not accept_changed:
                raise resuming.refusal(self._kind, self._journal.folder, changes)
            if changes or not self.has_value:  # What made tests fail may have been mended.
                self._void([key for key, outcome in self._outcomes.items() if outcome.value is None])
            target = identity.on_resume(before.target, target, bool(changes))
        self._note_target(target)

    def _note_target(self, target: Any) -> None:
        self.settings, before = dataclasses.replace(self.settings, target=target), self._before
        if before is None or (before.target, before.timeout) != (target, self.settings.timeout):
            self._record({"event": "target", "target": target, "timeout": labels.dump(self.settings.timeout)})

    def _stored_tests(self, vectors: Mapping[str, Params]) -> Iterator[Test]:
        live = {self._numbers.get(json.dumps(_dumped(*item))): item[1] for item in vectors.items()}
        for number, ((vector, seed, index), outcome) in enumerate(self._outcomes.items()):
            if vector in live:
                instance = None if index is None else self.settings.all_instances[index]
                yield _test(number, vector, live[vector], Test(0, 0, {}, seed, instance, index), outcome)

    def _void(self, keys: list[Key]) -> None:
        if keys:
            self._record({"event": "void", "tests": keys})

    def run(
        self, vectors: Mapping[str, Params], pairs: Sequence[Test], unit: str = "tests"
    ) -> dict[str, list[Test]]:
        """Each vector's tests on the instances and seeds of `pairs`.

        They run pair by pair, so that a call cut short has treated the vectors alike.
        """
        tests = self.run_some(vectors, ((name, pair) for pair in pairs for name in vectors), unit)
        return {name: tests[place :: len(vectors)] for place, name in enumerate(vectors)}

    def run_some(
        self, vectors: Mapping[str, Params], wanted: Iterable[tuple[str, Test]], unit: str
    ) -> list[Test]:
        """The test of each named vector on its pair."""
        numbers, tests = {name: self._number(name, params) for name, params in vectors.items()}, list[Test]()
        for name, pair in wanted:
            outcome = self._outcomes.get((numbers[name], pair.seed, pair.instance_index))
            tests.append(_test(len(tests), numbers[name], vectors[name], pair, outcome))
        if missing := sum(test.status == "pending" for test in tests):
            self._complete(tests, missing, unit)
        # Only now is it known whether the target reports its time. If so, tests without one have given up.
        if self.settings.timed and any("time" in test.metrics for test in tests):
            gave_up = Outcome.failure(NO_TIME)
            tests = [
                one if one.failed or "time" in one.metrics else one.with_outcome(gave_up) for one in tests
            ]
        # Tests that all time out have a price. Tests that all fail otherwise point to a broken target.
        is_priced = self.settings.price is not None and any(test.status == "timeout" for test in tests)
        if all(test.value is None for test in tests) and not is_priced:
            cause = printable(tests[0].error or "")
            raise TuningError(
                f"All {len(tests)} tests failed. The first, with seed {tests[0].seed}:\n{cause}"
            )
        return tests

    def _number(self, name: str, params: Params) -> int:
        if (key := json.dumps(dumped := _dumped(name, params))) not in self._numbers:
            self._record({"event": "vector", "name": name, "params": dumped[1]})
        return self._numbers[key]

    def _complete(self, tests: list[Test], missing: int, unit: str) -> None:
        done = len(tests) - missing
        try:
            with progress_bar(len(tests), unit, done=done, shown=self._runner.shown) as advance:
                for test in run_batch(self._started(), tests, self._judge):
                    self._keep(test)
                    advance(is_new := int(tests[test.number].status == "pending"))
                    tests[test.number], done = test, done + is_new
        except Outage as outage:
            self._void([_key(test) for test in tests if test.failed])
            raise Outage(
                f"{outage}\nMend the cause and run it again: these failures will not count."
            ) from None
        except KeyboardInterrupt:
            advice = "With path=, the same call would go on from here."
            if self._journal is not None:
                advice = f"They are in {self._journal.folder}. To go on, run the same call or command again."
            interruption = Interrupted(f"Stopped after {done} of {len(tests)} tests. {advice}")
            interruption.result = [test for test in tests if test.status != "pending"]
            raise interruption from None

    def _started(self) -> Executor:
        """The workers start only once a test is missing, and stay for later ones."""
        if not self._executor:
            target, workers, timeout, _ = self._runner
            options: Any = {"workers": workers, "timeout": timeout, "timed": self.settings.timed}
            opened = open_executor(target, instances=self.settings.all_instances or None, **options)
            self._executor.append(self._workers.enter_context(opened))
        return self._executor[0]

    def _judge(self, given: Outcome) -> Outcome:
        outcome = self.settings.judge(given)
        if not self.has_value:
            answers.refuse_wrong_shape(outcome)
        return outcome

    def _keep(self, test: Test) -> None:
        self._outcomes[_key(test)] = Outcome(
            test.value, test.status, test.error, test.seconds, False, test.metrics
        )
        self.has_value |= test.value is not None
        if self._journal is None:
            return
        event = {
            "event": "test",
            "vector": test.candidate,
            "seed": test.seed,
            "instance": test.instance_index,
        }
        event |= {"value": test.value, "status": test.status, "seconds": round(test.seconds, 6)}
        details = {"error": test.error, "metrics": metrics.dump(test.metrics)}
        self._journal.append(event | {key: detail for key, detail in details.items() if detail})
        if not self._has_run and test.value is not None:  # Now it shows what the target changes by running.
            self._has_run = True
            self._note_target(identity.after_running(self.settings, self._runner.target))

    def stop_workers(self) -> None:
        self._executor.clear()
        self._workers.close()

    def close(self) -> None:
        with ExitStack() as stack:
            if self._journal is not None:
                stack.callback(self._journal.close)
                if self._has_run and self._journal.writable:
                    self._note_target(identity.after_running(self.settings, self._runner.target))
            self.stop_workers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        with closing(self):
            self._workers.__exit__(*error)  # If it is an interruption, the target's own processes are killed.


def _dumped(name: str, params: Params) -> list[Any]:
    return [name, {labels.label(key): labels.dump(params[key]) for key in sorted(params, key=labels.label)}]


def _key(test: Test) -> Key:
    return test.candidate, test.seed, test.instance_index


def _test(number: int, vector: int, params: Params, pair: Test, outcome: Outcome | None) -> Test:
    ended = {name: getattr(outcome, name) for name in OUTCOME_FIELDS} if outcome else {}
    return Test(number, vector, params, pair.seed, pair.instance, pair.instance_index, "validation", **ended)
