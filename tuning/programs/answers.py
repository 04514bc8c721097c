"""From what a program printed to its outcome.

Only the study knows which metric is the objective. So an outcome with named metrics has an `error` even if
its status is "ok": it holds what the user needs to know should the objective be missing.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tuning._base.records import Outcome
from tuning.programs.output import LAST_NUMBER, Capture, no_match

_FOR_SMAC = (
    "The program printed the result line of a wrapper for SMAC, ParamILS or AClib, whose last number need "
    "not be its value. Tune its scenario with `evotune smac`, or give an `output` pattern for the value."
)


def named(stdout: Capture, patterns: Mapping[str, re.Pattern[str]], seconds: float, timed: bool) -> Outcome:
    """The outcome by a pattern for each metric. If it is `timed`, the value is its time."""
    readings = stdout.readings()
    found = {
        name: readings[pattern].number if pattern in readings else no_match(pattern)
        for name, pattern in patterns.items()
    }
    numbers = {name: number for name, number in found.items() if not isinstance(number, str)}
    problems = "\n".join(f"For {name!r}: {why}" for name, why in found.items() if isinstance(why, str))
    if not numbers or (timed and "time" in patterns and numbers.get("time", -1) < 0):
        return replace(Outcome.failure(problems or "The program's time is below 0."), metrics=numbers)
    metrics = {name: numbers.get(name, math.nan) for name in patterns}
    return _with_metrics(metrics, numbers.get("time", seconds) if timed else None, problems)


def plain(stdout: Capture, seconds: float, timed: bool) -> Outcome:
    """The outcome by a single pattern or, without one, by the last line of JSON and the last number."""
    line, value = stdout.json(), stdout.value(seconds)
    entries: dict[str, Any] = {} if isinstance(line, str) else line
    # Text describes a run and measures nothing, but it must not hide that the value is no number.
    metrics = {name: one for name, one in entries.items() if name == "value" or not isinstance(one, str)}
    if timed:
        metrics.pop("time", None)  # The measured time counts, by which the run is also stopped.
        for reading in stdout.readings().values():
            if isinstance(reading.number, float):  # A pattern such as SOLVED holds none.
                metrics["value"] = reading.number
    elif "value" in metrics:
        return _with_metrics(metrics, None)
    elif (last := stdout.readings().get(LAST_NUMBER)) and last.in_result_line:
        return replace(Outcome.failure(_FOR_SMAC), has_wrong_shape=True)
    elif line and last and last.in_braces:
        if isinstance(line, str):
            return Outcome.failure(line)
        # Of several numbers in the line, the last is no likelier to be the objective than any other.
        numbers = [one for one in metrics.values() if not isinstance(one, bool)]
        is_single = len(numbers) == 1 and isinstance(numbers[0], int | float)
        return _with_metrics(metrics, Outcome.of(numbers[0]).value if is_single else None)
    if metrics:
        return (
            _with_metrics(metrics, None, value) if isinstance(value, str) else _with_metrics(metrics, value)
        )
    return Outcome.failure(value) if isinstance(value, str) else Outcome(value)


def _with_metrics(metrics: Mapping[str, Any], value: float | None, problems: str = "") -> Outcome:
    outcome = Outcome.of(metrics)
    if outcome.status != "ok":  # There are too many metrics.
        return outcome if value is None else Outcome(value)
    return replace(outcome, value=outcome.value if value is None else value, error=problems)
