"""`tune`: a study whose tests go to an executor."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from os import PathLike
from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.errors import Interrupted, TuningError
from tuning._base.numerics import shielded
from tuning._base.progress import progress_bar
from tuning._base.text import assignments, counted
from tuning.api.arguments import Call
from tuning.api.dispatch import Dispatcher
from tuning.api.result import Result, load
from tuning.api.study import Study
from tuning.core import scores
from tuning.core.budget import Budget
from tuning.core.history import History
from tuning.execution import Target, check_settings, open_executor
from tuning.planning.protocols import Estimator, Tuner
from tuning.results.summary import aim_of, quantity
from tuning.space import Space
from tuning.storage.journal import exists
from tuning.storage.reruns import Runner, TargetCheck
from tuning.storage.resuming import changes_to

_LONG = 500  # tests, from which a stored study keeps its model, since fitting it again would take a while


class _RunningStudy(Study):
    """It has workers, so a resume can check the target by running stored tests again."""

    def __init__(self, space: Space, workers: Any, progress: bool, **keywords: Any) -> None:
        self._opened, self._errors = self.clock(), np.geterr()
        with shielded():
            call = Call.of(space, **keywords | {"timeout": keywords["timeout"] or math.inf})
            call.check_target(workers)
            self.runner = Runner(call.target, workers, keywords["timeout"], progress)
            self._open(call)

    def _check_target(self, is_finished: bool) -> TargetCheck:
        with np.errstate(**self._errors):
            return changes_to(self.history, self._call.settings, self.runner, is_finished)


@checks.spellchecked
def tune(
    target: Target,
    space: Space,
    *,
    budget: int | None = None,
    wall_time: float | str | timedelta | None = None,
    compute_time: float | str | timedelta | None = None,
    seed: int | None = None,
    tuner: Tuner | None = None,
    estimator: Estimator | None = None,
    objective: str | Sequence[str] | None = None,
    require: Mapping[str, Sequence[float | None]] | None = None,
    capping: bool = True,
    maximize: bool | Sequence[str] = False,
    defaults: Mapping[str, Any] | None = None,
    start: Any = None,
    earlier: Any = None,
    instances: Any = None,
    test_instances: Any = None,
    deterministic: bool = False,
    validation: int | None = None,
    utility: str | float = "mean",
    penalty: float | Mapping[str, float] | None = None,
    workers: Any = 1,
    reproducible: bool | None = None,
    lookahead: int | None = None,
    timeout: float | None = None,
    goal: float | None = None,
    callback: Callable[[Result], Any] | None = None,
    finish: bool = False,
    path: str | PathLike[str] | None = None,
    accept_changed_target: bool = False,
    progress: bool = True,
) -> Result:
    """Find the vector of `space` for which `target(params, seed[, instance])` is best, within a budget.

    The target runs your algorithm once, which is one *test*, and returns a number or a dict of numbers.
    Lower is better, unless `maximize`. Print the result for the winner, its gain and what to do next.

    budget, wall_time, compute_time: tests in all; the time until the end; the sum of the tests' times.
    seed: the same call with the same seed gives the same tests.
    defaults: a vector to beat. `start` has vectors to test first, and `earlier` tests to learn from.
    instances, test_instances: the problems to tune on, and those on which to measure the winner.
    objective, require: the metrics to tune, such as "time"; bounds on others, as {"name": (low, high)}.
    utility: "mean", "geometric", "median" or a quantile. `penalty` is what a failed test counts as.
    workers, timeout: how many tests run at once, or a Dask client; the seconds that one may take.
    path: a folder that stores every test. The same call then resumes, and a larger budget extends.

    docs/reference/python.md has all keywords. Ctrl-C raises `Interrupted`, whose `result` has the tests.
    """
    keywords = dict(locals())
    check_settings(workers, timeout)
    try:
        study = _RunningStudy(**keywords)
    except KeyboardInterrupt:
        if path is None or not exists(path):
            raise
        raise _interruption(load(path)) from None
    with study:
        try:
            _run(study, *study.runner)
        except KeyboardInterrupt:
            raise _interruption(study.result()) from None
        except TuningError as error:
            error.result = error.result or study.result()
            raise
        result = study.result()
    if result.path is not None and result.estimate is not None and len(result.tests) >= _LONG:
        result.keep_findings()
    return result


def _run(study: Study, target: Target, workers: Any, timeout: float | None, shown: bool) -> None:
    history, started = study.history, time.monotonic()
    if history.stage.finished:
        return
    settings, budget = history.settings, history.stage.budget
    options: Any = {"timeout": timeout, "timed": settings.timed, "apart": study.is_apart}
    counted = None if budget.has_time else budget.tests
    resumed_at = history.done._replace(wall_time=study.elapsed)
    with (
        open_executor(
            target, instances=settings.all_instances or None, workers=workers, **options
        ) as executor,
        _noting_time(study),
        progress_bar(
            counted,
            done=history.done.tests,
            shown=shown,
            outlook=lambda: _outlook(study, resumed_at),
        ) as advance,
    ):
        study.set_gate(executor.full_size)
        study.note_time(workers=executor.size)  # for the live page, until results tell it
        dispatcher = Dispatcher(
            study, executor, started, lambda: advance(0, _incumbent(history) if shown else None), advance
        )
        if workers == 1:
            dispatcher.run_alone()
        else:
            dispatcher.run()


@contextmanager
def _noting_time(study: Study) -> Iterator[None]:
    """Under a wall time, store the clock a thousand times in all, and at most twice a second."""
    interval, ended = max(0.5, study.history.stage.budget.wall_time / 1_000), threading.Event()

    def keep_noting() -> None:
        with suppress(TuningError):  # The study's next record meets the same trouble, and reports it.
            while not ended.wait(interval):
                study.note_time()

    if interval < threading.TIMEOUT_MAX:
        threading.Thread(target=keep_noting, name="evotune-clock", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _outlook(study: Study, resumed_at: Budget) -> tuple[float, float]:
    """The share that is spent of the budget that will run out first, and the seconds until then."""
    history, stage = study.history, study.history.stage
    spent = history.done._replace(wall_time=study.elapsed)
    budget = stage.budget._replace(tests=stage.end)
    return min(1.0, budget.share(spent)), budget.time_left(spent, resumed_at)


def _incumbent(history: History) -> str:
    if history.incumbent is None:
        return ""
    candidate = history.candidates[history.incumbent]
    if not candidate.works:
        return ""
    with shielded():
        utility = history.settings.value(float(scores.observed(history.observations, [history.incumbent])[0]))
    failed = f" ({candidate.failures} failed)" if candidate.failures else ""
    aim, count = aim_of(history.settings), len(candidate.losses)
    tests = counted(count)
    if history.settings.has_trade_offs:
        aim = quantity(history.settings)
    return f"Best so far, with a {aim} of {utility:.4g} in {tests}{failed}: {assignments(candidate.params)}"


def _interruption(result: Result) -> Interrupted:
    advice = (
        "They are in this exception's `result`; at a prompt that is sys.last_value.result. "
        "A study with path= can also be resumed."
        if result.path is None
        else f"They are stored in {result.path}. To go on, run the same call or command again. "
        "To end the study now with a validated winner, add finish=True, or run `evotune finish`."
    )
    of = "" if result.budget is None else f" of {result.budget}"
    interruption = Interrupted(f"Stopped after {len(result.tests)}{of} tests. {advice}")
    interruption.result = result
    return interruption
