"""A history seen through one metric, so that all which works on a study's values works on any metric."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tuning._base.records import Test
from tuning.core.candidate import Candidate
from tuning.core.history import History
from tuning.core.settings import Settings


def on(history: History, metric: str, maximize: bool | None = None) -> History:
    """`history` as if the metric were its only objective, and each test's value that metric."""
    if (key := f"view {maximize} {metric}") not in history.cache:
        history.cache[key] = _View(history, history.settings.on(metric, maximize))
    history.cache[key].catch_up()
    return history.cache[key]


def weighted(history: History, losses: Callable[[History], np.ndarray]) -> np.ndarray:
    """The `losses` of each needed metric, combined by the study's weights."""
    if history.weights is None:
        return losses(history)
    return history.weights.combine(
        history.settings, [losses(on(history, name)) for name in history.settings.needed]
    )


def project(settings: Settings, metric: str, test: Test) -> Test:
    """The test with the metric as its value.

    A failure counts against the objectives. Of any other metric it says nothing, like a test that is skipped.
    """
    if metric == settings.objective or test.status == "pending":
        return test
    value = settings.measure(test, metric)
    is_silent = value is None and all(metric != objective.name for objective in settings.objectives)
    return dataclasses.replace(test, value=value, status="skipped" if is_silent else test.status)


class _View(History):
    """It has its own values and losses. Everything else is read from the history behind it."""

    def __init__(self, history: History, settings: Settings) -> None:
        self._history, self.settings, self._taken = history, settings, 0
        self.tests = _Projected(history.tests, self._project)  # type: ignore[assignment]
        self.candidates, self.seen, self.failures = [], [], 0
        self.lowest, self.highest = math.inf, -math.inf
        self.weights, self.cache = None, {}

    def __getattr__(self, name: str) -> Any:
        if name == "_history":  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self._history, name)

    def _project(self, test: Test) -> Test:
        return project(self._history.settings, self.settings.objective, test)

    def latest(self, number: int) -> Test:
        return self._project(self._history.latest(number))

    def catch_up(self) -> None:
        history = self._history
        for one in history.candidates[len(self.candidates) :]:
            capped = one.capped if self.settings.timed else {}
            self.candidates.append(Candidate(one.params, one.space, one.tests, capped=capped))
        for number in history.seen[self._taken :]:
            test = self.tests[number]
            candidate = self.candidates[test.candidate]
            candidate.rejected = history.candidates[test.candidate].rejected
            if test.status == "skipped":
                continue
            self.seen.append(number)
            loss = self.loss(test.limit if test.status == "capped" else test.value)
            candidate.losses[history.origins[number][1]] = loss
            candidate.failures += test.failed
            self.failures += test.failed
            if test.value is not None:
                self.lowest, self.highest = min(self.lowest, loss), max(self.highest, loss)
        self._taken = len(history.seen)


class _Projected(Sequence[Test]):
    def __init__(self, tests: list[Test], project: Callable[[Test], Test]) -> None:
        self._tests, self._project = tests, project

    def __len__(self) -> int:
        return len(self._tests)

    def __getitem__(self, number: Any) -> Any:
        return self._project(self._tests[number])
