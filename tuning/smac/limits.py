"""SMAC's objective, cutoff and budgets, as settings of a study."""

import math
import re
from typing import Any

from tuning._base.errors import TuningError
from tuning._base.text import brief
from tuning.programs.output import as_number
from tuning.scenarios.assignments import Assignment, Given

UNLIMITED = 2**31 - 1  # SMAC2 writes this for a limit that is not set

_BUDGETS = {"runcount_limit": "budget", "cputime_limit": "compute_time", "wallclock_limit": "wall_time"}
_QUANTILES = {"median": 0.5, "q90": 0.9}
_MEAN = re.compile(r"(?:mean|avg|par)(\d{1,9})?")  # with the factor on the cutoff that a timeout costs
_USUAL_FACTOR = 10


def read_limits(given: Given, notes: list[str]) -> dict[str, Any]:
    """The keywords of `tune` on what is tuned and for how long. Remarks are added to `notes`."""
    cutoff = limit(given["cutoff_time"])
    settings: dict[str, Any] = {keyword: limit(given[key]) for key, keyword in _BUDGETS.items()}
    if not any(settings.values()):
        raise TuningError(
            f"{given['runcount_limit'].place}: set runcount_limit, cputime_limit or wallclock_limit as the "
            "budget."
        )
    settings |= {"budget": settings["budget"] and given["runcount_limit"].whole(), "timeout": cutoff}
    if given["inter_obj"] and _word(given["inter_obj"]) != "mean":
        raise TuningError(
            f"{given['inter_obj'].place}: only MEAN is supported. Put a penalty in overall_obj."
        )
    overall = _word(given["overall_obj"]) if given["overall_obj"] else f"par{_USUAL_FACTOR}"
    if overall in _QUANTILES:
        settings["utility"], factor = _QUANTILES[overall], _USUAL_FACTOR
    elif not (mean := _MEAN.fullmatch(overall)) or not (factor := int(mean[1] or 1)):
        raise TuningError(
            f"{given['overall_obj'].place}: {brief(overall)} is not supported. Give mean, a penalised mean "
            "such as mean10 or PAR2, median or q90."
        )
    crash = given["cost_for_crash"]
    if not _is_timed(given, cutoff, notes):
        return settings | ({"penalty": _cost(crash)} if crash else {})
    if cutoff is None:
        raise TuningError(f"{given['cutoff_time'].place}: to tune the runtime, set cutoff_time in seconds.")
    if crash:
        notes.append(f"{crash.place}: not used, since a crash counts as a timeout when runtime is tuned.")
    capping = given["adaptive_capping"].flag(default=True)
    return settings | {"objective": "time", "penalty": factor * cutoff, "capping": capping}


def limit(assignment: Assignment) -> float | None:
    """A number above 0, or None for no limit."""
    if not assignment or _word(assignment) in ("max", "inf", "infinity", "none"):
        return None
    if not (number := assignment.number()):
        raise TuningError(f"{assignment.place}: give a number above 0, or leave the key out for no limit.")
    return None if number >= UNLIMITED else number


def cutoff_length(assignment: Assignment) -> int:
    """Wrappers parse it as an integer, so `max` is passed as SMAC2 does."""
    if not assignment or _word(assignment) == "max":
        return UNLIMITED
    return -1 if _word(assignment) == "-1" else assignment.whole()


def _is_timed(given: Given, cutoff: float | None, notes: list[str]) -> bool:
    objective = given["run_obj"]
    if not objective and cutoff:  # as in GPS, which tunes nothing else
        notes.append("run_obj is not set, so the runtime is tuned. To tune the cost, set run_obj = quality.")
        return True
    if not objective:
        raise TuningError(f"{objective.place}: set run_obj to runtime or quality.")
    if (word := _word(objective)) not in ("runtime", "quality"):
        raise TuningError(
            f"{objective.place}: {brief(word)} is not supported. Give runtime or quality. To tune another "
            "figure, have the wrapper report it as the quality."
        )
    return word == "runtime"


def _cost(assignment: Assignment) -> float:
    if (cost := as_number(_word(assignment))) is None or not math.isfinite(cost):
        raise TuningError(f"{assignment.place}: give a finite number, not {brief(_word(assignment))}.")
    return cost


def _word(assignment: Assignment) -> str:
    return str(assignment.one()).lower()
