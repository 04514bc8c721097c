"""What irace's runner and evaluator may print, and what it means for a test."""

import math
from dataclasses import dataclass, replace

from tuning._base.records import Outcome
from tuning.programs.output import as_number

_COST_IS_TIME = "With capping, the cost must be a time. To tune another cost, set capping = 0."


@dataclass(frozen=True)
class Timing:
    """How the printed times count, with `maxTime` or `capping`. They are in the runner's own unit."""

    least: float  # minMeasurableTime
    capping: bool  # The cost is then a time too, and each test has its own bound.
    digits: int  # boundDigits
    seconds: float = math.inf  # targetRunnerTimeout, which is no limit in that unit


def cost_and_time(answer: str, printed: str, timing: Timing | None) -> Outcome:
    """Read `cost` or `cost time`. `printed` quotes the answer for a message."""
    numbers = [number for word in answer.split() if (number := as_number(word)) is not None]
    if len(numbers) != len(answer.split()) or len(numbers) not in (1, 2):
        return Outcome.failure(f"{printed}, not just a cost, or a cost and a time.")
    cost, *time = numbers
    timed = _time(time[0], printed, timing) if timing and time else Outcome(0.0)
    if math.isinf(cost):
        rejection = Outcome.failure(f"{printed}. An infinite cost rejects the configuration.")
        return replace(rejection, rejects=True, metrics=timed.metrics)
    return timed if timed.value is None else replace(Outcome.of(cost), metrics=timed.metrics)


def time_alone(answer: str, printed: str, timing: Timing | None) -> Outcome:
    """Read a runner that leaves the cost, and perhaps the time, to an evaluator. The value is 0 so far."""
    if not timing or not answer:
        return Outcome(0.0)
    if (time := as_number(answer)) is None:
        return Outcome.failure(f"{printed}, not just a time. The cost is the evaluator's to print.")
    return _time(time, printed, timing)


def job_id(answer: str, printed: str) -> Outcome:
    """Read a runner that has submitted a job. The value is the job's ID so far."""
    return Outcome(int(answer)) if answer.isdecimal() else Outcome.failure(f"{printed}, not just a job's ID.")


def _time(time: float, printed: str, timing: Timing) -> Outcome:
    if not 0 <= time < math.inf:
        return Outcome.failure(f"{printed}, whose time is not a finite number from 0 up.")
    return Outcome(0.0, metrics={"time": max(time, timing.least)})


def under(timing: Timing, limit: float, outcome: Outcome) -> Outcome:
    """An outcome that has a cost, under the rules of `maxTime` and `capping`."""
    cost = outcome.value
    assert cost is not None
    if not timing.capping:
        if "time" in outcome.metrics:
            return outcome
        return replace(
            outcome, value=None, status="failed", error="No time was printed, which maxTime needs."
        )
    value = max(cost, timing.least)
    time = outcome.metrics.get("time", min(value, limit))
    outcome = replace(outcome, value=value, metrics=outcome.metrics | {"time": time, "cost": cost})
    found = f"The cost is {cost:g} and the time {time:g}, with a limit of {limit:g}."
    if cost < 0:
        return replace(outcome, value=None, status="failed", error=f"{found} {_COST_IS_TIME}")
    if max(cost, time) >= limit:
        cause = f"The run did not finish. {found} {_COST_IS_TIME}"
        return replace(outcome, value=None, status="timeout", error=cause)
    return outcome
