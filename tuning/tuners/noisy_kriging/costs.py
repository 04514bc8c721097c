"""What a vector's tests cost, where time is budgeted but is not what is tuned.

It is a ridge regression of log(time) on the features and their squares. The utility's own model would not do:
the parameters that set the cost may be those that it has learnt to ignore.
"""

from typing import NamedTuple, Self

import numpy as np

from tuning.models.rows import Rows, group_means
from tuning.planning.protocols import Search

_RIDGE = 0.5


class Costs(NamedTuple):
    coefficients: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, search: Search, seen: Rows) -> Self | None:
        """None unless the study has a budget of time, and tunes for something else."""
        if search.settings.timed or not (times := search.costs(seen.numbers.tolist())).any():
            return None
        logs = np.log(np.maximum(times, times.mean() / 100))  # Nothing is gained by being cheaper than that.
        logs -= group_means(seen.places, logs)[seen.places]
        basis = _basis(seen.features)
        centred = basis - basis.mean(0)
        gram = centred.T @ centred + _RIDGE * np.eye(basis.shape[1])
        return cls(np.linalg.solve(gram, centred.T @ logs), basis.mean(0))

    def logarithms(self, features: np.ndarray) -> np.ndarray:
        """Of the time, relative to that of the tests so far."""
        return (_basis(features) - self.centre) @ self.coefficients


def _basis(features: np.ndarray) -> np.ndarray:
    return np.hstack([2 * features - 1, (2 * features - 1) ** 2])
