"""The surrogate of all of a study's tests. If they show no effect, no parameter matters in it."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from tuning.core import failures, training
from tuning.core.observations import Observations
from tuning.core.settings import Settings
from tuning.landscape import quality
from tuning.models import surrogate
from tuning.models.failure_rates import FailureRates, outcomes
from tuning.models.failure_tree import is_intermittent
from tuning.models.kernel import Kernel
from tuning.models.process import Process
from tuning.models.rows import Rows
from tuning.models.surrogate import Surrogate
from tuning.models.transforms import Transforms, general

_MOST_CELLS = 1_000  # in the process, which bounds the time that a large study takes
_FITTED_ROWS, _STEPS = 400, 60  # so many rows give theta, in so many steps
_FITTED_REPEATS = 5  # of one vector among those, or the winner's many tests would set the noise everywhere


class Fit(NamedTuple):
    model: Surrogate
    explained: float  # the cross-validated R^2 of the values

    def dump(self) -> dict[str, Any]:
        """What it takes long to find."""
        kernel, transform = self.model.kernel, self.model.transform
        return {
            "theta": kernel.theta.tolist(),
            "signal": kernel.signal,
            "transform": transform.name,
            "explained": self.explained,
        }


def fit(observations: Observations, rows: Rows, is_small: bool, stored: dict[str, Any] | None = None) -> Fit:
    """`is_small` says that most vectors of the space have been tested, so that nothing needs predicting."""
    settings, utility, valued = observations.settings, training.utility_of(observations), rows[~rows.failed]
    rates = _failure_rates(observations, rows) if rows.failed.any() else None
    if stored is not None:
        kernel = Kernel.of(settings.space, valued.features, settings.defaults)
        process = Process(
            valued, dataclasses.replace(kernel, theta=np.array(stored["theta"]), signal=stored["signal"])
        )
        chosen = [one for one in utility.transforms(process) if one.name == stored["transform"]]
        return Fit(
            Surrogate(process, rates, utility._replace(transforms=lambda _: chosen)), stored["explained"]
        )
    if quality.all_tied(valued) or not np.ptp(valued.features, axis=0).any():
        return Fit(Surrogate(_process(settings, valued, utility.transforms, signal=0), rates, utility), 0.0)
    process = _process(settings, valued, utility.transforms)
    process, transform = surrogate.likeliest(process, utility.transforms)
    utility = utility._replace(transforms=lambda _: [transform])
    flat = Surrogate(_process(settings, valued, utility.transforms, signal=0), rates, utility)
    explained, found = quality.cross_validated(process.kernel, flat, _to_fit(valued))
    # A few vectors are too few for that test, but their repeats can show that they differ.
    if not found and (is_small or explained >= quality.FAIR_FIT):
        values = flat.posterior.expected - flat.posterior.effects
        found = (is_small and settings.deterministic) or quality.means_differ(valued, values)
    return Fit(Surrogate(process, rates, utility) if found else flat, explained)


def _failure_rates(observations: Observations, rows: Rows) -> FailureRates | None:
    """Without a pattern, failures count everywhere alike, unless repeats show that the others never fail."""
    settings, known = observations.settings, outcomes(rows, rows.failed)
    rates = FailureRates(_process(settings, known, general))
    if failures.has_pattern(observations) or rates.has_pattern:
        return rates.calibrated()
    if is_intermittent(rows.failed, rows.candidates):
        return FailureRates(_process(settings, known, general, signal=0))
    return None


def _process(settings: Settings, rows: Rows, suitable: Transforms, signal: float = 1.0) -> Process:
    kernel = dataclasses.replace(Kernel.of(settings.space, rows.features, settings.defaults), signal=signal)
    return surrogate.fit(Process(rows, kernel), suitable, _to_fit(rows), _STEPS if signal else _STEPS // 3)


def _to_fit(rows: Rows) -> np.ndarray:
    """The places of the first rows, with only a few of each vector if that leaves enough."""
    _, firsts, vectors = np.unique(rows.candidates, return_index=True, return_inverse=True)
    is_spare = np.arange(len(rows)) - firsts[vectors] >= _FITTED_REPEATS
    return np.argsort(is_spare, kind="stable")[: np.clip(np.count_nonzero(~is_spare), 100, _FITTED_ROWS)]


def representatives(rows: Rows, first: list[int]) -> Rows:
    """The rows to model, ordered by vector so that the first n are a fair sample for any n.

    After the `first` candidates, it alternates between the vector furthest from those taken, which covers the
    space, and one drawn in proportion to its tests, which follows the search. Values play no part, so they
    are not biased.
    """
    numbers, firsts, vectors, counts = np.unique(rows.candidates, True, True, True)
    keys, points = np.random.default_rng(0).exponential(size=len(numbers)) / counts, rows.points[firsts]
    keys[np.isin(numbers, first)] = 0  # The lowest is drawn first.
    distances, turns = np.full(len(keys), np.inf), np.full(len(keys), len(keys))
    for turn in range(min(len(keys), _MOST_CELLS)):
        vector = distances.argmax() if turn % 2 and turn > len(first) else keys.argmin()
        distances = np.minimum(distances, cdist(points[[vector]], points, "sqeuclidean")[0])
        keys[vector], distances[vector], turns[vector] = np.inf, -1, turn
    order, is_new = np.argsort(turns[vectors], kind="stable"), np.zeros(len(rows), dtype=bool)
    is_new[np.unique(rows.cells[order], return_index=True)[1]] = True
    return rows[order[np.cumsum(is_new) <= _MOST_CELLS]]
