"""A search's budget as the axis of the anytime curves, and in words."""

import math

import numpy as np

from tuning.core.budget import Budget
from tuning.core.history import History
from tuning.results import summary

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


def title(name: str, reported: bool) -> str:
    """A field of the budget as a heading. Times that the target has `reported` are in its own unit."""
    unit = "reported" if reported and name == "compute_time" else "s"
    return "Tests" if name == "tests" else f"{name.replace('_', ' ').capitalize()} ({unit})"


def progress(history: History) -> str:
    """Such as `120 tests, 45 s of 8 h of wall time`."""
    budget, spent, reported = history.stage.budget, history.spent, history.times.are_reported
    of = f" of {budget.tests}" if "budget" in budget.keywords() else ""
    parts = [f"{spent.tests - len(history.tests.pending)}{of} tests"]
    for name in times(budget):
        used, total = (summary.time(name, getattr(one, name), reported) for one in (spent, budget))
        parts.append(f"{used} of {total} of {name.replace('_', ' ')}")
    return ", ".join(parts)
