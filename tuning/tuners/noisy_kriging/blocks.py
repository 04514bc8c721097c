"""NoisyKriging's own estimator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tuning.core.protocols import Estimator, Progress, Race

_BLOCK = 5


@dataclass(frozen=True)
class Blocks:
    """Round `inner`'s tests to whole blocks, where one test says too little of a vector's utility.

    That is so for a quantile off the middle, and over instances. Single tests would try more vectors, but
    they lose where instances disagree, or where one of them has a cliff or a heavy tail.
    """

    inner: Estimator

    def tests(self, progress: Progress) -> float:
        block = _BLOCK if progress.instances > _BLOCK + 1 else max(1, progress.instances)
        least = 1 if progress.quantile in (None, 0.5) else math.ceil(_BLOCK / block)
        return block * max(least, int(self.inner.tests(progress) / block + 0.5))

    def allot(self, race: Race) -> Sequence[int]:
        return self.inner.allot(race)
