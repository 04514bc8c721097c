"""A search's budget as the axis of the anytime curves, and in words."""

import math

import numpy as np

from tuning._base.text import duration, show
from tuning.core.budget import Budget
from tuning.core.history import History

_CURVE_SPAN = 16  # a curve starts at the budget divided by this


def times(budget: Budget) -> list[str]:
    """The names of the times that are limited."""
    return [name for name in ("wall_time", "compute_time") if getattr(budget, name) < math.inf]


def axis(budget: Budget) -> str:
    """The field of the budget over which the curves run."""
    return [*times(budget), "tests"][0]


def marks(budget: Budget, count: int) -> list[float]:
    """The places on that axis at which incumbents are scored."""
    end = getattr(budget, axis(budget))
    if not budget.has_time:
        return sorted({round(mark) for mark in np.geomspace(end, max(1, end / _CURVE_SPAN), count).tolist()})
    exact = np.geomspace(end, end / _CURVE_SPAN, count).tolist()
    return sorted({*exact[:1], *(min(float(f"{mark:.3g}"), end) for mark in exact[1:])})


# `reported` says that the target gives its tests' times, in a unit of its own.


def title(name: str, reported: bool) -> str:
    """A field of the budget as the heading of a column or an axis."""
    unit = "reported" if reported and name == "compute_time" else "s"
    return "Tests" if name == "tests" else f"{name.replace('_', ' ').capitalize()} ({unit})"


def words(budget: Budget, reported: bool) -> str:
    """Such as `500 tests or 8 h of wall time`."""
    tests = [f"{budget.tests} tests"] * ("budget" in budget.keywords())
    return " or ".join([*tests, *(_time_of(name, budget, reported) for name in times(budget))])


def progress(history: History) -> str:
    """Such as `120 tests, 45 s of 8 h of wall time`."""
    budget, spent, reported = history.stage.budget, history.spent, history.times.are_reported
    of = f" of {budget.tests}" * ("budget" in budget.keywords())
    used = (
        f"{_amount(name, spent, reported)} of {_time_of(name, budget, reported)}" for name in times(budget)
    )
    return ", ".join([f"{spent.tests - len(history.tests.pending)}{of} tests", *used])


def _time_of(name: str, budget: Budget, reported: bool) -> str:
    return f"{_amount(name, budget, reported)} of {name.replace('_', ' ')}"


def _amount(name: str, budget: Budget, reported: bool) -> str:
    amount = getattr(budget, name)
    return f"{show(amount)} units" if reported and name == "compute_time" else duration(amount)
