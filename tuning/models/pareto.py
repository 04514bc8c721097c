"""Fronts of losses. Arrays have a row for each vector and a column for each objective; lower is better."""

from typing import NamedTuple, Self

import numpy as np

REFERENCE = 1.2  # on the front's own scale. With less, the largest hypervolume would leave out its ends.
_TRADE = 0.02  # a gain in one objective must be at least this share of what it costs in the others
_NEGLIGIBLE = 1e-3  # of the hypervolume: a vector that adds less is not worth its validation
_SWEEPS = 3


class Frame(NamedTuple):
    """The scale on which a front runs from 0, at the ideal point, to 1, at the nadir point."""

    ideal: np.ndarray
    ranges: np.ndarray

    @classmethod
    def of(cls, losses: np.ndarray, resolution: np.ndarray | float = 0.0) -> Self:
        """No range is less than `resolution`, or mere noise would look like a trade-off.

        A vector that is a hair better in one objective and far worse in another would stretch the scale.
        Alpha-dominance (Ikeda, Kita and Kobayashi, 2001) leaves it out.
        """
        front = losses[nondominated(losses)]
        for _ in range(2):
            ranges = np.maximum(np.ptp(front, axis=0), resolution)
            ranges = np.where(ranges > 0, ranges, np.ptp(losses, axis=0))
            frame = cls(front.min(0), np.where(ranges > 0, ranges, 1.0))
            scaled = frame.scaled(front)
            front = front[nondominated(scaled + _TRADE * scaled.sum(1, keepdims=True))]
        return frame

    def scaled(self, losses: np.ndarray) -> np.ndarray:
        return (losses - self.ideal) / self.ranges


def nondominated(losses: np.ndarray) -> np.ndarray:
    """The rows that no other row beats or equals in every objective. Of equal rows, the first counts."""
    import moocore

    return np.flatnonzero(moocore.is_nondominated(losses)) if losses.shape[1] > 1 else losses.argmin(0)


def subset(scaled: np.ndarray, size: int) -> list[int]:
    """Up to `size` rows with a large hypervolume, the compromise first.

    They are picked one by one. Then each in turn is replaced by the row that best completes the others.
    """
    import moocore

    rows = nondominated(scaled).tolist()
    hypervolume = moocore.Hypervolume(ref=np.full(scaled.shape[1], REFERENCE))

    def best_beside(others: list[int]) -> tuple[float, int]:
        volumes = [hypervolume(scaled[[*others, row]]) for row in rows]
        return max(volumes), rows[int(np.argmax(volumes))]

    volume, chosen = 0.0, list[int]()
    while len(chosen) < size and len(rows) > 1:
        larger, row = best_beside(chosen)
        if larger <= volume * (1 + _NEGLIGIBLE):
            break
        volume, chosen = larger, [*chosen, row]
    for _ in range(_SWEEPS * len(chosen)):
        chosen = list(dict.fromkeys([*chosen[1:], best_beside(chosen[1:])[1]]))
    return sorted(chosen or rows, key=lambda row: (scaled[row].max(), scaled[row].sum()))[: len(chosen) or 1]


def chebyshev(differences: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The largest weighted difference along the last axis. Unlike a sum, it reaches a concave front.

    A weight of 0 leaves an objective out. A little of their mean is added, so that a gain in any counts.
    """
    return np.where(weights > 0, weights * differences, -np.inf).max(-1) + 0.05 * differences.mean(-1)
