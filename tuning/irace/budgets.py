"""irace's budgets and bounds, as settings of a study."""

import bisect
import math
from typing import Any, NamedTuple

from tuning._base.errors import TuningError
from tuning.api.arguments import Call
from tuning.irace.answers import Timing
from tuning.scenarios.assignments import Given
from tuning.scenarios.scenario import of_study
from tuning.space import Space, numerals
from tuning.space.rules import OPERATORS

_MIN_MEASURABLE_TIME = 0.01  # irace's default
_FEWEST_BOUNDS = 20  # runs of full length that maxTime must hold, for a search, a final race and validation
_LARGEST_MINIMUM = 2**17  # runs; no tuner needs more for its first contest


class Limits(NamedTuple):
    settings: dict[str, Any]  # of `tune`
    bound: float  # for the runner; 0 if there is none
    timing: Timing | None


def read_limits(given: Given, notes: list[str]) -> Limits:
    """What the keys on runs and time ask for. Whatever a user should know is added to `notes`."""
    runs, time, bound = given["maxExperiments"].whole(), given["maxTime"].number(), given["boundMax"].number()
    if not (runs or time or given["minExperiments"].whole()):
        raise TuningError(f"{given['maxExperiments'].place}: set maxExperiments or maxTime as the budget.")
    if time and given["minExperiments"].whole():
        raise TuningError(
            f"{given['minExperiments'].place}: maxTime may allow fewer runs. Set one of the two."
        )
    capping = given["capping"].flag() if given["capping"] else bool(time and bound)
    seconds = given["targetRunnerTimeout"].number() or None
    settings: dict[str, Any] = {"budget": runs or None, "timeout": seconds}
    idle = [key for key, off in (("boundPar", 1), ("boundDigits", 0)) if given[key].number(off) != off]
    if idle and not capping:
        notes.append(f"Not used without capping, as in irace: {', '.join(idle)}.")
    if not time and not capping:
        return Limits(settings, bound, None)

    least = given["minMeasurableTime"].number(_MIN_MEASURABLE_TIME)
    timing = Timing(least, capping, given["boundDigits"].whole(), seconds or math.inf)
    settings |= {"compute_time": time or None, "timeout": None}
    fits = not time or bound * _FEWEST_BOUNDS <= time
    if not capping:
        if bound and fits:  # irace lets a run pass its bound by this much.
            settings["timeout"] = bound + least
        return Limits(settings, bound, timing)

    if not bound:
        raise TuningError(f"{given['capping'].place}: it needs boundMax, the longest that a run may take.")
    if (factor := given["boundPar"].number(1)) < 1:
        raise TuningError(f"{given['boundPar'].place}: it must be 1 or more, not {factor:g}.")
    if not given["capping"]:
        notes.append(
            "As in irace, maxTime with boundMax turns capping on, which takes the cost for a time. "
            "If it is none, set capping = 0."
        )
    if not fits and (lower := float(OPERATORS["ceiling"](time / _FEWEST_BOUNDS, timing.digits))) < bound:
        bound = lower
        notes.append(
            f"boundMax is lowered to {numerals.plain(bound)}, so that maxTime holds about {_FEWEST_BOUNDS} "
            f"such runs. To extend this study later, pass --bound-max {numerals.plain(bound)} too."
        )
    settings |= {"objective": "time", "timeout": bound, "penalty": factor * bound}
    return Limits(settings, bound, timing)


def raised(least: int, space: Space, settings: dict[str, Any]) -> int:
    """The smallest budget from `least` on with which a study can start."""

    def suffices(budget: int) -> bool:
        try:
            Call.of(space, **of_study(settings | {"budget": budget})).check_budget()
        except TuningError:
            return False
        return True

    # If no budget helps, the study itself will name the cause.
    if suffices(least) or not suffices(_LARGEST_MINIMUM):
        return least
    return least + bisect.bisect(range(least, _LARGEST_MINIMUM), False, key=suffices)
