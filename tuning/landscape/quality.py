"""Whether a model knows anything, judged on vectors that it has not seen."""

from dataclasses import dataclass

import numpy as np

from tuning.landscape.observations import Observations

# Strict, since left-out predictions are not independent and a nominal level flatters them.
_LEVEL = 1e-4
_LEAST_EXPLAINED = 0.02


@dataclass(frozen=True)
class Quality:
    found: bool  # whether the tests show any effect of the parameters
    explained: float  # cross-validated R^2 of the vectors' means on `scale`; their noise keeps it below 1
    coverage: float  # the share of the space in which the model has data
    scale: str  # on which the model was fitted
    vectors: int
    tests: int

    def __str__(self) -> str:
        evidence = f"{self.tests} tests of {self.vectors} vectors"
        if not self.found:
            return (
                f"Nothing was found: {evidence} show no pattern beyond noise. "
                "Either the parameters make no difference, or these tests are too few to say."
            )
        if self.explained < _LEAST_EXPLAINED:
            return f"The {evidence} differ beyond noise, and cover {self.coverage:.0%} of the space."
        advice = " Elsewhere it guesses; a survey would fill the gaps." if self.coverage < 0.8 else ""
        return (
            f"From {evidence}, the model predicts {self.explained:.0%} of the variance among vectors that it "
            f"has not seen, on {self.scale}. It has data in {self.coverage:.0%} of the space.{advice}"
        )


def explained(means: np.ndarray, predicted: np.ndarray) -> float:
    return float(1 - ((means - predicted) ** 2).mean() / means.var()) if means.var() > 0 else 0.0


def predicts(means: np.ndarray, predicted: np.ndarray, slots: np.ndarray) -> bool:
    """Whether left-out predictions follow the means among vectors that began on one slot.

    What a slot adds to all of its vectors thus counts for nothing. The tails are trimmed, so that two
    outliers side by side make no pattern.
    """
    from scipy.special import stdtr

    groups = np.unique(np.where(np.bincount(slots)[slots] > 1, slots, -1), return_inverse=True)[1]

    def centred(values: np.ndarray) -> np.ndarray:
        values = values.clip(*np.quantile(values, [0.03, 0.97]))
        return values - (np.bincount(groups, values) / np.bincount(groups))[groups]

    left, right, freedom = centred(means), centred(predicted), len(means) - groups.max() - 2
    if freedom < 1 or left @ right <= 0 or explained(means, predicted) < _LEAST_EXPLAINED:
        return False
    squared = min((left @ right) ** 2 / (left @ left) / (right @ right), 1 - 1e-12)
    return bool(stdtr(freedom, -np.sqrt(freedom * squared / (1 - squared))) < _LEVEL)


def differ(seen: Observations, values: np.ndarray) -> bool:
    """Whether the vectors' means lie further apart than their repeats explain: an F test."""
    from scipy.special import fdtrc

    fitted = seen.means(values)[seen.vectors]
    between, within = len(seen.points) - 1, len(values) - len(seen.points)
    if not between or not within:
        return False
    noise = max(((values - fitted) ** 2).sum() / within, 1e-300)
    return bool(fdtrc(between, within, ((fitted - values.mean()) ** 2).sum() / between / noise) < 10 * _LEVEL)
