"""The basins of a surrogate, by nearest-better clustering (Preuss, 2010).

A tested vector is the *champion* of a basin if every vector that is predicted better lies far from it. The
distance between two vectors is the prior standard deviation of the difference between their latent values.
So parameters that do not matter add nothing to it, and another value of a main choice adds much.
"""

from typing import NamedTuple

import numpy as np

from tuning.models.surrogate import Surrogate


class Basin(NamedTuple):
    """The points that are less than half as far from the champion as the nearest better vector is."""

    row: int  # the champion's place among the model's rows
    distance: float  # to that better vector; infinite for the best
    gap: float  # how far the champion's latent value lies above the best's
    members: np.ndarray  # the places of the rows within, the best first

    def contains(self, model: Surrogate, features: np.ndarray) -> np.ndarray:
        kernel = model.kernel
        champion, others = kernel.terms(model.rows.features[[self.row]]), kernel.terms(features)
        squares = (
            kernel.variances(champion) + kernel.variances(others) - 2 * kernel.between(champion, others)[0]
        )
        return model.posterior.scale**2 * squares < (self.distance / 2) ** 2


def basins(model: Surrogate, losses: np.ndarray, count: int) -> list[Basin]:
    """The best basin, then the others from the most isolated down. `losses` are predicted, for each row."""
    process, order = model.posterior.process, np.argsort(losses, kind="stable")
    order = order[~model.rows.is_earlier[order]]
    _, firsts, vectors = np.unique(model.rows.candidates[order], return_index=True, return_inverse=True)
    rows, ranks = order[np.sort(firsts)], firsts.argsort().argsort()[vectors]
    signal = process.signal[np.ix_(process.cells[rows], process.cells[rows])]
    squares = model.posterior.scale**2 * (np.add.outer(signal.diagonal(), signal.diagonal()) - 2 * signal)
    to_better = np.min(squares, axis=1, where=np.tri(len(rows), k=-1, dtype=bool), initial=np.inf).clip(0)
    latent = model.latent_of(losses[rows])
    return [
        Basin(
            int(rows[n]),
            float(np.sqrt(to_better[n])),
            float(latent[n] - latent[0]),
            order[squares[n, ranks] <= to_better[n] / 4],
        )
        for n in np.argsort(-to_better, kind="stable")[:count]
        if to_better[n] > 1e-9 * model.posterior.scale**2  # anything less may be a rounding error
    ]
