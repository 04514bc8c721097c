"""Sequential parameter optimisation with Kriging (Bartz-Beielstein; Smit and Eiben, section III.C)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tuning._base import checks
from tuning.estimators import Repeat, Sharpening
from tuning.models.warp import warp
from tuning.planning.protocols import Contest, Estimator, Search

_MODEL_SIZE = 200  # candidates at most: a fit's cost is cubic in them
_SAMPLE = 1_000  # points scored at each step
_REFIT_GROWTH = 1.25  # the kernel is fitted again once the study's tests have grown by this factor


@checks.spellchecked
@dataclass(frozen=True)
class SPO:
    """Test a Latin hypercube of `initial` points, then at each step the `batch` most promising ones.

    The defaults are the paper's 60 and 10, and less under a small budget.
    """

    initial: int | None = None
    batch: int | None = None
    estimator: ClassVar[Estimator] = Sharpening(Repeat(1), threshold=20)
    widens: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.counts(self, initial=2, batch=1)

    def propose(self, search: Search) -> Contest | None:
        if not search.steps:
            return Contest(search.hypercube(self.initial or min(60, max(4, search.room // 3))))
        from tuning.models import kriging

        state = search.state or {"members": search.starts, "kernel": None, "fitted": 0}
        members, losses = _members(search, state["members"])
        points = np.array([search.candidates[member].point for member in members])
        counts = np.array([len(search.candidates[member].losses) for member in members])
        refit = search.steps[-1].end >= _REFIT_GROWTH * state["fitted"]
        known = kriging.features(search.space, points)
        model = kriging.Kriging(known, warp(losses), counts, state["kernel"], refit)
        predicted = model.predict(known)[0]

        sample = _sample(search, points[np.argsort(predicted)[:10]])
        means, deviations = model.predict(kriging.features(search.space, sample))
        promise = expected_improvement(means, deviations, predicted.min())
        batch = self.batch or min(10, max(2, len(search.steps[0].points) // 5))
        best_first = sample[np.argsort(-promise, kind="stable")]
        chosen = _untested(search, best_first, min(batch, max(1, search.room)))
        if not chosen:
            return None
        fitted = search.steps[-1].end if refit else state["fitted"]
        state = {"members": members, "kernel": model.log_hyperparameters, "fitted": fitted}
        return Contest(chosen, again=[search.incumbent], state=state)


def expected_improvement(means: np.ndarray, deviations: np.ndarray, best: float) -> np.ndarray:
    """Jones, Schonlau and Welch (1998), for minimising."""
    from scipy.special import ndtr

    z = (best - means) / np.maximum(deviations, 1e-12)
    return deviations * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def _members(search: Search, old: list[int]) -> tuple[list[int], np.ndarray]:
    """The candidates to model and their losses. Over the limit, the best fill half and chance the rest."""
    pool = dict.fromkeys([*old, *search.steps[-1].entrants, search.incumbent])
    tested = [member for member in pool if search.candidates[member].losses]
    # A vector whose only test failed by chance would mark its neighbourhood as bad.
    members = np.array(tested)[~search.excused(tested) | [search.candidates[n].works for n in tested]]
    members = members if len(members) > 1 else np.array(tested)
    losses = search.losses(members.tolist())
    best, rest = np.split(np.argsort(losses, kind="stable"), [_MODEL_SIZE // 2])
    kept = np.sort(np.concatenate([best, search.rng.permutation(rest)[: _MODEL_SIZE // 2]]))
    return members[kept].tolist(), losses[kept]


def _sample(search: Search, leaders: np.ndarray) -> np.ndarray:
    """Half anywhere, half near the leaders: uniform points alone seldom land in a narrow optimum."""
    rng, half = search.rng, (_SAMPLE // 2, len(search.space))
    scales = np.exp(rng.uniform(np.log(0.005), np.log(0.3), (half[0], 1)))
    near = leaders[rng.integers(len(leaders), size=half[0])] + scales * rng.standard_normal(half)
    return search.space.snap(np.vstack([rng.random(half), near.clip(0, 1)]))


def _untested(search: Search, points: np.ndarray, count: int) -> list[np.ndarray]:
    """The first `count` points whose vectors are allowed, distinct and without a test."""
    chosen: dict[bytes, np.ndarray] = {}
    for point in points:
        params = search.space.decode(point)
        if search.space.allows(params) and not search.tested(params):
            chosen[point.tobytes()] = point
            if len(chosen) == count:
                break
    return list(chosen.values())
