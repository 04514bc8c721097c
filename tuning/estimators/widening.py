"""More tests for each vector as a study goes on, so that the search meets ever more of its instances."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuning.planning.protocols import Estimator, Progress, Race


@dataclass(frozen=True)
class Widening:
    """At least 5 tests, and one more for every 10 vectors, until each instance has one.

    It goes around the default estimator of a tuner that compares vectors from different contests, and so
    stays on the same instances. Such a tuner would otherwise tune for the first few alone.
    """

    inner: Estimator

    def tests(self, progress: Progress) -> float:
        return max(self.inner.tests(progress), min(progress.instances, 5 + progress.vectors // 10))

    def allot(self, race: Race) -> Sequence[int]:
        return self.inner.allot(race)
