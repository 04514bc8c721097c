"""Sharpening (Smit and Eiben, section IV.B): more tests for each vector as the search stops improving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.planning.protocols import Estimator, Progress, Race, check_estimator


@checks.spellchecked
@dataclass(frozen=True)
class Sharpening:
    """Multiply `inner`'s tests by `factor`, up to `ceiling`, whenever `threshold` vectors have passed.

    With `count="stalled"` a new incumbent starts that count afresh; with `"all"` it does not.
    Around racing it is the race's maximum that rises.
    """

    inner: Estimator
    factor: float = 1.5
    threshold: int = 18
    ceiling: int = 50
    count: Literal["stalled", "all"] = "stalled"

    def __post_init__(self) -> None:
        check_estimator("Sharpening's inner", self.inner)
        checks.counts(self, threshold=1, ceiling=1)
        if checks.number("Sharpening's factor", self.factor) <= 1:
            raise TuningError(f"Sharpening's factor must be above 1, not {self.factor}.")
        if self.count not in ("stalled", "all"):
            raise TuningError(f"Sharpening's count must be 'stalled' or 'all', not {self.count!r}.")

    def tests(self, progress: Progress) -> float:
        marks = [*(progress.improvements if self.count == "stalled" else [0]), progress.vectors]
        raises = sum((end - start) // self.threshold for start, end in pairwise(marks))
        base = self.inner.tests(progress)
        if raises >= math.log(self.ceiling / base, self.factor):
            return max(base, self.ceiling)
        return base * self.factor**raises

    def allot(self, race: Race) -> Sequence[int]:
        return self.inner.allot(race)
