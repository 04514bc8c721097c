"""Weights that turn several objectives and requirements into one loss, by which contests are ranked.

So a tuner that knows only one objective can still search a front. The study changes the weights as the budget
is spent: first it weighs all objectives alike, and then it moves out to the best of each in turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuning.core.settings import Settings
from tuning.models import pareto

_EXACT_PENALTY = 10  # times as much as an objective, for each range by which a requirement is missed


class Weights(NamedTuple):
    """As the journal's event of that name holds them."""

    turn: int  # a place in `turns`
    results: int  # that the search had seen when the scale was set
    ideal: list[float]  # a loss for each objective
    ranges: list[float]  # for each of `Settings.needed`

    def combine(self, settings: Settings, losses: Sequence[np.ndarray]) -> np.ndarray:
        """One array of losses from one for each of `settings.needed`."""
        count, stacked = len(settings.objectives), np.stack(losses, axis=-1)
        weights = turns(count)[self.turn]
        is_infinite = np.isinf(stacked[..., 0])  # for a vector without a test
        stacked[is_infinite] = 0.0
        combined = pareto.chebyshev((stacked[..., :count] - self.ideal) / self.ranges[:count], weights)
        for requirement in settings.requirements:
            column = settings.needed.index(requirement.name)
            missed = requirement.violation(settings.on(requirement.name).sign * stacked[..., column])
            # A failed test does not measure the metric, and has its price in the objectives already.
            missed = np.where(np.isfinite(missed), missed.clip(min=0), 0.0)
            combined += _EXACT_PENALTY * missed / self.ranges[column]
        return np.where(is_infinite, np.inf, combined)


def turns(objectives: int) -> np.ndarray:
    """The objectives' weights in each turn, as rows."""
    even = np.full(objectives, 1 / objectives)
    outwards = [even + share * (corner - even) for corner in np.eye(objectives) for share in (0.5, 0.9)]
    return np.array([even, *outwards] if objectives > 1 else [even])
