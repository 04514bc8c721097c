"""After how many solves tuning has repaid what it cost."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tuning._base.errors import TuningError

_RESAMPLES = 2000


@dataclass(frozen=True)
class BreakEven:
    """When tuning pays. Counts of solves are whole numbers, or `math.inf` for never."""

    solves: float
    """The fewest solves at which tuning plus the tuned solves cost no more than the alternative's."""
    low: float
    high: float
    """With `low`, a 95% bootstrap interval for `solves`. Between single figures it has no width."""
    tuned: float
    alternative: float
    """With `tuned`, the expected cost of a solve: infinite where no run succeeded."""

    def __str__(self) -> str:
        if math.isinf(self.alternative) and math.isfinite(self.solves):
            return f"at most {self.solves:,.0f}"
        counts = self.solves, self.low, self.high
        solves, low, high = (f"{count:,.0f}" if math.isfinite(count) else "never" for count in counts)
        return solves if low == high else f"{solves} ({low} to {high})"


def expected_cost(costs: ArrayLike, solved: ArrayLike | None = None) -> float:
    """The expected cost of one solve when failed runs are restarted: all that was spent, per success.

    `costs` has what each run spent, in any unit, and `solved` whether it reached its goal (by default, all
    did). With no success the result is infinite.
    """
    spent, successes = _runs(costs, solved, "costs", "solved")
    return float(spent.sum() / successes.sum()) if successes.any() else math.inf


def break_even(
    tuning_cost: float,
    *,
    tuned: ArrayLike,
    alternative: ArrayLike,
    tuned_solved: ArrayLike | None = None,
    alternative_solved: ArrayLike | None = None,
) -> BreakEven:
    """Find after how many solves the tuned algorithm has saved `tuning_cost` over an alternative.

    `tuned` and `alternative` are each the cost of a solve, or the costs of several runs on seeds that tuning
    never saw, in the unit of `tuning_cost`. The `_solved` arguments say which runs reached their goal; failed
    runs count as in `expected_cost`. An alternative that never succeeded is given the benefit of the doubt,
    as if its last run had, so the result is then an upper estimate.
    """
    price = _costs(tuning_cost, "tuning_cost")
    if len(price) != 1:
        raise TuningError(f"tuning_cost must be one number, not {len(price)}; give their sum.")
    ours = _runs(tuned, tuned_solved, "tuned", "tuned_solved")
    theirs = _runs(alternative, alternative_solved, "alternative", "alternative_solved")

    rng = np.random.default_rng(0)
    resampled = [_solves(price[0], _resample(*ours, rng), _resample(*theirs, rng)) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975], method="inverted_cdf")
    solves = _solves(price[0], ours, theirs)
    return BreakEven(solves, float(low), float(high), expected_cost(*ours), expected_cost(*theirs))


_Runs = tuple[NDArray[np.float64], NDArray[np.bool_]]


def _solves(price: float, tuned: _Runs, alternative: _Runs) -> float:
    if not tuned[1].any():
        return math.inf
    saving = alternative[0].sum() / max(1, alternative[1].sum()) - tuned[0].sum() / tuned[1].sum()
    # Rounding first keeps 0.3 / 0.1 from becoming four solves.
    return max(1, math.ceil(round(price / saving, 9))) if saving > 0 else math.inf


def _resample(costs: NDArray[np.float64], solved: NDArray[np.bool_], rng: np.random.Generator) -> _Runs:
    chosen = rng.integers(len(costs), size=len(costs))
    return costs[chosen], solved[chosen]


def _costs(costs: ArrayLike, name: str) -> NDArray[np.float64]:
    array = np.atleast_1d(costs)
    if array.dtype.kind not in "iuf" or array.ndim != 1 or not len(array):
        raise TuningError(f"{name} must be a number or a flat, non-empty list of numbers, not {costs!r}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise TuningError(
            f"{name} must be finite and not negative. For a failed run, give what it spent and mark it "
            "as not solved."
        )
    return array.astype(float)


def _runs(costs: ArrayLike, solved: ArrayLike | None, name: str, solved_name: str) -> _Runs:
    spent = _costs(costs, name)
    flags = np.ones(len(spent)) if solved is None else np.atleast_1d(solved)
    if flags.shape != spent.shape or not np.isin(flags, (0, 1)).all():
        raise TuningError(f"{solved_name} must hold True or False for each of the {len(spent)} in {name}.")
    return spent, flags.astype(bool)
