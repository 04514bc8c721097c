"""What a study aims for: objectives to make as good as possible, and requirements to meet.

The second half checks the keywords that name them: objective, maximize, penalty and require.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.text import figure, show
from tuning.programs import Command

PROGRAM_METRICS = ("wall_time", "cpu_time", "memory")  # measured for every program, unasked
_MOST_OBJECTIVES, _MOST_REQUIREMENTS = 4, 10


class Objective(NamedTuple):
    name: str  # of a metric
    maximize: bool = False
    penalty: float | None = None  # what a failed test counts as


class Requirement(NamedTuple):
    """Bounds on a metric's mean. None leaves that side open."""

    name: str
    low: float | None
    high: float | None

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def violation(self, means: np.ndarray) -> np.ndarray:
        """How far each mean lies outside the bounds; negative within them."""
        low, high = self.bounds
        return np.maximum(low - means, means - high)

    def must_always_hold(self, lowest: float, highest: float) -> bool:
        """Whether a bound is the metric's extreme value, so that no test can make up for one that misses."""
        return self.low == highest or self.high == lowest

    def __str__(self) -> str:
        low, high = map(figure, self.bounds)
        if self.low is not None and self.high is not None:
            return f"mean {show(self.name)} from {low} to {high}"
        return f"mean {show(self.name)} {f'at most {high}' if self.low is None else f'at least {low}'}"


def lowest_of(metric: str) -> float:
    """The lowest value that a metric can have."""
    return 0.0 if metric in ("time", *PROGRAM_METRICS) else -math.inf


def measures_time(measure: object, maximize: bool) -> bool:
    """Whether a command's `measure` implies that time is tuned."""
    return measure in ("time", "cpu") and not maximize


def objectives_of(objective: Any, maximize: Any, penalty: Any, target: Any) -> tuple[Objective, ...]:
    """A command that measures its time implies "time"."""
    names = _names("objective", "value" if objective is None else objective)
    if not 1 <= len(names) <= _MOST_OBJECTIVES:
        raise TuningError(f"objective takes 1 to {_MOST_OBJECTIVES} names of metrics, not {len(names)}.")
    if isinstance(maximize, str | list | tuple):
        raised = _names("maximize", maximize)
    else:
        raised = names if checks.flag("maximize", maximize) else []
    if names == ["value"] and measures_time(getattr(target, "measure", None), bool(raised)):
        names = ["time"]
    if "time" in names and "time" in raised:
        remedy = "" if len(names) == 1 else " List the objectives to maximize, as in maximize=['quality']."
        raise TuningError(
            f"objective='time' looks for the fastest vector, so it does not go with maximize.{remedy}"
        )
    if not isinstance(penalty, Mapping):
        if penalty is not None and len(names) > 1:
            raise TuningError(
                f"With several objectives, penalty is a dict such as {dict.fromkeys(names, penalty)}."
            )
        penalty = {} if penalty is None else {names[0]: penalty}
    for keyword, given in (("maximize", raised), ("penalty", penalty)):
        if unknown := [name for name in given if name not in names]:
            hint = checks.suggestion(unknown[0], names)
            raise TuningError(f"{keyword} names {unknown[0]!r}, which is no objective. {hint}")
    if penalty and (unpriced := [name for name in names if name not in penalty]):
        raise TuningError(f"penalty needs a value for every objective, but has none for {unpriced[0]!r}.")
    prices = {name: checks.number("penalty", price) for name, price in penalty.items()}
    return tuple(Objective(name, name in raised, prices.get(name)) for name in names)


def _names(keyword: str, given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) and name for name in names):
        raise TuningError(f"{keyword} must be a metric's name or a list of names, not {given!r:.100}.")
    if len(set(names)) < len(names):
        raise TuningError(f"{keyword} has a name twice: {given!r:.100}.")
    return list(names)


def only_objective_of(caller: str, objective: Any, maximize: Any, penalty: Any, target: Any) -> Objective:
    first, *others = objectives_of(objective, maximize, penalty, target)
    if others:
        raise TuningError(f"{caller} takes one objective, not {objective!r:.100}.")
    check_metrics(target, [first.name])
    return first


def requirements_of(keyword: str, require: Any) -> tuple[Requirement, ...]:
    example = 'such as {"memory": (None, 2e9)}'
    if require is None:
        return ()
    if not isinstance(require, Mapping):
        raise TuningError(
            f"{keyword} must be a dict from metrics to bounds, {example}, not {require!r:.100}."
        )
    if len(require) > _MOST_REQUIREMENTS:
        raise TuningError(f"require takes at most {_MOST_REQUIREMENTS} metrics, not {len(require)}.")
    requirements = []
    for name in _names("A key of require", list(require)):
        where, bounds = f"require[{name!r}]", require[name]
        if not isinstance(bounds, list | tuple) or len(bounds) != 2:
            raise TuningError(f"{where} must be a lowest and a highest mean, {example}, not {bounds!r:.100}.")
        low, high = (
            None if bound in (None, open_end) else checks.number(f"A bound of {where}", bound)
            for bound, open_end in zip(bounds, (-math.inf, math.inf), strict=True)
        )
        if low is None and high is None:
            raise TuningError(f"{where} bounds nothing. Give a lowest or a highest mean, {example}.")
        if low is not None and high is not None and low > high:
            raise TuningError(f"{where} has its lowest mean, {low:g}, above its highest, {high:g}.")
        requirements.append(Requirement(name, low, high))
    return tuple(requirements)


def check_metrics(target: Any, needed: Sequence[str]) -> None:
    """A command's patterns name all that it can give, so no test need fail for want of another metric."""
    if type(target) is not Command or target.output is None:
        return
    own = list(target.output) if isinstance(target.output, Mapping) else ["value"]
    known = list(dict.fromkeys([*own, "time", *PROGRAM_METRICS]))
    for name in needed:
        if name in known or (name == "value" and target.measure != "output"):
            continue
        if name == "value":
            raise TuningError(
                f"Name the metric to tune as the objective. The command gives {', '.join(known)}."
            )
        hint = (
            "Give a list of names, or repeat --objective." if "," in name else checks.suggestion(name, known)
        )
        raise TuningError(
            f"The command gives no metric {name!r}: its output has no pattern of that name. {hint}"
        )
