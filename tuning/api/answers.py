"""From what a test gave to the event that records it, or to the error that stops the study."""

import dataclasses
import math
import time
from collections.abc import Mapping
from typing import Any

from tuning._base import metrics as named
from tuning._base.errors import Outage, TuningError
from tuning._base.records import Outcome, Test
from tuning._base.text import printable
from tuning.core.history import Event, History

MIXED_TIMES = (
    "The target has reported a 'time', but the search went by the clock, since its tests gave none. Report a "
    "time in every test, such as math.inf for a run that gives up, or in none. Then start a new study."
)


def told(history: History, test: Test, answer: Any, seconds: float) -> Outcome:
    """Judge what the user tells a study. When time is tuned, a plain number is the test's time."""
    outcome, limit = Outcome.of(answer, seconds), test.limit or math.inf
    is_named = isinstance(answer, Mapping)
    if isinstance(answer, TimeoutError) or (outcome.value is None and not is_named and seconds >= limit):
        return dataclasses.replace(outcome, status="timeout")
    if is_named or outcome.value is not None:
        return history.settings.aim.told(answer if is_named else outcome.value, seconds, limit)
    return outcome


def refuse_wrong_shape(outcome: Outcome) -> None:
    """Until a test has worked, an answer of the wrong shape is a mistake that every test would repeat."""
    if outcome.has_wrong_shape:
        raise TuningError(printable(outcome.error or ""))


def result_event(history: History, test: Test, outcome: Outcome) -> Event:
    """`test` has the limit with which it was handed out."""
    settings, is_charged = history.settings, history.stage.budget.compute_time < math.inf
    outcome = settings.judge(outcome, history.timing.reports_time, also=["time"] if is_charged else [])
    if not history.has_value:
        refuse_wrong_shape(outcome)
    metrics, timeout = outcome.metrics, settings.cutoff
    time_counts = is_charged or "time" in settings.needed
    is_mixed = time_counts and bool(history.timing.clocked) and "time" in metrics
    if is_mixed and history.stage.closing:
        raise TuningError(MIXED_TIMES)
    reached = max(test.limit or timeout, metrics.get("time", 0))
    gives_bound = settings.aim.cut_gives_bound
    # A target that reports a timeout has run out of its own time, not the study's.
    is_cut = outcome.status == "timeout" and reached < timeout and (gives_bound or not outcome.is_reported)
    event = {"event": "result", "test": test.number, "value": outcome.value, "status": outcome.status}
    if is_cut and (gives_bound or test.phase == "validation"):
        event["status"] = "capped"
    elif is_cut:
        event["error"] = (
            "The test was stopped before its timeout, because it took too much of the study's time.\n"
            f"Its limit was {reached:.3g}."
        )
    elif outcome.value is None:
        event |= {"error": outcome.error, "rejects": outcome.rejects}
    if is_mixed:
        event["fails_clocked"] = True
    if metrics:
        event["metrics"] = named.dump(metrics)
    if test.limit != history.tests[test.number].limit:
        event["limit"] = test.limit
    return event | {"seconds": round(outcome.seconds, 6), "started": round(time.time() - outcome.seconds, 6)}


def halting_error(history: History, is_stored: bool) -> TuningError:
    """Why the study stops, where tests have failed through no fault of their vectors."""
    failed = [history.tests[number] for number in sorted(history.tests.outage)]
    if history.successes:
        test = next(test for test in reversed(failed) if test.number in history.streaks.checks)
        reason = f"{len(failed)} of its latest tests failed, among them one that had worked before"
    else:
        test = min(failed, key=lambda test: not test.failed)
        fate = "failed" if all(one.failed for one in failed) else "failed or were capped"
        reason = f"all of its {history.spent.tests} tests {fate}"
    advice = (
        "A study with path= can be resumed once the cause is mended."
        if not is_stored
        else "Mend the cause and run it again: these failures will not count."
    )
    where = "" if test.instance_index is None else f", instance {test.instance!r}"
    return (Outage if history.successes else TuningError)(
        f"The study stops because {reason}. {advice}\n"
        f"With {test.params}, seed {test.seed}{where}:\n{printable(test.error or '')}"
    )
