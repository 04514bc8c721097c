"""`area`: one value for a whole convergence curve, by which to tune for anytime performance."""

from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.metrics import as_pairs


def area(curve: Any, budget: float, low: float, high: float) -> float:
    """The area over a convergence curve of (evaluations, value) pairs, from 0 to 1. Higher is better.

    Each of the first `budget` evaluations scores the lowest value so far on a log scale: 0 at `high` or
    above, and 1 at `low` or below. The area is the mean score. Tune it with `maximize=True`.
    """
    budget, low, high = (
        checks.number("budget", budget),
        checks.number("low", low),
        checks.number("high", high),
    )
    if budget < 1:
        raise TuningError(f"budget must be at least one evaluation, not {budget:g}.")
    if not 0 < low < high:
        raise TuningError(
            f"A log scale needs 0 < low < high, such as 1e-8 and 1e2, not {low:g} and {high:g}."
        )
    given = list(curve) if np.iterable(curve) else [curve]
    if given and np.shape(given[0]) != (2,):
        raise TuningError(f"curve must hold pairs of evaluations and a value, not {given[0]!r:.100}.")
    spent, values = as_pairs(given).T
    scores = np.log(high / np.minimum.accumulate(values).clip(low, high)) / np.log(high / low)
    lengths = np.diff(np.append(spent.clip(1, budget + 1), budget + 1))
    return float(np.clip(scores @ lengths / budget, 0, 1))
