"""Racing (Smit and Eiben, section IV.A): only vectors whose place is in doubt get more tests."""

from dataclasses import dataclass

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.core.scores import Table
from tuning.estimators.sharpening import Sharpening
from tuning.models.warp import warp
from tuning.planning.protocols import Estimator, Progress, Race, check_estimator


@checks.spellchecked
@dataclass(frozen=True)
class Racing:
    """Give each entrant `minimum` tests, and more, up to `inner`'s number, while it is undecided.

    An entrant is in once surely better than all but `keep` of the contest, and out once `keep` others
    are surely better. "Surely" is a one-sided paired t-test at `confidence`.
    """

    inner: Estimator
    minimum: int = 2
    confidence: float = 0.95

    def __post_init__(self) -> None:
        check_estimator("Racing's inner", self.inner)
        if isinstance(self.inner, Sharpening):
            raise TuningError("Racing cannot go around Sharpening. Write Sharpening(Racing(Repeat(5))).")
        checks.counts(self, minimum=1)
        if self.minimum > (most := self.tests(Progress(0, []))):
            raise TuningError(
                f"Racing's minimum of {self.minimum} tests is above its inner's maximum of {most}."
            )
        if not 0.5 <= checks.number("Racing's confidence", self.confidence) < 1:
            raise TuningError(f"Racing's confidence must be from 0.5 to below 1, not {self.confidence}.")

    def tests(self, progress: Progress) -> float:
        return self.inner.tests(progress)

    def allot(self, race: Race) -> list[int]:
        counts, limits = np.array(race.counts), np.array(self.inner.allot(race))
        first = np.minimum(self.minimum, limits)
        if (counts < first).any() or (counts >= limits).all():
            return first.tolist()
        better, worse = surely_apart(race.table(), len(counts), self.confidence)
        decided = (better.sum(1) >= better.shape[1] - race.keep) | (worse.sum(1) >= race.keep)
        # Long races look less often: each look is another chance of a wrong cut, and a wait for workers.
        more = np.minimum(counts + np.maximum(1, counts // 4), limits)
        return np.where(decided, counts, more).tolist()


def surely_apart(table: Table, entrants: int, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of the first `entrants` rows is surely better, and surely worse, than each row."""
    from scipy.special import stdtrit

    tested = ~np.isnan(table.losses)
    floors = np.nanmin(table.losses, axis=0)
    for instance in np.unique(table.instances):
        floors[table.instances == instance] = floors[table.instances == instance].min()
    warped = np.zeros(tested.shape)
    warped[tested] = warp((table.losses - floors)[tested])
    variance, freedom = _pooled_variance(warped, tested)
    met = tested.astype(float)
    shared = met[:entrants] @ met.T
    differences = warped[:entrants] @ met.T - met[:entrants] @ warped.T  # summed over the shared pairs
    margins = stdtrit(freedom, confidence) * np.sqrt(2 * variance * shared) + 1e-9 if freedom > 0 else np.inf
    return differences < -margins, differences > margins


def _pooled_variance(values: np.ndarray, tested: np.ndarray) -> tuple[float, int]:
    """The variance left by a fit of row and column effects, and its degrees of freedom."""
    freedom = int(tested.sum() - tested.any(1).sum() - tested.shape[1] + 1)
    residuals = values.copy()
    for axis in (1, 0) * 3:  # exact for a full table; with gaps it errs towards too large a variance
        counts = np.maximum(tested.sum(axis, keepdims=True), 1)
        residuals -= tested * residuals.sum(axis, keepdims=True) / counts
    return float((residuals**2).sum()) / max(freedom, 1), freedom
