"""NoisyKriging's own estimator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tuning.estimators import Estimator, Progress, Race

_BLOCK = 5
_SCOUTING = 0.65  # the share of a search in which one test, on one instance, may be all that a vector gets


@dataclass(frozen=True)
class Blocks:
    """Round `inner`'s tests to one or to whole blocks: a test on each of up to 6 instances, else on 5.

    The search ends in blocks, or its winner could be a vector that fails on an instance that it never met.
    A quantile has them throughout, as one test says too little of it, unless it is one instance's median.
    """

    inner: Estimator

    def tests(self, progress: Progress) -> float:
        block = _BLOCK if progress.instances > _BLOCK + 1 else max(1, progress.instances)
        if progress.quantile is None and progress.spent < _SCOUTING:
            least = 1
        else:
            least = block if progress.quantile in (None, 0.5) else block * math.ceil(_BLOCK / block)
        return max(least, block * int(self.inner.tests(progress) / block + 0.5))

    def allot(self, race: Race) -> Sequence[int]:
        return self.inner.allot(race)
