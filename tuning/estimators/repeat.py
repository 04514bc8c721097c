"""The plain estimator: every vector gets the same number of tests."""

from dataclasses import dataclass

from tuning._base import checks
from tuning.planning.protocols import Progress, Race


@checks.spellchecked
@dataclass(frozen=True)
class Repeat:
    """Give every vector `times` tests, on the same seeds as the others in its batch."""

    times: int = 5

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", checks.whole("Repeat's number of tests", self.times, 1))

    def tests(self, progress: Progress) -> float:
        return self.times

    def allot(self, race: Race) -> list[int]:
        return [race.most] * len(race.counts)
