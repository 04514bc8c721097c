"""How often a vector's tests fail: the share of failures among the nearest tests.

Distances are taken only along the features that the failure tree has found to matter, so no idle parameter is
blamed. The number of neighbours is the one that best predicts each test from the others. That is 1 beside a
border beyond which all runs fail, and many where failures come by chance. Where no test nearby has failed, the
rate is exactly 0, which matters since it is multiplied by a high price.
"""

import numpy as np
from scipy.spatial.distance import cdist

from tuning.models.failure_tree import is_intermittent
from tuning.models.rows import Rows

_NEIGHBOURS = 1, 3, 10, 30, 100, 300
_MOST_ROWS = 3_000
_MOST_CHECKED = 500  # tests that are predicted, to choose among those
_TIE = 1e-12  # squared distances that differ by less are equal


class FailureRates:
    def __init__(self, rows: Rows, failed: np.ndarray, columns: list[int]) -> None:
        kept = _evenly(len(rows), _MOST_ROWS)
        self.columns, self.failed, rows = columns, failed[kept], rows[kept]
        # Without a pattern, failures count everywhere alike, unless repeats show that the others never fail.
        if not columns and not is_intermittent(self.failed, rows.candidates):
            self.failed = np.zeros(len(rows), dtype=bool)
        self.tested = rows.features[:, columns]
        self.weights = 1 / np.bincount(rows.places)[rows.places]  # Every instance weighs the same.
        self.neighbours = len(rows)
        if columns and self.failed.any():
            checked = _evenly(len(rows), _MOST_CHECKED)
            distances = cdist(self.tested[checked], self.tested, "sqeuclidean")
            distances[np.arange(len(checked)), checked] = np.inf

            def brier_score(count: int) -> float:
                return float(np.sum((self._among(distances, count)[0] - self.failed[checked]) ** 2))

            self.neighbours = min((n for n in _NEIGHBOURS[::-1] if n < len(rows)), key=brier_score, default=1)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Two rows: the rates, and their standard errors."""
        if not self.failed.any():
            return np.zeros((2, len(features)))
        distinct, places = np.unique(features[:, self.columns], axis=0, return_inverse=True)
        return self._among(cdist(distinct, self.tested, "sqeuclidean"), self.neighbours)[:, places]

    def _among(self, distances: np.ndarray, count: int) -> np.ndarray:
        """All tests that are as near as the last of the `count` nearest are neighbours."""
        is_near = distances <= np.partition(distances, count - 1, axis=1)[:, [count - 1]] + _TIE
        rates = is_near @ (self.weights * self.failed) / (is_near @ self.weights)
        return np.array([rates, np.sqrt((rates * (1 - rates)).clip(0) / is_near.sum(1))])


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
